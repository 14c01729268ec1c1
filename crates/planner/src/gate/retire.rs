//! What the removal of a ClusterRollout means for its Cluster: nothing, unless the live Cluster allows more.

use std::sync::Arc;

use capx_manifest::Object;

use super::Permit;
use crate::model::action::Action;
use crate::model::observed::Observed;
use crate::model::rollout::Rollout;
use crate::model::{capi, keys};

/// The live Cluster, if it is this rollout's own and says that it may be deleted.
pub fn deletes_on_removal(rollout: &Rollout, observed: &dyn Observed) -> Option<Arc<Object>> {
    let live = observed.get(&capi::cluster_key(&rollout.namespace, &rollout.name), None)?;
    let is_own =
        live.annotation(keys::SOURCE) == Some(rollout.source()) && live.uid() == rollout.cluster_uid.as_deref();
    (is_own && capi::is_enabled(&live, keys::ALLOW_DELETE)).then_some(live)
}

/// The deletion of the Cluster of a rollout that is being deleted. Without one it keeps running, as an orphan.
///
/// A paused or suspended Cluster is kept: it may be in the middle of a move, or of an incident.
pub fn retire(rollout: &Rollout, observed: &dyn Observed) -> Option<Permit> {
    let is_held =
        |live: &Object| capi::is_paused(live) || live.is_deleting() || live.annotation(keys::SUSPENDED).is_some();
    let is_meant = rollout.provenance.means_its_deletion() && rollout.suspended.is_none();
    let live = deletes_on_removal(rollout, observed).filter(|live| is_meant && !is_held(live))?;
    Some(Permit::new(Action::Delete { live }))
}
