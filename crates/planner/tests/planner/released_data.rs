//! Rollouts that release 0.1.0 began. `tests/data/release-0.1.0/` holds all that its planner had stored at two moments
//! of one commit, on this fixture's controllers: a line about the fixture, then one object on each line.

use capx_manifest::Object;
use capx_planner::fleet::FleetWait;
use capx_planner::rollout::Rollout;
use serde_json::Value;

use crate::fixture::*;

const MOMENTS: [&str; 2] = [
    include_str!("../data/release-0.1.0/control-plane-and-bastion.jsonl"),
    include_str!("../data/release-0.1.0/first-pool.jsonl"),
];

fn restored(stored: &str) -> World {
    let mut git = Git::cluster();
    git.version("v1.31.0").set("a-machine", IMAGE, "two").set("infra", AMI, "ami-2");
    let (mut world, mut lines) =
        (World::empty(git), stored.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    let head = lines.next().unwrap();
    (world.now, world.serial, world.built) =
        serde_json::from_value(Value::from(["now", "serial", "built"].map(|it| head[it].clone()))).unwrap();
    for mut object in lines.map(Object) {
        if object.kind() == "ClusterRollout" {
            world.rollout = Rollout::from_object(&object).unwrap();
        }
        // The snapshot counts generations anew, so each controller keeps its distance to its object's.
        let behind = object
            .int("metadata.generation")
            .zip(object.int("status.observedGeneration"))
            .map(|(own, seen)| own - seen);
        behind.inspect(|behind| object.set("status.observedGeneration", 1 - behind));
        world.api.insert(object);
    }
    world
}

#[test]
fn each_machine_and_the_bastion_is_replaced_once() {
    assert!(MOMENTS[0].contains("capx.dev/bastion-cycle") && MOMENTS.iter().all(|it| it.contains("capx.dev/rollout")));
    for stored in MOMENTS {
        // That release gave its turn to the whole cluster, which keeps it.
        let mut world = World { turn: Some(FleetWait::WaveNotArrived { wave: 0 }), ..restored(stored) };
        let mut built = world.converge();
        built.sort();
        assert_eq!(built, ["a", "a", "b", "b", "bastion", "plane", "plane", "plane"]);
    }
}
