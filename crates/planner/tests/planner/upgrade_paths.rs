//! Which commits a cluster on v1.30 is taken through.

use capx_planner::intent::upgrade_path::{Committed, Found, Search};
use capx_planner::keys;
use capx_planner::model::rollout::Rollout;
use capx_planner::model::version::Minor;

use crate::fixture::*;

fn rollout(minor: u32, edit: Edit) -> Rollout {
    let mut git = Git::cluster();
    Rollout::from_object(&edit(git.version(&format!("v1.{minor}.0"))).rollouts()[0].to_object()).unwrap()
}

/// Each commit, newest first, has a name, its parents' names and a minor. Minor 0 is broken, and 1 lacks the cluster.
fn path(history: &[(&str, &str, u32)], edit: impl Fn(&str) -> Edit) -> Option<Vec<Rollout>> {
    let at = |id: &str, minor: u32| Committed::new(rollout(minor, edit(id)), None, Some(id));
    let (head, _, minor) = history[0];
    let mut search = Search::new(at(head, minor), &rollout(30, |git| git), Minor::of("v1.30").unwrap(), head)?;
    for (id, parents, minor) in history.iter().copied() {
        if search.wants(id) {
            let found = match minor {
                0 => Found::Broken,
                1 => Found::Absent,
                _ => Found::Valid(Box::new(at(id, minor))),
            };
            search.visit(id, &Vec::from_iter(parents.chars().map(String::from)), found);
        }
    }
    Some(search.finish()?.into_iter().map(|it| it.rollout).collect())
}

fn commits(path: Option<Vec<Rollout>>) -> String {
    path.into_iter().flatten().filter_map(|it| it.revision).collect()
}

#[test]
fn each_minor_gets_its_newest_commit() {
    for (history, expected) in [
        (&[("d", "c", 33), ("c", "b", 32), ("b", "a", 31), ("a", "", 30)][..], "bcd"),
        (&[("e", "d", 32), ("d", "c", 32), ("c", "b", 31), ("b", "a", 31), ("a", "", 30)], "ce"),
        (&[("d", "c", 32), ("c", "b", 0), ("b", "a", 31), ("a", "", 30)], "bd"),
        // A merged branch, beside a main that stayed behind.
        (&[("m", "xc", 32), ("x", "a", 30), ("c", "b", 32), ("b", "a", 31), ("a", "", 30)], "bm"),
        // A squash, a gap, an attempt that was taken back, and another cluster of the same name.
        (&[("b", "a", 32), ("a", "", 30)], ""),
        (&[("c", "b", 33), ("b", "a", 31), ("a", "", 30)], ""),
        (&[("d", "c", 32), ("c", "b", 30), ("b", "a", 31), ("a", "", 30)], ""),
        (&[("c", "b", 32), ("b", "a", 1), ("a", "", 31)], ""),
        (&[("b", "a", 31), ("a", "", 30)], ""),
    ] {
        assert_eq!(commits(path(history, |_| |git| git)), expected, "{history:?}");
    }
}

#[test]
fn a_stop_takes_no_pool_away_and_has_the_newest_sizes_and_settings() {
    let history = [("d", "c", 32), ("c", "b", 31), ("b", "a", 31), ("a", "", 30)];
    let edit = |id: &str| -> Edit {
        match id {
            "d" => |git| git.set("a", REPLICAS, 7).annotate("prod", keys::WAVE, "2").set("a-machine", IMAGE, "two"),
            "c" => |git| git.remove("b"),
            _ => |git| git.annotate("prod", keys::ALLOW_DELETE, "true"),
        }
    };
    let stop = path(&history, edit).unwrap().remove(0);
    let expected = rollout(31, |git| git.set("a", REPLICAS, 7).annotate("prod", keys::WAVE, "2"));
    assert_eq!((stop.revision.as_deref(), &stop.spec), (Some("b"), &expected.spec));
    assert_eq!(Vec::from_iter(stop.upgrade_path.iter().map(ToString::to_string)), ["v1.32.0 (d)"]);
}
