//! The requests that change one ClusterRollout.

use capx_controller::{Api, Error, Resource};
use capx_manifest::{Key, Object};
use capx_planner::keys;
use capx_planner::rollout::{API_VERSION, KIND};
use serde_json::{Value, json};

use super::changes::Write;
use super::stored::Stored;

/// The fields that a spec leaves out when they are empty.
const OPTIONAL: [&str; 3] = ["takeOver", "classHash", "waves"];

/// `existed` says that this source has written the rollout before.
pub async fn write(api: &Api, write: &Write<'_>, revision: &str, existed: bool) -> Result<Stored, Error> {
    let key = &write.wanted.key;
    let spec: Value = serde_json::from_str(write.wanted.spec.as_deref().unwrap_or_default())
        .map_err(|error| Error::Refused(error.to_string()))?;
    let metadata = json!({"name": key.name, "namespace": key.namespace, "annotations": {keys::REVISION: revision}});
    let mut manifest = Object(json!({"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata}));
    manifest.set("spec", spec);
    match &write.stored {
        Some(stored) => {
            // If it has just been deleted, this must fail rather than make it anew without its past.
            manifest.set("metadata.uid", stored.uid.as_str());
            stored.existed.iter().for_each(|value| manifest.set_annotation(keys::EXISTED, value));
        }
        None if existed => match api.reread(&manifest).await? {
            Some(_) => return Err(Error::Conflict(key.to_string())),
            None => manifest.set_annotation(keys::EXISTED, "true"),
        },
        None => {}
    }
    let written = api.apply(&manifest).await?;

    // An apply leaves the fields that another writer added.
    let is_foreign = |field: &&str| written.0["spec"].get(field).is_some() && manifest.0["spec"].get(field).is_none();
    let foreign: Value = OPTIONAL.into_iter().filter(is_foreign).map(|field| (field, Value::Null)).collect();
    if foreign == json!({}) {
        return Ok(Stored::of(&written));
    }
    Ok(Stored::of(&api.patch(&written, &json!({"spec": foreign})).await?))
}

/// Reads it first, for the preconditions: its status changes too often for the watch's copy to do.
pub async fn delete(api: &Api, key: &Key, source: &str) -> Result<(), Error> {
    match api.get(&Resource::rollouts(), &key.namespace, &key.name).await? {
        Some(live) if live.str("spec.source") == Some(source) => api.delete(&live, false).await,
        _ => Ok(()),
    }
}
