//! Why a step may not start yet. The JSON is public.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::count::Count;
use super::keys;
use super::schedule::Moment;
use super::text::list_names;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "reason")]
#[non_exhaustive]
pub enum FleetWait {
    /// These clusters of an earlier wave have not finished.
    EarlierWave { wave: i64, clusters: Vec<String> },
    /// Some ClusterRollout of an earlier wave has not been written yet, or cannot be.
    WaveNotArrived { wave: i64 },
    /// As many clusters are rolling as may.
    RollingLimit { limit: usize, clusters: Vec<String> },
}

impl fmt::Display for FleetWait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::EarlierWave { wave, clusters } => write!(f, "wave {wave} to finish: {}", list_names(clusters)),
            Self::WaveNotArrived { wave } => {
                write!(f, "the ClusterRollouts of wave {wave} from the same commit to arrive")
            }
            Self::RollingLimit { limit, clusters } => {
                write!(f, "a turn, as only {limit} may roll at once: {}", list_names(clusters))
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "for")]
#[non_exhaustive]
pub enum Wait {
    ControlPlane,
    /// An urgent pool's version is newer than what the control plane runs.
    VersionSkew,
    Pools {
        pools: Vec<String>,
    },
    /// The copy of the ClusterClass that the Cluster was committed with.
    Class {
        class: String,
    },
    /// Managed Clusters that have not yet moved to the class's new copy.
    Clusters {
        clusters: Vec<String>,
    },
    Fleet {
        fleet: FleetWait,
    },
    /// A removal comes last.
    RestOfRollout,
    Resume,
    Unpause,
    /// Another step of the same cluster is refused.
    Fix,
    /// A cluster of an earlier wave did not finish its edit of a field that this one edits too.
    GivenUp {
        cluster: String,
        field: String,
    },
    /// The whole change takes away more machines than the Cluster allows unasked.
    Approval {
        machines: Count,
        above: u32,
    },
    /// A cluster of an earlier wave is done, but has not been for long enough.
    Soak {
        cluster: String,
        /// `None` while it is not Available.
        until: Option<Timestamp>,
    },
    Freeze {
        opens: Option<Moment>,
    },
    Window {
        opens: Option<Moment>,
    },
    /// The upgrade to an earlier minor comes first.
    Upgrade {
        version: String,
    },
    /// A Secret or ConfigMap has just changed, and other edits may be on their way.
    RestOfCommit,
    /// The Cluster is on the copy of its class that has the bastion off.
    Bastion,
    /// An annotation that says when it may start has a variable without a value.
    Setting {
        annotation: String,
    },
}

impl Wait {
    /// Whether `capx.dev/urgent` is a sound way to end the wait. Past a wave, it would ship what nothing has tried.
    pub fn yields_to_urgent(&self) -> bool {
        matches!(self, Self::ControlPlane | Self::Pools { .. } | Self::Fleet { fleet: FleetWait::RollingLimit { .. } })
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ControlPlane => f.write_str("the control plane"),
            Self::VersionSkew => f.write_str("the control plane to reach this pool's version"),
            Self::Pools { pools } => write!(f, "pool {}", list_names(pools)),
            Self::Class { class } => write!(f, "ClusterClass {class} as it was committed"),
            Self::Clusters { clusters } => write!(f, "Cluster {}", list_names(clusters)),
            Self::Fleet { fleet } => fleet.fmt(f),
            Self::RestOfRollout => f.write_str("the rest of the change to be ready"),
            Self::Resume => f.write_str("`kubectl capx resume`"),
            Self::Unpause => f.write_str("the Cluster to be unpaused"),
            Self::GivenUp { cluster, field } => {
                write!(f, "`kubectl capx resume`, as Cluster {cluster} of an earlier wave gave up its edit of {field}")
            }
            Self::Fix => f.write_str("a fix of what is refused"),
            Self::Approval { machines, above } => {
                write!(
                    f,
                    "`kubectl capx approve`, as the change takes {machines} and {} is {above}",
                    keys::APPROVE_ABOVE
                )
            }
            Self::Soak { cluster, until: Some(until) } => write!(f, "Cluster {cluster} to soak until {until}"),
            Self::Soak { cluster, until: None } => write!(f, "Cluster {cluster} to be Available, and then to soak"),
            Self::Freeze { opens } => write!(f, "the end of a freeze{}", after("; it may start ", opens)),
            Self::Window { opens } => write!(f, "its window{}", after(", which opens ", opens)),
            Self::Upgrade { version } => write!(f, "the upgrade to {version} to end"),
            Self::RestOfCommit => f.write_str("half a minute, in case more of the same commit arrives"),
            Self::Bastion => f.write_str("the old bastion to go"),
            Self::Setting { annotation } => write!(f, "a value of {annotation} that capx can read"),
        }
    }
}

fn after(words: &str, moment: &Option<Moment>) -> String {
    moment.as_ref().map(|moment| format!("{words}{moment}")).unwrap_or_default()
}
