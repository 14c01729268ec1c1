//! Objects that may belong to a Cluster, but that a slip has taken out of its rollout.
//!
//! Whether a pool is at stake shows only when one would be deleted. So a slip is noted generously here, and called an
//! error only where little else can be meant.

use std::collections::{BTreeMap, HashMap, HashSet};

use capx_manifest::{Document, Key};

use super::likeness::{Likeness, is_near};
use super::partition::{Outline, Partition};
use crate::model::capi::{self, CORE};
use crate::model::finding::{Code, Finding};
use crate::model::rollout::Suspect;

#[derive(Clone, Debug, PartialEq)]
pub struct Slip {
    /// The position of the object.
    pub position: usize,
    /// The kind that it may be.
    pub kind: &'static str,
    /// The groups that may have lost it.
    pub groups: Vec<usize>,
    /// The Clusters that it may be or belong to, whether or not the source holds them.
    pub clusters: Vec<Key>,
    pub is_likely: bool,
    mistake: Mistake,
}

#[derive(Clone, Debug, PartialEq)]
enum Mistake {
    Type,
    /// With the namespace that has its Cluster.
    Namespace(String),
    /// With the Cluster that it seems to belong to.
    ClusterName(Option<String>),
}

/// The groups of the Clusters, by name and then by namespace.
type Clusters<'a> = HashMap<&'a str, BTreeMap<&'a str, usize>>;

pub fn find(outlines: &[&Outline], parts: &Partition) -> Vec<Slip> {
    let mut clusters = Clusters::new();
    for (index, key) in parts.groups.iter().map(|group| &outlines[group.subject].key).enumerate() {
        if key.kind == capi::CLUSTER {
            clusters.entry(&key.name).or_default().insert(&key.namespace, index);
        }
    }
    let loose: HashSet<usize> = parts.pass_through.iter().copied().collect();
    let has_pools = |group: usize| parts.groups[group].members.iter().any(|it| capi::is_pool(&outlines[*it].key));
    let judge = |(position, outline): (usize, &&Outline)| {
        let candidate = Candidate {
            position,
            outline,
            likeness: outline.likeness.as_deref()?,
            clusters: &clusters,
            has_pools: &has_pools,
        };
        if loose.contains(&position) { Some(candidate.loose()) } else { candidate.held() }
    };
    outlines.iter().enumerate().filter_map(judge).collect()
}

struct Candidate<'a> {
    position: usize,
    outline: &'a Outline,
    likeness: &'a Likeness,
    clusters: &'a Clusters<'a>,
    has_pools: &'a dyn Fn(usize) -> bool,
}

impl<'a> Candidate<'a> {
    fn beside(&self, name: &'a str) -> Option<(&'a str, usize)> {
        Some((name, *self.clusters.get(name)?.get(self.outline.key.namespace.as_str())?))
    }

    fn neighbours(&self) -> Vec<(&'a str, usize)> {
        let mut all: Vec<_> = self.clusters.keys().filter_map(|name| self.beside(name)).collect();
        all.sort_unstable();
        all
    }

    /// A Cluster that one of its fields names, other than the one that holds it.
    fn also_named(&self, own: Option<&str>) -> Option<(&'a str, usize)> {
        self.likeness.clusters.iter().filter(|name| Some(name.as_str()) != own).find_map(|name| self.beside(name))
    }

    /// The Cluster that it is named after, as `prod-workers` is, unless it is also named after `own`.
    fn namesake(&self, own: Option<&str>) -> Option<(&'a str, usize)> {
        let name = self.outline.key.name.as_str();
        let mut stems = [name].into_iter().chain(name.rmatch_indices('-').map(|(at, _)| &name[..at]));
        let longest = stems.find(|stem| Some(*stem) == own || self.beside(stem).is_some())?;
        self.beside(longest).filter(|_| Some(longest) != own)
    }

    fn slip(&self, mistake: Mistake, groups: Vec<usize>, is_likely: bool) -> Slip {
        let key = &self.outline.key;
        let names =
            if self.likeness.kind == capi::CLUSTER { std::slice::from_ref(&key.name) } else { &self.likeness.clusters };
        let clusters = names.iter().map(|name| capi::cluster_key(&key.namespace, name)).collect();
        Slip { position: self.position, kind: self.likeness.kind, groups, clusters, is_likely, mistake }
    }

    fn of_cluster(&self, (name, group): (&str, usize), is_likely: bool) -> Slip {
        self.slip(Mistake::ClusterName(Some(name.to_owned())), vec![group], is_likely)
    }

    /// A pool that some rollout holds, which may be the wrong one.
    fn held(&self) -> Option<Slip> {
        let own = self.outline.parent.as_ref().map(|cluster| cluster.name.as_str());
        let is_torn = self.likeness.clusters.len() > 1;
        let named = self.also_named(own).map(|cluster| self.of_cluster(cluster, is_torn));
        named.or_else(|| Some(self.of_cluster(self.namesake(own)?, false)))
    }

    fn loose(&self) -> Slip {
        let (key, own) = (&self.outline.key, self.likeness.clusters.first().map(String::as_str));
        let everyone = || self.neighbours().into_iter().map(|(_, group)| group).collect();
        if key.group != CORE || key.kind != self.likeness.kind {
            let groups = match self.also_named(None) {
                Some((_, group)) => vec![group],
                None if self.likeness.kind == capi::CLUSTER || own.is_some() => Vec::new(),
                None => everyone(),
            };
            return self.slip(Mistake::Type, groups, self.likeness.is_plain);
        }
        if let Some(cluster) = self.also_named(None) {
            return self.of_cluster(cluster, true);
        }
        if let Some(elsewhere) = own.and_then(|own| self.clusters.get(own)) {
            let namespaces = Vec::from_iter(elsewhere.keys().copied()).join(" or ");
            return self.slip(Mistake::Namespace(namespaces), elsewhere.values().copied().collect(), true);
        }
        // prod-1 and prod-2 are two clusters.
        let letters = |name: &str| name.to_lowercase().replace(|it: char| it.is_ascii_digit(), "");
        let is_misspelt = |name: &str, own: &str| {
            name.len() > 3
                && is_near(&name.to_lowercase(), &own.to_lowercase(), 1)
                && (letters(name) != letters(own) || name.eq_ignore_ascii_case(own))
        };
        let misspelt = || self.neighbours().into_iter().find(|(name, _)| own.is_some_and(|own| is_misspelt(name, own)));
        let is_named_after_own = own.is_some_and(|own| key.name.starts_with(&format!("{own}-")));
        let is_open = own.is_some_and(|own| own.contains("${"));
        let meant = self
            .namesake(own)
            .or_else(|| misspelt().filter(|(_, group)| !is_named_after_own || !(self.has_pools)(*group)));
        let groups: Vec<usize> = everyone();
        let is_likely = !is_open && (meant.is_some() || (own.is_none() && !groups.is_empty()));
        self.slip(Mistake::ClusterName(meant.map(|(name, _)| name.to_owned())), groups, is_likely)
    }
}

impl Slip {
    /// The field that seems wrong, what is wrong with it, and what was likely meant.
    fn explain(&self, document: &Document) -> (&'static str, String, String) {
        let (object, kind) = (&document.object, self.kind);
        match &self.mistake {
            Mistake::Type if object.group() == CORE => (
                "kind",
                format!("its kind is {}, but it looks like a {kind}", object.kind()),
                format!("Write `kind: {kind}`."),
            ),
            Mistake::Type => (
                "apiVersion",
                format!(
                    "it is a {} of {}, but it looks like Cluster API's {kind}",
                    object.kind(),
                    object.api_version()
                ),
                format!("Write `kind: {kind}`, with an apiVersion that starts with `{CORE}/`."),
            ),
            Mistake::Namespace(meant) => (
                "metadata.namespace",
                format!("its Cluster is in namespace {meant}, and it is not"),
                format!("Put it and its Cluster in one namespace, such as {meant}."),
            ),
            Mistake::ClusterName(meant) => {
                let stated = object
                    .str("spec.clusterName")
                    .map_or("it has no spec.clusterName".into(), |name| format!("its spec.clusterName is {name}"));
                match meant {
                    Some(meant) => (
                        "spec.clusterName",
                        format!("{stated}, but it seems to belong to Cluster {meant}"),
                        format!("Write `clusterName: {meant}`, or correct the Cluster's name."),
                    ),
                    None => (
                        "spec.clusterName",
                        format!("{stated}, so no Cluster of these files holds it"),
                        "Correct spec.clusterName.".into(),
                    ),
                }
            }
        }
    }

    pub fn is_of_type(&self) -> bool {
        self.mistake == Mistake::Type
    }

    pub fn finding(&self, document: &Document) -> Finding {
        let (field, message, fix) = self.explain(document);
        Finding::error(Code::LikelySlip, document, field, message, fix)
    }

    /// As the rollout of `cluster` records it.
    pub fn suspect(&self, document: &Document, cluster: &str) -> Suspect {
        let Finding { file, line, message, fix, .. } = self.finding(document);
        let is_anothers = matches!(&self.mistake, Mistake::ClusterName(Some(meant)) if meant != cluster);
        let renames = self.is_likely && !is_anothers && [capi::DEPLOYMENT, capi::MACHINE_POOL].contains(&self.kind);
        Suspect { name: Some(document.object.name().to_owned()), renames, file, line, slip: message, fix }
    }
}
