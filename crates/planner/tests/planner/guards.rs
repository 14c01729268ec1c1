//! What stops every write.

use capx_planner::plan::{RefusalKind, Retirement, State, retire};
use capx_planner::{capi, keys};
use serde_json::json;

use crate::fixture::*;

fn edited() -> World {
    let mut world = World::standard();
    world.commit(|git| git.set("a-machine", IMAGE, "two"));
    world
}

#[test]
fn nothing_is_written_to_a_held_cluster() {
    type Hold = fn(&mut World) -> &mut World;
    let cases: [(Hold, State); 6] = [
        (|it| it.edit_by_hand("prod", "spec.paused", true), State::Paused),
        (|it| it.update("prod", |it| it.set_annotation(capi::PAUSED, "")), State::Paused),
        (|it| it.update("prod", |it| it.set_annotation(keys::SUSPENDED, "true")), State::Suspended),
        (|it| it.edit_by_hand("prod", "metadata.deletionTimestamp", "2026-01-01T00:00:00Z"), State::Deleting),
        (|it| it.delete("prod"), State::Vanished),
        (|it| it.delete("plane").edit_by_hand("prod", "status.infrastructureReady", true), State::NeedsResume),
    ];
    let world = edited();
    for (hold, state) in cases {
        let plan = hold(&mut world.clone()).plan();
        assert_eq!((plan.state, plan.actions.len()), (state, 0));
    }
}

#[test]
fn a_pause_from_git_is_lifted_by_git() {
    let mut world = World::standard();
    assert_eq!(world.commit(|git| git.set("prod", "spec.paused", true)).run(1).state, State::Paused);
    assert_eq!(world.commit(|git| git.set("prod", "spec.paused", false)).converge(), NOTHING);
}

#[test]
fn a_commit_that_pauses_writes_nothing_else() {
    let mut world = World::standard();
    world.commit(|git| git.set("prod", "spec.paused", true).set("plane", "spec.replicas", 5).version("v1.30.9"));
    assert_eq!(written(&world.sync()), ["prod"]);
    assert_eq!(world.plan().state, State::Paused);
}

#[test]
fn a_vanished_cluster_is_created_again_once_for_each_resume() {
    let mut world = World::standard();
    world.rollout.resumed = world.delete("prod").plan().resume_token;
    assert_eq!(written(&world.sync()), ["prod"]);
    world.converge();
    assert_eq!(world.delete("prod").plan().state, State::Vanished);
}

#[test]
fn another_source_is_refused_unless_told_to_take_over() {
    let mut world = World::standard();
    world.rollout.spec.source = "other".into();
    assert_eq!(refusals(&world.plan()), [RefusalKind::OtherSource]);
    world.rollout.spec.take_over = true;
    assert_eq!(world.converge(), NOTHING);
    assert_eq!(world.live("prod").annotation(keys::SOURCE), Some("other"));
}

#[test]
fn the_foundations_cannot_be_swapped() {
    for name in ["plane", "infra"] {
        let plan = edited().commit(|git| git.replace(name, "second")).plan();
        assert_eq!(refusals(&plan), [RefusalKind::SwappedReference]);
    }
}

#[test]
fn a_rollout_cannot_smuggle_in_other_objects() {
    let mut elsewhere = Git::cluster().get("a").clone();
    elsewhere.set("metadata.namespace", "other");
    let world = edited();
    for foreign in [object("v1", "Secret", "key", json!({})), object(CORE, "Cluster", "second", json!({})), elsewhere] {
        let mut world = world.clone();
        world.rollout.spec.objects.push(foreign);
        assert_eq!(refusals(&world.plan()), [RefusalKind::Invalid]);
    }
}

#[test]
fn a_failed_dry_run_of_a_later_step_refuses_the_whole_change() {
    let mut world = edited();
    world.webhook = Some(|it| if it.str(IMAGE) == Some("invalid") { Err("no".into()) } else { Ok(()) });
    let plan = world.commit(|git| git.set("b-machine", IMAGE, "invalid")).plan();
    assert_eq!(refusals(&plan), [RefusalKind::Server]);
    assert_eq!(plan.refusals[0].object.name, "b-machine");
}

#[test]
fn a_kind_that_is_not_served_and_a_reference_to_nothing_are_refused() {
    let mut world = edited();
    let served = world.git.0.iter().map(|it| ((it.group().into(), it.kind().into()), vec!["v1beta2".into()]));
    world.api.served = Some(served.collect());
    let plan = world.clone().commit(|git| git.set("a", "apiVersion", "cluster.x-k8s.io/v1beta1")).plan();
    assert_eq!(refusals(&plan), [RefusalKind::KindNotServed]);
    assert_eq!(refusals(&world.commit(|git| git.remove("a-boot")).plan()), [RefusalKind::MissingReference]);
}

#[test]
fn only_the_live_clusters_own_consent_lets_a_removal_delete_it() {
    let mut world = World::standard();
    world.commit(|git| git.annotate("prod", keys::ALLOW_DELETE, "true"));
    assert_eq!(retire(&world.rollout, &world), Retirement::Keep);
    world.converge();
    assert_eq!(retire(&world.rollout, &world), Retirement::Delete(world.live("prod")));
    for (path, value) in [("spec.paused", json!(true)), ("metadata.uid", json!("another"))] {
        assert_eq!(retire(&world.rollout, world.clone().edit_by_hand("prod", path, value)), Retirement::Keep);
    }
    world.rollout.spec.source = "other".into();
    assert_eq!(retire(&world.rollout, &world), Retirement::Keep);
}
