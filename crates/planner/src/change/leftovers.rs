//! The pools and health checks that this source once applied and now lacks.

use std::sync::Arc;

use capx_manifest::{Key, Object};

use super::following::timed;
use super::{Basis, Change, Place};
use crate::model::action::Action;
use crate::model::count::Count;
use crate::model::machine_group::{self, Role};
use crate::model::notice::{Notice, NoticeKind, RefusalKind};
use crate::model::observed::Selector;
use crate::model::rollout::{self, Suspect};
use crate::model::step::{Step, StepStatus};
use crate::model::topology::{self, Topology};
use crate::model::{capi, edit, keys};

pub fn removals(basis: Basis<'_>) -> Vec<Change> {
    let live = capi::DEPENDENTS.iter().flat_map(|kind| basis.state.members.of_kind(kind));
    let unstated = live.filter(|live| basis.intent.stated(&live.key()).is_none() && !capi::is_topology_owned(live));
    unstated.filter_map(|live| removal(basis, live)).collect()
}

fn removal(basis: Basis<'_>, live: Arc<Object>) -> Option<Change> {
    let Basis { intent, state } = basis;
    let source = live.annotation(keys::SOURCE)?;
    let is_same_reading = source == intent.rollout.source() && source != rollout::STDIN_SOURCE;
    if !(is_same_reading || (state.settings.prune && intent.manages(&live))) {
        let message = format!("these manifests lack it, but it came from {source}, so it stays");
        let fix = if intent.manages(&live) {
            "Apply with --prune to delete it."
        } else {
            "Add it to Git, or delete it by hand."
        };
        return Some(Change::noting([Notice::new(NoticeKind::Leftover, live.key(), message, fix.into())]));
    }
    let machines = Role::of(&live).map(|_| match live.get("status") {
        Some(_) => Count::exact(machine_group::replicas(&live).unwrap_or(0)),
        None => machine_group::size(&live),
    });
    let step = Step::deletion(live.key(), StepStatus::Ready, machines);
    if live.is_deleting() {
        return Some(timed(state, step, capi::time(&live, "metadata.deletionTimestamp"), "it is being deleted".into()));
    }
    let edits = Vec::from_iter(machines.map(|_| (state.key.clone(), edit::POOLS.to_owned())));
    let deletion = || Change {
        place: Place::Last,
        edits,
        writes: vec![Action::Delete { live: live.clone() }],
        ..Change::showing(step)
    };
    Some(likely_slip(basis, &live.key()).or_else(|| held_elsewhere(basis, &live.key())).unwrap_or_else(deletion))
}

fn likely_slip(basis: Basis<'_>, key: &Key) -> Option<Change> {
    let Suspect { file, line, slip, fix, .. } = basis.intent.rollout.suspect_of(&key.name)?;
    let place = if file.is_empty() { String::new() } else { format!("{}: ", capx_manifest::Origin::new(file, *line)) };
    let message = format!("it would be deleted for what looks like a slip: {place}{slip}");
    Some(Change::refusing(RefusalKind::LikelySlip, key.clone(), message, fix.clone()))
}

/// Cluster API lets no pool move to another Cluster, so one that another rollout holds has the wrong `clusterName`.
fn held_elsewhere(basis: Basis<'_>, key: &Key) -> Option<Change> {
    let (here, mut other) = (Selector::Namespace(key.namespace.clone()), None);
    basis.state.observed.visit(rollout::GROUP, rollout::KIND, &here, &mut |stored| {
        let is_it = |held: &serde_json::Value| held["metadata"]["name"] == *key.name && held["kind"] == *key.kind;
        if stored.name() != basis.intent.rollout.name && stored.items("spec.objects").iter().any(is_it) {
            other = Some(stored.name().to_owned());
        }
    });
    let message = format!("it would be deleted, though Git still has it, with spec.clusterName {}", other?);
    let fix = format!("Write `clusterName: {}`. To move it, give it a new name.", basis.state.key.name);
    Some(Change::refusing(RefusalKind::LikelySlip, key.clone(), message, fix))
}

/// Warns of changes that leave a cluster no workers.
pub fn last_workers(basis: Basis<'_>, cluster: &Object, changes: &[Change]) -> Option<Change> {
    let mut steps = changes.iter().flat_map(|change| &change.steps).filter(|step| step.status == StepStatus::Ready);
    steps.find(|step| step.object.group == capi::CORE && step.removes.is_some_and(|count| count != Count::exact(0)))?;
    let plain = basis.intent.objects().iter().filter(|object| capi::is_pool(&object.key())).map(machine_group::size);
    let mut sizes = plain.chain(Topology(cluster).workers().map(|worker| topology::size(worker.entry)));
    let message = "this takes away its last workers".to_owned();
    let fix = "If that is not meant, keep a pool with at least one replica.".to_owned();
    let had_workers = basis.state.subject.as_deref().is_some_and(|live| {
        Topology::of(live).is_none() || Topology(live).workers().any(|it| topology::size(it.entry) != Count::exact(0))
    });
    let notice = Notice::new(NoticeKind::LastWorkers, basis.state.key.clone(), message, fix);
    (had_workers && sizes.all(|size| size == Count::exact(0))).then(|| Change::noting([notice]))
}
