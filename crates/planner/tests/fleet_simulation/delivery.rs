//! From a commit to stored ClusterRollouts: by a stand-in for the sidecar, or for an engine that applies in any order.

use std::collections::BTreeSet;

use capx_manifest::{Document, Object};
use capx_planner::intent::bundle::stamp_waves;
use capx_planner::intent::grouping::{BundleOptions, Grouping};
use capx_planner::intent::partition::Outline;
use capx_planner::model::rollout::{Rollout, WaveStamp};
use capx_planner::model::seal::{Seal, content_hash};

use crate::capx::{ROLLOUT, index};
use crate::git::Spec;
use crate::{Fault, Simulation};

impl Simulation {
    /// Makes the latest commit the one to deliver.
    pub fn fetch(&mut self) {
        let documents: Vec<Document> = self.git.iter().flat_map(Spec::manifests).map(Document::from).collect();
        let options = BundleOptions { source: "git", ..BundleOptions::default() };
        let outlines: Vec<Outline> = documents.iter().map(|it| options.outline(&it.object)).collect();
        let grouping = Grouping::of(&Vec::from_iter(&outlines));
        let grouped = grouping.rollouts(0..grouping.parts.groups.len(), &|at| &documents[at], &options);
        let mut rollouts: Vec<Rollout> = grouped.into_iter().map(|(_, rollout)| rollout).collect();
        if self.has_engine {
            stamp_waves(&mut rollouts);
        }
        self.committed = rollouts;
        self.compare();
    }

    /// Finds the rollouts that differ from the commit.
    pub fn compare(&mut self) {
        let is_unwritten = self.git[0].is_oversized;
        let is_unseen = self.server.namespaces[0].get(ROLLOUT, self.git[0].name).is_none();
        self.undelivered.clear();
        for rollout in &self.committed {
            let stored = self.server.namespaces[index(&rollout.key())].get(ROLLOUT, &rollout.name);
            let is_stored = |wanted: &Object| {
                stored.is_some_and(|it| {
                    it.0["spec"] == wanted.0["spec"] && it.annotation(SUSPECTS) == wanted.annotation(SUSPECTS)
                })
            };
            let mut wanted = rollout.to_object();
            if is_unwritten
                && (is_unseen || !is_stored(&wanted))
                && !self.has_engine
                && self.fault != Some(Fault::UnwrittenWavesHoldNothing)
            {
                wanted = behind_canary(rollout);
            }
            if !is_stored(&wanted) {
                self.undelivered.extend((!is_unwritten || index(&rollout.key()) > 0).then_some(wanted));
            } else if rollout.is_of_cluster() {
                let cluster = index(&rollout.key());
                self.judge.records[cluster].deliver(&self.git[cluster], self.history.len(), false);
            }
        }
        self.judge.look(&self.server.namespaces);
    }

    pub fn deliver_one(&mut self) -> bool {
        if self.undelivered.is_empty() {
            return false;
        }
        let next = if self.has_engine { self.random.below(self.undelivered.len()) } else { 0 };
        let mut wanted = self.undelivered.remove(next);
        if !self.has_engine {
            Seal::new(content_hash(&wanted), "git".into(), BTreeSet::new()).put(&mut wanted);
        }
        let (key, cluster) = (wanted.key(), index(&wanted.key()));
        let api = &mut self.server.namespaces[cluster];
        if let Some(stored) = api.get(ROLLOUT, &key.name) {
            wanted.set("metadata.uid", stored.uid());
            stored.annotation(RESUMED).inspect(|token| wanted.set_annotation(RESUMED, *token));
        }
        api.put(wanted);
        if key.name == self.git[cluster].name {
            self.judge.records[cluster].deliver(&self.git[cluster], self.history.len(), true);
            self.judge.look(&self.server.namespaces);
        }
        self.trace(|| format!("  delivered {key}"));
        self.rollout_changed(&key);
        true
    }
}

const SUSPECTS: &str = "capx.dev/suspects";
pub const RESUMED: &str = "capx.dev/resumed";

fn behind_canary(rollout: &Rollout) -> Object {
    let mut stamped = rollout.clone();
    stamped.spec.waves.extend((rollout.wave() > 0).then(|| WaveStamp::unwritten(0)));
    stamped.to_object()
}
