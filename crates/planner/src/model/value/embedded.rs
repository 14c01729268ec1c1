//! Differences inside a configuration that a field holds whole: a Talos patch, cloud-init data, a class's patches.
//!
//! Such a field mixes settings with secrets. Each setting is named, and a value is shown only if nothing about it or
//! its name suggests a secret.

use serde_json::{Value, json};

use super::diff::{FieldChange, HIDDEN};

const PATCHES: [&str; 2] = ["configPatches", "jsonPatches"];
const SETTINGS: [&str; 5] = ["strategicPatches", "additionalConfig", "additionalUserData", "userData", "data"];
/// A file may be anything, so only the names of its settings are shown.
const FILE: &str = "content";
const SUSPECT_WORDS: [&str; 16] = [
    "pass", "pwd", "token", "secret", "key", "crt", "cert", "auth", "cred", "content", "private", "psk", "licen",
    "bearer", "session", "salt",
];

pub fn holds_configuration(key: &str) -> bool {
    PATCHES.contains(&key) || SETTINGS.contains(&key) || key == FILE
}

/// Only Talos's `data` is known to hold settings. Another provider's may be a Secret's.
pub fn treated_as<'a>(key: &'a str, opened: [&Value; 2]) -> &'a str {
    let is_of_talos = opened.iter().any(|it| it.get("machine").or(it.get("cluster")).is_some());
    if key == "data" && !is_of_talos { FILE } else { key }
}

/// The field with its texts parsed, and with each patch's value under the name of what it sets.
pub fn opened(key: &str, value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| opened(key, item)).collect(),
        Value::String(text) if text.contains('\n') || key != FILE => parsed(text).unwrap_or_else(|| value.clone()),
        Value::Object(patch) if PATCHES.contains(&key) => {
            let (mut patch, pointer) = (patch.clone(), value["path"].as_str().unwrap_or_default());
            patch.get_mut("value").into_iter().for_each(|value| *value = json!({pointer: value.take()}));
            if let Some(template) = patch.get_mut("valueFrom").and_then(|from| from.get_mut("template")) {
                *template = json!({pointer: template.as_str().and_then(parsed).unwrap_or_else(|| template.take())});
            }
            patch.into()
        }
        _ => value.clone(),
    }
}

/// A patch whose path alone is edited writes the same value.
pub fn is_only_moved(key: &str, old: &Value, new: &Value) -> bool {
    let only = |side: &Value| side.as_object().filter(|it| it.len() == 1).and_then(|it| it.values().next().cloned());
    let is_keyed = |side: &Value| side.as_object().is_some_and(|it| it.keys().all(|key| key.starts_with('/')));
    ["value", "template"].contains(&key)
        && is_keyed(old)
        && is_keyed(new)
        && only(old).is_some()
        && only(old) == only(new)
}

/// A Talos patch may have several documents.
fn parsed(text: &str) -> Option<Value> {
    let documents = text.split("\n---").map(|it| capx_manifest::read_value("", it.as_bytes()).ok());
    let mut documents: Vec<Value> = documents.filter(|it| *it != Some(Value::Null)).collect::<Option<_>>()?;
    let is_setting = |key: &String| key.len() <= 40 && !key.contains(' ') && !looks_random(key);
    documents.iter().all(|it| it.as_object().is_some_and(|map| map.keys().all(is_setting))).then_some(())?;
    if documents.len() > 1 { Some(documents.into()) } else { documents.pop() }
}

/// The change of one leaf. `inner` is its path within the field, which is `key` at `field`.
pub fn change(field: &str, key: &str, inner: &str, [old, new]: [&Value; 2]) -> FieldChange {
    let is_whole = inner.trim_matches(|it: char| it.is_ascii_digit() || it == '[' || it == ']').is_empty();
    let is_of_patch =
        |name: &str| PATCHES.contains(&key) && inner.split_once("].").is_some_and(|(_, rest)| rest == name);
    let is_plain = ["op", "path", "from", "valueFrom.variable"].into_iter().any(is_of_patch);
    let is_open = !is_whole && key != FILE && !is_suspect(inner) && !may_be_secret(old) && !may_be_secret(new);
    let mut change = FieldChange::new("", old, new);
    change.path =
        if inner.is_empty() || inner.starts_with('[') { format!("{field}{inner}") } else { format!("{field}.{inner}") };
    if !is_plain && !is_open {
        [&mut change.old, &mut change.new].into_iter().flatten().for_each(|text| *text = HIDDEN.to_owned());
    }
    change
}

pub fn is_suspect(text: &str) -> bool {
    let lower = text.to_lowercase();
    SUSPECT_WORDS.iter().any(|word| lower.contains(word))
        || lower.split(['.', '/', '[', '"']).any(|it| it == "data" || it == "env")
}

fn may_be_secret(value: &Value) -> bool {
    let has_credentials = |text: &str| text.contains("://") && text.contains(['@', '?']);
    // A command may take a password under any flag.
    value.as_str().is_some_and(|text| {
        text.contains(char::is_whitespace) || is_suspect(text) || has_credentials(text) || looks_random(text)
    })
}

fn looks_random(text: &str) -> bool {
    let is_mixed = |word: &str| {
        word.contains(|it: char| it.is_ascii_digit()) && word.contains(|it: char| it.is_ascii_alphabetic())
    };
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '+')
        .any(|word| word.len() >= 32 || word.len() >= 16 && is_mixed(word))
}

#[cfg(test)]
mod tests {
    use super::super::diff::diff;
    use super::*;

    fn told(old: Value, new: Value) -> Vec<String> {
        diff("", &old, &new).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_setting_is_named_and_only_a_possible_secret_is_hidden() {
        let patch = |text: &str| json!({"strategicPatches": [format!("machine:\n  {text}\n")]});
        for (old, new, expected) in [
            ("install: {disk: /dev/sda}", "install: {disk: /dev/vda}", "install.disk: /dev/sda → /dev/vda"),
            ("auth: {user: one}", "auth: {user: two}", "auth.user: (hidden) → (hidden)"),
            ("url: 'https://a:b@c'", "url: 'https://c'", "url: (hidden) → (hidden)"),
            ("id: a1b2c3d4e5f6a7b8c9", "id: a", "id: (hidden) → (hidden)"),
            ("run: [login -p one]", "run: [login -p two]", "run[0]: (hidden) → (hidden)"),
        ] {
            assert_eq!(told(patch(old), patch(new)), [format!("strategicPatches[0].machine.{expected}")]);
        }
        assert_eq!(told(patch("a: 1 # one"), patch("a: 1 # two")), ["strategicPatches[0]: (hidden) → (hidden)"]);
    }

    #[test]
    fn a_file_shows_no_value() {
        let file = |size: u8| json!({"content": format!("size: {size}\nother: 1\n")});
        assert_eq!(told(file(1), file(2)), ["content.size: (hidden) → (hidden)"]);
    }

    #[test]
    fn a_patch_shows_where_it_writes() {
        let patch = |path: &str, value: &str| json!({"jsonPatches": [{"op": "add", "path": path, "value": value}]});
        assert_eq!(told(patch("/a/type", "x"), patch("/a/type", "y")), [r#"jsonPatches[0].value["/a/type"]: x → y"#]);
        assert!(told(patch("/a/token", "x"), patch("/a/token", "y"))[0].ends_with("(hidden) → (hidden)"));
        assert_eq!(told(patch("/a", "x"), patch("/b", "x")), ["jsonPatches[0].path: /a → /b"]);
    }

    #[test]
    fn a_list_is_compared_by_alignment() {
        let found = told(json!(["a", "b", "c", "d"]), json!(["new", "a", "c", "e"]));
        assert_eq!(found, ["[0]: (none) → new", "[1]: b → (none)", "[3]: d → e"]);
    }
}
