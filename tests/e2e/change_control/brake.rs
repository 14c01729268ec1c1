use capx_tests::*;

#[test]
fn a_halt_stops_a_rollout_and_leaves_scaling_working() {
    let s = Scenario::new("halt");
    let workers = s.named("workers");
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().build());
    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_label("stage", "canary"));
    s.repo.commit("Add a cluster");
    let _sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    let status = || s.capx(&["status", &s.name, "-o", "json"]).json()["clusters"][0].take();

    s.capx(&["suspend", "-l", "stage=other"]).exits(2).says("no Cluster with stage=other");
    s.capx(&["suspend", "-l", "stage=canary", "--halt", "--reason", "etcd is slow"]).succeeds();
    s.capx(&["status", &s.name])
        .exits(1)
        .says(&format!("suspended by {}", s.name))
        .says("(etcd is slow)")
        .says("halted");
    // What a commit would have written just before the brake.
    let rollout = json!({"spec": {"replicas": 2, "template": {"spec": {"failureDomain": "eu-west-1a"}}}});
    s.api().patch("MachineDeployment", &s.name, &workers, rollout).unwrap();
    eventually("the second machine", PATIENCE, || {
        s.machines_of(&workers).iter().filter(|it| it.is_running()).count() == 2
    });
    assert_eq!(s.names("MachineSet").len(), 1);
    assert_eq!((&status()["haltedPools"], &status()["remediation"]), (&json!([workers]), &json!(true)));

    s.capx(&["suspend", &s.name, "--pause"]).succeeds();
    let paused = s.capx(&["status", &s.name]).says("remediates nothing");
    assert!(!paused.contains("replacing machines"), "{paused}");
    assert_eq!((&status()["paused"], &status()["remediation"]), (&json!(true), &json!(false)));
    s.capx(&["resume", "--all"]).succeeds().says(&format!("lifted the pauses of {0}/{0}", s.name)).says("unpause pool");
    eventually("the rollout", PATIENCE, || s.machines_of(&workers).iter().any(|it| it.failure_domain == "eu-west-1a"));
    s.wait_until_ready();
}
