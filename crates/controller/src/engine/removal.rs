//! A ClusterRollout's finalizer. It is there only while the live Cluster allows its own deletion, so removing
//! the controller never leaves other rollouts stuck.

use capx_manifest::Object;
use capx_planner::gate::Permit;
use capx_planner::model::keys::FINALIZER;
use kube::runtime::events::EventType;
use serde_json::{Value, json};

use super::Engine;
use crate::{Error, Resource, executor};

fn has_finalizer(stored: &Object) -> bool {
    stored.items("metadata.finalizers").iter().any(|name| name == FINALIZER)
}

impl Engine {
    pub(super) async fn set_finalizer(&self, stored: &Object, is_wanted: bool) -> Result<(), Error> {
        if has_finalizer(stored) == is_wanted || self.events.is_none() {
            return Ok(());
        }
        let others = stored.items("metadata.finalizers").iter().filter(|name| *name != FINALIZER).cloned();
        let finalizers: Vec<Value> = others.chain(is_wanted.then(|| FINALIZER.into())).collect();
        match self.cache.api.patch_unchanged(stored, &json!({"metadata": {"finalizers": finalizers}})).await {
            Ok(patched) if !stored.is_deleting() => self.cache.learn(patched),
            Ok(_) | Err(Error::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// For a ClusterRollout that is being deleted.
    pub(super) async fn retire(&self, stored: &Object, deletion: Option<Permit>) -> Result<(), Error> {
        if let Some(deletion) = deletion
            && has_finalizer(stored)
            && !self.options.observe
            && !self.is_being_uninstalled().await?
        {
            let note = format!("deleting {}, which has left Git and allows it", deletion.action().key());
            executor::execute(&self.cache.api, &deletion).await?;
            tracing::warn!(rollout = %stored.key(), "{note}");
            if let Some(events) = &self.events {
                events.publish(stored, EventType::Warning, "DeleteCluster", note).await;
            }
        }
        self.set_finalizer(stored, false).await
    }

    /// Deleting the CRD deletes every ClusterRollout, and says nothing of Git.
    async fn is_being_uninstalled(&self) -> Result<bool, Error> {
        let definition = self.cache.api.get(&Resource::definitions(), "", "clusterrollouts.capx.dev").await?;
        Ok(definition.is_none_or(|definition| definition.is_deleting()))
    }
}
