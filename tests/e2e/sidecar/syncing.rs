use super::*;

fn writes_to(s: &Scenario, resources: &[&str]) -> Vec<String> {
    let is_counted = |it: &Request| it.is_write() && it.subresource.is_empty() && resources.contains(&&*it.resource);
    s.requests().into_iter().filter(is_counted).map(|request| request.name).collect()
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
