//! Which version changes are refused.

use capx_planner::plan::RefusalKind::{self, *};
use capx_planner::version::{Minor, same};

use crate::fixture::*;

#[test]
fn from_rest() {
    let cases: [(Edit, &[RefusalKind]); 11] = [
        (|git| git.version("v1.31.4"), &[]),
        (|git| git.version("v1.31.4+rke2r1"), &[]),
        (|git| git.version("v1.32.0"), &[SkippedMinor]),
        (|git| git.version("v1.29.9"), &[Downgrade]),
        (|git| git.version("latest"), &[Invalid]),
        (|git| git.set("plane", "spec.version", "v1.30.1"), &[Invalid]),
        (|git| git.set("a", POOL_VERSION, 1.30), &[Invalid]),
        (|git| git.set("a", POOL_VERSION, "v1.31.0"), &[Invalid]),
        (|git| git.set("a", POOL_VERSION, "v1.26.0"), &[Invalid]),
        (|git| git.version("v1.31.0").set("a", POOL_VERSION, "v1.30.0"), &[]),
        (|git| git.version("v1.31.0").set("a", POOL_VERSION, "v1.30.0").set("a-machine", IMAGE, "two"), &[PinnedMinor]),
    ];
    let world = World::standard();
    for (index, (edit, refused)) in cases.into_iter().enumerate() {
        assert_eq!(refusals(&world.clone().commit(edit).plan()), refused, "case {index}");
    }
}

#[test]
fn in_mid_upgrade_what_runs_decides() {
    let mut world = World::standard();
    world.commit(|git| git.version("v1.31.0")).run(1);
    let plan = world.commit(|git| git.version("v1.32.0")).plan();
    assert_eq!(refusals(&plan), [SkippedMinor]);
    assert!(plan.message.contains("Finish the upgrade to v1.31 first"), "{}", plan.message);
    assert_eq!(refusals(&world.commit(|git| git.version("v1.30.0")).plan()), [Downgrade]);
}

#[test]
fn an_upgrade_that_no_machine_completed_can_be_reverted() {
    let mut world = World::standard();
    world.commit(|git| git.version("v1.31.0").set("plane-machine", IMAGE, "bad")).run(3);
    assert_eq!(world.commit(|git| git.version("v1.30.0").set("plane-machine", IMAGE, "one")).converge(), ["plane"]);
}

#[test]
fn running_workers_may_not_be_left_too_far_behind() {
    let mut world = World::running(Git::cluster().set("a", POOL_VERSION, "v1.27.0").clone());
    let plan = world.commit(|git| git.version("v1.31.0").set("a", POOL_VERSION, "v1.31.0")).plan();
    assert_eq!(refusals(&plan), [VersionSkew]);
}

#[test]
fn every_distributions_spelling_is_read() {
    for version in ["v1.30.2+rke2r1", "v1.30.2+k3s1", "v1.30.2+k0s.0", "v1.30.2-k0s.0", "1.30.2", "1.30"] {
        assert_eq!(Minor::of(version), Some(Minor { major: 1, minor: 30 }), "{version}");
    }
    assert!(same("1.30.2", "v1.30.2+k0s.0"));
    assert!(!same("v1.30.2+rke2r1", "v1.30.2+rke2r2"));
}
