//! What a notification loop reads, and when it looks again.

use std::time::Duration;

use capx_controller::backoff::Backoff;
use capx_controller::delivery::Source;
use capx_controller::{Api, Error};
use capx_manifest::{Key, Object};
use capx_planner::model::{keys, rollout};
use serde::Serialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::Instant;

use super::post::Failure;

/// Lets a burst of changes make one look.
const SHORTEST_REST: Duration = Duration::from_secs(1);
/// A look lists every ClusterRollout, which must stay a small part of the work.
const REST_PER_READING: u32 = 10;
const RETRY: Backoff = Backoff::between(Duration::from_secs(2), Duration::from_secs(300));

#[derive(Clone)]
pub struct Feed {
    pub api: Api,
    pub namespace: Option<String>,
    source: watch::Receiver<Option<Source>>,
    stirred: watch::Receiver<()>,
    reading_time: Duration,
    failures: u32,
}

impl Feed {
    pub fn new(
        api: Api,
        namespace: Option<String>,
        source: watch::Receiver<Option<Source>>,
        stirred: watch::Receiver<()>,
    ) -> Self {
        Self { api, namespace, source, stirred, reading_time: Duration::ZERO, failures: 0 }
    }

    /// Begins a look, with the source as it was last synced.
    pub fn look(&mut self) -> Option<Source> {
        self.stirred.mark_unchanged();
        self.source.borrow_and_update().clone()
    }

    pub fn has_read_since(&mut self, began: Instant) {
        self.reading_time = began.elapsed();
    }

    /// Waits until the next look. `outcome` is that of the last, with how soon to look again even without a change.
    pub async fn rest(&mut self, receiver: &str, outcome: Result<Option<Duration>, Failure>) {
        match outcome {
            Ok(again) => {
                self.failures = 0;
                tokio::select! {
                    Ok(()) = self.source.changed() => {}
                    Ok(()) = self.stirred.changed() => {}
                    () = tokio::time::sleep(again.unwrap_or(Duration::MAX)) => {}
                }
                tokio::time::sleep(SHORTEST_REST.max(self.reading_time * REST_PER_READING)).await;
            }
            Err(failure) => {
                let pause = RETRY.pause(self.failures).max(failure.pause);
                tracing::warn!("cannot tell {receiver}: {}; next attempt in {pause:?}", failure.cause);
                self.failures = self.failures.saturating_add(1);
                tokio::time::sleep(pause).await;
            }
        }
    }

    /// Stores what `receiver` has been told of an object. It waits out a failure, as going on would repeat the message.
    pub async fn remember(&self, object: &Key, receiver: &str, told: &impl Serialize) {
        let metadata = json!({"name": object.name, "namespace": object.namespace});
        let target = Object(json!({"apiVersion": rollout::API_VERSION, "kind": object.kind, "metadata": metadata}));
        let patch = json!({"metadata": {"annotations": {annotation(receiver): json!(told).to_string()}}});
        let attempt = async || match self.api.patch(&target, &patch).await {
            Err(Error::NotFound(_)) => Ok(()),
            written => written.map(drop),
        };
        crate::persist::persist(attempt).await;
    }
}

pub fn annotation(receiver: &str) -> String {
    format!("{}{receiver}", keys::TOLD)
}
