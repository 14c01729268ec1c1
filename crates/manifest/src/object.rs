//! A Kubernetes object kept as dynamic JSON, so that unknown kinds and fields survive untouched.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What identifies an object in a cluster, whichever API version it is written in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    pub namespace: String,
    pub group: String,
    pub kind: String,
    pub name: String,
}

impl Key {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), group: group.into(), kind: kind.into(), name: name.into() }
    }

    /// The key of another object of the same kind and namespace.
    pub fn named(&self, name: &str) -> Self {
        Self::new(&self.group, &self.kind, &self.namespace, name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// Accessors are total: a missing or mistyped field reads as absent, and a missing name as `""`.
///
/// A `path` is a run of map keys joined by dots, such as `spec.template.spec`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object(pub Value);

impl Object {
    pub fn api_version(&self) -> &str {
        self.str("apiVersion").unwrap_or_default()
    }

    /// The API group; `""` for the core group.
    pub fn group(&self) -> &str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    pub fn kind(&self) -> &str {
        self.str("kind").unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.str("metadata.name").unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.str("metadata.namespace").unwrap_or_default()
    }

    pub fn uid(&self) -> Option<&str> {
        self.str("metadata.uid")
    }

    pub fn resource_version(&self) -> Option<&str> {
        self.str("metadata.resourceVersion")
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    pub fn is_deleting(&self) -> bool {
        self.get("metadata.deletionTimestamp").is_some()
    }

    pub fn key(&self) -> Key {
        Key::new(self.group(), self.kind(), self.namespace(), self.name())
    }

    /// The value at `path`; an explicit null counts as absent.
    pub fn get(&self, path: &str) -> Option<&Value> {
        let mut keys = path.as_bytes().split(|byte| *byte == b'.');
        keys.try_fold(&self.0, member).filter(|value| !value.is_null())
    }

    pub fn get_mut(&mut self, path: &str) -> Option<&mut Value> {
        path.split('.').try_fold(&mut self.0, |value, key| value.get_mut(key))
    }

    pub fn str(&self, path: &str) -> Option<&str> {
        self.get(path)?.as_str()
    }

    pub fn int(&self, path: &str) -> Option<i64> {
        self.get(path)?.as_i64()
    }

    pub fn bool(&self, path: &str) -> Option<bool> {
        self.get(path)?.as_bool()
    }

    /// The list at `path`, or nothing.
    pub fn items(&self, path: &str) -> &[Value] {
        self.get(path).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.get("metadata.annotations")?.get(key)?.as_str()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.get("metadata.labels")?.get(key)?.as_str()
    }

    /// Sets `path`, making maps on the way.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) {
        *slot(&mut self.0, path.split('.')) = value.into();
    }

    pub fn remove(&mut self, path: &str) -> Option<Value> {
        match path.rsplit_once('.') {
            Some((parent, key)) => self.get_mut(parent)?.as_object_mut()?.remove(key),
            None => self.0.as_object_mut()?.remove(path),
        }
    }

    pub fn set_annotation(&mut self, key: &str, value: impl Into<String>) {
        *slot(&mut self.0, ["metadata", "annotations", key]) = Value::String(value.into());
    }

    pub fn set_label(&mut self, key: &str, value: impl Into<String>) {
        *slot(&mut self.0, ["metadata", "labels", key]) = Value::String(value.into());
    }

    pub fn remove_annotation(&mut self, key: &str) -> Option<Value> {
        self.get_mut("metadata.annotations")?.as_object_mut()?.remove(key)
    }
}

fn slot<'v, 'k>(root: &'v mut Value, keys: impl IntoIterator<Item = &'k str>) -> &'v mut Value {
    keys.into_iter().fold(root, |value, key| {
        if !value.is_object() {
            *value = Value::Object(Map::new());
        }
        &mut value[key]
    })
}

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        Self(value)
    }
}

/// Planning is mostly lookups in small maps, where comparing lengths beats the tree's search.
fn member<'v>(value: &'v Value, key: &[u8]) -> Option<&'v Value> {
    match value.as_object()? {
        small if small.len() <= 12 => small.iter().find(|(own, _)| own.as_bytes() == key).map(|(_, found)| found),
        large => large.get(str::from_utf8(key).ok()?),
    }
}
