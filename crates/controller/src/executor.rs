//! Making the planner's writes, each only if the object is still what it was decided on.

use capx_manifest::Object;
use capx_planner::gate::Permit;
use capx_planner::model::action::Action;
use capx_planner::model::value::takeover::sole_ownership;
use capx_planner::model::{capi, content};
use capx_planner::observe::trim::trim;
use serde_json::json;

use crate::{Api, Error};

/// A busy controller can write the status between a read and a write several times in a row.
const ATTEMPTS: usize = 6;

/// Gives the object as it is afterwards; `None` after a deletion.
pub async fn execute(api: &Api, permit: &Permit) -> Result<Option<Object>, Error> {
    perform(api, permit.action()).await
}

pub(crate) async fn perform(api: &Api, action: &Action) -> Result<Option<Object>, Error> {
    let Some(basis) = action.basis() else { return create(api, action.target()).await.map(Some) };
    let changed = || Error::Conflict(basis.key().to_string());
    for _ in 0..ATTEMPTS {
        let fresh = api
            .reread(basis)
            .await?
            .filter(|fresh| has_same_intent(&trim(fresh.clone()), basis))
            .ok_or_else(changed)?;
        let written = match action {
            Action::Apply { manifest, .. } => apply_over(api, manifest, fresh).await.map(Some),
            Action::Patch { patch, .. } => api.patch_unchanged(&fresh, patch).await.map(Some),
            // A class owns its templates, and other classes may have just begun to use them.
            Action::Delete { .. } => api.delete(&fresh, fresh.is(capi::CORE, capi::CLASS)).await.map(|()| None),
        };
        if !matches!(written, Err(Error::Conflict(_))) {
            return written;
        }
    }
    Err(changed())
}

async fn create(api: &Api, manifest: &Object) -> Result<Object, Error> {
    if !content::is_key_secret(&manifest.key()) {
        return api.apply(manifest).await;
    }
    let mut key = [0; 32];
    getrandom::fill(&mut key)
        .map_err(|error| Error::Unavailable { doing: "make a random key".into(), cause: error.to_string() })?;
    match api.apply(&content::with_key(manifest, &key)).await {
        // It is immutable, and another cluster of the namespace was quicker.
        Err(refused @ Error::Refused(_)) => api.reread(manifest).await?.ok_or(refused),
        made => made,
    }
}

/// Whether only the status has moved, which no write of capx's depends on.
fn has_same_intent(fresh: &Object, basis: &Object) -> bool {
    let paths = ["uid", "generation", "labels", "annotations", "deletionTimestamp", "ownerReferences"];
    paths.iter().all(|path| fresh.0["metadata"][path] == basis.0["metadata"][path])
}

/// Applies `manifest` over exactly `live`, and leaves capx the only owner of what it states.
pub(crate) async fn apply_over(api: &Api, manifest: &Object, live: Object) -> Result<Object, Error> {
    let live = take_over(api, live, manifest).await?;
    let mut guarded = manifest.clone();
    // With a UID, an apply cannot create the object again if it has just been deleted.
    guarded.set("metadata.uid", live.uid());
    guarded.set("metadata.resourceVersion", live.resource_version());
    let mut applied = api.apply(&guarded).await?;
    for _ in 0..ATTEMPTS {
        match take_over(api, applied.clone(), manifest).await {
            Err(Error::Conflict(_)) => match api.reread(&applied).await? {
                Some(fresh) => applied = fresh,
                None => break,
            },
            done => return done,
        }
    }
    // The apply has landed. The next one begins by taking over again.
    Ok(applied)
}

async fn take_over(api: &Api, live: Object, manifest: &Object) -> Result<Object, Error> {
    match sole_ownership(&live, manifest) {
        Some(entries) => api.patch_unchanged(&live, &json!({"metadata": {"managedFields": entries}})).await,
        None => Ok(live),
    }
}
