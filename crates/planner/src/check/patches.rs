//! ClusterClass patches that upstream accepts, and that the topology controller then overwrites.

use std::collections::{BTreeSet, HashMap};

use capx_manifest::{Document, Object};
use rayon::prelude::*;
use serde_json::Value;

use crate::intent::layout::Layout;
use crate::model::capi;
use crate::model::finding::{Code, Finding};

/// Fields of a control plane that topology always sets, and where to state each.
const ALWAYS_SET: [(&str, &str); 4] = [
    ("version", "spec.topology.version of the Cluster"),
    ("machineTemplate/metadata", "spec.topology.controlPlane.metadata of the Cluster"),
    ("machineTemplate/infrastructureRef", "spec.controlPlane.machineInfrastructure of the class"),
    ("machineTemplate/spec/infrastructureRef", "spec.controlPlane.machineInfrastructure of the class"),
];

/// Fields that topology sets once the class or the Cluster has them, under the same name, in its `controlPlane`.
const SET_IF_STATED: [&str; 12] = [
    "replicas",
    "rollout/after",
    "machineTemplate/readinessGates",
    "machineTemplate/taints",
    "machineTemplate/nodeDrainTimeout",
    "machineTemplate/nodeVolumeDetachTimeout",
    "machineTemplate/nodeDeletionTimeout",
    "machineTemplate/spec/readinessGates",
    "machineTemplate/spec/taints",
    "machineTemplate/spec/deletion/nodeDrainTimeoutSeconds",
    "machineTemplate/spec/deletion/nodeVolumeDetachTimeoutSeconds",
    "machineTemplate/spec/deletion/nodeDeletionTimeoutSeconds",
];

const OWN_LABELS: [&str; 4] =
    [capi::CLUSTER_NAME, capi::TOPOLOGY_OWNED, capi::TOPOLOGY_DEPLOYMENT, capi::TOPOLOGY_POOL];

struct Preserved {
    pointer: String,
    is_control_plane_only: bool,
    fix: String,
}

pub fn check(layout: &Layout<'_>) -> Vec<Finding> {
    let of_cluster = |group: usize| {
        let class = layout.position(layout.class_key(group)?)?;
        let cluster = layout.documents[layout.parts.groups[group].subject].unpack();
        let is_stated = |field: &&str| cluster.object.get(&in_topology(field)).is_some();
        Some((class, Vec::from_iter(SET_IF_STATED.into_iter().filter(is_stated))))
    };
    let mut stated: HashMap<usize, BTreeSet<&str>> = HashMap::new();
    for (class, fields) in layout.groups().into_par_iter().filter_map(of_cluster).collect::<Vec<_>>() {
        stated.entry(class).or_default().extend(fields);
    }
    let in_class = |position: usize| {
        let class = layout.documents[position].open();
        ignored(class, &preserved(&class.object, stated.get(&position)))
    };
    layout.of_kind(capi::CLASS).flat_map(in_class).collect()
}

/// The name of one of [`SET_IF_STATED`] within the `controlPlane` of a class or a topology.
fn short_name(field: &str) -> String {
    field.trim_start_matches("machineTemplate/").trim_start_matches("spec/").replace('/', ".")
}

fn in_topology(field: &str) -> String {
    format!("spec.topology.controlPlane.{}", short_name(field))
}

/// `of_clusters` are the fields that the class's Clusters state; `None` where the documents hold none of those.
fn preserved(class: &Object, of_clusters: Option<&BTreeSet<&str>>) -> Vec<Preserved> {
    let of_control_plane = |field: &str, place: &str| Preserved {
        pointer: format!("/spec/template/spec/{field}"),
        is_control_plane_only: true,
        fix: format!("Remove the patch, and set {place}."),
    };
    let mut all: Vec<Preserved> = ALWAYS_SET.iter().map(|(field, place)| of_control_plane(field, place)).collect();
    for field in SET_IF_STATED {
        // Nearly every Cluster states its replicas, wherever it is kept.
        let is_stated = of_clusters.map_or(field == "replicas", |stated| stated.contains(field))
            || class.get(&format!("spec.controlPlane.{}", short_name(field))).is_some();
        all.extend(is_stated.then(|| of_control_plane(field, &format!("{} of the Cluster", in_topology(field)))));
    }
    all.extend(OWN_LABELS.map(|label| Preserved {
        pointer: format!("/spec/template/metadata/labels/{}", label.replace('/', "~1")),
        is_control_plane_only: false,
        fix: "Remove the patch, or use a label of your own.".into(),
    }));
    all
}

fn ignored(class: &Document, preserved: &[Preserved]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (p, patch) in class.object.items("spec.patches").iter().enumerate() {
        for (d, definition) in items(&patch["definitions"]) {
            let kind = definition["selector"]["kind"].as_str().unwrap_or_default();
            let applies = |field: &&Preserved| !field.is_control_plane_only || kind.ends_with("ControlPlaneTemplate");
            for (o, operation) in items(&definition["jsonPatches"]) {
                for field in preserved.iter().filter(applies).filter(|field| touches(operation, &field.pointer)) {
                    let message = format!(
                        "patch {} sets {} of {kind}, which the topology controller silently overwrites",
                        patch["name"].as_str().unwrap_or_default(),
                        field.pointer
                    );
                    let place = format!("spec.patches[{p}].definitions[{d}].jsonPatches[{o}].path");
                    findings.push(Finding::warning(Code::IgnoredPatch, class, &place, message, field.fix.clone()));
                }
            }
        }
    }
    findings
}

fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}

/// Whether the operation writes at or under `pointer`, or writes a parent that holds it.
fn touches(operation: &Value, pointer: &str) -> bool {
    let path = operation["path"].as_str().unwrap_or_default();
    path.strip_prefix(pointer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        || pointer.strip_prefix(path).is_some_and(|rest| operation["value"].pointer(rest).is_some())
}
