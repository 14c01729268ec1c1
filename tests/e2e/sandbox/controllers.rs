use capx_tests::*;

#[test]
fn a_renamed_template_replaces_the_worker_once_and_the_records_say_so() {
    let s = Scenario::new("records");
    let workers = s.named("workers");
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().bastion().build());
    s.kubectl(&["apply", "-f", "."]).succeeds();
    s.wait_until_settled();

    s.repo.edit("AWSMachineTemplate", &workers, |template| {
        template.set("metadata.name", "renamed");
        template.set("spec.template.spec.ami.id", IMAGES[1]);
    });
    s.repo.set("MachineDeployment", &workers, "spec.template.spec.infrastructureRef.name", "renamed");
    s.kubectl(&["apply", "-f", "."]).succeeds();
    s.wait_until_settled();

    let [control_plane] = &s.machines_of(&s.named("control-plane"))[..] else { panic!("one control-plane machine") };
    assert!(control_plane.control_plane && control_plane.is_running());
    assert_eq!((control_plane.version.as_str(), control_plane.failure_domain.as_str()), (VERSION, "eu-west-1a"));
    let [old, new] = &s.machines_of(&workers)[..] else { panic!("two workers") };
    assert_eq!([&old.image, &new.image], [IMAGES[0], IMAGES[1]]);
    assert!(new.is_running() && new.joined < old.deleted, "the new worker joins before the old one goes");
    assert_eq!(new.commands, ["sysctl -w fs.inotify.max_user_watches=524288"]);

    let ec2 = s.sandbox().ec2();
    let nodes = ec2.instances(&s.name).unwrap().into_iter().filter(|instance| instance.role == "node");
    assert_eq!(nodes.map(|node| node.state).collect::<Vec<_>>(), ["terminated", "running"]);
    let [bastion] = &s.bastions()[..] else { panic!("one bastion") };
    assert_eq!([&bastion.image, &bastion.instance_type, &bastion.key], [IMAGES[0], "t3.micro", "operators"]);
    assert_eq!(s.get("AWSCluster", &s.name).str("status.bastion.publicIp"), Some(bastion.public_ip.as_str()));
    assert_eq!(ec2.bastion_cidrs(&s.name).unwrap(), ["192.0.2.0/24"]);
}

#[test]
fn a_cluster_can_gain_a_zone_and_be_given_what_never_boots() {
    let s = Scenario::new("faults");
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().without_pools().build());
    s.repo.set("AWSMachineTemplate", &s.named("control-plane"), "spec.template.spec.instanceType", NEVER_BOOTS);
    s.kubectl(&["apply", "-f", "."]).succeeds();
    eventually("an instance", PATIENCE, || s.list("Machine").iter().any(|m| m.get("spec.providerID").is_some()));

    s.sandbox().add_zone(&s.name, &s.name, "eu-west-1c").unwrap();
    assert_eq!(s.get("Cluster", &s.name).items("status.failureDomains").len(), 2);

    let bastion = json!({"spec": {"bastion": {"enabled": true, "ami": MISSING_IMAGE}}});
    s.api().patch("AWSCluster", &s.name, &s.name, bastion).unwrap();
    eventually("the provider to refuse the image", PATIENCE, || {
        let cluster = s.get("AWSCluster", &s.name);
        let mut conditions = cluster.items("status.conditions").iter();
        conditions.any(|c| c["type"] == "BastionHostReady" && c["message"].to_string().contains("InvalidAMIID"))
    });
    assert_eq!(s.bastions(), []);
    assert_eq!(s.machines()[0].joined, None);
}

#[test]
fn the_class_example_comes_up() {
    let s = Scenario::new("class");
    s.copy_example("clusterclass");
    s.kubectl(&["apply", "-f", "."]).succeeds();
    s.wait_until_settled();
    let running: Vec<_> = s.machines().into_iter().filter(MachineRecord::is_running).collect();
    assert_eq!((running.len(), running.iter().filter(|machine| machine.control_plane).count()), (2, 1));
}

#[test]
fn the_real_webhooks_accept_the_other_examples() {
    let s = Scenario::new("examples");
    s.copy_example("plain");
    s.kubectl(&["apply", "--dry-run=server", "-f", "."]).succeeds().says("machinehealthcheck");
    s.copy_example("kustomize");
    s.kubectl(&["apply", "--dry-run=server", "-k", "overlays/production", "-o", "yaml"]).succeeds().says("m5.xlarge");
}
