//! Deleting unused copies, on a reading of the namespace made just now: a cache could miss a new reference.

use capx_manifest::{Key, Object};
use capx_planner::gate::{Permit, unused_copies};
use capx_planner::model::observed::{Observed, Selector};
use capx_planner::model::{capi, copies};
use jiff::{SignedDuration, Timestamp};

use crate::{Api, Error, Previews, Reader, executor};

/// How long a copy may wait for the write that points at it, which another process may be about to make.
pub(crate) const GRACE: SignedDuration = SignedDuration::from_mins(1);

/// The copies that can go, and whether some other is spared only for its youth.
pub(crate) fn collectable(namespace: &str, observed: &dyn Observed, now: Timestamp) -> (Vec<Permit>, bool) {
    let (spared, unused): (Vec<_>, Vec<_>) = unused_copies(namespace, observed)
        .into_iter()
        .partition(|deletion| is_about_to_be_used(deletion.action().target(), observed, now));
    (unused, !spared.is_empty())
}

/// Cluster API gives an owner to each template that is used. A young one without, and with no successor, never was.
fn is_about_to_be_used(copy: &Object, observed: &dyn Observed, now: Timestamp) -> bool {
    let created = capi::created(copy);
    if !copy.items("metadata.ownerReferences").is_empty()
        || created.is_none_or(|created| now.duration_since(created) > GRACE)
    {
        return false;
    }
    let mut is_newest = true;
    observed.visit(copy.group(), copy.kind(), &Selector::Namespace(copy.namespace().to_owned()), &mut |other| {
        is_newest &= copies::source_name(other) != copies::source_name(copy) || capi::created(other) <= created;
    });
    is_newest
}

/// Deletes the unused copies in `namespace` that `is_allowed` lets go, and names them. With `dry_run` it only names them.
///
/// `rollouts` stand in for the stored ClusterRollouts.
pub async fn collect(
    api: &Api,
    namespace: &str,
    rollouts: Option<Vec<Object>>,
    dry_run: bool,
    is_allowed: impl Fn(&Key) -> bool,
) -> Result<Vec<Key>, Error> {
    let reader = Reader::paged(api.clone(), namespace);
    rollouts.into_iter().for_each(|rollouts| reader.assume_rollouts(rollouts));
    let (unused, _) =
        reader.read(Previews::Predicted, |observed| collectable(namespace, observed, Timestamp::now())).await?;
    let mut deleted = Vec::new();
    for deletion in unused.iter().filter(|deletion| is_allowed(&deletion.action().key())) {
        let key = deletion.action().key();
        let outcome = if dry_run { Ok(None) } else { executor::execute(api, deletion).await };
        match outcome {
            Ok(_) => deleted.push(key),
            // Someone has touched it, or a webhook knows of a use that this namespace does not show.
            Err(error @ (Error::Conflict(_) | Error::Refused(_))) => tracing::debug!(copy = %key, "kept: {error}"),
            Err(error) => return Err(error),
        }
    }
    Ok(deleted)
}
