use capx_tests::*;

fn names(objects: &[Object]) -> Vec<String> {
    objects.iter().map(|object| object.name().to_owned()).collect()
}

#[test]
fn seeding_replaces_only_outdated_machines_and_survives_an_outage() {
    let mut s = Scenario::bare("seed", &[Crds::ClusterApi, Crds::Aws]);
    for object in s.plain_cluster().pool("workers", 2).build() {
        s.api().create(&object).unwrap();
    }
    s.finish_rollouts();
    s.wait_until_settled();
    let before = names(&s.list("Machine"));
    assert_eq!(before.len(), 3);

    s.bare_server().stop();
    assert!(s.api().list("Machine", "").is_err());
    s.bare_server().resume().unwrap();

    let upgrade = json!({"spec": {"template": {"spec": {"version": "v1.33.5"}}}});
    s.api().patch("MachineDeployment", &s.name, &s.named("workers"), upgrade).unwrap();
    s.finish_rollouts();
    s.wait_until_settled();
    let after = names(&s.list("Machine"));
    assert_eq!(after.iter().filter(|name| before.contains(name)).collect::<Vec<_>>(), [&before[0]]);
    assert_eq!(names(&s.list("AWSMachine")), after);
    assert_eq!(names(&s.list("KubeadmConfig")), after);
    assert_eq!(s.list("MachineSet").len(), 1);
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn seeding_writes_v1beta1_for_a_production_cluster() {
    let s = Scenario::bare("seed", &[Crds::Upstream("cluster-api-v1.10.10"), Crds::Upstream("openstack-v0.14.7")]);
    let states = std::fs::read_dir(upstream_dir().unwrap().join("history/metal3-prow")).unwrap();
    let state = states.map(|entry| entry.unwrap().path()).find(|path| path.to_string_lossy().contains("/10-")).unwrap();
    for file in std::fs::read_dir(state).unwrap() {
        let objects = parse_yaml(&std::fs::read_to_string(file.unwrap().path()).unwrap_or_default()).unwrap();
        for mut object in objects.into_iter().filter(|object| object.group().ends_with("cluster.x-k8s.io")) {
            object.set("metadata.namespace", s.name.as_str());
            s.api().create(&object).unwrap();
        }
    }
    s.finish_rollouts();

    let holders = [s.list("KubeadmControlPlane"), s.list("MachineDeployment")].concat();
    let updated: i64 = holders.iter().map(|holder| holder.int("status.updatedReplicas").unwrap()).sum();
    assert!(updated > 1);
    assert_eq!(s.list("OpenStackMachine").len(), usize::try_from(updated).unwrap());
    assert!(s.list("Machine").iter().all(|machine| machine.bool("status.infrastructureReady") == Some(true)));
    let crd = s.get("CustomResourceDefinition", "openstackmachinetemplates.infrastructure.cluster.x-k8s.io");
    assert_eq!(crd.label("cluster.x-k8s.io/v1beta1"), Some("v1beta1"));
}

#[test]
fn a_service_account_has_only_its_rights_and_its_requests_are_counted() {
    let mut s = Scenario::new("rbac");
    s.kubectl(&["create", "serviceaccount", "reader"]).succeeds();
    s.kubectl(&["create", "role", "reader", "--verb=list", "--resource=configmaps"]).succeeds();
    let account = format!("{}:reader", s.name);
    s.kubectl(&["create", "rolebinding", "reader", "--role=reader", "--serviceaccount", &account]).succeeds();

    Run::of(s.command("kubectl").args(["create", "configmap", "tried", "--dry-run=server"])).succeeds();
    s.kubeconfig = s.server().kubeconfig_for_service_account(&s.name, "reader").unwrap();
    Run::of(s.command("kubectl").args(["create", "configmap", "refused"])).exits(1).says("forbidden");
    Run::of(s.command("kubectl").args(["get", "configmaps"])).succeeds();

    let seen = eventually("the audit log", PATIENCE, || {
        let requests = s.server().requests(&format!("system:serviceaccount:{account}")).unwrap();
        let seen: Vec<_> = requests.into_iter().filter(|request| request.resource == "configmaps").collect();
        (seen.len() == 2).then_some(seen)
    });
    assert_eq!(seen.iter().map(|r| (r.verb.as_str(), r.code)).collect::<Vec<_>>(), [("create", 403), ("list", 200)]);
    assert!(s.requests().iter().any(|request| request.dry_run) && !s.requests().iter().any(Request::is_write));
}
