//! How far a commit has come, from its source through an engine to each cluster.

mod engine;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::{Key, Object};
use capx_planner::model::{keys, rollout};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use crate::rollout_status::RolloutStatus;
use crate::source_record::SourceRecord;
use crate::{Api, Error, Resource};
pub use engine::{Applied, engine_of};
pub use verdict::{Fate, Verdict};

/// The value of [`keys::DELIVERY`]: what a sidecar knows of its synced revision, beside the [`SourceRecord`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Delivery {
    /// Revisions that came before it, the newest first.
    pub ancestors: Vec<String>,
    /// `namespace/name` of the ClusterRollouts that do not get it.
    pub undelivered: Vec<String>,
    /// Whether some write has failed that may still succeed.
    pub retrying: bool,
    /// Whether it is only published, for Flux to write.
    pub published: bool,
}

/// A RolloutSource.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Source {
    pub record: SourceRecord,
    pub delivery: Delivery,
}

impl Source {
    pub fn of(object: &Object) -> Option<Self> {
        let delivery = object.annotation(keys::DELIVERY).and_then(|it| serde_json::from_str(it).ok());
        Some(Self { record: SourceRecord::of(object)?, delivery: delivery.unwrap_or_default() })
    }

    pub fn to_object(&self, namespace: &str, name: &str) -> Object {
        let mut object = self.record.to_object(namespace, name);
        object.set_annotation(keys::DELIVERY, json!(self.delivery).to_string());
        object
    }

    /// The synced revision, and those before it.
    pub fn lineage(&self) -> impl Iterator<Item = &String> {
        self.record.revision.iter().chain(&self.delivery.ancestors)
    }
}

/// A stored ClusterRollout without its objects, which are most of its size.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Brief {
    pub object: Object,
    pub status: Option<RolloutStatus>,
}

impl<'de> Deserialize<'de> for Brief {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Stored {
            metadata: BTreeMap<String, Value>,
            spec: Spec,
            status: Value,
        }
        #[derive(Default, Deserialize, Serialize)]
        #[serde(default)]
        struct Spec {
            source: String,
        }
        let Stored { mut metadata, spec, status } = Stored::deserialize(deserializer)?;
        metadata.remove("managedFields");
        let object =
            json!({"apiVersion": rollout::API_VERSION, "kind": rollout::KIND, "metadata": metadata, "spec": spec});
        Ok(Self { object: Object(object), status: RolloutStatus::deserialize(status).ok() })
    }
}

impl Brief {
    pub async fn list(api: &Api, namespace: Option<&str>) -> Result<Vec<Self>, Error> {
        api.list(&Resource::rollouts(), namespace).await
    }

    pub fn source(&self) -> &str {
        self.object.str("spec.source").unwrap_or_default()
    }

    /// `namespace/name`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.object.namespace(), self.object.name())
    }

    /// The status, if it is about the latest spec.
    pub fn current(&self) -> Option<&RolloutStatus> {
        self.status.as_ref().filter(|status| status.is_current(&self.object))
    }
}

/// All that a [`Verdict`] rests on.
#[derive(Debug, Default)]
pub struct Survey {
    sources: Vec<Source>,
    engines: BTreeMap<Key, Applied>,
    rollouts: Vec<Brief>,
}

impl Survey {
    /// `sources` must have been read before this call: each rollout is then at least as new as they and its engine say.
    pub async fn read(api: &Api, namespace: Option<&str>, sources: Vec<Source>) -> Result<Self, Error> {
        let mut rollouts = Brief::list(api, namespace).await?;
        let mut engines = BTreeMap::new();
        for engine in BTreeSet::from_iter(rollouts.iter().filter_map(|it| engine_of(&it.object))) {
            let applied = Applied::read(api, &engine).await?;
            engines.insert(engine, applied);
        }
        if !engines.is_empty() {
            rollouts = Brief::list(api, namespace).await?;
        }
        Ok(Self { sources, engines, rollouts })
    }

    /// Leaves out the rollouts, by namespace and name, that are not `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(&str, &str) -> bool) {
        self.rollouts.retain(|it| wanted(it.object.namespace(), it.object.name()));
        for source in &mut self.sources {
            source
                .delivery
                .undelivered
                .retain(|it| it.split_once('/').is_some_and(|(space, name)| wanted(space, name)));
        }
    }

    pub fn retain_source(&mut self, source: &str) {
        self.rollouts.retain(|it| it.source() == source);
    }
}
