//! What the process says about itself: Prometheus metrics and readiness.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use capx_manifest::Key;
use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepKind};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::lock;

type Labels<const COUNT: usize> = [(&'static str, String); COUNT];

pub struct Metrics {
    registry: Registry,
    is_ready: AtomicBool,
    leader: Gauge,
    /// The last good reading, or the first attempt. `None` where no source is being followed.
    synced_at: Mutex<Option<Instant>>,
    sync_age: Gauge,
    sync_errors: Counter,
    sync_problems: Gauge,
    states: Mutex<HashMap<Key, State>>,
    rollouts: Family<Labels<1>, Gauge>,
    cluster_states: Family<Labels<3>, Gauge>,
    orphans: Mutex<Vec<Key>>,
    orphan_count: Gauge,
    orphaned: Family<Labels<2>, Gauge>,
    reconcile_time: Histogram,
    steps: Family<Labels<1>, Counter>,
    recreations: Counter,
    collected: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone>(
            to: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            to.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("capx");
        let to = &mut registry;
        let buckets = Histogram::new(exponential_buckets(0.001, 4.0, 9));
        Self {
            is_ready: AtomicBool::new(false),
            leader: add(to, "leader", "Whether this replica does the work", Gauge::default()),
            synced_at: Mutex::default(),
            sync_age: add(to, "sync_age_seconds", "Time since the source was last read whole", Gauge::default()),
            sync_errors: add(to, "sync_errors", "Attempts to fetch, parse or build that failed", Counter::default()),
            sync_problems: add(to, "sync_problems", "Problems with single objects of the source", Gauge::default()),
            states: Mutex::default(),
            rollouts: add(to, "rollouts", "ClusterRollouts by state", Family::default()),
            cluster_states: add(
                to,
                "cluster_state",
                "1 for the state that each ClusterRollout is in",
                Family::default(),
            ),
            orphans: Mutex::default(),
            orphan_count: add(to, "orphaned_clusters", "Clusters that have left their source", Gauge::default()),
            orphaned: add(to, "cluster_orphaned", "1 for each Cluster that has left its source", Family::default()),
            reconcile_time: add(to, "reconcile_duration_seconds", "Time of one pass over a ClusterRollout", buckets),
            steps: add(to, "steps", "Steps that capx has started, by kind", Family::default()),
            recreations: add(to, "bastion_recreations", "Bastions that capx has begun to recreate", Counter::default()),
            collected: add(to, "copies_collected", "Unused copies that capx has deleted", Counter::default()),
            registry,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Relaxed)
    }

    pub fn set_ready(&self, is_ready: bool) {
        self.is_ready.store(is_ready, Ordering::Relaxed);
    }

    /// A replica that stops leading stops reporting on the fleet, or sums would count it twice.
    pub fn set_leading(&self, is_leading: bool) {
        self.leader.set(is_leading.into());
        lock(&self.states).clear();
        self.set_orphans(&[]);
        *lock(&self.synced_at) = None;
        self.set_problems(0);
    }

    pub fn source_read(&self, is_good: bool) {
        let mut synced_at = lock(&self.synced_at);
        *synced_at = synced_at.filter(|_| !is_good).or(Some(Instant::now()));
        self.sync_errors.inc_by((!is_good).into());
    }

    pub fn set_problems(&self, count: usize) {
        self.sync_problems.set(count as i64);
    }

    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        self.sync_age.set(lock(&self.synced_at).map_or(0, |at| at.elapsed().as_secs() as i64));
        // Held to the end, so that two scrapes at once do not clear each other's series.
        let (states, orphans) = (lock(&self.states), lock(&self.orphans));
        for state in State::ALL {
            let count = states.values().filter(|it| **it == state).count();
            self.rollouts.get_or_create(&[("state", state.to_string())]).set(count as i64);
        }
        self.cluster_states.clear();
        for (rollout, state) in states.iter() {
            let [namespace, name] = naming(rollout);
            self.cluster_states.get_or_create(&[namespace, name, ("state", state.to_string())]).set(1);
        }
        self.orphan_count.set(orphans.len() as i64);
        self.orphaned.clear();
        for cluster in orphans.iter() {
            self.orphaned.get_or_create(&naming(cluster)).set(1);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }

    pub fn reconciled(&self, rollout: &Key, state: State, took: Duration) {
        lock(&self.states).insert(rollout.clone(), state);
        self.reconcile_time.observe(took.as_secs_f64());
    }

    pub fn acted(&self, step: &Step) {
        self.steps.get_or_create(&[("kind", format!("{:?}", step.kind))]).inc();
        self.recreations.inc_by((step.kind == StepKind::RecreateBastion).into());
    }

    pub fn collected(&self) {
        self.collected.inc();
    }

    pub fn removed(&self, rollout: &Key) {
        lock(&self.states).remove(rollout);
    }

    pub fn set_orphans(&self, clusters: &[Key]) {
        *lock(&self.orphans) = clusters.to_vec();
    }
}

/// Prometheus gives `namespace` to the pod that it scrapes.
fn naming(key: &Key) -> Labels<2> {
    [("cluster_namespace", key.namespace.clone()), ("cluster_name", key.name.clone())]
}
