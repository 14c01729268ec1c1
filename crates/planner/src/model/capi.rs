//! Cluster API's names, and the fields that read alike in v1beta1 and v1beta2.

use capx_manifest::{Key, Object};
use jiff::Timestamp;
use serde_json::Value;

pub const CORE: &str = "cluster.x-k8s.io";
pub const BOOTSTRAP: &str = "bootstrap.cluster.x-k8s.io";
pub const CONTROL_PLANE: &str = "controlplane.cluster.x-k8s.io";
pub const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

pub const CLUSTER: &str = "Cluster";
pub const CLASS: &str = "ClusterClass";
pub const DEPLOYMENT: &str = "MachineDeployment";
pub const MACHINE_POOL: &str = "MachinePool";
pub const MACHINE_SET: &str = "MachineSet";
pub const MACHINE: &str = "Machine";
pub const HEALTH_CHECK: &str = "MachineHealthCheck";

/// The kinds that join a Cluster through `spec.clusterName`, and that go when they leave Git.
pub const DEPENDENTS: [&str; 3] = [DEPLOYMENT, MACHINE_POOL, HEALTH_CHECK];

pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
pub const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";
pub const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";
pub const POOL_NAME: &str = "cluster.x-k8s.io/pool-name";
pub const SET_NAME: &str = "cluster.x-k8s.io/set-name";
pub const CLONED_FROM: &str = "cluster.x-k8s.io/cloned-from-name";
pub const DELETE_MACHINE: &str = "cluster.x-k8s.io/delete-machine";
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
pub const TOPOLOGY_OWNED: &str = "topology.cluster.x-k8s.io/owned";
pub const TOPOLOGY_DEPLOYMENT: &str = "topology.cluster.x-k8s.io/deployment-name";
pub const TOPOLOGY_POOL: &str = "topology.cluster.x-k8s.io/pool-name";
pub const AUTOSCALER_MIN: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
pub const AUTOSCALER_MAX: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";
pub const REPLICAS_MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";

pub fn cluster_key(namespace: &str, name: &str) -> Key {
    Key::new(CORE, CLUSTER, namespace, name)
}

/// The Cluster that an object says it belongs to.
pub fn cluster_name(object: &Object) -> Option<&str> {
    object.str("spec.clusterName").or_else(|| object.label(CLUSTER_NAME))
}

pub fn is_dependent(key: &Key) -> bool {
    key.group == CORE && DEPENDENTS.contains(&key.kind.as_str())
}

pub fn is_topology_owned(object: &Object) -> bool {
    object.label(TOPOLOGY_OWNED).is_some()
}

pub fn is_paused(object: &Object) -> bool {
    object.annotation(PAUSED).is_some() || (object.is(CORE, CLUSTER) && object.bool("spec.paused") == Some(true))
}

/// `clusterctl move` replaces all of an object's annotations by this one just before it deletes it, which ends a
/// ClusterClass's pause.
pub(crate) fn is_moving_away(object: &Object) -> bool {
    object.annotation("clusterctl.cluster.x-k8s.io/delete-for-move").is_some()
}

pub fn is_pool(key: &Key) -> bool {
    is_dependent(key) && key.kind != HEALTH_CHECK
}

pub fn is_autoscaled(pool: &Object) -> bool {
    (pool.annotation(AUTOSCALER_MIN).is_some() && pool.annotation(AUTOSCALER_MAX).is_some())
        || pool.annotation(REPLICAS_MANAGED_BY).is_some_and(|manager| manager != "false")
}

pub fn is_enabled(object: &Object, annotation: &str) -> bool {
    object.annotation(annotation) == Some("true")
}

/// Where a Cluster names its ClusterClass.
pub fn class_name_path(cluster: &Object) -> Option<&'static str> {
    ["spec.topology.classRef.name", "spec.topology.class"].into_iter().find(|path| cluster.str(path).is_some())
}

/// The ClusterClass of a Cluster that lives in `namespace`.
pub fn class_of(cluster: &Object, namespace: &str) -> Option<Key> {
    let name = cluster.str(class_name_path(cluster)?)?;
    let stated = cluster.str("spec.topology.classRef.namespace").or(cluster.str("spec.topology.classNamespace"));
    Some(Key::new(CORE, CLASS, stated.filter(|stated| !stated.is_empty()).unwrap_or(namespace), name))
}

/// The names of the owners of one kind.
pub fn owners<'a>(object: &'a Object, kind: &'a str) -> impl Iterator<Item = &'a str> {
    let references = object.items("metadata.ownerReferences").iter();
    references.filter(move |owner| owner["kind"] == kind).filter_map(|owner| owner["name"].as_str())
}

pub fn time(object: &Object, path: &str) -> Option<Timestamp> {
    object.str(path)?.parse().ok()
}

pub fn created(object: &Object) -> Option<Timestamp> {
    time(object, "metadata.creationTimestamp")
}

/// Whether the object's controller has seen its latest spec; `None` when it reports no generation.
pub fn is_observed(object: &Object) -> Option<bool> {
    // k0smotron tells only through its conditions.
    let by_conditions =
        || object.items("status.conditions").iter().filter_map(|it| it["observedGeneration"].as_i64()).max();
    let seen = object.int("status.observedGeneration").or_else(by_conditions)?;
    Some(seen >= object.int("metadata.generation").unwrap_or(0))
}

#[derive(Clone, Copy, Debug)]
pub struct Condition<'a>(pub &'a Value);

impl<'a> Condition<'a> {
    pub fn is_true(self) -> bool {
        self.0["status"] == "True"
    }

    pub fn is_false(self) -> bool {
        self.0["status"] == "False"
    }

    pub fn reason(self) -> &'a str {
        self.0["reason"].as_str().unwrap_or_default()
    }

    /// The message on one line. Upstream writes a bulleted list, which often says one thing under several headings.
    pub fn message(self) -> Option<String> {
        let mut said = std::collections::HashSet::new();
        let lines = self.0["message"].as_str()?.lines().map(|line| line.trim().trim_start_matches("* "));
        let distinct = lines.filter(|line| said.insert(line.split_once(": ").map_or(*line, |(_, text)| text)));
        Some(distinct.collect::<Vec<_>>().join("; ").replace(":; ", ": ")).filter(|message| !message.is_empty())
    }

    pub fn since(self) -> Option<Timestamp> {
        self.0["lastTransitionTime"].as_str()?.parse().ok()
    }

    pub fn is_stale(self, object: &Object) -> bool {
        self.0["observedGeneration"].as_i64().is_some_and(|seen| Some(seen) < object.int("metadata.generation"))
    }
}

/// A condition in its newest form: v1beta1 objects keep that under `status.v1beta2`.
pub fn condition<'a>(object: &'a Object, kind: &str) -> Option<Condition<'a>> {
    let mut all = object.items("status.v1beta2.conditions").iter().chain(object.items("status.conditions"));
    all.find(|condition| condition["type"] == kind).map(Condition)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bulleted_message_says_each_thing_once() {
        let message = "* NodeHealthy:\n  * Node.Ready: down\n* Labels: no Node\n* Components: no Node";
        let condition = serde_json::json!({"message": message});
        assert_eq!(Condition(&condition).message().unwrap(), "NodeHealthy: Node.Ready: down; Labels: no Node");
    }
}
