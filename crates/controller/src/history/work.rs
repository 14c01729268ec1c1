//! The rollout that is under way: what it has to do, and how much of that is done.

use std::collections::BTreeSet;

use capx_manifest::digest;
use capx_planner::model::capi;
use capx_planner::model::step::{Step, StepKind};
use capx_planner::model::value::diff::{FieldChange, shorten};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Record;

const MOST_CAUSES: usize = 8;
const LONGEST_CAUSE: usize = 300;

/// A step, and whether its write has been made.
#[derive(Clone, Copy)]
pub(super) struct Seen<'a> {
    pub step: &'a Step,
    pub has_started: bool,
}

impl Seen<'_> {
    /// Whether a commit or a command asked for it, as opposed to Cluster API or an edit by hand.
    pub fn is_work(&self) -> bool {
        !matches!(self.step.kind, StepKind::Adopt | StepKind::Settle | StepKind::RevertDrift)
    }

    pub fn is_weighty(&self) -> bool {
        self.step.takes_away() || self.step.removes.is_some() || self.creates_cluster()
    }

    fn creates_cluster(&self) -> bool {
        self.step.kind == StepKind::Create && self.step.object.kind == capi::CLUSTER
    }

    /// Each thing that it does, named by where that leads, with the field if it is one.
    fn goals(&self) -> Vec<(String, Option<&FieldChange>)> {
        match &self.step.changes[..] {
            [] => vec![(short_hash(json!([self.step.kind, self.step.object])), None)],
            changes => changes.iter().map(|it| (self.goal(it, &it.new), Some(it))).collect(),
        }
    }

    fn goal(&self, change: &FieldChange, value: &Option<String>) -> String {
        short_hash(json!([self.step.object, change.path, value]))
    }

    fn cause(&self, change: Option<&FieldChange>) -> String {
        let Step { object, .. } = self.step;
        let text = match change {
            Some(change) if change.object.is_some() => change.to_string(),
            Some(change) => format!("{} {} {change}", object.kind, object.name),
            None => self.step.to_string(),
        };
        shorten(text, LONGEST_CAUSE)
    }
}

fn short_hash(value: Value) -> String {
    digest(&value)[..8].to_owned()
}

/// What a new commit means for the rollout that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sequel {
    Reverts,
    Supersedes,
    Joins,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Underway {
    pub record: Record,
    /// The content that the cluster last finished with.
    pub from: String,
    goals: BTreeSet<String>,
    /// The goals that would take its edits back.
    undoings: BTreeSet<String>,
    parts: Vec<Part>,
}

/// One step that takes something away, or makes the cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    kind: StepKind,
    object: String,
    has_started: bool,
    is_over: bool,
    machines: u32,
    /// Of `machines`, those that are still to go.
    left: u32,
    removes: u32,
}

impl Underway {
    pub fn new(record: Record, from: String) -> Self {
        Self { record, from, ..Self::default() }
    }

    /// Whether it has done all its own work, as one leg of an upgrade has when the next arrives.
    pub fn is_over(&self) -> bool {
        !self.parts.is_empty() && self.parts.iter().all(|part| part.is_over)
    }

    /// `work` is all that the cluster has to do with the new `content`.
    pub fn sequel(&self, content: &str, work: &[Seen<'_>]) -> Sequel {
        let fresh = |only_weighty: bool| {
            let steps = work.iter().filter(move |it| it.is_weighty() || !only_weighty);
            steps.flat_map(Seen::goals).map(|(goal, _)| goal).filter(|goal| !self.goals.contains(goal))
        };
        let only_undoes =
            fresh(false).any(|it| self.undoings.contains(&it)) && fresh(true).all(|it| self.undoings.contains(&it));
        let is_called_off =
            self.record.rolling_since.is_none() && !self.parts.is_empty() && !work.iter().any(Seen::is_weighty);
        if content == self.from || only_undoes || is_called_off {
            Sequel::Reverts
        } else if fresh(true).next().is_some() {
            Sequel::Supersedes
        } else {
            Sequel::Joins
        }
    }

    /// `work` has the steps just written before those that are left.
    pub fn note(&mut self, work: &[Seen<'_>], now: Timestamp) {
        let is_weighty = !self.parts.is_empty() || work.iter().any(Seen::is_weighty);
        for seen in work {
            self.learn_goals(seen, is_weighty);
        }
        self.parts.retain(|part| part.has_started);
        self.parts.iter_mut().for_each(|part| (part.left, part.is_over) = (0, true));
        work.iter().filter(|it| it.is_weighty()).for_each(|seen| self.count(seen));
        self.record.first |= work.iter().any(Seen::creates_cluster);
        self.add_up(now);
    }

    pub fn finish(&mut self, now: Timestamp) {
        self.parts.iter_mut().for_each(|part| part.left = 0);
        self.add_up(now);
    }

    /// Beside a weighty step, the edits that replace nothing are no cause.
    fn learn_goals(&mut self, seen: &Seen<'_>, is_weighty: bool) {
        let is_copy = seen.step.kind == StepKind::Create && seen.step.object.kind.ends_with("Template");
        let is_cause = if is_weighty { seen.is_weighty() } else { !is_copy };
        let is_echo = !seen.step.status.is_pending() && !self.record.causes.is_empty();
        for (goal, change) in seen.goals() {
            if is_cause {
                self.undoings.extend(change.map(|it| seen.goal(it, &it.old)));
            }
            let (is_new, cause) = (self.goals.insert(goal), seen.cause(change));
            let causes = &mut self.record.causes;
            if is_new && is_cause && !is_echo && causes.len() < MOST_CAUSES && !causes.contains(&cause) {
                causes.push(cause);
            }
        }
    }

    fn count(&mut self, Seen { step, has_started }: &Seen<'_>) {
        let replaces = matches!(step.kind, StepKind::ReplaceMachines | StepKind::Rebalance);
        // A rebalance runs on as a plain replacement.
        let kind = if replaces { StepKind::ReplaceMachines } else { step.kind };
        let [left, removes] = [step.machines.filter(|_| replaces), step.removes].map(|it| it.map_or(0, |it| it.count));
        let object = format!("{} {}", step.object.kind, step.object.name);
        let seen = Part { kind, object, has_started: *has_started, is_over: false, machines: left, left, removes };
        match self.parts.iter_mut().find(|part| part.kind == kind && part.object == seen.object) {
            Some(part) => {
                (part.machines, part.removes) = (part.machines.max(left), part.removes.max(removes));
                (part.left, part.is_over, part.has_started) = (left, false, part.has_started || *has_started);
            }
            None => self.parts.push(seen),
        }
    }

    fn add_up(&mut self, now: Timestamp) {
        let started = || self.parts.iter().filter(|part| part.has_started);
        let record = &mut self.record;
        record.rolling_since = record.rolling_since.or(started().next().map(|_| now));
        record.machines_replaced = started().map(|part| part.machines.saturating_sub(part.left)).sum();
        record.machines_removed = started().map(|part| part.removes).sum();
        record.bastions_recreated = started().filter(|part| part.kind == StepKind::RecreateBastion).count() as u32;
    }
}
