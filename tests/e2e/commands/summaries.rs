//! When the table of `status` takes a controller's word, and when it reads the machines itself.

use super::*;

const HEARTBEAT: &str = "capx.dev/heartbeat";

fn leader(s: &Scenario) -> Sidecar {
    s.sidecar(&["--leader-elect", "--lease-duration", "6s"])
}

/// A table, without the times in it, and how many lists of Machines it took.
fn table(s: &Scenario, args: &[&str]) -> (Vec<String>, usize) {
    let kubeconfig = s.server().kubeconfig_for_user("viewer", Some("system:masters"), &s.name).unwrap();
    let mark = s.server().audit_mark().unwrap();
    let run = s.capx(&[&["status", "-A", "--kubeconfig", kubeconfig.to_str().unwrap()], args].concat());
    assert_ne!(run.code, Some(2), "{}", run.stderr);
    let is_time = |word: &&str| word.starts_with(|it: char| it.is_ascii_digit()) && word.ends_with(['s', 'm']);
    let words = |line: &str| Vec::from_iter(line.split_whitespace().filter(|word| !is_time(word))).join(" ");
    let requests = s.server().requests_since("viewer", mark).unwrap();
    (run.stdout.lines().map(words).collect(), requests.iter().filter(|it| it.resource == "machines").count())
}

/// Waits until the table is made of summaries, and is the one that the machines give.
#[track_caller]
fn wait_for_summary(s: &Scenario, row: &str) {
    eventually(row, PATIENCE, || {
        // The controller's own default, but a flag.
        let ((summarised, lists), (read, own_lists)) = (table(s, &[]), table(s, &["--stall-after", "30m"]));
        assert_eq!(own_lists, 1);
        let holds = lists == 0 && summarised == read && read.iter().any(|line| line.contains(row));
        if holds { Ok(()) } else { Err(format!("{lists} lists: {summarised:#?} {read:#?}")) }
    });
}

#[track_caller]
fn assert_read_directly(s: &Scenario, row: &str) {
    let (lines, lists) = table(s, &[]);
    assert!(lists > 0 && lines.iter().any(|line| line.contains(row)), "{lists} lists: {lines:#?}");
}

fn lose_worker(s: &Scenario, pool: &str) {
    let worker = s.names("Machine").into_iter().find(|name| name.starts_with(pool)).unwrap();
    s.api().delete("Machine", &s.name, &worker).unwrap();
}

#[test]
fn summaries_give_the_table_that_the_machines_do() {
    let s = bare("summary");
    s.repo.commit("Add a cluster");
    let _sidecar = leader(&s);
    sync_to(&s, "Ready");
    wait_for_summary(&s, "Ready v1.33.4 1/1 1/1 -");
    assert_eq!(status(&s)["pools"][0]["machines"].as_array().unwrap().len(), 1);
    assert_eq!(["json", "wide"].map(|format| table(&s, &["-o", format]).1), [1, 1]);

    s.repo.set("KubeadmControlPlane", &s.named("control-plane"), "spec.version", "v1.33.5");
    s.repo.commit("Upgrade");
    wait_for_summary(&s, "Progressing v1.33.4 → v1.33.5 0/1 1/1 -");
    s.capx(&["suspend", &s.name, "--halt", "--reason", "an incident"]).succeeds();
    wait_for_summary(&s, "Suspended,Halted");
}

#[test]
fn a_controller_that_is_dead_or_elsewhere_is_not_believed() {
    let s = bare("stale");
    s.repo.commit("Add a cluster");
    let mut sidecar = leader(&s);
    sync_to(&s, "Ready");
    wait_for_summary(&s, "Ready v1.33.4 1/1 1/1 -");

    // An edit of the Cluster shows at once, while the Lease still holds.
    sidecar.signal(libc::SIGSTOP);
    s.api().patch("Cluster", &s.name, &s.name, json!({"spec": {"paused": true}})).unwrap();
    assert_read_directly(&s, "Paused");
    s.api().patch("Cluster", &s.name, &s.name, json!({"spec": {"paused": null}})).unwrap();
    sidecar.signal(libc::SIGCONT);
    wait_for_summary(&s, "Ready v1.33.4 1/1 1/1 -");

    sidecar.kill();
    lose_worker(&s, &s.named("workers"));
    eventually("the Lease to run out", PATIENCE, || table(&s, &[]).1 > 0);
    assert_eq!(s.get("ClusterRollout", &s.name).int("status.summary.workers.finished"), Some(1));
    assert_read_directly(&s, "Progressing - v1.33.4 1/1 0/1 -");

    let elsewhere = ["--namespace", "default", "--leader-elect", "--kubeconfig", s.kubeconfig.to_str().unwrap()];
    let _elsewhere = s.spawn_sidecar(s.sidecar_command(&elsewhere));
    eventually("its heartbeat", PATIENCE, || {
        s.api().get("Lease", "default", "capx").unwrap().is_some_and(|lease| lease.annotation(HEARTBEAT).is_some())
    });
    assert_read_directly(&s, "Progressing - v1.33.4 1/1 0/1 -");
}

#[test]
fn a_leader_that_cannot_store_its_statuses_gives_no_heartbeat() {
    let s = bare("mute");
    s.repo.commit("Add a cluster");
    let _sidecar = leader(&s);
    sync_to(&s, "Ready");
    wait_for_summary(&s, "Ready v1.33.4 1/1 1/1 -");

    let rule = "/spec/versions/0/schema/openAPIV3Schema/properties/status/x-kubernetes-validations";
    let refuse = json!([{"op": "add", "path": rule, "value": [{"rule": "!has(self.state) || self.state == 'Ready'"}]}]);
    s.kubectl(&["patch", "crd", "clusterrollouts.capx.dev", "--type=json", "-p", &refuse.to_string()]).succeeds();
    let stored = s.get("ClusterRollout", &s.name);
    eventually("the rule to hold", PATIENCE, || s.api().patch_status(&stored, json!({"state": "Waiting"})).is_err());
    s.api().patch_status(&stored, json!({"state": "Ready"})).unwrap();
    lose_worker(&s, &s.named("workers"));
    eventually("the heartbeat to end", PATIENCE, || s.get("Lease", "capx").annotation(HEARTBEAT).is_none());
    assert_read_directly(&s, "Progressing - v1.33.4 1/1 0/1 -");
}

#[test]
fn the_heartbeat_returns_after_an_outage_that_the_lease_outlasts() {
    let mut s = bare("resumed");
    s.repo.commit("Add a cluster");
    let sidecar = s.sidecar(&["--leader-elect", "--lease-duration", "120s"]);
    sync_to(&s, "Ready");
    wait_for_summary(&s, "Ready v1.33.4 1/1 1/1 -");

    s.bare_server().stop();
    let is_failure = |line: &str| line.contains("WARN") && line.contains("machines");
    eventually("a watch to fail", PATIENCE, || sidecar.log().lines().any(is_failure));
    s.bare_server().resume().unwrap();
    lose_worker(&s, &s.named("workers"));
    wait_for_summary(&s, "Progressing v1.33.4 1/1 0/1 -");
    assert!(!sidecar.log().contains("no longer leading"));
}

#[test]
fn a_few_clusters_without_a_summary_are_read_by_themselves() {
    let s = unmanaged("mixed");
    s.repo.write_objects(
        "cluster.yaml",
        &Vec::from_iter((0..10).flat_map(|it| PlainCluster::new(&s.name, &format!("site-{it}")).build())),
    );
    s.repo.commit("Add other clusters");
    let _sidecar = leader(&s);
    s.wait_for_sync();
    eventually("all to be Ready", PATIENCE, || {
        play(&s);
        table(&s, &[]).0[0].starts_with("11 clusters: 11 Ready")
    });
    lose_worker(&s, &s.named("workers"));
    eventually("the heartbeat", PATIENCE, || s.get("Lease", "capx").annotation(HEARTBEAT).is_some());
    assert_read_directly(&s, &format!("{} Progressing - v1.33.4 1/1 0/1 - (unmanaged)", s.name));
    assert_eq!(table(&s, &[]).0, table(&s, &["--stall-after", "30m"]).0);
}
