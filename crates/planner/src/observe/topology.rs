//! What the topology controller has not yet passed on. Its own condition can run ahead of its children.

use std::sync::Arc;

use capx_manifest::Object;

use super::{ClusterState, MachineGroup};
use crate::model::refs::{self, BOOTSTRAP, CLASS_CONTROL_PLANE, CLASS_CONTROL_PLANE_MACHINES, INFRASTRUCTURE};
use crate::model::topology::Topology;
use crate::model::{capi, version};

const RECONCILED: &str = "TopologyReconciled";

pub struct Pending {
    pub message: String,
    /// Whether the control plane may yet get an edit.
    pub includes_control_plane: bool,
}

/// What the Cluster's own condition says is left.
pub fn reported(cluster: &Object) -> Option<Pending> {
    let condition =
        capi::condition(cluster, RECONCILED).filter(|it| !it.is_true() && Topology::of(cluster).is_some())?;
    let message = condition.message().unwrap_or_else(|| condition.reason().to_owned());
    Some(Pending { message, includes_control_plane: condition.is_stale(cluster) })
}

/// When the Cluster's condition last changed.
pub fn since(cluster: &Object) -> Option<jiff::Timestamp> {
    capi::condition(cluster, RECONCILED)?.since()
}

pub fn pending(state: &ClusterState<'_>) -> Option<Pending> {
    let cluster = state.subject.as_deref()?;
    let behind = state.class_of(cluster).and_then(|class| first_behind(state, cluster, &class));
    if let Some(mut reported) = reported(cluster) {
        reported.includes_control_plane |= behind.is_some_and(|it| it.includes_control_plane);
        return Some(reported);
    }
    let is_seen = capi::condition(cluster, RECONCILED).is_some_and(|it| !it.is_stale(cluster));
    if !is_seen || capi::is_observed(cluster) == Some(false) {
        let message = "the topology controller has not seen the latest change".into();
        return Some(Pending { message, includes_control_plane: true });
    }
    behind
}

fn first_behind(state: &ClusterState<'_>, cluster: &Object, class: &Object) -> Option<Pending> {
    let topology = Topology(cluster);
    let is_clone_of = |clone: Option<Arc<Object>>, slot: &str| {
        let template = refs::referent(class, slot).map(|key| key.name);
        template.is_none() || clone.is_some_and(|clone| clone.annotation(capi::CLONED_FROM) == template.as_deref())
    };
    let has = |group: &MachineGroup, part: &str, slot: &str| {
        is_clone_of(refs::referent(&group.live, part).and_then(|key| state.observed.get(&key, None)), slot)
    };
    let has_version = |group: &MachineGroup| {
        group.progress.version.as_deref().zip(topology.version()).is_none_or(|(own, stated)| version::same(own, stated))
    };
    let of_pools = |message: String| Some(Pending { message, includes_control_plane: false });

    let is_plane_current = state.control_plane.as_ref().is_some_and(|plane| {
        has_version(plane)
            && is_clone_of(Some(plane.live.clone()), CLASS_CONTROL_PLANE)
            && has(plane, INFRASTRUCTURE, CLASS_CONTROL_PLANE_MACHINES)
    });
    if !is_plane_current {
        let message = "the topology controller has not yet updated the control plane".into();
        return Some(Pending { message, includes_control_plane: true });
    }
    for worker in topology.workers() {
        let is_current = |pool: &MachineGroup| {
            has_version(pool) && [INFRASTRUCTURE, BOOTSTRAP].iter().all(|part| has(pool, part, &worker.slot(part)))
        };
        if !state.pool_of(worker).is_some_and(is_current) {
            return of_pools(format!("the topology controller has not yet updated pool {}", worker.name()));
        }
    }
    let pools = state.pools.values().filter(|pool| pool.is_in_topology).count();
    of_pools("a pool that left the topology is still there".into()).filter(|_| pools > topology.workers().count())
}
