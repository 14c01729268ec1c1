//! A control plane's failure domains.

use capx_planner::cluster::placement::{Placed, outcomes};
use capx_planner::keys;
use capx_planner::plan::{NoticeKind, State};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fixture::*;

proptest! {
    #[test]
    fn a_full_rollout_ends_at_most_one_apart(
        replicas in 1..=7u32,
        domains in 1..=5usize,
        start in prop::collection::vec(0..7usize, 0..=7),
    ) {
        let names: Vec<String> = (0..6).map(|index| format!("zone-{index}")).collect();
        let placed = start.iter().map(|at| Placed { domain: names.get(*at).map(String::as_str), outdated: true });
        let ends = outcomes(&names[..domains], &placed.collect::<Vec<_>>(), replicas);
        prop_assert!(!ends.is_empty());
        for end in ends {
            let counts = || end.domains.values();
            prop_assert!(counts().max().unwrap() - counts().min().unwrap() <= 1, "{}", end);
            prop_assert_eq!((counts().sum::<u32>(), end.gone.len()), (replicas, 0));
        }
    }
}

fn offer(world: &mut World, zones: &[&str]) {
    let zones: Value = zones.iter().map(|name| json!({"name": name, "controlPlane": true})).collect();
    world.edit_by_hand("prod", "status.failureDomains", zones);
}

fn zones(world: &World) -> Value {
    controllers::machines(world, "plane").iter().map(|it| it.0["spec"]["failureDomain"].clone()).collect()
}

/// A control plane in a, b, a that has gained zone c.
fn skewed() -> World {
    let mut world = World::empty(Git::cluster());
    world.sync();
    offer(&mut world, &["a", "b"]);
    world.converge();
    assert_eq!(zones(&world), json!(["a", "b", "a"]));
    offer(&mut world, &["a", "b", "c"]);
    world
}

fn rebalance(git: &mut Git) -> &mut Git {
    git.annotate("prod", keys::REBALANCE, "true")
}

#[test]
fn skew_is_only_reported_until_a_rebalance_is_asked_for() {
    let mut world = skewed();
    let plan = world.plan();
    assert_eq!((plan.state, notices(&plan)), (State::Ready, vec![NoticeKind::ZoneSkew, NoticeKind::QuorumRisk]));
    assert_eq!(world.commit(rebalance).converge(), ["plane"]);
    assert_eq!(zones(&world), json!(["b", "a", "c"]));
    assert_eq!(world.commit(|git| git.set("plane", "metadata.labels.team", "x")).converge(), NOTHING);
}

#[test]
fn a_rebalance_outlasts_an_earlier_rollout_after_in_git() {
    let mut world = skewed();
    world.commit(|git| rebalance(git).set("plane", "spec.rollout.after", "2020-01-01T00:00:00Z"));
    assert_eq!(world.converge(), ["plane"]);
}

#[test]
fn a_rebalance_that_did_not_help_is_not_tried_again() {
    let mut world = skewed();
    world.commit(rebalance).run(1);
    let newest = controllers::machines(&world, "plane").pop().unwrap();
    world.edit_by_hand(newest.name(), "spec.failureDomain", "a");
    assert_eq!(world.converge(), ["plane"]);
    assert!(notices(&world.plan()).contains(&NoticeKind::NotRebalanced));
}

#[test]
fn a_rebalance_never_shrinks_etcd() {
    let mut world = skewed();
    world.commit(|git| rebalance(git).set("plane", "spec.rollout.strategy.rollingUpdate.maxSurge", 0));
    assert_eq!(world.converge(), NOTHING);
    assert!(notices(&world.plan()).contains(&NoticeKind::NotRebalanced));
}
