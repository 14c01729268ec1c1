//! The sidecar beside Flux's real kustomize-controller. `ArtifactServer` stands in for source-controller.

mod artifacts;
mod building;
mod change_control;
mod features;
mod migration;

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
fn kustomization(s: &Scenario, kind: &str, name: &str) -> Object {
    let mut kustomization = parse_yaml(include_str!("../../../deploy/flux/fleet.yaml")).unwrap().pop().unwrap();
    kustomization.set("metadata.namespace", s.name.as_str());
    kustomization.set("spec.sourceRef", json!({"kind": kind, "name": name}));
    kustomization.set("spec.path", "./");
    kustomization.set("spec.interval", "3s");
    kustomization.set("spec.wait", kind == "ExternalArtifact");
    kustomization.set("spec.postBuild", json!({"substitute": {"name": s.name, "team": "blue"}}));
    kustomization
}

fn point_kustomization(s: &Scenario, kind: &str, name: &str) {
    s.api().apply("operator", &kustomization(s, kind, name)).unwrap();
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

/// A cluster whose infrastructure never comes, so that it gets no machines.
fn idle_cluster(s: &Scenario) -> Vec<Object> {
    let mut objects = s.plain_cluster().pool("workers", 0).build();
    let infrastructure = objects.iter_mut().filter(|object| object.kind() == "AWSCluster");
    infrastructure.for_each(|object| object.set_annotation("cluster.x-k8s.io/managed-by", "nobody"));
    objects
}
