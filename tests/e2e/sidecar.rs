//! The sidecar's own work: following Git, writing ClusterRollouts, its endpoints, and leader election.

use std::fs;

use capx_tests::*;

/// A Cluster whose infrastructure never comes, so that it costs the controllers nothing.
fn idle_cluster(namespace: &str, name: &str) -> [Object; 2] {
    let infrastructure = "infrastructure.cluster.x-k8s.io";
    let cluster = json!({
        "apiVersion": "cluster.x-k8s.io/v1beta2",
        "kind": "Cluster",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"infrastructureRef": {"apiGroup": infrastructure, "kind": "AWSCluster", "name": name}},
    });
    let external = json!({
        "apiVersion": format!("{infrastructure}/v1beta2"),
        "kind": "AWSCluster",
        "metadata": {"name": name, "namespace": namespace, "annotations": {"cluster.x-k8s.io/managed-by": "nobody"}},
        "spec": {"region": "eu-west-1"},
    });
    [cluster, external].map(Object)
}

fn config_map(name: &str, value: &str) -> Object {
    Object(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"key": value}}))
}

/// Each cluster is committed in a file of its name.
fn fleet(topic: &str, clusters: &[&str]) -> Scenario {
    let s = Scenario::new(topic);
    clusters.iter().for_each(|name| s.repo.write_objects(&format!("{name}.yaml"), &idle_cluster(&s.name, name)));
    s.repo.commit("Add clusters");
    s
}

fn commit_label(s: &Scenario, cluster: &str, value: &str) -> String {
    s.repo.edit("Cluster", cluster, |object| object.set_label("step", value));
    s.repo.commit(value)
}

fn revision_of(s: &Scenario, rollout: &str) -> String {
    s.get("ClusterRollout", rollout).annotation("capx.dev/revision").unwrap().to_owned()
}

/// Waits for a RolloutSource whose `field` holds `text`.
#[track_caller]
fn record_with(s: &Scenario, field: &str, text: &str) -> Object {
    eventually(text, PATIENCE, || {
        let records = s.list("RolloutSource");
        let found = records.iter().find(|record| record.0["status"][field].to_string().contains(text));
        found.cloned().ok_or_else(|| format!("{records:?}"))
    })
}

fn wait_for_label(s: &Scenario, cluster: &str, value: &str) {
    eventually(value, PATIENCE, || s.find("Cluster", cluster).is_some_and(|live| live.label("step") == Some(value)));
}

fn writes_to(s: &Scenario, resources: &[&str]) -> Vec<String> {
    let is_counted = |it: &Request| it.is_write() && it.subresource.is_empty() && resources.contains(&&*it.resource);
    s.requests().into_iter().filter(is_counted).map(|request| request.name).collect()
}

fn metric(sidecar: &Sidecar, name: &str) -> f64 {
    let (_, text) = sidecar.get("/metrics").unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
}

#[test]
fn a_broken_commit_changes_nothing_and_the_next_one_recovers() {
    let s = fleet("broken", &["a", "b"]);
    let (good, sidecar) = (s.repo.head(), s.sidecar(&[]));
    s.wait_for_sync();

    s.repo.remove_file("b.yaml");
    s.repo.write("typo.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: [oops\n");
    let broken = commit_label(&s, "a", "two");
    let record = record_with(&s, "error", "typo.yaml:");
    assert_eq!(record.str("status.revision"), Some(&*good));
    assert_eq!(record.str("status.attemptedRevision"), Some(&*broken));
    assert_eq!([revision_of(&s, "a"), revision_of(&s, "b")], [&*good; 2]);
    assert!(metric(&sidecar, "capx_sync_errors_total") >= 1.0);

    s.repo.remove_file("typo.yaml");
    let fixed = s.repo.commit("Remove the typo");
    assert_eq!(record_with(&s, "revision", &fixed).get("status.error"), None);
    assert_eq!((s.names("ClusterRollout"), revision_of(&s, "a")), (vec!["a".to_owned()], fixed));
}

#[test]
fn only_what_changed_is_written_and_a_restart_writes_nothing() {
    let s = fleet("quiet", &["a", "b"]);
    s.allow_pass_through();
    s.repo.write_objects("config.yaml", &[config_map("settings", "one")]);
    let first = s.repo.commit("Add settings");
    let mut sidecar = s.sidecar(&[]);
    s.wait_for_sync();
    let own = ["clusterrollouts", "configmaps"];
    let before = writes_to(&s, &own).len();

    s.repo.write("b.yaml", format!("# A comment.\n{}", s.repo.read("b.yaml")));
    let second = commit_label(&s, "a", "two");
    s.wait_for_sync();
    assert_eq!(writes_to(&s, &own)[before..], ["a"]);
    assert_eq!([revision_of(&s, "a"), revision_of(&s, "b")], [second, first]);
    assert_eq!(sidecar.terminate().code(), Some(0));

    let all = ["clusterrollouts", "configmaps", "rolloutsources"];
    let (before, asked) = (writes_to(&s, &all).len(), s.requests().len());
    let _sidecar = s.sidecar(&[]);
    eventually("a look at the ConfigMap", PATIENCE, || s.requests()[asked..].iter().any(|it| it.name == "settings"));
    commit_label(&s, "b", "three");
    s.wait_for_sync();
    let record = s.names("RolloutSource").remove(0);
    eventually("the audit log", PATIENCE, || writes_to(&s, &all).len() >= before + 2);
    assert_eq!(writes_to(&s, &all)[before..], ["b", &record]);
}

#[test]
fn a_tag_or_a_commit_pins_the_source() {
    let s = fleet("pinned", &["a"]);
    let first = s.repo.head();
    let tagged = commit_label(&s, "a", "tagged");
    s.repo.git(&["tag", "--annotate", "--message=Release", "v1"]);
    commit_label(&s, "a", "unreleased");
    for (reference, commit) in [("v1", &tagged), (&first[..12], &first)] {
        let _sidecar = s.sidecar(&["--ref", reference]);
        record_with(&s, "revision", commit);
        assert_eq!(&revision_of(&s, "a"), commit);
    }
    assert_eq!(s.list("RolloutSource").len(), 1);
}

#[test]
fn bad_objects_are_reported_and_block_no_others() {
    let s = fleet("problems", &["good", "invalid", "huge"]);
    s.allow_pass_through();
    let sealed = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "sealed"},
        "stringData": {"key": "ENC[AES256_GCM,data:abc]"}, "sops": {"mac": "ENC[AES256_GCM,data:def]", "version": "3.9.0"},
    });
    s.repo.write_objects("sealed.yaml", &[sealed.into(), config_map("plain", "one")]);
    let _sidecar = s.sidecar(&[]);
    s.wait_for_sync();
    let first = s.repo.head();

    s.repo.write_objects("twice.yaml", &[config_map("twice", "one"), config_map("twice", "two")]);
    s.repo.write_objects("elsewhere.yaml", &idle_cluster(&s.named("other"), "elsewhere"));
    s.repo.edit("Cluster", "invalid", |cluster| cluster.set_annotation("capx.dev/wave", "first"));
    s.repo.edit("Cluster", "huge", |cluster| cluster.set_annotation("note", "x".repeat(1 << 20)));
    let second = commit_label(&s, "good", "two");

    let record = record_with(&s, "revision", &second);
    let expected = [
        ("elsewhere.yaml:1: ", "outside --namespace"),
        ("huge.yaml:1: ", "rollout-too-large"),
        ("invalid.yaml:5: ", "capx.dev/wave"),
        ("sealed.yaml:1: ", "SOPS"),
        ("twice.yaml:", "defined twice"),
    ];
    let problems = record.items("status.problems");
    assert_eq!(problems.len(), expected.len(), "{problems:#?}");
    for (problem, (place, cause)) in problems.iter().filter_map(|it| it.as_str()).zip(expected) {
        assert!(problem.starts_with(place) && problem.contains(cause), "{problem}");
    }
    assert!(s.find("ConfigMap", "plain").is_some() && s.find("ConfigMap", "twice").is_none());
    assert_eq!(s.find("Secret", "sealed"), None);
    assert_eq!(revision_of(&s, "huge"), first);
    wait_for_label(&s, "good", "two");
    eventually("the refusal", PATIENCE, || s.rollout_in("invalid", "Refused"));
}

#[test]
fn a_forbidden_object_names_its_rule_and_is_tried_again() {
    let s = fleet("forbidden", &["a"]);
    s.repo.write_objects("config.yaml", &[config_map("settings", "one")]);
    s.repo.commit("Add settings");
    let _sidecar = s.sidecar(&[]);
    record_with(&s, "problems", "resources: [configmaps]");
    assert!(s.find("ClusterRollout", "a").is_some());

    s.allow_pass_through();
    eventually("no problem", PATIENCE, || s.list("RolloutSource")[0].items("status.problems").is_empty());
    assert_eq!(s.get("ConfigMap", "settings").str("data.key"), Some("one"));
}

#[test]
fn a_later_wave_is_not_written_while_the_server_fails_an_earlier_one() {
    let s = fleet("waves", &["canary", "rest"]);
    s.repo.edit("Cluster", "rest", |cluster| cluster.set_annotation("capx.dev/wave", "1"));
    let first = s.repo.commit("Order the clusters");
    let _sidecar = s.sidecar(&[]);
    s.wait_for_sync();

    let dead_webhook = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": s.name},
        "webhooks": [{
            "name": "down.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": format!("https://127.0.0.1:{}", free_port().unwrap())},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": s.name}},
            "matchConditions": [{"name": "canary", "expression": "request.name == 'canary'"}],
            "rules": [{"apiGroups": ["capx.dev"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["clusterrollouts"]}],
        }],
    });
    s.api().create(&dead_webhook.into()).unwrap();
    eventually("the outage", PATIENCE, || s.api().patch("ClusterRollout", &s.name, "canary", json!({})).is_err());
    s.repo.edit("Cluster", "rest", |cluster| cluster.set_label("step", "two"));
    let second = commit_label(&s, "canary", "two");
    record_with(&s, "problems", "down.example.com");
    assert_eq!(revision_of(&s, "rest"), first);

    s.api().delete("ValidatingWebhookConfiguration", "", &s.name).unwrap();
    eventually("the later wave", PATIENCE, || revision_of(&s, "rest") == second);
    assert_eq!(revision_of(&s, "canary"), second);
}

#[test]
fn a_rollout_changed_by_hand_is_restored_and_its_cluster_does_not_come_back() {
    let s = fleet("repair", &["a", "b"]);
    let (first, sidecar) = (s.repo.head(), s.sidecar(&[]));
    s.wait_for_sync();
    commit_label(&s, "b", "two");
    wait_for_label(&s, "b", "two");

    let spec = s.get("ClusterRollout", "a").0["spec"].clone();
    s.api().patch("ClusterRollout", &s.name, "a", json!({"spec": {"objects": [], "takeOver": true}})).unwrap();
    eventually("the repair", PATIENCE, || s.get("ClusterRollout", "a").0["spec"] == spec);
    s.api().delete("ClusterRollout", &s.name, "a").unwrap();
    eventually("a new rollout", PATIENCE, || s.find("ClusterRollout", "a"));
    assert_eq!(revision_of(&s, "a"), first);

    sidecar.kill();
    s.api().delete("ClusterRollout", &s.name, "b").unwrap();
    s.api().force_delete("Cluster", &s.name, "b").unwrap();
    let _sidecar = s.sidecar(&[]);
    eventually("the report", PATIENCE, || s.rollout_in("b", "Vanished"));
    assert_eq!(s.find("Cluster", "b"), None);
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
    let (_, metrics) = sidecar.get("/metrics").unwrap();
    assert!(!metrics.contains(&s.name));
    let words = include_str!("../../deploy/alerts.yaml").split(|it: char| !it.is_ascii_lowercase() && it != '_');
    for name in words.filter(|word| word.starts_with("capx_")) {
        assert!(metrics.lines().any(|line| line.starts_with(name)), "an alert uses {name}");
    }
}

#[test]
fn a_webhook_with_the_secret_starts_a_fetch() {
    // GitHub's published example.
    const SECRET: &str = "It's a Secret to Everybody";
    const BODY: &str = "Hello, World!";
    const SIGNED: &str = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    let s = fleet("webhook", &["a"]);
    let file = s.home().join("secret");
    let mut sidecar = s.sidecar(&["--interval", "24h", "--webhook-secret-file", file.to_str().unwrap()]);
    sidecar.wait_until_ready();
    s.wait_for_sync();
    let post = |headers: &[(&str, &str)], body: &str| sidecar.post("/webhook", headers, body).unwrap().0;
    let hosts = [("X-Hub-Signature-256", SIGNED), ("X-Gitea-Signature", &SIGNED[7..]), ("X-Gitlab-Token", SECRET)];
    assert_eq!(post(&[("X-Gitlab-Token", "")], BODY), 404);

    fs::write(&file, format!("{SECRET}\n")).unwrap();
    for header in hosts {
        commit_label(&s, "a", header.0);
        assert_eq!(post(&[header], BODY), 202);
        s.wait_for_sync();
    }
    assert_eq!([post(&[], BODY), post(&hosts[..1], "another body"), post(&[(hosts[1].0, "")], BODY)], [401; 3]);
    assert_eq!(post(&hosts[2..], &"x".repeat((25 << 20) + 1)), 413);

    fs::write(&file, "rotated").unwrap();
    assert_eq!(hosts.map(|header| post(&[header], BODY)), [401; 3]);
    assert_eq!(post(&[("X-Gitlab-Token", "rotated")], BODY), 202);
}

#[test]
fn credentials_reach_neither_the_json_log_nor_the_cluster() {
    let s = Scenario::new("secrets");
    let server = ArtifactServer::start(s.api()).unwrap();
    Flux::install_source_crds(s.server()).unwrap();
    let source = server.publish("GitRepository", &s.name, "any", "any", Vec::new()).unwrap();
    // It answers, but it is no Git server.
    let url = source.str("status.artifact.url").unwrap().replace("http://", "http://robot:hunter2@");
    let mut sidecar = s.sidecar(&["--repo", &url, "--log-format", "json"]);
    let record = record_with(&s, "error", "127.0.0.1");
    sidecar.wait_until_ready();
    assert_eq!(sidecar.post("/webhook", &[], "").unwrap().0, 404);
    assert_eq!(sidecar.terminate().code(), Some(0));

    let log = sidecar.log();
    let lines: Vec<serde_json::Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["level"] == "ERROR" && line["message"] == record.0["status"]["error"]));
    assert!(!log.contains("hunter2") && !record.0.to_string().contains("hunter2"));
}

#[test]
fn an_unreachable_repository_a_corrupt_clone_and_a_force_push() {
    let s = fleet("git", &["a"]);
    let (first, state) = (s.repo.head(), s.home().join("state"));
    let flags = ["--state-dir", state.to_str().unwrap()];
    let sidecar = s.sidecar(&flags);
    s.wait_for_sync();

    let away = s.home().join("away");
    fs::rename(s.repo.path(), &away).unwrap();
    assert_eq!(record_with(&s, "error", "cannot").str("status.revision"), Some(&*first));
    assert_eq!(s.names("ClusterRollout"), ["a"]);
    fs::rename(&away, s.repo.path()).unwrap();
    let second = commit_label(&s, "a", "two");
    assert_eq!(record_with(&s, "revision", &second).get("status.error"), None);

    s.repo.git(&["reset", "--hard", &first]);
    commit_label(&s, "a", "forced");
    wait_for_label(&s, "a", "forced");

    sidecar.kill();
    let packs: Vec<_> =
        fs::read_dir(state.join("clone.git/objects/pack")).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!packs.is_empty());
    for pack in packs {
        fs::remove_file(&pack).unwrap();
        fs::write(pack, "garbage").unwrap();
    }
    let _sidecar = s.sidecar(&flags);
    commit_label(&s, "a", "afresh");
    wait_for_label(&s, "a", "afresh");
}

#[test]
fn one_replica_leads_and_a_deposed_one_stops_writing() {
    let s = fleet("leader", &["a"]);
    // Each follows a branch of its own, so the rollout shows which of them wrote last.
    let branch = |name: &str| {
        s.repo.git(&["checkout", "--quiet", "-B", name]);
        commit_label(&s, "a", name)
    };
    let replica = |name: &str| s.sidecar(&["--ref", name, "--leader-elect", "--lease-duration", "12s"]);
    let (_, of_two) = (branch("one"), branch("two"));
    let mut one = replica("one");
    wait_for_label(&s, "a", "one");
    let mut two = replica("two");
    two.wait_until_ready();
    assert_eq!([&one, &two].map(|it| metric(it, "capx_leader")), [1.0, 0.0]);

    one.signal(libc::SIGSTOP);
    wait_for_label(&s, "a", "two");
    let generation = s.get("ClusterRollout", "a").int("metadata.generation");
    one.signal(libc::SIGCONT);
    eventually("the old leader to stand by", PATIENCE, || one.log().contains("standing by"));
    assert_eq!(s.get("ClusterRollout", "a").int("metadata.generation"), generation);
    assert_eq!(revision_of(&s, "a"), of_two);

    one.signal(libc::SIGSTOP);
    assert_eq!(two.terminate().code(), Some(0));
    assert_eq!(s.get("Lease", "capx").get("spec.holderIdentity"), None);
    one.signal(libc::SIGCONT);
    wait_for_label(&s, "a", "one");
}

#[test]
fn missing_crds_are_awaited_and_a_leader_without_a_server_steps_down() {
    let mut s = Scenario::bare("outage", &[]);
    s.sidecar_kubeconfig();
    s.kubectl(&["delete", "crd", "clusterrollouts.capx.dev"]).succeeds();
    let mut sidecar = s.spawn_sidecar(s.sidecar_command(&["--leader-elect", "--lease-duration", "6s"]));
    eventually("the advice", PATIENCE, || sidecar.log().contains("kubectl capx install --crds"));
    assert_eq!(["/healthz", "/readyz"].map(|path| sidecar.get(path).unwrap().0), [200, 503]);

    let definition = include_str!("../../crates/controller/crds/clusterrollouts.yaml");
    s.api().create(&parse_yaml(definition).unwrap()[0]).unwrap();
    sidecar.wait_until_ready();

    s.bare_server().stop();
    eventually("it to step down", PATIENCE, || metric(&sidecar, "capx_leader") == 0.0);
    s.bare_server().resume().unwrap();
    eventually("it to lead again", PATIENCE, || metric(&sidecar, "capx_leader") == 1.0);
}
