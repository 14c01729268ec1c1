//! One rollout, as `history` lists it. The JSON is public.

use capx_manifest::Object;
use capx_planner::model::keys;
use capx_planner::model::policy::{Approval, whole_seconds};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Attribution, Commit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Outcome {
    Finished,
    /// A later commit took it back before it had finished.
    Reverted,
    /// A later commit with other work took over before it had finished.
    Superseded,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Who gave an `approve` or a `resume`, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Consent {
    pub by: String,
    pub at: Timestamp,
}

impl Consent {
    pub fn new(by: String, at: Timestamp) -> Self {
        Self { by, at: whole_seconds(at) }
    }

    pub fn approving(cluster: &Object) -> Option<Self> {
        Approval::of(cluster).map(|approval| Self::new(approval.by, approval.at))
    }

    pub fn resuming(stored: &Object) -> Option<Self> {
        serde_json::from_str(stored.annotation(keys::RESUMED_BY)?).ok()
    }

    pub fn put_resuming(&self, stored: &mut Object) {
        stored.set_annotation(keys::RESUMED_BY, json!(self).to_string());
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Record {
    /// Counts a cluster's rollouts, from 1.
    pub number: u64,
    #[serde(flatten)]
    pub attribution: Attribution,
    /// Commits that changed the cluster meanwhile, and gave it no machine to replace.
    pub later_commits: Vec<Commit>,
    /// When the change arrived.
    pub start: Timestamp,
    /// When it began to make the cluster, or to take away machines or a bastion.
    pub rolling_since: Option<Timestamp>,
    pub end: Option<Timestamp>,
    /// `None` while it is under way.
    pub outcome: Option<Outcome>,
    pub causes: Vec<String>,
    /// Whether it makes the cluster, or is the first that capx saw of it. No revert undoes that safely.
    pub first: bool,
    pub machines_replaced: u32,
    pub machines_removed: u32,
    pub bastions_recreated: u32,
    pub approved: Vec<Consent>,
    pub resumed: Vec<Consent>,
}

impl Record {
    /// `3 machines replaced, 1 bastion recreated`.
    pub fn tally(&self) -> String {
        let parts = [
            (self.machines_replaced, "machine", "replaced"),
            (self.machines_removed, "machine", "removed"),
            (self.bastions_recreated, "bastion", "recreated"),
        ];
        let counted = |(count, noun, verb): &(u32, &str, &str)| {
            format!("{} {verb}", capx_planner::model::text::counted(*count as usize, noun))
        };
        let done = Vec::from_iter(parts.iter().filter(|part| part.0 > 0).map(counted));
        if done.is_empty() { "no machine replaced".to_owned() } else { done.join(", ") }
    }
}
