//! Documents sorted into clusters, without copying them.

use std::collections::HashMap;

use capx_manifest::{Document, Key, Object};
use rayon::prelude::*;

use super::partition::{Group, Outline, Partition, partition};
use super::validate;
use crate::model::capi;
use crate::model::finding::Finding;
use crate::model::refs::{self, Reference};

pub struct Layout<'a> {
    pub documents: Vec<&'a Document>,
    /// That of objects that state none.
    pub namespace: &'a str,
    pub parts: Partition,
    outlines: Vec<Outline>,
    positions: HashMap<Key, usize>,
}

impl<'a> Layout<'a> {
    pub fn of(documents: Vec<&'a Document>, namespace: &'a str) -> Self {
        let outlines: Vec<Outline> = documents.par_iter().map(|it| Outline::of(&it.object, namespace)).collect();
        let parts = partition(&outlines.iter().collect::<Vec<_>>());
        // In reverse, so that the first of two duplicates stands.
        let positions = outlines.iter().enumerate().rev().map(|(index, it)| (it.key.clone(), index)).collect();
        Self { documents, namespace, parts, outlines, positions }
    }

    /// The key of a document, with its namespace filled in.
    pub fn key(&self, index: usize) -> &Key {
        &self.outlines[index].key
    }

    pub fn get(&self, key: &Key) -> Option<&'a Document> {
        self.positions.get(key).map(|index| self.documents[*index])
    }

    pub fn pick(&self, indices: &[usize]) -> Vec<&'a Document> {
        indices.iter().map(|index| self.documents[*index]).collect()
    }

    pub fn validate(&self, group: &Group) -> Vec<Finding> {
        validate::members(&self.pick(&group.members), &self.key(group.subject).namespace)
    }

    pub fn namespace_of<'o>(&'o self, object: &'o Object) -> &'o str {
        if object.namespace().is_empty() { self.namespace } else { object.namespace() }
    }

    pub fn references(&self, object: &Object) -> Vec<Reference> {
        refs::references(object, self.namespace_of(object))
    }

    pub fn referent(&self, object: &Object, slot: &str) -> Option<&'a Document> {
        self.get(&self.references(object).into_iter().find(|reference| reference.slot == slot)?.key)
    }

    pub fn class_of(&self, cluster: &Object) -> Option<&'a Document> {
        self.get(&capi::class_of(cluster, self.namespace_of(cluster))?)
    }

    /// Cluster API's own objects of one kind.
    pub fn of_kind(&self, kind: &'a str) -> impl Iterator<Item = &'a Document> {
        self.documents.iter().copied().filter(move |document| document.object.is(capi::CORE, kind))
    }
}
