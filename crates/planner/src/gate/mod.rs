//! The one place that decides whether a change goes ahead, whichever command, kind of cluster or repair asks for it.

mod activity;
mod admission;
mod consent;
mod demand;
pub mod fleet;
mod halt;
mod order;
mod outcome;
mod permit;
mod queue;
mod retire;
pub mod scheduler;
mod turnstile;

use std::collections::BTreeSet;

use capx_manifest::Object;
use jiff::Timestamp;
use serde_json::json;

use crate::change::Change;
use crate::change::protection::protections;
use crate::intent::Intent;
use crate::model::action::Action;
use crate::model::notice::{Notice, Refusal, RefusalKind};
use crate::model::seal::Provenance;
use crate::model::state::State;
use crate::model::step::Step;
use crate::model::wait::Wait;
use crate::model::{capi, keys};
use crate::observe::ClusterState;
use activity::{Underway, activity};
use consent::{Consent, Questions};
use demand::Demand;
use fleet::{Fleet, Standing};
pub(crate) use halt::Halt;
use order::Order;
pub use permit::{Permit, unused_copies};
pub use queue::Queued;
pub use retire::{deletes_on_removal, retire};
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

    let queued = demand.review.queued(questions.overrules() && !is_stopped);
    let writes = if is_stopped { Vec::new() } else { with_note(outcome.writes, state, queued.as_ref(), &questions) };
    let is_noted = writes.first().is_some_and(Permit::is_bookkeeping);
    let writes = protections_first(writes, intent, state, halt.as_ref());
    let acts = writes.iter().any(|write| !write.is_bookkeeping());
    let tokens: BTreeSet<&str> =
        questions.open_tokens().chain(halt.iter().filter_map(|it| it.token.as_deref())).collect();
    let underway = Underway::of(changes, state, turn);
    let is_stuck = !outcome.refusals.is_empty()
        || questions.halting().is_some()
        || intent.rollout.provenance == Provenance::EditedByHand;
    Gated {
        resume_token: (!tokens.is_empty()).then(|| Vec::from_iter(tokens).join(",")),
        needs_turn: turn.is_taken && acts,
        spends_resume: questions.recreation.is_some() && acts,
        standing: Standing {
            activity: activity(changes, turn, underway, halt.as_ref(), is_stuck),
            edits: demand.unfinished_edits(changes),
            asked: demand.asked(),
            unwritten: queued
                .filter(|it| !is_noted && state.subject.as_deref().and_then(Queued::of).as_ref() != Some(it)),
        },
        steps: outcome.steps,
        notices: outcome.notices,
        refusals: outcome.refusals,
        recheck_at: outcome.recheck_at.into_iter().chain(underway.ends_at()).min(),
        writes,
        halt,
    }
}

/// Adds the patch that keeps the gate's own annotations on the Cluster. One plan writes an object only once.
fn with_note(
    mut writes: Vec<Action>,
    state: &ClusterState<'_>,
    queued: Option<&Queued>,
    questions: &Questions,
) -> Vec<Permit> {
    let note = state.subject.as_ref().and_then(|live| {
        let mut patch = Object::default();
        if Queued::of(live).as_ref() != queued {
            patch =
                Object(json!({"metadata": {"annotations": {keys::QUEUED: queued.map(|it| json!(it).to_string())}}}));
        }
        questions.spent().inspect(|token| patch.set_annotation(keys::ANSWERED, *token));
        (!patch.0.is_null()).then(|| Action::Patch { live: live.clone(), patch: patch.0 })
    });
    // An answer is spent before it is acted on, so a crash in between can only lead to asking again.
    if questions.spent().is_some() {
        writes.retain(|write| questions.recreation.is_some() && write.key() != state.key);
    }
    let note = note.filter(|_| writes.iter().all(|write| write.key() != state.key));
    note.map(Permit::bookkeeping).into_iter().chain(writes.into_iter().map(Permit::new)).collect()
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
