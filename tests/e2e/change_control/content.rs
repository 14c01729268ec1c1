use capx_tests::*;

use super::{annotate, built};

fn secret(s: &Scenario, read: &str, other: &str) -> Object {
    let metadata = json!({"name": "files", "namespace": s.name, "labels": {"other": other}});
    Object(
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"read": read, "other": other}}),
    )
}

#[test]
fn a_changed_key_replaces_the_groups_that_read_it_once() {
    let s = Scenario::new("content");
    let (later, workers) = (format!("later-{}", s.name), s.named("workers"));
    let files = json!([{"path": "/etc/example", "contentFrom": {"secret": {"name": "files", "key": "read"}}}]);
    let mut follower = class_cluster(&s.name, &later);
    follower.remove("spec.topology.workers");
    s.repo.write_objects("fleet.yaml", &[s.plain_cluster().build(), cluster_class(&s.name), vec![follower]].concat());
    s.repo.write_objects("secret.yaml", &[secret(&s, "first-value", "a")]);
    s.repo.set("KubeadmConfigTemplate", &workers, "spec.template.spec.files", files.clone());
    s.repo.set(
        "KubeadmControlPlaneTemplate",
        "standard-control-plane",
        "spec.template.spec.kubeadmConfigSpec.files",
        files,
    );
    s.repo.commit("Add clusters that read a Secret");
    s.allow_pass_through();
    let sidecar = s.sidecar(&[]);
    s.wait_until_ready();

    [&s.name, &later].iter().for_each(|it| annotate(&s, it, "roll-on-content", "true"));
    s.repo.commit("Opt in");
    s.wait_for(&s.name, "Refused", "resources: [secrets]");
    s.allow_reading_secrets();
    s.wait_for(&s.name, "Ready", "");
    s.wait_for(&later, "Ready", "");
    s.repo.write_objects("secret.yaml", &[secret(&s, "first-value", "b")]);
    s.commit_as_planned("Edit a label and another key", Effect::nothing());
    // A Secret must hash alike from a watch and from a list.
    let recorded = || s.get("Cluster", &s.name).annotation("capx.dev/content").unwrap().to_owned();
    let before = recorded();
    sidecar.kill();
    let _sidecar = s.sidecar(&[]);
    s.repo.edit("Cluster", &s.name, |it| it.set_label("restarted", "once"));
    s.commit_until_ready("Add a label");
    assert_eq!(recorded(), before);

    s.repo.write_objects("secret.yaml", &[secret(&s, "second-value", "b")]);
    assert_eq!([&[][..], &["--base", "HEAD"]].map(|flags| s.planned(flags).replaced.len()), [2, 2]);
    s.repo.commit("Edit the key that is read");
    eventually("new machines", PATIENCE, || [&s.name, &later].map(|it| built(&s, it)) == [3, 2]);
    s.wait_until_ready();

    // By hand, in a closed window, and taken back before that opens.
    annotate(&s, &s.name, "window", &closed_window());
    annotate(&s, &later, "roll-on-content", "false");
    s.repo.remove_file("secret.yaml");
    s.commit_until_ready("Keep the Secret elsewhere");
    s.api().apply("operator", &secret(&s, "third-value", "b")).unwrap();
    s.wait_for(&s.name, "Waiting", "its window");
    let stored = json!([s.list("Cluster"), s.list("ClusterRollout"), s.list("MachineDeployment")]).to_string();
    s.api().apply("operator", &secret(&s, "second-value", "b")).unwrap();
    s.wait_for(&s.name, "Ready", "");
    assert_eq!([&s.name, &later].map(|it| built(&s, it)), [3, 2]);
    assert!(stored.contains("Secret/files/read") && !stored.contains("-value"));
}
