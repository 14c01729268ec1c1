//! What the topology controller has not yet passed on. Its own condition can run ahead of its children.

use std::sync::Arc;

use capx_manifest::{Key, Object};

use super::bastion::{self, Phase};
use super::{ClusterState, MachineGroup};
use crate::intent::class::upgrade;
use crate::model::bastions::Strategy;
use crate::model::capi::{self, Condition};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::refs::{self, BOOTSTRAP, CLASS_CONTROL_PLANE, CLASS_CONTROL_PLANE_MACHINES, INFRASTRUCTURE};
use crate::model::topology::{DEFER_UPGRADE, HOLD_UPGRADE_SEQUENCE, Topology};
use crate::model::{keys, version};

const RECONCILED: &str = "TopologyReconciled";

pub struct Pending {
    pub message: String,
    /// Whether the control plane may yet get an edit.
    pub includes_control_plane: bool,
}

/// The groups that are behind the Cluster's version, if annotations on pools keep all of them there.
fn held<'a>(state: &'a ClusterState<'_>) -> Vec<&'a MachineGroup> {
    let found = || {
        let (cluster, plane) = state.subject.as_deref().zip(state.control_plane.as_ref())?;
        let (topology, target) = (Topology::of(cluster)?, Topology(cluster).version()?);
        topology.workers().find(|worker| topology.holds(*worker))?;
        let pools = topology.workers().map(|worker| state.pool_of(worker)?.progress.version.as_deref());
        let courses =
            upgrade::courses(topology, state.class_of(cluster).as_deref(), plane.progress.version.as_ref()?, pools);
        let is_at_rest = courses.pools.iter().flatten().chain([&courses.plane]).all(|course| course.steps == 0);
        let is_behind =
            |it: &&MachineGroup| it.progress.version.as_ref().is_some_and(|own| !version::same(own, target));
        is_at_rest.then(|| state.topology_groups().filter(is_behind).collect())
    };
    found().unwrap_or_default()
}

pub fn held_pools(state: &ClusterState<'_>) -> Vec<Notice> {
    let notice = |it: &MachineGroup| held_notice(it.live.key(), it.progress.version.as_deref().unwrap_or_default());
    held(state).into_iter().map(notice).collect()
}

pub fn held_notice(group: Key, version: &str) -> Notice {
    let message = format!("a pool's annotation holds it at {version}, and it gets no other edit meanwhile");
    let fix = format!("To go on, remove {DEFER_UPGRADE} or {HOLD_UPGRADE_SEQUENCE} from the topology.");
    Notice::new(NoticeKind::HeldUpgrade, group, message, fix)
}

/// What the Cluster's own condition says is left. It calls a held upgrade unfinished for as long as it is held.
pub fn reported(state: &ClusterState<'_>) -> Option<Pending> {
    let cluster = state.subject.as_deref().filter(|cluster| Topology::of(cluster).is_some())?;
    let is_about_hold = |it: &Condition<'_>| it.reason().contains("Upgrad") && !held(state).is_empty();
    let condition = capi::condition(cluster, RECONCILED).filter(|it| !it.is_true() && !is_about_hold(it))?;
    let message = condition.message().unwrap_or_else(|| condition.reason().to_owned());
    Some(Pending { message, includes_control_plane: condition.is_stale(cluster) })
}

/// When the Cluster's condition last changed.
pub fn since(cluster: &Object) -> Option<jiff::Timestamp> {
    capi::condition(cluster, RECONCILED)?.since()
}

/// Whether the topology controller has seen the Cluster's latest spec.
pub fn has_seen(cluster: &Object) -> bool {
    capi::condition(cluster, RECONCILED).is_some_and(|it| !it.is_stale(cluster))
        && capi::is_observed(cluster) != Some(false)
}

pub fn pending(state: &ClusterState<'_>) -> Option<Pending> {
    let cluster = state.subject.as_deref()?;
    let behind = state.class_of(cluster).and_then(|class| first_behind(state, cluster, &class));
    if let Some(mut reported) = reported(state) {
        reported.includes_control_plane |= behind.is_some_and(|it| it.includes_control_plane);
        return Some(reported);
    }
    if !has_seen(cluster) {
        let message = "the topology controller has not seen the latest change".into();
        return Some(Pending { message, includes_control_plane: true });
    }
    behind.or_else(|| bastion_behind(state, cluster))
}

/// A class's bastion is recreated, by capx or by its provider, after the topology controller is done.
fn bastion_behind(state: &ClusterState<'_>, cluster: &Object) -> Option<Pending> {
    state.mark()?;
    let site = bastion::find(cluster, state.observed, &state.settings.bastions)?;
    let is_behind = match site.row.strategy {
        Strategy::Provider => site.phase() == Phase::Starting || !site.differences(&site.live).is_empty(),
        _ => cluster.annotation(keys::BASTION_DUE).is_some() || site.is_requested() || site.cycle().is_some(),
    };
    let said = site.message().map(|message| format!(": {message}")).unwrap_or_default();
    is_behind
        .then(|| Pending { message: format!("its bastion is being recreated{said}"), includes_control_plane: false })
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

    let held = held(state);
    let is_held = |group: &MachineGroup| held.iter().any(|it| std::ptr::eq(*it, group));

    let is_plane_current = state.control_plane.as_ref().is_some_and(|plane| {
        is_held(plane)
            || (has_version(plane)
                && is_clone_of(Some(plane.live.clone()), CLASS_CONTROL_PLANE)
                && has(plane, INFRASTRUCTURE, CLASS_CONTROL_PLANE_MACHINES))
    });
    if !is_plane_current {
        let message = "the topology controller has not yet updated the control plane".into();
        return Some(Pending { message, includes_control_plane: true });
    }
    for worker in topology.workers() {
        let is_current = |pool: &MachineGroup| {
            has_version(pool) && [INFRASTRUCTURE, BOOTSTRAP].iter().all(|part| has(pool, part, &worker.slot(part)))
        };
        if !state.pool_of(worker).is_some_and(|pool| is_held(pool) || is_current(pool)) {
            return of_pools(format!("the topology controller has not yet updated pool {}", worker.name()));
        }
    }
    let pools = state.pools.values().filter(|pool| pool.is_in_topology).count();
    of_pools("a pool that left the topology is still there".into()).filter(|_| pools > topology.workers().count())
}
