//! The plan of a Cluster without a ClusterClass.

use capx_manifest::Object;

use super::bastion::unexplained;
use super::cluster::note_no_effect;
use super::draft::Draft;
use super::proposal::{Proposal, Replacement};
use super::versions::Upgrade;
use super::{bastion, order, proposal, templates, upkeep, versions};
use crate::model::copies::DerivedNames;
use crate::model::machine_group::{self, REPLICAS, Role, RolloutMark};
use crate::model::notice::RefusalKind;
use crate::model::refs::{self, BOOTSTRAP, INFRASTRUCTURE};
use crate::model::step::{Count, Step, StepKind, StepStatus, Wait};
use crate::model::value::fields;
use crate::model::{capi, keys};
use crate::observe::built;
use crate::observe::members::Members;
use crate::observe::progress::Progress;

pub fn plan(draft: &mut Draft<'_>, cluster: &Object, members: &Members<'_>) {
    let live = draft.subject.clone();
    let manifest = draft.manifest(cluster);
    if let Some(live) = &live {
        guard_foundations(draft, &manifest, live);
    }
    if let Some(stated) = refs::referent(&manifest, INFRASTRUCTURE).and_then(|key| draft.stated(&key)) {
        sync_infrastructure(draft, cluster.name(), stated);
    }
    // A new Cluster goes before its pools, which need it. An existing one goes last: its source marks it as adopted.
    let mut unwritten = Some(manifest);
    let create = |draft: &mut Draft<'_>, unwritten: &mut Option<Object>| {
        if let Some(manifest) = unwritten.take_if(|_| live.is_none()) {
            draft.sync(manifest, None);
        }
    };
    let is_settled = sync_holders(draft, cluster, members, |draft| create(draft, &mut unwritten));
    create(draft, &mut unwritten);
    for check in draft.rollout.spec.objects.iter().filter(|object| object.is(capi::CORE, capi::HEALTH_CHECK)) {
        draft.sync(draft.manifest(check), draft.live(check).as_ref());
    }
    if let Some(manifest) = unwritten {
        draft.sync(manifest, live.as_ref());
    }
    upkeep::remove_leftovers(draft, members, is_settled);
}

/// A second control plane would join the live load balancer, and a second network would strand every machine.
fn guard_foundations(draft: &mut Draft<'_>, manifest: &Object, live: &Object) {
    let is_provisioned = ["status.infrastructureReady", "status.initialization.infrastructureProvisioned"];
    let is_provisioned = is_provisioned.iter().any(|path| live.bool(path) == Some(true));
    for old in refs::references(live, live.namespace()) {
        let new = refs::referent(manifest, &old.slot);
        let exists = draft.observed.get(&old.key, None).is_some();
        if exists && new.as_ref() != Some(&old.key) && (new.is_some() || fields::owns(live, &old.field())) {
            let message = format!("{} would no longer name the running {} {}", old.field(), old.key.kind, old.key.name);
            let fix = "Cluster API cannot rename or swap it: keep its name.".to_owned();
            draft.refuse(RefusalKind::SwappedReference, live.key(), message, fix);
        } else if !exists && is_provisioned && new.as_ref() == Some(&old.key) {
            draft.ask_first(format!(
                "{} {} of this running Cluster is gone, and Git would create it anew",
                old.key.kind, old.key.name
            ));
        }
    }
}

pub fn sync_infrastructure(draft: &mut Draft<'_>, cluster: &str, stated: &Object) {
    let (mut manifest, live) = (draft.manifest(stated), draft.live(stated));
    let first_step = draft.steps.len();
    let explained = bastion::shape(draft, cluster, &mut manifest);
    let bastion_steps = draft.steps.split_off(first_step);
    draft.note_deletion(live.as_ref());
    if let Some(edit) = draft.edit(manifest, live.as_ref(), |_| {}) {
        let changes = unexplained(edit.changes(), &explained);
        draft.write(edit, changes);
    }
    draft.steps.extend(bastion_steps);
}

/// Plans the control plane and pools that Git states. Gives whether all of them are done.
pub fn sync_holders(
    draft: &mut Draft<'_>,
    cluster: &Object,
    members: &Members<'_>,
    mut before_pools: impl FnMut(&mut Draft<'_>),
) -> bool {
    let (proposals, explained) = propose(draft, cluster, members);
    let own_plane = proposals.iter().find(|proposal| proposal.role == Role::ControlPlane);
    let live_plane = match own_plane {
        Some(proposal) => proposal.live.clone(),
        None => {
            draft.subject.as_deref().and_then(refs::control_plane_of).and_then(|key| draft.observed.get(&key, None))
        }
    };
    let plane = live_plane.as_ref().map(|live| Progress::of(members, live, Role::ControlPlane, draft.context.now));

    if let Some(proposal) = own_plane.filter(|proposal| proposal.live.is_some()) {
        let from = plane.as_ref().and_then(|plane| plane.version.as_deref());
        let plane = live_plane.as_deref().zip(plane.as_ref());
        versions::check_control_plane(
            draft,
            members,
            &Upgrade { object: proposal.key(), from, to: proposal.version_after(), plane, is_chained: false },
        );
    }
    let plane_version = match own_plane {
        Some(proposal) => proposal.version_after(),
        None => cluster.str("spec.topology.version").or(plane.as_ref().and_then(|plane| plane.version.as_deref())),
    };
    for proposal in &proposals {
        if proposal.role != Role::ControlPlane {
            versions::check_pool(draft, proposal, plane_version);
        }
        ask_at_first_sight(draft, proposal);
    }

    let holds = order::holds(draft, cluster, &proposals, plane.as_ref());
    // The marks stay until the last holder is done, so that the cluster keeps its turn between two pools.
    let is_over = proposals.iter().all(|proposal| proposal.replacement.is_none() && !proposal.is_rolling());
    draft.underway |= !is_over && proposals.iter().any(|proposal| proposal.mark().is_some());
    for (proposal, hold) in proposals.iter().zip(holds) {
        if proposal.role != Role::ControlPlane {
            before_pools(draft);
        }
        emit(draft, members, proposal, hold, is_over, &explained);
    }
    let is_settled = proposals.iter().all(Proposal::is_done);
    if let Some((live, progress)) =
        live_plane.as_ref().zip(plane.as_ref()).filter(|_| own_plane.is_some_and(|it| it.replacement.is_none()))
    {
        upkeep::tend_control_plane(draft, members, cluster, live, progress, is_settled);
    }
    is_settled
}

/// Gives the proposals in their order, and the control plane's fields that a bastion's step explains.
fn propose(draft: &mut Draft<'_>, cluster: &Object, members: &Members<'_>) -> (Vec<Proposal>, Vec<String>) {
    let version = cluster.annotation(keys::VERSION);
    let holders = draft.rollout.spec.objects.iter().filter_map(|object| Some((object, Role::of(object)?)));
    let mut proposals: Vec<Proposal> =
        holders.map(|(stated, role)| Proposal::new(draft, members, stated, role, version)).collect();
    order::sort(&mut proposals);

    let mut own_names = Vec::new();
    let mut all_names = DerivedNames::default();
    for proposal in proposals.iter_mut().rev() {
        let mut names = DerivedNames::default();
        proposal.choose(draft, members, INFRASTRUCTURE, &mut names);
        all_names.extend(&names);
        own_names.push(names);
    }
    let mut explained = Vec::new();
    for (proposal, own) in proposals.iter_mut().zip(own_names.iter().rev()) {
        let mut names = all_names.clone();
        names.extend(own);
        proposal.choose(draft, members, BOOTSTRAP, &mut names);
        if proposal.role == Role::ControlPlane {
            explained = bastion::shape(draft, cluster.name(), &mut proposal.manifest);
        }
        proposal.assess(draft, members, &names);
    }
    (proposals, explained)
}

fn ask_at_first_sight(draft: &mut Draft<'_>, proposal: &Proposal) {
    let Some(live) = proposal.live.as_ref().filter(|live| !draft.manages(live)) else { return };
    let name = format!("{} {}", live.kind(), live.name());
    if let Some(Replacement { causes, machines }) = &proposal.replacement {
        let cause = causes.first().map(ToString::to_string).unwrap_or_default();
        draft.ask_first(format!("Git differs from what runs, and would replace {machines} of {name} ({cause})"));
    } else if let Some((old, new)) =
        machine_group::replicas(live).zip(machine_group::replicas(&proposal.after)).filter(|(old, new)| new < old)
    {
        draft.ask_first(format!("Git differs from what runs, and would shrink {name} from {old} to {new} machines"));
    }
}

/// Git's manifest with the live value in each field that would replace a machine, or add one that is about to be replaced.
fn withheld(proposal: &Proposal, live: &Object) -> Object {
    let mut manifest = proposal.manifest.clone();
    let mut paths = machine_group::machine_paths(&manifest, proposal.role);
    paths.extend(machine_group::machine_paths(live, proposal.role));
    if machine_group::replicas(&manifest) > machine_group::replicas(live) {
        paths.push(REPLICAS.to_owned());
    }
    paths.iter().for_each(|path| fields::withhold(&mut manifest, live, path));
    manifest.remove_annotation(keys::TEMPLATES);
    live.annotation(keys::TEMPLATES).inspect(|record| manifest.set_annotation(keys::TEMPLATES, *record));
    manifest
}

fn emit(
    draft: &mut Draft<'_>,
    members: &Members<'_>,
    proposal: &Proposal,
    hold: Option<Wait>,
    is_over: bool,
    explained: &[String],
) {
    let held = proposal.live.as_ref().filter(|_| hold.is_some());
    for choice in &proposal.choices {
        let is_due =
            held.is_none_or(|live| refs::references(live, live.namespace()).iter().any(|it| it.key == choice.key));
        templates::sync(draft, choice, is_due);
    }
    for edit in &proposal.referents {
        let fix = "The pool's provider decides whether instances are refreshed.";
        note_no_effect(draft, &edit.manifest.key(), &edit.changes(), fix);
        if held.is_none() {
            draft.write(edit.clone(), edit.changes());
        }
    }

    let started = proposal.replacement.as_ref().filter(|_| held.is_none());
    let mark =
        started.map(|it| RolloutMark::new(draft.context.now, &it.causes)).or(proposal.mark().filter(|_| !is_over));
    let manifest = held.map_or_else(|| proposal.manifest.clone(), |live| withheld(proposal, live));
    draft.note_deletion(proposal.live.as_ref());
    if let Some(edit) = proposal.edit(draft, members, manifest, mark.as_ref()) {
        let mut changes = unexplained(edit.changes(), explained);
        if started.is_some() {
            changes = unexplained(changes, &machine_group::machine_paths(&proposal.after, proposal.role));
        }
        draft.write(edit, changes);
    }
    match (&proposal.live, &proposal.replacement, &proposal.progress) {
        (Some(live), Some(replacement), Some(progress)) => {
            let mut step = Step::new(StepKind::ReplaceMachines, proposal.key(), StepStatus::held_by(hold.clone()));
            step.placement = upkeep::placement_after(draft, progress, &proposal.after, replacement.machines);
            draft.steps.push(step.with_changes(replacement.causes.clone()).with_machines(replacement.machines));
            let [old, new] = [live, &proposal.after].map(|it| it.get(REPLICAS).cloned().unwrap_or_default());
            if hold.is_some() && new.as_i64() > old.as_i64() {
                let change = crate::model::value::diff::FieldChange::new(REPLICAS, &old, &new);
                draft.steps.push(
                    Step::new(StepKind::Update, proposal.key(), StepStatus::held_by(hold)).with_changes(vec![change]),
                );
            }
        }
        (Some(live), None, Some(progress)) if !live.is_deleting() => {
            upkeep::follow(draft, live, progress);
            draft
                .notices
                .extend(built::before_in_place_edit(members, live).filter(|_| proposal.role == Role::Deployment));
        }
        _ => {
            let has_machines = refs::referent(&proposal.manifest, INFRASTRUCTURE).is_some();
            let created =
                draft.steps.last_mut().filter(|step| step.kind == StepKind::Create && step.object == proposal.key());
            let size: Option<Count> = has_machines.then(|| proposal::size(&proposal.manifest));
            created.into_iter().for_each(|step| step.machines = size);
        }
    }
}
