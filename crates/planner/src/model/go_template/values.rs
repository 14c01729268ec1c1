//! JSON as a Go template sees it, where every number is a float, and as Go prints it.

use std::sync::Arc;

use gotmpl::Value;
use serde_json::Value as Json;

/// The key under which a map that stands for a Go object keeps its printed form.
pub const STRING_METHOD: &str = "String";
pub const OBJECT_MARK: &str = "\0";

pub fn text(text: impl AsRef<str>) -> Value {
    Value::String(text.as_ref().into())
}

pub fn map_of<'a>(entries: impl Iterator<Item = (&'a String, &'a Json)>) -> Value {
    Value::Map(Arc::new(entries.map(|(key, value)| (key.as_str().into(), from_json(value))).collect()))
}

fn from_json(value: &Json) -> Value {
    match value {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => Value::Float(number.as_f64().unwrap_or_default()),
        Json::String(string) => text(string),
        Json::Array(items) => Value::List(items.iter().map(from_json).collect()),
        Json::Object(map) => map_of(map.iter()),
    }
}

pub fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Uint(number) => (*number).into(),
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e18 => (*number as i64).into(),
        Value::Float(number) => (*number).into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(map) if !map.contains_key(OBJECT_MARK) => {
            map.iter().map(|(key, value)| (key.as_ref(), to_json(value))).collect()
        }
        Value::Nil | Value::Function(_) => Json::Null,
        other => printed(other).into(),
    }
}

/// Go's `%v`.
pub fn printed(value: &Value) -> String {
    match value {
        Value::Float(number) if *number != 0.0 && !(1e-4..1e6).contains(&number.abs()) => {
            let scientific = format!("{number:e}");
            let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
            format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
        }
        Value::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(printed)).join(" ")),
        Value::Map(map) if map.contains_key(OBJECT_MARK) => map.get(STRING_METHOD).map(printed).unwrap_or_default(),
        Value::Map(map) => {
            format!("map[{}]", Vec::from_iter(map.iter().map(|(key, it)| format!("{key}:{}", printed(it)))).join(" "))
        }
        other => other.to_string(),
    }
}
