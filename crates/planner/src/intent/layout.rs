//! Documents sorted into clusters. They may be packed, and then only a few clusters are unpacked at a time.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;

use capx_manifest::{Document, DocumentRef, Key, Object, Origin, Repeats};
use hashbrown::HashTable;
use rayon::prelude::*;

use super::grouping::{BundleOptions, Grouping};
use super::partition::{Outline, Partition};
use super::validate;
use crate::model::capi;
use crate::model::finding::Finding;
use crate::model::refs::{self, Reference};
use crate::model::rollout::Rollout;
use crate::model::schema::Schemas;

/// A method that gives a `&'a Document` keeps it open from then on. Work on every cluster goes through [`Members`].
pub struct Layout<'a> {
    pub(crate) documents: Vec<DocumentRef<'a>>,
    /// That of objects that state none.
    pub namespace: &'a str,
    pub parts: Partition,
    pub(crate) grouping: Grouping,
    outlines: Vec<Outline>,
    /// By the hash of a key. Of two duplicates, the first stands.
    positions: (HashTable<usize>, RandomState),
    class_hashes: Vec<OnceLock<Option<String>>>,
}

impl<'a> Layout<'a> {
    pub fn of(documents: impl IntoIterator<Item: Into<DocumentRef<'a>>>, namespace: &'a str) -> Self {
        Self::selected(documents, &BundleOptions { namespace: Some(namespace), ..BundleOptions::default() })
    }

    pub(crate) fn selected(
        documents: impl IntoIterator<Item: Into<DocumentRef<'a>>>,
        options: &BundleOptions<'a>,
    ) -> Self {
        let documents: Vec<DocumentRef<'a>> = documents.into_iter().map(Into::into).collect();
        let outlines: Vec<Outline> = documents.par_iter().map(|it| options.outline(&it.unpack().object)).collect();
        let (grouping, positions) =
            rayon::join(|| Grouping::of(&outlines.iter().collect::<Vec<_>>()), || positions(&outlines));
        let (namespace, parts) = (options.namespace.unwrap_or("default"), grouping.parts.clone());
        let class_hashes = vec![OnceLock::new(); parts.groups.len()];
        Self { documents, namespace, parts, grouping, outlines, positions, class_hashes }
    }

    /// The key of a document, with its namespace filled in.
    pub fn key(&self, index: usize) -> &Key {
        &self.outlines[index].key
    }

    pub(crate) fn position(&self, key: &Key) -> Option<usize> {
        let (table, hasher) = &self.positions;
        table.find(hasher.hash_one(key), |at| self.key(*at) == key).copied()
    }

    pub(crate) fn holds(&self, key: &Key) -> bool {
        self.position(key).is_some()
    }

    /// Empty for an object that the documents lack.
    pub(crate) fn origin(&self, key: &Key) -> Origin {
        self.position(key).map(|at| self.documents[at].origin().without_text()).unwrap_or_default()
    }

    pub(crate) fn unpack(&self, key: &Key) -> Option<Cow<'a, Document>> {
        self.position(key).map(|at| self.documents[at].unpack())
    }

    pub fn get(&self, key: &Key) -> Option<&'a Document> {
        self.position(key).map(|at| self.documents[at].open())
    }

    pub fn pick(&self, indices: &[usize]) -> Vec<&'a Document> {
        indices.iter().map(|at| self.documents[*at].open()).collect()
    }

    /// Without the later ones of equal documents.
    pub(crate) fn distinct(&self, positions: &[usize]) -> Vec<usize> {
        let mut repeats = Repeats::default();
        positions.iter().copied().filter(|at| repeats.is_new(self.documents[*at])).collect()
    }

    /// The key of a group's Cluster or ClusterClass.
    pub fn subject(&self, group: usize) -> &Key {
        self.key(self.parts.groups[group].subject)
    }

    /// The class that a group's Cluster names, whether or not the documents hold it.
    pub fn class_key(&self, group: usize) -> Option<&Key> {
        self.outlines[self.parts.groups[group].subject].parent.as_ref()
    }

    pub(crate) fn groups(&self) -> std::ops::Range<usize> {
        0..self.parts.groups.len()
    }

    pub(crate) fn members(&self, group: usize) -> Members<'_, 'a> {
        let mut positions = self.parts.groups[group].members.clone();
        positions.sort_unstable();
        let documents = positions.into_iter().map(|at| (at, self.documents[at].unpack())).collect();
        Members { layout: self, group, documents }
    }

    pub(crate) fn slips(&self) -> Vec<Finding> {
        self.grouping.slips(&|at| self.documents[at].open())
    }

    pub(crate) fn namesakes(&self) -> Vec<Finding> {
        self.grouping.namesakes(&|at| self.documents[at].open()).into_iter().map(|(_, error)| error).collect()
    }

    pub(crate) fn traces(&self) -> HashMap<Key, Finding> {
        self.grouping.traces(&|at| self.documents[at].open())
    }

    pub(crate) fn threats_to_clusters(&self) -> Vec<Finding> {
        self.grouping.threats_to_clusters(&|at| self.documents[at].open())
    }

    /// Those among the objects that no rollout holds.
    pub(crate) fn loose_duplicates(&self) -> Vec<Finding> {
        let first = |at: &usize| self.position(self.key(*at)).filter(|first| first != at);
        let mut repeated =
            Vec::from_iter(self.parts.pass_through.iter().flat_map(|at| first(at).map(|it| [it, *at])).flatten());
        repeated.sort_unstable();
        repeated.dedup();
        validate::duplicates(&self.pick(&repeated), self.namespace)
    }

    /// In the order in which to apply them: classes, then Clusters by wave.
    pub(crate) fn rollouts(
        &self,
        groups: impl IntoIterator<Item = usize>,
        options: &BundleOptions<'_>,
    ) -> Vec<(usize, Rollout)> {
        let mut rollouts =
            Vec::from_iter(groups.into_iter().map(|group| (group, self.members(group).rollout(options))));
        rollouts.sort_by_cached_key(|(_, rollout)| rollout.is_of_cluster().then(|| rollout.wave()));
        rollouts
    }

    /// From `crds`, and from the CRDs among the documents.
    pub(crate) fn schemas(&self, crds: &[Document]) -> Schemas {
        let own = (0..self.documents.len()).filter(|at| self.key(*at).kind == "CustomResourceDefinition");
        Schemas::of(crds.iter().chain(own.map(|at| self.documents[at].open())).map(|it| &it.object))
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

    /// The positions of Cluster API's own objects of one kind.
    pub(crate) fn of_kind(&self, kind: &str) -> impl Iterator<Item = usize> {
        (0..self.documents.len()).filter(move |at| self.key(*at).kind == kind && self.key(*at).group == capi::CORE)
    }
}

fn positions(outlines: &[Outline]) -> (HashTable<usize>, RandomState) {
    let (mut table, hasher) = (HashTable::with_capacity(outlines.len()), RandomState::new());
    let hash = |at: &usize| hasher.hash_one(&outlines[*at].key);
    for (at, outline) in outlines.iter().enumerate() {
        table.entry(hash(&at), |known: &usize| outlines[*known].key == outline.key, hash).or_insert(at);
    }
    (table, hasher)
}

/// The documents of one group, unpacked for as long as this lives.
pub(crate) struct Members<'l, 'a> {
    pub layout: &'l Layout<'a>,
    pub group: usize,
    /// By position.
    documents: Vec<(usize, Cow<'a, Document>)>,
}

impl Members<'_, '_> {
    /// Also one of another group.
    pub fn document(&self, position: usize) -> &Document {
        match self.documents.binary_search_by_key(&position, |(at, _)| *at) {
            Ok(found) => &self.documents[found].1,
            Err(_) => self.layout.documents[position].open(),
        }
    }

    pub fn subject(&self) -> &Document {
        self.document(self.layout.parts.groups[self.group].subject)
    }

    /// With their positions, the subject first.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Document)> {
        self.layout.parts.groups[self.group].members.iter().map(|at| (*at, self.document(*at)))
    }

    /// Without the later ones of equal copies.
    pub fn distinct(&self) -> Vec<&Document> {
        self.layout.grouping.members(self.group, &|at| self.document(at))
    }

    pub fn referent(&self, object: &Object, slot: &str) -> Option<&Document> {
        let reference = self.layout.references(object).into_iter().find(|reference| reference.slot == slot)?;
        Some(self.document(self.layout.position(&reference.key)?))
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.layout.grouping.findings(self.group, &self.layout.subject(self.group).namespace, &|at| self.document(at))
    }

    pub fn rollout(&self, options: &BundleOptions<'_>) -> Rollout {
        let class_hash = self.layout.parts.groups[self.group].class.and_then(|class| {
            let hash = || options.rollout_of(&self.layout.members(class).distinct(), None).spec.class_hash;
            self.layout.class_hashes[class].get_or_init(hash).clone()
        });
        self.layout.grouping.rollout(self.group, &|at| self.document(at), options, class_hash)
    }
}

/// A group's rollout, with what the files show to be wrong with it.
pub(crate) struct Stated {
    pub group: usize,
    pub rollout: Rollout,
    pub findings: Vec<Finding>,
    pub oversize: Option<Finding>,
}

impl Stated {
    pub fn of(members: &Members<'_, '_>, options: &BundleOptions<'_>) -> Self {
        let rollout = members.rollout(options);
        let oversize = validate::size(&rollout, members.subject());
        Self { group: members.group, findings: members.findings(), oversize, rollout }
    }

    /// A Cluster that could never be stored is refused for that alone, as planning it might take long.
    pub fn is_planned(&self) -> bool {
        self.oversize.is_none() || !self.rollout.is_of_cluster()
    }
}
