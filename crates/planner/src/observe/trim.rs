//! Cutting observed objects down to what the planner reads, so that a large fleet fits in memory.

use capx_manifest::Object;
use serde_json::{Map, Value, json};

use super::built::ConfigDigest;
use crate::model::capi::{self, CORE};
use crate::model::content;
use crate::model::value::fields;

const IDENTITY: [&str; 9] = [
    "apiVersion",
    "kind",
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.resourceVersion",
    "metadata.generation",
    "metadata.creationTimestamp",
    "metadata.deletionTimestamp",
];
const MACHINE: [&str; 7] = [
    "spec.clusterName",
    "spec.version",
    "spec.failureDomain",
    "spec.infrastructureRef",
    "spec.bootstrap.configRef",
    "status.nodeRef.name",
    "status.phase",
];
const MACHINE_SET: [&str; 4] = ["spec.clusterName", "spec.replicas", "spec.template.spec", "status.replicas"];
const LABELS: [&str; 6] = [
    capi::CLUSTER_NAME,
    capi::CONTROL_PLANE_LABEL,
    capi::DEPLOYMENT_NAME,
    capi::POOL_NAME,
    capi::SET_NAME,
    capi::TOPOLOGY_OWNED,
];
const BULKY_ANNOTATIONS: [&str; 2] =
    ["kubectl.kubernetes.io/last-applied-configuration", "cluster.x-k8s.io/conversion-data"];

pub fn trim(mut object: Object) -> Object {
    if object.is(CORE, capi::MACHINE) {
        return summary(&object, &MACHINE, &["Ready", "UpToDate", "Deleting", "InfrastructureReady"]);
    }
    if object.is(CORE, capi::MACHINE_SET) {
        return summary(&object, &MACHINE_SET, &["ScalingUp"]);
    }
    // The items of a list lack their kind if it is built in, and the planner reads no others of those.
    if object.kind().is_empty() || content::is_holder(&object.key()) {
        let mut kept = summary(&object, &[], &[]);
        kept.set("data", content::digests(&object));
        return kept;
    }
    if is_part_of_machine(&object) {
        let mut kept = summary(&object, &[], &[]);
        if object.group().contains("bootstrap.") {
            kept.set(ConfigDigest::FIELD, json!(ConfigDigest::of(&object)));
        }
        return kept;
    }
    BULKY_ANNOTATIONS.iter().for_each(|key| drop(object.remove_annotation(key)));
    object.remove("status.deprecated");
    let is_template = object.kind().ends_with("Template");
    if let Some(Value::Array(entries)) = object.get_mut("metadata.managedFields") {
        entries.retain(|entry| fields::is_ours(entry) || (is_template && holds_template_content(entry)));
    }
    object
}

pub(crate) fn holds_template_content(entry: &Value) -> bool {
    !fields::subtree(&entry["fieldsV1"], "spec.template.spec").is_null()
}

/// An infrastructure machine or a bootstrap config that Cluster API made for one Machine.
fn is_part_of_machine(object: &Object) -> bool {
    let makes_machines =
        |kind: &str| kind == capi::MACHINE || kind == capi::MACHINE_SET || kind.ends_with("ControlPlane");
    (object.kind().ends_with("Machine") || object.kind().ends_with("Config"))
        && object
            .items("metadata.ownerReferences")
            .iter()
            .any(|owner| owner["kind"].as_str().is_some_and(makes_machines))
}

fn summary(object: &Object, paths: &[&str], conditions: &[&str]) -> Object {
    let mut kept = Object::default();
    for path in IDENTITY.iter().chain(paths) {
        if let Some(value) = object.get(path) {
            kept.set(path, value.clone());
        }
    }
    for key in [capi::CLONED_FROM, capi::DELETE_MACHINE] {
        if let Some(value) = object.annotation(key) {
            kept.set_annotation(key, value);
        }
    }
    if object.group() != CORE {
        return kept;
    }
    LABELS.iter().filter_map(|key| Some((key, object.label(key)?))).for_each(|(key, value)| kept.set_label(key, value));
    let owners = object.items("metadata.ownerReferences").iter().map(|owner| pick(owner, &["kind", "name"]));
    kept.set("metadata.ownerReferences", owners.collect::<Value>());
    let found = conditions.iter().filter_map(|kind| capi::condition(object, kind));
    let fields = ["type", "status", "message", "lastTransitionTime"];
    kept.set("status.conditions", found.map(|condition| pick(condition.0, &fields)).collect::<Value>());
    kept
}

fn pick(value: &Value, keys: &[&str]) -> Value {
    let present = keys.iter().filter(|key| !value[key].is_null() && value[key] != "");
    Value::Object(present.map(|key| ((*key).to_owned(), value[key].clone())).collect::<Map<_, _>>())
}
