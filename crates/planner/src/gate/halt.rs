//! What stops every write to a cluster, whatever the change.

use super::consent::{Consent, Questions};
use crate::model::notice::{Refusal, RefusalKind};
use crate::model::seal::Provenance;
use crate::model::state::State;
use crate::model::suspension::Suspension;
use crate::model::wait::Wait;
use crate::model::{capi, keys};

#[derive(Clone)]
pub struct Halt {
    pub state: State,
    pub message: String,
    /// The token of the question that it asks, if it is one.
    pub token: Option<String>,
}

impl Halt {
    fn new(state: State, message: String) -> Self {
        Self { state, message, token: None }
    }

    pub fn wait(&self) -> Wait {
        if self.state == State::Paused { Wait::Unpause } else { Wait::Resume }
    }
}

/// A refusal says more than a question does, and less than a brake.
pub fn halt(consent: Consent<'_>, questions: &Questions, refusals: &[Refusal]) -> Option<Halt> {
    let is_unserved = refusals.iter().any(|refusal| refusal.kind == RefusalKind::KindNotServed);
    let is_looked_up = consent.intent.refusals.is_empty() && !is_unserved;
    let question = || {
        let text = &questions.halting().filter(|_| refusals.is_empty())?.text;
        Some(Halt::new(State::NeedsResume, format!("{text}. Make Git match, or go ahead with {}.", consent.command())))
    };
    edited_by_hand(consent).or_else(|| of_subject(consent).filter(|_| is_looked_up)).or_else(question)
}

fn edited_by_hand(Consent { intent, .. }: Consent<'_>) -> Option<Halt> {
    (intent.rollout.provenance == Provenance::EditedByHand).then(|| {
        let message = format!(
            "its ClusterRollout was edited by hand, and capx waits for the sidecar to restore it. \
             If no sidecar follows its source any more, remove its {} annotation.",
            keys::SEAL
        );
        Halt::new(State::Waiting, message)
    })
}

fn of_subject(consent: Consent<'_>) -> Option<Halt> {
    let (rollout, live) = (consent.intent.rollout, consent.state.subject.as_deref());
    let name = format!("{} {}", consent.state.key.kind, consent.state.key.name);
    let vanished = rollout.cluster_uid.as_ref().filter(|_| live.is_none()).map(|uid| format!("create-{uid}"));
    if let Some(token) = vanished.filter(|token| !consent.names(token)) {
        let message = format!(
            "{name} was deleted or moved away. Remove it from Git, or create it anew with {}.",
            consent.command()
        );
        return Some(Halt { token: Some(token), ..Halt::new(State::Vanished, message) });
    }
    if live.is_some_and(|live| live.is_deleting()) {
        return Some(Halt::new(State::Deleting, format!("{name} is being deleted; capx leaves it alone")));
    }
    let on_rollout = || rollout.suspended.as_deref().map(|text| serde_json::from_str(text).unwrap_or_default());
    if let Some(suspension) = live.and_then(Suspension::of).or_else(on_rollout) {
        let brake = match live.is_some_and(capi::is_paused) {
            true => "it is paused too, so Cluster API replaces, scales and remediates nothing; ",
            false if suspension.halted => "its pools' rollouts are halted; ",
            false => "",
        };
        let message = format!("{suspension}; {brake}capx writes nothing until {}", consent.command());
        return Some(Halt::new(State::Suspended, message));
    }
    let is_lifted = consent.intent.subject.is_some_and(|stated| consent.state.is_pause_lifted_by(stated));
    live.is_some_and(|live| (capi::is_paused(live) && !is_lifted) || capi::is_moving_away(live)).then(|| {
        Halt::new(
            State::Paused,
            format!("{name} is paused; capx writes nothing to it, and Cluster API remediates nothing"),
        )
    })
}
