//! The providers' rows, and the config file in which users add their own.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use capx_manifest::{Object, digest};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::kinds::{Kind, Kinds};
use super::observed::Observed;
use super::value::diff::FieldChange;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// capx disables the bastion, waits until it is gone, and enables it with the new spec.
    Cycle,
    /// The provider recreates an edited bastion, and capx follows.
    Provider,
    /// The provider refuses every change.
    Immutable,
    /// The release cannot be told, so the edit is withheld.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct When {
    /// `Kind` or `Kind/version` in the row's group; all must be served.
    pub serves: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Signals {
    pub id: String,
    pub state: String,
    pub running: String,
    pub address: Option<String>,
    /// Makes the address part of running, unless the spec has `true` here.
    pub address_unless: Option<String>,
    /// The same, for `false`.
    pub address_if: Option<String>,
    pub condition: Option<String>,
    pub message: Option<String>,
    /// For a spec field, where the running value is reported.
    pub reports: BTreeMap<String, String>,
}

/// While a bastion is off, AWS no longer reads its security group, and goes by the rules in its own status. If those
/// are from before an edit of the allow-list, each reconcile fails before it comes to delete the instance.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AllowList {
    pub spec: String,
    /// The security group in the status, with `ingressRule[].cidrBlocks`.
    pub group: String,
}

/// An object that stands for the instance, named after the Cluster.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub kind: String,
    pub suffix: String,
    pub condition: Option<String>,
    #[serde(default)]
    pub reports: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Row {
    pub name: String,
    pub group: String,
    pub kind: String,
    #[serde(default)]
    pub when: When,
    pub strategy: Strategy,
    pub block: String,
    pub switch: Option<String>,
    /// API versions in which a block without the switch is on.
    #[serde(default)]
    pub on_by_default_in: Vec<String>,
    /// The fields that need a new machine, less those in `except`.
    #[serde(default)]
    pub fields: Vec<String>,
    #[serde(default)]
    pub except: Vec<String>,
    /// Fields that a provider which recreates by itself overlooks; for those alone capx cycles.
    #[serde(default)]
    pub ignored: Vec<String>,
    /// The field that keeps the address across a recreation.
    pub pinned_address: Option<String>,
    #[serde(default)]
    pub status: Signals,
    pub server: Option<Server>,
    pub allow_list: Option<AllowList>,
}

impl Row {
    pub fn is_on(&self, object: &Object) -> bool {
        let by_default =
            || self.on_by_default_in.iter().any(|version| object.api_version().ends_with(&format!("/{version}")));
        object.get(&self.block).is_some()
            && self.switch.as_ref().is_none_or(|switch| object.bool(switch).unwrap_or_else(by_default))
    }

    /// The stated fields that need a new machine, by path.
    pub fn machine_fields(&self, object: &Object) -> Map<String, Value> {
        let mut object = Object(serde_json::json!({"spec": object.get("spec")}));
        self.except.iter().for_each(|path| drop(object.remove(path)));
        self.fields.iter().filter_map(|path| Some((path.clone(), object.get(path)?.clone()))).collect()
    }

    /// The fields outside its block that a provider builds the bastion's server object from. No hash covers them.
    pub(crate) fn outer_fields<'a>(&self, kind: &'a Kind) -> &'a [String] {
        if self.strategy == Strategy::Provider && self.server.is_some() { &kind.recreates_bastion } else { &[] }
    }

    /// Whether the provider recreates the bastion for these changes, unasked.
    pub(crate) fn is_recreated_for(&self, changes: &[FieldChange]) -> bool {
        let is_ignored = |change: &FieldChange| self.ignored.iter().any(|path| change.path.starts_with(path));
        self.strategy == Strategy::Provider && !changes.iter().all(is_ignored)
    }

    /// The value of `capx.dev/bastion-hash`, a stored format.
    pub fn hash(&self, object: &Object) -> String {
        digest(&Value::Object(self.machine_fields(object)))
    }

    /// Without a server, a release is assumed to be the newest that has the object's API version.
    fn applies(&self, observed: &dyn Observed) -> bool {
        self.when.serves.iter().all(|entry| {
            let (kind, version) =
                entry.split_once('/').map_or((entry.as_str(), None), |(kind, version)| (kind, Some(version)));
            observed
                .versions(&self.group, kind)
                .is_none_or(|served| served.iter().any(|it| version.is_none_or(|version| version == it)))
        })
    }

    fn validate(&self) -> Result<(), ConfigError> {
        let signals = [&self.status.id, &self.status.state, &self.status.running];
        let is_complete = self.switch.is_some() && !self.fields.is_empty() && signals.iter().all(|it| !it.is_empty());
        if is_complete || self.strategy == Strategy::Immutable {
            Ok(())
        } else {
            Err(ConfigError::Incomplete(self.name.clone()))
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Shape(#[from] serde_json::Error),
    #[error("bastion row {0} needs switch, fields, status.id, status.state and status.running")]
    Incomplete(String),
    #[error("`use` names {name}, which is not a row of the bastion table; the rows are {known}")]
    UnknownRow { name: String, known: String },
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct File {
    kinds: Vec<Value>,
    in_place_updates: bool,
    bastions: Vec<Row>,
    /// Rows to use whatever the installed CRDs suggest.
    r#use: Vec<String>,
}

static BUILT_IN: LazyLock<Arc<[Row]>> = LazyLock::new(|| {
    let file = capx_manifest::read_value("bastions.yaml", include_bytes!("bastions.yaml"))
        .expect("the built-in table is YAML");
    File::deserialize(file).expect("the built-in table has the shape of a config file").bastions.into()
});

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    rows: Arc<[Row]>,
    pub(crate) kinds: Arc<Kinds>,
}

impl Default for Table {
    fn default() -> Self {
        Self { rows: BUILT_IN.clone(), kinds: Kinds::built_in().clone() }
    }
}

impl Table {
    /// The built-in rows behind those of a user's config file.
    pub fn with_config(config: &Value) -> Result<Self, ConfigError> {
        let file = Option::<File>::deserialize(config)?.unwrap_or_default();
        file.bastions.iter().try_for_each(Row::validate)?;
        let mut rows: Vec<Row> = file.bastions.into_iter().chain(BUILT_IN.iter().cloned()).collect();
        for name in file.r#use {
            let Some(row) = rows.iter().find(|row| row.name == name) else {
                let known = rows.iter().map(|row| row.name.as_str()).collect::<Vec<_>>().join(", ");
                return Err(ConfigError::UnknownRow { name, known });
            };
            rows.insert(0, Row { when: When::default(), ..row.clone() });
        }
        let table = Self { rows: rows.into(), kinds: Arc::new(Kinds::with_rows(&file.kinds)?) };
        Ok(if file.in_place_updates { table.with_in_place_updates() } else { table })
    }

    /// For a management cluster on which an extension may update outdated machines in place.
    pub fn with_in_place_updates(mut self) -> Self {
        Arc::make_mut(&mut self.kinds).in_place_updates = true;
        self
    }

    pub fn row(&self, group: &str, kind: &str, observed: &dyn Observed) -> Option<&Row> {
        self.rows.iter().find(|row| row.kind == kind && row.group == group && row.applies(observed))
    }
}
