//! From documents to rollouts and pass-through objects.

use std::collections::BTreeMap;

use capx_manifest::{Document, digest};
use serde_json::json;

use super::grouping::BundleOptions;
use super::layout::Layout;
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
}

pub fn bundle(documents: &[Document], options: &BundleOptions<'_>) -> Bundle {
    let layout = Layout::selected(documents, options);
    let distinct = |positions: &[usize]| layout.pick(&layout.distinct(positions)).into_iter().cloned().collect();
    let mut findings = [layout.loose_duplicates(), layout.namesakes()].concat();
    findings.extend(layout.groups().flat_map(|group| layout.members(group).findings()).chain(layout.slips()));
    Bundle {
        rollouts: layout.rollouts(layout.groups(), options).into_iter().map(|(_, rollout)| rollout).collect(),
        pass_through: distinct(&layout.parts.pass_through),
        unselected: distinct(&layout.parts.unselected),
        findings: in_order(findings),
    }
}

pub(super) fn in_order(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| (&a.file, a.line, a.code, &a.object).cmp(&(&b.file, b.line, b.code, &b.object)));
    findings.dedup();
    findings
}

/// Lets later waves wait for earlier ones in whichever order an engine applies the rollouts.
///
/// An edit then changes every rollout of its own and later waves, so a source that applies in order does without.
pub fn stamp_waves(rollouts: &mut [Rollout]) {
    let stamps =
        WaveStamps::of(rollouts.iter().filter(|it| it.is_of_cluster()).map(|it| (it.wave(), it)), Rollout::token);
    for rollout in rollouts.iter_mut().filter(|it| it.is_of_cluster()) {
        rollout.spec.waves = stamps.for_wave(rollout.wave()).to_vec();
    }
}

/// The stamps of a source's waves, in order.
pub struct WaveStamps(Vec<WaveStamp>);

impl WaveStamps {
    /// `clusters` come with their waves, and `token` gives [`Rollout::token`] of each.
    pub fn of<T>(clusters: impl IntoIterator<Item = (i64, T)>, token: impl Fn(T) -> String) -> Self {
        let mut waves: BTreeMap<i64, Vec<T>> = BTreeMap::new();
        clusters.into_iter().for_each(|(wave, cluster)| waves.entry(wave).or_default().push(cluster));
        // No one waits for the last wave.
        waves.pop_last();
        let (is_chained, mut stamps) = (waves.len() > WaveStamp::MOST_CARRIED, Vec::<WaveStamp>::new());
        for (wave, members) in waves {
            let (clusters, mut tokens) = (members.len(), Vec::from_iter(members.into_iter().map(&token)));
            // A stamp then also stands for the waves before it, which its clusters tell of.
            tokens.extend(stamps.last().filter(|_| is_chained).map(|it| format!("{}:{}", it.wave, it.hash)));
            stamps.push(WaveStamp { wave, clusters, hash: digest(&json!(tokens))[..16].to_owned() });
        }
        Self(stamps)
    }

    /// Those that a cluster of this wave carries.
    pub fn for_wave(&self, wave: i64) -> &[WaveStamp] {
        let end = self.0.partition_point(|stamp| stamp.wave <= wave);
        &self.0[end.saturating_sub(WaveStamp::MOST_CARRIED)..end]
    }
}
