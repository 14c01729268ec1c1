//! Letting each change through in its order, or holding it with a reason.

use super::consent::Questions;
use super::demand::{Demand, Terms};
use super::order::Order;
use super::outcome::Outcome;
use crate::change::{Change, Place};
use crate::model::edit::{self, PeerEdit};
use crate::model::wait::Wait;

/// What the changes that have come through so far need of the fleet.
#[derive(Clone, Copy, Default)]
pub struct Turn {
    /// Some change goes on the fleet's word.
    pub is_taken: bool,
    /// Some change rests on a turn that the cluster was given before.
    pub is_kept: bool,
    /// Some change waits for another cluster, for a person or for a time.
    pub is_awaited: bool,
    /// Some change has nothing but the fleet to wait for.
    pub wants_turn: bool,
}

pub struct Turnstile<'a> {
    order: Order<'a>,
    demand: &'a Demand<'a>,
    questions: &'a Questions,
    turn: Turn,
}

impl<'a> Turnstile<'a> {
    pub fn run(
        changes: &[Change],
        order: Order<'a>,
        demand: &'a Demand<'a>,
        questions: &'a Questions,
    ) -> (Outcome, Turn) {
        let mut turnstile = Self { order, demand, questions, turn: Turn::default() };
        let mut outcome = Outcome::default();
        for change in changes {
            let mut held: Vec<(&Change, Wait)> = Vec::new();
            let made = change.levels().find(|level| {
                let wait = turnstile.pass(level, held.last().map(|(_, wait)| wait));
                held.extend(wait.clone().map(|wait| (*level, wait)));
                wait.is_none()
            });
            outcome.add(made, &held);
        }
        (outcome, turnstile.turn)
    }

    /// Why `change` is held; `None` lets it go, and counts it as started. `above` holds the change that it stands in for.
    fn pass(&mut self, change: &Change, above: Option<&Wait>) -> Option<Wait> {
        if change.place == Place::Growth {
            // Only the cluster's own order keeps a scale-up waiting with the edit of its templates.
            return above.filter(|_| !self.turn.is_awaited).cloned();
        }
        if self.questions.holds(change) {
            return Some(Wait::Resume);
        }
        let (terms, is_now) = (self.demand.terms(change), change.scheduled_for.is_none());
        self.turn.is_kept |= matches!(terms, Terms::Started | Terms::Admitted);
        if let Some(wait) = self.outer_wait(change, terms) {
            self.turn.is_awaited |= is_now && terms != Terms::Free;
            self.turn.wants_turn |= matches!(wait, Wait::Fleet { .. });
            return Some(wait);
        }
        let wait = self.order.wait(change);
        if wait.is_none() {
            self.order.start(change);
            self.turn.is_taken |= terms == Terms::Queued && is_now;
        }
        wait
    }

    /// What holds `change` from outside its cluster's own order.
    fn outer_wait(&self, change: &Change, terms: Terms) -> Option<Wait> {
        let is_its_own = |it: &&PeerEdit| change.edits.iter().any(|(_, field)| edit::overlaps(field, &it.edit.field));
        let review = &self.demand.review;
        let all = if self.questions.overrules() { &[][..] } else { &review.given_up };
        let (own, ahead) = (all.iter().find(is_its_own), &review.ahead);
        let control = || self.demand.control.wait(change, terms, ahead.soaking.as_ref());
        match terms {
            Terms::Free | Terms::Started | Terms::Admitted => control(),
            Terms::Urgent => own.map(given_up).or_else(control),
            Terms::Queued => {
                let scheduled = ahead.scheduled.as_ref().filter(|_| change.scheduled_for.is_some());
                let fleet = ahead.wait.as_ref().or(scheduled).map(|fleet| Wait::Fleet { fleet: fleet.clone() });
                let unclear =
                    || Some(Wait::Clusters { clusters: review.unclear.clone() }).filter(|_| !review.unclear.is_empty());
                own.or(all.first()).map(given_up).or_else(control).or(fleet).or_else(unclear)
            }
        }
    }
}

fn given_up(it: &PeerEdit) -> Wait {
    let field = match it.edit.field.as_str() {
        edit::ANY_FIELD => format!("{} {}", it.edit.kind, it.edit.name),
        edit::POOLS => "its pools".to_owned(),
        field => field.to_owned(),
    };
    Wait::GivenUp { cluster: format!("{}/{}", it.namespace, it.cluster), field }
}
