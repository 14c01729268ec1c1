//! The Kustomizations that apply the artifact, or are about to. Their own edits cannot reach inside a ClusterRollout.

use std::collections::{BTreeMap, BTreeSet};

use capx_controller::Resource;
use capx_controller::backoff::Backoff;
use capx_manifest::{Key, Object};
use capx_source::clean_path;
use futures::StreamExt;
use kube::api::DynamicObject;
use kube::runtime::watcher::{self, Event};
use regex::Regex;
use serde_json::{Value, json};

use super::inventory::Inventory;
use crate::flux::Reference;

const EDITS: [&str; 5] = ["patches", "images", "components", "namePrefix", "nameSuffix"];

#[derive(Clone, PartialEq)]
pub enum Kustomizations {
    Unlisted,
    /// With no field but what is read here.
    Listed(BTreeMap<Key, Object>),
}

pub fn resource() -> Resource {
    Resource::new("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "kustomizations", true)
}

/// Tells `seen` of them at first and after each change. It ends if it may not list them.
pub async fn watch(client: &kube::Client, namespace: Option<&str>, mut seen: impl FnMut(Kustomizations)) {
    let resource = resource().to_kube();
    let api: kube::Api<DynamicObject> = match namespace {
        Some(namespace) => kube::Api::namespaced_with(client.clone(), namespace, &resource),
        None => kube::Api::all_with(client.clone(), &resource),
    };
    let (mut all, mut failures) = (BTreeMap::new(), 0_u32);
    let mut events = watcher::watcher(api, watcher::Config::default()).boxed();
    while let Some(event) = events.next().await {
        let is_listing = matches!(event, Ok(Event::Init | Event::InitApply(_)));
        match event {
            Ok(Event::Init) => all.clear(),
            Ok(Event::InitDone) => failures = 0,
            Ok(Event::InitApply(object) | Event::Apply(object)) => {
                let object = trimmed(&object);
                // Most events are of a status.
                if all.insert(object.key(), object.clone()) == Some(object) {
                    continue;
                }
            }
            Ok(Event::Delete(object)) => drop(all.remove(&trimmed(&object).key())),
            Err(watcher::Error::InitialListFailed(kube::Error::Api(status))) if [403, 404].contains(&status.code) => {
                tracing::warn!("cannot tell whether a Kustomization patches wrapped objects: {}", status.message);
                return seen(Kustomizations::Unlisted);
            }
            Err(_) => {
                failures = failures.saturating_add(1);
                tokio::time::sleep(Backoff::SERVER.pause(failures)).await;
                continue;
            }
        }
        if !is_listing {
            seen(Kustomizations::Listed(all.clone()));
        }
    }
}

fn trimmed(object: &DynamicObject) -> Object {
    let spec: Value =
        EDITS.iter().chain(&["path", "sourceRef"]).map(|field| (*field, object.data["spec"][field].clone())).collect();
    let metadata = json!({"name": object.metadata.name, "namespace": object.metadata.namespace});
    Object(json!({"kind": "Kustomization", "metadata": metadata, "spec": spec}))
}

/// Why the archive must not be published. `sources` are the artifact and what it is made from.
pub fn objection(all: &Kustomizations, sources: &[&Reference], path: &str, inventory: &Inventory) -> Option<String> {
    let Kustomizations::Listed(all) = all else { return None };
    let applies_it = |editor: &&Object| sources.iter().any(|source| applies(editor, source, path));
    all.values().filter(applies_it).filter(|_| !inventory.wrapped.is_empty()).find_map(|editor| {
        let field = missed_edit(editor, inventory)?;
        Some(format!(
            "spec.{field} of {} would miss the objects inside ClusterRollouts; move it into a kustomization.yaml in {path}",
            editor.key()
        ))
    })
}

/// Whether the move to capx may be unfinished, so that Flux still makes clusters' objects itself.
pub fn may_apply_unwrapped(all: &Kustomizations, source: Option<&Reference>, artifact: &Reference, path: &str) -> bool {
    let Kustomizations::Listed(all) = all else { return true };
    let has_moved = all.values().any(|it| names(it, artifact));
    all.values().any(|it| !has_moved || source.is_some_and(|source| applies(it, source, path)))
}

fn names(kustomization: &Object, source: &Reference) -> bool {
    let stated = |field: &str| kustomization.0["spec"]["sourceRef"][field].as_str();
    (stated("kind"), stated("name")) == (Some(source.kind()), Some(&source.name))
        && stated("namespace").unwrap_or(kustomization.namespace()) == source.namespace
}

fn applies(kustomization: &Object, source: &Reference, path: &str) -> bool {
    let within = |path: &str| clean_path(path.trim_start_matches('/').as_ref());
    names(kustomization, source) && within(kustomization.str("spec.path").unwrap_or_default()) == within(path)
}

fn missed_edit(editor: &Object, inventory: &Inventory) -> Option<&'static str> {
    let is_wrapped_image =
        |it: &Value| it["name"].as_str().is_some_and(|name| inventory.images.iter().any(|it| it.starts_with(name)));
    EDITS.into_iter().find(|field| match (*field, &editor.0["spec"][field]) {
        ("patches", Value::Array(patches)) => patches.iter().any(|patch| may_patch(patch, &inventory.wrapped)),
        ("images", Value::Array(images)) => images.iter().any(is_wrapped_image),
        (_, Value::Array(components)) => !components.is_empty(),
        (_, affix) => affix.as_str().is_some_and(|it| !it.is_empty()),
    })
}

/// A target's fields are patterns. A patch without one names its own object.
fn may_patch(patch: &Value, keys: &BTreeSet<Key>) -> bool {
    let Some(target) = patch.get("target") else {
        let own = capx_manifest::read("", patch["patch"].as_str().unwrap_or_default().as_bytes()).unwrap_or_default();
        return own
            .iter()
            .any(|it| keys.iter().any(|key| it.object.is(&key.group, &key.kind) && it.object.name() == key.name));
    };
    let patterns = ["group", "kind", "name"]
        .map(|field| target[field].as_str().filter(|it| !it.is_empty()).map(|it| Regex::new(&format!("^(?:{it})$"))));
    keys.iter().any(|key| {
        let mut stated = patterns.iter().zip([&key.group, &key.kind, &key.name]);
        stated.all(|(pattern, value)| pattern.as_ref().is_none_or(|it| it.as_ref().is_ok_and(|it| it.is_match(value))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_edit_that_would_have_reached_a_wrapped_object_is_refused() {
        let pool = Key::new("cluster.x-k8s.io", "MachineDeployment", "", "eu-workers");
        let inventory =
            Inventory { wrapped: [pool].into(), images: ["vip:1".to_owned()].into(), ..Inventory::default() };
        let artifact = Reference::external_artifact("flux-system/wrapped").unwrap();
        let own_patch = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: eu-workers}}";
        for (edit, is_refused) in [
            (json!({"patches": [{"target": {"kind": "MachineDeployment", "name": ".*-workers"}}]}), true),
            (json!({"patches": [{"target": {"labelSelector": "a=b"}}]}), true),
            (json!({"patches": [{"patch": own_patch}]}), true),
            (json!({"patches": [{"target": {"kind": "Deployment"}}]}), false),
            (json!({"images": [{"name": "vip"}]}), true),
            (json!({"images": [{"name": "cni"}]}), false),
            (json!({"components": ["../a"]}), true),
            (json!({"namePrefix": "a-"}), true),
            (json!({"namePrefix": "a-", "path": "./apps"}), false),
            (json!({"namePrefix": "a-", "sourceRef": {"name": "other"}}), false),
        ] {
            let spec = json!({"path": "./clusters/", "sourceRef": {"kind": "ExternalArtifact", "name": "wrapped"}});
            let mut editor =
                Object(json!({"kind": "Kustomization", "metadata": {"name": "a", "namespace": "flux-system"}}));
            editor.set("spec", spec);
            edit.as_object()
                .unwrap()
                .iter()
                .for_each(|(field, value)| editor.set(&format!("spec.{field}"), value.clone()));
            let found = objection(
                &Kustomizations::Listed([(editor.key(), editor)].into()),
                &[&artifact],
                "clusters",
                &inventory,
            );
            assert_eq!(found.is_some(), is_refused, "{edit}");
        }
    }

    #[test]
    fn the_move_is_over_once_the_artifact_is_applied_in_place_of_its_source() {
        let artifact = Reference::external_artifact("flux-system/wrapped").unwrap();
        let source: Reference = "GitRepository/flux-system/fleet".parse().unwrap();
        let moved = ("ExternalArtifact", "wrapped", "clusters");
        for (stated, expected) in [
            (vec![], false),
            (vec![moved], false),
            (vec![moved, ("GitRepository", "fleet", "apps")], false),
            (vec![moved, ("GitRepository", "fleet", "./clusters")], true),
            (vec![("GitRepository", "another", "any")], true),
        ] {
            let all = stated.iter().enumerate().map(|(index, (kind, name, path))| {
                let metadata = json!({"name": index.to_string(), "namespace": "flux-system"});
                let spec = json!({"path": path, "sourceRef": {"kind": kind, "name": name}});
                Object(json!({"metadata": metadata, "spec": spec}))
            });
            let all = Kustomizations::Listed(all.map(|it| (it.key(), it)).collect());
            assert_eq!(may_apply_unwrapped(&all, Some(&source), &artifact, "clusters"), expected, "{stated:?}");
        }
        assert!(may_apply_unwrapped(&Kustomizations::Unlisted, Some(&source), &artifact, "clusters"));
    }
}
