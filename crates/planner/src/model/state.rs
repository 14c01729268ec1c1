//! Where a rollout stands.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum State {
    /// The running machines and the bastion match Git.
    Ready,
    Progressing,
    /// All that is left waits for another rollout.
    Waiting,
    /// The objects match Git, but machines or the bastion predate an edit that capx did not make.
    Outdated,
    Suspended,
    Paused,
    Deleting,
    /// At first sight, Git would replace or remove machines.
    NeedsResume,
    /// The Cluster that this rollout managed is gone.
    Vanished,
    Refused,
    Stalled,
}

impl State {
    pub const ALL: [Self; 11] = [
        Self::Ready,
        Self::Progressing,
        Self::Waiting,
        Self::Outdated,
        Self::Suspended,
        Self::Paused,
        Self::Deleting,
        Self::NeedsResume,
        Self::Vanished,
        Self::Refused,
        Self::Stalled,
    ];

    /// Whether it goes on only once a person acts: kstatus's `Stalled`.
    pub fn is_stalled(self) -> bool {
        matches!(self, Self::NeedsResume | Self::Vanished | Self::Refused | Self::Stalled)
    }

    pub fn is_reconciling(self) -> bool {
        matches!(self, Self::Progressing | Self::Waiting)
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What a cluster means to the rest of the fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Idle,
    /// It has something to replace, or is stuck: later waves wait.
    Pending,
    /// It is replacing machines or its bastion: it also counts against the limit.
    Rolling,
}
