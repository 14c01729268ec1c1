//! What a cluster's plan means to the rest of its fleet.

use jiff::Timestamp;

use super::halt::Halt;
use super::turnstile::Turn;
use crate::change::Change;
use crate::model::state::{Activity, State};
use crate::model::step::{Step, StepStatus};
use crate::observe::ClusterState;

/// Whether a cluster holds a turn because machines or its bastion are being replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Underway {
    No,
    Yes,
    /// Its fix may wait for an earlier wave, and that wave for its turn. So it gives the turn back once it stalls.
    Until(Timestamp),
}

impl Underway {
    pub fn of(changes: &[Change], state: &ClusterState<'_>, turn: Turn) -> Self {
        let rolling = || state.groups().filter(|group| group.progress.rolling && !group.live.is_deleting());
        // A pool that has left Git, or that a slip hides, has no change that would say so.
        if !changes.iter().any(|it| it.is_underway) && !rolling().any(|group| group.mark().is_some()) {
            return Self::No;
        }
        match rolling().filter_map(|it| it.progress.deadline(state.stall_after)).max().filter(|_| turn.is_awaited) {
            Some(deadline) if deadline <= state.now => Self::No,
            Some(deadline) => Self::Until(deadline),
            None => Self::Yes,
        }
    }

    pub fn ends_at(self) -> Option<Timestamp> {
        if let Self::Until(deadline) = self { Some(deadline) } else { None }
    }
}

pub fn activity(changes: &[Change], turn: Turn, underway: Underway, halt: Option<&Halt>, is_stuck: bool) -> Activity {
    // A turn that is only held between two steps is given back while an earlier wave may need it.
    let has_turn = turn.is_taken || (turn.is_kept && !turn.is_awaited) || underway != Underway::No;
    let is_unfinished = |change: &Change| {
        let counts = |step: &Step| match step.status {
            StepStatus::Stalled { .. } => true,
            StepStatus::Ready if change.scheduled_for.is_some() => false,
            _ => step.takes_away(),
        };
        change.is_provisional || change.steps.iter().any(counts)
    };
    match halt.map(|halt| halt.state) {
        Some(State::Vanished | State::Deleting) => Activity::Idle,
        _ if has_turn => Activity::Rolling,
        _ if is_stuck || changes.iter().flat_map(Change::levels).any(is_unfinished) => Activity::Pending,
        _ => Activity::Idle,
    }
}
