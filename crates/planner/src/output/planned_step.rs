//! From a plan's steps to those that the commit causes, in the names that Git uses.

use std::collections::HashMap;

use capx_manifest::{Key, Object};
use serde::Serialize;
use serde_json::Value;

use crate::model::capi;
use crate::model::count::{BlindSpot, Count};
use crate::model::machine_group::REPLICAS;
use crate::model::observed::Observed;
use crate::model::placement::Spread;
use crate::model::rollout::Rollout;
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::topology::Topology;
use crate::model::value::diff::FieldChange;
use crate::model::value::strings::is_script;
use crate::model::wait::Wait;
use crate::model::{copies, variables};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlannedStep {
    pub kind: StepKind,
    pub object: Key,
    pub description: String,
    /// Whether it may not happen at all: for some values of the variables that have none, or to a bastion in doubt.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub possible: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machines: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removes: Option<Count>,
    /// Why the count is not exact, or why a bastion may stay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blind_spots: Vec<BlindSpot>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<Wait>,
    pub changes: Vec<FieldChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Spread>,
}

impl PlannedStep {
    pub(super) fn doubt(&mut self, why: &BlindSpot) {
        if let Some(count) = self.machines {
            self.description = self.description.replacen(&count.to_string(), &count.or_none().to_string(), 1);
        }
        (self.machines, self.removes) = (self.machines.map(Count::or_none), self.removes.map(Count::or_none));
        self.possible = true;
        self.blind_spots.push(why.clone());
    }
}

pub fn of_commit(
    mut steps: Vec<Step>,
    rollout: &Rollout,
    observed: &dyn Observed,
    is_class_edited: bool,
) -> Vec<PlannedStep> {
    // In reverse, so that the first of two duplicates stands.
    let stated = Stated::from_iter(rollout.spec.objects.iter().rev().map(|object| (rollout.key_of(object), object)));
    steps.retain(|step| step.status.is_pending() && !is_bookkeeping(step, &stated));
    // The move to the class's new copy is worth a line only where nothing else shows that the edit arrives.
    if steps.len() > 1 || !is_class_edited {
        steps.retain_mut(|step| {
            let had_changes = !step.changes.is_empty();
            step.changes.retain(|change| !is_rebase(change, rollout));
            step.kind != StepKind::Update || !had_changes || !step.changes.is_empty()
        });
    }
    steps.into_iter().map(|step| planned(step, rollout, &stated, observed)).collect()
}

type Stated<'a> = HashMap<Key, &'a Object>;

fn is_bookkeeping(step: &Step, stated: &Stated<'_>) -> bool {
    let is_copy = step.object.kind.ends_with("Template") || step.object.kind == capi::CLASS;
    match step.kind {
        StepKind::Adopt | StepKind::Settle => true,
        StepKind::Create => is_copy && !stated.contains_key(&step.object),
        StepKind::Update => step.object.kind == capi::CLASS && !stated.contains_key(&step.object),
        _ => false,
    }
}

/// Whether the change only moves a Cluster between copies of the class that Git names.
fn is_rebase(change: &FieldChange, rollout: &Rollout) -> bool {
    let Some(cluster) = rollout.subject() else { return false };
    let Some(class) = capi::class_name_path(cluster).filter(|path| *path == change.path).and_then(|it| cluster.str(it))
    else {
        return false;
    };
    change.old.as_deref().is_some_and(|old| {
        let hash =
            old.rsplit('-').next().filter(|it| it.len() == 10 && it.bytes().all(|byte| byte.is_ascii_hexdigit()));
        old == class || hash.is_some_and(|hash| old == copies::copy_name(capi::CLASS, class, hash))
    })
}

fn planned(mut step: Step, rollout: &Rollout, stated: &Stated<'_>, observed: &dyn Observed) -> PlannedStep {
    let live = observed.get(&step.object, None);
    let may_be_nothing = |change: &FieldChange| {
        let [old, new] = [&change.old, &change.new].map(|side| side.as_deref().unwrap_or_default());
        // In a command or a file, `${NAME}` is the shell's.
        !is_script(&change.path) && variables::may_be_equal(old, new)
    };
    let possible = !step.changes.is_empty() && step.changes.iter().all(may_be_nothing);
    let has_unknown_size = replicas(&step.object, rollout, stated).is_some_and(Value::is_string)
        || live.as_ref().is_some_and(|live| live.str(REPLICAS).is_some());
    if let Some(machines) = step.machines.filter(|_| possible || has_unknown_size) {
        let widened = |count: Count| if has_unknown_size { Count::UNKNOWN } else { count.or_none() };
        (step.machines, step.removes, step.placement) = (Some(widened(machines)), step.removes.map(widened), None);
        step.blind_spots.push(BlindSpot::UnresolvedVariable);
        step.blind_spots.dedup();
    }
    let possible = possible || (step.machines.is_none() && !step.blind_spots.is_empty());
    if let Some(copy) = live.filter(|live| live.kind().ends_with("Template")) {
        step.object.name = copies::source_name(&copy).to_owned();
    }
    let description = if possible { format!("possibly {step}") } else { step.to_string() };
    PlannedStep { description, possible, ..step.into() }
}

impl From<Step> for PlannedStep {
    fn from(step: Step) -> Self {
        let description = step.to_string();
        let Step { kind, object, status, machines, removes, blind_spots, changes, placement } = step;
        let wait = if let StepStatus::Waiting { wait } = status { Some(wait) } else { None };
        Self { kind, object, description, possible: false, machines, removes, blind_spots, wait, changes, placement }
    }
}

/// The size that Git gives a control plane or pool, on itself or in its Cluster's topology.
fn replicas<'a>(group: &Key, rollout: &'a Rollout, stated: &Stated<'a>) -> Option<&'a Value> {
    if let Some(stated) = stated.get(group) {
        return stated.get(REPLICAS);
    }
    let cluster = rollout.subject()?;
    if group.group != capi::CORE {
        return cluster.get("spec.topology.controlPlane.replicas");
    }
    let mut workers = Topology(cluster).workers();
    workers.find(|it| group.name == format!("{}-{}", cluster.name(), it.name()))?.entry.get("replicas")
}
