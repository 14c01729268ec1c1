//! Edits that release 0.1.0 took for none. They replace machines now, so they wait for `resume`.

use capx_planner::keys;
use capx_planner::plan::State;
use serde_json::json;

use crate::fixture::*;

const REGISTRATION: &str = "spec.template.spec.joinConfiguration.nodeRegistration";

fn named() -> World {
    World::running(Git::cluster().set("a-boot", REGISTRATION, json!({"name": "a"})).clone())
}

fn without_taints(git: &mut Git) -> &mut Git {
    git.set("a-boot", REGISTRATION, json!({"name": "a", "taints": []}))
}

#[test]
fn a_new_empty_value_rolls_at_once() {
    assert_eq!(named().commit(without_taints).converge(), ["a", "a"]);
}

#[test]
fn one_that_is_on_record_as_no_edit_waits_for_resume() {
    // That release kept the live template, and noted the hash of Git's on it.
    let mut rolled = named();
    rolled.commit(without_taints).converge();
    let hash =
        rolled.live(rolled.field("a", POOL_BOOT).as_str().unwrap()).annotation(keys::SPEC_HASH).unwrap().to_owned();
    let mut world = named();
    let template = world.field("a", POOL_BOOT);
    world.update(template.as_str().unwrap(), |it| it.set_annotation(keys::EQUIVALENT_HASHES, hash));

    let plan = world.commit(without_taints).run(5);
    assert_eq!((plan.state, &world.built), (State::NeedsResume, &Vec::new()), "{}", plan.message);
    assert!(plan.message.contains("a-boot"), "{}", plan.message);
    world.settings.resume = true;
    assert_eq!(world.converge(), ["a", "a"]);
}

#[test]
fn rke2s_older_reference_moves_the_one_that_its_controller_reads() {
    let mut git = Git::cluster();
    git.replace("KubeadmControlPlane", "RKE2ControlPlane");
    let reference = git.get("plane").remove("spec.machineTemplate").unwrap()["spec"]["infrastructureRef"].take();
    let mut world = World::empty(git.set("plane", "spec.infrastructureRef", reference).clone());
    world.sync();
    world.commit(|git| git.set("plane-machine", IMAGE, "two")).sync();
    assert_eq!(world.field("plane", "spec.machineTemplate.infrastructureRef.name"), "plane-machine-20db598279");
}
