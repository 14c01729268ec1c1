//! What `status` says, as data. Its JSON is public.

use capx_controller::history::{Attribution, Commit};
use capx_controller::rollout_status::Recent;
use capx_controller::source_record::SourceRecord;
use capx_controller::summary::Running;
use capx_manifest::{Key, Object};
use capx_planner::model::capi;
use capx_planner::model::notice::{Notice, Refusal};
use capx_planner::model::placement::Spread;
use capx_planner::model::state::State;
use capx_planner::model::step::Step;
use capx_planner::model::suspension::Suspension;
use capx_planner::observe::bastion::Bastion;
use capx_planner::output::GroupStatus;
use jiff::Timestamp;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub clusters: Vec<Entry>,
    pub classes: Vec<Entry>,
    pub sources: Vec<Source>,
    /// Kinds that may not be listed, and without which the rest may be wrong.
    pub warnings: Vec<String>,
    /// The ClusterRollouts that a selector leaves out.
    #[serde(skip)]
    pub unselected: Vec<Key>,
}

impl Report {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.clusters.iter().chain(&self.classes)
    }

    pub fn is_ready(&self) -> bool {
        self.entries().all(Entry::is_ready) && self.sources.iter().all(|source| source.record.error.is_none())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Source {
    pub namespace: String,
    pub name: String,
    #[serde(flatten)]
    pub record: SourceRecord,
}

impl Source {
    pub fn of(object: &Object) -> Option<Self> {
        Some(Self {
            namespace: object.namespace().into(),
            name: object.name().into(),
            record: SourceRecord::of(object)?,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Standing {
    /// It keeps running, but the ClusterRollout that managed it is gone.
    Orphaned,
    #[serde(untagged)]
    Is(State),
}

impl std::fmt::Display for Standing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Orphaned => f.write_str("Orphaned"),
            Self::Is(state) => state.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ManagedBy {
    Rollout,
    Apply,
    None,
}

/// A Cluster or a ClusterClass: live, or so far only in a ClusterRollout.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub namespace: String,
    pub name: String,
    pub state: Standing,
    pub message: String,
    pub managed_by: ManagedBy,
    /// No controller has seen its ClusterRollout as it is now, so the steps are a prediction.
    pub predicted: bool,
    pub suspension: Option<Suspension>,
    /// Whether the Cluster is paused, so that Cluster API replaces and scales nothing.
    pub paused: bool,
    /// Whether Cluster API may replace unhealthy machines, which it does not while the Cluster is paused.
    pub remediation: bool,
    /// The MachineDeployments whose `spec.paused` stops their rollout.
    pub halted_pools: Vec<String>,
    pub source: Option<String>,
    /// The commit that last changed it.
    pub revision: Option<String>,
    /// The commits of the change that is refused or under way, or else of the last one; the newest first.
    pub commits: Vec<Commit>,
    /// Those that came while it was under way, and replace nothing.
    pub later_commits: Vec<Commit>,
    /// Since when it has been in its state.
    pub since: Option<Timestamp>,
    pub wave: Option<i64>,
    #[serde(skip)]
    pub change: Change,
    /// The live ClusterClass of a Cluster that has one.
    pub class: Option<String>,
    pub control_plane: Option<GroupStatus>,
    pub pools: Vec<GroupStatus>,
    pub spread: Option<Spread>,
    pub bastion: Option<Bastion>,
    /// A controller's count, in an entry that is read only for a table and lacks the four fields above.
    #[serde(skip)]
    pub counted: Option<Running>,
    pub steps: Vec<Step>,
    pub refusals: Vec<Refusal>,
    pub notices: Vec<Notice>,
    pub recent: Vec<Recent>,
}

/// What the history knows of the change that an entry is about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub attribution: Attribution,
    /// Whether reverting it is a way out.
    pub is_revertible: bool,
    pub rolling_since: Option<Timestamp>,
    /// Whether it has finished, so that whatever happens now began after it.
    pub is_over: bool,
    /// Whether it makes the cluster.
    pub is_first: bool,
}

impl Entry {
    /// Unmanaged and Ready, with nothing in it.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            state: Standing::Is(State::Ready),
            message: "its machines match their specs".to_owned(),
            managed_by: ManagedBy::None,
            predicted: false,
            suspension: None,
            paused: false,
            remediation: true,
            halted_pools: Vec::new(),
            source: None,
            revision: None,
            commits: Vec::new(),
            later_commits: Vec::new(),
            since: None,
            wave: None,
            change: Change::default(),
            class: None,
            control_plane: None,
            pools: Vec::new(),
            spread: None,
            bastion: None,
            counted: None,
            steps: Vec::new(),
            refusals: Vec::new(),
            notices: Vec::new(),
            recent: Vec::new(),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.state == Standing::Is(State::Ready)
    }

    pub fn is(&self, state: State) -> bool {
        self.state == Standing::Is(state)
    }

    /// Whether it goes on only once a person acts. One that a person has stopped does not count.
    pub fn needs_action(&self) -> bool {
        match self.state {
            Standing::Orphaned | Standing::Is(State::Outdated) => true,
            Standing::Is(state) => state.is_stalled() || self.steps.iter().any(Step::needs_approval),
        }
    }

    pub fn is_halted(&self, group: &Key) -> bool {
        group.kind == capi::DEPLOYMENT && self.halted_pools.contains(&group.name)
    }

    pub fn running(&self) -> Running {
        let count = || Running::of(self.control_plane.as_ref(), &self.pools, self.bastion.as_ref());
        self.counted.clone().unwrap_or_else(count)
    }

    pub fn groups(&self) -> impl Iterator<Item = &GroupStatus> {
        self.control_plane.iter().chain(&self.pools)
    }
}
