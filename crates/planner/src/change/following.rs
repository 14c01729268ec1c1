//! Following what has been written until Cluster API has finished with it.

use std::sync::Arc;

use capx_manifest::{Key, Object};
use jiff::Timestamp;

use super::Change;
use crate::model::capi;
use crate::model::count::Count;
use crate::model::edit::{ANY_FIELD, ROLLOUT_AFTER};
use crate::model::machine_group::{Role, RolloutMark};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::topology::Topology;
use crate::model::value::fields;
use crate::model::{refs, text};
use crate::observe::bastion::{self, Phase};
use crate::observe::progress::{self, Machine};
use crate::observe::{ClusterState, MachineGroup, built, rebalance, topology, zones};

/// A step that is `Running`, or `Stalled` once nothing has moved since `since` for too long.
pub fn timed(state: &ClusterState<'_>, step: Step, since: Option<Timestamp>, message: String) -> Change {
    let deadline = since.and_then(|since| since.checked_add(state.stall_after).ok());
    let status = match since.filter(|_| deadline.is_some_and(|deadline| deadline <= state.now)) {
        Some(since) => StepStatus::Stalled { message: text::stalled(since, &message) },
        None => StepStatus::Running { message },
    };
    Change { recheck_at: deadline.filter(|at| *at > state.now), ..Change::showing(Step { status, ..step }) }
}

pub fn settling(state: &ClusterState<'_>, object: Key, since: Option<Timestamp>, message: String) -> Change {
    timed(state, Step::new(StepKind::Settle, object, StepStatus::Ready), since, message)
}

/// For an object that Git still has.
pub fn deletion_of(state: &ClusterState<'_>, live: Option<&Arc<Object>>) -> Change {
    let step = |live: &Arc<Object>| {
        let since = capi::time(live, "metadata.deletionTimestamp");
        settling(state, live.key(), since, "it is being deleted, though Git still has it".into())
    };
    live.filter(|live| live.is_deleting()).map(step).unwrap_or_default()
}

/// The edits that the rollout with this mark is for.
pub fn marked_edits(object: &Key, mark: Option<RolloutMark>) -> Change {
    match mark {
        Some(mark) if mark.is_cut_short() => {
            Change { edits: vec![(object.clone(), ANY_FIELD.into())], ..Change::default() }
        }
        Some(mark) => Change::default().editing(object, &mark.causes),
        None => Change::default(),
    }
}

/// For a group that has Git's spec.
pub fn follow(state: &ClusterState<'_>, group: &MachineGroup) -> Change {
    let (live, progress) = (&group.live, &group.progress);
    let Some(pending) = &progress.pending else { return scheduled(state, group) };
    let step = match progress.rolling {
        true => Step::new(StepKind::ReplaceMachines, live.key(), StepStatus::Ready)
            .with_machines(Count::exact((progress.outdated() as u32).min(progress.replicas.unwrap_or(u32::MAX))))
            .with_changes(group.mark().map(|mark| mark.causes).unwrap_or_default()),
        false => Step::new(StepKind::Settle, live.key(), StepStatus::Ready),
    };
    let mut change = timed(state, step, progress.last_progress, pending.clone());
    if let (Some(Step { status: StepStatus::Stalled { message }, .. }), Some(machine)) =
        (change.steps.first_mut(), blocker(group).filter(|_| !has_surplus(group)))
    {
        let risk = match progress.machines.iter().any(|machine| machine.joined) {
            true => "If it did join etcd, the cluster has one member fewer until its successor joins.",
            false => "If it did start etcd, it holds the only copy of the cluster's data, and that is lost.",
        };
        let command = format!("kubectl delete machine {} -n {}", machine.name, live.namespace());
        *message = format!("{message}{}`{command}`. {risk}", text::ONLY_DELETING);
    }
    let recheck_at = progress::silent_until(live).filter(|until| *until > state.now);
    change.and(scheduled(state, group)).and(Change { recheck_at, ..Change::default() })
}

/// A `rollout.after` is an unfinished edit until its time has come and its machines are replaced.
fn scheduled(state: &ClusterState<'_>, group: &MachineGroup) -> Change {
    let kind = state.settings.kinds().of(&group.live);
    let coming = kind.scheduled_restart(&group.live, state.now);
    let is_running = group.progress.rolling && group.mark().is_none() && kind.restart(&group.live).is_some();
    let owner = if group.is_in_topology { state.key.clone() } else { group.live.key() };
    let notice = coming.map(|at| {
        let machines = Count::exact(group.progress.machines.len() as u32);
        let message = format!("Cluster API will replace {machines} at {at}");
        let fix = format!("To call that off, remove {} in Git.", kind.restart_path(&group.live));
        Notice::new(NoticeKind::ScheduledRollout, group.live.key(), message, fix)
    });
    let edits = Vec::from_iter((coming.is_some() || is_running).then(|| (owner, ROLLOUT_AFTER.to_owned())));
    Change { recheck_at: coming, edits, ..Change::noting(notice) }
}

/// An outdated control-plane Machine without a Node. Upstream waits for it before it touches any other.
pub fn blocker(group: &MachineGroup) -> Option<&Machine> {
    let is_current = group.progress.role == Role::ControlPlane && capi::is_observed(&group.live) != Some(false);
    group.progress.machines.iter().find(|it| is_current && !it.up_to_date && !it.joined && !it.deleting)
}

/// Whether the control plane's next move is to remove a machine; only then does a mark help.
pub fn has_surplus(plane: &MachineGroup) -> bool {
    plane.progress.machines.len() >= plane.progress.replicas.unwrap_or(1) as usize + rebalance::max_surge(&plane.live)
}

/// A step for what the topology controller has yet to do, once none of its groups tells more.
pub fn topology_settling(state: &ClusterState<'_>) -> Change {
    let pending = state.topology_pending.as_ref().filter(|_| state.topology_groups().all(|it| it.progress.is_done()));
    let Some((live, pending)) = state.subject.as_ref().zip(pending) else { return Change::default() };
    let own =
        [state.mark().map(|mark| mark.since), topology::since(live), capi::created(live), fields::applied_at(live)];
    let since = state.topology_groups().map(|group| group.progress.last_progress).chain(own).flatten().max();
    settling(state, live.key(), since, pending.message.clone())
}

/// All that a cluster is doing by its own specs, whatever Git says.
pub fn underway(state: &ClusterState<'_>) -> Vec<Change> {
    let Some(cluster) = &state.subject else { return Vec::new() };
    let waiting = |object: Key, message: &str| settling(state, object, None, message.to_owned());
    let wants_plane = Topology::of(cluster).is_some() || refs::control_plane_of(cluster).is_some();
    let no_plane = wants_plane && state.control_plane.is_none();
    let mut changes = Vec::from_iter(no_plane.then(|| waiting(cluster.key(), "its control plane is not there")));
    changes.extend(state.groups().map(|group| follow(state, group)));
    changes.push(topology_settling(state).and(Change::noting(topology::held_pools(state))));
    changes.push(Change::noting(
        state.pools.values().filter_map(|it| built::before_in_place_edit(&state.members, &it.live)),
    ));
    changes.extend(
        state.control_plane.iter().map(|it| Change::noting(zones::zone_notices(cluster, &it.live, &it.progress))),
    );
    if let Some(site) = bastion::find(cluster, state.observed, &state.settings.bastions) {
        changes.push(Change::noting(site.warnings(cluster.name())));
        if site.cycle().is_some() {
            changes.push(waiting(site.live.key(), "its bastion is being recreated"));
        } else if site.phase() == Phase::Starting {
            changes.push(waiting(site.live.key(), "its bastion is starting"));
        }
    }
    changes
}
