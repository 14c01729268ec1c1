use capx_tests::*;

const IMAGE: &str = "spec.template.spec.ami.id";

fn template_of(s: &Scenario, pool: &str) -> String {
    s.get("MachineDeployment", pool).str("spec.template.spec.infrastructureRef.name").unwrap().to_owned()
}

#[test]
fn the_plain_example_follows_each_commit() {
    let s = Scenario::new("rotate");
    let (workers, batch) = (s.named("workers"), s.named("batch"));
    s.copy_example("plain");
    s.repo.commit("Add a cluster");
    let _sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    s.capx(&["status", &s.name]).succeeds();

    let old_copy = template_of(&s, &workers);
    s.repo.set("AWSMachineTemplate", &workers, IMAGE, IMAGES[1]);
    assert_eq!(s.planned(&["--base", "HEAD"]), Effect::replaces(&[(&workers, 2)]));
    s.commit_as_planned("Change the workers' image", Effect::replaces(&[(&workers, 2)]));
    let images: Vec<_> = s.machines_of(&workers).into_iter().map(|machine| machine.image).collect();
    assert_eq!(images, [IMAGES[0], IMAGES[0], IMAGES[1], IMAGES[1]]);
    eventually("the old copy to go", PATIENCE, || s.find("AWSMachineTemplate", &old_copy).is_none());

    s.repo.set("KubeadmConfigTemplate", &batch, "spec.template.spec.preKubeadmCommands", json!(["echo two"]));
    s.commit_as_planned("Change the batch pool's commands", Effect::replaces(&[(&batch, 1)]));
    assert_eq!(s.machines_of(&batch)[1].commands, ["echo two"]);

    // Each edit also writes its file anew, with keys in another order and without comments.
    s.repo.edit("AWSMachineTemplate", &workers, |template| template.set_label("team", "platform"));
    s.repo.set("AWSMachineTemplate", &workers, "spec.template.metadata.labels.tier", "web");
    s.repo.set("MachineDeployment", &workers, "spec.template.metadata.labels.tier", "web");
    s.repo.edit("KubeadmControlPlane", &s.named("control-plane"), |plane| plane.set_label("team", "platform"));
    s.repo.edit("AWSMachineTemplate", &batch, |template| template.set("metadata.name", "renamed"));
    s.repo.set("MachineDeployment", &batch, "spec.template.spec.infrastructureRef.name", "renamed");
    s.repo.write("cluster.yaml", format!("# A comment\n{}", s.repo.read("cluster.yaml")));
    assert_eq!(s.planned(&["--base", "HEAD"]), Effect::nothing());
    s.commit_as_planned("Label and rename", Effect::nothing());
    assert_eq!(s.get("AWSMachineTemplate", &template_of(&s, &workers)).label("team"), Some("platform"));

    s.api()
        .patch(
            "MachineDeployment",
            &s.name,
            &workers,
            json!({"spec": {"template": {"metadata": {"labels": {"tier": "x"}}}}}),
        )
        .unwrap();
    eventually("the drift to be shown", PATIENCE, || {
        s.capx(&["status", &s.name]).check(|run| run.contains("changed outside Git"))
    });
    assert_eq!(s.get("MachineDeployment", &workers).str("spec.template.metadata.labels.tier"), Some("web"));

    let batch_copy = template_of(&s, &batch);
    s.repo.remove_file("batch.yaml");
    s.repo.remove("MachineHealthCheck", &workers);
    s.commit_as_planned("Remove a pool and a health check", Effect::nothing());
    assert_eq!((s.names("MachineDeployment"), s.names("MachineHealthCheck")), (vec![workers], vec![]));
    eventually("its copy to go", PATIENCE, || s.find("AWSMachineTemplate", &batch_copy).is_none());
    assert_eq!(s.machines().len(), 7);
    assert_eq!(s.bastions().len(), 1);
    let reasons: Vec<_> = s.list("Event").iter().filter_map(|event| event.str("reason").map(str::to_owned)).collect();
    for reason in ["ReplaceMachines", "Drift", "Delete", "Ready"] {
        assert!(reasons.iter().any(|it| it == reason), "no {reason} among {reasons:?}");
    }
}

/// The control plane and the pool as v1beta1 spells them, with `arguments` as a map.
fn as_v1beta1(objects: &mut [Object], arguments: &serde_json::Value) {
    for object in objects.iter_mut().filter(|object| !object.kind().starts_with("AWS")) {
        object.set("apiVersion", format!("{}/v1beta1", object.group()));
        if let Some(reference) = object.remove("spec.machineTemplate.spec") {
            object.set("spec.machineTemplate", reference);
            object.set("spec.kubeadmConfigSpec.clusterConfiguration.apiServer.extraArgs", arguments.clone());
        }
        if object.kind() == "KubeadmConfigTemplate" {
            object.set("spec.template.spec.joinConfiguration.nodeRegistration.kubeletExtraArgs", arguments.clone());
        }
        let references = [
            "spec.controlPlaneRef",
            "spec.infrastructureRef",
            "spec.machineTemplate.infrastructureRef",
            "spec.template.spec.infrastructureRef",
            "spec.template.spec.bootstrap.configRef",
        ];
        for path in references {
            if let Some(group) = object.remove(&format!("{path}.apiGroup")) {
                let version = if group == "infrastructure.cluster.x-k8s.io" { "v1beta2" } else { "v1beta1" };
                object.set(&format!("{path}.apiVersion"), format!("{}/{version}", group.as_str().unwrap()));
            }
        }
    }
}

#[test]
fn a_rewrite_to_v1beta2_with_reordered_arguments_replaces_nothing() {
    let s = Scenario::new("rewrite");
    let (plane, workers) = (s.named("control-plane"), s.named("workers"));
    let new = s.plain_cluster().build();
    let mut old = new.clone();
    as_v1beta1(&mut old, &json!({"v": "2", "cloud-provider": "external", "profiling": "false"}));
    s.repo.write_objects("cluster.yaml", &old);
    s.repo.commit("Add a cluster in v1beta1");
    let sidecar = s.sidecar(&[]);
    s.wait_until_ready();

    let list = json!([{"name": "v", "value": "2"}, {"name": "profiling", "value": "false"}, {"name": "cloud-provider", "value": "external"}]);
    s.repo.write_objects("cluster.yaml", &new);
    s.repo.set(
        "KubeadmControlPlane",
        &plane,
        "spec.kubeadmConfigSpec.clusterConfiguration.apiServer.extraArgs",
        list.clone(),
    );
    s.repo.set(
        "KubeadmConfigTemplate",
        &workers,
        "spec.template.spec.joinConfiguration.nodeRegistration.kubeletExtraArgs",
        list,
    );
    assert_eq!(s.planned(&["--base", "HEAD"]), Effect::nothing());
    s.commit_as_planned("Rewrite it in v1beta2", Effect::nothing());

    // It is the second apply of the list that makes upstream roll.
    sidecar.kill();
    let _sidecar = s.sidecar(&[]);
    for round in ["second", "third"] {
        s.repo.edit("KubeadmControlPlane", &plane, |plane| plane.set_label("apply", round));
        s.repo.edit("KubeadmConfigTemplate", &workers, |template| template.set_label("apply", round));
        s.commit_as_planned("Apply it again", Effect::nothing());
    }
    s.wait_until_settled();
    assert_eq!(s.machines().len(), 2);
}

#[test]
fn an_autoscaled_pool_keeps_its_size() {
    let s = Scenario::new("autoscale");
    let workers = s.named("workers");
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().pool("workers", 2).build());
    s.repo.commit("Add a cluster");
    let _sidecar = s.sidecar(&[]);
    s.wait_until_ready();

    s.repo.edit("MachineDeployment", &workers, |pool| {
        pool.remove("spec.replicas");
        pool.set_annotation("cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size", "1");
        pool.set_annotation("cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size", "5");
    });
    s.commit_as_planned("Hand the pool to the autoscaler", Effect::nothing());
    assert_eq!(s.get("MachineDeployment", &workers).int("spec.replicas"), Some(2));

    s.kubectl(&["scale", "machinedeployment", &workers, "--replicas=1"]).succeeds();
    s.wait_until_settled();
    s.repo.set("MachineDeployment", &workers, "spec.replicas", 3);
    s.repo.set("AWSMachineTemplate", &workers, IMAGE, IMAGES[1]);
    s.commit_as_planned("Change its image, and state a size", Effect::replaces(&[(&workers, 1)]));
    assert_eq!(s.get("MachineDeployment", &workers).int("spec.replicas"), Some(1));
}
