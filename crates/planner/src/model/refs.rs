//! The references that Cluster API objects hold, in every API version.

use std::collections::HashSet;

use capx_manifest::{Key, Object};
use serde_json::Value;

use super::capi::CORE;
use super::{capi, providers};

/// What a reference points at, which decides whether capx may rename the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// A template that is cloned for machines or by a class: an edit becomes a new copy.
    Template,
    ControlPlane,
    InfrastructureCluster,
    /// What a MachinePool points at: a live object, which its provider acts on.
    PoolReferent,
    /// A template whose name carries state: remediation templates and Metal3DataTemplate.
    FixedTemplate,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub target: Target,
    pub key: Key,
    /// The JSON pointer of the reference within its referrer.
    pub pointer: String,
    /// What the reference is for, alike in every API version: `infrastructure`, `workers/NAME/bootstrap`.
    pub slot: String,
}

impl Reference {
    /// The place of the reference as a field path: `spec.workers.machineDeployments[0].bootstrap.templateRef`.
    pub fn field(&self) -> String {
        let segments = self.pointer.split('/').skip(1);
        let path: String = segments
            .map(|part| if part.parse::<usize>().is_ok() { format!("[{part}]") } else { format!(".{part}") })
            .collect();
        path.trim_start_matches('.').to_owned()
    }

    pub fn point_at(&self, referrer: &mut Object, name: &str) {
        point(referrer, &self.pointer, &self.key.group, name);
    }
}

/// As [`Reference::point_at`].
pub(crate) fn point(referrer: &mut Object, pointer: &str, group: &str, name: &str) {
    if let Some(Value::Object(reference)) = referrer.0.pointer_mut(pointer) {
        reference.insert("name".into(), name.into());
        reference.get_mut("apiGroup").into_iter().for_each(|stated| *stated = group.into());
    }
}

pub const INFRASTRUCTURE: &str = "infrastructure";
pub const BOOTSTRAP: &str = "bootstrap";
pub const CLASS_CONTROL_PLANE: &str = "controlPlane";
pub const CLASS_CONTROL_PLANE_MACHINES: &str = "controlPlane/infrastructure";

const REMEDIATION: [&str; 2] = ["machineHealthCheck/remediationTemplate", "healthCheck/remediation/templateRef"];
const CONTROL_PLANE_MACHINES: [&str; 4] = [
    "machineTemplate/spec/infrastructureRef",
    "machineTemplate/infrastructureRef",
    "infrastructureTemplate",
    "infrastructureRef",
];

/// The references of `object`, resolved in `namespace`. Infrastructure comes before bootstrap.
pub fn references(object: &Object, namespace: &str) -> Vec<Reference> {
    let mut found = Finder { object, namespace, references: Vec::new() };
    match (object.group(), object.kind()) {
        (CORE, capi::CLUSTER) => found.cluster(),
        (CORE, capi::CLASS) => found.class(),
        (CORE, capi::DEPLOYMENT | capi::MACHINE_SET) => found.machine("/spec/template/spec", Target::Template),
        (CORE, capi::MACHINE_POOL) => found.machine("/spec/template/spec", Target::PoolReferent),
        (CORE, capi::MACHINE) => found.machine("/spec", Target::PoolReferent),
        (CORE, capi::HEALTH_CHECK) => {
            found.add(
                Target::FixedTemplate,
                "remediation",
                "/spec",
                &["remediationTemplate", "remediation/templateRef"],
            );
        }
        _ if is_control_plane(object) => found.add(Target::Template, INFRASTRUCTURE, "/spec", &CONTROL_PLANE_MACHINES),
        _ => found.provider_specific(),
    }
    found.references
}

/// The target of one slot of a live object.
pub fn referent(object: &Object, slot: &str) -> Option<Key> {
    references(object, object.namespace()).into_iter().find(|found| found.slot == slot).map(|found| found.key)
}

pub fn control_plane_of(cluster: &Object) -> Option<Key> {
    referent(cluster, CLASS_CONTROL_PLANE)
}

pub fn is_control_plane(object: &Object) -> bool {
    object.kind().ends_with("ControlPlane")
        || (object.group().starts_with("controlplane.") && !object.kind().ends_with("Template"))
}

/// Whether the topology controller keeps a class's template in this slot as a template, and renames it for any edit.
pub(crate) fn is_rotated(slot: &str) -> bool {
    slot == CLASS_CONTROL_PLANE_MACHINES || slot.starts_with("machineDeployments/")
}

pub fn worker_slot(list: &str, class: &str, part: &str) -> String {
    format!("{list}/{class}/{part}")
}

struct Finder<'a> {
    object: &'a Object,
    namespace: &'a str,
    references: Vec<Reference>,
}

impl Finder<'_> {
    fn add(&mut self, target: Target, slot: &str, base: &str, spellings: &[&str]) {
        let Some(within) = descend(&self.object.0, base.trim_start_matches('/')) else { return };
        for spelling in spellings {
            let Some(key) = descend(within, spelling).and_then(|value| key_of(value, self.namespace)) else {
                continue;
            };
            let pointer = [base, spelling].join("/");
            // Only a template can be cloned; anything else in that place is a live object.
            let is_live = target == Target::Template && !key.kind.ends_with("Template");
            let target = if is_live { Target::PoolReferent } else { target };
            self.references.push(Reference { target, key, pointer, slot: slot.to_owned() });
        }
    }

    fn machine(&mut self, base: &str, target: Target) {
        self.add(target, INFRASTRUCTURE, base, &["infrastructureRef"]);
        self.add(target, BOOTSTRAP, base, &["bootstrap/configRef"]);
    }

    fn cluster(&mut self) {
        self.add(Target::InfrastructureCluster, INFRASTRUCTURE, "/spec", &["infrastructureRef"]);
        self.add(Target::ControlPlane, CLASS_CONTROL_PLANE, "/spec", &["controlPlaneRef"]);
        self.remediation("/spec/topology", self.object.items("spec.topology.workers.machineDeployments").len());
    }

    fn remediation(&mut self, base: &str, workers: usize) {
        self.add(Target::FixedTemplate, "remediation", &format!("{base}/controlPlane"), &REMEDIATION);
        for index in 0..workers {
            let worker = format!("{base}/workers/machineDeployments/{index}");
            self.add(Target::FixedTemplate, "remediation", &worker, &REMEDIATION);
        }
    }

    fn class(&mut self) {
        let spellings = ["ref", "templateRef"];
        self.add(Target::Template, INFRASTRUCTURE, "/spec/infrastructure", &spellings);
        self.add(Target::Template, CLASS_CONTROL_PLANE, "/spec/controlPlane", &spellings);
        self.add(
            Target::Template,
            CLASS_CONTROL_PLANE_MACHINES,
            "/spec/controlPlane/machineInfrastructure",
            &spellings,
        );
        for list in ["machineDeployments", "machinePools"] {
            for (index, worker) in self.object.items(&format!("spec.workers.{list}")).iter().enumerate() {
                for part in [INFRASTRUCTURE, BOOTSTRAP] {
                    let slot = worker_slot(list, worker["class"].as_str().unwrap_or_default(), part);
                    let spellings = [&*format!("template/{part}/ref"), &*format!("{part}/templateRef")];
                    self.add(Target::Template, &slot, &format!("/spec/workers/{list}/{index}"), &spellings);
                }
            }
        }
        self.remediation("/spec", self.object.items("spec.workers.machineDeployments").len());
    }

    fn provider_specific(&mut self) {
        for nested in providers::NESTED_TEMPLATES.iter().filter(|nested| nested.holder == self.object.kind()) {
            let Some(name) = self.object.0.pointer(nested.pointer).and_then(|value| value["name"].as_str()) else {
                continue;
            };
            self.references.push(Reference {
                target: Target::FixedTemplate,
                key: Key::new(self.object.group(), nested.kind, self.namespace, name),
                pointer: nested.pointer.to_owned(),
                slot: nested.kind.to_owned(),
            });
        }
    }
}

/// As [`Value::pointer`], which allocates at each step for escapes that these paths never have.
fn descend<'v>(value: &'v Value, path: &str) -> Option<&'v Value> {
    path.split('/').try_fold(value, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}

/// Reads both shapes: `apiGroup`, and `apiVersion`. A version left in `apiGroup` by a migration is dropped.
pub fn key_of(reference: &Value, namespace: &str) -> Option<Key> {
    let from_version = || reference["apiVersion"].as_str().map(|version| version.split_once('/').map_or("", |it| it.0));
    let group = reference["apiGroup"].as_str().and_then(|group| group.split('/').next()).or_else(from_version)?;
    let name = reference["name"].as_str().filter(|name| !name.is_empty())?;
    Some(Key::new(group, reference["kind"].as_str()?, namespace, name))
}

/// Every value under `value` that has the shape of a reference, for kinds that capx does not know.
pub fn anything_referenced(value: &Value, namespace: &str, found: &mut Vec<Key>) {
    found.extend(key_of(value, namespace));
    match value {
        Value::Object(map) => map.values().for_each(|child| anything_referenced(child, namespace, found)),
        Value::Array(items) => items.iter().for_each(|child| anything_referenced(child, namespace, found)),
        _ => {}
    }
}

/// The Secrets that bootstrap content under `value` takes files from.
pub fn secrets_named(value: &Value, found: &mut HashSet<String>) {
    found.extend(value["secret"]["name"].as_str().map(str::to_owned));
    match value {
        Value::Object(map) => map.values().for_each(|child| secrets_named(child, found)),
        Value::Array(items) => items.iter().for_each(|child| secrets_named(child, found)),
        _ => {}
    }
}
