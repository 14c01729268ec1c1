//! Machine groups: the control planes and pools that machines are built from.

use std::collections::BTreeMap;

use capx_manifest::{Key, Object};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::capi::CORE;
use super::refs::{BOOTSTRAP, INFRASTRUCTURE};
use super::step::Count;
use super::value::diff::{FieldChange, diff};
use super::value::meaning;
use super::{capi, keys, providers, refs, version};

pub const REPLICAS: &str = "spec.replicas";
pub const ROLLOUT_AFTER: [&str; 2] = ["spec.rollout.after", "spec.rolloutAfter"];
const POOL_FIELDS: [&str; 3] =
    ["spec.template.spec.bootstrap.dataSecretName", "spec.template.spec.failureDomain", "spec.failureDomains"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    ControlPlane,
    Deployment,
    MachinePool,
}

impl Role {
    pub fn of(object: &Object) -> Option<Self> {
        match (object.group(), object.kind()) {
            (CORE, capi::DEPLOYMENT) => Some(Self::Deployment),
            (CORE, capi::MACHINE_POOL) => Some(Self::MachinePool),
            _ => refs::is_control_plane(object).then_some(Self::ControlPlane),
        }
    }

    pub fn version_path(self) -> &'static str {
        match self {
            Self::ControlPlane => "spec.version",
            Self::Deployment | Self::MachinePool => "spec.template.spec.version",
        }
    }
}

/// Gives a group that states no version its Cluster's, and any version its `v`.
pub fn fill_version(object: &mut Object, cluster_version: Option<&str>) {
    let path = match Role::of(object) {
        Some(role) => role.version_path(),
        None if object.is(CORE, capi::CLUSTER) && object.get("spec.topology").is_some() => "spec.topology.version",
        None => return,
    };
    if let Some(version) = object.get(path).map_or(cluster_version, Value::as_str).map(version::with_prefix) {
        object.set(path, version);
    }
}

pub fn replicas(group: &Object) -> Option<u32> {
    u32::try_from(group.int(REPLICAS)?).ok()
}

/// The machines of a group, by its manifest.
pub fn size(group: &Object) -> Count {
    match capi::is_autoscaled(group) {
        true => {
            Count::at_least(group.annotation(capi::AUTOSCALER_MIN).and_then(|min| min.trim().parse().ok()).unwrap_or(0))
        }
        false => Count::exact(replicas(group).unwrap_or(1)),
    }
}

pub fn rollout_after(group: &Object) -> Option<Timestamp> {
    ROLLOUT_AFTER.iter().find_map(|path| capi::time(group, path))
}

/// A `rollout.after` that is still to come.
pub fn scheduled_rollout(group: &Object, now: Timestamp) -> Option<Timestamp> {
    rollout_after(group).filter(|after| *after > now)
}

pub fn is_urgent(pool: &Object) -> bool {
    capi::is_enabled(pool, keys::URGENT) && capi::is_pool(&pool.key())
}

pub fn rollout_after_path(group: &Object) -> &'static str {
    ROLLOUT_AFTER[usize::from(group.api_version().ends_with("/v1beta1"))]
}

/// The fields whose change replaces machines, where each API version puts them.
pub fn machine_paths(group: &Object, role: Role) -> Vec<String> {
    let mut paths: Vec<String> = ROLLOUT_AFTER.into_iter().chain([role.version_path()]).map(str::to_owned).collect();
    if role == Role::ControlPlane {
        paths.extend(providers::control_plane(group.kind()).machine_fields.iter().map(|field| format!("spec.{field}")));
        paths.extend(refs::references(group, "").iter().map(refs::Reference::field));
    } else {
        paths.extend(["infrastructureRef", "bootstrap"].map(|field| format!("spec.template.spec.{field}")));
        paths.extend(POOL_FIELDS[1..].iter().map(|path| (*path).to_owned()));
    }
    paths
}

/// A control plane's own fields that machines are built from, by path; `spec` is that of it or of its template.
pub fn control_plane_fields(kind: &str, spec: &Value) -> BTreeMap<String, Value> {
    let row = providers::control_plane(kind);
    let mut spec = Object(spec.clone());
    row.harmless.iter().for_each(|path| drop(spec.remove(path)));
    let spec = meaning::of_config(&spec.0);
    row.machine_fields.iter().map(|field| (format!("spec.{field}"), spec[field].clone())).collect()
}

/// All that a group's or MachineSet's machines are built from, alike in every API version.
#[derive(Clone, Debug, PartialEq)]
pub struct Build {
    role: Role,
    pub version: Option<String>,
    pub infrastructure: Option<Key>,
    pub bootstrap: Option<Key>,
    fields: BTreeMap<String, Value>,
}

impl Build {
    pub fn of(group: &Object, role: Role) -> Self {
        let fields = match role {
            Role::ControlPlane => control_plane_fields(group.kind(), &group.0["spec"]),
            _ => POOL_FIELDS
                .iter()
                .map(|path| ((*path).to_owned(), group.get(path).cloned().unwrap_or_default()))
                .collect(),
        };
        Self {
            role,
            version: group.str(role.version_path()).map(str::to_owned),
            infrastructure: refs::referent(group, INFRASTRUCTURE),
            bootstrap: refs::referent(group, BOOTSTRAP),
            fields,
        }
    }

    pub fn runs(&self, version: Option<&str>) -> bool {
        match (self.version.as_deref(), version) {
            (Some(own), Some(other)) => version::same(own, other),
            (own, other) => own == other,
        }
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.runs(other.version.as_deref())
            && (&self.infrastructure, &self.bootstrap) == (&other.infrastructure, &other.bootstrap)
            && self.field_changes(other).is_empty()
    }

    /// Changes to the group's own fields, other than its version and references.
    pub fn field_changes(&self, new: &Self) -> Vec<FieldChange> {
        let changed = |(path, old): (&String, &Value)| diff(path, old, new.fields.get(path).unwrap_or(&Value::Null));
        self.fields.iter().flat_map(changed).collect()
    }

    /// What `new` changes. `explain` tells how two templates differ.
    pub fn changes(&self, new: &Self, mut explain: impl FnMut(&Key, &Key) -> Vec<FieldChange>) -> Vec<FieldChange> {
        let mut changes = Vec::new();
        if !self.runs(new.version.as_deref()) {
            changes.push(FieldChange::new(
                self.role.version_path(),
                &self.version.clone().into(),
                &new.version.clone().into(),
            ));
        }
        let slots = [
            ("infrastructureRef", &self.infrastructure, &new.infrastructure),
            ("bootstrap.configRef", &self.bootstrap, &new.bootstrap),
        ];
        for (field, old, new) in slots.into_iter().filter(|(_, old, new)| old != new) {
            let explained = old.as_ref().zip(new.as_ref()).map(|(old, new)| explain(old, new)).unwrap_or_default();
            if explained.is_empty() {
                let [old, new] =
                    [old, new].map(|key| key.as_ref().map(|key| format!("{} {}", key.kind, key.name)).into());
                changes.push(FieldChange::new(field, &old, &new));
            }
            changes.extend(explained);
        }
        changes.extend(self.field_changes(new));
        changes
    }
}

/// The value of [`keys::ROLLOUT`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RolloutMark {
    pub since: Timestamp,
    #[serde(default)]
    pub causes: Vec<FieldChange>,
}

impl RolloutMark {
    const MOST_CAUSES: usize = 10;

    pub fn new(since: Timestamp, causes: &[FieldChange]) -> Self {
        let since = Timestamp::from_second(since.as_second()).unwrap_or(since);
        Self { since, causes: causes.iter().take(Self::MOST_CAUSES).cloned().collect() }
    }

    pub fn of(group: &Object) -> Option<Self> {
        serde_json::from_str(group.annotation(keys::ROLLOUT)?).ok()
    }

    /// Whether it may have had more causes than it keeps.
    pub(crate) fn is_cut_short(&self) -> bool {
        self.causes.len() >= Self::MOST_CAUSES
    }

    pub fn put(&self, group: &mut Object) {
        group.set_annotation(keys::ROLLOUT, serde_json::json!(self).to_string());
    }
}
