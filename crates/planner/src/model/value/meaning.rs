//! What a spec means, with the spellings that mean nothing taken out.

use capx_manifest::Object;
use serde_json::{Map, Value};

use super::arguments::distinct_names;
use crate::model::providers::{ARGUMENT_LISTS, KUBEADM_DEFAULTS};

/// Bootstrap configuration in one spelling: no empty values that mean nothing, no former defaults, arguments as maps.
///
/// Not for infrastructure, where any empty map can mean something: AWS's `spotMarketOptions: {}`.
pub fn of_config(value: &Value) -> Value {
    config(value, Arguments::Unordered)
}

/// As [`of_config`], for content that capx does not write, and so cannot keep in the order that machines have.
pub(crate) fn of_ordered_config(value: &Value) -> Value {
    config(value, Arguments::Ordered)
}

#[derive(Clone, Copy, PartialEq)]
enum Arguments {
    Ordered,
    Unordered,
}

fn is_former_default(key: &str, value: &Value) -> bool {
    KUBEADM_DEFAULTS.iter().any(|(known, default)| *known == key && value == default)
}

fn config(value: &Value, order: Arguments) -> Value {
    match value {
        Value::Object(map) => {
            let entries = map.iter().filter(|(key, value)| !is_former_default(key, value));
            entries.filter_map(|(key, value)| Some((key.clone(), config_entry(key, value, order)?))).collect()
        }
        Value::Array(items) => items.iter().map(|item| config(item, order)).collect(),
        _ => value.clone(),
    }
}

fn config_entry(key: &str, value: &Value, order: Arguments) -> Option<Value> {
    let meaning = match value {
        // kubeadm gives a control plane its default taint unless the list is there and empty.
        Value::Array(items) if key == "taints" && items.is_empty() => return Some(value.clone()),
        Value::Array(items) if ARGUMENT_LISTS.contains(&key) => match distinct_names(value) {
            Some(names) if order == Arguments::Unordered => {
                names.into_iter().map(str::to_owned).zip(items.iter().map(argument)).collect()
            }
            _ => value.clone(),
        },
        Value::Object(_) | Value::Array(_) if is_free_form(key) => value.clone(),
        _ => config(value, order),
    };
    (!is_empty(&meaning) && meaning != "").then_some(meaning)
}

/// Whether the user chooses the keys within, so that one with an empty value is still a label, an argument or a patch.
fn is_free_form(key: &str) -> bool {
    ["value", "k0s", "labels", "annotations"].contains(&key)
        || ["Labels", "Annotations"].iter().any(|end| key.ends_with(end))
        || ARGUMENT_LISTS.contains(&key)
}

/// Null for a value that holds nothing else.
pub(crate) fn without_empties(value: &Value) -> Value {
    let kept: Value = match value {
        Value::Object(map) => {
            map.iter().map(|(key, it)| (key.clone(), without_empties(it))).filter(|(_, it)| !it.is_null()).collect()
        }
        Value::Array(items) => items.iter().map(without_empties).collect(),
        _ => value.clone(),
    };
    if is_empty(&kept) || kept == "" { Value::Null } else { kept }
}

/// Removes what the topology controller's dry run gives both sides of a comparison of kubeadm templates.
pub(crate) fn drop_former_defaults(value: &mut Value) {
    if let Value::Object(map) = value {
        map.retain(|key, child| {
            let was_empty = is_empty(child);
            drop_former_defaults(child);
            !is_former_default(key, child) && (was_empty || !is_empty(child))
        });
    }
}

fn argument(item: &Value) -> Value {
    item.get("value").cloned().unwrap_or_else(|| "".into())
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Object(map) => map.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

/// The `spec` of a template without `template.metadata`, which is updated in place.
pub fn hashed_spec(template: &Object) -> Value {
    let mut spec = template.get("spec").cloned().unwrap_or_else(|| Value::Object(Map::new()));
    if let Some(Value::Object(inner)) = spec.get_mut("template") {
        inner.remove("metadata");
    }
    spec
}

/// What machines get from a template.
pub fn of_template(template: &Object) -> Value {
    let mut spec = hashed_spec(template);
    drop_nulls(&mut spec);
    if is_config(template) { of_config(&spec) } else { spec }
}

pub(crate) fn is_config(template: &Object) -> bool {
    template.group().contains("bootstrap.") || template.group().contains("controlplane.")
}

/// The labels and annotations that a template gives to what is made from it; null if it has none.
pub(crate) fn template_metadata(template: &Object) -> Value {
    let maps = ["labels", "annotations"].map(|key| (key, &template.0["spec"]["template"]["metadata"][key]));
    let stated: Value =
        maps.into_iter().filter(|(_, map)| !is_empty(map)).map(|(key, map)| (key, map.clone())).collect();
    if is_empty(&stated) { Value::Null } else { stated }
}

/// Removes null fields, which mean "absent", except where a ClusterClass gives null as a value.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => map.retain(|key, child| {
            if matches!(key.as_str(), "value" | "default" | "example") {
                return true;
            }
            drop_nulls(child);
            !child.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Equality, with `1` and `1.0` alike.
pub fn same(left: &Value, right: &Value) -> bool {
    left == right || ((left.is_f64() || right.is_f64()) && left.as_f64().is_some() && left.as_f64() == right.as_f64())
}

/// Whether `live` holds all that `stated` states; it may hold more fields.
pub fn covers(live: &Value, stated: &Value) -> bool {
    match (stated, live) {
        (Value::Object(stated), Value::Object(_)) => stated.iter().all(|(key, value)| covers(&live[key], value)),
        (Value::Array(stated), Value::Array(live)) => {
            stated.len() == live.len() && live.iter().zip(stated).all(|(live, stated)| covers(live, stated))
        }
        (Value::Array(stated), Value::Null) => stated.is_empty(),
        _ => stated.is_null() || same(stated, live),
    }
}

/// Takes from `defaulted` each field that neither Git states nor `live` has: a default newer than the live object.
pub fn drop_newer_defaults(defaulted: &mut Value, stated: &Value, live: &Value) {
    match defaulted {
        Value::Object(map) => map.retain(|key, child| {
            drop_newer_defaults(child, &stated[key], &live[key]);
            !(stated[key].is_null() && live[key].is_null())
        }),
        Value::Array(items) if stated.is_array() => {
            items
                .iter_mut()
                .enumerate()
                .for_each(|(index, item)| drop_newer_defaults(item, &stated[index], &live[index]));
        }
        _ => {}
    }
}
