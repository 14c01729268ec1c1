//! What a cluster's changes ask of the fleet, and the fleet's answer.

use std::collections::BTreeSet;

use super::admission::{Admission, Edits};
use super::control::Control;
use super::fleet::{Ahead, Asked, Fleet, Peer};
use super::queue::{self, Review};
use crate::change::{Change, Effect, Place};
use crate::intent::Intent;
use crate::model::action::Action;
use crate::model::edit::Edit;
use crate::observe::ClusterState;

/// On what terms a change may pass the fleet.
#[derive(Clone, Copy, PartialEq)]
pub enum Terms {
    /// It takes nothing away, or only scales.
    Free,
    /// It is a fix or a revert of a replacement that has begun.
    Started,
    /// It belongs to the rollout for which the cluster has its turn.
    Admitted,
    /// Its pool is urgent.
    Urgent,
    Queued,
}

pub struct Demand<'a> {
    pub control: Control<'a>,
    /// Whether nothing hides an edit, as a slip or a class that is still to come would.
    pub is_whole: bool,
    edits: Edits,
    admission: Admission,
    /// Those of all the replacements that are left to do.
    tokens: Vec<String>,
    is_queued: bool,
    pub review: Review,
}

impl<'a> Demand<'a> {
    pub fn of(changes: &[Change], intent: &'a Intent<'a>, state: &'a ClusterState<'a>, fleet: &dyn Fleet) -> Self {
        let levels = || changes.iter().flat_map(Change::levels);
        let edits = Edits::of(changes, intent, state);
        let may_hide_edits = |change: &Change| change.is_provisional || !change.refusals.is_empty();
        let is_whole = edits.is_some() && intent.refusals.is_empty() && !changes.iter().any(may_hide_edits);
        let edits = edits.unwrap_or_else(Edits::none);
        let tokens: Vec<String> = levels().filter_map(|change| edits.token(change)).collect();
        let control = Control::of(changes, &edits, intent, state);
        let admission = Admission::of(state, tokens.iter().cloned(), control.open_since());
        let mut demand =
            Self { control, is_whole, edits, admission, tokens, is_queued: false, review: Review::default() };

        let edits_on = |wanted: &[Terms]| -> Vec<Edit> {
            let changes = levels().filter(|change| wanted.contains(&demand.terms(change)));
            Vec::from_iter(changes.flat_map(|change| demand.edits.in_change(change)).collect::<BTreeSet<Edit>>())
        };
        let (waiting, queueing) = (edits_on(&[Terms::Queued, Terms::Urgent]), edits_on(&[Terms::Queued]));
        demand.is_queued = levels().any(|change| demand.terms(change) == Terms::Queued);
        let peer = Peer::from(intent.rollout);
        if demand.is_queued || queue::known(state, &peer, fleet).is_some() {
            demand.review = queue::review(state, &peer, fleet, waiting, is_whole, &queueing);
        }
        demand
    }

    /// Each exemption rests on the change alone, so what exempts one step exempts no other.
    pub fn terms(&self, change: &Change) -> Terms {
        match change.effect() {
            Effect::Harmless | Effect::Shrinks => Terms::Free,
            Effect::Replaces if change.has_started => Terms::Started,
            _ if self.edits.token(change).is_some_and(|token| self.admission.covers(&token)) => Terms::Admitted,
            _ if matches!(change.place, Place::Pool { is_urgent: true, .. }) => Terms::Urgent,
            Effect::Replaces | Effect::Removes => Terms::Queued,
        }
    }

    pub fn record_admission(&self, write: &mut Action, is_granted: bool) {
        self.admission.record(write, &self.tokens, is_granted);
    }

    pub fn unfinished_edits(&self, changes: &[Change]) -> Vec<Edit> {
        Vec::from_iter(changes.iter().flat_map(|change| self.edits.in_change(change)).collect::<BTreeSet<Edit>>())
    }

    pub fn asked(&self, wants_turn: bool) -> Option<Asked> {
        let Ahead { wait, soaking, news, .. } = self.review.ahead.clone();
        self.is_queued.then_some(Asked { wait, soaking, news, wants_turn })
    }
}
