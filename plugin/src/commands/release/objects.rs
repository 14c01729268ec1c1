//! A cluster's objects without capx: as manifests for a plain engine, and as patches of the live ones.

use std::collections::BTreeSet;
use std::sync::Arc;

use capx_manifest::{Key, Object};
use capx_planner::model::machine_group::REPLICAS;
use capx_planner::model::manifest::prepare;
use capx_planner::model::observed::{Observed, Selector};
use capx_planner::model::step::{Step, StepKind};
use capx_planner::model::value::{fields, meaning};
use capx_planner::model::{capi, copies, keys, refs};
use serde_json::{Map, Value, json};

/// Whether the step is an edit that has not fully landed. A cluster that only heals or scales can be released.
pub fn is_unfinished(step: &Step) -> bool {
    !matches!(step.kind, StepKind::Adopt | StepKind::Settle)
}

/// The Cluster, then its class, pools and health checks, and all that they refer to; nothing that a topology made.
pub fn members(cluster: &Key, observed: &dyn Observed) -> Vec<Arc<Object>> {
    let dependents =
        capi::DEPENDENTS.iter().flat_map(|kind| observed.select(capi::CORE, kind, &Selector::cluster(cluster)));
    let mut pending: Vec<Key> = [cluster.clone()].into_iter().chain(dependents.map(|it| it.key())).collect();
    pending.reverse();
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    while let Some(key) = pending.pop() {
        let Some(live) = observed.get(&key, None).filter(|_| seen.insert(key.clone())) else { continue };
        // The topology controller labels the Cluster too.
        if key == *cluster || !capi::is_topology_owned(&live) {
            pending.extend(refs::references(&live, &key.namespace).into_iter().rev().map(|reference| reference.key));
            pending.extend(capi::class_of(&live, &key.namespace));
            found.push(live);
        }
    }
    found
}

/// One manifest for each member that Git states or capx applied. Applying them changes no spec.
pub fn manifests(cluster: &Key, stated: &[&Object], observed: &dyn Observed) -> Vec<Object> {
    let manifest = |live: Arc<Object>| {
        let named =
            |name: &str| stated.iter().copied().find(|it| it.is(live.group(), live.kind()) && it.name() == name);
        let stated = named(live.name()).filter(|_| live.annotation(keys::SOURCE_NAME).is_none());
        let stated = stated.or_else(|| named(copies::source_name(&live)));
        let api_version = stated.map(Object::api_version).or(fields::our_entry(&live)["apiVersion"].as_str())?;
        Some(manifest(stated, observed.get(&live.key(), Some(api_version))?.as_ref()))
    };
    members(cluster, observed).into_iter().filter_map(manifest).collect()
}

/// Git's fields with their live values: another spelling of the same content could roll machines.
fn manifest(stated: Option<&Object>, live: &Object) -> Object {
    let mut manifest = stated.cloned().unwrap_or_else(|| {
        let mut applied = Object(json!({"apiVersion": live.api_version(), "kind": live.kind()}));
        ["metadata.labels", "metadata.annotations"].iter().for_each(|path| fields::withhold(&mut applied, live, path));
        applied
    });
    manifest.set("metadata.name", live.name());
    fields::withhold(&mut manifest, live, "spec");
    if capi::is_autoscaled(live) {
        manifest.remove(REPLICAS);
    }
    let mut manifest = prepare(&manifest, live.namespace());
    // Each object now states its own version.
    manifest.remove_annotation(keys::VERSION);
    if manifest.get("metadata.annotations").is_some_and(meaning::is_empty) {
        manifest.remove("metadata.annotations");
    }
    manifest
}

/// The patch that takes capx's bookkeeping and field ownership off a live object, unless there is none.
///
/// A field that capx still shared would stay when Git drops it.
pub fn unmarking(live: &Object) -> Option<Value> {
    let marks = keys::BOOKKEEPING.into_iter().chain([keys::VERSION]).filter(|key| live.annotation(key).is_some());
    let marks: Map<String, Value> = marks.map(|key| (key.to_owned(), Value::Null)).collect();
    let entries = live.items("metadata.managedFields");
    let mut kept: Vec<Value> = entries.iter().filter(|entry| entry["manager"] != keys::MANAGER).cloned().collect();
    if marks.is_empty() && kept.len() == entries.len() {
        return None;
    }
    // The server ignores an empty list; one empty entry clears it.
    if kept.is_empty() {
        kept.push(json!({}));
    }
    Some(json!({"metadata": {"annotations": marks, "managedFields": kept}}))
}
