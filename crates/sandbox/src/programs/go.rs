//! Upstream's controllers and the oracle, built from the Go modules that `tools/` pins.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use capx_manifest::Object;

use super::{Program, cache};
use crate::crds;

/// Without optimisation the build takes half the time, and the controllers mostly wait.
const BUILD_FLAGS: [&str; 3] = ["-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"];

pub(crate) struct Tool {
    pub name: &'static str,
    package: &'static str,
    /// The kustomization, within the package, that holds its CRDs and webhooks.
    config: &'static str,
    go_mod: &'static str,
    go_sum: &'static str,
}

pub(crate) const CORE: Tool = Tool {
    name: "cluster-api",
    package: "sigs.k8s.io/cluster-api/core",
    config: "config/default",
    go_mod: include_str!("../../tools/cluster-api/go.mod"),
    go_sum: include_str!("../../tools/cluster-api/go.sum"),
};

pub(crate) const KUBEADM_BOOTSTRAP: Tool =
    Tool { name: "kubeadm-bootstrap", package: "sigs.k8s.io/cluster-api/bootstrap/kubeadm", ..CORE };

pub(crate) const KUBEADM_CONTROL_PLANE: Tool =
    Tool { name: "kubeadm-control-plane", package: "sigs.k8s.io/cluster-api/controlplane/kubeadm", ..CORE };

pub(crate) const AWS: Tool = Tool {
    name: "aws-provider",
    package: "sigs.k8s.io/cluster-api-provider-aws/v2",
    config: "config/default",
    go_mod: include_str!("../../tools/aws/go.mod"),
    go_sum: include_str!("../../tools/aws/go.sum"),
};

pub(crate) const FLUX: Tool = Tool {
    name: "kustomize-controller",
    package: "github.com/fluxcd/kustomize-controller",
    config: "config/crd",
    go_mod: include_str!("../../tools/flux/go.mod"),
    go_sum: include_str!("../../tools/flux/go.sum"),
};

const ORACLE_SOURCES: [(&str, &str); 10] = [
    ("admission.go", include_str!("../../tools/oracle/admission.go")),
    ("class.go", include_str!("../../tools/oracle/class.go")),
    ("client.go", include_str!("../../tools/oracle/client.go")),
    ("machines.go", include_str!("../../tools/oracle/machines.go")),
    ("main.go", include_str!("../../tools/oracle/main.go")),
    ("objects.go", include_str!("../../tools/oracle/objects.go")),
    ("plain.go", include_str!("../../tools/oracle/plain.go")),
    ("rotation.go", include_str!("../../tools/oracle/rotation.go")),
    ("topology.go", include_str!("../../tools/oracle/topology.go")),
    ("variables.go", include_str!("../../tools/oracle/variables.go")),
];

/// The directory that holds the oracle. It has the controllers' pins and flags, and so reuses their compiled packages.
pub(super) fn oracle_dir() -> Result<PathBuf> {
    let flags = BUILD_FLAGS.join(" ");
    let mut pins = vec![CORE.go_mod, CORE.go_sum, &flags];
    pins.extend(ORACLE_SOURCES.map(|(_, source)| source));
    cache::entry("oracle", &pins, "building the oracle, which can take a few minutes", |dir| {
        let mut build = CORE.go(dir)?;
        for (name, source) in ORACLE_SOURCES {
            fs::write(dir.join(name), source)?;
        }
        build.arg("build").args(BUILD_FLAGS).args(["-o", "oracle", "."]);
        cache::run(build).map(drop)
    })
}

impl Tool {
    pub fn executable(&self) -> Result<PathBuf> {
        let pins = [self.package, self.go_mod, self.go_sum, &BUILD_FLAGS.join(" ")];
        let progress = format!("building {}, which can take a few minutes", self.package);
        let dir = cache::entry(self.name, &pins, &progress, |dir| {
            let mut build = self.go(dir)?;
            build.arg("build").args(BUILD_FLAGS).args(["-o", self.name, self.package]);
            cache::run(build).map(drop)
        })?;
        Ok(dir.join(self.name))
    }

    /// The CRDs and webhook configurations that a real install holds. This builds nothing.
    pub fn manifests(&self) -> Result<Vec<Object>> {
        let pins = [self.package, self.go_mod, self.config];
        let progress = format!("fetching {} for its CRDs", self.package);
        let dir = cache::entry(&format!("{}-manifests", self.name), &pins, &progress, |dir| {
            let mut locate = self.go(dir)?;
            locate.args(["list", "-find", "-f", "{{.Dir}}", self.package]);
            let mut render = Command::new(Program::Kustomize.path()?);
            render.arg("build").arg(Path::new(cache::run(locate)?.trim()).join(self.config));
            // The AWS provider's kustomization draws a page of deprecation warnings.
            render.stderr(fs::File::create(dir.join("kustomize.log"))?);
            let mut objects = crds::parse_yaml(&cache::run(render)?)?;
            objects.retain(|object| crds::is_crd(object) || object.kind().ends_with("WebhookConfiguration"));
            objects.iter_mut().for_each(crds::drop_descriptions);
            Ok(fs::write(dir.join("manifests.json"), serde_json::to_vec(&objects)?)?)
        })?;
        Ok(serde_json::from_slice(&fs::read(dir.join("manifests.json"))?)?)
    }

    /// The `go` command, in a new module at `dir` that holds the pins.
    fn go(&self, dir: &Path) -> Result<Command> {
        let mut go = Command::new(cache::prerequisite(&["go"], "Go 1.26 or later")?);
        fs::create_dir_all(dir)?;
        fs::write(dir.join("go.mod"), self.go_mod)?;
        fs::write(dir.join("go.sum"), self.go_sum)?;
        go.current_dir(dir).env("GOWORK", "off");
        Ok(go)
    }
}
