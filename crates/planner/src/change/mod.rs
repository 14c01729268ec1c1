//! The planner: desired objects + observed objects + time → ordered steps, each ready or waiting with a reason.

mod bastion;
pub mod bastion_cycle;
pub mod bastion_request;
mod class;
mod class_effect;
mod cluster;
pub mod collect;
mod draft;
mod guard;
mod order;
mod plain;
mod proposal;
mod retire;
mod templates;
mod topology;
mod upkeep;
mod versions;

use capx_manifest::Object;
use jiff::Timestamp;

pub use retire::{Retirement, deletes_on_removal, retire};

use crate::intent::validate;
use crate::model::observed::Observed;
use crate::model::rollout::Rollout;
use crate::model::step::FleetWait;
use crate::model::{action::Action, notice::*, settings::Settings, state::*, step::Step};
use crate::model::{capi, protect, refs};
use draft::Draft;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub observed: &'a dyn Observed,
    pub settings: &'a Settings,
    pub now: Timestamp,
    /// Why the fleet does not let this cluster start to roll.
    pub turn: Option<&'a FleetWait>,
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
    let is_foreign = findings.iter().any(|finding| finding.code == crate::model::finding::Code::ForeignObject);
    let protections = if is_foreign { Vec::new() } else { protections(rollout, context.observed) };
    for finding in findings {
        let (object, message, fix) = (draft.key_in_namespace(&finding.object), finding.message, finding.fix);
        match finding.severity {
            crate::model::finding::Severity::Error => {
                draft.refuse(RefusalKind::Invalid, object, format!("{message} [{}]", finding.code), fix)
            }
            crate::model::finding::Severity::Warning => {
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
