//! What capx does between edits: following a rollout, freeing and rebalancing a control plane, removing leftovers.

use std::sync::Arc;

use capx_manifest::{Key, Object};
use serde_json::json;

use super::draft::Draft;
use super::proposal;
use crate::model::action::Action;
use crate::model::machine_group::{self, Role, RolloutMark};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::placement::{self, Placed, Spread};
use crate::model::step::{Certainty, Count, Step, StepKind, StepStatus, Wait};
use crate::model::{capi, keys, providers, rollout};
use crate::observe::cluster_state::zone_notices;
use crate::observe::members::Members;
use crate::observe::progress::{Machine, Progress};
use crate::observe::rebalance::{self, NoRebalance, Record};

/// The value of `delete-machine` that tells capx's mark from a user's.
const OWN_MARK: &str = "capx";

/// A step for a holder that has Git's spec and is not done.
pub fn follow(draft: &mut Draft<'_>, live: &Object, progress: &Progress) {
    let Some(pending) = &progress.pending else { return };
    let mut status = draft.status_since(progress.last_progress, pending.clone());
    if let (StepStatus::Stalled { message }, Some(machine)) =
        (&mut status, blocker(live, progress).filter(|_| !has_surplus(live, progress)))
    {
        let risk = match progress.machines.iter().any(|machine| machine.joined) {
            true => "If it did join etcd, the cluster has one member fewer until its successor joins.",
            false => "If it did start etcd, it holds the only copy of the cluster's data, and that is lost.",
        };
        let command = format!("kubectl delete machine {} -n {}", machine.name, live.namespace());
        *message = format!("{message}. Only deleting it frees the control plane: `{command}`. {risk}");
    }
    let step = match progress.rolling {
        true => Step::new(StepKind::ReplaceMachines, live.key(), status)
            .with_machines(Count::exact((progress.outdated() as u32).min(progress.replicas.unwrap_or(u32::MAX))))
            .with_changes(RolloutMark::of(live).map(|mark| mark.causes).unwrap_or_default()),
        false => Step::new(StepKind::Settle, live.key(), status),
    };
    draft.steps.push(step);
}

/// An outdated control-plane Machine without a Node. Upstream waits for it before it touches any other.
fn blocker<'a>(live: &Object, progress: &'a Progress) -> Option<&'a Machine> {
    let is_current = progress.role == Role::ControlPlane && capi::is_observed(live) != Some(false);
    progress.machines.iter().find(|machine| is_current && !machine.up_to_date && !machine.joined && !machine.deleting)
}

/// Whether the control plane's next move is to remove a machine; only then does a mark help.
fn has_surplus(live: &Object, progress: &Progress) -> bool {
    progress.machines.len() >= progress.replicas.unwrap_or(1) as usize + rebalance::max_surge(live)
}

/// For a control plane that has Git's spec. `is_settled` tells whether the rest of the cluster is done.
pub fn tend_control_plane(
    draft: &mut Draft<'_>,
    members: &Members<'_>,
    cluster: &Object,
    live: &Arc<Object>,
    progress: &Progress,
    is_settled: bool,
) {
    let stuck = blocker(live, progress).filter(|machine| !machine.marked && has_surplus(live, progress));
    let key = |machine: &Machine| Key::new(capi::CORE, capi::MACHINE, &members.cluster.namespace, &machine.name);
    if let Some(machine) = stuck.and_then(|machine| draft.observed.get(&key(machine), None)) {
        draft.steps.push(Step::new(StepKind::FreeControlPlane, machine.key(), StepStatus::Ready));
        let patch = json!({"metadata": {"annotations": {capi::DELETE_MACHINE: OWN_MARK}}});
        draft.actions.push(Action::Patch { live: machine, patch });
    }
    // A revert can make a marked machine right again, and upstream would still take it first.
    let spared = progress.machines.iter().filter(|it| it.marked && it.up_to_date && !it.deleting);
    for machine in spared.filter_map(|machine| draft.observed.get(&key(machine), None)) {
        if machine.annotation(capi::DELETE_MACHINE) == Some(OWN_MARK) && capi::is_observed(live) != Some(false) {
            let patch = json!({"metadata": {"annotations": {capi::DELETE_MACHINE: null}}});
            draft.actions.push(Action::Patch { live: machine, patch });
        }
    }
    let Some(live_cluster) = draft.subject.clone() else { return };
    draft.notices.extend(zone_notices(&live_cluster, live, progress));
    draft.recheck(machine_group::rollout_after(live));
    let record = Record::of(live).filter(|record| record.unconfirmed.is_some());
    draft.underway |= record.is_some() && progress.rolling;
    if !is_settled || !progress.is_done() || draft.actions.iter().any(|action| action.key() == live.key()) {
        return;
    }
    let is_wanted = capi::is_enabled(cluster, keys::REBALANCE);
    let was_tried =
        record.as_ref().is_some_and(|it| it.unconfirmed == Some(rebalance::circumstances(&live_cluster, progress)));
    let why_not = match (rebalance::propose(&live_cluster, live, progress, draft.context.now), record) {
        (Err(NoRebalance::Even), Some(record)) => {
            let mut patch = Object::default();
            Record { unconfirmed: None, ..record }.put(&mut patch);
            return draft.actions.push(Action::Patch { live: live.clone(), patch: patch.0 });
        }
        (Err(NoRebalance::Even | NoRebalance::NoDomains), _) => return,
        _ if !is_wanted => return,
        (Err(reason), _) => reason.to_string(),
        (Ok(_), _) if was_tried => "the last rebalance did not even it out, and capx does not try twice".to_owned(),
        (Ok(proposed), _) => {
            let wait = draft.take_turn();
            if wait.is_none() {
                draft.actions.push(proposed.action(&live_cluster, live, progress));
            }
            let step = Step::new(StepKind::Rebalance, live.key(), StepStatus::held_by(wait));
            return draft.steps.push(Step {
                placement: Some(proposed.to),
                ..step.with_machines(Count::exact(proposed.machines.len() as u32))
            });
        }
    };
    let fix = "`kubectl capx rebalance` tries once more.".to_owned();
    draft.notices.push(Notice::new(
        NoticeKind::NotRebalanced,
        live.key(),
        format!("it is not rebalanced: {why_not}"),
        fix,
    ));
}

/// Where a control plane's machines end up when all of them are replaced.
pub fn placement_after(draft: &Draft<'_>, progress: &Progress, after: &Object, machines: Count) -> Option<Spread> {
    let replicas = machine_group::replicas(after).unwrap_or(1);
    let replaces_all =
        machines.certainty == Certainty::Exact && machines.count >= replicas.min(progress.machines.len() as u32);
    if !replaces_all || !providers::control_plane(after.kind()).places_like_kubeadm {
        return None;
    }
    let placed: Vec<Placed<'_>> =
        progress.machines.iter().map(|it| Placed { domain: it.failure_domain.as_deref(), outdated: true }).collect();
    placement::outcomes(&placement::domains(draft.subject.as_ref()?), &placed, replicas).pop_first()
}

/// Deletes the pools and health checks that this source once applied and now lacks.
pub fn remove_leftovers(draft: &mut Draft<'_>, members: &Members<'_>, is_settled: bool) {
    let is_due = is_settled && draft.actions.is_empty();
    for live in capi::DEPENDENTS.iter().flat_map(|kind| members.of_kind(kind)) {
        let Some(source) = live.annotation(keys::SOURCE) else { continue };
        if draft.stated(&live.key()).is_some() || capi::is_topology_owned(&live) {
            continue;
        }
        let is_same_reading = source == draft.source() && source != rollout::STDIN_SOURCE;
        if !(is_same_reading || (draft.context.settings.prune && draft.manages(&live))) {
            let message = format!("these manifests lack it, but it came from {source}, so it stays");
            let fix = if draft.manages(&live) {
                "Apply with --prune to delete it."
            } else {
                "Add it to Git, or delete it by hand."
            };
            draft.notices.push(Notice::new(NoticeKind::Leftover, live.key(), message, fix.into()));
            continue;
        }
        let status = match live.is_deleting() {
            true => draft.status_since(capi::time(&live, "metadata.deletionTimestamp"), "it is being deleted".into()),
            false => StepStatus::held_by((!is_due).then_some(Wait::RestOfRollout)),
        };
        let machines = Role::of(&live).map(|_| match live.get("status") {
            Some(_) => Count::exact(machine_group::replicas(&live).unwrap_or(0)),
            None => proposal::size(&live),
        });
        draft.steps.push(Step { machines, ..Step::new(StepKind::Delete, live.key(), status.clone()) });
        if status == StepStatus::Ready {
            draft.actions.push(Action::Delete { live });
        }
    }
}
