//! What the removal of a ClusterRollout means for its Cluster: nothing, unless the live Cluster allows more.

use std::sync::Arc;

use capx_manifest::Object;

use crate::model::observed::Observed;
use crate::model::rollout::{self, Rollout};
use crate::model::{capi, keys};

#[derive(Clone, Debug, PartialEq)]
pub enum Retirement {
    /// The Cluster keeps running, as an orphan.
    Keep,
    Delete(Arc<Object>),
}

/// The live Cluster, if it is this rollout's own and says that it may be deleted.
pub fn deletes_on_removal(rollout: &Rollout, observed: &dyn Observed) -> Option<Arc<Object>> {
    let live = observed.get(&capi::cluster_key(&rollout.namespace, &rollout.name), None)?;
    let source = if rollout.spec.source.is_empty() { rollout::KIND } else { &rollout.spec.source };
    let is_own = live.annotation(keys::SOURCE) == Some(source) && live.uid() == rollout.cluster_uid.as_deref();
    (is_own && capi::is_enabled(&live, keys::ALLOW_DELETE)).then_some(live)
}

/// A paused or suspended Cluster is kept too: it may be in the middle of a move, or of an incident.
pub fn retire(rollout: &Rollout, observed: &dyn Observed) -> Retirement {
    let is_held =
        |live: &Object| capi::is_paused(live) || live.is_deleting() || live.annotation(keys::SUSPENDED).is_some();
    let live = deletes_on_removal(rollout, observed).filter(|live| !is_held(live) && rollout.suspended.is_none());
    live.map_or(Retirement::Keep, Retirement::Delete)
}
