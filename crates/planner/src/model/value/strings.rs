//! The strings in an object.

use serde_json::Value;

use super::diff::child_path;

/// Every string under `value`, with its path.
pub fn strings<'a>(path: &str, value: &'a Value) -> Vec<(String, &'a str)> {
    match value {
        Value::String(text) => vec![(path.to_owned(), text)],
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(index, item)| strings(&format!("{path}[{index}]"), item)).collect()
        }
        Value::Object(map) => map.iter().flat_map(|(key, child)| strings(&child_path(path, key), child)).collect(),
        _ => Vec::new(),
    }
}

/// Whether the field holds commands or a file, where `${NAME}` is the shell's.
pub fn is_script(path: &str) -> bool {
    const ENDINGS: [&str; 7] = ["commands", "command", "content", "userdata", "additionalconfig", "patches", "script"];
    path.to_lowercase().split(['.', '[']).any(|key| ENDINGS.iter().any(|ending| key.ends_with(ending)))
}
