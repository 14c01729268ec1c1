//! The sidecar beside Flux's real kustomize-controller. `ArtifactServer` stands in for source-controller.

use std::collections::BTreeSet;

use capx_tests::*;

const SOURCE: &str = "fleet";
const WRAPPED: &str = "wrapped";
const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";

struct Sources<'a> {
    s: &'a Scenario,
    server: ArtifactServer,
}

impl<'a> Sources<'a> {
    fn start(s: &'a Scenario) -> Self {
        Flux::install_source_crds(s.server()).unwrap();
        Self { s, server: ArtifactServer::start(s.api()).unwrap() }
    }

    /// Commits the working tree, makes it the source's artifact, and gives the revision.
    fn commit(&self, kind: &str, message: &str) -> String {
        let revision = format!("main@sha1:{}", self.s.repo.commit(message));
        self.server.publish(kind, &self.s.name, SOURCE, &revision, self.s.repo.archive()).unwrap();
        revision
    }
}

fn publisher(s: &Scenario, address: &str, extra: &[&str]) -> Sidecar {
    let (url, state) = (format!("http://{address}"), s.home().join("state"));
    let source = ["--flux-source", "GitRepository/fleet", "--state-dir", state.to_str().unwrap()];
    let target = ["--publish", WRAPPED, "--publish-url", &url, "--listen", address];
    s.spawn_sidecar(s.sidecar_command(&[&source[..], &target, extra].concat()))
}

fn free_address() -> String {
    format!("127.0.0.1:{}", free_port().unwrap())
}

/// The shipped Kustomization, made to apply again and again.
fn point_kustomization(s: &Scenario, kind: &str, name: &str) {
    let mut kustomization = parse_yaml(include_str!("../../deploy/flux/fleet.yaml")).unwrap().pop().unwrap();
    kustomization.set("metadata.namespace", s.name.as_str());
    kustomization.set("spec.sourceRef", json!({"kind": kind, "name": name}));
    kustomization.set("spec.path", "./");
    kustomization.set("spec.interval", "3s");
    kustomization.set("spec.wait", kind == "ExternalArtifact");
    kustomization.set("spec.postBuild", json!({"substitute": {"name": s.name, "team": "blue"}}));
    s.api().apply("operator", &kustomization).unwrap();
}

/// Flux records a revision as applied only once its health wait has passed.
#[track_caller]
fn wait_until_applied(s: &Scenario, revision: &str) {
    eventually("Flux to apply", PATIENCE, || {
        let status = s.get("Kustomization", SOURCE).0["status"].clone();
        if status["lastAppliedRevision"] == revision { Ok(()) } else { Err(status["conditions"].to_string()) }
    });
}

/// A field of the artifact that was published for HEAD.
#[track_caller]
fn published(s: &Scenario, field: &str) -> String {
    s.wait_for_sync();
    s.get("ExternalArtifact", WRAPPED).0["status"]["artifact"][field].as_str().unwrap().to_owned()
}

#[track_caller]
fn wait_for_error(s: &Scenario, text: &str) {
    eventually(text, PATIENCE, || {
        let record = s.list("RolloutSource").pop().unwrap_or_default();
        if record.str("status.error").is_some_and(|it| it.contains(text)) { Ok(()) } else { Err(record.0) }
    });
}

/// The UID of each Cluster API object that Git could state.
fn identities(s: &Scenario) -> BTreeSet<String> {
    let kinds = ["Cluster", "AWSCluster", "KubeadmControlPlane", "MachineDeployment"];
    let objects = kinds.iter().chain(&["AWSMachineTemplate", "KubeadmConfigTemplate"]).flat_map(|kind| s.list(kind));
    objects.filter(|it| !it.is_deleting()).map(|it| format!("{} {:?}", it.key(), it.uid())).collect()
}

/// A cluster whose infrastructure never comes, so that it gets no machines.
fn idle_cluster(s: &Scenario) -> Vec<Object> {
    let mut objects = s.plain_cluster().pool("workers", 0).build();
    let infrastructure = objects.iter_mut().filter(|object| object.kind() == "AWSCluster");
    infrastructure.for_each(|object| object.set_annotation("cluster.x-k8s.io/managed-by", "nobody"));
    objects
}

#[test]
fn the_sidecar_applies_both_kinds_of_source_and_checks_their_digests() {
    let s = Scenario::new("fluxsource");
    let sources = Sources::start(&s);
    s.repo.write_objects("clusters/cluster.yaml", &idle_cluster(&s));
    s.repo.write("elsewhere.yaml", "kind: [broken");
    for kind in ["GitRepository", "OCIRepository"] {
        let source = format!("{kind}/{}/{SOURCE}", s.name);
        let flags = ["--flux-source", &source, "--path", "clusters", "--source-name", "flux", "--interval", "24h"];
        let _sidecar = s.spawn_sidecar(s.sidecar_command(&flags));
        wait_for_error(&s, &format!("there is no {source}"));

        s.repo.edit("Cluster", &s.name, |cluster| cluster.set_label("source", kind));
        let revision = sources.commit(kind, kind);
        s.wait_for_sync();
        assert_eq!(s.get("ClusterRollout", &s.name).annotation("capx.dev/revision"), Some(&*revision));

        let forged = json!({"artifact": {"revision": "forged", "digest": format!("sha256:{}", "0".repeat(64))}});
        s.api().patch_status(&s.get(kind, SOURCE), forged).unwrap();
        wait_for_error(&s, "digest");
        assert_eq!(s.get("RolloutSource", "flux").str("status.revision"), Some(&*revision));
    }
}

#[test]
fn the_last_good_artifact_is_served_through_errors_and_restarts() {
    let s = Scenario::new("fluxpublish");
    let (sources, address) = (Sources::start(&s), free_address());
    s.repo.write_objects("cluster.yaml", &idle_cluster(&s));
    sources.commit("GitRepository", "Add a cluster");
    let sidecar = publisher(&s, &address, &[]);
    let (first, path) = (published(&s, "revision"), format!("/{}", published(&s, "path")));
    let archive = sidecar.get(&path).unwrap();
    assert_eq!((archive.0, sidecar.get("/artifacts/published").unwrap().0), (200, 404));
    assert!(s.list("ClusterRollout").is_empty());

    s.repo.write("cluster.yaml", format!("# A comment.\n{}", s.repo.read("cluster.yaml")));
    sources.commit("GitRepository", "Add a comment");
    assert_eq!(published(&s, "revision"), first);

    s.repo.remove_file("cluster.yaml");
    s.repo.write("README.md", "Nothing is left.");
    sources.commit("GitRepository", "Remove everything");
    wait_for_error(&s, "Flux would prune everything");
    sidecar.kill();
    let mut sidecar = publisher(&s, &address, &[]);
    sidecar.wait_until_ready();
    assert_eq!(sidecar.get(&path).unwrap(), archive);

    s.repo.revert();
    sources.commit("GitRepository", "Bring it back");
    s.wait_for_sync();
    s.api().delete("ExternalArtifact", &s.name, WRAPPED).unwrap();
    let is_back = |artifact: Object| artifact.str("status.artifact.revision") == Some(&first);
    eventually("the same artifact", PATIENCE, || s.find("ExternalArtifact", WRAPPED).is_some_and(is_back));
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
fn the_shipped_component_makes_the_sidecar_publish_what_the_shipped_kustomization_applies() {
    let s = Scenario::new("fluxdeploy");
    let deploy = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy");
    Run::of(s.command("cp").args(["-R", deploy, "."])).succeeds();
    s.repo.write("kustomization.yaml", "resources: [deploy]\ncomponents: [deploy/flux]\n");
    let built = parse_yaml(&s.kubectl(&["kustomize", "."]).succeeds().stdout).unwrap();
    let deployment = built.iter().find(|object| object.kind() == "Deployment").unwrap();
    let settings = deployment.items("spec.template.spec.containers")[0]["env"].as_array().unwrap();

    let mut command = s.sidecar_command(&[]);
    for setting in settings {
        let [name, value] = ["name", "value"].map(|field| setting[field].as_str().unwrap());
        command.env(name, value.replace("flux-system", &s.name));
    }
    s.repo.git(&["clean", "-dfq"]);
    s.repo.write_objects("clusters/cluster.yaml", &idle_cluster(&s));
    let sources = Sources::start(&s);
    sources.commit("GitRepository", "Add a cluster");
    // Nothing fetches from the URL that it publishes: no kustomize-controller runs here.
    let _sidecar = s.spawn_sidecar(command);
    s.wait_for_sync();
    let kustomization = parse_yaml(include_str!("../../deploy/flux/fleet.yaml")).unwrap().remove(0);
    assert_eq!(s.names("ExternalArtifact"), [kustomization.str("spec.sourceRef.name").unwrap()]);
}
