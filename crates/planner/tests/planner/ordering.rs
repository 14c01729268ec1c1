//! Who rolls when, and what happens when a rollout sticks.

use capx_planner::plan::{State, StepKind, StepStatus};
use capx_planner::{capi, keys};
use serde_json::json;

use crate::fixture::*;

fn new_images(git: &mut Git) -> &mut Git {
    git.set("a-machine", IMAGE, "two").set("b-machine", IMAGE, "two")
}

#[test]
fn one_commit_replaces_each_machine_once_and_the_control_plane_first() {
    let mut world = World::standard();
    let plan =
        world.commit(|git| new_images(git).version("v1.31.0").set("a", REPLICAS, 3).set("b", REPLICAS, 1)).sync();
    let expected = [
        "replace 3 machines of KubeadmControlPlane plane: starting",
        "replace 2 machines of MachineDeployment a: waits for the control plane",
        "replace 1 machine of MachineDeployment b: waits for the control plane",
    ];
    assert_eq!(disruptions(&plan), expected);
    assert_eq!([world.field("a", REPLICAS), world.field("b", REPLICAS)], [2, 1]);
    assert_eq!(world.converge(), ["plane", "plane", "plane", "a", "a", "a", "b"]);
}

#[test]
fn annotations_set_the_order_and_the_concurrency() {
    let cases: [(Edit, [&str; 4]); 3] = [
        (|git| git.annotate("b", keys::ORDER, "-1"), ["b", "b", "a", "a"]),
        (|git| git.annotate("prod", keys::POOL_CONCURRENCY, "2"), ["a", "b", "a", "b"]),
        (|git| git.annotate("b", keys::URGENT, "true"), ["a", "b", "a", "b"]),
    ];
    for (edit, built) in cases {
        assert_eq!(World::standard().commit(|git| edit(new_images(git))).converge(), built);
    }
}

#[test]
fn urgent_passes_the_control_plane_but_not_its_version() {
    let mut world = World::running(Git::cluster().annotate("a", keys::URGENT, "true").clone());
    let plan = world.clone().commit(|git| git.version("v1.30.1")).plan();
    assert_eq!(disruptions(&plan)[1], "replace 2 machines of MachineDeployment a: starting");
    let plan = world.commit(|git| git.version("v1.31.0")).plan();
    assert!(disruptions(&plan)[1].ends_with("waits for the control plane to reach this pool's version"));
}

#[test]
fn workers_wait_for_a_resize_that_is_committed_with_them() {
    let built = World::standard().commit(|git| git.set("plane", REPLICAS, 5).set("a-machine", IMAGE, "two")).converge();
    assert_eq!(built, ["plane", "plane", "a", "a"]);
}

#[test]
fn a_pool_that_only_scales_after_its_turn_does_not_jump_the_queue() {
    let mut world = World::standard();
    world.commit(|git| new_images(git).set("b-machine", IMAGE, "bad")).run(10);
    world.commit(|git| git.set("a", REPLICAS, 3)).sync();
    let plan = world.commit(|git| git.set("a-machine", IMAGE, "three")).plan();
    assert_eq!(disruptions(&plan)[0], "replace 2 machines of MachineDeployment a: waits for pool b");
}

#[test]
fn new_pools_and_harmless_edits_never_wait_but_removals_come_last() {
    let mut world = World::standard();
    world.commit(|git| git.version("v1.30.1").add_pool("c").remove("b").set("a", "metadata.labels.team", "x")).run(2);
    assert_eq!([world.field("a", "metadata.labels.team"), world.field("a", POOL_VERSION)], ["x", "v1.30.0"]);
    assert_eq!(world.field("c", POOL_VERSION), "v1.30.1");
    assert!(
        steps(&world.plan()).contains(
            &"delete MachineDeployment b with 2 machines: waits for the rest of the change to be ready".into()
        )
    );
    world.converge();
    assert_eq!(world.find("b"), None);
}

#[test]
fn a_machine_pool_waits_with_its_referents_which_keep_their_names() {
    let mut git = Git::cluster();
    let group = object(INFRA, "AWSMachinePool", "group", json!({"image": "one"}));
    let spec = json!({"clusterName": "prod", "template": {"spec": {"infrastructureRef": reference(&group)}}});
    git.0.extend([object(CORE, "MachinePool", "pool", spec), group]);
    let mut world = World::empty(git);
    world.sync();
    world.edit_by_hand("pool", "status.observedGeneration", 9).converge();
    let plan = world.commit(|git| git.version("v1.30.1").set("group", "spec.image", "two")).run(2);
    assert_eq!(
        disruptions(&plan)[3],
        "replace an unknown number of machines of MachinePool pool: waits for the control plane"
    );
    assert_eq!(world.field("group", "spec.image"), "one");
    world.converge();
    assert_eq!([world.field("group", "spec.image"), world.field("pool", POOL_VERSION)], ["two", "v1.30.1"]);
}

#[test]
fn no_progress_ends_as_stalled_and_names_the_machine() {
    let mut world = World::running(Git::cluster().annotate("prod", keys::STALL_AFTER, "5m").clone());
    let plan = world.commit(|git| git.set("a-machine", IMAGE, "bad")).run(3);
    assert_eq!(plan.state, State::Progressing);
    world.now = plan.recheck_at.unwrap();
    let stuck = controllers::machines(&world, "a").pop().unwrap();
    let plan = world.plan();
    assert_eq!(plan.state, State::Stalled);
    assert!(plan.message.contains("no progress since "));
    assert!(plan.message.ends_with(&format!("Z: Machine {} has no Node yet", stuck.name())));
}

fn fixed_after_a_bad_image() -> World {
    let mut world = World::standard();
    world.commit(|git| git.set("plane-machine", IMAGE, "bad")).run(3);
    world.commit(|git| git.set("plane-machine", IMAGE, "two")).run(1);
    world
}

#[test]
fn a_fix_frees_a_control_plane_from_a_machine_that_never_booted() {
    let mut world = fixed_after_a_bad_image();
    assert!(world.plan().steps.iter().any(|step| step.kind == StepKind::FreeControlPlane));
    assert_eq!(world.converge(), ["plane"; 4]);
}

#[test]
fn the_mark_is_taken_back_when_a_revert_makes_the_machine_right() {
    let mut world = fixed_after_a_bad_image();
    let surplus = controllers::machines(&world, "plane").pop().unwrap();
    world.sync();
    world.commit(|git| git.set("plane-machine", IMAGE, "bad")).sync();
    assert_eq!(world.live(surplus.name()).annotation(capi::DELETE_MACHINE), Some("capx"));
    world.update(surplus.name(), |it| it.set("status", json!({})));
    world.update("plane", |it| it.set("status.observedGeneration", 99)).sync();
    assert_eq!(world.live(surplus.name()).annotation(capi::DELETE_MACHINE), None);
}

#[test]
fn where_only_a_deletion_helps_capx_prints_the_command_and_its_risk() {
    let mut world = World::empty(Git::cluster().set("plane-machine", IMAGE, "bad").clone());
    world.run(3);
    world.commit(|git| git.set("plane-machine", IMAGE, "two")).run(3);
    let plan = world.wait(31).plan();
    assert_eq!((plan.state, plan.actions.len()), (State::Stalled, 0));
    assert!(
        plan.message.contains("`kubectl delete machine m0001 -n default`. If it did start etcd"),
        "{}",
        plan.message
    );
}

#[test]
fn a_surplus_in_the_counters_delays_done_while_the_machines_watch_lags() {
    let plan = World::standard().edit_by_hand("plane", "status.replicas", 4).plan();
    assert_eq!(
        steps(&plan),
        [
            "wait for KubeadmControlPlane plane: its machines are ready, and its status has yet to catch up; Cluster API says: 4 machines, where 3 are wanted"
        ]
    );
}

#[test]
fn scaling_long_after_a_pools_turn_is_no_stall() {
    let mut world = World::standard();
    world.commit(|git| new_images(git).set("b-machine", IMAGE, "bad")).run(10);
    world.wait(60).commit(|git| git.set("a", REPLICAS, 3)).sync();
    controllers::step(&mut world, 1);
    let is_stalled = |name: &str| {
        let mut own = world.plan().steps.into_iter().filter(|step| step.object.name == name);
        matches!(own.next().unwrap().status, StepStatus::Stalled { .. })
    };
    assert_eq!([is_stalled("a"), is_stalled("b")], [false, true]);
}
