//! What the topology controller will replace when a Cluster's topology or class changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use capx_manifest::{Key, Object};
use serde_json::{Value, json};

use crate::model::machine_group::control_plane_fields;
use crate::model::observed::Observed;
use crate::model::refs::{self, BOOTSTRAP, CLASS_CONTROL_PLANE, CLASS_CONTROL_PLANE_MACHINES, INFRASTRUCTURE};
use crate::model::value::diff::{self, FieldChange, diff, is_under};
use crate::model::{capi, copies, version};
use crate::observe::causes::template_changes;

/// A Cluster with its class, before or after a write.
pub struct Side<'a> {
    pub cluster: &'a Object,
    pub class: Option<Arc<Object>>,
}

/// Why the machines of one control plane or pool are replaced.
#[derive(Default)]
pub struct Causes {
    pub certain: Vec<FieldChange>,
    /// Changes that pass through patches, which only the topology controller runs.
    pub possible: Vec<FieldChange>,
}

/// Whether two versions of a class differ in a way that can reach a machine.
pub fn moves_templates(old: &Object, new: &Object) -> bool {
    let shape = |class: &Object| {
        let templates: Vec<(String, Key)> =
            refs::references(class, "").into_iter().map(|it| (it.slot, it.key)).collect();
        (templates, ["spec.patches", "spec.variables"].map(|path| class.get(path).cloned()))
    };
    shape(old) != shape(new)
}

pub struct Comparison<'a> {
    pub observed: &'a dyn Observed,
    pub old: Side<'a>,
    pub new: Side<'a>,
}

impl Comparison<'_> {
    pub fn control_plane(&self) -> Causes {
        let mut causes = self.version();
        let topologies = [&self.old, &self.new].map(|side| &side.cluster.0["spec"]["topology"]["controlPlane"]);
        for slot in [CLASS_CONTROL_PLANE, CLASS_CONTROL_PLANE_MACHINES] {
            self.slot(&mut causes, [slot, slot], topologies, None);
        }
        causes.certain.extend(restart("spec.topology.controlPlane", topologies));
        causes
    }

    /// `workers` are the pool's entries in the old and the new topology.
    pub fn worker(&self, list: &str, workers: [&Value; 2]) -> Causes {
        let mut causes = self.version();
        let classes = workers.map(|worker| worker["class"].as_str().unwrap_or_default());
        for part in [INFRASTRUCTURE, BOOTSTRAP] {
            let slots = classes.map(|class| refs::worker_slot(list, class, part));
            self.slot(&mut causes, [&slots[0], &slots[1]], workers, Some(classes));
        }
        let domain = |side: &Side<'_>, worker: &Value| {
            let in_class = side.class.iter().flat_map(|class| class.items(&format!("spec.workers.{list}")));
            let default = in_class
                .into_iter()
                .find(|class| class["class"] == worker["class"])
                .map(|class| &class["failureDomain"]);
            worker.get("failureDomain").or(default).cloned().unwrap_or_default()
        };
        causes.certain.extend(diff("failureDomain", &domain(&self.old, workers[0]), &domain(&self.new, workers[1])));
        causes.certain.extend(restart("spec.topology.workers", workers));
        causes
    }

    /// Changes to the infrastructure cluster's template, which are patched into the live object.
    pub fn infrastructure(&self) -> Vec<FieldChange> {
        self.templates([INFRASTRUCTURE; 2]).map(|(old, new)| template_changes(&old, &new)).unwrap_or_default()
    }

    fn version(&self) -> Causes {
        const PATH: &str = "spec.topology.version";
        let [old, new] = [&self.old, &self.new].map(|side| side.cluster.str(PATH).unwrap_or_default());
        let certain =
            if version::same(old, new) { Vec::new() } else { vec![FieldChange::new(PATH, &old.into(), &new.into())] };
        Causes { certain, possible: Vec::new() }
    }

    fn templates(&self, slots: [&str; 2]) -> Option<(Arc<Object>, Arc<Object>)> {
        let new = self.observed.get(&refs::referent(self.new.class.as_ref()?, slots[1])?, None)?;
        let old = self.observed.get(&refs::referent(self.old.class.as_ref()?, slots[0])?, None)?;
        Some((old, new))
    }

    fn slot(&self, causes: &mut Causes, slots: [&str; 2], topologies: [&Value; 2], workers: Option<[&str; 2]>) {
        let variables = self.changed_variables(topologies);
        let (Some(old_class), Some(new_class)) = (&self.old.class, &self.new.class) else {
            // The class lives elsewhere, so any variable, and another class, may matter.
            let [old, new] =
                [&self.old, &self.new].map(|side| capi::class_of(side.cluster, "").map(|key| key.name).into());
            causes.add_possible(diff("spec.topology.classRef.name", &old, &new));
            return causes.add_possible(variables.into_iter().flat_map(|(_, changes)| changes).collect());
        };
        let keys = [refs::referent(old_class, slots[0]), refs::referent(new_class, slots[1])];
        let [old_patches, new_patches] = [(old_class, 0), (new_class, 1)].map(|(class, side)| {
            keys[side]
                .as_ref()
                .map(|key| patches(class, &key.kind, workers.map(|classes| classes[side])))
                .unwrap_or_default()
        });
        if old_patches != new_patches {
            let change = FieldChange::new("spec.patches", &"as they were".into(), &"edited".into());
            causes.add_possible(diff::within(new_class.kind(), copies::source_name(new_class), vec![change]));
        }
        let text = json!(new_patches).to_string();
        let is_read =
            |name: &str| text.contains(name) || new_patches.iter().any(|patch| patch.get("external").is_some());
        causes.add_possible(
            variables.into_iter().filter(|(name, _)| is_read(name)).flat_map(|(_, changes)| changes).collect(),
        );

        if keys[0] == keys[1] {
            return;
        }
        let Some((old, new)) = self.templates(slots) else {
            let [old, new] = keys.map(|key| key.map(|key| key.name).into());
            return causes.add_possible(vec![FieldChange::new(slots[1], &old, &new)]);
        };
        let changes = if slots[1] == CLASS_CONTROL_PLANE {
            control_plane_changes(&old, &new)
        } else {
            template_changes(&old, &new)
        };
        let is_convertible = old.api_version() == new.api_version() || old.kind() != new.kind();
        let (patched, certain): (Vec<FieldChange>, Vec<FieldChange>) =
            changes.into_iter().partition(|change| !is_convertible || is_patched(&new_patches, &change.path));
        causes.certain.extend(certain);
        causes.add_possible(patched);
    }

    /// The variables whose value or default differs, for one control plane or pool.
    fn changed_variables(&self, topologies: [&Value; 2]) -> Vec<(String, Vec<FieldChange>)> {
        let values = |side: &Side<'_>, topology: &Value| {
            let defaults = side
                .class
                .iter()
                .flat_map(|class| class.items("spec.variables"))
                .map(|it| (it, &it["schema"]["openAPIV3Schema"]["default"]));
            let stated = side
                .cluster
                .items("spec.topology.variables")
                .iter()
                .chain(topology["variables"]["overrides"].as_array().into_iter().flatten());
            let named = defaults
                .chain(stated.map(|it| (it, &it["value"])))
                .filter_map(|(it, value)| Some((it["name"].as_str()?.to_owned(), value.clone())));
            Value::Object(named.collect())
        };
        let (old, new) = (values(&self.old, topologies[0]), values(&self.new, topologies[1]));
        let names: BTreeSet<&String> =
            [&old, &new].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
        let changed = names
            .into_iter()
            .map(|name| (name.clone(), diff(&format!("spec.topology.variables.{name}"), &old[name], &new[name])));
        changed.filter(|(_, changes)| !changes.is_empty()).collect()
    }
}

impl Causes {
    fn add_possible(&mut self, changes: Vec<FieldChange>) {
        for change in changes {
            if !self.possible.contains(&change) {
                self.possible.push(change);
            }
        }
    }
}

fn restart(path: &str, topologies: [&Value; 2]) -> Vec<FieldChange> {
    let [old, new] = topologies.map(|topology| &topology["rollout"]["after"]);
    if new.is_null() { Vec::new() } else { diff(&format!("{path}.rollout.after"), old, new) }
}

fn control_plane_changes(old: &Object, new: &Object) -> Vec<FieldChange> {
    let [old_fields, new_fields] =
        [old, new].map(|it| control_plane_fields(it.kind(), &it.0["spec"]["template"]["spec"]));
    let changed = |(path, old): (&String, &Value)| {
        diff(&format!("spec.template.{path}"), old, new_fields.get(path).unwrap_or(&Value::Null))
    };
    diff::within(new.kind(), copies::source_name(new), old_fields.iter().flat_map(changed).collect())
}

/// The patches that reach one template, without their names and selectors.
fn patches(class: &Object, kind: &str, worker: Option<&str>) -> Vec<Value> {
    let selects = |definition: &&Value| {
        let (selector, resources) = (&definition["selector"], &definition["selector"]["matchResources"]);
        let names = ["machineDeploymentClass", "machinePoolClass"]
            .into_iter()
            .flat_map(|list| resources[list]["names"].as_array().into_iter().flatten());
        let mut patterns = names.filter_map(Value::as_str);
        selector["kind"] == kind
            && match worker {
                None => resources["controlPlane"] == true,
                Some(class) => patterns.any(|pattern| {
                    pattern == class
                        || pattern.strip_suffix('*').is_some_and(|start| class.starts_with(start))
                        || pattern.strip_prefix('*').is_some_and(|end| class.ends_with(end))
                }),
            }
    };
    let mut found = Vec::new();
    for patch in class.items("spec.patches") {
        found.extend(patch.get("external").map(|external| json!({"external": external})));
        let definitions = patch["definitions"].as_array().into_iter().flatten().filter(selects);
        found.extend(
            definitions
                .map(|definition| json!({"enabledIf": patch["enabledIf"], "jsonPatches": definition["jsonPatches"]})),
        );
    }
    found.iter_mut().for_each(|patch| pin_class_name(patch, copies::source_name(class)));
    found
}

/// Whether a patch may overwrite the field. Appending to a list overwrites nothing.
fn is_patched(patches: &[Value], field: &str) -> bool {
    let operations = patches.iter().flat_map(|patch| patch["jsonPatches"].as_array().into_iter().flatten());
    let mut paths = operations
        .filter_map(|operation| operation["path"].as_str())
        .filter(|path| !path.ends_with("/-") && !path.ends_with("/0"));
    patches.iter().any(|patch| patch.get("external").is_some())
        || paths.any(|path| is_under(field, &path.trim_start_matches('/').replace('/', ".")))
}

/// Patches can read their class's name. They get the name in Git, or every new copy would change their result.
pub fn pin_class_name(value: &mut Value, name: &str) {
    const VARIABLES: [&str; 2] = ["builtin.cluster.topology.classRef.name", "builtin.cluster.topology.class"];
    match value {
        Value::Object(map) => {
            if map.get("valueFrom").is_some_and(|from| VARIABLES.iter().any(|variable| from["variable"] == *variable)) {
                map.remove("valueFrom");
                map.insert("value".into(), name.into());
            }
            for (key, child) in map {
                match child {
                    Value::String(text) if key == "template" || key == "enabledIf" => {
                        VARIABLES.iter().for_each(|variable| *text = replace_variable(text, variable, name));
                    }
                    _ => pin_class_name(child, name),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| pin_class_name(item, name)),
        _ => {}
    }
}

fn replace_variable(template: &str, variable: &str, name: &str) -> String {
    let access = format!(".{variable}");
    let mut parts = template.split(&access);
    let mut result = parts.next().unwrap_or_default().to_owned();
    for rest in parts {
        if rest.starts_with(char::is_alphanumeric) {
            result.push_str(&access);
        } else {
            result = format!("{}\"{name}\"", result.strip_suffix('$').unwrap_or(&result));
        }
        result.push_str(rest);
    }
    result
}
