//! Fields of a template that the provider applies to running machines.

use crate::fixture::*;

const CLEANING: &str = "spec.template.spec.automatedCleaningMode";

fn metal3() -> World {
    World::running(Git::cluster().replace("AWSMachineTemplate", "Metal3MachineTemplate").clone())
}

fn template_of(world: &World, pool: &str) -> String {
    world.field(pool, POOL_MACHINE).as_str().unwrap().to_owned()
}

#[test]
fn the_edit_reaches_the_template_in_use_and_a_revert_does_too() {
    let mut world = metal3();
    let template = template_of(&world, "a");
    for mode in ["disabled", "metadata", "disabled"] {
        assert_eq!(world.commit(|git| git.set("a-machine", CLEANING, mode)).converge(), NOTHING);
        assert_eq!((template_of(&world, "a"), world.field(&template, CLEANING)), (template.clone(), mode.into()));
    }
    assert!(world.field(&template_of(&world, "b"), CLEANING).is_null());
}

#[test]
fn machines_that_are_about_to_go_get_the_edit_first() {
    let mut world = metal3();
    let old = template_of(&world, "a");
    let writes =
        written(&world.commit(|git| git.set("a-machine", CLEANING, "disabled").set("a-machine", IMAGE, "two")).sync());
    assert_eq!((&writes[0], &writes[2], world.field(&old, CLEANING)), (&old, &"a".to_owned(), "disabled".into()));
    assert_eq!(world.converge(), ["a", "a"]);
}
