//! The live objects of one Cluster.

use std::sync::Arc;

use capx_manifest::{Key, Object};

use crate::model::capi::{self, CORE};
use crate::model::kinds::Kinds;
use crate::model::machine_group::{Build, Role};
use crate::model::observed::{Observed, Selector};
use crate::model::refs;

pub struct Members<'a> {
    pub observed: &'a dyn Observed,
    pub cluster: Key,
    pub(crate) kinds: &'a Kinds,
    sets: Vec<Arc<Object>>,
    machines: Vec<Arc<Object>>,
}

impl<'a> Members<'a> {
    pub fn load(observed: &'a dyn Observed, cluster: &Key) -> Self {
        let select = |kind| observed.select(CORE, kind, &Selector::cluster(cluster));
        let mut machines = select(capi::MACHINE);
        machines.sort_by_cached_key(|machine| capi::created(machine));
        Self { sets: select(capi::MACHINE_SET), machines, ..Self::none(observed, cluster) }
    }

    pub(crate) fn by(self, kinds: &'a Kinds) -> Self {
        Self { kinds, ..self }
    }

    pub(crate) fn build(&self, group: &Object, role: Role) -> Build {
        Build::by(self.kinds.of(group), group, role)
    }

    /// For a ClusterClass, or a rollout that is not looked at.
    pub(crate) fn none(observed: &'a dyn Observed, cluster: &Key) -> Self {
        Self { observed, cluster: cluster.clone(), kinds: Kinds::built_in(), sets: Vec::new(), machines: Vec::new() }
    }

    pub fn of_kind(&self, kind: &str) -> Vec<Arc<Object>> {
        self.observed.select(CORE, kind, &Selector::cluster(&self.cluster))
    }

    pub fn pools(&self) -> Vec<Arc<Object>> {
        [capi::DEPLOYMENT, capi::MACHINE_POOL].into_iter().flat_map(|kind| self.of_kind(kind)).collect()
    }

    /// The MachineSets of a MachineDeployment, the largest first.
    pub fn sets_of(&self, group: &Object) -> Vec<&Object> {
        let is_own = |set: &&Object| {
            group.kind() == capi::DEPLOYMENT && belongs(set, capi::DEPLOYMENT, capi::DEPLOYMENT_NAME, group.name())
        };
        let mut sets: Vec<&Object> = self.sets.iter().map(Arc::as_ref).filter(is_own).collect();
        sets.sort_by_key(|set| std::cmp::Reverse(size_of_set(set)));
        sets
    }

    pub fn set_of(&self, machine: &Object) -> Option<&Object> {
        self.sets.iter().map(Arc::as_ref).find(|set| belongs(machine, capi::MACHINE_SET, capi::SET_NAME, set.name()))
    }

    /// Oldest first.
    pub fn machines_of(&self, group: &Object, role: Role) -> Vec<&Object> {
        let name = group.name();
        let is_own = |machine: &&Object| match role {
            Role::ControlPlane => {
                machine.label(capi::CONTROL_PLANE_LABEL).is_some()
                    || capi::owners(machine, group.kind()).any(|it| it == name)
            }
            Role::Deployment => {
                belongs(self.set_of(machine).unwrap_or(machine), capi::DEPLOYMENT, capi::DEPLOYMENT_NAME, name)
            }
            Role::MachinePool => belongs(machine, capi::MACHINE_POOL, capi::POOL_NAME, name),
        };
        self.machines.iter().map(Arc::as_ref).filter(is_own).collect()
    }

    /// The infrastructure machine or bootstrap config of a Machine.
    pub fn part(&self, machine: &Object, slot: &str, api_version: Option<&str>) -> Option<Arc<Object>> {
        self.observed.get(&refs::referent(machine, slot)?, api_version)
    }

    /// The template that a Machine's infrastructure was cloned from.
    pub fn cloned_from(&self, machine: &Object) -> Option<Key> {
        let part = self.part(machine, refs::INFRASTRUCTURE, None)?;
        let name = part.annotation(capi::CLONED_FROM)?;
        Some(Key::new(part.group(), &format!("{}Template", part.kind()), part.namespace(), name))
    }
}

pub fn size_of_set(set: &Object) -> i64 {
    set.int("spec.replicas").max(set.int("status.replicas")).unwrap_or(0)
}

fn belongs(object: &Object, owner_kind: &str, label: &str, name: &str) -> bool {
    match capi::owners(object, owner_kind).next() {
        Some(owner) => owner == name,
        None => object.label(label) == Some(name),
    }
}
