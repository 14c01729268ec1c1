//! From documents to rollouts and pass-through objects.

use std::collections::BTreeMap;

use capx_manifest::{Document, Object, digest};
use serde_json::json;

use super::partition::{Outline, partition};
use super::validate;
use crate::model::finding::Finding;
use crate::model::rollout::{self, Rollout, RolloutSpec, WaveStamp};
use crate::model::{capi, copies};

#[derive(Clone, Default)]
pub struct BundleOptions<'a> {
    pub source: &'a str,
    /// For objects that state no namespace. Without one they match those in `default`, and rollouts state none.
    pub namespace: Option<&'a str>,
    pub take_over: bool,
    pub revision: Option<&'a str>,
    /// Chooses among Clusters and ClusterClasses. A chosen Cluster brings its class.
    pub selector: Option<&'a (dyn Fn(&Object) -> bool + Sync)>,
}

impl BundleOptions<'_> {
    pub fn outline(&self, object: &Object) -> Outline {
        let mut outline = Outline::of(object, self.namespace.unwrap_or("default"));
        outline.selected = self.selector.is_none_or(|selects| !rollout::is_subject(&outline.key) || selects(object));
        outline
    }

    /// The rollout of one group; `members` starts with its subject. `class` is the rollout of a Cluster's class.
    pub fn rollout(&self, members: &[&Document], class: Option<&Rollout>) -> Rollout {
        let objects: Vec<Object> = members.iter().map(|member| member.object.clone()).collect();
        let mut subject = objects.first().map(Object::key).unwrap_or_default();
        if subject.namespace.is_empty() {
            subject.namespace = self.namespace.unwrap_or_default().to_owned();
        }
        let class_hash = match objects.first() {
            Some(own) if subject.kind == capi::CLASS => Some(copies::class_hash(own, &objects)),
            _ => class.and_then(|class| class.spec.class_hash.clone()),
        };
        let key = rollout::key_for(&subject);
        let (source, take_over) = (self.source.to_owned(), self.take_over);
        Rollout {
            namespace: key.namespace,
            name: key.name,
            spec: RolloutSpec { source, take_over, class_hash, waves: Vec::new(), objects },
            revision: self.revision.map(str::to_owned),
            ..Rollout::default()
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Bundle {
    /// Classes first, then Clusters by wave: the order in which to apply them.
    pub rollouts: Vec<Rollout>,
    pub pass_through: Vec<Document>,
    pub unselected: Vec<Document>,
    /// What the controller will refuse, with file and line, and its warnings. Faulty rollouts are still listed.
    pub findings: Vec<Finding>,
}

pub fn bundle(documents: &[Document], options: &BundleOptions<'_>) -> Bundle {
    let outlines: Vec<Outline> = documents.iter().map(|document| options.outline(&document.object)).collect();
    let parts = partition(&outlines.iter().collect::<Vec<_>>());
    let pick = |indices: &[usize]| -> Vec<&Document> { indices.iter().map(|index| &documents[*index]).collect() };
    let namespace = options.namespace.unwrap_or("default");

    let mut findings = validate::duplicates(&pick(&parts.pass_through), namespace);
    let mut classes: BTreeMap<usize, Rollout> = BTreeMap::new();
    let mut clusters = Vec::new();
    for (index, group) in parts.groups.iter().enumerate() {
        findings.extend(validate::members(&pick(&group.members), &outlines[group.subject].key.namespace));
        if outlines[group.subject].key.kind == capi::CLASS {
            classes.insert(index, options.rollout(&pick(&group.members), None));
        }
    }
    for group in parts.groups.iter().filter(|group| outlines[group.subject].key.kind == capi::CLUSTER) {
        clusters.push(options.rollout(&pick(&group.members), group.class.and_then(|class| classes.get(&class))));
    }
    clusters.sort_by_cached_key(Rollout::wave);
    findings.sort_by(|a, b| (&a.file, a.line, a.code, &a.object).cmp(&(&b.file, b.line, b.code, &b.object)));
    findings.dedup();
    Bundle {
        rollouts: classes.into_values().chain(clusters).collect(),
        pass_through: pick(&parts.pass_through).into_iter().cloned().collect(),
        unselected: pick(&parts.unselected).into_iter().cloned().collect(),
        findings,
    }
}

/// Lets later waves wait for earlier ones in whichever order an engine applies the rollouts.
///
/// An edit then changes every rollout of its own and later waves, so a source that applies in order does without.
pub fn stamp_waves(rollouts: &mut [Rollout]) {
    let is_cluster = |rollout: &Rollout| rollout.subject().is_some_and(|subject| subject.kind() == capi::CLUSTER);
    let mut waves: BTreeMap<i64, Vec<&Rollout>> = BTreeMap::new();
    rollouts.iter().filter(|it| is_cluster(it)).for_each(|it| waves.entry(it.wave()).or_default().push(it));
    // No one waits for the last wave.
    waves.pop_last();
    let stamp = |(wave, members): (i64, Vec<&Rollout>)| {
        let tokens: Vec<String> = members.iter().map(|member| member.token()).collect();
        WaveStamp { wave, clusters: members.len(), hash: digest(&json!(tokens))[..16].to_owned() }
    };
    let stamps: Vec<WaveStamp> = waves.into_iter().map(stamp).collect();
    for rollout in rollouts.iter_mut().filter(|it| is_cluster(it)) {
        let wave = rollout.wave();
        rollout.spec.waves = stamps.iter().filter(|stamp| stamp.wave <= wave).cloned().collect();
    }
}
