//! The one place that decides whether a change goes ahead, whichever command, kind of cluster or repair asks for it.

mod activity;
mod admission;
mod approval;
mod consent;
mod control;
mod demand;
pub mod fleet;
mod halt;
mod note;
mod order;
mod outcome;
mod permit;
mod queue;
mod retire;
pub mod scheduler;
mod soak;
mod turnstile;
mod upgrade_path;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::json;

use crate::change::protection::protections;
use crate::change::{Change, running_minor};
use crate::intent::Intent;
use crate::model::action::Action;
use crate::model::notice::{Notice, Refusal, RefusalKind};
use crate::model::seal::Provenance;
use crate::model::state::{Activity, State};
use crate::model::step::Step;
use crate::model::version::Minor;
use crate::model::wait::Wait;
use crate::model::{capi, edit, keys};
use crate::observe::ClusterState;
use activity::{Underway, activity};
use consent::{Consent, Questions};
use demand::Demand;
use fleet::{Fleet, Standing};
pub(crate) use halt::Halt;
use note::{Note, with_notes};
use order::Order;
pub use permit::{Permit, unused_copies};
pub use queue::Queued;
pub use retire::{deletes_on_removal, retire};
use soak::Soak;
use turnstile::Turnstile;

/// The gate's answer for one rollout.
pub(crate) struct Gated {
    /// In the order in which they happen, each going ahead or held with a reason.
    pub steps: Vec<Step>,
    pub writes: Vec<Permit>,
    pub notices: Vec<Notice>,
    pub refusals: Vec<Refusal>,
    pub halt: Option<Halt>,
    pub resume_token: Option<String>,
    pub recheck_at: Option<Timestamp>,
    pub needs_turn: bool,
    pub spends_resume: bool,
    pub unstarted: BTreeSet<String>,
    pub running_minor: Option<Minor>,
    pub standing: Standing,
}

pub(crate) fn gate(changes: &[Change], intent: &Intent<'_>, state: &ClusterState<'_>, fleet: &dyn Fleet) -> Gated {
    let consent = Consent { intent, state };
    let demand = Demand::of(changes, intent, state, fleet);
    let questions = Questions::of(changes, &demand.review.given_up, consent);
    let (mut outcome, mut turn) = Turnstile::run(changes, Order::new(changes, intent, state), &demand, &questions);
    outcome.refusals.splice(0..0, intent.refusals.iter().cloned());
    outcome.notices.splice(0..0, intent.notices.iter().cloned());
    // Where capx and a webhook refuse the same thing, capx knows the way out.
    outcome.refusals.sort_by_key(|refusal| refusal.kind == RefusalKind::Server);

    let halt = halt::halt(consent, &questions, &outcome.refusals);
    let is_stopped = halt.is_some() || !outcome.refusals.is_empty();
    if is_stopped {
        outcome.hold(&halt.as_ref().map_or(Wait::Fix, Halt::wait), None);
        turn.is_taken = false;
    } else if intent.subject.is_some_and(capi::is_paused)
        && state.subject.as_ref().is_some_and(|it| !capi::is_paused(it))
    {
        // A commit that pauses a Cluster must not start a rollout on its way there.
        outcome.hold(&Wait::Unpause, Some(&state.key));
    }
    outcome.writes.iter_mut().for_each(|write| demand.record_admission(write, turn.is_taken));

    let underway = Underway::of(changes, state, turn);
    let is_stuck = !outcome.refusals.is_empty()
        || questions.halting().is_some()
        || intent.rollout.provenance == Provenance::EditedByHand;
    let own_activity = activity(changes, turn, underway, halt.as_ref(), is_stuck);
    let rest = upgrade_path::rest(intent, state).filter(|_| intent.subject.is_some());
    let is_at_stop = rest.is_some();
    let activity = activity(changes, turn, underway, halt.as_ref(), is_stuck || is_at_stop);
    if let Some((steps, notice)) = rest {
        outcome.steps.extend(steps);
        outcome.notices.push(notice);
    }
    let control = &demand.control;
    // A command has only its own change, which says nothing of the cluster's.
    let is_whole_cluster = intent.subject.is_some();
    let soak = if is_whole_cluster { Soak::of(changes, activity, &control.policy, state) } else { Soak::default() };
    if is_whole_cluster {
        outcome.notices.extend(control.notices(&outcome.steps).into_iter().chain(soak.notice));
    }
    let is_over = own_activity == Activity::Idle && control.unstarted.parts.is_empty();
    let is_spent = is_whole_cluster && demand.is_whole && (control.approval.is_none() || is_over);
    let queued = demand.review.queued(questions.overrules() && !is_stopped);
    let records = changes.iter().flat_map(|change| &change.records).map(|(key, value)| Note::first(key, value.clone()));
    let notes = records.chain(soak.note).chain(is_spent.then(|| Note::later(keys::APPROVED, None))).collect();
    let writes = if is_stopped { Vec::new() } else { noted(outcome.writes, notes, state, queued.as_ref(), &questions) };
    let is_noted = writes.first().is_some_and(Permit::is_bookkeeping);
    let writes = protections_first(writes, intent, state, halt.as_ref());
    let acts = writes.iter().any(|write| !write.is_bookkeeping());
    let tokens: BTreeSet<&str> =
        questions.open_tokens().chain(halt.iter().filter_map(|it| it.token.as_deref())).collect();
    let deadlines = [underway.ends_at(), control.recheck_at(changes), soak.soaking.as_ref().and_then(|it| it.until)];
    let (edits, minor) = (demand.unfinished_edits(changes), intent.rollout.minor());
    let is_short_of = |running: &Minor| is_at_stop && own_activity != Activity::Idle && Some(*running) == minor;
    Gated {
        running_minor: running_minor(state).map(|it| if is_short_of(&it) { it.previous() } else { it }),
        resume_token: (!tokens.is_empty()).then(|| Vec::from_iter(tokens).join(",")),
        needs_turn: turn.is_taken && acts,
        spends_resume: questions.recreation.is_some() && acts,
        standing: Standing {
            activity,
            soaking: soak.soaking,
            upgrade: minor.filter(|_| is_at_stop || edits.iter().any(|it| edit::overlaps(&it.field, edit::VERSION))),
            edits,
            asked: demand.asked(turn.wants_turn),
            unwritten: queued
                .filter(|it| !is_noted && state.subject.as_deref().and_then(Queued::of).as_ref() != Some(it)),
        },
        steps: outcome.steps,
        notices: outcome.notices,
        refusals: outcome.refusals,
        recheck_at: outcome.recheck_at.into_iter().chain(deadlines.into_iter().flatten()).min(),
        unstarted: control.unstarted.parts.clone(),
        writes,
        halt,
    }
}

fn noted(
    mut writes: Vec<Action>,
    mut notes: Vec<Note>,
    state: &ClusterState<'_>,
    queued: Option<&Queued>,
    questions: &Questions,
) -> Vec<Permit> {
    notes.push(Note::later(keys::QUEUED, queued.map(|it| json!(it).to_string())));
    // An answer is spent before it is acted on, so a crash in between can only lead to asking again.
    if let Some(token) = questions.spent() {
        notes.push(Note::later(keys::ANSWERED, Some(token.clone())));
        writes.retain(|write| questions.recreation.is_some() && write.key() != state.key);
    }
    with_notes(writes, notes, state)
}

/// An engine may prune at any moment, so protection comes before everything, and despite any hold.
fn protections_first(
    writes: Vec<Permit>,
    intent: &Intent<'_>,
    state: &ClusterState<'_>,
    halt: Option<&Halt>,
) -> Vec<Permit> {
    let is_trusted = intent.subject.is_some()
        && !intent.holds_foreign_object
        && halt.is_none_or(|it| !matches!(it.state, State::Deleting | State::Waiting));
    let protections = if is_trusted { protections(intent.rollout, state.observed) } else { Vec::new() };
    if protections.is_empty() { writes } else { protections.into_iter().map(Permit::bookkeeping).collect() }
}
