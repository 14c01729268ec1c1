//! The provider table: for each kind, what an edit of a field does, and how its version is spelt and stepped.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use capx_manifest::Object;
use serde::Deserialize;
use serde::de::Error;
use serde_json::Value;

use super::value::diff::{FieldChange, diff, is_under};
use super::value::meaning;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Kind {
    pub kind: String,
    /// A control plane's fields that its machines are built from. Without it, any field may be.
    pub replacing: Option<Vec<String>>,
    /// What the provider does not compare with its machines.
    pub ignored: Vec<String>,
    /// What the provider applies to running machines. `[]` stands for every item of a list.
    in_place: Vec<String>,
    in_place_only: InPlaceOnly,
    immutable: Vec<String>,
    /// These may get a first value, or a default that Git does not show.
    immutable_once_set: Vec<String>,
    /// How many days before their certificates expire machines are replaced.
    pub certificate_days: Vec<String>,
    /// By API version, the time before which all machines are outdated.
    pub restart_at: BTreeMap<String, String>,
    pub version: Versioning,
    pub on_delete: Setting,
    /// Conditions that are true while a hosted control plane is upgraded.
    pub busy_while: Vec<String>,
    /// Older fields that the provider reads only once, and where it reads them from then on.
    pub moved_to: BTreeMap<String, String>,
    /// Fields outside the bastion's block for which the provider recreates it.
    pub recreates_bastion: Vec<String>,
    /// A bastion's fields as a newer API version spells them, and as the bastion table does.
    same_as: BTreeMap<String, String>,
    no_defaults_in: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct InPlaceOnly {
    api_versions: Vec<String>,
    in_pools: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Versioning {
    /// Where a control plane states it, and where it reports the one that runs. The first that is set counts.
    pub paths: Vec<String>,
    pub running: Vec<String>,
    /// Whether capx must not add a `v`.
    pub as_written: bool,
    /// Whether the provider walks through the minors between two versions by itself.
    pub skips_minors: bool,
    pub in_place_when: Setting,
}

/// Holds when one of the fields has one of the values. `""` stands for an absent field.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Setting {
    pub paths: Vec<String>,
    pub values: Vec<String>,
}

impl Setting {
    pub fn holds(&self, object: &Object) -> bool {
        self.paths.iter().any(|path| self.values.iter().any(|value| value == object.str(path).unwrap_or_default()))
    }
}

/// `v1beta2` of `cluster.x-k8s.io/v1beta2`.
pub fn version_of(api_version: &str) -> &str {
    api_version.rsplit('/').next().unwrap_or_default()
}

impl Kind {
    /// Whether the server stores an object of this version just as Git states it.
    pub fn has_no_defaults(&self, api_version: &str) -> bool {
        self.no_defaults_in.iter().any(|version| version == version_of(api_version))
    }

    /// The fields of `object` that are changed in place, where a pool or a control plane uses it.
    pub fn in_place(&self, object: &Object, is_of_pool: bool) -> &[String] {
        let InPlaceOnly { api_versions, in_pools } = &self.in_place_only;
        let has_version =
            api_versions.is_empty() || api_versions.iter().any(|it| it == version_of(object.api_version()));
        if has_version && (is_of_pool || !in_pools) { &self.in_place } else { &[] }
    }

    /// `live` with what `stated` has in those fields.
    pub fn edited_in_place(&self, live: &Object, stated: &Object, is_of_pool: bool) -> Object {
        let mut edited = live.clone();
        for path in self.in_place(stated, is_of_pool) {
            copy_field(&stated.0, &mut edited.0, &Vec::from_iter(path.split('.')));
        }
        edited
    }

    /// Whether a MachinePool's machines stay for this change of its infrastructure.
    pub fn spares_machines(&self, change: &FieldChange) -> bool {
        self.in_place.iter().chain(&self.ignored).any(|path| is_under(&change.path, path))
    }

    /// The changes that the provider's webhook refuses.
    pub fn refused_changes(&self, old: &Object, new: &Object) -> Vec<FieldChange> {
        let at = |object: &Object, path: &str| object.get(path).map(meaning::without_empties).unwrap_or_default();
        let always = self.immutable.iter().map(|path| (path, at(old, path), at(new, path)));
        let once_set = self.immutable_once_set.iter().map(|path| (path, at(old, path), at(new, path)));
        let changed = always.chain(once_set.filter(|(_, old, new)| !old.is_null() && !new.is_null()));
        let changes = changed.flat_map(|(path, old, new)| diff(path, &old, &new));
        // A field that another API version moved or retyped looks as if it came or went.
        changes.filter(|change| old.api_version() == new.api_version() || !change.is_one_sided()).collect()
    }

    /// `object` with its bastion spelt as the bastion table has it.
    pub fn respelt(&self, object: &Object) -> Object {
        let mut respelt = object.clone();
        let moved = self.same_as.iter().filter_map(|(new, old)| Some((new, old, object.get(new)?)));
        for (new, old, value) in moved {
            let holder = self.same_as.values().find(|holder| is_under(new, holder));
            respelt.remove(holder.unwrap_or(new));
            respelt.set(old, value.clone());
        }
        respelt
    }

    fn paths(&self) -> impl Iterator<Item = &String> {
        let lists = [&self.ignored, &self.in_place, &self.immutable, &self.immutable_once_set, &self.version.paths];
        self.replacing.iter().chain(lists).flatten().chain(self.restart_at.values())
    }
}

fn copy_field(from: &Value, to: &mut Value, path: &[&str]) {
    let (Some((key, rest)), Some(map)) = (path.split_first(), to.as_object_mut()) else { return };
    if let Some(list) = key.strip_suffix("[]") {
        let items = map.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        return items.enumerate().for_each(|(index, item)| copy_field(&from[list][index], item, rest));
    }
    match (map.get_mut(*key), from.get(key)) {
        (Some(child), _) if !rest.is_empty() => copy_field(&from[key], child, rest),
        (None, Some(child)) if !rest.is_empty() => {
            let mut made = Value::Object(Default::default());
            copy_field(child, &mut made, rest);
            map.extend(Some(((*key).to_owned(), made)).filter(|(_, made)| !meaning::is_empty(made)));
        }
        (_, Some(value)) => drop(map.insert((*key).to_owned(), value.clone())),
        (_, None) => drop(map.remove(*key)),
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kinds {
    rows: HashMap<String, Kind>,
    unknown: Kind,
    /// Whether an extension may update outdated machines in place.
    pub in_place_updates: bool,
}

fn built_in_rows() -> Vec<Value> {
    let file = capx_manifest::read_value("kinds.yaml", include_bytes!("kinds.yaml")).expect("the table is YAML");
    file["kinds"].as_array().expect("the table has rows").clone()
}

static BUILT_IN: LazyLock<Arc<Kinds>> = LazyLock::new(|| Arc::new(Kinds::with_rows(&[]).expect("the table is sound")));

impl Kinds {
    pub fn built_in() -> &'static Arc<Self> {
        &BUILT_IN
    }

    /// Each of a user's rows is laid over the built-in row of its kind, key by key.
    pub fn with_rows(own: &[Value]) -> Result<Self, serde_json::Error> {
        let mut merged: BTreeMap<String, Value> = BTreeMap::new();
        for row in built_in_rows().iter().chain(own) {
            let kind = row["kind"].as_str().ok_or_else(|| Error::custom("each row of `kinds` needs a `kind`"))?;
            json_patch::merge(merged.entry(kind.to_owned()).or_default(), row);
        }
        let read = |(kind, row): (String, Value)| {
            let blame = |fault: String| Error::custom(format!("the row of {kind}: {fault}"));
            let row = Kind::deserialize(row).map_err(|error| blame(error.to_string()))?;
            if let Some(path) = row.paths().find(|path| !path.starts_with("spec.")) {
                return Err(blame(format!("{path} is not the full path of a field; start it with `spec.`")));
            }
            Ok((kind, row))
        };
        Ok(Self { rows: merged.into_iter().map(read).collect::<Result<_, _>>()?, ..Self::default() })
    }

    /// An empty row for a kind that the table lacks.
    pub fn row(&self, kind: &str) -> &Kind {
        self.rows.get(kind).unwrap_or(&self.unknown)
    }

    pub fn of(&self, object: &Object) -> &Kind {
        self.row(object.kind())
    }

    pub fn rows(&self) -> impl Iterator<Item = &Kind> {
        self.rows.values()
    }
}
