use super::*;

#[test]
fn one_replica_leads_and_a_deposed_one_stops_writing() {
    let s = fleet("leader", &["a"]);
    // Each follows a branch of its own, so the rollout shows which of them wrote last.
    let branch = |name: &str| {
        s.repo.git(&["checkout", "--quiet", "-B", name]);
        commit_label(&s, "a", name)
    };
    let replica = |name: &str| s.sidecar(&["--ref", name, "--leader-elect", "--lease-duration", "12s"]);
    let (_, of_two) = (branch("one"), branch("two"));
    let mut one = replica("one");
    wait_for_label(&s, "a", "one");
    let mut two = replica("two");
    two.wait_until_ready();
    assert_eq!([&one, &two].map(|it| metric(it, "capx_leader")), [1.0, 0.0]);

    one.signal(libc::SIGSTOP);
    wait_for_label(&s, "a", "two");
    let generation = s.get("ClusterRollout", "a").int("metadata.generation");
    one.signal(libc::SIGCONT);
    eventually("the old leader to stand by", PATIENCE, || one.log().contains("standing by"));
    assert_eq!(s.get("ClusterRollout", "a").int("metadata.generation"), generation);
    assert_eq!(revision_of(&s, "a"), of_two);

    one.signal(libc::SIGSTOP);
    assert_eq!(two.terminate().code(), Some(0));
    assert_eq!(s.get("Lease", "capx").get("spec.holderIdentity"), None);
    one.signal(libc::SIGCONT);
    wait_for_label(&s, "a", "one");
}

#[test]
fn missing_crds_are_awaited_and_a_leader_without_a_server_steps_down() {
    let mut s = Scenario::bare("outage", &[]);
    s.sidecar_kubeconfig();
    s.kubectl(&["delete", "crd", "clusterrollouts.capx.dev"]).succeeds();
    let mut sidecar = s.spawn_sidecar(s.sidecar_command(&["--leader-elect", "--lease-duration", "6s"]));
    eventually("the advice", PATIENCE, || sidecar.log().contains("kubectl capx install --crds"));
    assert_eq!(["/healthz", "/readyz"].map(|path| sidecar.get(path).unwrap().0), [200, 503]);

    let definition = include_str!("../../../crates/controller/crds/clusterrollouts.yaml");
    s.api().create(&parse_yaml(definition).unwrap()[0]).unwrap();
    sidecar.wait_until_ready();

    s.bare_server().stop();
    eventually("it to step down", PATIENCE, || metric(&sidecar, "capx_leader") == 0.0);
    s.bare_server().resume().unwrap();
    eventually("it to lead again", PATIENCE, || metric(&sidecar, "capx_leader") == 1.0);
}
