//! Which machines of a plain control plane or pool a proposal outdates, and why.

use capx_manifest::{Key, Object};
use jiff::Timestamp;

use super::counting::{self, Replacement};
use super::proposal::Proposal;
use super::{Basis, templates, versions};
use crate::model::capi;
use crate::model::count::{BlindSpot, Count};
use crate::model::machine_group::{self, Build, Role};
use crate::model::value::diff::{self, FieldChange};
use crate::model::value::meaning;
use crate::observe::causes::template_changes;
use crate::observe::progress::is_built_from;

pub fn replacement(basis: Basis<'_>, proposal: &Proposal<'_>) -> Option<Replacement> {
    let (state, group, role) = (basis.state, proposal.group?, proposal.role);
    let (members, live, after) = (&state.members, &*group.live, &*proposal.after);
    let (old, new) = (members.build(live, role), members.build(after, role));
    let restart = proposal.kind.restart(after).filter(|after| *after <= state.now);
    let mut machines = members.machines_of(live, role);
    machines.retain(|machine| !machine.is_deleting() && role != Role::MachinePool);
    let kept = machines.iter().filter(|it| is_built_from(members, it, role, &new, restart)).count() as u32;
    let count = |kept: u32| match machines.len() as u32 {
        _ if new.infrastructure.is_none() => Count::exact(0),
        0 => by_size(live, after),
        all => Count::exact(all.min(machine_group::replicas(after).unwrap_or(1)).saturating_sub(kept)),
    };

    let in_place = proposal.kind.version.in_place_when.holds(after);
    let version =
        Replacement::of(Vec::from_iter(old.version_change(&new)), if in_place { Count::exact(0) } else { count(kept) });
    let is_unsure = versions::may_not_run(basis, old.version.as_deref(), new.version.as_deref());
    let own = match role {
        Role::ControlPlane => {
            let own = counting::of_control_plane(state.settings.kinds(), [live, after], meaning::of_config, count(0));
            own.map(|it| it.doubted((group.progress.outdated() > 0).then_some(BlindSpot::MidRollout)))
        }
        _ => Replacement::of(old.field_changes(&new), count(kept)),
    };
    let predates = |machine: &&Object| !is_built_from(members, machine, role, &old, restart);
    let restarts = is_new(restart, proposal, live) && (machines.is_empty() || machines.iter().any(predates));
    Replacement::together([
        version.map(|it| it.doubted(is_unsure.then_some(BlindSpot::RunningVersion))),
        of_templates(basis, proposal, [&old, &new], count(kept)),
        own,
        Replacement::of(Vec::from_iter(restarts.then(|| restart_cause(proposal, live))), count(kept)),
        Replacement::of(of_referents(basis, proposal), count(0)),
    ])
}

/// Every machine that there is by then goes, one that this same commit builds too.
pub fn schedule(basis: Basis<'_>, proposal: &Proposal<'_>) -> Option<Replacement> {
    let live = proposal.live()?;
    let coming = proposal.kind.scheduled_restart(&proposal.after, basis.state.now);
    let cause = is_new(coming, proposal, live).then(|| restart_cause(proposal, live));
    Replacement::of(Vec::from_iter(cause), machine_group::size(&proposal.after))
}

fn is_new(restart: Option<Timestamp>, proposal: &Proposal<'_>, live: &Object) -> bool {
    restart.is_some() && restart != proposal.kind.restart(live)
}

fn restart_cause(proposal: &Proposal<'_>, live: &Object) -> FieldChange {
    let path = proposal.kind.restart_path(&proposal.after);
    let [old, new] = [live, &proposal.after].map(|it| it.get(path).cloned().unwrap_or_default());
    FieldChange::new(path, &old, &new)
}

fn of_templates(
    basis: Basis<'_>,
    proposal: &Proposal<'_>,
    [old, new]: [&Build; 2],
    count: Count,
) -> Option<Replacement> {
    let (mut is_converted, mut is_compared) = (false, false);
    let causes = old.template_changes(new, |old: &Key, new: &Key| {
        let explained = match proposal.choices.iter().find(|choice| choice.key == *new) {
            Some(choice) => templates::explain(basis, old, choice),
            None => {
                let [old, new] = [old, new].map(|key| basis.state.observed.get(key, None));
                Some(old.zip(new).map(|(old, new)| template_changes(&old, &new)).unwrap_or_default())
            }
        };
        *if explained.is_some() { &mut is_compared } else { &mut is_converted } = true;
        explained.unwrap_or_default()
    });
    Replacement::of(causes, count).map(|it| it.doubted((is_converted && !is_compared).then_some(BlindSpot::Conversion)))
}

fn of_referents(basis: Basis<'_>, proposal: &Proposal<'_>) -> Vec<FieldChange> {
    let of_referent = |apply: &super::apply::Apply| {
        let (kind, mut changes) = (basis.state.settings.kinds().of(&apply.manifest), apply.changes());
        changes.retain(|change| !change.path.starts_with("metadata") && !kind.spares_machines(change));
        diff::within(apply.manifest.kind(), apply.manifest.name(), changes)
    };
    proposal.referents.iter().flat_map(of_referent).collect()
}

/// For a group that has no Machines to count. A MachinePool may report fewer than its provider runs.
fn by_size(live: &Object, after: &Object) -> Count {
    let Some(status) = live.get("status") else { return machine_group::size(live).kept_at(machine_group::size(after)) };
    let reported = status["replicas"].as_u64().and_then(|it| u32::try_from(it).ok()).unwrap_or(0);
    let stated = if live.kind() == capi::MACHINE_POOL { machine_group::replicas(live).unwrap_or(1) } else { 0 };
    let now = Count::exact(reported.max(stated));
    if capi::is_autoscaled(after) { now } else { now.kept_at(machine_group::size(after)) }
}
