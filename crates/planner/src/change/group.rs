//! The change to one control plane or pool, with the lesser ones to make while it is held.

use capx_manifest::Object;

use super::apply::{no_effect, unexplained};
use super::bastion::BastionMove;
use super::counting::Replacement;
use super::following::{deletion_of, follow, marked_edits};
use super::proposal::Proposal;
use super::{Basis, Change, Place, Question, QuestionKind, control_plane, templates};
use crate::model::count::Count;
use crate::model::keys;
use crate::model::machine_group::{self, REPLICAS, Role, RolloutMark};
use crate::model::refs::{self, INFRASTRUCTURE};
use crate::model::step::Step;
use crate::model::value::fields;
use crate::model::version::Minor;
use crate::observe::built;

/// Which parts of Git's edit a write carries. The rest keep their live values.
#[derive(Clone, Copy)]
struct Parts {
    bastion: bool,
    schedule: bool,
    machines: bool,
    growth: bool,
    shrinkage: bool,
}

struct Writer<'a> {
    basis: Basis<'a>,
    proposal: &'a Proposal<'a>,
    bastion: &'a BastionMove<'a>,
    /// One for each of the proposal's choices.
    templates: Vec<Change>,
    /// Whether the whole cluster's rollout is over, so that the marks can go.
    is_over: bool,
}

pub fn change(basis: Basis<'_>, proposal: &Proposal<'_>, bastion: &BastionMove<'_>, is_over: bool) -> Change {
    let templates = proposal.choices.iter().map(|choice| templates::sync(basis, choice)).collect();
    let writer = Writer { basis, proposal, bastion, templates, is_over };
    let grows =
        proposal.live().is_some_and(|live| machine_group::replicas(&proposal.after) > machine_group::replicas(live));
    let replaces = proposal.replacement.is_some();

    // Each level drops the part that is gated on the narrowest terms.
    let mut parts = Parts { bastion: true, schedule: true, machines: true, growth: true, shrinkage: true };
    let mut levels = vec![
        writer.level(parts).and(first_sight(basis, proposal)).and(lost_edit(proposal)).and(proposal.checks.clone()),
    ];
    type Drop = fn(&mut Parts);
    let asks_to_shrink = basis.intent.needs_approvals() && shrinkage(proposal).is_some();
    let is_fix = replaces && proposal.group.is_some_and(|group| group.has_started());
    let drops: [(bool, Drop); 6] = [
        (bastion.starts(), |parts| parts.bastion = false),
        (proposal.schedule.is_some(), |parts| parts.schedule = false),
        (asks_to_shrink && is_fix, |parts| parts.shrinkage = false),
        (replaces, |parts| (parts.machines, parts.shrinkage) = (false, true)),
        (replaces && grows, |parts| parts.growth = false),
        (asks_to_shrink, |parts| parts.shrinkage = false),
    ];
    for (_, drop_part) in drops.into_iter().filter(|(applies, _)| *applies) {
        drop_part(&mut parts);
        let level = writer.level(parts);
        levels.push(if grows && parts.growth && !parts.machines {
            Change { place: Place::Growth, ..level }
        } else {
            level
        });
    }
    levels.into_iter().rev().reduce(|lesser, level| level.or_else(lesser)).unwrap_or_default()
}

impl Writer<'_> {
    fn level(&self, parts: Parts) -> Change {
        let Self { basis, proposal, .. } = *self;
        let replacement = proposal.replacement.as_ref().filter(|_| parts.machines);
        let schedule = proposal.schedule.as_ref().filter(|_| parts.schedule);
        let starts_bastion = parts.bastion && self.bastion.starts();
        let is_pool = proposal.role != Role::ControlPlane;
        let terms = Change {
            place: match is_pool && (replacement.is_some() || schedule.is_some()) {
                true => Place::Pool {
                    key: proposal.key(),
                    is_urgent: machine_group::is_urgent(&proposal.manifest),
                    version: proposal.version_after().and_then(Minor::of),
                },
                false => Place::Anywhere,
            },
            has_started: schedule.is_none()
                && !starts_bastion
                && (replacement.is_none() || proposal.group.is_some_and(|group| group.has_started())),
            scheduled_for: proposal
                .kind
                .restart(&proposal.after)
                .filter(|_| schedule.is_some() && replacement.is_none() && !starts_bastion),
            schedules: Vec::from_iter(schedule.and(proposal.kind.restart(&proposal.after))),
            is_requested: starts_bastion && self.bastion.is_requested() && replacement.or(schedule).is_none(),
            disturbs_control_plane: !is_pool && proposal.is_disturbed(),
            is_underway: proposal.mark().is_some() && proposal.is_rolling(),
            ..Change::default()
        };
        let steps = replacement.into_iter().chain(schedule).map(|replacement| self.replacing(replacement));
        terms
            .and(self.bastion.change(parts.bastion))
            .and(self.templates(parts))
            .and(deletion_of(basis.state, proposal.live()))
            .and(self.write(parts, replacement))
            .and(steps.collect())
            .and(self.progress())
    }

    fn templates(&self, parts: Parts) -> Change {
        let proposal = self.proposal;
        let in_use = proposal.live().map(|live| refs::references(live, live.namespace())).unwrap_or_default();
        let due = proposal.choices.iter().zip(&self.templates).map(|(choice, change)| {
            let is_due = parts.machines || in_use.iter().any(|reference| reference.key == choice.key);
            if is_due { change.clone() } else { change.clone().checked_only() }
        });
        let referents = proposal.referents.iter().map(|apply| {
            let fix = "The pool's provider decides whether instances are refreshed.";
            let notice = Change::noting(no_effect(apply.manifest.key(), &apply.changes(), fix));
            if parts.machines { notice.and(apply.clone().into_change()) } else { notice }
        });
        due.chain(referents).collect()
    }

    fn write(&self, parts: Parts, replacement: Option<&Replacement>) -> Change {
        let Self { basis, proposal, .. } = *self;
        let mut manifest = proposal.manifest.clone();
        if let Some(live) = proposal.live() {
            withhold(&mut manifest, live, proposal, parts);
        }
        if !parts.bastion {
            self.bastion.withhold(&mut manifest);
        }
        let started = replacement.map(|it| RolloutMark::new(basis.state.now, &it.causes));
        let mark = started.or(proposal.mark().filter(|_| !self.is_over));
        let Some(apply) = proposal.apply(basis, manifest, mark.as_ref()) else { return Change::default() };

        let mut explained = self.bastion.explained();
        if replacement.is_some() {
            explained.extend(proposal.kind.machine_paths(&proposal.after, proposal.role));
        } else if proposal.schedule.is_some() {
            explained.extend(proposal.kind.restart_paths().map(str::to_owned));
        }
        let has_machines = refs::referent(&proposal.manifest, INFRASTRUCTURE).is_some();
        let machines = (proposal.group.is_none() && has_machines).then(|| machine_group::size(&proposal.manifest));
        let removes =
            shrinkage(proposal).filter(|_| has_machines && parts.shrinkage).map(|(old, new)| Count::exact(old - new));
        let changes = unexplained(apply.changes(), &explained);
        let mut change = apply.telling(changes);
        change.steps.iter_mut().for_each(|step| (step.machines, step.removes) = (machines, removes));
        change
    }

    fn replacing(&self, replacement: &Replacement) -> Change {
        let (key, proposal) = (self.proposal.key(), self.proposal);
        let placement = |plane| {
            control_plane::placement_after(self.basis.state, plane, &proposal.after, replacement.machines.count)
        };
        let step = Step { placement: proposal.group.and_then(placement), ..replacement.step(key.clone()) };
        Change::showing(step).editing(&key, &replacement.causes)
    }

    fn progress(&self) -> Change {
        let (state, proposal) = (self.basis.state, self.proposal);
        let Some(group) = proposal.group.filter(|group| !group.live.is_deleting()) else { return Change::default() };
        let unfinished = marked_edits(&proposal.key(), group.mark().filter(|_| group.progress.rolling));
        if proposal.replacement.is_some() {
            return unfinished;
        }
        let outdated =
            (proposal.role == Role::Deployment).then(|| built::before_in_place_edit(&state.members, &group.live));
        unfinished.and(follow(state, group)).and(Change::noting(outdated.flatten()))
    }
}

/// Puts the live value in each field of the parts that wait.
fn withhold(manifest: &mut Object, live: &Object, proposal: &Proposal<'_>, parts: Parts) {
    let mut paths = Vec::new();
    if !parts.schedule {
        paths.extend(proposal.kind.restart_paths().map(str::to_owned));
    }
    if !parts.machines {
        paths
            .extend([&*manifest, live].into_iter().flat_map(|group| proposal.kind.machine_paths(group, proposal.role)));
        manifest.remove_annotation(keys::TEMPLATES);
        live.annotation(keys::TEMPLATES).inspect(|record| manifest.set_annotation(keys::TEMPLATES, *record));
    }
    if !parts.growth || !parts.shrinkage {
        paths.push(REPLICAS.to_owned());
    }
    paths.iter().for_each(|path| fields::withhold(manifest, live, path));
}

fn shrinkage(proposal: &Proposal<'_>) -> Option<(u32, u32)> {
    machine_group::replicas(proposal.live()?)
        .zip(machine_group::replicas(&proposal.after))
        .filter(|(old, new)| new < old)
}

fn first_sight(basis: Basis<'_>, proposal: &Proposal<'_>) -> Change {
    let Some(live) = proposal.live().filter(|live| !basis.intent.manages(live)) else { return Change::default() };
    let name = format!("{} {}", live.kind(), live.name());
    let loss = match proposal.replacement.as_ref().or(proposal.schedule.as_ref()) {
        Some(Replacement { causes, machines }) => Some(format!(
            "replace {} of {name} ({})",
            machines.count,
            causes.first().map(ToString::to_string).unwrap_or_default()
        )),
        None => shrinkage(proposal).map(|(old, new)| format!("shrink {name} from {old} to {new} machines")),
    };
    let ask =
        |loss| Question::about(QuestionKind::FirstSight, live, format!("Git differs from what runs, and would {loss}"));
    Change::asking(loss.map(ask))
}

fn lost_edit(proposal: &Proposal<'_>) -> Change {
    let question = |it: &Replacement| {
        Some(Question::of_lost_edit(proposal.live()?, &proposal.lost_edit()?, &it.step(proposal.key())))
    };
    Change::asking(proposal.replacement.as_ref().and_then(question))
}
