use capx_tests::*;

const IMAGE: &str = "spec.template.spec.ami.id";
const TYPE: &str = "spec.template.spec.instanceType";

fn set_version(s: &Scenario, version: &str) {
    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_annotation("capx.dev/version", version));
}

/// A running cluster whose version stands only in the annotation.
fn running(s: &Scenario, cluster: PlainCluster) -> Sidecar {
    let mut objects = cluster.build();
    for object in &mut objects {
        object.remove("spec.version");
        object.remove("spec.template.spec.version");
    }
    s.repo.write_objects("cluster.yaml", &objects);
    set_version(s, VERSION);
    s.repo.commit("Add a cluster");
    let sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    sidecar
}

#[test]
fn version_images_and_replicas_in_one_commit_roll_once_and_in_order() {
    let s = Scenario::new("upgrade");
    let [plane, first, second] = ["control-plane", "z-first", "a-second"].map(|name| s.named(name));
    let _sidecar = running(&s, s.plain_cluster().without_pools().pool("z-first", 1).pool("a-second", 1));

    set_version(&s, "v1.35.0");
    s.repo.commit("Skip a minor");
    let writes = s.cluster_writes();
    assert!(s.wait_for_state("Refused").contains("Upgrade to v1.34 first"));
    assert_eq!(s.cluster_writes(), writes);
    s.repo.revert();
    s.wait_for_state("Ready");

    set_version(&s, "1.34.1");
    [&plane, &first, &second].iter().for_each(|name| s.repo.set("AWSMachineTemplate", name, IMAGE, IMAGES[1]));
    s.repo.set("KubeadmControlPlane", &plane, "spec.replicas", 3);
    s.repo.set("MachineDeployment", &first, "spec.replicas", 2);
    s.repo.edit("MachineDeployment", &first, |pool| pool.set_annotation("capx.dev/order", "-1"));
    // Cluster API's own checks would let this pool shrink while the control plane upgrades.
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}});
    s.repo.set("MachineDeployment", &second, "spec.rollout.strategy", strategy);
    let expected = || Effect::replaces(&[(&plane, 1), (&first, 1), (&second, 1)]);
    assert_eq!(s.planned(&["--base", "HEAD"]), expected());
    s.commit_as_planned("Upgrade", expected());

    let machines = s.machines();
    let built: Vec<_> =
        machines[3..].iter().map(|it| (it.owner.as_str(), it.version.as_str(), it.image.as_str())).collect();
    assert_eq!(
        built,
        [&plane, &plane, &plane, &first, &first, &second].map(|owner| (owner.as_str(), "v1.34.1", IMAGES[1]))
    );
    for (earlier, later) in [(&plane, &first), (&first, &second)] {
        let finished = s.machines_of(earlier).iter().flat_map(|it| [it.joined, it.deleted]).flatten().max().unwrap();
        let later = s.machines_of(later);
        assert!(finished < later[0].deleted.unwrap() && finished < later[1].created, "{machines:#?}");
    }

    set_version(&s, VERSION);
    s.repo.commit("Go back a minor");
    assert!(s.wait_for_state("Refused").contains("downgrade"));
    assert_eq!(s.machines().len(), machines.len());
}

#[test]
fn a_version_bump_during_a_scale_up_converges() {
    let s = Scenario::new("scaling");
    let plane = s.named("control-plane");
    let _sidecar = running(&s, s.plain_cluster());
    s.repo.set("KubeadmControlPlane", &plane, "spec.replicas", 3);
    s.repo.commit("Scale up");
    eventually("the second machine", PATIENCE, || s.machines_of(&plane).len() >= 2);
    set_version(&s, "v1.34.1");
    s.repo.commit("Upgrade");
    s.wait_until_ready();
    let versions: Vec<_> =
        s.list("Machine").iter().map(|machine| machine.str("spec.version").unwrap().to_owned()).collect();
    assert_eq!(versions, ["v1.34.1"; 4]);
    assert_eq!(s.machines().iter().filter(|machine| machine.version == "v1.34.1").count(), 4);
}

#[test]
fn a_fix_frees_a_control_plane_whose_new_machine_never_boots() {
    let s = Scenario::new("deadlock");
    let (plane, workers) = (s.named("control-plane"), s.named("workers"));
    let _sidecar = running(&s, s.plain_cluster());
    s.repo.set("AWSMachineTemplate", &plane, TYPE, NEVER_BOOTS);
    s.repo.set("AWSMachineTemplate", &workers, IMAGE, IMAGES[1]);
    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_annotation("capx.dev/stall-after", "10s"));
    s.repo.commit("A control plane that never boots");
    let broken = eventually("the broken machine", PATIENCE, || s.machines_of(&plane).get(1).cloned());
    eventually("Stalled to name it", PATIENCE, || s.wait_for_state("Stalled").contains(&broken.name));
    s.capx(&["status", &s.name]).exits(1).says(NEVER_BOOTS).says("capx.dev/urgent");
    assert_eq!(s.machines_of(&workers).len(), 1);

    s.repo.edit("MachineDeployment", &workers, |pool| pool.set_annotation("capx.dev/urgent", "true"));
    s.repo.commit("The pool cannot wait");
    eventually("the urgent pool", PATIENCE, || s.machines_of(&workers)[0].deleted.is_some());

    s.repo.set("AWSMachineTemplate", &plane, TYPE, "t3.xlarge");
    s.repo.edit("Cluster", &s.name, |cluster| drop(cluster.remove_annotation("capx.dev/stall-after")));
    s.commit_as_planned("Another size, not a revert", Effect::replaces(&[(&plane, 1)]));
    let types: Vec<_> = s.machines_of(&plane).into_iter().map(|it| (it.instance_type, it.deleted.is_some())).collect();
    assert_eq!(types, [("t3.large".into(), true), (NEVER_BOOTS.into(), true), ("t3.xlarge".into(), false)]);
}

#[test]
fn a_first_machine_that_never_boots_is_left_to_the_user_with_the_command() {
    let s = Scenario::new("firstborn");
    let plane = s.named("control-plane");
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().without_pools().build());
    s.repo.set("AWSMachineTemplate", &plane, TYPE, NEVER_BOOTS);
    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_annotation("capx.dev/stall-after", "5s"));
    s.repo.commit("Add a cluster that never boots");
    let _sidecar = s.sidecar(&[]);
    let broken = eventually("the broken machine", PATIENCE, || s.machines().pop());
    s.repo.set("AWSMachineTemplate", &plane, TYPE, "t3.large");
    s.repo.commit("Fix it");
    let command = format!("kubectl delete machine {} -n {}", broken.name, s.name);
    let message =
        eventually("the command", PATIENCE, || Some(s.wait_for_state("Stalled")).filter(|it| it.contains(&command)));
    assert!(message.contains("only copy"), "{message}");
    assert_eq!(s.machines().len(), 1);

    s.api().delete("Machine", &s.name, &broken.name).unwrap();
    s.wait_for_state("Ready");
    assert_eq!(s.machines().len(), 2);
}
