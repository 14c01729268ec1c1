use super::*;

#[test]
fn adopt_protects_the_cluster_and_what_it_stands_on_and_tells_what_would_roll() {
    let s = unmanaged("adopt");
    let secret = |name: &str| Object(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}));
    let namespace = Object(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": s.name}}));
    s.repo.write_objects("others.yaml", &[namespace, secret(&s.named("ca")), secret("unrelated")]);
    s.kubectl(&["apply", "--server-side", "-f", "others.yaml"]).succeeds();

    s.capx(&["adopt", "-f", ".", "--dry-run"]).succeeds().says("would protect Cluster").says("nothing would roll");
    assert_eq!(s.cluster_writes(), 0);
    change_image(&s);
    s.capx(&["adopt", "-f", "."]).exits(1).says("would roll").says(IMAGES[1]);
    for stated in s.repo.objects() {
        let protection = s.get(stated.kind(), stated.name()).annotation(PRUNE).map(str::to_owned);
        assert_eq!(protection.is_some(), stated.name() != "unrelated", "{}", stated.key());
    }
    assert_eq!(worker_template(&s), s.named("workers"));
}

/// Applies `manifests` as a plain engine, which must change no spec, and takes capx's marks off.
fn hand_back(s: &Scenario, manifests: &str) {
    let objects = parse_yaml(manifests).unwrap();
    assert!(!manifests.contains("capx.dev/"), "{manifests}");
    for object in &objects {
        let before = s.get(object.kind(), object.name());
        assert_eq!(s.api().apply("engine", object).unwrap().get("spec"), before.get("spec"));
    }
    s.capx(&["release", &s.name, "--finish"]).succeeds();
    for object in &objects {
        let metadata = s.get(object.kind(), object.name()).0["metadata"].take();
        assert!(!metadata["annotations"].to_string().contains("capx.dev/"), "{metadata}");
        assert!(metadata["managedFields"].as_array().unwrap().iter().all(|entry| entry["manager"] != "capx"));
    }
    assert_eq!(status(s)["managedBy"], "none");
}

#[test]
fn release_hands_back_what_is_live_and_never_in_mid_rollout() {
    let s = bare("release");
    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_annotation("capx.dev/version", VERSION));
    s.repo.edit("MachineDeployment", &s.named("workers"), |pool| drop(pool.remove("spec.template.spec.version")));
    s.repo.commit("Add a cluster");
    let sidecar = s.sidecar(&[]);
    sync_to(&s, "Ready");
    change_image(&s);
    s.repo.commit("Change the image");
    s.wait_for_state("Progressing");
    assert_eq!(s.capx(&["release", &s.name]).exits(1).says("mid-rollout").stdout, "");
    assert_eq!(s.get("Cluster", &s.name).annotation(SUSPENDED), None);

    sync_to(&s, "Ready");
    let manifests = s.capx(&["release", &s.name]).succeeds().stdout;
    let objects = parse_yaml(&manifests).unwrap();
    assert_eq!(objects.len(), s.repo.objects().len());
    let pool = objects.iter().find(|object| object.kind() == "MachineDeployment").unwrap();
    assert_eq!(pool.str("spec.template.spec.version"), Some(VERSION));
    assert!(s.get("Cluster", &s.name).annotation(SUSPENDED).is_some());
    s.capx(&["release", &s.name, "--finish"]).exits(1).says("is still there");

    sidecar.kill();
    s.api().delete("ClusterRollout", &s.name, &s.name).unwrap();
    hand_back(&s, &manifests);
    s.capx(&["status"]).succeeds();
}

#[test]
fn a_released_class_cluster_keeps_its_copy_of_the_class_and_its_machines() {
    let s = Scenario::new("back");
    s.copy_example("clusterclass");
    s.capx(&["apply", "-f", "."]).succeeds();
    let machines = s.machines().len();
    s.capx(&["release", &s.name]).exits(2).says("-f");

    let manifests = s.capx(&["release", &s.name, "-f", "."]).succeeds().stdout;
    let class = s.get("Cluster", &s.name).str("spec.topology.classRef.name").unwrap().to_owned();
    let objects = parse_yaml(&manifests).unwrap();
    assert_eq!(objects.len(), s.repo.objects().len());
    assert!(class != "standard" && objects.iter().any(|it| it.kind() == "ClusterClass" && it.name() == class));
    hand_back(&s, &manifests);
    s.wait_until_settled();
    assert_eq!(s.machines().len(), machines);
}
