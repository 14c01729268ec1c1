//! Judging a value by its schema. What capx cannot judge passes.

use serde_json::{Map, Value};

use super::{Fault, property, rules};
use crate::model::memo;
use crate::model::text::{list_names, nearest};
use crate::model::value::diff::{FieldChange, child_path};
use crate::model::value::meaning::same;

/// `old` is the value that it takes the place of, for the rules that compare the two.
pub fn faults(schema: &Value, path: &str, value: &Value, old: Option<&Value>) -> Vec<Fault> {
    // An engine fills in `${NAME}` later, with a value of any type.
    if !schema.is_object() || value.as_str().is_some_and(|text| text.contains("${")) {
        return Vec::new();
    }
    if let Some(fault) = wrong_type(schema, path, value) {
        return vec![fault];
    }
    let mut found = Vec::from_iter(unlisted(schema, path, value));
    found.extend(limits(schema, value).map(|problem| Fault::new(path, problem, "Correct the value.")));
    match value {
        Value::Object(map) => found.extend(of_object(schema, path, map, old)),
        Value::Array(items) => found.extend(of_list(schema, path, items, old)),
        _ => {}
    }
    found.extend(alternatives(schema, path, value));
    if found.is_empty() { rules::faults(schema, path, value, old) } else { found }
}

fn wrong_type(schema: &Value, path: &str, value: &Value) -> Option<Fault> {
    let is_whole = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let (fits, wanted) = match schema["type"].as_str() {
        _ if value.is_null() && schema["nullable"] == true => return None,
        Some("string") => (value.is_string(), "a string"),
        Some("integer") => (is_whole, "a whole number"),
        Some("number") => (value.is_number(), "a number"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        Some("array") => (value.is_array(), "a list"),
        Some("object") => (value.is_object(), "a map"),
        _ if schema["x-kubernetes-int-or-string"] == true => (is_whole || value.is_string(), "a number or a string"),
        _ => return None,
    };
    let fix = match value {
        Value::Number(_) | Value::Bool(_) if schema["type"] == "string" => "Put it in quotes.",
        _ => "Correct the value.",
    };
    (!fits).then(|| Fault::new(path, format!("must be {wanted}"), fix))
}

fn unlisted(schema: &Value, path: &str, value: &Value) -> Option<Fault> {
    let allowed = schema["enum"].as_array().filter(|all| !all.is_empty() && !all.iter().any(|it| same(it, value)))?;
    let shown = |value: &Value| FieldChange::new(path, &Value::Null, value).new.unwrap_or_default();
    let fix = format!("Write one of {}.", list_names(&Vec::from_iter(allowed.iter().map(shown))));
    Some(Fault::new(path, format!("may not be {}", shown(value)), fix))
}

/// Holds no part of the value, which may be secret.
fn limits(schema: &Value, value: &Value) -> Option<String> {
    let size = |size: usize, [least, most]: [&str; 2], unit: &str| {
        let below = schema[least].as_u64().filter(|least| (size as u64) < *least).map(|it| format!("at least {it}"));
        let above = schema[most].as_u64().filter(|most| size as u64 > *most).map(|it| format!("at most {it}"));
        below.or(above).map(|limit| format!("must have {limit} {unit}"))
    };
    match value {
        Value::String(text) => size(text.chars().count(), ["minLength", "maxLength"], "characters").or_else(|| {
            let pattern = schema["pattern"].as_str()?;
            (!Option::as_ref(&memo::regex(pattern))?.is_match(text)).then(|| format!("must match {pattern}"))
        }),
        Value::Array(items) => size(items.len(), ["minItems", "maxItems"], "items"),
        Value::Object(map) => size(map.len(), ["minProperties", "maxProperties"], "fields"),
        Value::Number(number) => {
            let beyond = |key: &str, exclusive: &str, sign: f64, words: [&str; 2]| {
                let (excess, is_exclusive) =
                    (sign * (number.as_f64()? - schema[key].as_f64()?), schema[exclusive] == true);
                (excess > 0.0 || (is_exclusive && excess == 0.0))
                    .then(|| format!("must be {} {}", words[usize::from(is_exclusive)], schema[key]))
            };
            beyond("minimum", "exclusiveMinimum", -1.0, ["at least", "above"])
                .or_else(|| beyond("maximum", "exclusiveMaximum", 1.0, ["at most", "below"]))
        }
        _ => None,
    }
}

fn of_object(schema: &Value, path: &str, map: &Map<String, Value>, old: Option<&Value>) -> Vec<Fault> {
    let is_open = ["x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource", "additionalProperties"]
        .iter()
        .any(|key| schema[key] == true)
        || schema["type"] != "object";
    let known = || schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    let (mut found, mut meant) = (Vec::new(), Vec::new());
    for (key, child) in map {
        let (schema, path) = (property(schema, key), child_path(path, key));
        if schema.is_object() || is_open {
            found.extend(faults(schema, &path, child, old.and_then(|old| old.get(key))));
            continue;
        }
        let near = nearest(key, known());
        let fix =
            near.map_or("Remove it, or check its indentation.".to_owned(), |near| format!("Did you mean {near}?"));
        found.push(Fault::new(&path, "is not a known field", fix));
        meant.extend(near);
    }
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let missing = required.filter(|key| !map.contains_key(*key) && !meant.contains(key));
    found.extend(missing.map(|key| Fault::missing(&child_path(path, key))));
    found
}

fn of_list(schema: &Value, path: &str, items: &[Value], old: Option<&Value>) -> Vec<Fault> {
    let keys = schema["x-kubernetes-list-map-keys"].as_array();
    let is_twin = |left: &Value, right: &Value| match keys {
        Some(keys) => keys.iter().filter_map(Value::as_str).all(|key| left[key] == right[key]),
        None => left == right,
    };
    let is_distinct = keys.is_some() || schema["uniqueItems"] == true || schema["x-kubernetes-list-type"] == "set";
    let of_item = |(index, item): (usize, &Value)| {
        let path = format!("{path}[{index}]");
        if is_distinct && items[..index].iter().any(|earlier| is_twin(earlier, item)) {
            return vec![Fault::new(&path, "repeats an earlier item", "Remove one of them.")];
        }
        let old = keys.and(old).and_then(Value::as_array).and_then(|old| old.iter().find(|old| is_twin(old, item)));
        faults(&schema["items"], &path, item, old)
    };
    items.iter().enumerate().flat_map(of_item).collect()
}

fn alternatives(schema: &Value, path: &str, value: &Value) -> Vec<Fault> {
    let judge = |schema: &Value| faults(schema, path, value, None);
    let fitting = |key: &str| Some(schema[key].as_array()?.iter().filter(|it| judge(it).is_empty()).count());
    let broken = [
        (fitting("anyOf") == Some(0), "fits none of the forms that its schema allows"),
        (fitting("oneOf").is_some_and(|count| count != 1), "must fit exactly one of the forms that its schema allows"),
        (schema.get("not").is_some_and(|not| judge(not).is_empty()), "has a form that its schema forbids"),
    ];
    let is_open = || value.to_string().contains("${");
    let broken = broken.into_iter().filter(|(is_broken, _)| *is_broken && !is_open());
    let of_all = schema["allOf"].as_array().into_iter().flatten().flat_map(judge);
    broken.map(|(_, problem)| Fault::new(path, problem, "Correct the value.")).chain(of_all).collect()
}
