//! What capx does to a control plane between edits: freeing it from a machine that never joined, and evening its zones.

use capx_manifest::{Key, Object};
use serde_json::json;

use super::following::{blocker, has_surplus};
use super::{Basis, Change};
use crate::model::action::Action;
use crate::model::count::{Certainty, Count};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::placement::{self, Placed, Spread};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::{capi, keys, machine_group, providers};
use crate::observe::progress::Machine;
use crate::observe::rebalance::{self, NoRebalance, Rebalance, Record};
use crate::observe::zones::zone_notices;
use crate::observe::{ClusterState, MachineGroup};

/// The value of `delete-machine` that tells capx's mark from a user's.
const OWN_MARK: &str = "capx";

/// For a control plane that has Git's spec. `is_settled` tells whether the whole cluster is done, with nothing to write.
pub fn repairs(basis: Basis<'_>, stated: &Object, plane: &MachineGroup, is_settled: bool) -> Vec<Change> {
    let state = basis.state;
    let mut changes = vec![free(state, plane)];
    if let Some(cluster) = &state.subject {
        let record = Record::of(&plane.live).filter(|record| record.unconfirmed.is_some());
        let is_underway = record.is_some() && plane.progress.rolling;
        changes.push(Change { is_underway, ..Change::noting(zone_notices(cluster, &plane.live, &plane.progress)) });
        if is_settled && plane.progress.is_done() {
            changes.extend(even_out(state, cluster, plane, record, capi::is_enabled(stated, keys::REBALANCE)));
        }
    }
    changes
}

fn free(state: &ClusterState<'_>, plane: &MachineGroup) -> Change {
    let live =
        |it: &Machine| state.observed.get(&Key::new(capi::CORE, capi::MACHINE, &state.key.namespace, &it.name), None);
    let mark = |live, value: Option<&str>| {
        Change::writing(Action::Patch {
            live,
            patch: json!({"metadata": {"annotations": {capi::DELETE_MACHINE: value}}}),
        })
    };
    let stuck = blocker(plane).filter(|machine| !machine.marked && has_surplus(plane)).and_then(live).map(|machine| {
        Change::showing(Step::new(StepKind::FreeControlPlane, machine.key(), StepStatus::Ready))
            .and(mark(machine, Some(OWN_MARK)))
    });
    // A revert can make a marked machine right again, and upstream would still take it first.
    let is_current = capi::is_observed(&plane.live) != Some(false);
    let spared = plane.progress.machines.iter().filter(|it| is_current && it.marked && it.up_to_date && !it.deleting);
    let spared = spared.filter_map(live).filter(|machine| machine.annotation(capi::DELETE_MACHINE) == Some(OWN_MARK));
    stuck.into_iter().chain(spared.map(|machine| mark(machine, None))).collect()
}

fn even_out(
    state: &ClusterState<'_>,
    cluster: &Object,
    plane: &MachineGroup,
    record: Option<Record>,
    is_wanted: bool,
) -> Option<Change> {
    let was_tried =
        record.as_ref().is_some_and(|it| it.unconfirmed == Some(rebalance::circumstances(cluster, &plane.progress)));
    let why_not = match (rebalance::propose(cluster, &plane.live, &plane.progress, state.now), record) {
        (Err(NoRebalance::Even), Some(record)) => {
            let mut patch = Object::default();
            Record { unconfirmed: None, ..record }.put(&mut patch);
            return Some(Change::writing(Action::Patch { live: plane.live.clone(), patch: patch.0 }));
        }
        (Err(NoRebalance::Even | NoRebalance::NoDomains), _) => return None,
        _ if !is_wanted => return None,
        (Err(reason), _) => reason.to_string(),
        (Ok(_), _) if was_tried => {
            "the last rebalance did not even out its zones, and capx does not repeat one by itself".to_owned()
        }
        (Ok(proposed), _) => return Some(requested_rebalance(cluster, plane, &proposed)),
    };
    let (message, fix) =
        (format!("it is not rebalanced: {why_not}"), "`kubectl capx rebalance` tries once more.".to_owned());
    Some(Change::noting([Notice::new(NoticeKind::NotRebalanced, plane.live.key(), message, fix)]))
}

pub fn requested_rebalance(cluster: &Object, plane: &MachineGroup, proposed: &Rebalance) -> Change {
    let step = Step::new(StepKind::Rebalance, plane.live.key(), StepStatus::Ready);
    let step = Step {
        placement: Some(proposed.to.clone()),
        ..step.with_machines(Count::exact(proposed.machines.len() as u32))
    };
    Change::showing(step).and(Change::writing(proposed.action(cluster, &plane.live, &plane.progress)))
}

/// Where a control plane's machines end up when all of them are replaced.
pub fn placement_after(
    state: &ClusterState<'_>,
    plane: &MachineGroup,
    after: &Object,
    machines: Count,
) -> Option<Spread> {
    let progress = &plane.progress;
    let replicas = machine_group::replicas(after).unwrap_or(1);
    let replaces_all =
        machines.certainty == Certainty::Exact && machines.count >= replicas.min(progress.machines.len() as u32);
    if !replaces_all || after.kind() != providers::KUBEADM_CONTROL_PLANE {
        return None;
    }
    let placed: Vec<Placed<'_>> =
        progress.machines.iter().map(|it| Placed { domain: it.failure_domain.as_deref(), outdated: true }).collect();
    placement::outcomes(&placement::domains(state.subject.as_ref()?), &placed, replicas).pop_first()
}
