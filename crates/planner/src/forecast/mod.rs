//! Plans for a commit that has not been applied: against a live cluster, or against a base revision.

use std::collections::BTreeMap;
use std::sync::Arc;

use capx_manifest::{Key, Object};
use jiff::Timestamp;

use crate::change;
use crate::change::{Context, Plan};
use crate::model::action::Action;
use crate::model::observed::{DryRun, Observed, Preview, Selector};
use crate::model::rollout::{self, Rollout};
use crate::model::settings::Settings;
use crate::model::value::fields;
use crate::model::{capi, keys};
use crate::observe::snapshot::Snapshot;

/// The objects as they would be once `base` is applied, for planning with no cluster at hand. It has no Machines.
///
/// `base` lists classes first, as a bundle does.
pub fn settle(base: &[Rollout], settings: &Settings, now: Timestamp) -> Snapshot {
    let mut snapshot = Snapshot::default();
    for rollout in base {
        for mut action in change::plan_unchecked(rollout, Context { observed: &snapshot, settings, now, turn: None }) {
            if let Action::Apply { manifest, .. } = &mut action {
                mark_reconciled(manifest);
            }
            // A duplicate is the only conflict here, and its first definition stands.
            let _ = snapshot.perform(&action);
        }
    }
    snapshot
}

fn mark_reconciled(object: &mut Object) {
    if object.is(capi::CORE, capi::CLASS) {
        object.set("status.observedGeneration", i64::MAX);
    }
}

/// One plan for each rollout, in their order, which lists classes first. A Cluster's plan assumes its class's copy.
///
/// Each is planned as the source that manages it now, and with what its stored ClusterRollout remembers.
pub fn forecast(rollouts: &[Rollout], observed: &dyn Observed, settings: &Settings, now: Timestamp) -> Vec<Plan> {
    let mut overlay = Overlay { observed, coming: BTreeMap::new() };
    let mut plans = Vec::with_capacity(rollouts.len());
    let committed: Vec<Rollout> = rollouts.iter().map(|rollout| as_stored(rollout, observed)).collect();
    let mut with_class = committed.iter().filter(|rollout| rollout.spec.class_hash.is_some()).peekable();
    if with_class.peek().is_some() {
        overlay.coming.extend(with_class.map(|rollout| (rollout.key(), Arc::new(rollout.to_object()))));
    }
    for rollout in &committed {
        let plan = change::plan(rollout, Context { observed: &overlay, settings, now, turn: None });
        if rollout.subject().is_some_and(|subject| subject.kind() == capi::CLASS) {
            for action in change::plan_unchecked(rollout, Context { observed: &overlay, settings, now, turn: None }) {
                let Action::Apply { manifest, live: None } = action else { continue };
                let tried = observed.preview(&DryRun::new(&manifest, None)).and_then(Result::ok);
                let mut created = fields::predict(&manifest, tried.as_deref());
                if let Some(spec) = tried.as_ref().and_then(|tried| tried.get("spec")) {
                    created.set("spec", spec.clone());
                }
                mark_reconciled(&mut created);
                overlay.coming.insert(created.key(), Arc::new(created));
            }
        }
        plans.push(plan);
    }
    plans
}

fn as_stored(rollout: &Rollout, observed: &dyn Observed) -> Rollout {
    let mut rollout = rollout.clone();
    let live = rollout.subject().and_then(|subject| observed.get(&rollout.key_of(subject), None));
    if let Some(source) = live.as_ref().and_then(|live| live.annotation(keys::SOURCE))
        && !rollout::same_owner(source, &rollout.spec.source)
    {
        rollout.spec.source = source.to_owned();
    }
    if let Some(stored) = observed.get(&rollout.key(), None).and_then(|stored| Rollout::from_object(&stored).ok()) {
        (rollout.suspended, rollout.resumed, rollout.cluster_uid) =
            (stored.suspended, stored.resumed, stored.cluster_uid);
    }
    rollout
}

/// What is observed, with the objects that earlier plans create.
struct Overlay<'a> {
    observed: &'a dyn Observed,
    coming: BTreeMap<Key, Arc<Object>>,
}

impl Observed for Overlay<'_> {
    fn get(&self, key: &Key, api_version: Option<&str>) -> Option<Arc<Object>> {
        self.coming.get(key).cloned().or_else(|| self.observed.get(key, api_version))
    }

    fn select(&self, group: &str, kind: &str, selector: &Selector) -> Vec<Arc<Object>> {
        self.observed.select(group, kind, selector)
    }

    fn versions(&self, group: &str, kind: &str) -> Option<Vec<String>> {
        self.observed.versions(group, kind)
    }

    fn kinds(&self, group: &str) -> Vec<String> {
        self.observed.kinds(group)
    }

    fn preview(&self, trial: &DryRun) -> Option<Preview> {
        // The server would refuse a Cluster for a class that is not there yet.
        let class = capi::class_of(&trial.manifest, trial.manifest.namespace());
        if class.is_some_and(|class| self.coming.contains_key(&class)) { None } else { self.observed.preview(trial) }
    }
}
