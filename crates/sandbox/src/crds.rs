//! Sets of real CRDs, and putting them on an API server.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use capx_manifest::Object;
use serde::Deserialize;
use serde_json::Value;

use crate::api::Api;
use crate::process::isolated;
use crate::programs::{Program, go};
use crate::wait::{START_TIMEOUT, wait_for};

/// CRDs with their contract labels, and without webhooks: nothing converts between their versions.
#[derive(Clone, Copy, Debug)]
pub enum Crds {
    /// Cluster API's core and kubeadm CRDs, from the release that the sandbox runs.
    ClusterApi,
    /// The AWS provider's, from the release that the sandbox runs.
    Aws,
    /// A folder of `$CAPX_UPSTREAM/crds`, such as `openstack-v0.6.4`.
    Upstream(&'static str),
}

impl Crds {
    pub fn load(self) -> Result<Vec<Object>> {
        match self {
            Self::ClusterApi => from_tools(&[go::CORE, go::KUBEADM_BOOTSTRAP, go::KUBEADM_CONTROL_PLANE]),
            Self::Aws => from_tools(&[go::AWS]),
            Self::Upstream(folder) => from_upstream(folder),
        }
    }
}

/// The upstream test data that `CAPX_UPSTREAM` names.
pub fn upstream_dir() -> Result<PathBuf> {
    let dir = std::env::var_os("CAPX_UPSTREAM").filter(|dir| !dir.is_empty()).context("CAPX_UPSTREAM is not set")?;
    Ok(std::path::absolute(dir)?)
}

/// The objects of a YAML stream, read without capx's own reader, which is under test.
pub fn parse_yaml(text: &str) -> Result<Vec<Object>> {
    let documents = serde_yaml::Deserializer::from_str(text).map(Value::deserialize);
    Ok(documents.collect::<Result<Vec<_>, _>>()?.into_iter().filter(Value::is_object).map(Object).collect())
}

fn from_tools(tools: &[go::Tool]) -> Result<Vec<Object>> {
    let mut crds = Vec::new();
    for tool in tools {
        crds.extend(tool.manifests()?.into_iter().filter(is_crd));
    }
    for crd in &mut crds {
        crd.remove("spec.conversion");
    }
    Ok(crds)
}

fn from_upstream(folder: &str) -> Result<Vec<Object>> {
    let dir = upstream_dir()?.join("crds").join(folder);
    // kubectl reads these megabytes of YAML many times faster than an unoptimised Rust build does.
    let output = isolated(Program::Kubectl.path()?, tempfile::tempdir()?.path())
        .current_dir("/")
        .args(["label", "--local", "--output=json", "app.kubernetes.io/managed-by=capx-sandbox", "--filename"])
        .arg(&dir)
        .stderr(Stdio::piped())
        .output()?;
    ensure!(output.status.success(), "reading {}: {}", dir.display(), String::from_utf8_lossy(&output.stderr));
    let mut crds: Vec<Object> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>()?;
    for crd in &mut crds {
        crd.remove("status");
        drop_descriptions(crd);
        add_contract_labels(crd);
    }
    Ok(crds)
}

/// Bootstrap and control-plane providers name their versions after the contracts. The rest are on v1beta1.
fn add_contract_labels(crd: &mut Object) {
    if !crd.str("spec.group").is_some_and(|group| group.ends_with(".cluster.x-k8s.io")) {
        return;
    }
    let follows_contracts = ["Kubeadm", "RKE2"]
        .iter()
        .any(|provider| crd.str("spec.names.kind").is_some_and(|kind| kind.starts_with(provider)));
    for version in crd.items("spec.versions").to_vec() {
        let name = version["name"].as_str().unwrap_or_default();
        if follows_contracts && version["served"] == true && name.starts_with("v1beta") {
            crd.set_label(&format!("cluster.x-k8s.io/{name}"), name);
        } else if version["storage"] == true {
            crd.set_label("cluster.x-k8s.io/v1beta1", name);
        }
    }
}

pub(crate) fn is_crd(object: &Object) -> bool {
    object.kind() == "CustomResourceDefinition"
}

/// Descriptions are most of a CRD's size, and so of what it costs the API server.
pub(crate) fn drop_descriptions(crd: &mut Object) {
    fn visit(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(visit),
            Value::Object(map) => {
                // A property that is itself called "description" is a map, and stays.
                map.retain(|key, value| key != "description" || !value.is_string());
                map.iter_mut().filter(|(key, _)| *key != "default").for_each(|(_, value)| visit(value));
            }
            _ => {}
        }
    }
    if let Some(versions) = crd.get_mut("spec.versions") {
        visit(versions);
    }
}

/// Creates those of `objects` that are missing, and waits until the CRDs among them are served.
pub(crate) fn install(api: &Api, objects: &[Object]) -> Result<()> {
    for object in objects {
        api.create_if_absent(object)?;
    }
    for crd in objects.iter().filter(|object| is_crd(object)) {
        let kind = crd.str("spec.names.kind").context("a CRD without a kind")?;
        wait_for(crd.name(), START_TIMEOUT, || Ok(api.serves(kind)?.then_some(())))?;
    }
    Ok(())
}
