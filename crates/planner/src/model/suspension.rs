//! A suspension: the brake in an incident.

use std::fmt;

use capx_manifest::Object;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::keys;

/// The value of [`keys::SUSPENDED`]. Any other value suspends too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Suspension {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Whether `suspend` set the Cluster's `spec.paused`, which only then is `resume`'s to lift.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// Whether `suspend` set out to pause the Cluster's MachineDeployments.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub halted: bool,
}

impl Suspension {
    pub fn of(object: &Object) -> Option<Self> {
        Some(serde_json::from_str(object.annotation(keys::SUSPENDED)?).unwrap_or_default())
    }
}

/// `suspended by NAME at TIME (REASON)`, as far as that is known.
impl fmt::Display for Suspension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("suspended")?;
        self.by.iter().try_for_each(|by| write!(f, " by {}", by.replace(char::is_control, " ")))?;
        self.since.iter().try_for_each(|since| write!(f, " at {since}"))?;
        self.reason.iter().try_for_each(|reason| write!(f, " ({})", reason.replace(char::is_control, " ")))
    }
}
