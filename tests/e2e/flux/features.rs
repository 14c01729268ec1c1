//! What a Kustomization does to an artifact still works on the one that capx publishes.

use super::*;

/// Encrypts a Secret's file in the working tree, and gives Flux the key in the Secret `age`.
fn encrypt(s: &Scenario, file: &str) {
    let key = Run::of(&mut s.command(Program::AgeKeygen.path().unwrap())).succeeds().stdout;
    let recipient = key.lines().find_map(|line| line.strip_prefix("# public key: ")).unwrap();
    let mut sops = s.command(Program::Sops.path().unwrap());
    sops.args(["encrypt", "--age", recipient, "--encrypted-regex", "^(data|stringData)$", "--in-place", file]);
    Run::of(&mut sops).succeeds();
    s.api().create(&secret(s, "age", json!({"identity.agekey": key}))).unwrap();
}

fn secret(s: &Scenario, name: &str, data: serde_json::Value) -> Object {
    let metadata = json!({"name": name, "namespace": s.name});
    Object(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}))
}

#[test]
fn flux_decrypts_a_secret_and_holds_a_dependent_until_the_rollout_is_ready() {
    let s = Scenario::bare("fluxfeatures", &[Crds::ClusterApi, Crds::Aws]);
    let (sources, _flux) = (Sources::start(&s), Flux::start(s.server(), &s.name).unwrap());
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().build());
    let file = json!({"path": "/etc/token", "contentFrom": {"secret": {"name": "token", "key": "value"}}});
    s.repo.set("KubeadmConfigTemplate", &s.named("workers"), "spec.template.spec.files", json!([file]));
    s.repo.write_objects("token.yaml", &[secret(&s, "token", json!({"value": "hunter2"}))]);
    encrypt(&s, "token.yaml");
    assert!(!s.repo.read("token.yaml").contains("hunter2"));
    sources.commit("GitRepository", "Add a cluster");
    let _sidecar = publisher(&s, &free_address(), &[]);
    let revision = published(&s, "revision");

    let mut fleet = kustomization(&s, "ExternalArtifact", WRAPPED);
    fleet.set("spec.decryption", json!({"provider": "sops", "secretRef": {"name": "age"}}));
    let mut dependent = fleet.clone();
    dependent.set("metadata.name", "dependent");
    dependent.set("spec.dependsOn", json!([{"name": SOURCE}]));
    s.api().create(&fleet).unwrap();
    s.api().create(&dependent).unwrap();

    eventually("the rollout to start", PATIENCE, || s.rollout_in(&s.name, "Progressing"));
    let token = eventually("the Secret", PATIENCE, || s.find("Secret", "token"));
    assert_eq!((token.str("data.value"), token.annotation(PRUNE)), (Some("aHVudGVyMg=="), Some("disabled")));
    let status = || Object(s.get("Kustomization", "dependent").0["status"].clone());
    let is_held = || status().items("conditions").iter().any(|it| it["reason"] == "DependencyNotReady");
    eventually("the dependent to wait", PATIENCE, is_held);
    assert_eq!(status().str("lastAppliedRevision"), None);

    s.finish_rollouts();
    eventually("the dependent to apply", PATIENCE, || status().str("lastAppliedRevision") == Some(&revision));
    s.rollout_in(&s.name, "Ready").unwrap();
}
