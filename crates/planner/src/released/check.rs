use capx_manifest::{Document, Key, Object};

use super::converted;
use super::finding::{self, Finding};
use super::partition::{Group, Partition};
use super::refs::Reference;
use super::rollout::Rollout;
use crate::intent::{layout, validate};

pub struct Layout<'a> {
    pub documents: Vec<&'a Document>,
    pub namespace: &'a str,
    pub parts: Partition,
    pub(super) current: layout::Layout<'a>,
}

impl<'a> Layout<'a> {
    pub fn of(documents: Vec<&'a Document>, namespace: &'a str) -> Self {
        let current = layout::Layout::of(documents.clone(), namespace);
        Self { documents, namespace, parts: current.parts.clone(), current }
    }

    pub fn key(&self, index: usize) -> &Key {
        self.current.key(index)
    }

    pub fn get(&self, key: &Key) -> Option<&'a Document> {
        self.current.get(key)
    }

    pub fn pick(&self, indices: &[usize]) -> Vec<&'a Document> {
        self.current.pick(indices)
    }

    pub fn validate(&self, group: &Group) -> Vec<Finding> {
        finding::known(validate::members(&self.pick(&group.members), &self.key(group.subject).namespace))
    }

    pub fn namespace_of<'o>(&'o self, object: &'o Object) -> &'o str {
        self.current.namespace_of(object)
    }

    pub fn references(&self, object: &Object) -> Vec<Reference> {
        self.current.references(object)
    }

    pub fn referent(&self, object: &Object, slot: &str) -> Option<&'a Document> {
        self.current.referent(object, slot)
    }

    pub fn class_of(&self, cluster: &Object) -> Option<&'a Document> {
        self.current.class_of(cluster)
    }

    pub fn of_kind(&self, kind: &'a str) -> impl Iterator<Item = &'a Document> {
        self.current.of_kind(kind).map(|position| self.current.documents[position].open())
    }
}

pub fn check(documents: &[Document], namespace: &str) -> Vec<Finding> {
    finding::known(crate::checks::check(documents, namespace, &Default::default(), &[]))
}

pub fn before_render(documents: &[Document], namespace: &str) -> Vec<Finding> {
    finding::known(crate::checks::checked_rendering(documents, namespace).err().unwrap_or_default())
}

pub fn oversized(rollouts: &[Rollout], documents: &[Document]) -> Vec<Finding> {
    finding::known(validate::oversized(&converted(rollouts), documents))
}
