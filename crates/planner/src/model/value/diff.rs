//! Differences as users read them. Secrets are masked here, where no caller can forget.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::meaning::{is_empty, same};
use super::{alignment, embedded};
use crate::model::providers::SECRET_KEYS;

pub const HIDDEN: &str = "(hidden)";
const LONGEST_VALUE: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldChange {
    /// The template or class that holds the field, as `Kind name`, where that is not the step's own object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl FieldChange {
    pub fn new(path: &str, old: &Value, new: &Value) -> Self {
        // Only quotes tell 2 from "2".
        let is_retyped = old.is_string() != new.is_string() && show(path, old) == show(path, new);
        let [old, new] = [old, new].map(|side| match side {
            Value::String(_) if is_retyped => show(path, &side.to_string().into()),
            _ => show(path, side),
        });
        Self { object: None, path: path.to_owned(), old, new }
    }

    /// Whether the field appears or disappears, as it does when an API version moves it.
    pub fn is_one_sided(&self) -> bool {
        self.old.is_none() || self.new.is_none()
    }
}

impl fmt::Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(object) = &self.object {
            write!(f, "{object} ")?;
        }
        let [old, new] = [&self.old, &self.new].map(|side| side.as_deref().unwrap_or("(none)"));
        write!(f, "{}: {old} → {new}", self.path)
    }
}

/// One change for each leaf that differs.
pub fn diff(path: &str, old: &Value, new: &Value) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    walk(path, old, new, None, &mut changes);
    changes
}

/// Marks changes as lying in another object.
pub fn within(kind: &str, name: &str, mut changes: Vec<FieldChange>) -> Vec<FieldChange> {
    changes.iter_mut().for_each(|change| change.object = Some(format!("{kind} {name}")));
    changes
}

pub fn child_path(path: &str, key: &str) -> String {
    match (path, key.contains(['.', '/'])) {
        (_, true) => format!("{path}[\"{key}\"]"),
        ("", false) => key.to_owned(),
        (_, false) => format!("{path}.{key}"),
    }
}

/// Whether `path` is `ancestor`, or lies inside it.
pub fn is_under(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The field that holds a configuration, as its path and its key.
type Holder<'a> = Option<(&'a str, &'a str)>;

/// Within a holder, `path` starts there.
fn walk(path: &str, old: &Value, new: &Value, holder: Holder<'_>, changes: &mut Vec<FieldChange>) {
    if same(old, new) {
        return;
    }
    let both = |is: fn(&Value) -> bool| [old, new].into_iter().all(|side| is(side) || side.is_null());
    let is_of_empties = is_empty(old) && is_empty(new);
    if both(Value::is_array) && !is_of_empties {
        let [old, new] = [old, new].map(|side| side.as_array().map_or(&[][..], Vec::as_slice));
        for (index, old, new) in alignment::differing(old, new) {
            walk(&format!("{path}[{index}]"), old, new, holder, changes);
        }
    } else if both(Value::is_object) && !is_of_empties {
        let keys: BTreeSet<&String> =
            [old, new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect();
        let is_only_moved = |key: &str| holder.is_some() && embedded::is_only_moved(key, &old[key], &new[key]);
        for key in keys.into_iter().filter(|key| old[*key] != new[*key] && !is_only_moved(key)) {
            let (first, child) = (changes.len(), child_path(path, key));
            if holder.is_none()
                && embedded::holds_configuration(key)
                && !is_secret_path(path, &Value::Null)
                && !path.contains("variables")
            {
                let [old, new] = [old, new].map(|side| embedded::opened(key, &side[key]));
                walk("", &old, &new, Some((&child, embedded::treated_as(key, [&old, &new]))), changes);
            }
            // Texts that differ only in a comment are still different texts.
            if changes.len() == first {
                walk(&child, &old[key], &new[key], holder, changes);
            }
            let is_named_suspect = |side: &Value| {
                holder.is_some() && key == "value" && side["name"].as_str().is_some_and(embedded::is_suspect)
            };
            if [old, new].into_iter().any(|side| holds_secret(side, key) || is_named_suspect(side)) {
                let shown = changes[first..].iter_mut().flat_map(|change| [&mut change.old, &mut change.new]);
                shown.flatten().for_each(|text| *text = HIDDEN.to_owned());
            }
        }
    } else {
        changes.push(match holder {
            Some((field, key)) => embedded::change(field, key, path, [old, new]),
            None => FieldChange::new(path, old, new),
        });
    }
}

fn is_secret_key(key: &str) -> bool {
    let lower = key.to_lowercase();
    SECRET_KEYS.contains(&key)
        || ["password", "token", "secret"].iter().any(|word| lower.ends_with(word)) && key != "secret"
}

/// Variables and arguments are lists of `{name, value}`, where the name tells what the value is.
fn holds_secret(entry: &Value, key: &str) -> bool {
    key == "value" && entry["name"].as_str().is_some_and(is_secret_key)
}

/// A variable's value can end up in a file, through a patch.
fn is_secret_path(path: &str, value: &Value) -> bool {
    let is_long_text = value.as_str().is_some_and(|text| text.contains('\n'));
    path.split(['.', '[', ']', '"']).any(|key| is_secret_key(key) || (key == "variables" && is_long_text))
}

/// Whether a variable's value, or any part of it, is one that is never shown.
pub(crate) fn is_secret_variable(name: &str, value: &Value) -> bool {
    let is_within = match value {
        Value::Object(map) => map.iter().any(|(key, it)| holds_secret(value, key) || is_secret_variable(key, it)),
        Value::Array(items) => items.iter().any(|item| is_secret_variable("", item)),
        _ => false,
    };
    is_within || (!value.is_null() && is_secret_path(&format!("variables.{name}"), value))
}

fn show(path: &str, value: &Value) -> Option<String> {
    let text = match value {
        Value::Null => return None,
        _ if is_secret_path(path, value) => HIDDEN.to_owned(),
        Value::Object(map) if !map.is_empty() => "{…}".to_owned(),
        Value::Array(items) if !items.is_empty() => "[…]".to_owned(),
        Value::String(text) if !text.is_empty() && !text.contains(char::is_control) => text.clone(),
        _ => value.to_string(),
    };
    Some(shorten(text, LONGEST_VALUE))
}

pub fn shorten(text: String, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// Masks the secret values of `object` in a message: webhooks echo the objects that they refuse.
pub fn scrub(message: &str, object: &Value) -> String {
    fn walk(value: &Value, is_secret: bool, message: &mut String) {
        match value {
            Value::String(text) if is_secret && text.len() > 3 => {
                let quoted = value.to_string();
                *message = message.replace(text, HIDDEN).replace(quoted.trim_matches('"'), HIDDEN);
            }
            Value::Object(map) => map.iter().for_each(|(key, child)| {
                walk(
                    child,
                    is_secret || is_secret_key(key) || holds_secret(value, key) || key == "stringData",
                    message,
                );
            }),
            Value::Array(items) => items.iter().for_each(|child| walk(child, is_secret, message)),
            _ => {}
        }
    }
    let mut message = message.to_owned();
    walk(object, false, &mut message);
    message
}
