//! The steps that the topology controller will take after one write of a Cluster.

use capx_manifest::{Key, Object};
use serde_json::Value;

use super::class_effect::{Causes, Comparison};
use super::control_plane::placement_after;
use crate::model::capi;
use crate::model::machine_group::REPLICAS;
use crate::model::refs::{self, CLASS_CONTROL_PLANE, CLASS_CONTROL_PLANE_MACHINES};
use crate::model::step::{Count, Step, StepKind, StepStatus};
use crate::model::topology::{self, Topology, Worker};
use crate::observe::{ClusterState, MachineGroup};

/// The control plane, then the pools in their order.
pub fn forecast(state: &ClusterState<'_>, comparison: &Comparison<'_>) -> Vec<Step> {
    let (old, new) = (Topology(comparison.old.cluster), Topology(comparison.new.cluster));
    let key = |worker: Worker<'_>| match state.pool_of(worker) {
        Some(pool) => pool.live.key(),
        None => {
            Key::new(capi::CORE, worker.list.kind, new.0.namespace(), &format!("{}-{}", new.0.name(), worker.name()))
        }
    };
    let of_worker = |worker: Worker<'_>| {
        let Some(before) = old.worker(worker) else {
            return Some(
                Step::new(StepKind::Create, key(worker), StepStatus::Ready).with_machines(topology::size(worker.entry)),
            );
        };
        let entries = [before.entry, worker.entry];
        let machines = if worker.list.kind == capi::MACHINE_POOL {
            Count::UNKNOWN
        } else {
            replaced(state.pool_of(worker), entries)
        };
        replace_step(key(worker), comparison.worker(worker.list.name, entries), machines)
    };
    let deletion = |worker: Worker<'_>| {
        let running = state.pool_of(worker).and_then(|pool| pool.progress.replicas).map(Count::exact);
        Step::deletion(key(worker), StepStatus::Ready, Some(running.unwrap_or_else(|| topology::size(worker.entry))))
    };
    let pools = new.workers().filter_map(of_worker).chain(old.workers_not_in(new).into_iter().map(deletion));
    control_plane(state, comparison).into_iter().chain(pools).collect()
}

fn control_plane(state: &ClusterState<'_>, comparison: &Comparison<'_>) -> Option<Step> {
    let (cluster, class, plane) =
        (comparison.new.cluster, comparison.new.class.as_deref(), state.control_plane.as_ref());
    let entries = [comparison.old.cluster, cluster].map(|cluster| Topology(cluster).control_plane());
    let template = class.and_then(|class| refs::referent(class, CLASS_CONTROL_PLANE));
    let kind = template.as_ref().map_or("ControlPlane", |key| key.kind.trim_end_matches("Template"));
    let unnamed = Key::new(capi::CONTROL_PLANE, kind, cluster.namespace(), cluster.name());
    let is_hosted = class.is_some_and(|class| refs::referent(class, CLASS_CONTROL_PLANE_MACHINES).is_none());
    let machines = if is_hosted { Count::exact(0) } else { replaced(plane, entries) };

    let mut step = replace_step(plane.map_or(unnamed, |plane| plane.live.key()), comparison.control_plane(), machines)?;
    if let Some((plane, machines)) = plane.zip(step.machines) {
        let mut after = Object::clone(&plane.live);
        entries[1].get("replicas").inspect(|replicas| after.set(REPLICAS, Value::clone(replicas)));
        step.placement = placement_after(state, plane, &after, machines);
    }
    Some(step)
}

fn replaced(group: Option<&MachineGroup>, [old, new]: [&Value; 2]) -> Count {
    let wanted = topology::replicas(new);
    match (group.map(|group| &group.progress), wanted) {
        // Some of its machines may already be what the new class makes.
        (Some(progress), _) if progress.rolling => Count::UNKNOWN,
        (Some(progress), _) => Count::exact((progress.machines.len() as u32).min(wanted.unwrap_or(u32::MAX))),
        (None, None) => Count::at_least(topology::size(new).count),
        (None, Some(wanted)) => Count::exact(topology::size(old).count.min(wanted)),
    }
}

fn replace_step(key: Key, causes: Causes, machines: Count) -> Option<Step> {
    let machines = if causes.certain.is_empty() { Count::UNKNOWN } else { machines };
    let changes: Vec<_> = causes.certain.into_iter().chain(causes.possible).collect();
    (!changes.is_empty()).then(|| {
        Step::new(StepKind::ReplaceMachines, key, StepStatus::Ready).with_machines(machines).with_changes(changes)
    })
}

/// Each control plane or pool that gets fewer replicas, with its old and its new size.
pub fn shrinkages(old: Topology<'_>, new: Topology<'_>) -> Vec<(String, u32, u32)> {
    let pools = old.workers().filter_map(|it| Some((format!("pool {}", it.name()), it.entry, new.worker(it)?.entry)));
    let all = [("the control plane".to_owned(), old.control_plane(), new.control_plane())].into_iter().chain(pools);
    let sizes = all.filter_map(|(name, old, new)| Some((name, topology::replicas(old)?, topology::replicas(new)?)));
    sizes.filter(|(_, old, new)| new < old).collect()
}
