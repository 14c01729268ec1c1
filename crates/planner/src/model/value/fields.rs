//! What capx owns of a live object, read from `metadata.managedFields`.

use capx_manifest::Object;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::diff::{FieldChange, child_path, diff};
use super::meaning::{covers, is_empty};
use crate::model::keys::MANAGER;

static NOTHING: Value = Value::Null;

pub fn is_ours(entry: &Value) -> bool {
    entry["manager"] == MANAGER && entry["operation"] == "Apply" && entry["subresource"].is_null()
}

pub fn our_entry(live: &Object) -> &Value {
    live.items("metadata.managedFields").iter().find(|entry| is_ours(entry)).unwrap_or(&NOTHING)
}

/// The part of a `fieldsV1` tree at `path`; null when nothing there is owned.
pub fn subtree<'a>(fields: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(fields, child)
}

fn child<'a>(fields: &'a Value, key: &str) -> &'a Value {
    match fields.as_object() {
        // Most maps are small, and a look through one saves making the name.
        Some(small) if small.len() <= 12 => {
            small.iter().find(|(name, _)| name.strip_prefix("f:") == Some(key)).map_or(&NOTHING, |(_, found)| found)
        }
        Some(_) => &fields[["f:", key].concat()],
        None => &NOTHING,
    }
}

pub fn owned_at<'a>(live: &'a Object, path: &str) -> &'a Value {
    subtree(&our_entry(live)["fieldsV1"], path)
}

pub fn owns(live: &Object, path: &str) -> bool {
    !owned_at(live, path).is_null()
}

fn is_leaf(fields: &Value) -> bool {
    fields.as_object().is_some_and(Map::is_empty)
}

/// The stated fields that someone else changed, as live value → stated value.
///
/// A writer takes a field from capx by changing it. So a field that differs but is still capx's was
/// rewritten by a webhook as capx applied it, and applying it again would change nothing.
pub fn drift(manifest: &Object, live: &Object) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    for path in ["metadata.labels", "metadata.annotations", "spec"] {
        if let Some(stated) = manifest.get(path) {
            drift_at(path, stated, live.get(path).unwrap_or(&NOTHING), owned_at(live, path), &mut changes);
        }
    }
    changes
}

fn drift_at(path: &str, stated: &Value, live: &Value, owned: &Value, changes: &mut Vec<FieldChange>) {
    if is_leaf(owned) || covers(live, stated) || (is_empty(stated) && !owned.is_null()) {
        return;
    }
    match stated {
        Value::Object(map) => {
            map.iter().for_each(|(key, value)| {
                drift_at(&child_path(path, key), value, &live[key], child(owned, key), changes)
            });
        }
        Value::Array(items) if !owned.is_null() => {
            let live_items = live.as_array().map_or(&[][..], Vec::as_slice);
            for (index, item) in items.iter().enumerate() {
                let path = format!("{path}[{index}]");
                match list_entry(owned, item) {
                    Some((key, fields)) => {
                        let live_item = live_items.iter().find(|live| covers(live, &key));
                        drift_at(&path, item, live_item.unwrap_or(&NOTHING), fields, changes);
                    }
                    None if live_items.iter().any(|live| covers(live, item)) => {}
                    None => changes.extend(diff(&path, &NOTHING, item)),
                }
            }
        }
        _ => changes.extend(diff(path, live, stated)),
    }
}

/// The key and owned fields of an item of a merged list. Parts of the key may be defaults.
fn list_entry<'a>(owned: &'a Value, item: &Value) -> Option<(Value, &'a Value)> {
    owned.as_object()?.iter().find_map(|(name, fields)| {
        let key: Value = serde_json::from_str(name.strip_prefix("k:")?).ok()?;
        let matches = key.as_object()?.iter().all(|(part, value)| item[part].is_null() || item[part] == *value);
        matches.then_some((key, fields))
    })
}

/// Makes `manifest` say at `path` what is live now. Omitting the field would reset it.
///
/// It claims no more than capx owns or Git states, so that other writers' fields stay theirs.
pub fn withhold(manifest: &mut Object, live: &Object, path: &str) {
    let Some(value) = live.get(path) else { return remove_with_empty_parent(manifest, path) };
    let (stated, owned) = (manifest.get(path).unwrap_or(&NOTHING), owned_at(live, path));
    // Ownership that was recorded in another API version has other paths.
    if our_entry(live)["apiVersion"].as_str().is_some_and(|version| version != live.api_version()) {
        manifest.set(path, value.clone());
    } else if !stated.is_null() || !owned.is_null() {
        manifest.set(path, project(value, stated, owned));
    } else {
        remove_with_empty_parent(manifest, path);
    }
}

/// v1beta2 refuses empty maps, such as a `rollout` left without its `after`.
fn remove_with_empty_parent(manifest: &mut Object, path: &str) {
    if manifest.remove(path).is_some()
        && let Some((parent, _)) = path.rsplit_once('.')
        && manifest.get(parent).is_some_and(is_empty)
    {
        manifest.remove(parent);
    }
}

fn project(live: &Value, stated: &Value, owned: &Value) -> Value {
    let Some(map) = live.as_object().filter(|_| !is_leaf(owned)) else { return live.clone() };
    let claimed = map.iter().filter(|(key, _)| !stated[*key].is_null() || !child(owned, key).is_null());
    let projected: Map<String, Value> =
        claimed.map(|(key, value)| (key.clone(), project(value, &stated[key], child(owned, key)))).collect();
    if projected.is_empty() { live.clone() } else { Value::Object(projected) }
}

/// What capx last applied at `path`, without the defaults and the list entries that others added.
pub fn last_applied(live: &Object, path: &str) -> Option<Value> {
    fn owned_part(value: &Value, owned: &Value) -> Value {
        match value {
            _ if is_leaf(owned) => value.clone(),
            Value::Object(map) => {
                let own = map.iter().filter(|(key, _)| !child(owned, key).is_null());
                own.map(|(key, value)| (key.clone(), owned_part(value, child(owned, key)))).collect()
            }
            Value::Array(items) => {
                items.iter().filter_map(|item| Some(owned_part(item, list_entry(owned, item)?.1))).collect()
            }
            _ => value.clone(),
        }
    }
    let is_same_shape = our_entry(live)["apiVersion"] == live.api_version();
    live.get(path).filter(|_| is_same_shape && owns(live, path)).map(|value| owned_part(value, owned_at(live, path)))
}

/// When capx last applied the object.
pub fn applied_at(live: &Object) -> Option<Timestamp> {
    our_entry(live)["time"].as_str()?.parse().ok()
}

/// What a server-side apply of `manifest` gives, short of defaults, webhooks and conversion.
pub fn predict(manifest: &Object, live: Option<&Object>) -> Object {
    let mut after = live.map_or_else(|| manifest.clone(), without_owners);
    if let Some(live) = live {
        if live.api_version() != manifest.api_version() {
            after.remove("spec");
        }
        drop_unstated(&mut after.0, &manifest.0, &our_entry(live)["fieldsV1"]);
        overlay(&mut after.0, &manifest.0);
    }

    let mut owned = Object(field_set(&manifest.0));
    for path in ["f:apiVersion", "f:kind", "f:metadata.f:name", "f:metadata.f:namespace"] {
        owned.remove(path);
    }
    let mut entry = json!({"manager": MANAGER, "operation": "Apply", "apiVersion": manifest.api_version()});
    entry["fieldsV1"] = owned.0;
    after.set("metadata.managedFields", vec![entry]);
    after
}

/// A copy without `managedFields`, which is as large as all the rest.
pub(crate) fn without_owners(live: &Object) -> Object {
    let metadata = live.0["metadata"].as_object().into_iter().flatten().filter(|(key, _)| *key != "managedFields");
    let mut metadata = Some(metadata.map(|(key, it)| (key.clone(), it.clone())).collect::<Value>());
    let copy = |(key, it): (&String, &Value)| {
        (key.clone(), metadata.take_if(|_| key == "metadata").unwrap_or_else(|| it.clone()))
    };
    Object(live.0.as_object().into_iter().flatten().map(copy).collect())
}

fn drop_unstated(live: &mut Value, stated: &Value, owned: &Value) {
    let Some(map) = live.as_object_mut() else { return };
    map.retain(|key, value| {
        let owned = child(owned, key);
        if owned.is_null() {
            return true;
        }
        let is_whole = is_leaf(owned) || !value.is_object();
        drop_unstated(value, &stated[key], owned);
        !(stated[key].is_null() && (is_whole || is_empty(value)))
    });
}

fn overlay(base: &mut Value, top: &Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            for (key, value) in top {
                match base.get_mut(key) {
                    Some(own) => overlay(own, value),
                    None => _ = base.insert(key.clone(), value.clone()),
                }
            }
        }
        (base, _) if base == top => {}
        (base, _) => *base = top.clone(),
    }
}

fn field_set(value: &Value) -> Value {
    let mut fields = Map::new();
    fields.extend(value.as_object().into_iter().flatten().map(|(key, it)| (["f:", key].concat(), field_set(it))));
    Value::Object(fields)
}
