//! The plan of a ClusterClass: a hash-named copy for the Clusters that capx manages, then the class under its own name.

use std::sync::Arc;

use capx_manifest::{Key, Object};
use serde_json::Value;

use super::draft::Draft;
use super::{class_effect, cluster, templates};
use crate::model::machine_group::RolloutMark;
use crate::model::observed::Selector;
use crate::model::refs::{self, Reference, Target};
use crate::model::step::{Step, StepKind, StepStatus, Wait};
use crate::model::{capi, copies, keys, rollout};

pub fn plan(draft: &mut Draft<'_>, class: &Object) {
    cluster::check_references(draft);
    cluster::sync_fixed_templates(draft);
    let key = draft.rollout.key_of(class);
    let hash = copies::class_hash(class, &draft.rollout.spec.objects);
    let copy_key = key.named(&copies::copy_name(capi::CLASS, &key.name, &hash));
    let live_copy = draft.observed.get(&copy_key, Some(class.api_version()));
    let family = family(draft, &key, &copy_key);

    let mut manifest = draft.manifest(class);
    for reference in refs::references(class, &key.namespace).iter().filter(|it| it.target == Target::Template) {
        let Some(stated) = draft.stated(&reference.key) else { continue };
        let choice = templates::choose(draft, stated.clone(), &in_use(&family, reference), None);
        reference.point_at(&mut manifest, &choice.key.name);
        templates::sync(draft, &choice, true);
    }
    let mut copy = copies::stamped(&manifest, &copy_key.name, &hash);
    if let Some(patches) = copy.get_mut("spec.patches") {
        pin_class_name(patches, &key.name);
    }
    draft.sync(copy, live_copy.as_ref());
    if let Some(live) = live_copy.as_ref().filter(|live| capi::is_observed(live) != Some(true)) {
        let said =
            ["VariablesReady", "RefVersionsUpToDate"].iter().find_map(|kind| capi::condition(live, kind)?.message());
        let status = draft
            .status_since(capi::created(live), said.unwrap_or_else(|| "Cluster API has not yet reconciled it".into()));
        draft.steps.push(Step::new(StepKind::Settle, copy_key.clone(), status));
    }
    sync_original(draft, manifest, &family, &copy_key);
}

/// The class under its own name and its copies: the present copy first, then those in use, the newest first.
fn family(draft: &Draft<'_>, key: &Key, copy: &Key) -> Vec<Arc<Object>> {
    let mut family = draft.observed.select(capi::CORE, capi::CLASS, &Selector::Namespace(key.namespace.clone()));
    family.retain(|class| copies::source_name(class) == key.name);
    family.sort_by_cached_key(|class| {
        let is_copy = class.annotation(keys::SPEC_HASH).is_some();
        (class.name() != copy.name, !is_copy, std::cmp::Reverse(capi::created(class)))
    });
    family
}

/// A reused template keeps its defaults and generated values, which a new copy would change for every machine.
fn in_use(family: &[Arc<Object>], reference: &Reference) -> Vec<Key> {
    let mut all: Vec<Reference> = family.iter().flat_map(|class| refs::references(class, class.namespace())).collect();
    all.sort_by_key(|other| other.slot != reference.slot);
    let mut keys: Vec<Key> = all.into_iter().map(|other| other.key).collect();
    keys.dedup();
    keys
}

/// Patches can read their class's name. They get the name in Git, or every new copy would change their result.
pub fn pin_class_name(value: &mut Value, name: &str) {
    const VARIABLES: [&str; 2] = ["builtin.cluster.topology.classRef.name", "builtin.cluster.topology.class"];
    match value {
        Value::Object(map) => {
            if map.get("valueFrom").is_some_and(|from| VARIABLES.iter().any(|variable| from["variable"] == *variable)) {
                map.remove("valueFrom");
                map.insert("value".into(), name.into());
            }
            for (key, child) in map {
                match child {
                    Value::String(text) if key == "template" || key == "enabledIf" => {
                        VARIABLES.iter().for_each(|variable| *text = replace_variable(text, variable, name));
                    }
                    _ => pin_class_name(child, name),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| pin_class_name(item, name)),
        _ => {}
    }
}

fn replace_variable(template: &str, variable: &str, name: &str) -> String {
    let access = format!(".{variable}");
    let mut parts = template.split(&access);
    let mut result = parts.next().unwrap_or_default().to_owned();
    for rest in parts {
        if rest.starts_with(char::is_alphanumeric) {
            result.push_str(&access);
        } else {
            result = format!("{}\"{name}\"", result.strip_suffix('$').unwrap_or(&result));
        }
        result.push_str(rest);
    }
    result
}

/// The class under its Git name reaches its Clusters at once and in no order, so it follows the managed ones.
fn sync_original(draft: &mut Draft<'_>, manifest: Object, family: &[Arc<Object>], copy: &Key) {
    let live = draft.subject.clone();
    let Some(edit) = draft.edit(manifest, live.as_ref(), |_| {}) else { return };
    let Some(live) = live else { return draft.write(edit, Vec::new()) };
    let changes = edit.changes();
    if edit.after.get("spec") == live.get("spec") {
        return draft.write(edit, changes);
    }
    let users = |class: &Object| draft.observed.select(capi::CORE, capi::CLUSTER, &Selector::class(&class.key()));
    let is_managed = |cluster: &Object| {
        let stored = draft.observed.get(&rollout::key_for(&cluster.key()), None);
        stored.is_some_and(|stored| stored.get("spec.classHash").is_some())
    };
    let (mut awaited, mut unmanaged) = (Vec::new(), Vec::new());
    for class in family {
        for cluster in users(class).into_iter().filter(|cluster| !cluster.is_deleting()) {
            let is_finished = class.name() == copy.name && RolloutMark::of(&cluster).is_none();
            if !is_finished && is_managed(&cluster) {
                awaited.push(cluster.name().to_owned());
            } else if class.name() == live.name() {
                unmanaged.push(cluster.name().to_owned());
            }
        }
    }
    let affects_machines = class_effect::moves_templates(&live, &edit.after);
    let wait = if !awaited.is_empty() {
        awaited.truncate(10);
        Some(Wait::Clusters { clusters: awaited })
    } else if affects_machines && !unmanaged.is_empty() && !draft.manages(&live) && !draft.is_resumed() {
        draft.resume_token = Some(draft.rollout.token());
        Some(Wait::Resume)
    } else {
        None
    };
    match wait {
        Some(wait) => draft
            .steps
            .push(Step::new(StepKind::Update, live.key(), StepStatus::Waiting { wait }).with_changes(changes)),
        None => draft.write(edit, changes),
    }
}
