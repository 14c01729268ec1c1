//! Two sidecars of one source, without leader election.

use capx_tests::*;

use super::{commit_label, fleet, revision_of, wait_for_label};

#[test]
fn a_stale_sidecar_fetches_before_it_undoes_anything() {
    let s = fleet("rivals", &["a", "b"]);
    let stale = s.sidecar(&["--interval", "1h"]);
    s.wait_for_sync();
    let _fresh = s.sidecar(&[]);
    let generation = || s.get("ClusterRollout", "a").int("metadata.generation").unwrap();
    let before = generation();

    s.repo.remove_file("b.yaml");
    let second = commit_label(&s, "a", "two");
    eventually("the stale one to catch up", PATIENCE, || stale.log().contains(&format!("synced revision=\"{second}")));
    wait_for_label(&s, "a", "two");
    eventually("b to go", PATIENCE, || s.names("ClusterRollout") == ["a"]);
    assert_eq!((generation(), revision_of(&s, "a")), (before + 1, second));
}

#[test]
fn a_sidecar_on_another_ref_gives_way_until_the_first_one_stops() {
    let s = fleet("refs", &["a"]);
    let old = commit_label(&s, "a", "old");
    s.repo.git(&["branch", "behind"]);
    let new = commit_label(&s, "a", "new");
    let first = s.sidecar(&[]);
    wait_for_label(&s, "a", "new");

    let second = s.sidecar(&["--ref", "behind"]);
    eventually("the refusal", PATIENCE, || second.log().contains("another sidecar follows this source"));
    assert_eq!(revision_of(&s, "a"), new);
    first.kill();
    eventually("the takeover", PATIENCE, || revision_of(&s, "a") == old);
}
