//! One entry of the report, from what runs and from what its ClusterRollout says.

use std::sync::Arc;

use capx_controller::delivery::engine_of;
use capx_controller::engine::needs_rollout;
use capx_controller::history::Attribution;
use capx_controller::rollout_status::RolloutStatus;
use capx_controller::summary::halted_pools;
use capx_manifest::{Key, Object};
use capx_planner::gate::fleet::Fleet;
use capx_planner::model::notice::Notice;
use capx_planner::model::observed::Observed;
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::settings::Settings;
use capx_planner::model::state::State;
use capx_planner::model::suspension::Suspension;
use capx_planner::model::{capi, keys, text};
use capx_planner::request::Request;
use capx_planner::{Context, plan};
use jiff::Timestamp;

use super::report::{Change, Entry, ManagedBy, Source, Standing};

#[derive(Clone, Copy)]
pub struct Assessor<'a> {
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub fleet: &'a (dyn Fleet + Sync),
    /// Without the right to list ClusterRollouts, no Cluster can be called an orphan.
    pub sees_rollouts: bool,
}

impl Assessor<'_> {
    /// `subject` is a Cluster or a ClusterClass.
    pub fn assess(self, subject: &Key, observed: &dyn Observed) -> Entry {
        let (live, stored) = (observed.get(subject, None), observed.get(&rollout::key_for(subject), None));
        let mut entry = live.as_deref().map_or_else(|| Entry::new(&subject.namespace, &subject.name), of_live);
        if let Some(cluster) = live.as_ref().filter(|_| subject.kind == capi::CLUSTER) {
            self.add_machines(&mut entry, cluster, observed);
        }
        match (stored, &entry.source) {
            (Some(stored), _) => {
                self.add_rollout(&mut entry, &stored, RolloutStatus::of(&stored), live.as_deref(), observed);
            }
            (None, None) => {}
            (None, Some(source)) if source.starts_with(rollout::APPLY_SOURCE) => entry.managed_by = ManagedBy::Apply,
            (None, Some(_)) if !self.sees_rollouts => entry.managed_by = ManagedBy::Rollout,
            (None, Some(source)) if live.as_deref().is_some_and(needs_rollout) => {
                entry.message = format!(
                    "orphaned: it has left {source}, and keeps running. Put it back, delete the Cluster, or run \
                     `kubectl capx release {} -n {} --finish`.",
                    subject.name, subject.namespace
                );
                entry.state = Standing::Orphaned;
            }
            (None, Some(_)) => {}
        }
        dated(entry)
    }

    /// A Cluster's entry for a table, from its summary. `None` unless that is about the Cluster and the spec as they are.
    pub fn recall(self, cluster: &Key, observed: &dyn Observed) -> Option<Entry> {
        let (live, stored) = (observed.get(cluster, None)?, observed.get(&rollout::key_for(cluster), None)?);
        let mut status = RolloutStatus::of(&stored).filter(|status| is_current(status, &stored, Some(&live)))?;
        let summary = status.summary.take().filter(|summary| summary.is_about(&live))?;
        let mut entry = Entry {
            state: Standing::Is(summary.state),
            message: status.message.clone(),
            notices: Vec::from_iter(summary.notice),
            halted_pools: summary.halted_pools,
            counted: Some(summary.running),
            ..of_live(&live)
        };
        self.add_rollout(&mut entry, &stored, Some(status), Some(&live), observed);
        Some(dated(entry))
    }

    fn add_machines(self, entry: &mut Entry, cluster: &Arc<Object>, observed: &dyn Observed) {
        let found = Request::new(cluster, None, Context::new(observed, self.settings, self.now, self.fleet)).status();
        entry.halted_pools = halted_pools(&found.pools, observed);
        (entry.control_plane, entry.pools, entry.spread) = (found.control_plane, found.pools, found.spread);
        (entry.bastion, entry.notices) = (found.bastion, found.notices);
        (entry.state, entry.message) = (Standing::Is(found.state), found.message);
    }

    fn add_rollout(
        self,
        entry: &mut Entry,
        stored: &Object,
        reported: Option<RolloutStatus>,
        live: Option<&Object>,
        observed: &dyn Observed,
    ) {
        entry.managed_by = ManagedBy::Rollout;
        entry.source = stored.str("spec.source").filter(|it| !it.is_empty()).map(str::to_owned).or(entry.source.take());
        entry.suspension = entry.suspension.take().or_else(|| Suspension::of(stored));
        let rollout = Rollout::from_object(stored);
        entry.wave = rollout.as_ref().ok().filter(|it| it.is_of_cluster()).map(Rollout::wave);
        add_change(entry, stored, reported.as_ref());
        let reported = reported.filter(|status| is_current(status, stored, live));
        entry.predicted = reported.is_none();
        let status = reported.unwrap_or_else(|| self.predict(stored, rollout, observed));
        let is_braked = entry.state == Standing::Is(State::Suspended);

        // At first sight, only the server can tell its own defaults from a difference.
        if entry.predicted && status.state == State::NeedsResume {
            (entry.state, entry.message) = (Standing::Is(State::Waiting), "it is not yet adopted".into());
        // A status can be older than the machines and the brake, or its controller gone.
        } else if (status.state != State::Ready || entry.is_ready()) && !(is_braked && status.state == State::Suspended)
        {
            (entry.state, entry.message) = (Standing::Is(status.state), status.message);
            entry.since = status.history.since;
        }
        let is_new =
            |notice: &Notice| !entry.notices.iter().any(|it| (it.kind, &it.object) == (notice.kind, &notice.object));
        let notices: Vec<_> = status.notices.into_iter().filter(is_new).collect();
        entry.notices.extend(notices);
        (entry.steps, entry.refusals, entry.recent) = (status.steps, status.refusals, status.recent);
    }

    fn predict(self, stored: &Object, rollout: serde_json::Result<Rollout>, observed: &dyn Observed) -> RolloutStatus {
        match rollout {
            Ok(rollout) => {
                let context = Context::new(observed, self.settings, self.now, self.fleet);
                RolloutStatus::from_plan(stored, &plan(&rollout, context), false)
            }
            Err(error) => {
                let refusal = capx_controller::Error::Refused(format!("its ClusterRollout cannot be read: {error}"));
                RolloutStatus::from_error(stored, &refusal)
            }
        }
    }
}

/// What a Cluster or a ClusterClass says by itself.
fn of_live(live: &Object) -> Entry {
    let mut entry = Entry::new(live.namespace(), live.name());
    entry.source = live.annotation(keys::SOURCE).map(str::to_owned);
    if live.kind() == capi::CLUSTER {
        (entry.suspension, entry.paused) = (Suspension::of(live), capi::is_paused(live));
        entry.remediation = !entry.paused;
        entry.class = capi::class_of(live, live.namespace()).map(|class| class.name);
    }
    entry
}

fn dated(entry: Entry) -> Entry {
    let stall = text::stalled_since(&entry.message).filter(|_| entry.is(State::Stalled));
    let brake = entry.suspension.as_ref().and_then(|it| it.since).filter(|_| entry.is(State::Suspended));
    Entry { since: stall.or(brake).or(entry.since), ..entry }
}

/// The controller's history knows which change is unfinished. Before it has looked, only the newest one is known.
fn add_change(entry: &mut Entry, stored: &Object, status: Option<&RolloutStatus>) {
    let history = status.filter(|it| it.is_current(stored) && it.history.since.is_some()).map(|it| &it.history);
    let newest = match history {
        Some(history) => history.latest().clone(),
        None if engine_of(stored).is_some() => Attribution::default(),
        None => Attribution::of(stored),
    };
    entry.revision = newest.revision.clone();
    let unfinished = history.and_then(|it| it.unfinished());
    let underway = history.and_then(|it| it.underway());
    entry.later_commits = underway.map(|it| it.later_commits.clone()).unwrap_or_default();
    entry.change = Change {
        attribution: unfinished.cloned().unwrap_or(newest),
        is_revertible: history.is_some_and(|it| it.revertible().is_some()),
        rolling_since: underway.and_then(|it| it.rolling_since),
        is_over: history.is_some() && unfinished.is_none(),
        is_first: underway.is_some_and(|it| it.first),
    };
    entry.commits = entry.change.attribution.commits.clone();
}

/// Neither a suspension nor the loss of the Cluster changes the generation.
fn is_current(status: &RolloutStatus, stored: &Object, live: Option<&Object>) -> bool {
    let is_suspended = live.into_iter().chain([stored]).any(|it| it.annotation(keys::SUSPENDED).is_some());
    status.is_current(stored)
        && match status.state {
            State::Suspended => is_suspended,
            State::Ready => !is_suspended && live.is_some(),
            State::Progressing | State::Waiting => !is_suspended,
            _ => true,
        }
}

/// Whether a source bears on a view of `entries`. `namespace` is the view's, where it shows a whole one.
pub fn concerns(source: &Source, entries: &[&Entry], namespace: Option<&str>) -> bool {
    let mut written = source.record.rollouts.iter().filter_map(|rollout| rollout.split_once('/'));
    // One that never synced cannot say where its clusters go, and may be why there are none.
    let may_be_missed = entries.is_empty() && source.record.rollouts.is_empty() && source.record.error.is_some();
    may_be_missed
        || entries.iter().any(|entry| entry.source.as_ref() == Some(&source.record.source))
        || namespace.is_some_and(|namespace| source.namespace == namespace || written.any(|it| it.0 == namespace))
}
