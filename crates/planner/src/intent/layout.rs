//! Documents sorted into clusters, without copying them.

use std::collections::HashMap;

use capx_manifest::{Document, Key, Object};
use rayon::prelude::*;

use super::grouping::{BundleOptions, Grouping};
use super::partition::{Outline, Partition};
use crate::model::capi;
use crate::model::finding::Finding;
use crate::model::refs::{self, Reference};
use crate::model::rollout::Rollout;

pub struct Layout<'a> {
    pub documents: Vec<&'a Document>,
    /// That of objects that state none.
    pub namespace: &'a str,
    pub parts: Partition,
    pub(crate) grouping: Grouping,
    outlines: Vec<Outline>,
    positions: HashMap<Key, usize>,
}

impl<'a> Layout<'a> {
    pub fn of(documents: Vec<&'a Document>, namespace: &'a str) -> Self {
        Self::selected(documents, &BundleOptions { namespace: Some(namespace), ..BundleOptions::default() })
    }

    pub(crate) fn selected(documents: Vec<&'a Document>, options: &BundleOptions<'a>) -> Self {
        let outlines: Vec<Outline> = documents.par_iter().map(|it| options.outline(&it.object)).collect();
        let grouping = Grouping::of(&outlines.iter().collect::<Vec<_>>());
        let (namespace, parts) = (options.namespace.unwrap_or("default"), grouping.parts.clone());
        // In reverse, so that the first of two duplicates stands.
        let positions = outlines.iter().enumerate().rev().map(|(index, it)| (it.key.clone(), index)).collect();
        Self { documents, namespace, parts, grouping, outlines, positions }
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

    /// The key of a group's Cluster or ClusterClass.
    pub(crate) fn subject(&self, group: usize) -> &Key {
        self.key(self.parts.groups[group].subject)
    }

    pub(crate) fn members(&self, group: usize) -> Vec<&'a Document> {
        self.grouping.members(group, &|at| self.documents[at])
    }

    pub(crate) fn findings(&self, group: usize) -> Vec<Finding> {
        self.grouping.findings(group, &self.subject(group).namespace, &|at| self.documents[at])
    }

    pub(crate) fn slips(&self) -> Vec<Finding> {
        self.grouping.slips(&|at| self.documents[at])
    }

    pub(crate) fn traces(&self) -> HashMap<Key, Finding> {
        self.grouping.traces(&|at| self.documents[at])
    }

    pub(crate) fn rollouts(
        &self,
        groups: impl IntoIterator<Item = usize>,
        options: &BundleOptions<'_>,
    ) -> Vec<(usize, Rollout)> {
        self.grouping.rollouts(groups, &|at| self.documents[at], options)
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
