//! The shell around the planner, as the controller has it: the real scheduler, woken only by what has changed.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::{Key, Object};
use capx_planner::gate::fleet::ALONE;
use capx_planner::gate::scheduler::{Scheduler, revision};
use capx_planner::model::action::Action;
use capx_planner::model::rollout::Rollout;
use capx_planner::model::settings::Settings;
use capx_planner::model::state::{Activity, State};
use capx_planner::output::Plan;
use capx_planner::{Context, gate, plan};
use jiff::Timestamp;

use crate::git::CLUSTERS;
use crate::rules::{Verdict, require};
use crate::server::Cache;
use crate::{Fault, Simulation, controllers};

pub const ROLLOUT: &str = "ClusterRollout";
const MOST_BATCHES: usize = 6;

/// What the process holds in memory.
#[derive(Clone)]
pub struct Controller {
    pub scheduler: Scheduler,
    pub due: BTreeSet<Key>,
    pub statuses: BTreeMap<Key, Status>,
    settings: Settings,
}

#[derive(Clone)]
pub struct Status {
    pub state: State,
    pub message: String,
    pub resume_token: Option<String>,
    pub recheck_at: Option<Timestamp>,
    reads_other_rollouts: bool,
}

impl Controller {
    pub fn new(limit: Option<usize>) -> Self {
        let (due, statuses, settings) = Default::default();
        Self { scheduler: Scheduler::new(limit), due, statuses, settings }
    }
}

pub fn index(key: &Key) -> usize {
    CLUSTERS.iter().position(|name| *name == key.namespace).unwrap()
}

impl Simulation {
    pub fn restart(&mut self) {
        self.controller = Controller::new(self.judge.limit);
        self.server.lags = Default::default();
        let stored: Vec<Key> =
            self.server.namespaces.iter().flat_map(|it| it.all(ROLLOUT)).map(|it| it.key()).collect();
        stored.iter().for_each(|key| self.rollout_changed(key));
    }

    pub fn rollout_changed(&mut self, key: &Key) {
        let stored = self.server.namespaces[index(key)].get(ROLLOUT, &key.name);
        self.controller.scheduler.observe(key, stored.map(AsRef::as_ref));
        let readers = self.controller.statuses.iter().filter(|(_, status)| status.reads_other_rollouts);
        self.controller.due.extend(readers.map(|(key, _)| key.clone()));
        self.wake(index(key), true);
    }

    /// A class's plan reads the Cluster and the classes, and no machines.
    pub fn wake(&mut self, cluster: usize, with_class: bool) {
        let rollouts =
            self.server.namespaces[cluster].all(ROLLOUT).filter(|it| with_class || it.name() == CLUSTERS[cluster]);
        self.controller.due.extend(rollouts.map(|it| it.key()));
    }

    pub fn wake_by_time(&mut self) {
        let statuses = self.controller.statuses.iter();
        let due = statuses.filter(|(_, status)| status.recheck_at.is_some_and(|at| at <= self.now));
        self.controller.due.extend(due.map(|(key, _)| key.clone()));
    }

    /// Runs one due rollout, which gets only `budget` of its writes made. Gives whether there was one.
    pub fn reconcile_next(&mut self, mut budget: usize) -> Result<bool, String> {
        let released = self.controller.scheduler.release();
        self.controller.due.extend(released);
        if self.controller.due.is_empty() {
            return Ok(false);
        }
        let key = self.controller.due.iter().nth(self.random.below(self.controller.due.len())).unwrap().clone();
        self.controller.due.remove(&key);
        let cluster = index(&key);
        let Some(stored) = self.server.namespaces[cluster].get(ROLLOUT, &key.name).cloned() else { return Ok(true) };
        let rollout = self.read(&stored);
        for _ in 0..MOST_BATCHES {
            let (plan, reads_other_rollouts) = self.plan(&rollout, cluster);
            self.trace(|| format!("  {key}: {}: {}", plan.state, plan.message));
            require(!plan.message.contains("capx has a bug"), "verify accepts every plan", &plan.message)?;
            if plan.writes.is_empty() {
                if plan.state == State::Ready && rollout.is_of_cluster() && self.is_cache_whole(cluster) {
                    self.judge.ready(cluster, &self.server.namespaces[cluster])?;
                }
                if plan.message.contains("waits for its window") && self.is_cache_whole(cluster) {
                    let is_idle = self.judge.records[cluster].is_at_rest(&self.server.namespaces[cluster]);
                    require(!is_idle || plan.standing.activity != Activity::Rolling, "who waits holds no turn", &key)?;
                }
                self.controller.scheduler.record(&key, &revision(&stored), Some(plan.standing), false);
                let Plan { state, message, resume_token, recheck_at, .. } = plan;
                self.controller.due.remove(&key);
                self.controller
                    .statuses
                    .insert(key, Status { state, message, resume_token, recheck_at, reads_other_rollouts });
                return Ok(true);
            }
            if plan.needs_turn && self.controller.scheduler.take_turn(&key).is_err() {
                continue;
            }
            for write in &plan.writes {
                if budget == 0 || !self.perform(write.action())? {
                    // A conflict means that the cache is behind, and it does not stay so for ever.
                    self.catch_up(cluster);
                    return Ok(true);
                }
                budget -= 1;
            }
        }
        Err(format!("a pass comes to an end: {key}"))
    }

    fn is_cache_whole(&self, cluster: usize) -> bool {
        self.server.lags[cluster].is_none() && self.judge.records[cluster].spec.slip.is_none()
    }

    pub fn catch_up(&mut self, cluster: usize) {
        self.server.lags[cluster] = None;
        self.wake(cluster, true);
    }

    pub fn read(&self, stored: &Object) -> Rollout {
        let mut rollout = Rollout::from_object(stored).unwrap();
        let pools = rollout.spec.objects.iter_mut().filter(|it| it.kind() == "MachineDeployment");
        match self.fault {
            Some(Fault::SlipsGoUnnoticed) => rollout.suspects.clear(),
            Some(Fault::NothingIsSealed) => rollout.provenance = Default::default(),
            Some(Fault::UrgencySpreads) if self.judge.records[index(&stored.key())].spec.urgent.is_some() => {
                pools.for_each(|pool| pool.set_annotation("capx.dev/urgent", "true"));
            }
            Some(Fault::Overlooks(key)) => {
                rollout.spec.objects.iter_mut().for_each(|it| drop(it.remove_annotation(key)))
            }
            _ => {}
        }
        rollout
    }

    pub fn plan(&self, rollout: &Rollout, cluster: usize) -> (Plan, bool) {
        let cache = Cache { server: &self.server, own: cluster, has_read_others: Cell::new(false) };
        let mut context = Context::new(&cache, &self.controller.settings, self.now, &self.controller.scheduler);
        let passes = |plan: &Plan| match self.fault {
            Some(Fault::RemovalsPassWaves) => plan.steps.iter().all(|it| !it.kind.is_disruptive()),
            Some(Fault::SchedulesPassWaves) => {
                plan.steps.iter().flat_map(|it| &it.changes).any(|it| it.path.ends_with("after"))
            }
            _ => false,
        };
        let mut found = plan(rollout, context);
        if passes(&found) {
            context.fleet = ALONE;
            found = plan(rollout, context);
            found.needs_turn = false;
        }
        if self.fault == Some(Fault::ScalingWaits) && found.standing.activity == Activity::Pending {
            found.writes.clear();
        }
        if self.fault == Some(Fault::GivenUpEditsAreForgotten) {
            found.writes.retain(|write| !write.is_bookkeeping());
        }
        (found, cache.has_read_others.get())
    }

    /// Gives whether the write was made.
    fn perform(&mut self, action: &Action) -> Result<bool, String> {
        let (key, cluster) = (action.key(), index(&action.key()));
        let name = CLUSTERS[cluster];
        let (before, cached) =
            (controllers::shape(&self.server.namespaces[cluster], name), self.server.cached(cluster));
        let api = &mut self.server.namespaces[cluster];
        let Ok(mut after) = api.perform(action) else { return Ok(false) };
        if let Some(live) = after.clone().filter(|_| self.fault == Some(Fault::AnswersLast)) {
            after = Some(api.update(&live, |it| drop(it.remove_annotation("capx.dev/answered"))));
        }
        // Owners go by name here and by UID upstream, where a pool that comes back does not inherit the old machines.
        if action.basis().is_none() {
            controllers::collect_garbage(api);
        }
        self.server.lags[cluster].iter_mut().for_each(|lag| lag.seen.learn(&key, after.clone()));
        self.trace(|| format!("    wrote {key}"));
        self.judge.now = self.now;
        self.judge.write(cluster, &before, &cached, &self.server.namespaces)?;
        if matches!(action, Action::Delete { .. }) || (key.kind != "ClusterClass" && !key.kind.ends_with("Template")) {
            self.judge.look(&self.server.namespaces);
        }
        self.wake(cluster, key.kind.starts_with("Cluster"));
        Ok(true)
    }

    /// The controller's answer to the deletion of a rollout.
    pub fn retire(&mut self, stored: &Object) -> Verdict {
        let (mut rollout, cluster) = (self.read(stored), index(&stored.key()));
        let live = self.server.namespaces[cluster].get("Cluster", stored.name());
        rollout.cluster_uid = live.and_then(|it| it.uid()).map(str::to_owned);
        let cache = Cache { server: &self.server, own: cluster, has_read_others: Cell::new(false) };
        gate::retire(&rollout, &cache).map_or(Ok(()), |deletion| self.perform(deletion.action()).map(drop))
    }
}
