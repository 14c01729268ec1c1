//! Steps, as `plan` and `status` show them. Their JSON is public.

use std::fmt;

use capx_manifest::Key;
use serde::{Deserialize, Serialize};

use super::count::{BlindSpot, Count, Estimate};
use super::placement::Spread;
use super::value::diff::FieldChange;
use super::wait::Wait;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepKind {
    Create,
    /// Take a running object under management, as it is.
    Adopt,
    /// An edit that replaces nothing.
    Update,
    /// Undo what someone changed by hand.
    RevertDrift,
    ReplaceMachines,
    Rebalance,
    /// Mark the machine that blocks a control plane as the next to go.
    FreeControlPlane,
    CreateBastion,
    RecreateBastion,
    RemoveBastion,
    Delete,
    /// Nothing to write: Cluster API is still creating, scaling or healing.
    Settle,
}

impl StepKind {
    /// Whether it takes away a machine or a bastion in order to replace it.
    pub fn is_disruptive(self) -> bool {
        matches!(self, Self::ReplaceMachines | Self::Rebalance | Self::RecreateBastion | Self::RemoveBastion)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state")]
pub enum StepStatus {
    /// Its write is among the plan's actions.
    Ready,
    Waiting {
        wait: Wait,
    },
    /// Written; Cluster API or the provider is at work.
    Running {
        message: String,
    },
    Stalled {
        message: String,
    },
}

impl StepStatus {
    pub fn held_by(wait: Option<Wait>) -> Self {
        wait.map_or(Self::Ready, |wait| Self::Waiting { wait })
    }

    /// Whether its write is still to come.
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Ready | Self::Waiting { .. })
    }
}

impl fmt::Display for StepStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ready => f.write_str("starting"),
            Self::Waiting { wait } => write!(f, "waits for {wait}"),
            Self::Running { message } | Self::Stalled { message } => f.write_str(message),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    pub kind: StepKind,
    pub object: Key,
    pub status: StepStatus,
    /// The machines that it replaces, creates or deletes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machines: Option<Count>,
    /// The machines that it takes away without replacing them, by a deletion or a smaller size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removes: Option<Count>,
    /// Why the count is not exact, or why a bastion may stay.
    #[serde(rename = "blindSpots", default, skip_serializing_if = "Vec::is_empty")]
    pub blind_spots: Vec<BlindSpot>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FieldChange>,
    /// Where a control plane's machines end up; upstream picks at random among equally good domains.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Spread>,
}

impl Step {
    pub fn new(kind: StepKind, object: Key, status: StepStatus) -> Self {
        let (blind_spots, changes) = Default::default();
        Self { kind, object, status, machines: None, removes: None, blind_spots, changes, placement: None }
    }

    pub fn with_changes(self, changes: Vec<FieldChange>) -> Self {
        Self { changes, ..self }
    }

    pub fn with_machines(self, machines: Count) -> Self {
        Self { machines: Some(machines), ..self }
    }

    pub(crate) fn replacing(object: Key, causes: Vec<FieldChange>, Estimate { count, blind_spots }: Estimate) -> Self {
        Self { blind_spots, ..Self::new(StepKind::ReplaceMachines, object, StepStatus::Ready) }
            .with_machines(count)
            .with_changes(causes)
    }

    /// The deletion of a pool of this size, or of a health check.
    pub(crate) fn deletion(object: Key, status: StepStatus, machines: Option<Count>) -> Self {
        Self { machines, removes: machines, ..Self::new(StepKind::Delete, object, status) }
    }

    pub fn needs_approval(&self) -> bool {
        matches!(self.status, StepStatus::Waiting { wait: Wait::Approval { .. } })
    }

    /// Whether it replaces a machine or a bastion, or deletes a pool. Later waves wait for such a step.
    pub fn takes_away(&self) -> bool {
        self.kind.is_disruptive() || (self.kind == StepKind::Delete && self.machines.is_some())
    }
}

/// What the step does, without its status: `replace 3 machines of MachineDeployment workers`.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let object = format!("{} {}", self.object.kind, self.object.name);
        let machines = self.machines.unwrap_or(Count::UNKNOWN);
        let with = self.machines.map(|machines| format!(" with {machines}")).unwrap_or_default();
        match self.kind {
            StepKind::Create => write!(f, "create {object}{with}"),
            StepKind::Adopt => write!(f, "adopt {object}"),
            StepKind::Update => write!(f, "update {object}"),
            StepKind::RevertDrift => write!(f, "revert drift of {object}"),
            StepKind::ReplaceMachines if machines.at_most == Some(0) && !self.status.is_pending() => {
                write!(f, "finish the rollout of {object}")
            }
            StepKind::ReplaceMachines => write!(f, "replace {machines} of {object}"),
            StepKind::Rebalance => write!(f, "replace {machines} of {object} to even out its zones"),
            StepKind::FreeControlPlane => write!(f, "mark {object}, which never had a Node, as the next to go"),
            StepKind::CreateBastion => write!(f, "create the bastion of {object}"),
            StepKind::RecreateBastion => write!(f, "recreate the bastion of {object}"),
            StepKind::RemoveBastion => write!(f, "remove the bastion of {object}"),
            StepKind::Delete => write!(f, "delete {object}{with}"),
            StepKind::Settle => write!(f, "wait for {object}"),
        }
    }
}
