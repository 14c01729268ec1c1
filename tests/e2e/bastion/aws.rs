use capx_tests::*;

use super::{history, succession};

const AMI: &str = "spec.bastion.ami";

fn with_bastion(topic: &str) -> Scenario {
    let s = Scenario::new(topic);
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().without_pools().bastion().build());
    s.repo.commit("Add a cluster");
    s
}

fn cidrs(s: &Scenario) -> Vec<String> {
    s.sandbox().ec2().bastion_cidrs(&s.name).unwrap()
}

#[test]
fn one_commit_recreates_the_bastion_once() {
    let s = with_bastion("bastion");
    let plane = s.named("control-plane");
    let _sidecar = s.sidecar(&[]);
    s.wait_until_ready();

    s.repo.set("AWSCluster", &s.name, "spec.bastion.allowedCIDRBlocks", json!(["198.51.100.0/24"]));
    s.commit_as_planned("Change the allow-list", Effect::nothing());
    eventually("the new allow-list", PATIENCE, || cidrs(&s) == ["198.51.100.0/24"]);

    s.repo.set("AWSCluster", &s.name, AMI, IMAGES[1]);
    s.capx(&["plan", "-f", "."]).exits(1).says("address will change");
    assert_eq!(s.planned(&["--base", "HEAD"]), Effect::recreates_bastion());
    s.commit_as_planned("Change the image", Effect::recreates_bastion());
    s.repo.edit("AWSCluster", &s.name, |cluster| cluster.set_label("synced", "again"));
    s.commit_as_planned("Sync again", Effect::nothing());
    assert_eq!(history(&s.bastions()), succession(&IMAGES[..2]));
    let running = s.bastions().pop().unwrap();
    s.capx(&["status", &s.name]).succeeds().says(&running.id);

    // A machine rollout that is stuck does not hold the bastion.
    s.repo.set("AWSMachineTemplate", &plane, "spec.template.spec.instanceType", NEVER_BOOTS);
    s.repo.set("AWSCluster", &s.name, "spec.sshKeyName", "rotated");
    s.repo.commit("Change the key, and break the control plane");
    eventually("the new key", PATIENCE, || s.bastions().pop().is_some_and(|it| it.key == "rotated" && it.is_running()));

    // Nor does a bastion that is stuck hold the machines.
    s.repo.set("AWSMachineTemplate", &plane, "spec.template.spec.instanceType", "t3.large");
    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_annotation("capx.dev/stall-after", "20s"));
    eventually("the cycle to end", PATIENCE, || {
        s.get("AWSCluster", &s.name).annotation("capx.dev/bastion-cycle").is_none()
    });
    s.repo.set("AWSCluster", &s.name, AMI, MISSING_IMAGE);
    s.repo.commit("Mend the control plane, and break the bastion");
    eventually("the provider's message", PATIENCE, || s.wait_for_state("Stalled").contains("InvalidAMIID"));
    s.wait_until_settled();
    s.repo.set("AWSCluster", &s.name, AMI, IMAGES[1]);
    s.repo.commit("Revert the image");
    s.wait_until_ready();
    assert_eq!(history(&s.bastions()), succession(&[IMAGES[0], IMAGES[1], IMAGES[1], IMAGES[1]]));
    assert_eq!(cidrs(&s), ["198.51.100.0/24"]);

    s.repo.edit("AWSCluster", &s.name, |cluster| drop(cluster.remove("spec.bastion")));
    s.commit_as_planned("Remove the bastion", Effect::nothing());
    assert!(s.bastions().len() == 4 && !s.bastions().iter().any(Instance::is_running));
    assert_eq!(s.get("AWSCluster", &s.name).get(AMI), None);
}

#[test]
fn a_sidecar_that_is_killed_after_each_write_ends_with_one_new_bastion() {
    let s = with_bastion("killed");
    let first = s.sidecar(&[]);
    s.wait_until_ready();
    first.kill();

    s.repo.set("AWSCluster", &s.name, AMI, IMAGES[1]);
    s.repo.commit("Change the image");
    let tripwire = Tripwire::start(&s);
    let is_done = || s.bastions().len() > 1 && s.rollout_in(&s.name, "Ready").is_ok();
    let mut kills = 0;
    s.as_planned(Effect::recreates_bastion(), || {
        while !is_done() {
            tripwire.allow(1);
            let sidecar = s.sidecar(&["--kubeconfig", tripwire.kubeconfig().to_str().unwrap()]);
            eventually("one write", PATIENCE, || tripwire.is_tripped());
            sidecar.kill();
            kills += 1;
            assert!(kills < 60, "it does not converge");
        }
    });
    // The rollout, off, on, the end of the cycle, and Ready.
    assert!(kills >= 5, "{kills}");
    assert_eq!(history(&s.bastions()), succession(&IMAGES[..2]));
    assert_eq!((cidrs(&s), s.machines().len()), (vec!["192.0.2.0/24".to_owned()], 1));
}

#[test]
fn a_bastion_that_differs_from_its_spec_is_reported_and_recreated_on_request() {
    let s = with_bastion("recreate");
    s.kubectl(&["apply", "-f", "cluster.yaml"]).succeeds();
    s.wait_until_settled();
    let edit_in_place = |image: &str| {
        s.repo.set("AWSCluster", &s.name, AMI, image);
        s.kubectl(&["apply", "-f", "cluster.yaml"]).succeeds();
        s.capx(&["status", &s.name]).exits(1).says("differs from its spec").says("recreate bastion");
    };
    edit_in_place(IMAGES[1]);
    s.capx(&["recreate", "bastion", &s.name]).succeeds();
    assert_eq!(history(&s.bastions()), succession(&IMAGES[..2]));

    edit_in_place(IMAGES[2]);
    s.repo.commit("What was applied");
    let _sidecar = s.sidecar(&[]);
    // The command recorded what the bastion was built from, so capx knows that Git asks for another.
    s.wait_for_state("NeedsResume");
    assert_eq!(s.bastions().len(), 2);
    s.kubectl(&["annotate", "awscluster", &s.name, "capx.dev/bastion-hash-"]).succeeds();
    assert!(s.wait_for_state("Outdated").contains("recreate bastion"));
    assert_eq!(s.bastions().len(), 2);
    s.capx(&["recreate", "bastion", &s.name]).succeeds();
    s.wait_for_state("Ready");
    assert_eq!(history(&s.bastions()), succession(&IMAGES[..3]));
}

#[test]
fn a_bastion_that_a_class_owns_is_recreated_by_one_commit() {
    let s = Scenario::new("owned");
    let mut cluster = class_cluster(&s.name, &s.name);
    cluster.remove("spec.topology.workers");
    s.repo.write_objects("fleet.yaml", &[cluster_class(&s.name), vec![cluster]].concat());
    s.repo.set(
        "AWSClusterTemplate",
        "standard",
        "spec.template.spec.bastion",
        json!({"enabled": true, "ami": IMAGES[0]}),
    );
    s.repo.commit("Add a class with a bastion");
    let _sidecar = s.sidecar(&[]);
    s.wait_until_ready();

    s.repo.set("AWSClusterTemplate", "standard", "spec.template.spec.bastion.ami", IMAGES[1]);
    s.repo.set(
        "AWSClusterTemplate",
        "standard",
        "spec.template.spec.bastion.allowedCIDRBlocks",
        json!(["192.0.2.0/24"]),
    );
    assert_eq!(s.planned(&["--base", "HEAD"]), Effect::recreates_bastion());
    s.commit_as_planned("Change the image and the allow-list", Effect::recreates_bastion());
    assert_eq!((history(&s.bastions()), cidrs(&s)), (succession(&IMAGES[..2]), vec!["192.0.2.0/24".into()]));

    s.capx(&["recreate", "bastion", &s.name]).succeeds();
    s.wait_until_ready();
    assert_eq!((history(&s.bastions()), s.machines().len()), (succession(&[IMAGES[0], IMAGES[1], IMAGES[1]]), 1));
    eventually("the class's twin to go", PATIENCE, || s.names("ClusterClass").len() == 2);
}
