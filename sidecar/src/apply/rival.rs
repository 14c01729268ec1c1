//! Two sidecars that read one source from different places cannot tell whose commit is newer. The second one gives way.
//!
//! It puts a claim on a rollout that the first one sealed. A sidecar that still runs removes that claim.

use std::time::Duration;

use capx_manifest::Key;
use tokio::time::Instant;

use super::stored::{Rollouts, Stored};
use crate::source::Scope;

const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Rivalry {
    #[default]
    None,
    Asked {
        rollout: Key,
        until: Instant,
    },
    Answered {
        until: Instant,
    },
    /// The sidecar of this origin did not answer.
    Gone {
        origin: String,
    },
}

fn sealed<'a>(stored: &'a Rollouts, scope: &'a Scope) -> impl Iterator<Item = (&'a Key, &'a Stored, &'a String)> {
    let own = stored.present.iter().filter(|(_, it)| it.source == scope.source && !it.is_deleting);
    own.filter_map(|(key, it)| Some((key, it, &it.seal.as_ref().filter(|seal| !seal.origin.is_empty())?.origin)))
}

/// The rollouts on which another sidecar asks whether this one still runs.
pub fn claimed(stored: &Rollouts, scope: &Scope) -> Vec<Key> {
    let own = sealed(stored, scope).filter(|(_, it, origin)| **origin == scope.origin && it.claim.is_some());
    own.map(|(key, ..)| key.clone()).collect()
}

impl Rivalry {
    /// The next state, and the rollout to put a claim on for it.
    pub fn next(&self, stored: &Rollouts, scope: &Scope, now: Instant) -> (Self, Option<Key>) {
        let is_gone = |origin: &String| matches!(self, Self::Gone { origin: gone } if gone == origin);
        let foreign = || sealed(stored, scope).filter(|(.., origin)| **origin != scope.origin);
        if foreign().next().is_none() {
            return (Self::None, None);
        }
        // Of two that began at once, and sealed some rollouts each, the one that has the first rollout goes on.
        let is_first = sealed(stored, scope).min_by_key(|(key, ..)| *key).is_none_or(|it| *it.2 == scope.origin);
        let rival = foreign().filter(|(.., origin)| !is_first && !is_gone(origin)).min_by_key(|(key, ..)| *key);
        let Some((first, ..)) = rival else {
            let is_taking_over = foreign().any(|(.., origin)| is_gone(origin));
            return (if is_taking_over { self.clone() } else { Self::None }, None);
        };
        match self {
            Self::Asked { until, .. } | Self::Answered { until } if now < *until => (self.clone(), None),
            Self::Asked { rollout, .. } => match foreign().find(|(key, it, _)| *key == rollout && it.claim.is_some()) {
                Some((.., origin)) => (Self::Gone { origin: origin.clone() }, None),
                None => (Self::Answered { until: now + ASK_AGAIN_AFTER }, None),
            },
            _ => (Self::Asked { rollout: first.clone(), until: now + ANSWER_WITHIN }, Some(first.clone())),
        }
    }

    /// Until when this sidecar must write nothing.
    pub fn waits_until(&self) -> Option<Instant> {
        match self {
            Self::Asked { until, .. } | Self::Answered { until } => Some(*until),
            Self::None | Self::Gone { .. } => None,
        }
    }
}
