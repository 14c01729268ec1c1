//! Which live template stands for a template in Git, and the writes that it needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use capx_manifest::{Key, Object};
use serde_json::{Value, json};

use super::apply::Apply;
use super::{Basis, Change};
use crate::model::action::Action;
use crate::model::machine_group::Role;
use crate::model::manifest::prepare;
use crate::model::rollout::{self, Rollout};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::value::diff::{self, FieldChange};
use crate::model::value::{fields, meaning};
use crate::model::{capi, copies, keys, providers};
use crate::observe::trim;

const TEMPLATE_METADATA: &str = "spec.template.metadata";

/// What points at a template.
#[derive(Clone, Copy)]
pub enum User<'a> {
    /// With the live object, if there is one.
    Group(Role, Option<&'a Object>),
    Class {
        reads_metadata: bool,
    },
}

#[derive(Clone)]
pub struct Choice {
    /// The template that groups point at.
    pub key: Key,
    pub hash: String,
    /// Whether the template in use is on record as equal to Git's, and is not.
    pub brings_lost_edit: bool,
    /// Git's template, with the names in it rewritten.
    stated: Object,
    live: Option<Arc<Object>>,
    /// That of the group, whose provider may edit running machines. A topology renames a template for any edit.
    role: Option<Role>,
    /// The earlier copies that machines still run on.
    superseded: Vec<Arc<Object>>,
}

impl Choice {
    /// An entry of [`keys::TEMPLATES`].
    pub fn record(&self) -> String {
        format!("{}={}", self.key.name, &self.hash[..16])
    }

    /// The template in Git.
    pub fn source(&self) -> Key {
        self.key.named(self.stated.name())
    }

    /// `live` with Git's values in the fields that its provider changes in place.
    fn edited_in_place(&self, basis: Basis<'_>, live: &Object) -> Object {
        match self.role.filter(|_| !is_of_class(live)) {
            Some(role) => {
                basis.state.settings.kinds().of(live).edited_in_place(live, &self.stated, role != Role::ControlPlane)
            }
            None => live.clone(),
        }
    }
}

fn is_of_class(live: &Object) -> bool {
    capi::owners(live, capi::CLASS).next().is_some()
}

/// Takes the first of `in_use` that means the same as `stated`, whatever its name; failing that, the hash name.
pub fn choose(basis: Basis<'_>, stated: Object, in_use: &[Key], user: User<'_>) -> Choice {
    let (own, hash) = (basis.intent.rollout.key_of(&stated), copies::spec_hash(&stated));
    let (role, recorded) = match user {
        User::Group(role, live) => (Some(role), live.and_then(|live| live.annotation(keys::TEMPLATES))),
        User::Class { .. } => (None, None),
    };
    let metadata = meaning::template_metadata(&stated);
    let has_metadata = |live: &Object| {
        !matches!(user, User::Class { reads_metadata: true }) || meaning::template_metadata(live) == metadata
    };
    let named = |hash: &str| own.named(&copies::copy_name(&own.kind, &own.name, hash));
    let key = named(&hash);
    let mut choice = Choice { key, hash, brings_lost_edit: false, stated, live: None, role, superseded: Vec::new() };
    let get = |key: &Key, choice: &Choice| basis.state.observed.get(key, Some(choice.stated.api_version()));

    for candidate in in_use.iter().filter(|key| key.group == own.group && key.kind == own.kind) {
        let live = get(candidate, &choice);
        let is_same = match &live {
            Some(live) if *candidate != choice.key && lost_empty_value(live, &choice.stated) => {
                choice.brings_lost_edit |= copies::hashes(live).any(|hash| hash == choice.hash);
                false
            }
            Some(live) => has_metadata(live) && stands_for(basis, live, &choice),
            // Deleted by hand or by an engine: made again under its name, it replaces nothing.
            None => {
                let entry = format!("{}={}", candidate.name, &choice.hash[..16]);
                recorded.is_some_and(|list| list.split(',').any(|it| it == entry))
            }
        };
        if is_same {
            return Choice { key: candidate.clone(), live, ..choice };
        }
        choice.superseded.extend(live.filter(|live| live.annotation(keys::SOURCE_NAME) == Some(&own.name)));
    }
    choice.live = get(&choice.key, &choice);
    if choice.live.as_deref().is_some_and(|live| !has_metadata(live)) {
        choice.key = named(&copies::with_metadata(&choice.hash, &metadata));
        choice.live = get(&choice.key, &choice);
    }
    choice
}

/// Whether two bootstrap templates differ in nothing but empty values that mean something, such as `taints: []`.
pub fn lost_empty_value(live: &Object, stated: &Object) -> bool {
    if !meaning::is_config(stated)
        || live.get("spec") == stated.get("spec")
        || live.api_version() != stated.api_version()
    {
        return false;
    }
    let [live, stated] = [live, stated].map(meaning::of_template);
    let [bare_live, bare_stated] = [&live, &stated].map(meaning::without_empties);
    let empties = |whole: &Value, bare: &Value| diff::diff("", bare, whole);
    meaning::covers(&bare_live, &bare_stated) && empties(&live, &bare_live) != empties(&stated, &bare_stated)
}

fn stands_for(basis: Basis<'_>, live: &Object, choice: &Choice) -> bool {
    if copies::hashes(live).any(|hash| hash == choice.hash) {
        return true;
    }
    // A copy that was edited by hand says nothing of the machines that were built from it.
    let others = || live.items("metadata.managedFields").iter().filter(|entry| !fields::is_ours(entry));
    let is_edited = live.annotation(keys::APPLIED_HASH).is_some()
        && live.int("metadata.generation") > Some(1)
        && others().any(trim::holds_template_content);
    let edited = choice.edited_in_place(basis, live);
    let is_anothers = edited != *live && is_kept_by_another(basis, live, choice);
    !is_edited && !is_anothers && differences(basis, &edited, choice).is_empty()
}

/// Git's template under a name that is free, so that a dry run gives it the server's defaults.
fn fresh_manifest(basis: Basis<'_>, choice: &Choice) -> Object {
    let stated = &choice.stated;
    let mut manifest = prepare(stated, basis.intent.namespace());
    manifest.set("metadata.name", copies::copy_name(stated.kind(), stated.name(), &choice.hash));
    if basis.state.live(&manifest).is_some() {
        manifest.set("metadata.name", copies::copy_name(stated.kind(), stated.name(), "capx-trial"));
    }
    manifest
}

/// What a machine would get from Git's template that it does not get from `live`.
fn differences(basis: Basis<'_>, live: &Object, choice: &Choice) -> Vec<FieldChange> {
    let (stated, mut old) = (meaning::of_template(&choice.stated), Object(json!({"spec": meaning::of_template(live)})));
    if stated == old.0["spec"] {
        return Vec::new();
    }
    let fresh = fresh_manifest(basis, choice);
    // Without a dry run, what only a template from before capx has is far more likely a default than an edit.
    let is_guess = || basis.ask(&fresh, None).is_none();
    if live.annotation(keys::SPEC_HASH).is_none() && meaning::covers(&old.0["spec"], &stated) && is_guess() {
        return Vec::new();
    }
    let defaulted = basis.preview(&fresh, None);
    let mut new = Object(json!({"spec": defaulted.map_or_else(|_| stated.clone(), |it| meaning::of_template(&it))}));
    for path in
        providers::generated_fields(live.kind()).filter(|path| choice.stated.str(path).is_none_or(str::is_empty))
    {
        old.remove(path);
        new.remove(path);
    }
    meaning::drop_newer_defaults(&mut new.0["spec"], &stated, &old.0["spec"]);
    diff::within(choice.stated.kind(), choice.stated.name(), diff::diff("spec", &old.0["spec"], &new.0["spec"]))
}

/// How `choice` differs from the template that a group has now; `None` when only a server could tell.
pub fn explain(basis: Basis<'_>, old: &Key, choice: &Choice) -> Option<Vec<FieldChange>> {
    let is_comparable = old.kind == choice.key.kind && old.group == choice.key.group;
    match basis.state.observed.get(old, Some(choice.stated.api_version()).filter(|_| is_comparable)) {
        Some(old) if is_comparable && old.api_version() != choice.stated.api_version() => None,
        Some(old) if is_comparable => Some(differences(basis, &choice.edited_in_place(basis, &old), choice)),
        _ => Some(Vec::new()),
    }
}

/// The write that the template needs. A copy is made only with the write that points at it.
pub fn sync(basis: Basis<'_>, choice: &Choice) -> Change {
    let apply = match &choice.live {
        Some(live) if is_kept_by_another(basis, live, choice) => return add_hash(live, choice),
        Some(live) => update(basis, live, choice),
        None => {
            let manifest = prepare(&choice.stated, basis.intent.namespace());
            basis.apply(copies::stamped(&manifest, &choice.key.name, &choice.hash), None, |_| {})
        }
    };
    let earlier = choice
        .superseded
        .iter()
        .filter(|it| it.name() != choice.key.name)
        .filter_map(|it| hand_down(basis, it, choice));
    earlier.chain(apply.map(Apply::into_change)).collect()
}

/// Machines that are about to go follow the in-place fields of their own template: Metal3 wipes their disks by it.
fn hand_down(basis: Basis<'_>, live: &Arc<Object>, choice: &Choice) -> Option<Change> {
    let edited = choice.edited_in_place(basis, live);
    let mut changes = diff::diff("spec", &live.0["spec"], &edited.0["spec"]);
    // What Git lacks may be a default, which the server would put back for ever.
    changes.retain(|change| change.new.is_some() && !change.path.contains('['));
    let mut patch = Object::default();
    changes.iter().for_each(|change| patch.set(&change.path, edited.get(&change.path).cloned()));
    let step = Step::new(StepKind::Update, live.key(), StepStatus::Ready).with_changes(changes);
    (!patch.0.is_null())
        .then(|| Change::showing(step).and(Change::writing(Action::Patch { live: live.clone(), patch: patch.0 })))
}

fn equivalents(live: &Object, choice: &Choice) -> Option<String> {
    let first = live.annotation(keys::SPEC_HASH).unwrap_or(&choice.hash);
    let others: BTreeSet<&str> =
        copies::hashes(live).chain([choice.hash.as_str()]).filter(|hash| *hash != first).collect();
    (!others.is_empty()).then(|| Vec::from_iter(others).join(","))
}

/// Only metadata and in-place fields are updated. The rest is sent as it is live: Git's spelling of it could be refused as a change.
fn update(basis: Basis<'_>, live: &Arc<Object>, choice: &Choice) -> Option<Apply> {
    let first_hash = live.annotation(keys::SPEC_HASH).unwrap_or(&choice.hash);
    let mut manifest = copies::stamped(&prepare(&choice.stated, basis.intent.namespace()), live.name(), first_hash);
    if let Some(hashes) = equivalents(live, choice) {
        manifest.set_annotation(keys::EQUIVALENT_HASHES, hashes);
    }
    let edited = choice.edited_in_place(basis, live);
    // A ClusterClass that shares it would pass the edit on to all its Clusters at once.
    if choice.role.is_some()
        && is_of_class(live)
        && meaning::template_metadata(live) != meaning::template_metadata(&manifest)
    {
        return None;
    }
    let is_covered = edited.get("spec") == choice.stated.get("spec")
        || meaning::covers(&meaning::of_template(&edited), &meaning::of_template(&choice.stated));
    let drift = if is_covered { Vec::new() } else { differences(basis, &edited, choice) };
    if drift.is_empty() {
        return basis.apply(manifest, Some(live), |manifest| {
            let metadata = manifest.remove(TEMPLATE_METADATA);
            manifest.set("spec", meaning::hashed_spec(&edited));
            metadata.into_iter().for_each(|metadata| manifest.set(TEMPLATE_METADATA, metadata));
        });
    }
    let (after, refusals) = basis.dry_run(&manifest, Some(live), live.key());
    // An argument list in another order is drift too, but only a restorable difference is worth a write.
    let restores = meaning::of_template(&after) != meaning::of_template(live);
    restores.then(|| Apply { manifest, live: Some(live.clone()), after, drift, refusals })
}

/// Two templates in Git can share one live template. The one that it is named after keeps its metadata.
fn is_kept_by_another(basis: Basis<'_>, live: &Object, choice: &Choice) -> bool {
    let Some(keeper) = live.annotation(keys::SOURCE_NAME).filter(|name| *name != choice.stated.name()) else {
        return false;
    };
    let keeps = |objects: &[Object]| {
        let named = objects.iter().filter(|it| it.name() == keeper && it.is(live.group(), live.kind()));
        let mut hashes = named.flat_map(|it| copies::possible_hashes(it, objects, live));
        hashes.any(|hash| copies::hashes(live).any(|known| known == hash))
    };
    // Cluster API makes each Cluster and class that uses a template its owner. A class's copy is named for its rollout.
    let key = |kind: &str, name: &str| Key::new(capi::CORE, kind, live.namespace(), name);
    let clusters = capi::owners(live, capi::CLUSTER).map(|name| key(capi::CLUSTER, name));
    let classes =
        capi::owners(live, capi::CLASS).filter_map(|name| basis.state.observed.get(&key(capi::CLASS, name), None));
    let sharers = clusters.chain(classes.map(|class| key(capi::CLASS, copies::source_name(&class))));
    let others = sharers.map(|subject| rollout::key_for(&subject)).filter(|other| *other != basis.intent.rollout.key());
    let stored = others.filter_map(|other| basis.state.observed.get(&other, None));
    keeps(&basis.intent.rollout.spec.objects)
        || stored.filter_map(|it| Rollout::from_object(&it).ok()).any(|it| keeps(&it.spec.objects))
}

fn add_hash(live: &Arc<Object>, choice: &Choice) -> Change {
    if copies::hashes(live).any(|hash| hash == choice.hash) {
        return Change::default();
    }
    let hashes: Value = equivalents(live, choice).into();
    let patch = json!({"metadata": {"annotations": {keys::EQUIVALENT_HASHES: hashes}}});
    Change::writing(Action::Patch { live: live.clone(), patch })
}
