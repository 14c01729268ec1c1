//! The status of objects at rest, in the shape of their API version.

use capx_manifest::Object;
use serde_json::{Value, json};

use crate::conditions::{condition, v1beta1_true};

pub(super) fn is_v1beta1(object: &Object) -> bool {
    object.api_version().ends_with("/v1beta1")
}

pub(super) fn cluster(cluster: &Object) -> Value {
    let mut status = common(cluster, &["Available", "InfrastructureReady", "ControlPlaneInitialized"], &["RollingOut"]);
    status.set("phase", "Provisioned");
    if is_v1beta1(cluster) {
        status.set("infrastructureReady", true);
        status.set("controlPlaneReady", true);
    } else {
        status.set("initialization", json!({"infrastructureProvisioned": true, "controlPlaneInitialized": true}));
    }
    status.0
}

/// Of a control plane, MachineDeployment or MachineSet. The API server prunes what a kind does not have.
pub(super) fn group(group: &Object, replicas: i64) -> Value {
    let holding = ["Available", "Initialized", "MachinesReady", "MachinesUpToDate"];
    let is_control_plane = group.group().starts_with("controlplane.");
    let holding: Vec<_> = holding.into_iter().filter(|kind| is_control_plane || *kind != "Initialized").collect();
    let mut status = common(group, &holding, &["RollingOut", "ScalingUp", "ScalingDown", "Remediating"]);
    for counter in ["replicas", "readyReplicas", "availableReplicas"] {
        status.set(counter, replicas);
    }
    status.set("phase", "Running");
    status.set("version", group.str("spec.version"));
    if is_v1beta1(group) {
        for counter in
            ["updatedReplicas", "v1beta2.readyReplicas", "v1beta2.availableReplicas", "v1beta2.upToDateReplicas"]
        {
            status.set(counter, replicas);
        }
        status.set("unavailableReplicas", 0);
        status.set("ready", true);
        status.set("initialized", true);
    } else {
        status.set("upToDateReplicas", replicas);
        status.set("initialization.controlPlaneInitialized", true);
    }
    status.0
}

pub(super) fn machine(machine: &Object) -> Value {
    let mut status = common(machine, &["Available", "Ready", "UpToDate", "NodeHealthy", "NodeReady"], &[]);
    status.set("phase", "Running");
    status.set("nodeRef.name", machine.name());
    for required in [
        "architecture",
        "bootID",
        "containerRuntimeVersion",
        "kernelVersion",
        "kubeProxyVersion",
        "machineID",
        "operatingSystem",
        "osImage",
        "systemUUID",
    ] {
        status.set(&format!("nodeInfo.{required}"), "");
    }
    status.set("nodeInfo.kubeletVersion", machine.str("spec.version").unwrap_or_default());
    if is_v1beta1(machine) {
        status.set("bootstrapReady", true);
        status.set("infrastructureReady", true);
    } else {
        status.set("initialization", json!({"bootstrapDataSecretCreated": true, "infrastructureProvisioned": true}));
    }
    status.0
}

/// The failure domains that a test has put in a Cluster's status: a map in v1beta1, a list since.
pub(super) fn control_plane_failure_domains(cluster: &Object) -> Vec<String> {
    let domains: Vec<_> = match cluster.get("status.failureDomains") {
        Some(Value::Object(map)) => map.iter().map(|(name, domain)| (Some(name.as_str()), domain)).collect(),
        _ => cluster.items("status.failureDomains").iter().map(|domain| (domain["name"].as_str(), domain)).collect(),
    };
    let usable = domains.into_iter().filter(|(_, domain)| domain["controlPlane"] == true);
    usable.filter_map(|(name, _)| name.map(String::from)).collect()
}

fn common(object: &Object, holding: &[&str], not_holding: &[&str]) -> Object {
    let states = holding.iter().map(|kind| (kind, true)).chain(not_holding.iter().map(|kind| (kind, false)));
    let conditions: Value = states.map(|(kind, holds)| condition(object, kind, holds)).collect();
    let mut status = Object(json!({"observedGeneration": object.int("metadata.generation")}));
    if is_v1beta1(object) {
        let old = std::iter::once(&"Ready").chain(holding.iter().filter(|kind| **kind != "Ready"));
        status.set("conditions", old.map(|kind| v1beta1_true(kind)).collect::<Value>());
        status.set("v1beta2.conditions", conditions);
    } else {
        status.set("conditions", conditions);
    }
    status
}
