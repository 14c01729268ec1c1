//! What the real topology controller replaces, held against the plan.

use capx_tests::*;
use serde_json::json;

const POOLS: &str = "spec.topology.workers.machineDeployments";

/// A running cluster with the pools `a` and `b`, and the names of its control plane and of those.
fn running(s: &Scenario, versions: &[&str]) -> (Sidecar, [String; 3]) {
    let mut cluster = class_cluster(&s.name, &s.name);
    cluster.set(POOLS, json!(["a", "b"].map(|name| json!({"class": "worker", "name": name, "replicas": 1}))));
    s.repo.write_objects("fleet.yaml", &[cluster_class(&s.name), vec![cluster]].concat());
    if let Some(first) = versions.first() {
        s.repo.set("ClusterClass", "standard", "spec.kubernetesVersions", json!(versions));
        s.repo.set("Cluster", &s.name, "spec.topology.version", *first);
    }
    s.repo.commit("Add a class and a cluster");
    let sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    let names = [s.names("KubeadmControlPlane"), s.names("MachineDeployment")].concat();
    (sidecar, names.try_into().unwrap())
}

fn push(s: &Scenario, kind: &str, name: &str, pointer: &str, item: serde_json::Value) {
    s.repo.edit(kind, name, |it| it.0.pointer_mut(pointer).unwrap().as_array_mut().unwrap().push(item));
}

fn edit_pool(s: &Scenario, index: usize, field: &str, value: serde_json::Value) {
    s.repo.edit("Cluster", &s.name, |it| it.get_mut(POOLS).unwrap()[index][field] = value);
}

#[test]
fn an_override_a_variable_and_template_metadata_replace_what_was_planned() {
    let s = Scenario::new("variables");
    let (_sidecar, [plane, a, b]) = running(&s, &[]);
    let commit = |message: &str, replaced: &[(&str, usize)]| {
        let offline = s.planned(&["--base", "HEAD"]).replaced;
        assert_eq!(offline.len(), replaced.len(), "{offline:?}");
        s.commit_as_planned(message, Effect::replaces(replaced));
    };
    edit_pool(&s, 0, "variables", json!({"overrides": [{"name": "workerType", "value": "t3.medium"}]}));
    commit("Override one pool's type", &[(&a, 1)]);
    push(&s, "Cluster", &s.name, "/spec/topology/variables", json!({"name": "workerType", "value": "t3.xlarge"}));
    commit("Set the type of the others", &[(&b, 1)]);
    s.repo.set("AWSMachineTemplate", "standard-workers", "spec.template.spec.instanceType", "m5.large");
    commit("Edit what the patch overwrites", &[]);
    s.repo.set("AWSMachineTemplate", "standard-control-plane", "spec.template.metadata.labels.team", "red");
    commit("Label the control plane's machines", &[(&plane, 1)]);

    let class = s.get("Cluster", &s.name).get("spec.topology.classRef").cloned();
    let operation = json!({"op": "remove", "path": "/spec/template/spec/tenancy"});
    push(&s, "ClusterClass", "standard", "/spec/patches/1/definitions/0/jsonPatches", operation);
    s.capx(&["plan", "-f", "."]).exits(1).says("refused: ").says("patch worker-type fails");
    s.repo.commit("Add a patch that cannot apply");
    assert!(s.wait_for_state("Refused").contains("patch worker-type fails"));
    assert_eq!((s.get("Cluster", &s.name).get("spec.topology.classRef").cloned(), s.machines().len()), (class, 6));
}

#[test]
fn a_chained_upgrade_and_a_deferred_pool_replace_what_was_planned() {
    let s = Scenario::new("chain");
    let (_sidecar, [plane, a, b]) = running(&s, &["v1.32.1", VERSION, "v1.34.1"]);
    edit_pool(&s, 1, "metadata", json!({"annotations": {"topology.cluster.x-k8s.io/defer-upgrade": ""}}));
    s.repo.set("Cluster", &s.name, "spec.topology.version", "v1.34.1");
    s.commit_as_planned("Go up two minors", Effect::replaces(&[(&plane, 2), (&a, 1)]));
    let versions = |group: &str| Vec::from_iter(s.machines_of(group).into_iter().map(|it| it.version));
    assert_eq!(
        (versions(&plane), versions(&b)),
        (["v1.32.1", VERSION, "v1.34.1"].map(String::from).into(), vec!["v1.32.1".into()])
    );

    edit_pool(&s, 1, "metadata", json!({"labels": {"team": "red"}}));
    s.commit_as_planned("Release the pool", Effect::replaces(&[(&b, 1)]));
}
