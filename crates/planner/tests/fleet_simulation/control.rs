//! Windows, freezes, soaks and approvals under a moving clock: what the operator does, and the rules that judge it.

use capx_manifest::Object;
use capx_planner::model::policy::Approval;
use capx_planner::model::state::State;
use jiff::{SignedDuration, Timestamp};

use crate::Simulation;
use crate::capx::ROLLOUT;
use crate::git::{CLUSTERS, Spec};
use crate::rules::{Verdict, require};

const DAY: i64 = 24 * 3600;
/// The second day of each run, counted from 1970.
const FROZEN_DAY: i64 = 20455;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Policy {
    /// The hours, in UTC, at which a daily window opens and closes.
    pub window: Option<(i64, i64)>,
    pub has_freeze: bool,
    pub soak_minutes: Option<i64>,
    pub approve_above: Option<usize>,
}

impl Policy {
    pub fn annotate(self, cluster: &mut Object) {
        let values = [
            ("window", self.window.map(|(opens, closes)| format!("{opens}:00-{closes}:00 UTC"))),
            ("freeze", self.has_freeze.then(|| "2026-01-02..2026-01-02 UTC".into())),
            ("soak", self.soak_minutes.map(|minutes| format!("{minutes}m"))),
            ("approve-above", self.approve_above.map(|limit| limit.to_string())),
        ];
        for (key, value) in values {
            value.into_iter().for_each(|value| cluster.set_annotation(&format!("capx.dev/{key}"), value));
        }
    }

    pub fn is_open(self, at: Timestamp) -> bool {
        let (day, hour) = (at.as_second() / DAY, at.as_second() % DAY / 3600);
        let is_within = |(opens, closes): (i64, i64)| (hour - opens).rem_euclid(24) < (closes - opens).rem_euclid(24);
        !(self.has_freeze && day == FROZEN_DAY) && self.window.is_none_or(is_within)
    }

    pub fn has_soaked(self, last_rolled: Timestamp, now: Timestamp) -> bool {
        self.soak_minutes.is_none_or(|minutes| now >= last_rolled + SignedDuration::from_mins(minutes))
    }
}

/// What Git said when a person approved it.
#[derive(Clone)]
pub struct Approved {
    pub spec: Spec,
    pub is_immediate: bool,
}

impl Simulation {
    pub fn with_policies(mut self) -> Result<Self, String> {
        for cluster in 0..3 {
            let random = &mut self.random;
            let policy = Policy {
                window: random.pick(&[None, Some((22, 2)), Some((0, 6)), Some((3, 15))]),
                has_freeze: random.below(4) == 0,
                soak_minutes: random.pick(&[None, Some(45), Some(200)]),
                approve_above: random.pick(&[None, Some(0), Some(2)]),
            };
            self.history.iter_mut().chain([&mut self.git]).for_each(|specs| specs[cluster].policy = policy);
        }
        self.has_policies = true;
        self.fetch();
        self.settle().map(|()| self)
    }

    pub fn control_event(&mut self) -> Verdict {
        let (cluster, minutes) = (self.random.below(3), self.random.pick(&[20, 50, 130, 400, 900]));
        match self.random.below(8) {
            0 | 1 => self.pass_time(minutes),
            2 => self.sleep(),
            3 | 4 => self.approve(cluster, false),
            5 if minutes == 20 => self.approve(cluster, true),
            _ => return Ok(()),
        }
        if self.random.below(2) == 0 { self.settle() } else { Ok(()) }
    }

    /// Moves the clock to the first time at which the controller has asked to be woken.
    pub fn sleep(&mut self) {
        let wakes = self.controller.statuses.values().filter_map(|status| status.recheck_at);
        self.now = wakes.min().unwrap_or(self.now).max(self.now);
        self.pass_time(0);
    }

    pub fn is_only_waiting(&self) -> bool {
        self.controller.due.is_empty()
            && self.controller.statuses.values().all(|status| matches!(status.state, State::Ready | State::Waiting))
    }

    pub fn approve(&mut self, cluster: usize, is_immediate: bool) {
        let Some(stored) = self.server.namespaces[cluster].get(ROLLOUT, CLUSTERS[cluster]).cloned() else { return };
        let (plan, _) = self.plan(&self.read(&stored), cluster);
        if plan.unstarted.is_empty() || !plan.refusals.is_empty() {
            return;
        }
        self.trace(|| format!("approve {} (now: {is_immediate})", CLUSTERS[cluster]));
        let record = &mut self.judge.records[cluster];
        record.approved = Some(Approved { spec: record.spec.clone(), is_immediate });
        let approval = Approval::new("operator".into(), self.now, is_immediate, plan.unstarted);
        self.edit_live(cluster, "Cluster", |it| approval.put(it));
    }
}

/// A scale-down counts like a removal, and waits for nothing else.
pub fn judge_shrinkage(spec: &Spec, approved: Option<&Approved>, pool: &str, [old, new]: [usize; 2]) -> Verdict {
    let is_approved = approved.is_some_and(|it| it.spec.pools.get(pool) == Some(&new));
    let is_free = spec.policy.approve_above.is_none_or(|limit| old.saturating_sub(new) <= limit);
    require(is_free || is_approved, "a large change waits for approval", format_args!("{} {pool} shrinks", spec.name))
}
