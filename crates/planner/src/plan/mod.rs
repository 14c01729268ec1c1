//! The planner: desired objects + observed objects + time → ordered steps, each ready or waiting with a reason.

mod action;
mod bastion;
mod class;
mod class_effect;
mod cluster;
mod draft;
mod guard;
mod notice;
mod order;
mod plain;
mod proposal;
mod retire;
mod step;
mod templates;
mod topology;
mod upkeep;
mod versions;

use capx_manifest::Object;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub use action::Action;
pub use draft::prepare;
pub use notice::{Notice, NoticeKind, Refusal, RefusalKind};
pub use retire::{Retirement, deletes_on_removal, retire};
pub use step::{Certainty, Count, Step, StepKind, StepStatus, Wait};

use crate::fleet::FleetWait;
use crate::observed::Observed;
use crate::rollout::Rollout;
use crate::{capi, keys, protect, refs, validate};
use draft::Draft;

#[derive(Clone, Debug)]
pub struct Settings {
    /// How long a rollout may make no progress, where its Cluster does not say.
    pub stall_after: SignedDuration,
    pub bastions: crate::bastion::Table,
    /// Go ahead where capx would wait for `resume` at first sight.
    pub resume: bool,
    /// Delete pools that an `apply` of other paths made, and that these objects lack.
    pub prune: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { stall_after: SignedDuration::from_mins(30), bastions: Default::default(), resume: false, prune: false }
    }
}

impl Settings {
    pub fn patience(&self, cluster: &Object) -> SignedDuration {
        cluster.annotation(keys::STALL_AFTER).and_then(|text| text.parse().ok()).unwrap_or(self.stall_after)
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub observed: &'a dyn Observed,
    pub settings: &'a Settings,
    pub now: Timestamp,
    /// Why the fleet does not let this cluster start to roll.
    pub turn: Option<&'a FleetWait>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum State {
    /// The running machines and the bastion match Git.
    Ready,
    Progressing,
    /// All that is left waits for another rollout.
    Waiting,
    /// The objects match Git, but machines or the bastion predate an edit that capx did not make.
    Outdated,
    Suspended,
    Paused,
    Deleting,
    /// At first sight, Git would replace or remove machines.
    NeedsResume,
    /// The Cluster that this rollout managed is gone.
    Vanished,
    Refused,
    Stalled,
}

impl State {
    pub const ALL: [Self; 11] = [
        Self::Ready,
        Self::Progressing,
        Self::Waiting,
        Self::Outdated,
        Self::Suspended,
        Self::Paused,
        Self::Deleting,
        Self::NeedsResume,
        Self::Vanished,
        Self::Refused,
        Self::Stalled,
    ];

    /// Whether it goes on only once a person acts: kstatus's `Stalled`.
    pub fn is_stalled(self) -> bool {
        matches!(self, Self::NeedsResume | Self::Vanished | Self::Refused | Self::Stalled)
    }

    pub fn is_reconciling(self) -> bool {
        matches!(self, Self::Progressing | Self::Waiting)
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What a cluster means to the rest of the fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Idle,
    /// It has something to replace, or is stuck: later waves wait.
    Pending,
    /// It is replacing machines or its bastion: it also counts against the limit.
    Rolling,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub state: State,
    /// One line that explains the state.
    pub message: String,
    /// In the order in which they happen.
    pub steps: Vec<Step>,
    /// The writes to make now, in order. Empty unless every one passed its checks.
    pub actions: Vec<Action>,
    pub refusals: Vec<Refusal>,
    pub notices: Vec<Notice>,
    /// When time alone changes the plan.
    pub recheck_at: Option<Timestamp>,
    pub activity: Activity,
    /// Whether the actions start a rollout that the fleet must admit first.
    pub needs_turn: bool,
    /// The value of `capx.dev/resumed` that lets it go ahead, where it waits for one.
    pub resume_token: Option<String>,
    pub cluster_uid: Option<String>,
}

pub fn plan(rollout: &Rollout, context: Context<'_>) -> Plan {
    let findings = validate::rollout(rollout);
    let mut draft = Draft::new(rollout, context);
    let is_foreign = findings.iter().any(|finding| finding.code == crate::finding::Code::ForeignObject);
    let protections = if is_foreign { Vec::new() } else { protections(rollout, context.observed) };
    for finding in findings {
        let (object, message, fix) = (draft.key_in_namespace(&finding.object), finding.message, finding.fix);
        match finding.severity {
            crate::finding::Severity::Error => {
                draft.refuse(RefusalKind::Invalid, object, format!("{message} [{}]", finding.code), fix)
            }
            crate::finding::Severity::Warning => {
                draft.notices.push(Notice::new(NoticeKind::PinnedMinor, object, message, fix))
            }
        }
    }
    if draft.refusals.is_empty() {
        fill(&mut draft);
    }
    let mut plan = draft.finish();
    // An engine may prune at any moment, so this comes before everything, and despite any hold.
    if !protections.is_empty() && plan.state != State::Deleting {
        plan.actions = protections;
        plan.needs_turn = false;
    }
    plan
}

/// Plans without judging the manifests, for a base revision that is taken to be running already.
pub(crate) fn plan_unchecked(rollout: &Rollout, context: Context<'_>) -> Vec<Action> {
    let mut draft = Draft::new(rollout, context);
    fill(&mut draft);
    draft.actions
}

fn fill(draft: &mut Draft<'_>) {
    let rollout = draft.rollout;
    let Some(subject) = rollout.subject() else {
        let fix = "Make it with `kubectl capx wrap`.".to_owned();
        return draft.refuse(
            RefusalKind::Invalid,
            rollout.key(),
            "it holds no Cluster and no ClusterClass".into(),
            fix,
        );
    };
    if guard::kinds_are_served(draft) && guard::may_plan(draft, subject) {
        match subject.kind() {
            capi::CLASS => class::plan(draft, subject),
            _ => cluster::plan(draft, subject),
        }
    }
}

/// The live objects that an engine applied before they were wrapped, and would now prune.
pub fn engine_objects(rollout: &Rollout, observed: &dyn Observed) -> Vec<std::sync::Arc<Object>> {
    let mut found = std::collections::BTreeMap::new();
    for stated in &rollout.spec.objects {
        let is_served =
            observed.versions(stated.group(), stated.kind()).is_none_or(|served| guard::serves(&served, stated));
        let Some(live) = observed.get(&rollout.key_of(stated), Some(stated.api_version()).filter(|_| is_served)) else {
            continue;
        };
        let templates =
            refs::references(&live, &rollout.namespace).into_iter().filter(|it| it.target == refs::Target::Template);
        found.extend(templates.filter_map(|it| Some((it.key.clone(), observed.get(&it.key, None)?))));
        found.insert(live.key(), live);
    }
    found.into_values().filter(|live| !live.is_deleting()).collect()
}

fn protections(rollout: &Rollout, observed: &dyn Observed) -> Vec<Action> {
    let tracked = engine_objects(rollout, observed).into_iter().filter(|live| protect::is_tracked(live));
    let mut actions: Vec<Action> =
        tracked.filter_map(|live| Some(Action::Patch { patch: protect::patch(&live)?, live })).collect();
    actions.sort_by_key(|action| action.key().kind != capi::CLUSTER);
    actions
}

/// `a, b, c and 4 more`.
pub fn list_names(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown = names.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}
