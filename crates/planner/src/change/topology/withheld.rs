//! A topology without the parts that change control may hold by themselves.

use capx_manifest::Object;
use jiff::Timestamp;
use serde_json::Value;

use crate::intent::Intent;
use crate::model::policy::Policy;
use crate::model::topology::{self, Topology, WORKER_LISTS};

/// With its live sizes in place of smaller ones, which may have to wait for approval.
pub fn unshrunk(intent: &Intent<'_>, stated: &Object, live: &Object) -> Option<Object> {
    intent.needs_approvals().then_some(())?;
    edited(stated, live, |entry, running| {
        if topology::replicas(entry).is_some_and(|size| Some(size) < topology::replicas(running)) {
            entry["replicas"] = running["replicas"].clone();
        }
    })
}

/// With its live `rollout` blocks in place of those with a new time, which may lie outside the window.
pub fn unscheduled(intent: &Intent<'_>, stated: &Object, live: &Object) -> Option<Object> {
    intent.subject.filter(|cluster| Policy::of(cluster).schedule.is_set())?;
    edited(stated, live, |entry, running| {
        if let Some(entry) = Some(entry).filter(|it| after(it) != after(running)).and_then(Value::as_object_mut) {
            entry.remove("rollout");
            entry.extend(running.get("rollout").map(|it| ("rollout".to_owned(), it.clone())));
        }
    })
}

/// The `rollout.after` times that `new` gives the control plane and the old pools, and that are still to come.
pub fn new_schedules(old: Topology<'_>, new: Topology<'_>, now: Timestamp) -> Vec<Timestamp> {
    let pools = new.workers().filter_map(|worker| Some((old.worker(worker)?.entry, worker.entry)));
    let entries = pools.chain([(old.control_plane(), new.control_plane())]);
    entries.filter_map(|(old, new)| after(new).filter(|at| *at > now && Some(*at) != after(old))).collect()
}

fn after(entry: &Value) -> Option<Timestamp> {
    entry["rollout"]["after"].as_str()?.parse().ok()
}

/// Calls `edit` for the control plane's entry and each pool's, with the live one. `None` if that changes nothing.
fn edited(stated: &Object, live: &Object, edit: impl Fn(&mut Value, &Value)) -> Option<Object> {
    let mut kept = stated.clone();
    kept.get_mut("spec.topology.controlPlane").into_iter().for_each(|it| edit(it, Topology(live).control_plane()));
    for list in WORKER_LISTS {
        for entry in kept.get_mut(list.path).and_then(Value::as_array_mut).into_iter().flatten() {
            live.items(list.path).iter().find(|it| it["name"] == entry["name"]).inspect(|it| edit(entry, it));
        }
    }
    (kept != *stated).then_some(kept)
}
