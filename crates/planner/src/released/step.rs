use std::fmt;

use capx_manifest::Key;
use serde::{Deserialize, Serialize};

use super::fleet::FleetWait;
use super::recast;
use super::value::diff::Change;
use crate::model::count::{self, Certainty};
use crate::model::placement::Spread;
use crate::model::step::{self as current, StepKind};
use crate::model::wait;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub count: u32,
    pub certainty: Certainty,
}

impl Count {
    pub const UNKNOWN: Self = Self { count: 0, certainty: Certainty::Unknown };

    pub fn exact(count: u32) -> Self {
        Self { count, certainty: Certainty::Exact }
    }

    pub fn at_least(count: u32) -> Self {
        Self { count, certainty: Certainty::AtLeast }
    }
}

impl From<count::Count> for Count {
    fn from(count::Count { count, certainty, .. }: count::Count) -> Self {
        Self { count, certainty }
    }
}

impl From<Count> for count::Count {
    fn from(Count { count, certainty }: Count) -> Self {
        Self { count, certainty, at_most: (certainty == Certainty::Exact).then_some(count) }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        count::Count::from(*self).fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "for")]
pub enum Wait {
    ControlPlane,
    VersionSkew,
    Pools { pools: Vec<String> },
    Class { class: String },
    Clusters { clusters: Vec<String> },
    Fleet { fleet: FleetWait },
    RestOfRollout,
    Resume,
    Unpause,
    Fix,
}

impl Wait {
    /// Whether `capx.dev/urgent` on the pool would end the wait.
    pub fn yields_to_urgent(&self) -> bool {
        matches!(self, Self::ControlPlane | Self::Pools { .. } | Self::Fleet { .. })
    }
}

/// Every newer reason ends with `resume`.
impl From<wait::Wait> for Wait {
    fn from(wait: wait::Wait) -> Self {
        recast(&wait).unwrap_or(Self::Resume)
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        recast::<wait::Wait>(self).ok_or(fmt::Error)?.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state")]
pub enum StepStatus {
    Ready,
    Waiting { wait: Wait },
    Running { message: String },
    Stalled { message: String },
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
        recast::<current::StepStatus>(self).ok_or(fmt::Error)?.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    pub object: Key,
    pub status: StepStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machines: Option<Count>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Spread>,
}

impl Step {
    pub fn new(kind: StepKind, object: Key, status: StepStatus) -> Self {
        Self { kind, object, status, machines: None, changes: Vec::new(), placement: None }
    }

    pub fn with_changes(self, changes: Vec<Change>) -> Self {
        Self { changes, ..self }
    }

    pub fn with_machines(self, machines: Count) -> Self {
        Self { machines: Some(machines), ..self }
    }
}

impl From<current::Step> for Step {
    fn from(current::Step { kind, object, status, machines, changes, placement, .. }: current::Step) -> Self {
        let status = recast(&status).unwrap_or(StepStatus::Waiting { wait: Wait::Resume });
        Self { kind, object, status, machines: machines.map(Count::from), changes, placement }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        recast::<current::Step>(self).ok_or(fmt::Error)?.fmt(f)
    }
}
