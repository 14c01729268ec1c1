//! When a copy may go.

use capx_planner::keys;
use serde_json::json;

use crate::fixture::*;
use crate::references::azure;

#[test]
fn an_old_copy_outlives_its_last_machine_and_then_goes() {
    for name in ["a", "plane"] {
        let (mut world, template) = (World::standard(), format!("{name}-machine"));
        world.commit(|git| git.set(&template, IMAGE, "two")).run(3);
        assert_eq!(world.unused(), NOTHING);
        world.converge();
        assert_eq!(world.unused(), [format!("{template}-670ee82ff5")]);
    }
}

#[test]
fn a_copy_that_git_wants_stays_before_anything_points_at_it() {
    let mut world = World::running(azure());
    let plan = world.commit(|git| git.set("a-machine", IMAGE, "two")).plan();
    let (holder, copies) = plan.actions.split_last().unwrap();
    assert_eq!((holder.target().name(), copies.len()), ("a", 2));
    copies.iter().for_each(|copy| world.api.perform(copy).unwrap());
    assert_eq!(world.unused(), NOTHING);
}

#[test]
fn a_copy_that_a_revert_wants_stays_whatever_it_was_renamed_to() {
    let mut world = World::standard();
    world.commit(|git| git.replace("a-machine", "renamed")).converge();
    world.commit(|git| git.set("renamed", IMAGE, "two")).converge();
    assert_eq!(world.unused(), ["a-machine-670ee82ff5"]);
    assert_eq!(
        world.commit(|git| git.replace("renamed", "a-machine").set("a-machine", IMAGE, "one")).unused(),
        NOTHING
    );
}

#[test]
fn a_held_clusters_copies_and_strangers_templates_stay() {
    let mut world = World::standard();
    world.api.insert(template(INFRA, "AWSMachineTemplate", "stranger", json!({})));
    world.commit(|git| git.set("a-machine", IMAGE, "two")).converge();
    world.edit_by_hand(
        "a-machine-670ee82ff5",
        "metadata.ownerReferences",
        json!([{"kind": "Cluster", "name": "prod"}]),
    );
    assert_eq!(world.unused(), ["a-machine-670ee82ff5"]);
    assert_eq!(world.clone().edit_by_hand("prod", "spec.paused", true).unused(), NOTHING);
    assert_eq!(world.update("prod", |it| it.set_annotation(keys::SUSPENDED, "true")).unused(), NOTHING);
}
