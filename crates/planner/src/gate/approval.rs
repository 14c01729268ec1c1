//! What a person is asked to approve, and whether they have.

use std::collections::BTreeSet;

use capx_manifest::digest;
use serde_json::{Value, json};

use super::admission::Edits;
use crate::change::Change;
use crate::model::count::Count;
use crate::model::edit;
use crate::model::policy::Approval;
use crate::model::step::{Step, StepKind, StepStatus};
use crate::observe::ClusterState;

/// All that a cluster's changes take away, and that has not started.
pub struct Unstarted {
    /// Each part is named by where it leads, so the names stay the same while the others roll.
    pub parts: BTreeSet<String>,
    pub machines: Count,
}

/// The steps of a change that have yet to take something away. A fix of what has started is none, but its scale-down is.
fn steps(change: &Change) -> impl Iterator<Item = &Step> {
    let counts = |step: &&Step| step.removes.is_some() || (step.takes_away() && !change.has_started);
    change.steps.iter().filter(|step| step.status == StepStatus::Ready).filter(counts)
}

pub fn is_needed_for(change: &Change) -> bool {
    steps(change).next().is_some()
}

impl Unstarted {
    pub fn of(changes: &[Change], edits: &Edits, state: &ClusterState<'_>) -> Self {
        let cluster = state.subject.as_ref().and_then(|live| live.uid());
        let levels = changes.iter().flat_map(Change::levels).filter(|change| !change.is_requested);
        let parts = levels.flat_map(|change| parts(change, edits));
        let all = changes.iter().filter(|change| !change.is_requested).flat_map(steps);
        Self {
            parts: parts.map(|part| digest(&json!([cluster, part]))[..12].to_owned()).collect(),
            // A bastion is one machine.
            machines: all
                .map(|it| it.removes.or(it.machines).unwrap_or(Count::exact(1)))
                .fold(Count::exact(0), Count::plus),
        }
    }

    pub fn exceeds(&self, limit: u32) -> bool {
        self.machines.at_most.is_none_or(|most| most > limit)
    }

    pub fn is_covered_by(&self, approval: &Approval) -> bool {
        self.parts.is_subset(&approval.parts)
    }
}

fn parts(change: &Change, edits: &Edits) -> Vec<Value> {
    // A new pool changes the list of pools, and no machine.
    let edits = Vec::from_iter(edits.in_change(change).into_iter().filter(|it| it.field != edit::POOLS));
    let of_step = |step: &Step| -> Vec<Value> {
        if step.removes.is_some() && step.kind != StepKind::Delete {
            let sizes = step.changes.iter().filter(|it| it.path.ends_with("replicas"));
            let is_growth = |old: &Option<String>, new: &Option<String>| {
                let [old, new] = [old, new].map(|size| size.as_ref().and_then(|it| it.parse::<u32>().ok()));
                new > old
            };
            let shrunk =
                sizes.filter(|it| !is_growth(&it.old, &it.new)).map(|it| json!([step.object, it.path, it.new]));
            return shrunk.chain([json!([step.object, "shrinks"])]).collect();
        }
        let causes = Some(&step.changes).filter(|_| edits.is_empty());
        let own = edits.iter().filter(|_| step.kind != StepKind::Delete).map(|edit| json!(edit));
        own.chain([json!([step.kind, step.object, causes])]).collect()
    };
    steps(change).flat_map(of_step).collect()
}
