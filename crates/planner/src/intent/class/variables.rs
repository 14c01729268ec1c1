//! A Cluster's variables, as the API server and the Cluster webhook store and judge them.

use capx_manifest::Object;
use serde_json::{Value, json};

use super::flaws::{Flaw, FlawKind};
use super::{BUILTIN, Part};
use crate::model::copies;
use crate::model::schema::{self, Fault};
use crate::model::text::nearest;
use crate::model::topology::Topology;

const OWN: &str = "spec.topology.variables";

/// The Cluster's own variables, or one part's overrides.
struct List {
    /// Empty for the Cluster's own.
    owner: String,
    pointer: String,
    field: String,
}

impl List {
    fn all(cluster: &Object) -> Vec<Self> {
        let list = |owner: String, field: String| Self {
            owner,
            pointer: format!("/{}", field.replace(['.', '['], "/").replace(']', "")),
            field,
        };
        let overrides = |part: Part<'_>, path: &str| list(part.name(), format!("{path}.variables.overrides"));
        let workers = Topology(cluster).workers().filter(|worker| worker.entry.get("variables").is_some());
        let pools = workers.map(|worker| overrides(Part::Worker(worker), &worker.field()));
        let plane = overrides(Part::ControlPlane, "spec.topology.controlPlane");
        [list(String::new(), OWN.to_owned()), plane].into_iter().chain(pools).collect()
    }

    fn items<'a>(&self, cluster: &'a Object) -> &'a [Value] {
        cluster.0.pointer(&self.pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn items_mut<'a>(&self, cluster: &'a mut Object) -> impl Iterator<Item = &'a mut Value> + use<'a> {
        let items = cluster.0.pointer_mut(&self.pointer).and_then(Value::as_array_mut);
        items.into_iter().flatten().filter(|item| item.is_object())
    }

    /// The same owner's list in another version of the Cluster.
    fn twin<'a>(&self, other: Option<&'a Object>) -> &'a [Value] {
        let found =
            other.and_then(|other| Some(Self::all(other).iter().find(|it| it.owner == self.owner)?.items(other)));
        found.unwrap_or_default()
    }
}

fn named<'a>(list: &'a [Value], name: &Value) -> Option<&'a Value> {
    list.iter().find(|item| item["name"] == *name)
}

/// The class's own, and those that its extensions have told it of.
fn definitions(class: &Object) -> Vec<(&Value, &Value)> {
    let inline = class.items("spec.variables");
    let discovered = class.items("status.variables").iter().filter(|it| named(inline, &it["name"]).is_none());
    inline.iter().map(|it| (&it["name"], it)).chain(discovered.map(|it| (&it["name"], &it["definitions"][0]))).collect()
}

fn schema_of<'a>(definitions: &[(&Value, &'a Value)], name: &Value) -> Option<&'a Value> {
    definitions.iter().find(|(own, _)| *own == name).map(|(_, definition)| &definition["schema"]["openAPIV3Schema"])
}

/// An override takes the place of the whole value.
pub(super) fn lay_over(variables: &mut Value, list: &[Value]) {
    for (name, item) in list.iter().filter_map(|item| Some((item["name"].as_str()?, item))) {
        if name != BUILTIN {
            variables[name] = item["value"].clone();
        }
    }
}

pub(super) fn fill_defaults(cluster: &mut Object, class: &Object) {
    let definitions = definitions(class);
    let is_absent = |name: &&Value| named(cluster.items(OWN), name).is_none();
    let has_default = |name: &&Value| schema_of(&definitions, name).is_some_and(|it| it.get("default").is_some());
    let absent = definitions.iter().map(|(name, _)| *name).filter(is_absent).filter(has_default);
    let absent = Vec::from_iter(absent.map(|name| json!({"name": name})));
    if !absent.is_empty() {
        cluster.set(OWN, [cluster.items(OWN), &absent].concat());
    }
    for list in List::all(cluster) {
        for item in list.items_mut(cluster) {
            schema_of(&definitions, &item["name"]).inspect(|schema| schema::fill_defaults(schema, &mut item["value"]));
        }
    }
}

/// A server-side apply leaves in `next` what is `stored` and was never `stated`: the defaults of earlier days.
pub fn keep_stored(next: &mut Object, stored: &Object, stated: Option<&Object>) {
    for list in List::all(next) {
        let (stored, stated) = (list.twin(Some(stored)), list.twin(stated));
        for item in list.items_mut(next) {
            let [stored, stated] =
                [stored, stated].map(|it| named(it, &item["name"]).map_or(&Value::Null, |it| &it["value"]));
            keep_keys(&mut item["value"], stored, stated);
        }
        if list.owner.is_empty() {
            let is_unstated =
                |item: &&Value| [stated, next.items(OWN)].iter().all(|it| named(it, &item["name"]).is_none());
            let all = Vec::from_iter(next.items(OWN).iter().chain(stored.iter().filter(is_unstated)).cloned());
            if !all.is_empty() {
                next.set(OWN, all);
            }
        }
    }
}

fn keep_keys(next: &mut Value, stored: &Value, stated: &Value) {
    let Some((next, stored)) = next.as_object_mut().zip(stored.as_object()) else { return };
    for (key, value) in stored {
        match next.get_mut(key) {
            Some(own) => keep_keys(own, value, &stated[key]),
            None if stated.get(key).is_none() => drop(next.insert(key.clone(), value.clone())),
            None => {}
        }
    }
}

/// Of a Cluster that has its defaults. `old` is the one that it takes the place of.
pub(super) fn flaws(cluster: &Object, class: &Object, old: Option<&Object>) -> Vec<Flaw> {
    let definitions = definitions(class);
    let discovers = |patch: &Value| patch["external"].get("discoverVariablesExtension").is_some();
    let knows_all = class.get("status.variables").is_some() || !class.items("spec.patches").iter().any(discovers);
    let undefined = |label: &str, name: &str| {
        let near = nearest(name, definitions.iter().filter_map(|(name, _)| name.as_str()));
        let fix = "Remove it, or define it. To remove one that a default has stored, state it in the Cluster first, \
                   and drop it from both in a later commit.";
        let problem = format!("is not defined in ClusterClass {}", copies::source_name(class));
        Fault::new(label, problem, near.map_or(fix.to_owned(), |near| format!("Did you mean {near}?")))
    };
    let mut found = Vec::new();
    for list in List::all(cluster) {
        let (items, place) = (list.items(cluster), if list.owner.is_empty() { "" } else { ", in the overrides of " });
        for (index, item) in items.iter().enumerate() {
            let name = item["name"].as_str().unwrap_or_default();
            let label = format!("variable {name}");
            let faults = match schema_of(&definitions, &item["name"]) {
                _ if named(&items[..index], &item["name"]).is_some() => {
                    vec![Fault::new(&label, "is set twice", "Remove one of them.")]
                }
                Some(schema) => {
                    let old = named(list.twin(old), &item["name"]).map(|old| &old["value"]);
                    schema::faults(schema, &label, &item["value"], old)
                }
                None => Vec::from_iter(knows_all.then(|| undefined(&label, name))),
            };
            found.extend(faults.into_iter().map(|fault| Flaw {
                kind: FlawKind::Variable,
                field: format!("{}[{index}]", list.field),
                message: format!("{fault}{place}{}", list.owner),
                fix: fault.fix,
            }));
        }
    }
    let missing =
        definitions.iter().filter(|(name, it)| it["required"] == true && named(cluster.items(OWN), name).is_none());
    found.extend(missing.filter_map(|(name, _)| name.as_str()).map(|name| Flaw {
        kind: FlawKind::Variable,
        field: "spec.topology".to_owned(),
        message: format!("variable {name} is required by ClusterClass {}", copies::source_name(class)),
        fix: format!("Set it in {OWN}."),
    }));
    found
}
