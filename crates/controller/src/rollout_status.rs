//! A ClusterRollout's status: a report of the last plan, in the form that kstatus reads. No plan depends on it,
//! but for the Cluster's UID. A sidecar reads the running minor from it.

use capx_manifest::Object;
use capx_planner::model::notice::{Notice, Refusal};
use capx_planner::model::policy::whole_seconds;
use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepStatus};
use capx_planner::output::Plan;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::history::History;
use crate::summary::Summary;

pub(crate) const MOST_STEPS: usize = 100;
pub(crate) const MOST_CHANGES: usize = 20;
const MOST_RECENT: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: i64,
    pub last_transition_time: Timestamp,
}

/// Drift that was set back, or an edit that replaced nothing. It is kept until the next commit to the rollout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recent {
    pub at: Timestamp,
    #[serde(flatten)]
    pub notice: Notice,
}

impl Recent {
    pub fn new(at: Timestamp, notice: Notice) -> Self {
        Self { at, notice }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RolloutStatus {
    pub observed_generation: i64,
    pub state: State,
    pub message: String,
    #[serde(rename = "clusterUID", default, skip_serializing_if = "Option::is_none")]
    pub cluster_uid: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub observing: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resume_token: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub running_minor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<Refusal>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recent: Vec<Recent>,
    #[serde(default)]
    pub conditions: Vec<Condition>,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "is_empty")]
    pub history: History,
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
}

/// A part that cannot be read must not hide the rest.
fn or_empty<'de, D: serde::Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(T::deserialize(serde_json::Value::deserialize(deserializer)?).unwrap_or_default())
}

fn is_empty(history: &History) -> bool {
    *history == History::default()
}

impl RolloutStatus {
    /// `None` until a controller has written one.
    pub fn of(rollout: &Object) -> Option<Self> {
        Self::deserialize(rollout.get("status")?).ok()
    }

    /// Whether it is about the rollout's latest spec.
    pub fn is_current(&self, rollout: &Object) -> bool {
        Some(self.observed_generation) == rollout.int("metadata.generation")
    }

    /// Whether anything moves without a person or another rollout.
    pub fn is_active(&self) -> bool {
        let is_moving = |step: &Step| matches!(step.status, StepStatus::Ready | StepStatus::Running { .. });
        self.state == State::Progressing || (self.state == State::Stalled && self.steps.iter().any(is_moving))
    }

    /// Whether a step waits for `approve`.
    pub fn needs_approval(&self) -> bool {
        self.steps.iter().any(Step::needs_approval)
    }

    pub(crate) fn blank(rollout: &Object, state: State, message: String) -> Self {
        Self {
            observed_generation: rollout.int("metadata.generation").unwrap_or(0),
            state,
            message,
            cluster_uid: rollout.str("status.clusterUID").map(str::to_owned),
            observing: false,
            resume_token: None,
            running_minor: rollout.str("status.runningMinor").map(str::to_owned),
            steps: Vec::new(),
            refusals: Vec::new(),
            notices: Vec::new(),
            recent: Vec::new(),
            conditions: Vec::new(),
            history: History::default(),
            summary: None,
        }
    }

    pub fn from_plan(rollout: &Object, plan: &Plan, observing: bool) -> Self {
        let mut steps: Vec<Step> = plan.steps.iter().take(MOST_STEPS).cloned().collect();
        steps.iter_mut().for_each(|step| step.changes.truncate(MOST_CHANGES));
        let (state, message) = headline(plan.state, &plan.message, observing && !plan.writes.is_empty());
        let blank = Self::blank(rollout, state, message);
        // Nothing is read for a rollout that is invalid.
        let known = blank.running_minor.clone().filter(|_| !plan.refusals.is_empty());
        Self {
            running_minor: plan.running_minor.map(|minor| minor.to_string()).or(known),
            cluster_uid: plan.cluster_uid.clone(),
            observing,
            resume_token: plan.resume_token.clone(),
            steps,
            refusals: plan.refusals.iter().take(MOST_STEPS).cloned().collect(),
            notices: plan.notices.iter().take(MOST_STEPS).cloned().collect(),
            ..blank
        }
    }

    pub fn from_error(rollout: &Object, error: &Error) -> Self {
        match error {
            Error::Refused(_) | Error::Forbidden { .. } => Self::blank(rollout, State::Refused, error.to_string()),
            _ => Self::blank(rollout, State::Progressing, format!("{error}; trying again")),
        }
    }

    /// Adds the conditions and the passing notices, with the times that `before` has for them.
    pub fn complete(mut self, before: Option<&Self>, passing: Vec<Notice>, now: Timestamp) -> Self {
        let now = whole_seconds(now);
        let earlier = before
            .filter(|before| before.observed_generation == self.observed_generation)
            .map_or(&[][..], |it| &it.recent);
        let kept = earlier.iter().filter(|recent| !passing.contains(&recent.notice)).cloned().collect::<Vec<_>>();
        self.recent =
            passing.into_iter().map(|notice| Recent::new(now, notice)).chain(kept).take(MOST_RECENT).collect();

        let values = [
            ("Ready", self.state == State::Ready),
            ("Reconciling", self.state.is_reconciling()),
            ("Stalled", self.state.is_stalled()),
        ];
        self.conditions = Vec::from(values.map(|(kind, is_true)| {
            let status = if is_true { "True" } else { "False" };
            let unchanged =
                before.and_then(|it| it.conditions.iter().find(|old| old.r#type == kind && old.status == status));
            Condition {
                r#type: kind.into(),
                status: status.into(),
                reason: self.state.to_string(),
                message: if is_true || kind == "Ready" { self.message.clone() } else { String::new() },
                observed_generation: self.observed_generation,
                last_transition_time: unchanged.map_or(now, |old| old.last_transition_time),
            }
        }));
        self
    }
}

/// `is_withheld` says that the plan has writes which an observing controller does not make.
pub(crate) fn headline(state: State, message: &str, is_withheld: bool) -> (State, String) {
    if is_withheld { (State::Waiting, format!("observing only; next: {message}")) } else { (state, message.to_owned()) }
}
