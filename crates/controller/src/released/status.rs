use capx_manifest::Object;
use capx_planner::plan::{Notice, Plan, Refusal, State, Step};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;
pub use crate::rollout_status::Condition;
use crate::rollout_status::{self as current, MOST_CHANGES, MOST_STEPS};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recent {
    pub at: Timestamp,
    #[serde(flatten)]
    pub notice: Notice,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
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
}

/// The same JSON as another type, less the items that it has no words for.
fn recast<T: DeserializeOwned>(items: &[impl Serialize]) -> Vec<T> {
    items.iter().filter_map(|item| serde_json::from_value(serde_json::to_value(item).ok()?).ok()).collect()
}

impl From<current::RolloutStatus> for RolloutStatus {
    fn from(it: current::RolloutStatus) -> Self {
        Self {
            observed_generation: it.observed_generation,
            state: it.state,
            message: it.message,
            cluster_uid: it.cluster_uid,
            observing: it.observing,
            resume_token: it.resume_token,
            steps: it.steps.into_iter().map(Into::into).collect(),
            refusals: it.refusals.into_iter().map(Into::into).collect(),
            notices: recast(&it.notices),
            recent: recast(&it.recent),
            conditions: it.conditions,
        }
    }
}

impl RolloutStatus {
    fn current(&self) -> current::RolloutStatus {
        current::RolloutStatus {
            running_minor: None,
            history: Default::default(),
            summary: None,
            observed_generation: self.observed_generation,
            state: self.state,
            message: self.message.clone(),
            cluster_uid: self.cluster_uid.clone(),
            observing: self.observing,
            resume_token: self.resume_token.clone(),
            steps: recast(&self.steps),
            refusals: recast(&self.refusals),
            notices: recast(&self.notices),
            recent: recast(&self.recent),
            conditions: self.conditions.clone(),
        }
    }

    pub fn of(rollout: &Object) -> Option<Self> {
        current::RolloutStatus::of(rollout).map(Self::from)
    }

    pub fn is_current(&self, rollout: &Object) -> bool {
        self.current().is_current(rollout)
    }

    pub fn is_active(&self) -> bool {
        self.current().is_active()
    }

    pub fn from_plan(rollout: &Object, plan: &Plan, observing: bool) -> Self {
        let mut steps: Vec<Step> = plan.steps.iter().take(MOST_STEPS).cloned().collect();
        steps.iter_mut().for_each(|step| step.changes.truncate(MOST_CHANGES));
        let (state, message) = current::headline(plan.state, &plan.message, observing && !plan.actions.is_empty());
        Self {
            cluster_uid: plan.cluster_uid.clone(),
            observing,
            resume_token: plan.resume_token.clone(),
            steps,
            refusals: plan.refusals.iter().take(MOST_STEPS).cloned().collect(),
            notices: plan.notices.iter().take(MOST_STEPS).cloned().collect(),
            ..current::RolloutStatus::blank(rollout, state, message).into()
        }
    }

    pub fn from_error(rollout: &Object, error: &Error) -> Self {
        current::RolloutStatus::from_error(rollout, error).into()
    }

    pub fn complete(self, before: Option<&Self>, passing: Vec<Notice>, now: Timestamp) -> Self {
        self.current().complete(before.map(Self::current).as_ref(), recast(&passing), now).into()
    }
}
