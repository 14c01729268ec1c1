//! Finding the Clusters that have left their source and keep running.

use std::time::Duration;

use capx_manifest::{Key, Object};
use capx_planner::model::observed::{Observed, Selector};
use capx_planner::model::{capi, keys, rollout};
use tokio::time::Instant;

use super::Engine;
use super::queue::{Job, Urgency};
use crate::Resource;
use crate::dry_runs::Inquiry;

const SHORTEST_REST: Duration = Duration::from_secs(2);
/// A pass reads every Cluster, which must stay a small part of the work.
const REST_PER_PASS: u32 = 50;

impl Engine {
    /// Gives how long to rest afterwards.
    pub(super) async fn find_orphans(&self) -> Duration {
        if self.events.is_none() {
            return Duration::ZERO;
        }
        let subscribe = |interest| self.signals.subscribe(interest, &Job::FindOrphans);
        let mut inquiry =
            Inquiry { cache: &self.cache, answers: None, expects_namespaces: false, subscribe: &subscribe };
        let look = |observed: &dyn Observed| (Instant::now(), with_a_source(observed), Instant::now());
        match inquiry.ask(look).await {
            Ok((began, mut clusters, ended)) => {
                clusters.retain(|cluster| !self.cache.holds(&Resource::rollouts(), &rollout::key_for(cluster)));
                self.observer.orphaned(&clusters);
                SHORTEST_REST.max((ended - began) * REST_PER_PASS)
            }
            Err(error) => {
                tracing::debug!("cannot look for orphaned Clusters: {error}");
                self.signals.wake(Job::FindOrphans, Urgency::After(Duration::from_secs(30)));
                SHORTEST_REST
            }
        }
    }
}

/// Whether the Cluster is an orphan unless it has a ClusterRollout: one has managed it, and it is not going.
pub fn needs_rollout(cluster: &Object) -> bool {
    cluster.annotation(keys::SOURCE).is_some_and(|it| !it.starts_with(rollout::APPLY_SOURCE)) && !cluster.is_deleting()
}

fn with_a_source(observed: &dyn Observed) -> Vec<Key> {
    let mut found = Vec::new();
    observed.visit(capi::CORE, capi::CLUSTER, &Selector::All, &mut |cluster| {
        found.extend(needs_rollout(cluster).then(|| cluster.key()));
    });
    found
}
