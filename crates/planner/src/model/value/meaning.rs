//! What a spec means, with the spellings that mean nothing taken out.

use capx_manifest::Object;
use serde_json::{Map, Value};

use super::arguments::distinct_names;
use crate::model::providers::{ARGUMENT_LISTS, KUBEADM_DEFAULTS};

/// Bootstrap configuration in one spelling: no empty values, no former defaults, arguments as maps.
///
/// Not for infrastructure, where an empty map can mean something: AWS's `spotMarketOptions: {}`.
pub fn of_config(value: &Value) -> Value {
    match value {
        Value::Object(map) => {
            let entries =
                map.iter().filter(|(key, value)| !KUBEADM_DEFAULTS.iter().any(|(k, v)| k == key && *value == v));
            Value::Object(entries.filter_map(|(key, value)| Some((key.clone(), config_entry(key, value)?))).collect())
        }
        Value::Array(items) => items.iter().map(of_config).collect(),
        _ => value.clone(),
    }
}

fn config_entry(key: &str, value: &Value) -> Option<Value> {
    let meaning = match value {
        // An argument with an empty value is still an argument.
        Value::Object(_) if ARGUMENT_LISTS.contains(&key) => value.clone(),
        Value::Array(items) if ARGUMENT_LISTS.contains(&key) => match distinct_names(value) {
            Some(names) => {
                Value::Object(names.into_iter().map(str::to_owned).zip(items.iter().map(argument)).collect())
            }
            None => value.clone(),
        },
        _ => of_config(value),
    };
    (!is_empty(&meaning) && meaning != "").then_some(meaning)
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
    let is_config = template.group().contains("bootstrap.") || template.group().contains("controlplane.");
    if is_config { of_config(&spec) } else { spec }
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
