//! Content gets a name: the hashes and names of copies. Both are stored formats.

use std::collections::HashSet;

use capx_manifest::{Key, Object, digest};
use serde_json::{Value, json};

use super::refs::{Reference, Target};
use super::value::meaning::{hashed_spec, is_empty, template_metadata};
use super::{capi, keys, providers, refs};

const LONGEST_NAME: usize = 253;
const HASH_IN_NAME: usize = 10;
const NO_BASTION: &str = "-capx-no-bastion";

pub fn spec_hash(template: &Object) -> String {
    digest(&hashed_spec(template))
}

/// `NAME-` plus the start of the hash. A long name is cut so that the result, and names derived from it, stay valid.
pub fn copy_name(kind: &str, name: &str, hash: &str) -> String {
    let room = LONGEST_NAME - HASH_IN_NAME - 1 - providers::derived_suffix(kind).map_or(0, str::len);
    let stem = name.get(..room).filter(|_| name.len() > room).map_or(name, |cut| cut.trim_end_matches(['.', '-']));
    format!("{stem}-{}", hash.get(..HASH_IN_NAME).unwrap_or(hash))
}

/// `original` under `name`, annotated as a copy.
pub fn stamped(original: &Object, name: &str, hash: &str) -> Object {
    let mut copy = original.clone();
    copy.set_annotation(keys::SPEC_HASH, hash);
    copy.set_annotation(keys::SOURCE_NAME, original.name());
    copy.set("metadata.name", name);
    copy
}

/// Every hash that a live copy is known to stand for.
pub fn hashes(copy: &Object) -> impl Iterator<Item = &str> {
    let equivalents = copy.annotation(keys::EQUIVALENT_HASHES).into_iter().flat_map(|list| list.split(','));
    copy.annotation(keys::SPEC_HASH).into_iter().chain(equivalents)
}

/// The name of a class copy's twin, which has the bastion off.
pub(crate) fn without_bastion(copy: &str) -> Option<String> {
    Some(format!("{copy}{NO_BASTION}")).filter(|name| name.len() <= LONGEST_NAME)
}

/// The copy that a class of this name is the twin of.
pub(crate) fn with_bastion(twin: &str) -> Option<&str> {
    twin.strip_suffix(NO_BASTION)
}

pub fn source_name(copy: &Object) -> &str {
    copy.annotation(keys::SOURCE_NAME).unwrap_or(copy.name())
}

/// Names that follow a template's, such as Azure's `<template>-azure-json` Secret: the name in Git, and in use.
#[derive(Clone, Debug, Default)]
pub struct DerivedNames(Vec<(String, String)>);

impl DerivedNames {
    /// A later entry wins, so that a referrer's own template comes before another referrer's.
    pub fn insert(&mut self, template: &Key, name_in_use: &str) {
        if let Some(suffix) = providers::derived_suffix(&template.kind) {
            self.0.push((format!("{}{suffix}", template.name), format!("{name_in_use}{suffix}")));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, later: &Self) {
        self.0.extend(later.0.iter().cloned());
    }

    pub fn rewrite(&self, object: &mut Object) {
        if let Some(spec) = object.get_mut("spec").filter(|_| !self.0.is_empty()) {
            self.rewrite_names(spec);
        }
    }

    fn rewrite_names(&self, value: &mut Value) {
        match value {
            Value::Object(map) => map.iter_mut().for_each(|(key, child)| {
                match self.0.iter().rev().find(|(old, _)| key == "name" && child == old) {
                    Some((_, new)) => *child = new.as_str().into(),
                    None => self.rewrite_names(child),
                }
            }),
            Value::Array(items) => items.iter_mut().for_each(|item| self.rewrite_names(item)),
            _ => {}
        }
    }
}

/// The hash of a ClusterClass: of its spec once each of its templates in `objects` has its hash name.
pub fn class_hash(class: &Object, objects: &[Object]) -> String {
    let mut class = class.clone();
    for reference in refs::references(&class, "").into_iter().filter(|it| it.target == Target::Template) {
        let key = &reference.key;
        if let Some(template) = objects.iter().find(|it| it.is(&key.group, &key.kind) && it.name() == key.name) {
            reference.point_at(&mut class, &copy_name(&key.kind, &key.name, &spec_hash(template)));
        }
    }
    spec_hash(&class)
}

/// The templates of a class whose `spec.template.metadata` can reach a machine.
pub(crate) fn metadata_references(class: &Object, namespace: &str) -> Vec<Reference> {
    let is_read = || class.0["spec"]["patches"].to_string().contains("controlPlane.metadata");
    let mut references = refs::references(class, namespace);
    references.retain(|it| {
        it.target == Target::Template
            && (refs::is_rotated(&it.slot) || (it.slot == refs::CLASS_CONTROL_PLANE && is_read()))
    });
    references
}

/// A hash that tells apart two copies that differ only in what their `spec-hash` leaves out.
pub(crate) fn with_metadata(hash: &str, metadata: &Value) -> String {
    digest(&json!([hash, metadata]))
}

/// The hashes that a ClusterClass's copy may be named by.
pub(crate) struct ClassHashes {
    pub spec: String,
    pub with_metadata: String,
    has_metadata: bool,
}

impl ClassHashes {
    pub fn of(class: &Object, objects: &[Object]) -> Self {
        let of_slot = |Reference { key, slot, .. }: Reference| {
            let template = objects.iter().find(|it| it.name() == key.name && it.is(&key.group, &key.kind))?;
            Some((slot, template_metadata(template))).filter(|(_, metadata)| !metadata.is_null())
        };
        let metadata = Value::from_iter(metadata_references(class, "").into_iter().filter_map(of_slot));
        let spec = class_hash(class, objects);
        Self { with_metadata: with_metadata(&spec, &metadata), spec, has_metadata: !is_empty(&metadata) }
    }

    /// The value of a rollout's `spec.classHash`.
    pub fn committed(&self) -> &str {
        if self.has_metadata { &self.with_metadata } else { &self.spec }
    }
}

/// The hashes under which `stated`, one of `objects`, may have become `copy`.
///
/// Git alone does not tell: a Secret that it names may follow a template that runs under any name.
pub fn possible_hashes(stated: &Object, objects: &[Object], copy: &Object) -> Vec<String> {
    if stated.kind() == capi::CLASS {
        return vec![class_hash(stated, objects)];
    }
    let mut hashes = vec![spec_hash(stated)];
    let mut secrets = HashSet::new();
    refs::secrets_named(&copy.0["spec"], &mut secrets);
    for template in objects {
        let Some(suffix) = providers::derived_suffix(template.kind()) else { continue };
        for name_in_use in secrets.iter().filter_map(|secret| secret.strip_suffix(suffix)) {
            let (mut names, mut rewritten) = (DerivedNames::default(), stated.clone());
            names.insert(&template.key(), name_in_use);
            names.rewrite(&mut rewritten);
            hashes.push(spec_hash(&rewritten));
        }
    }
    hashes
}
