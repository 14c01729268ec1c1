use capx_tests::*;

const IMAGE: &str = "spec.template.spec.ami.id";

/// The generated names of a class cluster's control plane and pool.
fn holders(s: &Scenario) -> [String; 2] {
    ["KubeadmControlPlane", "MachineDeployment"].map(|kind| s.names(kind).remove(0))
}

fn class_of(s: &Scenario, cluster: &str) -> String {
    s.get("Cluster", cluster).str("spec.topology.classRef.name").unwrap().to_owned()
}

#[test]
fn an_adopted_class_cluster_rolls_once_for_templates_and_version() {
    let s = Scenario::new("class");
    s.copy_example("clusterclass");
    s.repo.commit("Add a class and a cluster");
    s.kubectl(&["apply", "-f", "templates.yaml", "-f", "class.yaml", "-f", "cluster.yaml"]).succeeds();
    s.wait_until_settled();
    let [plane, workers] = holders(&s);
    s.capx(&["plan", "-f", "."]).succeeds();
    let _sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    s.wait_until_settled();
    assert_eq!(s.machines().len(), 2);

    let old_class = class_of(&s, &s.name);
    s.repo.set("AWSMachineTemplate", "standard-workers", IMAGE, IMAGES[1]);
    s.commit_as_planned("Change the workers' image", Effect::replaces(&[(&workers, 1)]));
    assert_eq!(s.machines_of(&workers)[1].image, IMAGES[1]);
    eventually("the old copies to go", PATIENCE, || {
        s.find("ClusterClass", &old_class).is_none() && s.find("AWSMachineTemplate", "standard-workers").is_none()
    });
    let workers_of = |class: &str| s.get("ClusterClass", class).get("spec.workers").cloned();
    assert_eq!(workers_of("standard"), workers_of(&class_of(&s, &s.name)));

    for template in ["standard-control-plane", "standard-workers"] {
        s.repo.set("AWSMachineTemplate", template, IMAGE, IMAGES[2]);
    }
    s.repo.set("Cluster", &s.name, "spec.topology.version", "v1.34.1");
    s.commit_as_planned("Upgrade with new images", Effect::replaces(&[(&plane, 1), (&workers, 1)]));
    let built: Vec<_> = s.machines()[3..].iter().map(|it| (it.version.clone(), it.image.clone())).collect();
    assert_eq!(built, vec![("v1.34.1".to_owned(), IMAGES[2].to_owned()); 2]);
}

/// Applies the wrapped objects of one ClusterRollout, as an engine would.
fn deliver(s: &Scenario, name: &str) {
    let wrapped = parse_yaml(&s.capx(&["wrap", "-f", "."]).succeeds().stdout).unwrap();
    s.api().apply("engine", wrapped.iter().find(|object| object.name() == name).unwrap()).unwrap();
}

fn wait_for(s: &Scenario, name: &str, state: &str) -> Object {
    eventually(&format!("{name} to be {state}"), PATIENCE, || s.rollout_in(name, state))
}

#[test]
fn the_order_of_arrival_does_not_matter_and_a_refused_revert_lands_nothing() {
    let s = Scenario::new("arrival");
    let mut cluster = class_cluster(&s.name, &s.name);
    cluster.remove("spec.topology.workers");
    s.repo.write_objects("fleet.yaml", &[cluster_class(&s.name), vec![cluster]].concat());
    let _controller = s.spawn_sidecar(s.sidecar_command(&[]));
    let upgrade = |version: &str, path: &str, value: &str| {
        s.repo.set("Cluster", &s.name, "spec.topology.version", version);
        s.repo.set("AWSMachineTemplate", "standard-control-plane", path, value);
        s.repo.commit("Upgrade");
    };
    let in_order = |first: &str, second: &str| {
        let before = s.machines().len();
        deliver(&s, first);
        eventually("the Cluster to wait for its class", PATIENCE, || {
            let rollout = s.get("ClusterRollout", &s.name);
            rollout.items("status.steps").iter().any(|step| step["status"]["wait"]["for"] == "Class")
        });
        assert_eq!(s.machines().len(), before);
        deliver(&s, second);
    };
    in_order(&s.name, "standard.class");
    wait_for(&s, &s.name, "Ready");

    let plane = s.names("KubeadmControlPlane").remove(0);
    for (version, image, first, second) in
        [("v1.34.1", IMAGES[1], "standard.class", &*s.name), ("v1.34.2", IMAGES[2], &s.name, "standard.class")]
    {
        upgrade(version, IMAGE, image);
        s.as_planned(Effect::replaces(&[(&plane, 1)]), || {
            in_order(first, second);
            wait_for(&s, &s.name, "Ready");
        });
    }
    let built: Vec<_> = s.machines().into_iter().map(|it| format!("{} {}", it.version, it.image)).collect();
    assert_eq!(
        built,
        [(VERSION, 0), ("v1.34.1", 1), ("v1.34.2", 2)].map(|(version, image)| format!("{version} {}", IMAGES[image]))
    );

    upgrade("v1.34.3", "spec.template.spec.instanceType", NEVER_BOOTS);
    in_order(&s.name, "standard.class");
    eventually("the broken machine", PATIENCE, || s.machines().len() == 4);
    let stuck_on = class_of(&s, &s.name);
    s.repo.revert();
    in_order("standard.class", &s.name);
    let refused = wait_for(&s, &s.name, "Refused");
    assert!(refused.str("status.message").unwrap().contains("version"), "{refused:?}");
    assert_eq!((class_of(&s, &s.name), s.machines().len()), (stuck_on, 4));
}

#[test]
fn a_bad_image_in_a_shared_class_stops_at_the_canary() {
    let s = Scenario::new("canary");
    let names = [s.name.clone(), s.named("b"), s.named("c")];
    let clusters = names.iter().zip(["0", "1", "1"]).map(|(name, wave)| {
        let mut cluster = class_cluster(&s.name, name);
        cluster.set_annotation("capx.dev/wave", wave);
        cluster
    });
    s.repo.write_objects("fleet.yaml", &[cluster_class(&s.name), clusters.collect()].concat());
    s.repo.commit("Add a fleet");
    let flags = ["--max-rolling-clusters", "1"];
    let sidecar = s.sidecar(&flags);
    s.wait_until_ready();
    let new_machines = || s.machines()[6..].iter().map(|it| it.cluster.clone()).collect::<Vec<_>>();

    s.repo.set("AWSMachineTemplate", "standard-workers", "spec.template.spec.instanceType", NEVER_BOOTS);
    s.repo.edit("Cluster", &s.name, |canary| canary.set_annotation("capx.dev/stall-after", "10s"));
    s.repo.commit("Workers that never boot");
    eventually("the broken machine", PATIENCE, || !new_machines().is_empty());
    s.wait_for_state("Stalled");
    sidecar.kill();
    let _sidecar = s.sidecar(&flags);
    s.repo.edit("Cluster", &names[1], |cluster| cluster.set_label("after", "restart"));
    s.repo.commit("Sync after a restart");
    s.wait_for_state("Stalled");
    for name in &names[1..] {
        let waiting = wait_for(&s, name, "Waiting");
        assert!(waiting.str("status.message").unwrap().contains(&format!("{0}/{0}", s.name)), "{waiting:?}");
    }
    s.capx(&["status"]).exits(1).says("wave 0");
    assert_eq!(new_machines(), names[..1]);

    s.repo.set("AWSMachineTemplate", "standard-workers", "spec.template.spec.instanceType", "t3.xlarge");
    s.repo.commit("Fix it");
    s.wait_until_ready();
    let machines = s.machines();
    assert_eq!((&new_machines()[..2], machines.len()), (&[s.name.clone(), s.name.clone()][..], 10));
    for pair in machines[7..].windows(2) {
        let gone =
            machines.iter().filter(|it| it.cluster == pair[0].cluster).filter_map(|it| it.deleted).max().unwrap();
        assert!(gone < pair[1].created, "two clusters rolled at once: {machines:#?}");
    }
}
