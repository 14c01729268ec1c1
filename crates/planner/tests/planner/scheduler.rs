//! The fleet scheduler by itself.

use capx_manifest::{Key, Object};
use capx_planner::bundle::stamp_waves;
use capx_planner::gate::scheduler::{Scheduler, revision};
use capx_planner::model::keys;
use capx_planner::model::rollout::WaveStamp;
use capx_planner::model::seal::{Seal, content_hash};
use capx_planner::model::state::Activity;
use capx_planner::model::wait::FleetWait;

use crate::fixture::*;

fn stored(name: &str, wave: &str) -> Object {
    Git::cluster().annotate("prod", keys::WAVE, wave).replace("prod", name).rollouts().remove(0).to_object()
}

fn report(scheduler: &mut Scheduler, stored: &Object, activity: Option<Activity>) {
    scheduler.record(&stored.key(), &revision(stored), activity.map(Into::into), false);
}

/// `canary` in wave 0, then `east` and `west` in wave 1, all idle.
fn fleet(limit: Option<usize>) -> (Scheduler, [Object; 3], [Key; 3]) {
    let (mut scheduler, rollouts) = (Scheduler::new(limit), [("canary", "0"), ("east", "1"), ("west", "1")]);
    let rollouts = rollouts.map(|(name, wave)| stored(name, wave));
    for rollout in &rollouts {
        assert!(scheduler.observe(&rollout.key(), Some(rollout)));
        report(&mut scheduler, rollout, Some(Activity::Idle));
    }
    let keys = rollouts.each_ref().map(Object::key);
    (scheduler, rollouts, keys)
}

fn behind_canary() -> Result<(), FleetWait> {
    Err(FleetWait::EarlierWave { wave: 0, clusters: vec!["default/canary".into()] })
}

#[test]
fn a_new_spec_holds_later_waves_until_its_own_plan_is_in() {
    let (mut scheduler, [old, ..], [canary, east, _]) = fleet(None);
    let mut new = old.clone();
    new.set("status.state", "Ready");
    assert!(!scheduler.observe(&canary, Some(&new)));
    new.set("metadata.generation", 2);
    assert!(scheduler.observe(&canary, Some(&new)) && !scheduler.is_at_rest());
    report(&mut scheduler, &old, Some(Activity::Idle));
    assert_eq!(scheduler.take_turn(&east), behind_canary());
    report(&mut scheduler, &new, None);
    assert_eq!(scheduler.take_turn(&east), behind_canary());
    report(&mut scheduler, &new, Some(Activity::Idle));
    assert_eq!(scheduler.take_turn(&east), Ok(()));
}

#[test]
fn only_one_cluster_gets_the_last_turn_and_a_failed_plan_keeps_it() {
    let (mut scheduler, rollouts, [_, east, west]) = fleet(Some(1));
    let full = Err(FleetWait::RollingLimit { limit: 1, clusters: vec!["default/east".into()] });
    assert_eq!([&east, &west, &east].map(|it| scheduler.take_turn(it)), [Ok(()), full.clone(), Ok(())]);
    report(&mut scheduler, &rollouts[1], None);
    assert_eq!(scheduler.take_turn(&west), full);
    report(&mut scheduler, &rollouts[1], Some(Activity::Idle));
    assert_eq!(scheduler.take_turn(&west), Ok(()));
}

#[test]
fn an_unfinished_canary_that_is_deleted_by_hand_keeps_its_place() {
    for is_sealed in [true, false] {
        let (mut scheduler, [mut rollout, ..], [canary, east, _]) = fleet(None);
        if is_sealed {
            Seal::new(content_hash(&rollout), "git".into(), Default::default()).put(&mut rollout);
        }
        scheduler.observe(&canary, Some(&rollout));
        report(&mut scheduler, &rollout, Some(Activity::Rolling));
        scheduler.observe(&canary, None);
        assert_eq!((scheduler.awaits(&canary), scheduler.take_turn(&east).is_err()), (is_sealed, is_sealed));
        scheduler.forget(&canary);
        assert_eq!(scheduler.take_turn(&east), Ok(()));
    }
}

#[test]
fn a_wave_that_was_not_written_never_arrives_and_other_sources_do_not_count() {
    let (mut scheduler, [canary, mut east, mut west], keys) = fleet(None);
    east.set("spec.waves", serde_json::json!([WaveStamp::unwritten(0)]));
    west.set("spec.source", "another");
    for rollout in [&mut east, &mut west] {
        rollout.set("metadata.generation", 2);
        scheduler.observe(&rollout.key(), Some(rollout));
    }
    assert_eq!(scheduler.take_turn(&keys[1]), Err(FleetWait::WaveNotArrived { wave: 0 }));
    report(&mut scheduler, &canary, Some(Activity::Rolling));
    assert_eq!(scheduler.take_turn(&keys[2]), Ok(()));
}

#[test]
fn the_plan_of_a_rollout_that_was_edited_by_hand_frees_nothing() {
    let (mut scheduler, [mut rollout, ..], [canary, east, _]) = fleet(None);
    Seal::new("of other content".into(), "git".into(), Default::default()).put(&mut rollout);
    scheduler.observe(&canary, Some(&rollout));
    report(&mut scheduler, &rollout, Some(Activity::Idle));
    assert_eq!(scheduler.take_turn(&east), behind_canary());
}

/// One cluster in each of `count` waves, stamped as `wrap` does. The canary's Cluster gets `label`.
fn committed(count: usize, label: &str) -> Vec<Object> {
    let rollout = |wave: usize| {
        Git::cluster()
            .annotate("prod", keys::WAVE, &wave.to_string())
            .replace("prod", &format!("site-{wave}"))
            .rollouts()
            .remove(0)
    };
    let mut rollouts = Vec::from_iter((0..count).map(rollout));
    rollouts[0].spec.objects[0].set_label("commit", label);
    stamp_waves(&mut rollouts);
    let mut objects = Vec::from_iter(rollouts.iter().map(|it| it.to_object()));
    objects.iter_mut().for_each(|it| it.set("metadata.uid", label));
    objects
}

#[test]
fn the_last_of_many_waves_waits_for_each_earlier_one_though_it_carries_few_stamps() {
    let (old, new) = (committed(50, "old"), committed(50, "new"));
    assert!(new.iter().all(|rollout| rollout.items("spec.waves").len() <= 16));
    for late in 0..49 {
        let mut scheduler = Scheduler::new(None);
        let apply = |scheduler: &mut Scheduler, rollout: &Object| {
            scheduler.observe(&rollout.key(), Some(rollout));
            report(scheduler, rollout, Some(Activity::Idle));
        };
        for wave in 0..50 {
            apply(&mut scheduler, if wave == late { &old[wave] } else { &new[wave] });
        }
        let last = new[49].key();
        assert_eq!(scheduler.take_turn(&last), Err(FleetWait::WaveNotArrived { wave: late as i64 }));
        apply(&mut scheduler, &new[late]);
        assert_eq!(scheduler.take_turn(&last), Ok(()));
    }
}
