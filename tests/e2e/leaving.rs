use capx_tests::*;

fn managed(topic: &str) -> (Scenario, Sidecar) {
    let s = Scenario::new(topic);
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().build());
    s.repo.write("README.md", "The fleet.\n");
    s.repo.commit("Add a cluster");
    let sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    (s, sidecar)
}

const CHILDREN: [&str; 5] =
    ["MachineDeployment", "KubeadmControlPlane", "AWSCluster", "AWSMachineTemplate", "KubeadmConfigTemplate"];

#[test]
fn a_cluster_that_leaves_git_keeps_running_unless_it_allows_its_deletion() {
    let (s, _sidecar) = managed("orphan");
    let whole = || CHILDREN.iter().chain(&["Machine"]).flat_map(|kind| s.names(kind)).collect::<Vec<_>>();
    let (before, writes) = (whole(), s.cluster_writes());
    let leave = |message: &str, edit: &dyn Fn()| {
        edit();
        s.repo.commit(message);
        s.wait_for_sync();
        eventually("the rollout to go", PATIENCE, || s.list("ClusterRollout").is_empty());
    };
    leave("Remove the cluster", &|| s.repo.remove_file("cluster.yaml"));
    s.capx(&["status"]).says("rphan");
    s.repo.revert();
    s.wait_until_ready();
    assert_eq!((whole(), s.cluster_writes()), (before, writes));

    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_annotation("capx.dev/allow-delete", "true"));
    s.commit_as_planned("Allow its deletion", Effect::nothing());
    leave("Remove the cluster for good", &|| s.repo.remove_file("cluster.yaml"));
    eventually("the Cluster to go", PATIENCE, || s.list("Cluster").is_empty() && s.list("Machine").is_empty());
}

#[test]
fn a_cluster_that_is_deleted_by_hand_does_not_come_back() {
    let (s, sidecar) = managed("deleted");
    s.api().delete("Cluster", &s.name, &s.name).unwrap();
    s.wait_for_state("Vanished");
    sidecar.kill();
    let _sidecar = s.sidecar(&[]);
    s.repo.set("MachineDeployment", &s.named("workers"), "spec.replicas", 2);
    s.repo.commit("Edit the cluster that is gone");
    assert!(s.wait_for_state("Vanished").contains("resume"));
    eventually("its children to be gone", PATIENCE, || CHILDREN.iter().all(|kind| s.list(kind).is_empty()));
    assert!(s.list("Cluster").is_empty());
    assert_eq!(s.machines().len(), 2);
}

#[test]
fn a_cluster_that_is_moved_away_comes_back_only_on_resume() {
    let (s, _sidecar) = managed("moved");
    s.api().patch("Cluster", &s.name, &s.name, json!({"spec": {"paused": true}})).unwrap();
    s.wait_for_state("Paused");
    let writes = s.cluster_writes();
    for kind in ["Machine", "MachineSet", "AWSMachine", "KubeadmConfig"].iter().chain(&CHILDREN).chain(&["Cluster"]) {
        s.names(kind).iter().for_each(|name| s.api().force_delete(kind, &s.name, name).unwrap());
    }
    s.wait_for_state("Vanished");
    s.capx(&["status"]).exits(1).says("Vanished");
    assert!(CHILDREN.iter().chain(&["Cluster"]).all(|kind| s.list(kind).is_empty()));
    assert_eq!(s.cluster_writes(), writes);

    s.capx(&["resume", &s.name]).succeeds();
    eventually("the Cluster", PATIENCE, || s.find("Cluster", &s.name));
}

#[test]
fn a_rollout_that_holds_what_is_not_its_clusters_is_refused() {
    let s = Scenario::bare("foreign", &[Crds::ClusterApi, Crds::Aws]);
    s.allow_pass_through();
    s.api().create_namespace("other").unwrap();
    let _controller = s.spawn_sidecar(s.sidecar_command(&[]));
    let cluster = s.plain_cluster().build();
    let mut elsewhere = cluster.iter().find(|object| object.kind() == "MachineDeployment").unwrap().clone();
    elsewhere.set("metadata.namespace", "other");
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "smuggled"}});
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "smuggled"}});
    for (foreign, is_referred_to) in [(elsewhere.0, false), (secret.clone(), false), (secret, true), (role, true)] {
        let mut objects = cluster.clone();
        if is_referred_to {
            let reference = json!({"apiVersion": foreign["apiVersion"], "kind": foreign["kind"], "name": "smuggled"});
            objects
                .iter_mut()
                .find(|object| object.kind() == "Cluster")
                .unwrap()
                .set("spec.infrastructureRef", reference);
            objects.retain(|object| object.kind() != "AWSCluster");
        }
        objects.push(foreign.clone().into());
        let metadata = json!({"name": s.name, "namespace": s.name});
        let rollout = json!({"apiVersion": "capx.dev/v1alpha1", "kind": "ClusterRollout", "metadata": metadata, "spec": {"objects": objects}});
        s.api().apply("engine", &rollout.into()).unwrap();
        let refused = eventually("a refusal", PATIENCE, || s.rollout_in(&s.name, "Refused"));
        let message = refused.str("status.message").unwrap();
        assert!(message.contains("foreign-object") && message.contains(foreign["kind"].as_str().unwrap()), "{message}");
    }
    assert_eq!(s.cluster_writes(), 0);
}
