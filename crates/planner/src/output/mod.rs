//! A plan as the report that `plan`, `status` and the ClusterRollout show.

pub(crate) mod entry;
mod planned_step;
pub(crate) mod report;
pub(crate) mod status;
mod unseen;

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::gate::fleet::Standing;
use crate::gate::{Gated, Permit};
use crate::intent::Intent;
use crate::model::capi;
use crate::model::notice::{Notice, Refusal, RefusalKind};
use crate::model::state::{Activity, State};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::version::Minor;
use crate::model::wait::Wait;
use crate::observe::ClusterState;
use crate::verify::Objection;
pub use entry::{Entry, Fate, Located};
pub use planned_step::PlannedStep;
pub use report::{PassThrough, Report, Summary};
pub use status::{ClusterStatus, GroupStatus};
pub use unseen::{LeftOut, Reason, Unit, Unseen};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    pub state: State,
    /// One line that explains the state.
    pub message: String,
    /// In the order in which they happen.
    pub steps: Vec<Step>,
    /// The writes to make now, in order. Empty unless every one passed its checks.
    pub writes: Vec<Permit>,
    pub refusals: Vec<Refusal>,
    pub notices: Vec<Notice>,
    /// When time alone changes the plan.
    pub recheck_at: Option<Timestamp>,
    pub standing: Standing,
    /// Whether the writes start something for which the cluster must first take its turn.
    pub needs_turn: bool,
    /// The value of `capx.dev/resumed` that lets it go ahead, where it waits for one.
    pub resume_token: Option<String>,
    /// Whether the writes make a lost part of the Cluster anew, for which one answer serves only once.
    pub spends_resume: bool,
    pub cluster_uid: Option<String>,
    /// What `approve` agrees to: the parts of the change that have yet to take something away.
    pub unstarted: BTreeSet<String>,
    /// The cluster may be given the minor after this one. `None` where it need not be given each.
    pub running_minor: Option<Minor>,
}

pub(crate) fn plan(
    mut gated: Gated,
    verdict: Result<(), Objection>,
    intent: &Intent<'_>,
    state: &ClusterState<'_>,
) -> Plan {
    if let Err(objection) = verdict {
        reject(&mut gated, objection);
    }
    let (rollout_state, message) = summarize(&gated);
    let cluster_uid = match state.subject.as_deref() {
        // A ClusterClass that is deleted is created again, unless it was paused, as it is for `clusterctl move`.
        Some(live) if live.kind() == capi::CLASS && !capi::is_paused(live) && !capi::is_moving_away(live) => None,
        live => live.and_then(|live| live.uid()).map(str::to_owned).or(intent.rollout.cluster_uid.clone()),
    };
    Plan {
        state: rollout_state,
        message,
        cluster_uid,
        steps: gated.steps,
        writes: gated.writes,
        refusals: gated.refusals,
        notices: gated.notices,
        recheck_at: gated.recheck_at,
        standing: gated.standing,
        needs_turn: gated.needs_turn,
        resume_token: gated.resume_token,
        spends_resume: gated.spends_resume,
        unstarted: gated.unstarted,
        running_minor: gated.running_minor,
    }
}

fn reject(gated: &mut Gated, objection: Objection) {
    let fix = "Nothing was written. Please report this, with the output of `kubectl capx status -o json`.".to_owned();
    gated.refusals.insert(0, Refusal::new(RefusalKind::Bug, objection.object.clone(), objection.to_string(), fix));
    let unwritten = gated.steps.iter_mut().filter(|step| step.status == StepStatus::Ready);
    unwritten.for_each(|step| step.status = StepStatus::Waiting { wait: Wait::Fix });
    (gated.writes, gated.halt, gated.needs_turn) = (Vec::new(), None, false);
    if gated.standing.activity == Activity::Idle {
        gated.standing.activity = Activity::Pending;
    }
}

fn summarize(gated: &Gated) -> (State, String) {
    let first = |wanted: fn(&StepStatus) -> bool| {
        let mut found = gated.steps.iter().filter(|step| wanted(&step.status));
        let step = found.clone().find(|step| step.kind.is_disruptive()).or(found.next())?;
        Some(match step.kind {
            StepKind::Settle => format!("{} {}: {}", step.object.kind, step.object.name, step.status),
            _ => format!("{step}: {}", step.status),
        })
    };
    let acts = gated.writes.iter().any(|write| !write.is_bookkeeping());
    let asking = || first(|it| matches!(it, StepStatus::Waiting { wait: Wait::GivenUp { .. } | Wait::Resume }));
    if let Some(halt) = &gated.halt {
        (halt.state, halt.message.clone())
    } else if let Some(refusal) = gated.refusals.first() {
        (State::Refused, refusal.to_string())
    } else if let Some(message) = first(|it| matches!(it, StepStatus::Stalled { .. })).filter(|_| !acts) {
        (State::Stalled, message)
    } else if let Some(message) = first(|it| matches!(it, StepStatus::Ready | StepStatus::Running { .. })) {
        (State::Progressing, message)
    } else if acts {
        (State::Progressing, "capx is noting its progress on the objects".into())
    } else if let Some(message) = asking() {
        (State::NeedsResume, message)
    } else if let Some(message) = first(|it| matches!(it, StepStatus::Waiting { .. })) {
        (State::Waiting, message)
    } else if let Some(notice) = gated.notices.iter().find(|notice| notice.kind.is_outdated()) {
        (State::Outdated, notice.to_string())
    } else {
        (State::Ready, "what runs matches Git".into())
    }
}
