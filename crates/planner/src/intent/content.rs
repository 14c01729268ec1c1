//! The Secrets and ConfigMaps that machines are built from.

use std::collections::BTreeSet;

use capx_manifest::{Key, Object};
use serde_json::Value;

use super::class::{Blueprint, Evaluation, Part};
use crate::model::count::Count;
use crate::model::kinds::Kinds;
use crate::model::machine_group::{self, Role};
use crate::model::refs::{self, Target};
use crate::model::topology::Topology;
use crate::model::value::diff::{FieldChange, HIDDEN, child_path};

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

    pub fn holder(&self, namespace: &str) -> Key {
        Key::new("", self.kind, namespace, &self.name)
    }

    /// The part of a holder's `data` that is read.
    pub fn value<'a>(&self, data: &'a Value) -> Option<&'a Value> {
        self.key.as_ref().map_or(Some(data), |key| data.get(key))
    }

    pub fn id(&self) -> String {
        format!("{}/{}/{}", self.kind, self.name, self.key.as_deref().unwrap_or("*"))
    }

    /// Neither value is told.
    pub fn cause(&self, what: String) -> FieldChange {
        let path = self.key.as_ref().map_or("data".to_owned(), |key| child_path("data", key));
        FieldChange {
            object: Some(format!("{} {}", self.kind, self.name)),
            path,
            old: Some(HIDDEN.into()),
            new: Some(what),
        }
    }
}

/// A control plane or pool, as the user knows it, with what it reads.
pub struct Reader {
    pub name: String,
    pub reads: BTreeSet<ContentRef>,
    /// As Git or the class states it.
    pub group: Object,
    /// For a pool of a topology, the label that tells its live object, and that label's value.
    pub entry: Option<(&'static str, String)>,
    pub machines: Count,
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

pub fn reads<'a>(objects: impl Iterator<Item = &'a Object>) -> BTreeSet<ContentRef> {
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
        let (name, reads) = (format!("{} {}", group.kind(), group.name()), reads(named.chain([group])));
        Reader { name, reads, group: group.clone(), entry: None, machines: machine_group::size(group) }
    });
    let mut readers = Vec::from_iter(plain);
    if let Some(cluster) = objects.iter().copied().find(|object| Topology::of(object).is_some()) {
        let evaluation = Evaluation::new(cluster.clone(), class);
        let groups = evaluation.all(Kinds::built_in()).filter(|(part, _)| !matches!(part, Part::Infrastructure));
        readers.extend(groups.map(|(part, desired)| Reader {
            name: format!("{} of {}", part.name(), cluster.name()),
            reads: reads(desired.templates.iter().map(|template| &template.object)),
            entry: if let Part::Worker(it) = part { Some((it.list.label, it.name().to_owned())) } else { None },
            machines: desired.size(),
            group: desired.group,
        }));
    }
    readers
}
