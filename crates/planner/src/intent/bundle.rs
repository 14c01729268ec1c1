//! From documents to rollouts and pass-through objects.

use std::collections::BTreeMap;

use capx_manifest::{Document, digest};
use serde_json::json;

use super::grouping::{BundleOptions, without_copies};
use super::layout::Layout;
use super::validate;
use crate::model::finding::Finding;
use crate::model::rollout::{Rollout, WaveStamp};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Bundle {
    /// Classes first, then Clusters by wave: the order in which to apply them.
    pub rollouts: Vec<Rollout>,
    pub pass_through: Vec<Document>,
    pub unselected: Vec<Document>,
    /// What the controller will refuse, with file and line, and its warnings. Faulty rollouts are still listed.
    pub findings: Vec<Finding>,
    /// Those of the errors that could make a whole Cluster seem to have left.
    pub(crate) threats: Vec<Finding>,
}

pub fn bundle(documents: &[Document], options: &BundleOptions<'_>) -> Bundle {
    let layout = Layout::selected(documents.iter().collect(), options);
    let (groups, pass_through) =
        (0..layout.parts.groups.len(), without_copies(layout.pick(&layout.parts.pass_through)));
    let mut findings = validate::duplicates(&pass_through, layout.namespace);
    findings.extend(groups.clone().flat_map(|group| layout.findings(group)).chain(layout.slips()));
    findings.sort_by(|a, b| (&a.file, a.line, a.code, &a.object).cmp(&(&b.file, b.line, b.code, &b.object)));
    findings.dedup();
    Bundle {
        rollouts: layout.rollouts(groups, options).into_iter().map(|(_, rollout)| rollout).collect(),
        pass_through: pass_through.into_iter().cloned().collect(),
        unselected: without_copies(layout.pick(&layout.parts.unselected)).into_iter().cloned().collect(),
        findings,
        threats: layout.grouping.threats_to_clusters(&|at| layout.documents[at]),
    }
}

/// Lets later waves wait for earlier ones in whichever order an engine applies the rollouts.
///
/// An edit then changes every rollout of its own and later waves, so a source that applies in order does without.
pub fn stamp_waves(rollouts: &mut [Rollout]) {
    let mut waves: BTreeMap<i64, Vec<&Rollout>> = BTreeMap::new();
    rollouts.iter().filter(|it| it.is_of_cluster()).for_each(|it| waves.entry(it.wave()).or_default().push(it));
    // No one waits for the last wave.
    waves.pop_last();
    let stamp = |(wave, members): (i64, Vec<&Rollout>)| {
        let tokens: Vec<String> = members.iter().map(|member| member.token()).collect();
        WaveStamp { wave, clusters: members.len(), hash: digest(&json!(tokens))[..16].to_owned() }
    };
    let stamps: Vec<WaveStamp> = waves.into_iter().map(stamp).collect();
    for rollout in rollouts.iter_mut().filter(|it| it.is_of_cluster()) {
        let wave = rollout.wave();
        rollout.spec.waves = stamps.iter().filter(|stamp| stamp.wave <= wave).cloned().collect();
    }
}
