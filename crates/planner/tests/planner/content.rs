//! `capx.dev/roll-on-content`.

use capx_manifest::{Object, digest};
use capx_planner::model::keys;
use capx_planner::observe::trim::trim;
use serde_json::json;

use crate::fixture::*;

/// As the controller's cache has it, with a minute for each to settle.
fn store(world: &mut World, name: &str, data: serde_json::Value) -> Vec<String> {
    let metadata = json!({"name": name, "namespace": NAMESPACE});
    world
        .wait(1)
        .api
        .insert(trim(Object(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}))));
    world.sync();
    disruptions(&world.wait(1).plan())
}

fn reading() -> World {
    let mut git = Git::cluster();
    git.set(
        "a-boot",
        "spec.template.spec.files",
        json!([{"contentFrom": {"secret": {"name": "files", "key": "read"}}}]),
    );
    let mut world = World::running(git);
    world.commit(|git| git.annotate("prod", keys::ROLL_ON_CONTENT, "true"));
    store(&mut world, "capx-content-key", json!({"key": "one"}));
    assert_eq!(store(&mut world, "files", json!({"read": "a", "other": "a"})), NOTHING);
    assert_eq!(world.converge(), NOTHING);
    world
}

#[test]
fn only_a_key_that_is_read_and_stays_changed_replaces_machines() {
    let mut world = reading();
    let replaces = ["replace 2 machines of MachineDeployment a: starting"];
    for (data, expected) in [
        (json!({"read": "a", "other": "b"}), &[][..]),
        (json!({"read": "b"}), &replaces),
        (json!({"read": "a"}), &[]),
        (json!({}), &[]),
        (json!({"read": "a"}), &[]),
        (json!({"read": "c"}), &replaces),
    ] {
        assert_eq!(store(&mut world, "files", data.clone()), expected, "{data}");
    }
}

#[test]
fn the_record_depends_on_a_key_whose_loss_replaces_nothing() {
    let mut world = reading();
    let record =
        |world: &World| serde_json::from_str::<Object>(world.live("prod").annotation(keys::CONTENT).unwrap()).unwrap();
    let first = record(&world);
    assert!(!first.0.to_string().contains(&digest(&json!("a"))[..8]));
    assert_eq!(store(&mut world, "capx-content-key", json!({"key": "two"})), NOTHING);
    assert_ne!(record(&world).get("reads"), first.get("reads"));
    assert_eq!(world.converge(), NOTHING);
}

#[test]
fn an_edit_in_git_and_one_of_the_secret_replace_a_pool_once() {
    let mut world = reading();
    world.commit(|git| git.set("a-machine", IMAGE, "two"));
    store(&mut world, "files", json!({"read": "b"}));
    assert_eq!(world.converge(), ["a", "a"]);
}
