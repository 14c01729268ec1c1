use capx_tests::*;

use super::{AMI, annotate, built};

#[test]
fn the_example_soaks_its_canary_and_waits_for_an_approval_and_a_window() {
    let s = Scenario::new("control");
    let [canary, production] = ["canary", "production"].map(|it| s.named(it));
    s.copy_example("change-control");
    // The example's own times would have this wait for a weekend.
    annotate(&s, &canary, "soak", "1h");
    annotate(&s, &production, "window", &closed_window());
    s.repo.edit("Cluster", &production, |it| drop(it.remove_annotation("capx.dev/freeze")));
    let first = s.repo.commit("Add the fleet");
    let sidecar = s.sidecar(&["--stall-after", "5m"]);
    s.wait_until_ready();

    ["standard-control-plane", "standard-workers"]
        .iter()
        .for_each(|it| s.repo.set("AWSMachineTemplate", it, AMI, IMAGES[1]));
    let commit = s.repo.commit("Change the image");
    s.wait_for(&production, "Waiting", "the change takes 3 machines");
    s.capx(&["approve", &production, "--revision", &first]).exits(1).says(&commit).says("Nothing is approved");
    s.capx(&["approve", "-l", "stage=production", "--revision", &commit[..8]]).succeeds().says("replace 2 machines");
    s.wait_for(&canary, "Ready", "it soaks until");
    s.wait_for(&production, "Waiting", "to soak until");
    s.capx(&["status", "-l", "stage=production"]).exits(1).says("to soak until");
    s.capx(&["status", &production]).says(&format!("{} approved this change", s.name));

    let soak = s.get("Cluster", &canary).annotation("capx.dev/done-since").unwrap().to_owned();
    sidecar.kill();
    let _sidecar = s.sidecar(&[]);
    annotate(&s, &canary, "soak", "20s");
    s.repo.commit("Soak less");
    s.wait_for(&production, "Waiting", "its window, which opens");
    assert_eq!(s.get("Cluster", &canary).annotation("capx.dev/done-since"), Some(&*soak));
    assert_eq!([&canary, &production].map(|it| built(&s, it)), [4, 3]);

    let (window, opens) = window_in(20);
    annotate(&s, &production, "window", &window);
    s.repo.commit("Move the window");
    s.wait_until_ready();
    let machines = s.list("Machine").into_iter().filter(|it| it.str("spec.clusterName") == Some(&production));
    assert!(machines.into_iter().all(|it| it.str("metadata.creationTimestamp") >= Some(&opens.to_string())));
    assert_eq!([&canary, &production].map(|it| built(&s, it)), [4, 6]);
    eventually("the approval to go", PATIENCE, || {
        s.get("Cluster", &production).annotation("capx.dev/approved").is_none()
    });
}

#[test]
fn a_freeze_holds_all_but_scaling_and_a_fix_until_it_is_waived() {
    let s = Scenario::new("freeze");
    let workers = s.named("workers");
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().bastion().build());
    annotate(&s, &s.name, "freeze", "2020-01-01..2098-12-31 Europe/Berlin");
    annotate(&s, &s.name, "approve-above", "0");
    s.repo.commit("Add a cluster in a freeze");
    let _sidecar = s.sidecar(&[]);
    s.wait_until_ready();

    let good = s.repo.object("AWSMachineTemplate", &workers).str("spec.template.spec.instanceType").unwrap().to_owned();
    s.repo.set("AWSMachineTemplate", &workers, "spec.template.spec.instanceType", NEVER_BOOTS);
    s.repo.set("MachineDeployment", &workers, "spec.replicas", 2);
    s.repo.commit("Change the type, and scale up");
    s.wait_for(&s.name, "Waiting", "the change takes 2 machines");
    s.wait_until_settled();
    assert_eq!(Vec::from_iter(s.machines_of(&workers).into_iter().map(|it| it.instance_type)), [&*good; 2]);
    s.capx(&["approve", &s.name]).succeeds();
    s.wait_for(&s.name, "Waiting", "it may start Thu 2099-01-01 00:00 Europe/Berlin");
    s.capx(&["recreate", "bastion", &s.name]).exits(1).says("--now starts it");
    s.capx(&["approve", &s.name, "--now"]).succeeds();
    eventually("the first new machine", PATIENCE, || s.machines_of(&workers).len() == 3);

    s.repo.set("AWSMachineTemplate", &workers, "spec.template.spec.instanceType", &*good);
    s.repo.set("MachineDeployment", &workers, "spec.replicas", 1);
    s.repo.commit("Go back");
    s.wait_for(&s.name, "Waiting", "the change takes 1 machine");
    assert_eq!(Vec::from_iter(s.machines_of(&workers).iter().map(|it| it.deleted.is_some())), [false, false, true]);
    s.capx(&["approve", &s.name]).succeeds();
    s.wait_until_ready();
    s.capx(&["recreate", "bastion", &s.name, "--now"]).succeeds();
    assert_eq!((s.list("Machine").len(), built(&s, &s.name), s.bastions().len()), (2, 4, 2));
}
