//! The Secrets and ConfigMaps that machines are built from.

use std::collections::BTreeSet;

use capx_manifest::{Key, Object};
use serde_json::Value;

use super::class::{Blueprint, Evaluation, Part};
use crate::model::kinds::Kinds;
use crate::model::machine_group::Role;
use crate::model::refs::{self, Target};
use crate::model::topology::Topology;

/// A Secret or ConfigMap in the reader's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContentRef {
    pub kind: &'static str,
    pub name: String,
    /// `None` where all of it is read.
    pub key: Option<String>,
}

impl ContentRef {
    pub fn is_of(&self, holder: &Key) -> bool {
        self.kind == holder.kind && self.name == holder.name
    }
}

/// A control plane or pool, as the user knows it, with what it reads.
pub struct Reader {
    pub name: String,
    pub reads: BTreeSet<ContentRef>,
}

/// Providers spell such a reference in many ways, and all have the kind in the field's name.
fn collect(value: &Value, found: &mut BTreeSet<ContentRef>) {
    for (field, child) in value.as_object().into_iter().flatten() {
        let lower = field.to_lowercase();
        let kind =
            [("secret", "Secret"), ("configmap", "ConfigMap")].into_iter().find(|(word, _)| lower.contains(word));
        let name = child["name"].as_str().or(child.as_str().filter(|_| lower.ends_with("name")));
        if let Some(((_, kind), name)) = kind.zip(name) {
            found.insert(ContentRef { kind, name: name.to_owned(), key: child["key"].as_str().map(str::to_owned) });
        }
        collect(child, found);
    }
    value.as_array().into_iter().flatten().for_each(|item| collect(item, found));
}

fn reads<'a>(objects: impl Iterator<Item = &'a Object>) -> BTreeSet<ContentRef> {
    let mut found = BTreeSet::new();
    objects.for_each(|object| collect(&object.0["spec"], &mut found));
    found
}

/// The machine groups of one Cluster's `objects`.
pub fn readers(objects: &[&Object], class: Option<Blueprint>) -> Vec<Reader> {
    let plain = objects.iter().copied().filter(|object| Role::of(object).is_some()).map(|group| {
        let references = refs::references(group, "").into_iter().filter(|it| it.target != Target::FixedTemplate);
        let named = references.filter_map(|it| {
            objects.iter().copied().find(|own| own.name() == it.key.name && own.kind() == it.key.kind)
        });
        Reader { name: format!("{} {}", group.kind(), group.name()), reads: reads(named.chain([group])) }
    });
    let mut readers = Vec::from_iter(plain);
    if let Some(cluster) = objects.iter().copied().find(|object| Topology::of(object).is_some()) {
        let evaluation = Evaluation::new(cluster.clone(), class);
        let groups = evaluation.all(Kinds::built_in()).filter(|(part, _)| !matches!(part, Part::Infrastructure));
        readers.extend(groups.map(|(part, desired)| Reader {
            name: format!("{} of {}", part.name(), cluster.name()),
            reads: reads(desired.templates.iter().map(|template| &template.object)),
        }));
    }
    readers
}
