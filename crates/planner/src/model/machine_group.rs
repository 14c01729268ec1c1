//! Machine groups: the control planes and pools that machines are built from.

use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::{Key, Object};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::capi::CORE;
use super::count::Count;
use super::kinds::{self, Kind, Kinds};
use super::policy::whole_seconds;
use super::refs::{BOOTSTRAP, INFRASTRUCTURE};
use super::value::diff::{FieldChange, diff};
use super::value::meaning;
use super::{capi, keys, providers, refs, version};

pub const REPLICAS: &str = "spec.replicas";
pub const ROLLOUT_AFTER: [&str; 2] = ["spec.rollout.after", "spec.rolloutAfter"];
const POOL_FIELDS: [&str; 3] =
    ["spec.template.spec.bootstrap.dataSecretName", "spec.template.spec.failureDomain", "spec.failureDomains"];
/// What every control plane has under these names, and that either replaces nothing or is compared by itself.
const COMMON_FIELDS: [&str; 11] = [
    "replicas",
    "version",
    "machineTemplate",
    "infrastructureTemplate",
    "infrastructureRef",
    "rollout",
    "rolloutStrategy",
    "remediation",
    "remediationStrategy",
    "machineNaming",
    "controlPlaneEndpoint",
];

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

/// Gives a group that states no version its Cluster's, and any version its `v` where its provider takes one.
pub fn fill_version(object: &mut Object, cluster_version: Option<&str>) {
    Kinds::built_in().of(object).fill_version(object, cluster_version);
}

pub fn replicas(group: &Object) -> Option<u32> {
    u32::try_from(group.int(REPLICAS)?).ok()
}

/// The machines of a group, by its manifest.
pub fn size(group: &Object) -> Count {
    let limit = |key: &str| group.annotation(key).and_then(|limit| limit.trim().parse().ok());
    match capi::is_autoscaled(group) {
        true => Count::scaled(limit(capi::AUTOSCALER_MIN).unwrap_or(0), limit(capi::AUTOSCALER_MAX)),
        false => Count::exact(replicas(group).unwrap_or(1)),
    }
}

/// For a pool, or a control plane of kubeadm's.
pub fn rollout_after(group: &Object) -> Option<Timestamp> {
    Kinds::built_in().of(group).restart(group)
}

pub fn is_urgent(pool: &Object) -> bool {
    capi::is_enabled(pool, keys::URGENT) && capi::is_pool(&pool.key())
}

pub fn rollout_after_path(group: &Object) -> &'static str {
    Kinds::built_in().of(group).restart_path(group)
}

/// A control plane's or a pool's fields, where its provider keeps them.
impl Kind {
    pub(crate) fn version_path(&self, group: &Object, role: Role) -> &str {
        let paths = &self.version.paths;
        paths
            .iter()
            .find(|path| group.get(path).is_some())
            .or(paths.first())
            .map_or(role.version_path(), String::as_str)
    }

    pub(crate) fn fill_version(&self, object: &mut Object, cluster_version: Option<&str>) {
        let path = match Role::of(object) {
            Some(role) => self.version_path(object, role),
            None if object.is(CORE, capi::CLUSTER) && object.get("spec.topology").is_some() => "spec.topology.version",
            None => return,
        };
        let spelt =
            |version: &str| if self.version.as_written { version.to_owned() } else { version::with_prefix(version) };
        if let Some(version) = object.get(path).map_or(cluster_version, Value::as_str).map(spelt) {
            object.set(path, version);
        }
    }

    /// The version that a control plane says it runs.
    pub(crate) fn running_version<'a>(&self, plane: &'a Object) -> Option<&'a str> {
        self.version.running.iter().map(String::as_str).chain(["status.version"]).find_map(|path| plane.str(path))
    }

    pub(crate) fn restart_paths(&self) -> impl Iterator<Item = &str> {
        self.restart_at.values().map(String::as_str).chain(ROLLOUT_AFTER)
    }

    pub(crate) fn restart_path(&self, group: &Object) -> &str {
        let version = kinds::version_of(group.api_version());
        self.restart_at.get(version).map_or(ROLLOUT_AFTER[usize::from(version == "v1beta1")], String::as_str)
    }

    /// Whether the group has a field like `rollout.after`.
    pub(crate) fn can_restart(&self, group: &Object) -> bool {
        [capi::DEPLOYMENT, providers::KUBEADM_CONTROL_PLANE].contains(&group.kind()) || !self.restart_at.is_empty()
    }

    /// Its `rollout.after`.
    pub(crate) fn restart(&self, group: &Object) -> Option<Timestamp> {
        self.restart_paths().find_map(|path| capi::time(group, path))
    }

    /// The same, while it is still to come.
    pub(crate) fn scheduled_restart(&self, group: &Object, now: Timestamp) -> Option<Timestamp> {
        self.restart(group).filter(|after| *after > now)
    }

    /// A control plane's own fields that its machines are, or for all that capx knows may be, built from.
    fn replacing_paths(&self, plane: &Object) -> Vec<String> {
        self.replacing.clone().unwrap_or_else(|| {
            let is_hosted = refs::referent(plane, INFRASTRUCTURE).is_none();
            let fields = plane.0["spec"].as_object().filter(|_| !is_hosted).into_iter().flat_map(|spec| spec.keys());
            let paths = fields.filter(|field| !COMMON_FIELDS.contains(&field.as_str())).map(|it| format!("spec.{it}"));
            let is_known =
                |path: &String| self.version.paths.contains(path) || self.restart_paths().any(|it| it == path);
            paths.filter(|path| !is_known(path)).collect()
        })
    }

    /// The fields whose change replaces machines, where each API version puts them.
    pub(crate) fn machine_paths(&self, group: &Object, role: Role) -> Vec<String> {
        let mut paths: Vec<String> = self.restart_paths().chain([role.version_path()]).map(str::to_owned).collect();
        if role == Role::ControlPlane {
            paths.extend(self.replacing_paths(group));
            paths.extend(self.version.paths.iter().chain(&self.certificate_days).cloned());
            paths.extend(refs::references(group, "").iter().map(refs::Reference::field));
        } else {
            paths.extend(["infrastructureRef", "bootstrap"].map(|field| format!("spec.template.spec.{field}")));
            paths.extend(POOL_FIELDS[1..].iter().map(|path| (*path).to_owned()));
        }
        paths
    }

    /// Those fields of a control plane by path, in the spelling that `meaning` gives them.
    pub(crate) fn machine_fields(&self, plane: &Object, meaning: fn(&Value) -> Value) -> BTreeMap<String, Value> {
        let mut compared = Object(json!({"spec": plane.get("spec")}));
        self.ignored.iter().chain(self.in_place(plane, false)).for_each(|path| drop(compared.remove(path)));
        let mut compared = Object(meaning(&compared.0));
        self.replacing_paths(plane)
            .into_iter()
            .map(|path| (path.clone(), compared.remove(&path).unwrap_or_default()))
            .collect()
    }

    /// An earlier renewal of certificates, which replaces the machines that are already that close to it.
    pub(crate) fn earlier_renewal(&self, old: &Object, new: &Object) -> Option<FieldChange> {
        let days = |plane: &Object| self.certificate_days.iter().find_map(|path| Some((path, plane.int(path)?)));
        let (before, (path, after)) = (days(old).map(|(_, days)| days), days(new)?);
        (Some(after) > before).then(|| FieldChange::new(path, &before.into(), &after.into()))
    }
}

/// How two sets of fields differ.
pub(crate) fn field_changes(old: &BTreeMap<String, Value>, new: &BTreeMap<String, Value>) -> Vec<FieldChange> {
    let paths: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let changed =
        |path: &String| diff(path, old.get(path).unwrap_or(&Value::Null), new.get(path).unwrap_or(&Value::Null));
    paths.into_iter().flat_map(changed).collect()
}

/// All that a group's or MachineSet's machines are built from, alike in every API version.
#[derive(Clone, Debug, PartialEq)]
pub struct Build {
    version_path: String,
    pub version: Option<String>,
    pub infrastructure: Option<Key>,
    pub bootstrap: Option<Key>,
    fields: BTreeMap<String, Value>,
}

impl Build {
    /// By the built-in provider table.
    pub fn of(group: &Object, role: Role) -> Self {
        Self::by(Kinds::built_in().of(group), group, role)
    }

    pub(crate) fn by(kind: &Kind, group: &Object, role: Role) -> Self {
        let version_path = kind.version_path(group, role);
        let fields = match role {
            Role::ControlPlane => kind.machine_fields(group, meaning::of_config),
            _ => POOL_FIELDS
                .iter()
                .map(|path| ((*path).to_owned(), group.get(path).cloned().unwrap_or_default()))
                .collect(),
        };
        Self {
            version_path: version_path.to_owned(),
            version: group.str(version_path).map(str::to_owned),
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
        field_changes(&self.fields, &new.fields)
    }

    /// What `new` changes. `explain` tells how two templates differ.
    pub fn changes(&self, new: &Self, explain: impl FnMut(&Key, &Key) -> Vec<FieldChange>) -> Vec<FieldChange> {
        let own = self.version_change(new).into_iter().chain(self.template_changes(new, explain));
        own.chain(self.field_changes(new)).collect()
    }

    pub(crate) fn version_change(&self, new: &Self) -> Option<FieldChange> {
        (!self.runs(new.version.as_deref()))
            .then(|| FieldChange::new(&new.version_path, &self.version.clone().into(), &new.version.clone().into()))
    }

    pub(crate) fn template_changes(
        &self,
        new: &Self,
        mut explain: impl FnMut(&Key, &Key) -> Vec<FieldChange>,
    ) -> Vec<FieldChange> {
        let mut changes = Vec::new();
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
        let since = whole_seconds(since);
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
        group.set_annotation(keys::ROLLOUT, json!(self).to_string());
    }
}
