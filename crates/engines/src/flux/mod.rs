//! Flux's units, as kustomize-controller and helm-controller build them.

mod helm_release;
mod kustomization;

use std::path::Path;
use std::rc::Rc;

use capx_manifest::Object;
use capx_source::{Checkout, display_url};
use serde_json::{Value, json};

use crate::lookup::Wanted;
use crate::opaque::{Obstacle, Opaque};
use crate::ownership::{Revision, Source, is_here};
use crate::side::Side;
use crate::unit::{Definition, text};
pub use helm_release::helm_release;
pub use kustomization::{append, kustomization, post_build_values, set_image};

pub const KUSTOMIZATION: &str = "Kustomization";
pub const RELEASE: &str = "HelmRelease";
/// The Flux Operator's stand-in for the `flux-system` source and Kustomization.
pub const INSTANCE: &str = "FluxInstance";
pub const SOURCE_GROUP: &str = "source.toolkit.fluxcd.io";
pub const SOURCES_OF_FILES: [&str; 2] = ["GitRepository", "Bucket"];

pub fn is_unit(object: &Object) -> bool {
    object.is("kustomize.toolkit.fluxcd.io", KUSTOMIZATION)
        || object.is("helm.toolkit.fluxcd.io", RELEASE)
        || object.is("fluxcd.controlplane.io", INSTANCE) && object.get("spec.sync").is_some()
}

/// The directory that a Kustomization applies.
pub fn stated_path(object: &Object) -> Option<&str> {
    let path = object.str("spec.path").or(object.str("spec.sync.path")).unwrap_or_default();
    (is_unit(object) && object.kind() != RELEASE).then_some(path)
}

fn remote_cluster(object: &Object) -> Option<String> {
    object.str("spec.kubeConfig.secretRef.name").or(object.str("spec.kubeConfig.configMapRef.name")).map(str::to_owned)
}

/// A source object, as far as it decides which files a unit gets.
struct Origin {
    wanted: Wanted,
    spec: Value,
}

impl Origin {
    fn of(side: &Side<'_>, definition: &Definition, reference: &Value) -> Self {
        let wanted = Wanted::by(definition, reference);
        let found = side.find(definition, &wanted).map(|it| it.object.0["spec"].clone()).unwrap_or_default();
        let decisive = ["url", "ref", "ignore", "include", "bucketName", "chart", "version", "sourceRef"];
        Self { wanted, spec: decisive.into_iter().map(|field| (field, found[field].clone())).collect() }
    }

    fn revision(&self) -> Revision<'_> {
        let stated = |field: &str| text(&self.spec["ref"][field]);
        let is_git = self.wanted.kind == SOURCES_OF_FILES[0];
        let tag = stated("name").and_then(|name| name.strip_prefix("refs/tags/")).or(stated("tag"));
        match stated("commit").or(tag) {
            _ if stated("semver").or(stated("digest")).is_some() && stated("commit").is_none() => Revision::Floating,
            // An artifact is taken to be pushed from the checkout.
            Some(pinned) if is_git => Revision::Pinned(pinned),
            other => Revision::Branch(other.or(stated("name")).or(stated("branch")).unwrap_or_default()),
        }
    }

    /// The checkout that holds `path`, and what tells when the unit moves to another branch.
    fn files(&self, side: &Side<'_>, definition: &Definition, path: &Path) -> Option<(Rc<Checkout>, Vec<Opaque>)> {
        let source = Source { url: text(&self.spec["url"]), name: &self.wanted.name, revision: self.revision() };
        let checkout = side.ownership.checkout(&source, is_here(&definition.checkout, path), &definition.checkout)?;
        let branch = if let Revision::Branch(name) = source.revision { Some(json!(name)) } else { None };
        Some((checkout, Vec::from_iter(branch.map(|name| Obstacle::Branch.with(&name)))))
    }

    fn shown(&self) -> String {
        text(&self.spec["url"]).map_or_else(|| self.wanted.to_string(), display_url)
    }
}

/// A unit's `spec` without what only says when and how carefully it is applied.
fn decisive_spec(object: &Object) -> Value {
    const TIMING: [&str; 16] = [
        "interval",
        "retryInterval",
        "timeout",
        "dependsOn",
        "wait",
        "healthChecks",
        "healthCheckExprs",
        "suspend",
        "prune",
        "install",
        "upgrade",
        "rollback",
        "uninstall",
        "test",
        "maxHistory",
        "driftDetection",
    ];
    let mut spec = Object(object.0["spec"].clone());
    TIMING.into_iter().chain(["chart.spec.interval"]).for_each(|field| drop(spec.remove(field)));
    spec.0
}
