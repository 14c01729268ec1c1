//! Keeping Flux, Argo CD and Helm from deleting objects that have left their view.

use capx_manifest::Object;
use serde_json::{Value, json};

const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const ARGO_COMPARE: &str = "argocd.argoproj.io/compare-options";
pub const ARGO_TRACKING: &str = "argocd.argoproj.io/tracking-id";
pub const FLUX_LABELS: [&str; 2] = ["kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace"];
const HELM_ANNOTATIONS: [&str; 2] = ["meta.helm.sh/release-name", "meta.helm.sh/release-namespace"];

/// The annotations that no engine prunes past, keeping the object's other Argo CD options.
pub fn annotations(object: &Object) -> [(&'static str, String); 4] {
    let merged = |key: &str, added: &[&str]| {
        let name = |option: &str| option.split('=').next().unwrap_or_default().to_owned();
        let stated = object.annotation(key).unwrap_or_default().split(',').map(str::trim);
        let others = stated.filter(|option| !option.is_empty() && !added.iter().any(|own| name(own) == name(option)));
        others.chain(added.iter().copied()).collect::<Vec<_>>().join(",")
    };
    [
        ("kustomize.toolkit.fluxcd.io/prune", "disabled".into()),
        (ARGO_OPTIONS, merged(ARGO_OPTIONS, &["Prune=false", "Delete=false"])),
        (ARGO_COMPARE, merged(ARGO_COMPARE, &["IgnoreExtraneous"])),
        ("helm.sh/resource-policy", "keep".into()),
    ]
}

pub fn mark(object: &mut Object) {
    annotations(object).into_iter().for_each(|(key, value)| object.set_annotation(key, value));
}

/// The merge patch that protects a live object, unless it is protected already.
pub fn patch(live: &Object) -> Option<Value> {
    let missing = annotations(live).into_iter().filter(|(key, value)| live.annotation(key) != Some(value));
    let missing: serde_json::Map<String, Value> = missing.map(|(key, value)| (key.to_owned(), value.into())).collect();
    (!missing.is_empty()).then(|| json!({"metadata": {"annotations": missing}}))
}

/// Whether an engine counts the object as its own.
pub fn is_tracked(live: &Object) -> bool {
    [FLUX_LABELS[0], "app.kubernetes.io/instance", "argocd.argoproj.io/instance"]
        .iter()
        .any(|key| live.label(key).is_some())
        || [ARGO_TRACKING, HELM_ANNOTATIONS[0]].iter().any(|key| live.annotation(key).is_some())
}

/// Takes an engine's own marks off a manifest: on a child they would make the engine prune it.
pub fn strip_tracking(manifest: &mut Object) {
    HELM_ANNOTATIONS.iter().chain([&ARGO_TRACKING]).for_each(|key| drop(manifest.remove_annotation(key)));
    if let Some(Value::Object(labels)) = manifest.get_mut("metadata.labels") {
        labels.retain(|key, _| !FLUX_LABELS.contains(&key.as_str()));
    }
}

/// Keeps a live object's protection in its next manifest, so that Git's own Argo CD options do not undo it.
pub fn carry(manifest: &mut Object, live: &Object) {
    for (key, value) in annotations(manifest) {
        if is_tracked(live) && manifest.annotation(key).is_some() {
            manifest.set_annotation(key, value);
        }
    }
}
