//! Taking the fields that Git states from whoever applied them before.
//!
//! A server-side apply of an equal value only shares the field, and a shared field stays when Git drops it.

use capx_manifest::Object;
use serde_json::{Map, Value};

use super::fields::{is_ours, our_entry};

const APPLIERS: [&str; 4] = ["kubectl", "kustomize-controller", "helm", "argocd"];
/// The owner of everything that existed before the first server-side apply, the provider's fields included.
const UNTRACKED: &str = "before-first-apply";

/// New `managedFields` in which no one shares a field with capx, or `None` when that already holds.
///
/// `next` is the manifest about to be applied. A block that it drops is also taken from earlier appliers,
/// since the defaults that they own in it would keep it alive.
pub fn sole_ownership(live: &Object, next: &Object) -> Option<Value> {
    let ours = our_entry(live);
    let entries = live.items("metadata.managedFields");
    if ours.is_null() {
        return None;
    }
    let same_shape = ours["apiVersion"] == next.api_version();
    let mut changed = false;
    let mut kept = Vec::new();
    for entry in entries {
        if is_ours(entry) || entry["subresource"] == "status" {
            kept.push(entry.clone());
            continue;
        }
        let manager = entry["manager"].as_str().unwrap_or_default();
        let is_applier = APPLIERS.iter().any(|prefix| manager.starts_with(prefix));
        let mut fields = entry["fieldsV1"].as_object().cloned().unwrap_or_default();
        subtract(&mut fields, &ours["fieldsV1"], Some(&next.0).filter(|_| is_applier && same_shape));
        // In another API version the same fields have other paths. Giving up ownership deletes no value.
        if entry["apiVersion"] != ours["apiVersion"] && (is_applier || manager == UNTRACKED) {
            fields.remove("f:spec");
        }
        changed |= entry["fieldsV1"].as_object().is_some_and(|before| *before != fields);
        if !fields.is_empty() {
            let mut entry = Object(entry.clone());
            entry.set("fieldsV1", fields);
            kept.push(entry.0);
        }
    }
    changed.then_some(Value::Array(kept))
}

fn subtract(theirs: &mut Map<String, Value>, ours: &Value, next: Option<&Value>) {
    theirs.retain(|name, fields| {
        if name == "." {
            return false;
        }
        let Some(shared) = ours.get(name) else { return true };
        let next = name.strip_prefix("f:").and_then(|key| next.map(|next| &next[key]));
        let Some(children) = fields.as_object_mut() else { return false };
        if next.is_some_and(Value::is_null) && name != "f:annotations" && name != "f:labels" {
            return false;
        }
        subtract(children, shared, next);
        !children.is_empty()
    });
}
