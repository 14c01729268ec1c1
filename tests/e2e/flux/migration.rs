//! Moving clusters from a pruning Kustomization to capx, and back.

use std::collections::BTreeSet;

use super::*;

/// The UID of each Cluster API object that Git could state.
fn identities(s: &Scenario) -> BTreeSet<String> {
    let kinds = ["Cluster", "AWSCluster", "KubeadmControlPlane", "MachineDeployment"];
    let objects = kinds.iter().chain(&["AWSMachineTemplate", "KubeadmConfigTemplate"]).flat_map(|kind| s.list(kind));
    objects.filter(|it| !it.is_deleting()).map(|it| format!("{} {:?}", it.key(), it.uid())).collect()
}

#[test]
fn nothing_is_published_until_live_objects_are_protected_whatever_flux_named_them() {
    let s = Scenario::new("fluxguard");
    let (sources, _flux) = (Sources::start(&s), Flux::start(s.server(), &s.name).unwrap());
    let (workers, commands) = (s.named("workers"), "spec.template.spec.preKubeadmCommands");
    s.repo.write_objects("cluster.yaml", &idle_cluster(&s));
    s.repo.edit("KubeadmConfigTemplate", &workers, |template| {
        template.set_annotation("kustomize.toolkit.fluxcd.io/substitute", "disabled");
        template.set(commands, json!(["echo ${HOME} $$"]));
    });
    s.repo.edit("Cluster", &s.name, |cluster| {
        cluster.set("metadata.labels", json!({"team": "${team}", "capx": "in"}));
    });
    s.repo.set("MachineDeployment", &workers, "metadata.name", "${name}-pool");
    point_kustomization(&s, "GitRepository", SOURCE);
    wait_until_applied(&s, &sources.commit("GitRepository", "Add a cluster"));
    let before = identities(&s);

    let policy = refuse_protection(&s);
    let _sidecar = publisher(&s, &free_address(), &["--selector", "capx=in"]);
    wait_for_error(&s, "cannot protect");
    assert_eq!(s.find("ExternalArtifact", WRAPPED), None);
    s.api().delete("ValidatingAdmissionPolicyBinding", "", &policy).unwrap();
    s.api().delete("ValidatingAdmissionPolicy", "", &policy).unwrap();
    let first = published(&s, "revision");
    for (kind, name) in
        [("Cluster", &s.name), ("MachineDeployment", &s.named("pool")), ("AWSMachineTemplate", &workers)]
    {
        assert_eq!(s.get(kind, name).annotation(PRUNE), Some("disabled"), "{kind}");
    }

    point_kustomization(&s, "ExternalArtifact", WRAPPED);
    let rollout = eventually("Flux to apply the rollout", PATIENCE, || s.find("ClusterRollout", &s.name));
    let held = |kind: &str| Object(rollout.items("spec.objects").iter().find(|it| it["kind"] == kind).unwrap().clone());
    assert_eq!(held("Cluster").label("team"), Some("blue"));
    assert_eq!(held("KubeadmConfigTemplate").items(commands), ["echo ${HOME} $$"]);
    eventually("adoption", PATIENCE, || s.get("Cluster", &s.name).annotation("capx.dev/source").is_some());
    assert_eq!(identities(&s), before);

    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_label("capx", "out"));
    sources.commit("GitRepository", "Deselect it");
    wait_for_error(&s, "kubectl capx release");
    assert_eq!(s.get("ExternalArtifact", WRAPPED).str("status.artifact.revision"), Some(&*first));
}

/// Makes the API server refuse to mark the scenario's Cluster, and gives the policy's name.
fn refuse_protection(s: &Scenario) -> String {
    let object = |kind: &str, spec| {
        Object(
            json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": s.name}, "spec": spec}),
        )
    };
    let rule = json!({"apiGroups": ["cluster.x-k8s.io"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["clusters"]});
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": s.name}});
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
        "validations": [{"expression": format!("!has(object.metadata.annotations) || !('{PRUNE}' in object.metadata.annotations)")}],
    });
    s.api().create(&object("ValidatingAdmissionPolicy", policy)).unwrap();
    let binding = json!({"policyName": s.name, "validationActions": ["Deny"]});
    s.api().create(&object("ValidatingAdmissionPolicyBinding", binding)).unwrap();
    let mark = ["annotate", "cluster", &s.name, &format!("{PRUNE}=disabled"), "--dry-run=server"];
    eventually("the policy to take effect", PATIENCE, || s.kubectl(&mark).contains("denied"));
    s.name.clone()
}

#[test]
fn a_running_cluster_moves_from_flux_to_capx_and_back() {
    let s = Scenario::new("fluxmove");
    let (sources, _flux) = (Sources::start(&s), Flux::start(s.server(), &s.name).unwrap());
    let (plane, workers) = (s.named("control-plane"), s.named("workers"));
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().bastion().build());
    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_annotation("capx.dev/allow-delete", "true"));
    point_kustomization(&s, "GitRepository", SOURCE);
    wait_until_applied(&s, &sources.commit("GitRepository", "Add a cluster"));
    s.wait_until_settled();
    let living = || s.list("Machine").iter().map(|it| (it.name().to_owned(), it.is_deleting())).collect::<Vec<_>>();
    let before = (identities(&s), living());

    let sidecar = publisher(&s, &free_address(), &[]);
    let revision = published(&s, "revision");
    point_kustomization(&s, "ExternalArtifact", WRAPPED);
    wait_until_applied(&s, &revision);
    s.rollout_in(&s.name, "Ready").unwrap();
    assert_eq!((identities(&s), living()), before);

    s.repo.set("AWSCluster", &s.name, "spec.bastion.ami", IMAGES[1]);
    s.repo.set("KubeadmControlPlane", &plane, "spec.version", "v1.34.1");
    s.repo.set("MachineDeployment", &workers, "spec.template.spec.version", "v1.34.1");
    s.repo.set("AWSMachineTemplate", &workers, "spec.template.spec.ami.id", IMAGES[1]);
    s.as_planned(Effect { bastions_recreated: 1, ..Effect::replaces(&[(&plane, 1), (&workers, 1)]) }, || {
        sources.commit("GitRepository", "Upgrade, with a new bastion");
        let revision = published(&s, "revision");
        // A health wait keeps Flux from applying, so a second Kustomization without one does that all the time.
        let mut eager = s.get("Kustomization", SOURCE);
        eager.set("metadata", json!({"name": "eager", "namespace": s.name}));
        eager.set("spec.wait", false);
        eager.set("spec.prune", false);
        s.api().create(&eager).unwrap();
        wait_until_applied(&s, &revision);
        let machines = s.list("Machine");
        assert_eq!(
            machines.iter().map(|machine| machine.str("spec.version")).collect::<Vec<_>>(),
            [Some("v1.34.1"); 2]
        );
    });
    let bastions = s.bastions();
    let bastions: Vec<_> = bastions.iter().map(|it| (it.image.as_str(), it.is_running())).collect();
    assert_eq!(bastions, [(IMAGES[0], false), (IMAGES[1], true)]);
    s.api().delete("Kustomization", &s.name, "eager").unwrap();
    eventually("one Kustomization", PATIENCE, || s.find("Kustomization", "eager").is_none());
    let owner = || s.get("ClusterRollout", &s.name).label("kustomize.toolkit.fluxcd.io/name") == Some(SOURCE);
    eventually("it to own the rollout again", PATIENCE, owner);

    // Flux would wait for the suspended rollout until its timeout, and apply nothing meanwhile.
    let impatient = s.api().patch("Kustomization", &s.name, SOURCE, json!({"spec": {"wait": false}})).unwrap();
    let is_seen =
        || s.get("Kustomization", SOURCE).int("status.observedGeneration") == impatient.int("metadata.generation");
    eventually("Flux to stop waiting", PATIENCE, is_seen);
    s.repo.write("cluster.yaml", s.capx(&["release", &s.name]).succeeds().stdout);
    let stated: BTreeSet<String> = s.repo.objects().iter().map(|object| object.key().to_string()).collect();
    let in_use = || identities(&s).into_iter().filter(|it| stated.iter().any(|key| it.starts_with(&format!("{key} "))));
    let before = (in_use().collect::<Vec<_>>(), living());
    assert_eq!(before.0.len(), 7);
    let revision = sources.commit("GitRepository", "Go back to plain Flux");
    point_kustomization(&s, "GitRepository", SOURCE);
    wait_until_applied(&s, &revision);
    eventually("Flux to prune the rollout", PATIENCE, || s.find("ClusterRollout", &s.name).is_none());
    sidecar.kill();
    s.capx(&["release", &s.name, "--finish"]).succeeds();
    wait_until_applied(&s, &sources.commit("GitRepository", "Apply once more"));
    s.wait_until_settled();
    assert_eq!((in_use().collect::<Vec<_>>(), living()), before);
    assert_eq!((s.machines().len(), s.bastions().len()), (4, 2));
}

#[test]
fn each_commit_protects_all_objects_until_flux_has_moved_and_then_only_new_ones() {
    // No Flux runs, so no ClusterRollout comes, and only publishing lists or protects anything.
    let s = Scenario::bare("fluxlater", &[Crds::ClusterApi]);
    let sources = Sources::start(&s);
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "kustomizations.kustomize.toolkit.fluxcd.io"},
        "spec": {
            "group": "kustomize.toolkit.fluxcd.io",
            "scope": "Namespaced",
            "names": {"kind": "Kustomization", "plural": "kustomizations"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    s.api().create(&Object(definition)).unwrap();
    eventually("the new kind", PATIENCE, || s.api().serves("Kustomization").unwrap());
    let cluster = |name: &str, label: (&str, &str)| {
        let metadata = json!({"name": name, "namespace": s.name, "labels": {label.0: label.1}});
        let api_version = "cluster.x-k8s.io/v1beta2";
        Object(json!({"apiVersion": api_version, "kind": "Cluster", "metadata": metadata, "spec": {"paused": true}}))
    };
    let make_as_flux =
        |name: &str| s.api().create(&cluster(name, ("kustomize.toolkit.fluxcd.io/name", SOURCE))).unwrap();
    let commit = |name: &str, step: &str| {
        s.repo.write_objects(&format!("{name}.yaml"), &[cluster(name, ("step", step))]);
        sources.commit("GitRepository", step);
        published(&s, "revision");
    };
    point_kustomization(&s, "GitRepository", SOURCE);
    let _sidecar = publisher(&s, &free_address(), &[]);
    commit("late", "first");
    make_as_flux("late");
    commit("late", "second");
    assert_eq!(s.get("Cluster", "late").annotation(PRUNE), Some("disabled"));

    point_kustomization(&s, "ExternalArtifact", WRAPPED);
    let lists = || s.requests().iter().filter(|it| it.verb == "list" && it.resource == "clusters").count();
    let mut steps = 0;
    eventually("a commit that lists nothing", PATIENCE, || {
        let before = lists();
        steps += 1;
        commit("late", &format!("moved-{steps}"));
        lists() == before
    });
    assert!(steps > 1, "the first commit after the move must look at all objects once more");

    // As one does that another Kustomization applied until it moved into the path.
    make_as_flux("other");
    commit("other", "first");
    assert_eq!(s.get("Cluster", "other").annotation(PRUNE), Some("disabled"));
}
