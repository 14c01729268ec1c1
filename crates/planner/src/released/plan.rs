use std::sync::Arc;

use capx_manifest::Object;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::fleet::FleetWait;
use super::observed::Observed;
use super::rollout::Rollout;
pub use super::step::{Count, Step, StepStatus, Wait};
use super::{converted, recast};
pub use crate::model::action::Action;
pub use crate::model::count::Certainty;
pub use crate::model::manifest::prepare;
use crate::model::notice::{self, Remark};
pub use crate::model::settings::Settings;
pub use crate::model::state::{Activity, State};
pub use crate::model::step::StepKind;
pub use crate::model::text::list_names;
use crate::model::{rollout as current, wait};
use crate::{gate, output, pipeline};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NoticeKind {
    NoEffect,
    Drift,
    OutdatedMachines,
    OutdatedBastion,
    BastionOff,
    AddressChanges,
    PinnedMinor,
    ZoneSkew,
    ZoneGone,
    QuorumRisk,
    NotRebalanced,
    Leftover,
}

impl NoticeKind {
    /// Whether only the plan that makes the write has it, so that a status must keep it for it to be seen.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::NoEffect | Self::Drift)
    }

    /// Whether what runs does not match its spec.
    pub fn is_outdated(self) -> bool {
        matches!(self, Self::OutdatedMachines | Self::OutdatedBastion)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RefusalKind {
    Invalid,
    OtherSource,
    KindNotServed,
    MissingReference,
    SwappedReference,
    SkippedMinor,
    Downgrade,
    VersionSkew,
    PinnedMinor,
    ImmutableBastion,
    Server,
}

impl From<notice::RefusalKind> for RefusalKind {
    fn from(kind: notice::RefusalKind) -> Self {
        recast(&kind).unwrap_or(Self::Invalid)
    }
}

pub type Notice = Remark<NoticeKind>;
pub type Refusal = Remark<RefusalKind>;

impl From<notice::Refusal> for Refusal {
    fn from(it: notice::Refusal) -> Self {
        Self::new(it.kind.into(), it.object, it.message, it.fix)
    }
}

/// Leaves out those that have no kind here.
pub(super) fn notices(notices: impl IntoIterator<Item = notice::Notice>) -> Vec<Notice> {
    notices.into_iter().filter_map(|notice| recast(&notice)).collect()
}

impl Settings {
    #[doc(hidden)]
    pub fn patience(&self, cluster: &Object) -> SignedDuration {
        self.stall_after_of(cluster)
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub observed: &'a dyn Observed,
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub turn: Option<&'a FleetWait>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub state: State,
    pub message: String,
    pub steps: Vec<Step>,
    pub actions: Vec<Action>,
    pub refusals: Vec<Refusal>,
    pub notices: Vec<Notice>,
    pub recheck_at: Option<Timestamp>,
    pub activity: Activity,
    pub needs_turn: bool,
    pub resume_token: Option<String>,
    pub cluster_uid: Option<String>,
}

impl From<output::Plan> for Plan {
    fn from(it: output::Plan) -> Self {
        Self {
            state: it.state,
            message: it.message,
            steps: converted(it.steps),
            actions: it.writes.iter().map(|write| write.action().clone()).collect(),
            refusals: converted(it.refusals),
            notices: notices(it.notices),
            recheck_at: it.recheck_at,
            activity: it.standing.activity,
            needs_turn: it.needs_turn,
            resume_token: it.resume_token,
            cluster_uid: it.cluster_uid,
        }
    }
}

pub fn plan(rollout: &Rollout, Context { observed, settings, now, turn }: Context<'_>) -> Plan {
    let turn: Option<wait::FleetWait> = turn.and_then(recast);
    pipeline::plan(&as_stored(rollout, observed), pipeline::Context::new(observed, settings, now, &turn)).into()
}

/// This release's form has no room for what guards a pool or a Cluster from deletion, so that is read again.
fn as_stored(rollout: &Rollout, observed: &dyn Observed) -> current::Rollout {
    let mut whole = current::Rollout::from(rollout);
    let stored = observed.get(&rollout.key(), None).and_then(|it| current::Rollout::from_object(&it).ok());
    if let Some(stored) = stored.filter(|stored| stored.spec == rollout.spec) {
        (whole.suspects, whole.provenance) = (stored.suspects, stored.provenance);
    }
    whole
}

pub fn engine_objects(rollout: &Rollout, observed: &dyn Observed) -> Vec<Arc<Object>> {
    crate::engine_objects(&rollout.into(), observed)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Retirement {
    Keep,
    Delete(Arc<Object>),
}

pub fn deletes_on_removal(rollout: &Rollout, observed: &dyn Observed) -> Option<Arc<Object>> {
    gate::deletes_on_removal(&rollout.into(), observed)
}

pub fn retire(rollout: &Rollout, observed: &dyn Observed) -> Retirement {
    match gate::retire(&as_stored(rollout, observed), observed).as_ref().map(gate::Permit::action) {
        Some(Action::Delete { live }) => Retirement::Delete(live.clone()),
        _ => Retirement::Keep,
    }
}
