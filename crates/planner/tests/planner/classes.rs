//! ClusterClasses: a Cluster moves to its class's copy and its version in one write.

use capx_manifest::Object;
use capx_planner::plan::{Plan, RefusalKind, State};
use capx_planner::rollout::Rollout;
use capx_planner::{capi, keys};
use serde_json::json;

use crate::fixture::*;

const CLASS: &str = "spec.topology.classRef.name";
const VERSION: &str = "spec.topology.version";
const PLANE_TEMPLATE: &str = "spec.controlPlane.machineInfrastructure.templateRef.name";

fn repository() -> Git {
    let net = template(INFRA, "AWSClusterTemplate", "net", json!({"bastion": {"enabled": true, "ami": "ami-1"}}));
    let kubeadm = template(PLANE, "KubeadmControlPlaneTemplate", "kubeadm", json!({}));
    let [large, small] =
        ["large", "small"].map(|it| template(INFRA, "AWSMachineTemplate", it, json!({"image": "one"})));
    let boot = template(BOOT, "KubeadmConfigTemplate", "boot", json!({}));
    let to =
        |it: &Object| json!({"templateRef": {"apiVersion": it.api_version(), "kind": it.kind(), "name": it.name()}});
    let mut class =
        object(CORE, "ClusterClass", "standard", json!({"infrastructure": to(&net), "controlPlane": to(&kubeadm)}));
    class.set("spec.controlPlane.machineInfrastructure", to(&large));
    class.set(
        "spec.workers.machineDeployments",
        json!([{"class": "w", "infrastructure": to(&small), "bootstrap": to(&boot)}]),
    );
    let topology = json!({
        "classRef": {"name": "standard"},
        "version": "v1.30.0",
        "controlPlane": {"replicas": 3},
        "workers": {"machineDeployments": [{"class": "w", "name": "a", "replicas": 2}]},
    });
    Git(vec![object(CORE, "Cluster", "prod", json!({"topology": topology})), class, net, kubeadm, large, small, boot])
}

/// Stores a rollout and plans it once. Cluster API then sees every class.
fn arrive(world: &mut World, rollout: &Rollout) -> Plan {
    world.api.insert(rollout.to_object());
    world.rollout = rollout.clone();
    let plan = world.sync();
    for class in world.all("ClusterClass") {
        world.update(class.name(), |it| it.set("status.observedGeneration", 99));
    }
    plan
}

/// A created cluster, and the rollouts of its class and of itself after `edit`.
fn created(edit: Edit) -> (World, Rollout, Rollout) {
    let mut world = World::empty(repository());
    repository().rollouts().iter().for_each(|rollout| drop(arrive(&mut world, rollout)));
    let [class, cluster] = edit(&mut repository()).rollouts().try_into().unwrap();
    (world, class, cluster)
}

fn upgrade(git: &mut Git) -> &mut Git {
    git.set("large", IMAGE, "two").set("prod", VERSION, "v1.31.0")
}

fn template_in_use(world: &World) -> String {
    let class = world.live(world.field("prod", CLASS).as_str().unwrap());
    class.str(PLANE_TEMPLATE).unwrap().to_owned()
}

#[test]
fn the_class_and_the_version_land_together_in_either_order_of_arrival() {
    for is_class_first in [true, false] {
        let (mut world, class, cluster) = created(upgrade);
        if !is_class_first {
            assert_eq!(arrive(&mut world, &cluster).actions, []);
        }
        arrive(&mut world, &class);
        assert_eq!(template_in_use(&world), "large-670ee82ff5");
        assert_eq!(written(&arrive(&mut world, &cluster)), ["prod"]);
        assert_eq!(template_in_use(&world), "large-20db598279");
        assert_eq!(world.field("prod", VERSION), "v1.31.0");
    }
}

#[test]
fn the_class_under_its_git_name_follows_last() {
    let (mut world, class, cluster) = created(upgrade);
    arrive(&mut world, &class);
    arrive(&mut world, &cluster);
    assert_eq!(steps(&arrive(&mut world, &class)), ["update ClusterClass standard: waits for Cluster prod"]);
    world.update("prod", |it| drop(it.remove_annotation(keys::ROLLOUT)));
    assert_eq!(written(&arrive(&mut world, &class)), ["standard"]);
    assert_eq!(world.field("standard", PLANE_TEMPLATE), "large-20db598279");
    assert_eq!(arrive(&mut world, &class).state, State::Ready);
}

#[test]
fn a_class_edit_is_forecast_for_the_machines_that_it_reaches() {
    let cases: [(Edit, &[&str]); 3] = [
        (|git| git.set("small", IMAGE, "two"), &["replace 2 machines of MachineDeployment prod-a: starting"]),
        (|git| git.set("large", IMAGE, "two"), &["replace 3 machines of KubeadmControlPlane prod: starting"]),
        (|git| git.replace("small", "renamed"), &[]),
    ];
    for (edit, expected) in cases {
        let (mut world, class, cluster) = created(edit);
        arrive(&mut world, &class);
        assert_eq!(disruptions(&arrive(&mut world, &cluster)), expected);
    }
}

#[test]
fn a_refused_version_keeps_the_class_half_out_too() {
    let (mut world, class, cluster) = created(|git| upgrade(git).set("prod", VERSION, "v1.29.0"));
    arrive(&mut world, &class);
    assert_eq!(refusals(&arrive(&mut world, &cluster)), [RefusalKind::Downgrade]);
    assert_eq!(template_in_use(&world), "large-670ee82ff5");
}

#[test]
fn an_adopted_class_keeps_its_templates() {
    let mut world = World::unmanaged(repository(), None);
    for rollout in repository().rollouts() {
        assert_eq!(disruptions(&arrive(&mut world, &rollout)), NOTHING);
    }
    assert_ne!(world.field("prod", CLASS), "standard");
    assert_eq!(template_in_use(&world), "large");
}

#[test]
fn an_old_class_goes_first_and_its_templates_after_it() {
    let (mut world, class, cluster) = created(upgrade);
    let old = capi::class_of(&world.live("prod"), NAMESPACE).unwrap();
    arrive(&mut world, &class);
    assert_eq!(world.unused(), NOTHING);
    arrive(&mut world, &cluster);
    world.update("prod", |it| drop(it.remove_annotation(keys::ROLLOUT)));
    arrive(&mut world, &class);
    assert_eq!(world.unused(), [&*old.name]);
    assert_eq!(world.delete(&old.name).unused(), ["large-670ee82ff5"]);
}

#[test]
fn the_edit_of_a_bastion_that_the_class_owns_is_written_to_the_cluster_alone() {
    let (mut world, class, cluster) = created(|git| git.set("net", "spec.template.spec.bastion.ami", "ami-2"));
    let mut infra = Git::cluster().get("infra").clone();
    infra.set_label(capi::TOPOLOGY_OWNED, "");
    world.edit_by_hand("prod", "spec.infrastructureRef", reference(&infra)).api.insert(infra);
    arrive(&mut world, &class);
    let plan = arrive(&mut world, &cluster);
    assert_eq!(written(&plan), ["prod"]);
    assert_eq!(disruptions(&plan), ["recreate the bastion of AWSCluster infra: starting"]);
}

#[test]
fn at_first_sight_a_smaller_topology_waits_for_resume() {
    let mut world = World::unmanaged(repository(), None);
    let [class, cluster] =
        repository().set("prod", "spec.topology.controlPlane.replicas", 1).rollouts().try_into().unwrap();
    arrive(&mut world, &class);
    let plan = arrive(&mut world, &cluster);
    assert_eq!((plan.state, plan.actions.len()), (State::NeedsResume, 0));
    assert!(plan.message.contains("shrink the control plane from 3 to 1 machines"), "{}", plan.message);
}

#[test]
fn two_classes_that_share_a_copy_under_different_names_do_not_fight_over_it() {
    let (mut world, standard, _) = created(|git| git);
    let mut git = repository();
    arrive(&mut world, &git.replace("standard", "second").rollouts()[0]);
    let owners: Vec<_> =
        world.all("ClusterClass").iter().map(|it| json!({"kind": it.kind(), "name": it.name()})).collect();
    world.edit_by_hand("small-670ee82ff5", "metadata.ownerReferences", owners);
    let second = git.replace("small", "split").rollouts().remove(0);
    let writes = [&second, &standard, &second, &standard].map(|rollout| written(&arrive(&mut world, rollout)));
    assert_eq!(writes[1..].concat(), NOTHING);
}

fn labelled(git: &mut Git) -> &mut Git {
    git.set("small", "spec.template.metadata.labels.team", "red")
}

#[test]
fn only_a_class_edit_that_reaches_machines_waits_for_a_wave() {
    let region: Edit = |git| git.set("net", "spec.template.spec.additionalTags.team", "red");
    for (edit, is_written) in [(region, true), (labelled, false), (|git| git.set("small", IMAGE, "two"), false)] {
        let (mut world, class, cluster) = created(edit);
        arrive(&mut world, &class);
        let before = world.field("prod", CLASS);
        world.turn = Some(capx_planner::fleet::FleetWait::WaveNotArrived { wave: 0 });
        arrive(&mut world, &cluster);
        assert_eq!(world.field("prod", CLASS) != before, is_written);
    }
}

#[test]
fn metadata_in_a_machine_template_leaves_the_copies_in_use_alone() {
    let (mut world, class, cluster) = created(labelled);
    let in_use = [world.live(world.field("prod", CLASS).as_str().unwrap()), world.live("small-670ee82ff5")];
    arrive(&mut world, &class);
    assert_eq!(
        disruptions(&arrive(&mut world, &cluster)),
        ["replace 2 machines of MachineDeployment prod-a: starting"]
    );
    in_use.iter().for_each(|it| assert_eq!(world.live(it.name()).get("spec"), it.get("spec")));
    let copies = world.all("AWSMachineTemplate").into_iter().filter(|it| it.name().starts_with("small"));
    let hashes = Vec::from_iter(copies.map(|it| it.annotation(keys::SPEC_HASH).unwrap()[..10].to_owned()));
    assert_eq!(hashes, ["670ee82ff5"; 2]);
}

#[test]
fn a_copy_into_which_the_last_release_wrote_metadata_is_kept() {
    let (mut world, class, cluster) = created(labelled);
    world.update("small-670ee82ff5", |it| it.set("spec.template.metadata.labels.team", "red"));
    let before = world.field("prod", CLASS);
    arrive(&mut world, &class);
    assert_eq!(disruptions(&arrive(&mut world, &cluster)), NOTHING);
    assert_eq!(world.field("prod", CLASS), before);
}

#[test]
fn a_class_that_is_moved_away_stays_away_and_one_that_is_deleted_comes_back() {
    let (mut world, class, _) = created(|git| git);
    arrive(&mut world, &class);
    // A pause that has ended leaves no trace.
    world.update("standard", |it| it.set_annotation(capi::PAUSED, "")).sync();
    world.update("standard", |it| drop(it.remove_annotation(capi::PAUSED))).sync();
    assert_eq!(written(&world.delete("standard").sync()), ["standard"]);

    // clusterctl pauses the class, deletes its templates, replaces all its annotations by one, and deletes it.
    let template = template_in_use(&world);
    let last_mark = json!({"clusterctl.cluster.x-k8s.io/delete-for-move": ""});
    let plans = [
        world.update("standard", |it| it.set_annotation(capi::PAUSED, "")).delete(&template).sync(),
        world.update("standard", |it| it.set("metadata.annotations", last_mark)).sync(),
        world.delete("standard").sync(),
    ];
    let expected = [State::Paused, State::Paused, State::Vanished];
    assert_eq!(plans.map(|plan| (plan.state, written(&plan))), expected.map(|state| (state, Vec::new())));

    world.rollout.resumed = world.plan().resume_token;
    assert!(written(&world.sync()).contains(&"standard".to_owned()));
}
