//! From a field that differs in a patched template back to the user's edit.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::rebase::{Pair, Rebase};
use crate::change::class_copy::pin_class_name;
use crate::intent::class::{BUILTIN, Desired, Evaluation, Operation, Part, Patched, value_at};
use crate::model::go_template::Path;
use crate::model::text::list_names;
use crate::model::value::diff::{self, FieldChange, HIDDEN, diff, is_secret_variable};
use crate::model::value::meaning::template_metadata;
use crate::model::{capi, copies, edit};

/// Gives each change the variable, patch or template that it comes from, and hides what comes from a secret.
pub fn explain(rebase: &Rebase<'_>, pair: &Pair<'_>, templates: [&Patched; 2], changes: &mut [FieldChange]) {
    let sides = [(&rebase.old, templates[0]), (&rebase.new, templates[1])];
    let all =
        sides.map(|(side, it)| side.blueprint.as_ref().map(|class| class.operations(&it.slot)).unwrap_or_default());
    let (kind, variables) = (templates[1].object.kind(), [&pair.old.variables, &pair.new.variables]);
    for change in changes {
        let writing =
            all.each_ref().map(|all| Vec::from_iter(all.iter().filter(|it| edit::overlaps(&it.field(), &change.path))));
        let reads = writing.iter().flatten().flat_map(|operation| operation.reads());
        let reads: BTreeSet<Path> = reads.flat_map(|path| spelt_out(path, variables)).collect();
        let is_secret =
            |path: &Path| variables.iter().any(|it| is_secret_variable(&path.join("."), value_at(it, path)));
        if reads.iter().any(is_secret) {
            [&mut change.old, &mut change.new].into_iter().flatten().for_each(|text| *text = HIDDEN.to_owned());
        }
        let edited = reads.iter().filter(|path| value_at(variables[0], path) != value_at(variables[1], path));
        let (builtin, own): (Vec<&Path>, Vec<&Path>) = edited.partition(|path| path[0] == BUILTIN);
        let is_kept = |it: &Operation<'_>, side: usize| {
            writing[1 - side].iter().any(|other| other.body == it.body && other.condition() == it.condition())
        };
        let patches = (0..2).flat_map(|side| writing[side].iter().filter(move |it| !is_kept(it, side)));
        let sources = [
            named(["variable", "variables"], own.iter().map(|path| path[0].clone())),
            named(["patch", "patches"], patches.map(|it| it.patch_name().to_owned())),
            named(["variable", "variables"], builtin.iter().map(|path| path.join("."))),
        ];
        let source = sources.into_iter().flatten().next();
        change.object =
            Some(source.map_or_else(|| format!("{kind} {}", templates[1].name), |it| format!("{it} → {kind}")));
    }
}

/// A template that takes the dot reads every variable.
fn spelt_out(path: Path, variables: [&Value; 2]) -> Vec<Path> {
    let names = variables.into_iter().filter_map(Value::as_object).flat_map(|all| all.keys());
    if path.is_empty() { names.map(|name| vec![name.clone()]).collect() } else { vec![path] }
}

fn named([one, several]: [&str; 2], names: impl Iterator<Item = String>) -> Option<String> {
    let names = Vec::from_iter(names.collect::<BTreeSet<String>>());
    (!names.is_empty()).then(|| format!("{} {}", if names.len() == 1 { one } else { several }, list_names(&names)))
}

/// The edits of all that an extension is handed, or that a class elsewhere may read.
///
/// With `is_scaling`, sizes and new pools do not count: scaling waits for nothing.
pub fn edited_inputs(rebase: &Rebase<'_>, pairs: &[Pair<'_>], is_scaling: bool) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    for pair in pairs {
        let [old, new] = [&pair.old, &pair.new].map(|side| inputs(side, is_scaling));
        let place = |change: FieldChange| match pair.part {
            Part::Infrastructure => change,
            _ if changes.contains(&change) => change,
            part => FieldChange { object: Some(format!("for {},", part.name())), ..change },
        };
        let own = Vec::from_iter(diff("spec.topology.variables", &old, &new).into_iter().map(place));
        changes.extend(Vec::from_iter(own.into_iter().filter(|change| !changes.contains(change))));
        for (old, new) in pair.old.templates.iter().zip(&pair.new.templates) {
            let [before, after] = [(&rebase.old, old), (&rebase.new, new)].map(|(side, it)| stated_spec(side, it));
            let own = diff::within(new.object.kind(), &new.name, diff("spec", &before, &after));
            changes.extend(Vec::from_iter(own.into_iter().filter(|change| !changes.contains(change))));
        }
    }
    let (old, new) = (rebase.old.topology(), rebase.new.topology());
    let names = |workers: Vec<_>| Value::from_iter(workers.into_iter().map(crate::model::topology::Worker::name));
    let has_same_pools = old.workers_not_in(new).is_empty() && new.workers_not_in(old).is_empty();
    if !is_scaling && !has_same_pools {
        changes.extend(diff(edit::POOLS, &names(old.workers_not_in(new)), &names(new.workers_not_in(old))));
    }
    let [old, new] = [&rebase.old, &rebase.new].map(class_and_patches);
    changes.extend(diff("spec.topology.classRef.name", &old.0, &new.0));
    changes.extend(edited_patches(&old.1, &new.1));
    changes
}

/// An extension may tell apart what a diff takes for the same, so patches that differ at all give some change.
fn edited_patches(old: &Value, new: &Value) -> Vec<FieldChange> {
    let changes = diff("spec.patches", old, new);
    let unshown = || vec![FieldChange::new("spec.patches", &"the old patches".into(), &"the new ones".into())];
    if changes.is_empty() && old != new { unshown() } else { changes }
}

fn inputs(desired: &Desired, is_scaling: bool) -> Value {
    let mut inputs = desired.variables.clone();
    for (owner, builtin) in inputs[BUILTIN].as_object_mut().into_iter().flatten() {
        let Some(fields) = builtin.as_object_mut() else { continue };
        // A version has its own step, and a class's copies are one class.
        fields.retain(|key, _| !(["topology", "version"].contains(&key.as_str()) || is_scaling && key == "replicas"));
        if let Some(Value::Object(annotations)) =
            builtin.pointer_mut("/metadata/annotations").filter(|_| owner == "cluster")
        {
            annotations.retain(|key, _| !key.starts_with("capx.dev/"));
            if annotations.is_empty() {
                builtin["metadata"].as_object_mut().map(|metadata| metadata.remove("annotations"));
            }
        }
    }
    inputs
}

fn stated_spec(side: &Evaluation, patched: &Patched) -> Value {
    let template = side.blueprint.as_ref().and_then(|blueprint| blueprint.template(&patched.slot));
    let spec = |it: &capx_manifest::Object| json!({"template": {"metadata": template_metadata(it), "spec": it.get("spec.template.spec")}});
    template.map_or_else(|| patched.name.as_str().into(), spec)
}

fn class_and_patches(side: &Evaluation) -> (Value, Value) {
    let Some(class) = side.class() else {
        return (capi::class_of(&side.cluster, "").map(|key| key.name).into(), Value::Null);
    };
    let (name, mut patches) = (copies::source_name(class), class.0["spec"]["patches"].clone());
    pin_class_name(&mut patches, name);
    (name.into(), patches)
}
