//! What each rollout last planned, so that clusters can take turns. It is rebuilt from the objects after a restart.

use std::collections::BTreeMap;

use capx_manifest::{Key, Object, digest};
use capx_planner::capi;
use capx_planner::fleet::{self, FleetWait, Peer};
use capx_planner::plan::Activity;
use capx_planner::rollout::Rollout;
use serde_json::json;

/// With more waiting than this, a status is not rewritten just because other names now stand before it.
const MOST_RENAMED: usize = 50;

struct Row {
    /// Stands for all of the rollout but its status.
    revision: String,
    /// `None` for a class, which replaces nothing by itself.
    peer: Option<Peer>,
    waits: Option<FleetWait>,
    is_active: bool,
}

pub struct Ledger {
    rows: BTreeMap<Key, Row>,
    limit: Option<usize>,
    is_changed: bool,
}

pub fn revision(rollout: &Object) -> String {
    let metadata =
        ["uid", "generation", "annotations", "finalizers", "deletionTimestamp"].map(|key| &rollout.0["metadata"][key]);
    digest(&json!(metadata))
}

impl Ledger {
    pub fn new(limit: Option<usize>) -> Self {
        Self { rows: BTreeMap::new(), limit, is_changed: false }
    }

    pub fn rollouts(&self) -> Vec<Key> {
        self.rows.keys().cloned().collect()
    }

    /// Gives whether anything but the status is new. Until it is planned again, the rollout holds later waves.
    pub fn observe(&mut self, key: &Key, rollout: Option<&Object>) -> bool {
        let Some(rollout) = rollout else {
            self.is_changed = true;
            return self.rows.remove(key).is_some();
        };
        let revision = revision(rollout);
        if self.rows.get(key).is_some_and(|row| row.revision == revision) {
            return false;
        }
        let is_cluster = |rollout: &Rollout| rollout.subject().is_some_and(|subject| subject.kind() == capi::CLUSTER);
        let mut peer = Rollout::from_object(rollout).ok().filter(is_cluster).map(|rollout| Peer::of(&rollout));
        if let Some(peer) = &mut peer {
            peer.activity = self.activity(key).filter(|activity| *activity == Activity::Rolling);
        }
        self.rows.insert(key.clone(), Row { revision, peer, waits: None, is_active: true });
        true
    }

    fn activity(&self, key: &Key) -> Option<Activity> {
        self.rows.get(key)?.peer.as_ref()?.activity
    }

    fn wait(&self, key: &Key) -> Option<FleetWait> {
        fleet::wait(
            self.rows.get(key)?.peer.as_ref()?,
            self.rows.values().filter_map(|row| row.peer.as_ref()),
            self.limit,
        )
    }

    fn set(&mut self, key: &Key, activity: Activity, waits: Option<FleetWait>) {
        let Some(row) = self.rows.get_mut(key) else { return };
        row.waits = waits;
        if let Some(peer) = &mut row.peer {
            self.is_changed |= peer.activity.replace(activity) != Some(activity);
        }
    }

    /// Takes a turn, or gives the reason to wait. Asking and taking are one step, so two cannot take the last one.
    pub fn ask_turn(&mut self, key: &Key) -> Option<FleetWait> {
        let wait = self.wait(key);
        if wait.is_none() {
            self.set(key, Activity::Rolling, None);
        }
        wait
    }

    /// Notes a plan of `revision`. Without `activity` the plan failed, and the cluster keeps a turn that it has.
    pub fn record(
        &mut self,
        key: &Key,
        revision: &str,
        activity: Option<Activity>,
        waits: Option<FleetWait>,
        is_active: bool,
    ) {
        let Some(row) = self.rows.get_mut(key).filter(|row| row.revision == revision) else { return };
        row.is_active = is_active;
        self.is_changed |= waits.is_some();
        let unplanned =
            self.activity(key).filter(|activity| *activity == Activity::Rolling).unwrap_or(Activity::Pending);
        self.set(key, activity.unwrap_or(unplanned), waits);
    }

    /// The waiting clusters that should plan again. Those that may go get their turn here, and no more than may.
    pub fn release(&mut self) -> Vec<Key> {
        if !std::mem::take(&mut self.is_changed) {
            return Vec::new();
        }
        let waiting: Vec<(Key, FleetWait)> =
            self.rows.iter().filter_map(|(key, row)| Some((key.clone(), row.waits.clone()?))).collect();
        let renames = waiting.len() <= MOST_RENAMED;
        // Clusters of one source and wave wait alike, so a large fleet is not asked about one by one.
        let mut verdicts: BTreeMap<(String, i64), Option<FleetWait>> = BTreeMap::new();
        let mut released = Vec::new();
        for (key, before) in waiting {
            let Some(peer) = self.rows.get(&key).and_then(|row| row.peer.as_ref()) else { continue };
            let group = (peer.source.clone(), peer.wave);
            let wait = verdicts.get(&group).cloned().flatten().filter(|_| !renames).or_else(|| self.ask_turn(&key));
            let is_alike = |wait: &FleetWait| {
                *wait == before || (!renames && std::mem::discriminant(wait) == std::mem::discriminant(&before))
            };
            if !wait.as_ref().is_some_and(is_alike) {
                if let Some(row) = self.rows.get_mut(&key) {
                    row.waits = None;
                }
                released.push(key);
            }
            verdicts.insert(group, wait);
        }
        released
    }

    pub fn is_at_rest(&self) -> bool {
        !self.rows.values().any(|row| row.is_active)
    }
}
