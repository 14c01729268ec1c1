//! Flux's real kustomize-controller.

use anyhow::Result;
use capx_manifest::Object;
use serde_json::json;

use crate::api::answers;
use crate::crds::{self, Crds, upstream_dir};
use crate::managers;
use crate::ports::free_port;
use crate::process::Process;
use crate::programs::go;
use crate::server::Server;

const SOURCE_KINDS: [(&str, &str); 4] = [
    ("Bucket", "buckets"),
    ("ExternalArtifact", "externalartifacts"),
    ("GitRepository", "gitrepositories"),
    ("OCIRepository", "ocirepositories"),
];

/// A kustomize-controller for one namespace, which runs until it is dropped.
pub struct Flux {
    process: Process,
}

impl Flux {
    /// Builds the controller on first use.
    pub fn start(server: &Server, namespace: &str) -> Result<Self> {
        Self::install_source_crds(server)?;
        crds::install(server.api(), &go::FLUX.manifests()?)?;
        let health = format!("127.0.0.1:{}", free_port()?);
        let mut command = managers::command(&go::FLUX, server)?;
        command.args(["--feature-gates=ExternalArtifact=true", "--metrics-addr=0", "--health-addr", &health]);
        command.args(["--watch-all-namespaces=false", "--requeue-dependency=2s", "--max-retry-delay=5s"]);
        command.env("RUNTIME_NAMESPACE", namespace).env("TMPDIR", server.dir());
        let mut process = Process::spawn(command, &server.log(&format!("kustomize-controller-{namespace}")))?;
        process.wait_until_ready(|| answers(&format!("http://{health}/readyz")))?;
        Ok(Self { process })
    }

    /// Installs upstream's source CRDs when `CAPX_UPSTREAM` is set, and schemaless ones for the kinds still missing.
    pub fn install_source_crds(server: &Server) -> Result<()> {
        if upstream_dir().is_ok() {
            crds::install(server.api(), &Crds::Upstream("flux-source-v1.9.1").load()?)?;
        }
        crds::install(server.api(), &SOURCE_KINDS.map(|(kind, plural)| schemaless_source(kind, plural)))
    }

    pub fn log(&self) -> String {
        self.process.log()
    }
}

fn schemaless_source(kind: &str, plural: &str) -> Object {
    Object(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.source.toolkit.fluxcd.io")},
        "spec": {
            "group": "source.toolkit.fluxcd.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    }))
}
