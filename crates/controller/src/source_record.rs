//! A RolloutSource: what a sidecar last synced, or why it could not, kept where `status` finds it.

use capx_manifest::Object;
use capx_planner::model::rollout;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Resource;

pub const KIND: &str = "RolloutSource";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SourceRecord {
    /// The `spec.source` of its ClusterRollouts, and the `capx.dev/source` of their objects.
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// When `revision` was first synced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub synced_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempted_revision: Option<String>,
    /// Why nothing of the latest commit was applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What is wrong with single objects of the synced commit, with file and line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
    /// `namespace/name` of the ClusterRollouts that it has written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollouts: Vec<String>,
}

impl SourceRecord {
    pub fn resource() -> Resource {
        Resource::new(rollout::API_VERSION, KIND, "rolloutsources", true)
    }

    pub fn of(object: &Object) -> Option<Self> {
        Self::deserialize(object.get("status")?).ok()
    }

    pub fn to_object(&self, namespace: &str, name: &str) -> Object {
        Object(
            json!({"apiVersion": rollout::API_VERSION, "kind": KIND, "metadata": {"name": name, "namespace": namespace}, "status": self}),
        )
    }
}
