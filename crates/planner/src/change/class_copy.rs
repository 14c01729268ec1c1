//! Which copy of a ClusterClass stands for the one in Git.

use capx_manifest::{Key, Object};
use serde_json::Value;

use super::templates::lost_empty_value;
use crate::model::copies::{self, ClassHashes};
use crate::model::observed::Observed;
use crate::model::refs::{self, Reference, Target};
use crate::model::value::meaning::template_metadata;
use crate::model::{capi, keys};

/// The copy's name, whether or not it exists yet. `objects` are those of the class's rollout.
///
/// A copy is never pointed at other templates, which would reach all its Clusters at once.
pub fn name(class: &Object, objects: &[Object], namespace: &str, observed: &dyn Observed) -> String {
    let hashes = ClassHashes::of(class, objects);
    let named = |hash: &str| copies::copy_name(capi::CLASS, class.name(), hash);
    let live = |hash: &str| observed.get(&Key::new(capi::CORE, capi::CLASS, namespace, &named(hash)), None);
    let is_faithful = |copy: &Object| {
        let with_metadata = copies::metadata_references(class, "");
        let has_own_template = |reference: &Reference| {
            let stated =
                objects.iter().find(|it| it.name() == reference.key.name && it.kind() == reference.key.kind)?;
            let live = observed.get(&refs::referent(copy, &reference.slot)?, Some(stated.api_version()))?;
            let is_alike = !with_metadata.contains(reference) || template_metadata(&live) == template_metadata(stated);
            Some(is_alike && !lost_empty_value(&live, stated))
        };
        templates_of(class, "").iter().all(|reference| has_own_template(reference) != Some(false))
    };
    named(match live(&hashes.spec) {
        Some(copy) if is_faithful(&copy) => &hashes.spec,
        None if live(&hashes.with_metadata).is_none() => hashes.committed(),
        _ => &hashes.with_metadata,
    })
}

pub fn templates_of(class: &Object, namespace: &str) -> Vec<Reference> {
    refs::references(class, namespace).into_iter().filter(|it| it.target == Target::Template).collect()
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

/// The name of a template whose edit release 0.1.0 took for none, and that `new` brings at last.
pub fn lost_edit(old: &Object, new: &Object, observed: &dyn Observed) -> Option<String> {
    templates_of(new, new.namespace()).into_iter().find_map(|reference| {
        let before = refs::referent(old, &reference.slot).filter(|key| *key != reference.key)?;
        let (before, after) = (observed.get(&before, None)?, observed.get(&reference.key, None)?);
        let was_recorded = copies::hashes(&before).any(|hash| Some(hash) == after.annotation(keys::SPEC_HASH));
        // Of two templates that shared a copy, only one had a say in its metadata.
        let was_shared = copies::source_name(&before) != copies::source_name(&after);
        (was_recorded && (was_shared || lost_empty_value(&before, &after)))
            .then(|| format!("{} {}", after.kind(), copies::source_name(&after)))
    })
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
