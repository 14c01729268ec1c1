use capx_tests::*;

#[test]
fn the_real_kustomize_controller_applies_and_prunes_served_artifacts() {
    let s = Scenario::new("flux");
    let _flux = Flux::start(s.server(), &s.name).unwrap();
    let artifacts = ArtifactServer::start(s.api()).unwrap();
    let publish = |name: &str| {
        let config = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": s.name}});
        s.repo.write_objects("config.yaml", &[config.into()]);
        let revision = format!("main@sha1:{}", s.repo.commit(name));
        artifacts.publish("GitRepository", &s.name, "fleet", &revision, s.repo.archive()).unwrap();
    };

    publish("first");
    let kustomization = json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": "fleet", "namespace": s.name},
        "spec": {"interval": "10m", "prune": true, "sourceRef": {"kind": "GitRepository", "name": "fleet"}},
    });
    s.api().create(&kustomization.into()).unwrap();
    eventually("Flux to apply", PATIENCE, || s.find("ConfigMap", "first"));

    publish("second");
    eventually("Flux to prune", PATIENCE, || s.find("ConfigMap", "first").is_none());
    assert!(s.find("ConfigMap", "second").is_some());
}
