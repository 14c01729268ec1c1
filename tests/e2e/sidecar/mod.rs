//! The sidecar's own work: following Git, writing ClusterRollouts, its endpoints, and leader election.

mod commits;
mod git;
mod hosts;
mod leadership;
mod rivals;
mod scope;
mod syncing;

use capx_tests::*;

/// A Cluster whose infrastructure never comes, so that it costs the controllers nothing.
fn idle_cluster(namespace: &str, name: &str) -> [Object; 2] {
    let infrastructure = "infrastructure.cluster.x-k8s.io";
    let cluster = json!({
        "apiVersion": "cluster.x-k8s.io/v1beta2",
        "kind": "Cluster",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"infrastructureRef": {"apiGroup": infrastructure, "kind": "AWSCluster", "name": name}},
    });
    let external = json!({
        "apiVersion": format!("{infrastructure}/v1beta2"),
        "kind": "AWSCluster",
        "metadata": {"name": name, "namespace": namespace, "annotations": {"cluster.x-k8s.io/managed-by": "nobody"}},
        "spec": {"region": "eu-west-1"},
    });
    [cluster, external].map(Object)
}

fn config_map(name: &str, value: &str) -> Object {
    Object(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"key": value}}))
}

/// Each cluster is committed in a file of its name.
fn fleet(topic: &str, clusters: &[&str]) -> Scenario {
    let s = Scenario::new(topic);
    clusters.iter().for_each(|name| s.repo.write_objects(&format!("{name}.yaml"), &idle_cluster(&s.name, name)));
    s.repo.commit("Add clusters");
    s
}

fn commit_label(s: &Scenario, cluster: &str, value: &str) -> String {
    s.repo.edit("Cluster", cluster, |object| object.set_label("step", value));
    s.repo.commit(value)
}

fn revision_of(s: &Scenario, rollout: &str) -> String {
    s.get("ClusterRollout", rollout).annotation("capx.dev/revision").unwrap().to_owned()
}

/// Waits for a RolloutSource whose `field` holds `text`.
#[track_caller]
fn record_with(s: &Scenario, field: &str, text: &str) -> Object {
    eventually(text, PATIENCE, || {
        let records = s.list("RolloutSource");
        let found = records.iter().find(|record| record.0["status"][field].to_string().contains(text));
        found.cloned().ok_or_else(|| format!("{records:?}"))
    })
}

fn wait_for_label(s: &Scenario, cluster: &str, value: &str) {
    eventually(value, PATIENCE, || s.find("Cluster", cluster).is_some_and(|live| live.label("step") == Some(value)));
}

fn metric(sidecar: &Sidecar, name: &str) -> f64 {
    let (_, text) = sidecar.get("/metrics").unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
}
