//! Waves, and the limit on clusters that roll at once.

use capx_planner::bundle::stamp_waves;
use capx_planner::fleet::{FleetWait, Peer, wait};
use capx_planner::keys;
use capx_planner::plan::{Activity, State};

use crate::fixture::*;

/// `canary` in wave 0, then `east` and `west` in wave 1.
fn fleet(image: &str, activities: [Option<Activity>; 3]) -> Vec<Peer> {
    let rollout = |(name, wave)| {
        let mut git = Git::cluster();
        git.set("a-machine", IMAGE, image).annotate("prod", keys::WAVE, wave).replace("prod", name).rollouts().remove(0)
    };
    let mut rollouts = [("canary", "0"), ("east", "1"), ("west", "1")].map(rollout);
    stamp_waves(&mut rollouts);
    rollouts.iter().zip(activities).map(|(rollout, activity)| Peer { activity, ..Peer::of(rollout) }).collect()
}

#[test]
fn a_cluster_waits_for_earlier_waves_and_for_a_free_turn() {
    let [idle, pending, rolling] = [Activity::Idle, Activity::Pending, Activity::Rolling].map(Some);
    let canary = Some("wave 0 to finish: default/canary");
    for (activities, limit, expected) in [
        ([rolling, idle, pending], None, canary),
        ([pending, idle, pending], None, canary),
        ([None, idle, pending], None, canary),
        ([idle, rolling, pending], None, None),
        ([idle, rolling, pending], Some(2), None),
        ([idle, pending, pending], Some(1), None),
        ([idle, rolling, pending], Some(1), Some("a turn, as only 1 may roll at once: default/east")),
    ] {
        let peers = fleet("one", activities);
        assert_eq!(wait(&peers[2], peers.iter(), limit).map(|it| it.to_string()).as_deref(), expected);
    }
}

#[test]
fn a_later_wave_that_arrives_first_waits_for_the_canarys_commit() {
    let [old, new] = ["one", "two"].map(|image| fleet(image, [Some(Activity::Idle); 3]));
    assert_eq!(wait(&new[2], old.iter(), None), Some(FleetWait::WaveNotArrived { wave: 0 }));
}

#[test]
fn only_the_start_of_a_rollout_needs_a_turn() {
    let closed = Some(FleetWait::WaveNotArrived { wave: 0 });
    let mut world = World { turn: closed.clone(), ..World::standard() };
    world.commit(|git| git.version("v1.30.1").set("infra", AMI, "ami-2").set("a", "metadata.labels.team", "x"));
    let plan = world.run(3);
    assert_eq!((plan.state, plan.activity), (State::Waiting, Activity::Pending));
    assert_eq!((world.built.len(), world.field("a", "metadata.labels.team")), (0, "x".into()));

    world.turn = None;
    assert!(world.sync().needs_turn);
    world.turn = closed;
    assert_eq!(world.run(1).activity, Activity::Rolling);
    assert_eq!(world.converge().len(), 8);
    assert_eq!(world.plan().activity, Activity::Idle);
}
