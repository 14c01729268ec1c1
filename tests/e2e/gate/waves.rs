use capx_tests::*;

use super::{TYPE, specs};

/// The scenario's first cluster is the canary. `later` follows it, and has the pools `workers` and `batch`.
fn fleet(s: &Scenario, later: &str) -> Sidecar {
    s.repo.write_objects("canary.yaml", &s.plain_cluster().build());
    s.repo.write_objects("later.yaml", &PlainCluster::new(&s.name, later).pool("batch", 1).build());
    s.repo.edit("Cluster", later, |cluster| cluster.set_annotation("capx.dev/wave", "1"));
    s.repo.commit("Add two waves");
    let sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    sidecar
}

#[test]
fn a_stuck_canary_holds_all_but_scaling_and_the_urgent_pool() {
    let s = Scenario::new("canary");
    let later = format!("later-{}", s.name);
    let (_sidecar, canary) = (fleet(&s, &later), s.named("workers"));
    let [plane, workers, batch] = ["control-plane", "workers", "batch"].map(|it| format!("{later}-{it}"));
    let (before, good) =
        (specs(&s, &later), s.repo.object("AWSMachineTemplate", &canary).str(TYPE).unwrap().to_owned());
    let commit_and_wait = |text: &str| {
        s.repo.commit(text);
        s.wait_for(&later, "Waiting", text);
    };

    [&canary, &workers].iter().for_each(|it| s.repo.set("AWSMachineTemplate", it, TYPE, NEVER_BOOTS));
    s.capx(&["plan", "-f", "."]).exits(1).says("waits for wave 0 to finish");
    s.repo.edit("Cluster", &s.name, |cluster| cluster.set("spec.padding", "x".repeat(1 << 20)));
    commit_and_wait("wave 0 from the same commit to arrive");
    s.repo.edit("Cluster", &s.name, |cluster| drop(cluster.remove("spec.padding")));
    commit_and_wait("wave 0 to finish");

    s.repo.set("KubeadmControlPlane", &plane, "spec.rollout.after", "2099-01-01T00:00:00Z");
    s.capx(&["plan", "-f", "."]).says(&format!("replace 1 machine of KubeadmControlPlane {plane}"));
    commit_and_wait("2099");
    s.capx(&["status", &later]).exits(1).says("2099");
    s.repo.revert();
    s.repo.set("MachineDeployment", &batch, "metadata.name", format!("{later}-renamed"));
    s.repo.commit("Rename a pool");
    eventually("the new pool", PATIENCE, || {
        s.machines_of(&format!("{later}-renamed")).iter().any(|it| it.joined.is_some())
    });
    s.wait_for(&later, "Waiting", "Delete");
    assert!(before.iter().all(|it| specs(&s, &later).contains(it)));

    s.repo.set("MachineDeployment", &workers, "spec.replicas", 2);
    s.repo.commit("Scale up");
    eventually("the second machine", PATIENCE, || s.machines_of(&workers).len() == 2);
    assert!(s.machines_of(&workers).iter().all(|it| it.instance_type == good));
    assert!(!s.capx(&["status", &later]).contains("capx.dev/urgent"));

    let renamed = format!("{later}-renamed");
    [&plane, &batch].iter().for_each(|it| s.repo.set("AWSMachineTemplate", it, "spec.template.spec.ami.id", IMAGES[1]));
    s.repo.edit("MachineDeployment", &renamed, |pool| pool.set_annotation("capx.dev/urgent", "true"));
    s.capx(&["plan", "-f", "."]).says("capx.dev/urgent");
    s.repo.commit("Hurry one pool");
    eventually("the urgent pool", PATIENCE, || s.machines_of(&renamed)[0].deleted.is_some());
    s.wait_for(&later, "Waiting", "wave 0 to finish");
    assert_eq!([&plane, &workers, &batch].map(|it| s.machines_of(it).len()), [1, 2, 1]);

    s.repo.set("AWSMachineTemplate", &canary, TYPE, good);
    s.repo.commit("Revert the canary alone");
    s.wait_for(&s.name, "Ready", "");
    s.wait_for(&later, "NeedsResume", "gave up its edit of instanceType");
    s.capx(&["resume", &later, "--dry-run"]).succeeds().says("an earlier wave gave up");
    assert_eq!([&plane, &workers].map(|it| s.machines_of(it).len()), [1, 2]);
    s.capx(&["resume", &later]).succeeds();
    eventually("the rollout", PATIENCE, || s.machines_of(&plane).len() == 2);
}
