//! What commands ask of a live Cluster. Each goes through the same gate as a commit.

use std::sync::Arc;

use capx_manifest::{Key, Object};

use crate::change::bastion_request::{self, Next};
use crate::change::{self, Change};
use crate::gate::Permit;
use crate::intent::Intent;
use crate::model::action::Action;
use crate::model::placement::Spread;
use crate::model::rollout::Rollout;
use crate::model::state::State;
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::wait::Wait;
use crate::observe::bastion::Site;
use crate::observe::rebalance::{self, NoRebalance, Rebalance};
use crate::observe::{self, ClusterState};
use crate::output::{ClusterStatus, Plan, status};
use crate::pipeline::{Context, decide};
pub use bastion_request::NoRecreation;

/// A live Cluster, with its stored rollout if it has one.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Request<'a> {
    cluster: &'a Arc<Object>,
    rollout: Option<&'a Rollout>,
    context: Context<'a>,
    is_immediate: bool,
}

/// The gate's answer to a command: its write, or what that waits for.
pub type Answer = Result<Permit, String>;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rebalancing {
    pub control_plane: Key,
    pub spread: Spread,
    pub proposal: Result<(Rebalance, Answer), NoRebalance>,
}

/// How far a requested recreation of a bastion has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Recreation {
    Write(Answer),
    Wait(String),
    Stalled(String),
    Done,
}

impl<'a> Request<'a> {
    pub fn new(cluster: &'a Arc<Object>, rollout: Option<&'a Rollout>, context: Context<'a>) -> Self {
        Self { cluster, rollout, context, is_immediate: false }
    }

    /// With `is_immediate`, it waits for no window, freeze or soak.
    pub fn immediate(self, is_immediate: bool) -> Self {
        Self { is_immediate, ..self }
    }

    fn observe(self) -> ClusterState<'a> {
        observe::observe_alone(self.cluster.clone(), self.context.observed, self.context.settings, self.context.now)
    }

    fn plan(self, changes: &[Change], state: &ClusterState<'_>) -> Plan {
        let own = self.rollout.cloned().unwrap_or_else(|| Rollout::standing_for(self.cluster));
        decide(changes, &Intent::of_command(&own, self.is_immediate), state, self.context)
    }

    fn ask(self, change: Change, state: &ClusterState<'_>) -> Answer {
        let plan = self.plan(&[Change { is_provisional: true, ..change }], state);
        let is_timed = |step: &Step| {
            matches!(
                step.status,
                StepStatus::Waiting { wait: Wait::Window { .. } | Wait::Freeze { .. } | Wait::Soak { .. } }
            )
        };
        let way_out = if plan.steps.iter().any(is_timed) { "; --now starts it all the same" } else { "" };
        plan.writes.into_iter().find(|write| !write.is_bookkeeping()).ok_or(plan.message + way_out)
    }

    /// Why nothing may be done to the Cluster at all, in words that follow its name.
    pub fn halt(self) -> Option<String> {
        let plan = self.plan(&[], &self.observe());
        (plan.state != State::Ready).then(|| format!("is {}: {}", plan.state.to_string().to_lowercase(), plan.message))
    }

    pub fn status(self) -> ClusterStatus {
        let state = self.observe();
        status::status(self.plan(&change::underway(&state), &state), &state)
    }

    /// `None` without a control plane.
    pub fn rebalance(self) -> Option<Rebalancing> {
        let state = self.observe();
        let plane = state.control_plane.as_ref()?;
        let proposal = rebalance::propose(self.cluster, &plane.live, &plane.progress, state.now).map(|proposal| {
            let answer = self.ask(change::requested_rebalance(self.cluster, plane, &proposal), &state);
            (proposal, answer)
        });
        Some(Rebalancing {
            control_plane: plane.live.key(),
            spread: rebalance::spread(self.cluster, &plane.progress),
            proposal,
        })
    }

    /// The write that asks for a new bastion. A controller acts on it, or [`Request::follow_bastion`] does.
    pub fn recreate_bastion(self, site: &Site<'_>) -> Result<Answer, NoRecreation> {
        let state = self.observe();
        let class = state.class_of(self.cluster).filter(|_| self.rollout.is_some());
        let write = match class.is_some_and(|class| change::can_cycle_bastion(&class, site.row)) {
            true => bastion_request::request(site),
            false => bastion_request::request_recreation(site)?,
        };
        Ok(self.ask(recreating(site, write), &state))
    }

    /// Carries a requested recreation on with the live spec.
    pub fn follow_bastion(self, site: &Site<'_>) -> Recreation {
        let state = self.observe();
        match bastion_request::next_step(site, state.now, state.stall_after) {
            Next::Write(write) => Recreation::Write(self.ask(recreating(site, write), &state)),
            Next::Follow(StepStatus::Stalled { message }, _) => Recreation::Stalled(message),
            Next::Follow(status, _) => Recreation::Wait(status.to_string()),
            Next::Done => Recreation::Done,
        }
    }
}

fn recreating(site: &Site<'_>, write: Action) -> Change {
    let step = Step::new(StepKind::RecreateBastion, site.live.key(), StepStatus::Ready);
    Change { has_started: site.cycle().is_some(), writes: vec![write], ..Change::showing(step) }
}
