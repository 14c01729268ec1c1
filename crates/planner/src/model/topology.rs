//! A Cluster's `spec.topology`.

use capx_manifest::Object;
use serde_json::{Value, json};

use super::count::Count;
use super::{capi, machine_group, refs};

pub const VERSION: &str = "spec.topology.version";
pub const CONTROL_PLANE_REPLICAS: &str = "spec.topology.controlPlane.replicas";

pub const DEFER_UPGRADE: &str = "topology.cluster.x-k8s.io/defer-upgrade";
pub const HOLD_UPGRADE_SEQUENCE: &str = "topology.cluster.x-k8s.io/hold-upgrade-sequence";

/// One of the two lists of pools.
#[derive(Clone, Copy, PartialEq)]
pub struct WorkerList {
    pub name: &'static str,
    pub path: &'static str,
    /// What the topology controller makes for each entry, and the label that holds the entry's name.
    pub kind: &'static str,
    pub label: &'static str,
    /// What a patch's selector calls its worker classes, and what its builtin variables are under.
    pub selector: &'static str,
    pub builtin: &'static str,
}

pub const WORKER_LISTS: [WorkerList; 2] = [
    WorkerList {
        name: "machineDeployments",
        path: "spec.topology.workers.machineDeployments",
        kind: capi::DEPLOYMENT,
        label: capi::TOPOLOGY_DEPLOYMENT,
        selector: "machineDeploymentClass",
        builtin: "machineDeployment",
    },
    WorkerList {
        name: "machinePools",
        path: "spec.topology.workers.machinePools",
        kind: capi::MACHINE_POOL,
        label: capi::TOPOLOGY_POOL,
        selector: "machinePoolClass",
        builtin: "machinePool",
    },
];

#[derive(Clone, Copy)]
pub struct Topology<'a>(pub &'a Object);

impl<'a> Topology<'a> {
    pub fn of(cluster: &'a Object) -> Option<Self> {
        cluster.get("spec.topology").map(|_| Self(cluster))
    }

    pub fn version(self) -> Option<&'a str> {
        self.0.str(VERSION)
    }

    pub fn control_plane(self) -> &'a Value {
        &self.0.0["spec"]["topology"]["controlPlane"]
    }

    pub fn workers(self) -> impl Iterator<Item = Worker<'a>> {
        WORKER_LISTS.into_iter().flat_map(move |list| {
            self.0.items(list.path).iter().enumerate().map(move |(position, entry)| Worker { list, entry, position })
        })
    }

    /// This topology's entry for the same pool.
    pub fn worker(self, like: Worker<'_>) -> Option<Worker<'a>> {
        self.workers().find(|worker| worker.list == like.list && worker.name() == like.name())
    }

    /// Whether an annotation keeps the pool at the version that it has.
    pub fn holds(self, worker: Worker<'_>) -> bool {
        let has = |entry: &Value, key: &str| entry["metadata"]["annotations"].get(key).is_some();
        let mut up_to_it = self.0.items(worker.list.path).iter().take(worker.position + 1);
        has(worker.entry, DEFER_UPGRADE) || up_to_it.any(|entry| has(entry, HOLD_UPGRADE_SEQUENCE))
    }

    /// The pools that `other` lacks.
    pub fn workers_not_in(self, other: Self) -> Vec<Worker<'a>> {
        self.workers().filter(|worker| other.worker(*worker).is_none()).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Worker<'a> {
    pub list: WorkerList,
    pub entry: &'a Value,
    position: usize,
}

impl<'a> Worker<'a> {
    pub fn name(self) -> &'a str {
        self.entry["name"].as_str().unwrap_or_default()
    }

    pub fn class(self) -> &'a str {
        self.entry["class"].as_str().unwrap_or_default()
    }

    /// The path of its entry.
    pub fn field(self) -> String {
        format!("{}[{}]", self.list.path, self.position)
    }

    /// The place of its infrastructure or bootstrap template in the ClusterClass.
    pub fn slot(self, part: &str) -> String {
        refs::worker_slot(self.list.name, self.class(), part)
    }

    /// Puts it into `cluster` at the place that it has in its own list, so that nothing else moves.
    pub fn add_to(self, cluster: &mut Object) {
        let mut entries = cluster.items(self.list.path).to_vec();
        entries.insert(self.position.min(entries.len()), self.entry.clone());
        cluster.set(self.list.path, entries);
    }
}

/// The stated size of a pool's entry or of the control plane's.
pub fn replicas(entry: &Value) -> Option<u32> {
    u32::try_from(entry["replicas"].as_u64()?).ok()
}

/// The machines of a pool's entry or of the control plane's.
pub fn size(entry: &Value) -> Count {
    machine_group::size(&Object(json!({"metadata": entry["metadata"], "spec": {"replicas": entry["replicas"]}})))
}
