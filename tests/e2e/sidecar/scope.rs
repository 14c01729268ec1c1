use super::*;

#[test]
fn a_live_plan_of_the_whole_source_tells_which_clusters_leave() {
    let s = Scenario::new("leave");
    for file in ["kept/a", "b", "c"] {
        let name = file.rsplit('/').next().unwrap();
        s.repo.write_objects(&format!("fleet/{file}.yaml"), &idle_cluster(&s.name, name));
    }
    s.repo.edit("Cluster", "c", |cluster| cluster.set_annotation("capx.dev/allow-delete", "true"));
    s.repo.commit("Add clusters");
    let _sidecar = s.sidecar(&["--path", "fleet"]);
    eventually("c to allow its deletion", PATIENCE, || {
        let is_armed = |it: Object| it.get("metadata.finalizers").is_some() && it.get("status.clusterUID").is_some();
        s.find("ClusterRollout", "c").is_some_and(is_armed) && s.names("Cluster").len() == 3
    });

    ["fleet/b.yaml", "fleet/c.yaml"].iter().for_each(|file| s.repo.remove_file(file));
    let fates = |path: &str| {
        let plan = s.capx(&["plan", "-f", path, "-o", "json"]).json();
        let clusters = plan["clusters"].as_array().unwrap().iter().filter(|it| it["fate"] != "Unchanged");
        clusters
            .map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["fate"].as_str().unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!([fates("."), fates("fleet")], [["b Orphaned", "c Deleted"]; 2]);
    assert_eq!([fates("fleet/kept"), fates("fleet/kept/a.yaml")], [[""; 0]; 2]);

    s.repo.commit("Remove two clusters");
    eventually("c to go", PATIENCE, || s.find("Cluster", "c").is_none_or(|cluster| cluster.is_deleting()));
    eventually("b's rollout to go", PATIENCE, || s.names("ClusterRollout") == ["a"]);
    assert!(!s.get("Cluster", "b").is_deleting());
}

#[test]
fn a_second_source_is_refused_until_it_takes_over() {
    let s = fleet("sources", &["a"]);
    let owner = || s.get("ClusterRollout", "a").str("spec.source").unwrap().to_owned();
    let _first = s.sidecar(&["--source-name", "first"]);
    s.wait_for_sync();

    let second = s.sidecar(&["--source-name", "second"]);
    assert_eq!(record_with(&s, "problems", "belongs to the source").name(), "second");
    assert_eq!(owner(), "first");
    second.kill();

    let _second = s.sidecar(&["--source-name", "second", "--take-over"]);
    eventually("the first to give way", PATIENCE, || {
        !s.get("RolloutSource", "first").items("status.problems").is_empty()
    });
    assert_eq!(owner(), "second");
}

#[test]
fn a_selector_leaves_other_clusters_alone() {
    let s = fleet("selector", &["chosen", "other"]);
    commit_label(&s, "chosen", "in");
    let _sidecar = s.sidecar(&["--selector", "step=in"]);
    s.wait_for_sync();
    wait_for_label(&s, "chosen", "in");
    assert_eq!([s.names("ClusterRollout"), s.names("Cluster")], [["chosen"]; 2]);

    commit_label(&s, "chosen", "out");
    record_with(&s, "problems", "no longer matches --selector");
    assert_eq!(s.names("ClusterRollout"), ["chosen"]);
    s.capx(&["suspend", "chosen"]).succeeds();
    eventually("the rollout to go", PATIENCE, || s.list("ClusterRollout").is_empty());
    assert!(!s.get("Cluster", "chosen").is_deleting());
}

#[test]
fn observing_writes_only_rollouts_and_the_record() {
    let s = fleet("observe", &["a"]);
    s.allow_pass_through();
    s.repo.write_objects("config.yaml", &[config_map("settings", "one")]);
    s.repo.commit("Add settings");
    let sidecar = s.sidecar(&["--observe"]);
    s.wait_for_sync();
    let rollout = eventually("the report", PATIENCE, || s.rollout_in("a", "Waiting"));
    assert_eq!(rollout.bool("status.observing"), Some(true));
    assert_eq!(s.cluster_writes(), 0);

    assert_eq!(metric(&sidecar, "capx_rollouts{state=\"Waiting\"}"), 1.0);
    assert_eq!(metric(&sidecar, "capx_rollouts{state=\"Stalled\"}"), 0.0);
    assert!(metric(&sidecar, "capx_reconcile_duration_seconds_count") >= 1.0);
}
