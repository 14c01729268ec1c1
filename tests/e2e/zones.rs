use capx_tests::*;

/// The zones of the running machines, oldest first.
fn zones(s: &Scenario) -> String {
    s.machines().iter().filter(|it| it.deleted.is_none()).map(|it| it.failure_domain.chars().last().unwrap()).collect()
}

fn add_zone(s: &Scenario, zone: &str) {
    s.sandbox().add_zone(&s.name, &s.name, zone).unwrap();
    let is_offered = || s.get("Cluster", &s.name).items("status.failureDomains").iter().any(|it| it["name"] == zone);
    eventually(zone, PATIENCE, is_offered);
}

fn sorted(zones: &str) -> String {
    let mut zones: Vec<char> = zones.chars().collect();
    zones.sort_unstable();
    zones.into_iter().collect()
}

#[test]
fn a_control_plane_in_a_b_a_that_gains_c_is_evened_by_one_replacement() {
    let s = Scenario::new("zones");
    let plane = s.named("control-plane");
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().without_pools().zones(2).control_plane_replicas(3).build());
    s.repo.commit("Add a cluster");
    let sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    // Upstream breaks ties at random, so replace the newest machine until it lands in the zone of the oldest.
    while zones(&s)[..1] != zones(&s)[2..] {
        let newest = s.machines().pop().unwrap();
        s.api().delete("Machine", &s.name, &newest.name).unwrap();
        eventually("its successor", PATIENCE, || {
            s.machines().pop().is_some_and(|it| it.uid != newest.uid && it.joined.is_some())
        });
        s.wait_until_settled();
    }
    add_zone(&s, "eu-west-1c");
    s.wait_for_state("Ready");
    eventually("the warning", PATIENCE, || s.capx(&["status", &s.name]).check(|run| run.contains("unevenly")));
    s.capx(&["rebalance", &s.name, "--dry-run"]).succeeds().says(&s.machines()[0].name);

    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_annotation("capx.dev/rebalance", "true"));
    s.commit_as_planned("Let capx rebalance", Effect::replaces(&[(&plane, 1)]));
    assert_eq!(sorted(&zones(&s)), "abc");
    let machines = s.machines();
    assert!(machines.last().unwrap().joined < machines[0].deleted, "it must surge first: {machines:#?}");

    let after = s.get("KubeadmControlPlane", &plane).str("spec.rollout.after").map(str::to_owned);
    sidecar.kill();
    let _sidecar = s.sidecar(&[]);
    s.repo.edit("KubeadmControlPlane", &plane, |plane| plane.set_label("synced", "again"));
    s.commit_as_planned("Sync again", Effect::nothing());
    assert_eq!(s.get("KubeadmControlPlane", &plane).str("spec.rollout.after"), after.as_deref());
}

#[test]
fn the_rebalance_command_evens_an_unmanaged_control_plane() {
    let s = Scenario::new("rebalance");
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().without_pools().control_plane_replicas(2).build());
    s.kubectl(&["apply", "-f", "cluster.yaml"]).succeeds();
    s.wait_until_settled();
    add_zone(&s, "eu-west-1b");
    eventually("an idle control plane", PATIENCE, || s.capx(&["rebalance", &s.name]).check(|run| run.code == Some(0)));
    eventually("the oldest machine to go", PATIENCE, || s.machines()[0].deleted.is_some());
    s.wait_until_settled();
    assert_eq!((zones(&s).as_str(), s.machines().len()), ("ab", 3));
    eventually("nothing to do", PATIENCE, || s.capx(&["rebalance", &s.name]).check(|run| run.contains("evenly")));
}
