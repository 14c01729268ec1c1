//! A Cluster's desired state, computed from its ClusterClass as the topology controller computes it.

mod blueprint;
mod builtins;
mod flaws;
mod patches;
pub mod upgrade;
pub mod variables;

use capx_manifest::Object;
use serde_json::{Value, json};

use crate::model::count::Count;
use crate::model::machine_group::{self, Role};
use crate::model::refs::{BOOTSTRAP, CLASS_CONTROL_PLANE, CLASS_CONTROL_PLANE_MACHINES, INFRASTRUCTURE};
use crate::model::topology::{Topology, Worker};
use crate::model::{capi, kinds::Kinds};
pub use blueprint::{Blueprint, Operation};
pub use builtins::{BUILTIN, Running};
pub use flaws::{Flaw, FlawKind};
pub use patches::{Patched, value_at};

/// What has templates and variables of its own.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Infrastructure,
    ControlPlane,
    Worker(Worker<'a>),
}

impl Part<'_> {
    pub fn role(self) -> Option<Role> {
        match self {
            Self::Infrastructure => None,
            Self::ControlPlane => Some(Role::ControlPlane),
            Self::Worker(worker) if worker.list.kind == capi::DEPLOYMENT => Some(Role::Deployment),
            Self::Worker(_) => Some(Role::MachinePool),
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Infrastructure => "the infrastructure cluster".to_owned(),
            Self::ControlPlane => "the control plane".to_owned(),
            Self::Worker(worker) => format!("pool {}", worker.name()),
        }
    }

    fn slots(self) -> Vec<String> {
        match self {
            Self::Infrastructure => vec![INFRASTRUCTURE.to_owned()],
            Self::ControlPlane => vec![CLASS_CONTROL_PLANE.to_owned(), CLASS_CONTROL_PLANE_MACHINES.to_owned()],
            Self::Worker(worker) => vec![worker.slot(INFRASTRUCTURE), worker.slot(BOOTSTRAP)],
        }
    }
}

/// A Cluster as the API server stores it, with its class if that can be seen.
pub struct Evaluation {
    pub cluster: Object,
    pub blueprint: Option<Blueprint>,
    /// Those that every part has, the builtin ones too.
    variables: Value,
}

/// What the topology controller wants for one part.
pub struct Desired {
    /// The control plane or pool, with what the Cluster and the class say of it.
    pub group: Object,
    pub variables: Value,
    /// The control plane's own and its machines', or a pool's infrastructure and bootstrap templates.
    pub templates: Vec<Patched>,
}

impl Desired {
    /// A group whose size Git does not state may have been scaled by anyone.
    pub fn size(&self) -> Count {
        let is_open = machine_group::replicas(&self.group).is_none() && !capi::is_autoscaled(&self.group);
        if is_open { Count::scaled(1, None) } else { machine_group::size(&self.group) }
    }
}

impl Evaluation {
    pub fn new(mut cluster: Object, blueprint: Option<Blueprint>) -> Self {
        blueprint.iter().for_each(|blueprint| variables::fill_defaults(&mut cluster, &blueprint.class));
        let mut variables = Value::Null;
        variables[BUILTIN]["cluster"] = builtins::of_cluster(&cluster);
        variables::lay_over(&mut variables, cluster.items("spec.topology.variables"));
        Self { cluster, blueprint, variables }
    }

    pub fn topology(&self) -> Topology<'_> {
        Topology(&self.cluster)
    }

    pub fn class(&self) -> Option<&Object> {
        Some(&self.blueprint.as_ref()?.class)
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        [Part::Infrastructure, Part::ControlPlane].into_iter().chain(self.topology().workers().map(Part::Worker))
    }

    /// Each part once it has the Cluster's version.
    pub fn all(&self, kinds: &Kinds) -> impl Iterator<Item = (Part<'_>, Desired)> {
        self.parts().map(move |part| (part, self.desired(part, &Running::assumed(&self.cluster, part), kinds)))
    }

    pub fn desired(&self, part: Part<'_>, running: &Running, kinds: &Kinds) -> Desired {
        let mut group = self.settings(part);
        let mut variables = self.variables.clone();
        variables::lay_over(&mut variables, group.items("spec.variables.overrides"));
        if let Some((name, own)) = builtins::of_part(self, part, &group, running) {
            variables[BUILTIN][name] = own;
        }
        let patched = |slot: String| patches::patched(self.blueprint.as_ref()?, slot, &variables, kinds);
        let templates: Vec<Patched> = part.slots().into_iter().filter_map(patched).collect();
        if let (Part::ControlPlane, Some(template)) = (part, templates.first()) {
            group = control_plane(template, &group, templates.len() > 1, kinds);
        }
        Desired { group, variables, templates }
    }

    /// A part's entry in the Cluster, laid over its entry in the class.
    fn settings(&self, part: Part<'_>) -> Object {
        let class = self.class().map_or(&Value::Null, |class| &class.0["spec"]);
        let (kind, in_class, entry) = match part {
            Part::Infrastructure => return Object::default(),
            Part::ControlPlane => ("ControlPlane", &class["controlPlane"], self.topology().control_plane()),
            Part::Worker(worker) => {
                let mut classes = class["workers"][worker.list.name].as_array().into_iter().flatten();
                (
                    worker.list.kind,
                    classes.find(|it| it["class"] == worker.class()).unwrap_or(&Value::Null),
                    worker.entry,
                )
            }
        };
        let mut spec = json!({"metadata": in_class.get("metadata").unwrap_or(&in_class["template"]["metadata"])});
        for field in ["failureDomain", "failureDomains", "rollout", "strategy"] {
            in_class.get(field).inspect(|value| spec[field] = Value::clone(value));
        }
        if entry.is_object() {
            json_patch::merge(&mut spec, entry);
        }
        let mut group = Object(json!({"kind": kind}));
        group.set("metadata", spec["metadata"].take());
        group.set("spec", spec);
        group
    }
}

/// What the topology sets wins over any patch.
fn control_plane(template: &Patched, settings: &Object, has_machines: bool, kinds: &Kinds) -> Object {
    let mut plane = template.made();
    settings.get(machine_group::REPLICAS).inspect(|size| plane.set(machine_group::REPLICAS, Value::clone(size)));
    if let Some(after) = settings.get(machine_group::ROLLOUT_AFTER[0]) {
        plane.set(kinds.of(&plane).restart_path(&plane), after.clone());
    }
    if has_machines {
        let reference = json!({"apiGroup": capi::INFRASTRUCTURE, "kind": "MachineTemplate", "name": "generated"});
        plane.set("spec.machineTemplate.spec.infrastructureRef", reference);
    }
    plane
}
