//! The requests that change one ClusterRollout. Each fails unless the rollout is still the one that it was decided on.

use std::collections::HashSet;

use capx_controller::history::Attribution;
use capx_controller::{Api, Error, Resource};
use capx_manifest::{Key, Object};
use capx_planner::intent::grouping::remnant_remark;
use capx_planner::model::keys;
use capx_planner::model::rollout::{API_VERSION, Rollout};
use capx_planner::model::seal::{Seal, content_hash};
use serde_json::{Value, json};

use super::changes::Write;
use super::stored::Stored;

/// What an apply leaves in place when another writer has added it.
const OPTIONAL_FIELDS: [&str; 3] = ["takeOver", "classHash", "waves"];
const OPTIONAL_ANNOTATIONS: [&str; 5] =
    [keys::COMMITS, keys::UPGRADE_PATH, keys::SUSPECTS, keys::LEFT_SOURCE, keys::CLAIM];
/// The controller can write the status between a read and a write several times in a row.
const ATTEMPTS: usize = 4;

/// `existed` says that this source has written the rollout before.
pub async fn write(
    api: &Api,
    write: &Write,
    origin: &str,
    change: &Attribution,
    existed: bool,
) -> Result<Stored, Error> {
    let Write { wanted, stored } = write;
    let mut manifest = wanted.manifest().ok_or_else(|| Error::Refused("it cannot be written as JSON".into()))?;
    let seal = |hash: String| Seal::new(hash, origin.to_owned(), wanted.files.clone());
    seal(wanted.hash.clone()).put(&mut manifest);
    change.put(&mut manifest);
    let existed = stored.as_ref().map_or(existed.then_some("true"), |stored| stored.existed.as_deref());
    existed.inspect(|value| manifest.set_annotation(keys::EXISTED, *value));

    let mut written = unless_changed(api, &wanted.key, stored.as_ref(), async |live| {
        let mut guarded = manifest.clone();
        // If it has just been deleted, this must fail rather than make it anew without its past.
        live.inspect(|live| guarded.set("metadata.uid", live.uid()));
        live.inspect(|live| guarded.set("metadata.resourceVersion", live.resource_version()));
        api.apply(&guarded).await
    })
    .await?;

    if let Some(patch) = removal_of_additions(&written, &manifest) {
        written = api.patch(&written, &patch).await?;
    }
    // A webhook may have changed what was sent.
    if content_hash(&written) != wanted.hash {
        let mut patch = Object(json!({}));
        seal(content_hash(&written)).put(&mut patch);
        written = api.patch(&written, &patch.0).await?;
    }
    Ok(Stored::of(&written))
}

fn removal_of_additions(written: &Object, manifest: &Object) -> Option<Value> {
    let added = |path: &str, names: &[&str]| -> Value {
        let has = |object: &Object, name: &str| object.get(path).is_some_and(|map| map.get(name).is_some());
        names
            .iter()
            .copied()
            .filter(|name| has(written, name) && !has(manifest, name))
            .map(|it| (it, Value::Null))
            .collect()
    };
    let (spec, annotations) = (added("spec", &OPTIONAL_FIELDS), added("metadata.annotations", &OPTIONAL_ANNOTATIONS));
    (spec != json!({}) || annotations != json!({}))
        .then(|| json!({"metadata": {"annotations": annotations}, "spec": spec}))
}

/// Marks the rollout first: the controller deletes a Cluster only for a deletion that a sidecar meant.
///
/// `parts` are the objects in the source that a Cluster would take with it.
pub async fn delete(
    api: &Api,
    key: &Key,
    stored: &Stored,
    revision: &str,
    parts: &HashSet<Key>,
) -> Result<Stored, Error> {
    unless_changed(api, key, Some(stored), async |live| {
        let live = live.ok_or_else(|| Error::Conflict(key.to_string()))?;
        if let Some(remnant) = remnant(live, parts).filter(|_| !stored.is_suspended) {
            let (message, fix) = remnant_remark(&remnant);
            return Err(Error::Refused(format!("{message}. {fix}")));
        }
        let mark = json!({"metadata": {"annotations": {keys::LEFT_SOURCE: revision}}});
        let marked = api.patch_unchanged(live, &mark).await?;
        api.delete(&marked, false).await.map(|()| Stored::of(&marked))
    })
    .await
}

fn remnant(live: &Object, parts: &HashSet<Key>) -> Option<Key> {
    live.items("metadata.finalizers").iter().find(|name| *name == keys::FINALIZER)?;
    let rollout = Rollout::from_object(live).ok()?;
    rollout.spec.objects.iter().map(|object| rollout.key_of(object)).find(|key| parts.contains(key))
}

/// `None` removes the annotation.
pub async fn set_claim(api: &Api, key: &Key, claim: Option<&str>) -> Result<(), Error> {
    let metadata = json!({"name": key.name, "namespace": key.namespace});
    let target = Object(json!({"apiVersion": API_VERSION, "kind": key.kind, "metadata": metadata}));
    api.patch(&target, &json!({"metadata": {"annotations": {keys::CLAIM: claim}}})).await.map(drop)
}

/// Reads the rollout first, for the preconditions: its status changes too often for the watch's copy to do.
async fn unless_changed<T>(
    api: &Api,
    key: &Key,
    known: Option<&Stored>,
    request: impl AsyncFn(Option<&Object>) -> Result<T, Error>,
) -> Result<T, Error> {
    let identity = |it: &Stored| (it.uid.clone(), it.hash.clone(), it.seal.clone());
    for _ in 0..ATTEMPTS {
        let live = api.get(&Resource::rollouts(), &key.namespace, &key.name).await?;
        if live.as_ref().map(|live| identity(&Stored::of(live))) != known.map(identity) {
            break;
        }
        match request(live.as_ref()).await {
            Err(Error::Conflict(_)) => {}
            outcome => return outcome,
        }
    }
    Err(Error::Conflict(key.to_string()))
}
