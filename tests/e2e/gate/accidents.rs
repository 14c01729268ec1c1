use capx_tests::*;

use super::{TYPE, specs};

/// A Cluster that allows its deletion, with the MachineDeployment `workers` in a file of its own.
fn running(s: &Scenario) -> Sidecar {
    let (pools, rest): (Vec<_>, Vec<_>) =
        s.plain_cluster().build().into_iter().partition(|it| it.kind() == "MachineDeployment");
    s.repo.write_objects("cluster.yaml", &rest);
    s.repo.write_objects("pools.yaml", &pools);
    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_annotation("capx.dev/allow-delete", "true"));
    s.repo.commit("Add a cluster");
    let sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    sidecar
}

fn source_says(s: &Scenario, text: &str) {
    eventually(text, PATIENCE, || s.list("RolloutSource").iter().any(|it| it.0["status"].to_string().contains(text)));
}

#[test]
fn a_slip_is_refused_with_its_place_and_a_removal_still_works() {
    let s = Scenario::new("slips");
    let (_sidecar, workers) = (running(&s), s.named("workers"));
    let (before, pool) = (specs(&s, &s.name), s.repo.read("pools.yaml"));
    let undo = || {
        assert_eq!(specs(&s, &s.name), before);
        s.repo.revert();
        s.wait_for_state("Ready");
    };
    for (path, slip) in [("spec.clusterName", "prdo"), ("kind", "MachineDeplyment"), ("metadata.namespace", "default")]
    {
        s.repo.set("MachineDeployment", &workers, path, slip);
        s.repo.commit("Slip");
        s.wait_for(&s.name, "Refused", "looks like a slip: pools.yaml:");
        undo();
    }
    s.repo.write("pools.yaml", "replicas: 3\n");
    s.repo.commit("Save other content over the pool");
    s.wait_for(&s.name, "Refused", "pools.yaml:1: this file held manifests");
    undo();

    let appended = pool.clone() + &pool.trim_start_matches("---\n").replacen(&workers, "second", 1);
    for (text, said) in [(appended.as_str(), "without `---`"), ("404: Not Found", "failed download")] {
        s.repo.write("pools.yaml", text);
        s.repo.commit("Break the file");
        source_says(&s, said);
        undo();
    }
    s.repo.set("Cluster", &s.name, "kind", "Clutser");
    s.repo.commit("Slip in the Cluster");
    source_says(&s, "stays as it was last written");
    undo();

    s.repo.remove_file("pools.yaml");
    s.repo.commit("Remove the pool");
    eventually("the pool to go", PATIENCE, || s.list("MachineDeployment").is_empty());
}

#[test]
fn a_rollout_that_is_edited_or_deleted_by_hand_costs_nothing() {
    let s = Scenario::new("by-hand");
    let sidecar = running(&s);
    let (before, stored) = (specs(&s, &s.name), s.get("ClusterRollout", &s.name));
    let mut objects = stored.items("spec.objects").to_vec();
    objects.retain(|it| it["kind"] != "MachineDeployment");
    let patch_out =
        || s.api().patch("ClusterRollout", &s.name, &s.name, json!({"spec": {"objects": objects}})).unwrap();
    let is_restored = || s.rollout_in(&s.name, "Ready").is_ok_and(|it| it.0["spec"] == stored.0["spec"]);

    // A controller without its sidecar has all the time to act.
    sidecar.kill();
    let controller = s.spawn_sidecar(s.sidecar_command(&[]));
    patch_out();
    s.wait_for(&s.name, "Waiting", "edited by hand");
    controller.kill();
    let _sidecar = s.sidecar(&[]);
    eventually("the repair", PATIENCE, is_restored);

    assert!(!s.get("ClusterRollout", &s.name).items("metadata.finalizers").is_empty());
    s.api().delete("ClusterRollout", &s.name, &s.name).unwrap();
    eventually("a new rollout", PATIENCE, || s.rollout_in(&s.name, "Ready").is_ok_and(|it| it.uid() != stored.uid()));
    assert!(!s.get("Cluster", &s.name).is_deleting());
    assert_eq!((specs(&s, &s.name), s.machines().len()), (before, 2));
}

#[test]
fn a_lost_template_does_not_roll_its_pool_back_to_a_stale_one() {
    let s = Scenario::new("stale");
    let (workers, objects) = (s.named("workers"), s.plain_cluster().build());
    s.allow_pass_through();
    s.repo.write_objects("cluster.yaml", &objects);
    s.repo.remove("MachineDeployment", &workers);
    s.repo.commit("Add the templates before their pool");
    let _sidecar = s.sidecar(&[]);
    eventually("the plain template", PATIENCE, || s.find("AWSMachineTemplate", &workers));
    s.repo.write_objects("cluster.yaml", &objects);
    s.repo.set("AWSMachineTemplate", &workers, TYPE, "t3.xlarge");
    s.commit_until_ready("Add the pool, with a larger type");

    let before = specs(&s, &s.name);
    s.repo.remove("AWSMachineTemplate", &workers);
    s.repo.commit("Lose the template");
    s.wait_for(&s.name, "Refused", &workers);
    assert_eq!(specs(&s, &s.name), before);
}

#[test]
fn a_control_plane_that_is_lost_twice_is_asked_about_twice() {
    let s = Scenario::new("twice");
    let (_sidecar, plane) = (running(&s), s.named("control-plane"));
    for _ in 0..2 {
        s.api().force_delete("KubeadmControlPlane", &s.name, &plane).unwrap();
        s.wait_for(&s.name, "NeedsResume", "create it anew");
        assert!(s.find("KubeadmControlPlane", &plane).is_none());
        s.capx(&["resume", &s.name]).succeeds();
        eventually("the control plane", PATIENCE, || s.find("KubeadmControlPlane", &plane));
    }
}
