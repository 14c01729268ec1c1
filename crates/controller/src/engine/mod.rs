//! The controller: plans each ClusterRollout whenever something that its last plan read has changed.

mod definitions;
mod events;
mod orphans;
mod pulse;
mod queue;
mod reconcile;
mod removal;
mod reporting;
mod signals;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use capx_manifest::{Key, Object};
use capx_planner::model::rollout::Rollout;
use capx_planner::model::settings::Settings;
use capx_planner::model::step::Step;
use jiff::Timestamp;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::cache::{Cache, Mode};
use crate::collector::{GRACE, collect, collectable};
use crate::dry_runs::Inquiry;
use crate::rollout_status::RolloutStatus;
use crate::{Api, Error, Resource};
pub use orphans::needs_rollout;
pub use pulse::Pulse;
use queue::{Job, Urgency};
use signals::Signals;

#[derive(Clone, Debug)]
pub struct Options {
    /// `None` is every namespace.
    pub namespace: Option<String>,
    pub settings: Settings,
    /// How many clusters may replace machines or bastions at once.
    pub max_rolling: Option<usize>,
    /// Report what would be done, and touch no Cluster API object.
    pub observe: bool,
    /// How many rollouts are worked on at once.
    pub concurrency: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { namespace: None, settings: Settings::default(), max_rolling: None, observe: false, concurrency: 8 }
    }
}

/// Hears what the controller does, for progress and metrics. Keys are those of ClusterRollouts.
pub trait Observer: Send + Sync {
    /// The ClusterRollouts have been listed.
    fn started(&self) {}
    fn reconciled(&self, _rollout: &Key, _status: &RolloutStatus, _took: Duration) {}
    /// A step's write has been made.
    fn acted(&self, _rollout: &Key, _step: &Step) {}
    fn collected(&self, _copy: &Key) {}
    fn removed(&self, _rollout: &Key) {}
    /// A status has been stored that differs from the one before it.
    fn reported(&self, _rollout: &Key, _status: &RolloutStatus, _before: Option<&RolloutStatus>) {}
    /// All the Clusters that have left their source and keep running.
    fn orphaned(&self, _clusters: &[Key]) {}
}

pub struct Controller {
    api: Api,
    options: Options,
    observer: Arc<dyn Observer>,
    pulse: Pulse,
}

struct Engine {
    cache: Arc<Cache>,
    signals: Arc<Signals>,
    options: Options,
    observer: Arc<dyn Observer>,
    /// `None` for an `apply`, whose rollouts exist only in this process.
    events: Option<events::Events>,
    memos: Mutex<HashMap<Key, reconcile::Memo>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Controller {
    pub fn new(api: Api, options: Options, observer: Arc<dyn Observer>) -> Self {
        Self { api, options, observer, pulse: Pulse::default() }
    }

    pub fn with_pulse(self, pulse: Pulse) -> Self {
        Self { pulse, ..self }
    }

    fn start(self, stop: &CancellationToken, is_local: bool) -> Arc<Engine> {
        let api = self.api.until(stop.clone());
        let signals = Arc::new(Signals::new(self.options.max_rolling));
        let events = (!is_local).then(|| events::Events::new(api.client().clone()));
        let cache = Cache::new(
            api,
            self.options.namespace.clone(),
            Mode::Watch { listener: signals.clone(), stop: stop.clone() },
        );
        let engine = Arc::new(Engine {
            cache,
            signals,
            options: self.options,
            observer: self.observer,
            events,
            memos: Mutex::default(),
        });
        self.pulse.follow(&engine);
        tokio::spawn(stop.clone().run_until_cancelled_owned(definitions::follow(engine.clone())));
        engine
    }

    /// Follows the stored ClusterRollouts until `stop`, after which no request is sent. It outlasts every fault.
    pub async fn run(self, stop: CancellationToken) {
        let own = stop.child_token();
        let _stop_watches = own.clone().drop_guard();
        let engine = self.start(&own, false);
        let work = async {
            while let Err(error) = engine.watch_rollouts().await {
                tracing::error!("{error}");
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
            engine.observer.started();
            engine.signals.wake(Job::FindOrphans, Urgency::Now);
            engine.dispatch(|| false).await;
        };
        own.run_until_cancelled(work).await;
    }

    /// Reconciles `rollouts`, which are stored nowhere, until none can move by itself. Drop the future to stop early.
    pub async fn apply(self, rollouts: &[Rollout]) -> Result<BTreeMap<Key, RolloutStatus>, Error> {
        let stop = CancellationToken::new();
        let _stop_watches = stop.clone().drop_guard();
        let engine = self.start(&stop, true);
        let stored = rollouts.iter().map(|rollout| {
            let mut object = rollout.to_object();
            object.set("metadata.generation", 1);
            object
        });
        engine.cache.pin(Resource::rollouts(), stored);
        engine.observer.started();
        engine.dispatch(|| engine.signals.is_at_rest()).await;

        let namespaces: BTreeSet<&str> = rollouts.iter().map(|rollout| rollout.namespace.as_str()).collect();
        for namespace in namespaces {
            engine.collect(namespace).await?;
        }
        let stored = engine.cache.pinned(&Resource::rollouts()).unwrap_or_default();
        Ok(stored.iter().filter_map(|rollout| Some((rollout.key(), RolloutStatus::of(rollout)?))).collect())
    }
}

impl Engine {
    async fn watch_rollouts(&self) -> Result<(), Error> {
        let rollouts = Resource::rollouts();
        if !self.cache.api.catalog().versions(&rollouts.group, &rollouts.kind).contains(&rollouts) {
            self.cache.api.refresh_catalog().await?;
            let cause = "its CRD is missing; run `kubectl capx install --crds | kubectl apply -f -`".to_owned();
            return Err(Error::Unavailable { doing: "watch ClusterRollouts".into(), cause });
        }
        self.cache.load_one(rollouts).await
    }

    /// Runs due jobs until there is none and `is_finished`.
    async fn dispatch(self: &Arc<Self>, is_finished: impl Fn() -> bool) {
        let mut running: JoinSet<()> = JoinSet::new();
        loop {
            self.signals.release_turns();
            while running.len() < self.options.concurrency.max(1) {
                let Some(job) = self.signals.queue().take_due(Instant::now()) else { break };
                let engine = self.clone();
                running.spawn(async move {
                    // A panic must not leave the job marked as running for ever.
                    let mut work = JoinSet::new();
                    work.spawn(engine.clone().work(job.clone()));
                    let rest = work.join_next().await.and_then(Result::ok).unwrap_or(Duration::from_secs(10));
                    engine.signals.queue().finish(&job, Instant::now() + rest);
                });
            }
            if running.is_empty() && is_finished() {
                return;
            }
            let due = self.signals.queue().next_due().filter(|_| running.len() < self.options.concurrency.max(1));
            tokio::select! {
                Some(_) = running.join_next() => {}
                () = self.signals.woken.notified() => {}
                () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {}
            }
        }
    }

    /// Gives how long the job rests before a change may run it again.
    async fn work(self: Arc<Self>, job: Job) -> Duration {
        match &job {
            Job::Rollout(key) => self.reconcile(key).await,
            Job::FindOrphans => self.find_orphans().await,
            Job::Collect(namespace) => {
                let started = Instant::now();
                if let Err(error) = self.collect(namespace).await {
                    tracing::warn!(namespace, "cannot collect unused copies: {error}");
                    self.signals.wake(job.clone(), Urgency::After(Duration::from_secs(30)));
                }
                // A pass reads a whole namespace, which must stay a small part of the work.
                (started.elapsed() * 10).clamp(Duration::from_secs(1), Duration::from_secs(20))
            }
        }
    }

    async fn collect(&self, namespace: &str) -> Result<(), Error> {
        if self.options.observe {
            return Ok(());
        }
        let job = Job::Collect(namespace.to_owned());
        let subscribe = |interest| self.signals.subscribe(interest, &job);
        let mut inquiry =
            Inquiry { cache: &self.cache, answers: None, expects_namespaces: false, subscribe: &subscribe };
        let (unused, has_young) = inquiry.ask(|observed| collectable(namespace, observed, Timestamp::now())).await?;
        if has_young {
            self.signals.wake(job.clone(), Urgency::After(GRACE.unsigned_abs() / 2));
        }
        if unused.is_empty() {
            return Ok(());
        }
        let unused: BTreeSet<Key> = unused.iter().map(|deletion| deletion.action().key()).collect();
        let local: Option<Vec<Object>> = self.cache.pinned(&Resource::rollouts());
        for copy in collect(&self.cache.api, namespace, local, false, |key| unused.contains(key)).await? {
            tracing::info!(%copy, "deleted an unused copy");
            self.observer.collected(&copy);
        }
        Ok(())
    }
}
