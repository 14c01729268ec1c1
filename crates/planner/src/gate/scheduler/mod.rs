//! A bad commit must not take the fleet: waves, and a bound on the clusters that roll at once.
//!
//! The scheduler holds what each rollout last planned. It is rebuilt from the objects after a restart.

mod release;

use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::{Key, Object, digest};
use serde_json::json;

use super::fleet::{Ahead, Asked, Fleet, Inquiry, Peer, Soaking, Standing};
use super::queue::{MOST_AHEAD, Queued};
use crate::model::edit::{self, Edit, PeerEdit, ROLLOUT_AFTER};
use crate::model::rollout::{Rollout, WaveStamp};
use crate::model::seal::Provenance;
use crate::model::state::Activity;
use crate::model::version::Minor;
use crate::model::wait::FleetWait;

/// Enough to show who is waited for, and few enough that a fleet's statuses stay small.
const MOST_NAMED: usize = 5;

#[derive(Clone, Default)]
struct Row {
    revision: String,
    /// `None` for a class, which replaces nothing by itself.
    peer: Option<Peer>,
    /// Whether a sidecar writes it, and so brings it back.
    is_sealed: bool,
    /// Whether it was edited by hand, so that its plan says nothing of its cluster.
    is_edited: bool,
    /// Whether it was deleted by hand, and keeps its place until it is back.
    is_missing: bool,
    /// Whether `edits` are those of its latest spec.
    is_planned: bool,
    is_active: bool,
    edits: Vec<Edit>,
    upgrade: Option<Minor>,
    soaking: Option<Soaking>,
    asked: Option<Asked>,
    /// Whether it has changed since the last release.
    is_changed: bool,
    unwritten: Option<Queued>,
}

impl Row {
    fn activity(&self) -> Option<Activity> {
        self.peer.as_ref()?.activity
    }

    fn has_vouched(&self) -> bool {
        self.activity() == Some(Activity::Idle) && self.soaking.is_none()
    }

    fn set_activity(&mut self, activity: Option<Activity>) {
        self.peer.iter_mut().for_each(|peer| peer.activity = activity);
    }
}

/// The clusters of one wave of one source.
#[derive(Clone, Default)]
struct Wave {
    unfinished: BTreeSet<Key>,
    unplanned: BTreeSet<Key>,
    editing: BTreeSet<Key>,
    soaking: BTreeSet<Key>,
    arrived: BTreeMap<WaveStamp, BTreeSet<Key>>,
    news: u64,
}

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Scheduler {
    rows: BTreeMap<Key, Row>,
    sources: BTreeMap<String, BTreeMap<i64, Wave>>,
    /// Those that roll, and those that may turn out to, as they are not planned yet.
    turns: BTreeSet<Key>,
    limit: Option<usize>,
    news: u64,
    /// Whether some row has changed since the last release.
    is_changed: bool,
    /// The first wave whose changes since then could matter to later ones.
    first_changed: Option<i64>,
}

/// Stands for all of a stored rollout but its status.
pub fn revision(stored: &Object) -> String {
    let metadata = &stored.0["metadata"];
    let annotations = metadata["annotations"].as_object().into_iter().flatten();
    let annotations = Vec::from_iter(annotations.filter(|(key, _)| !key.starts_with(crate::model::keys::TOLD)));
    let others = ["uid", "generation", "finalizers", "deletionTimestamp"].map(|key| &metadata[key]);
    digest(&json!([others, annotations]))
}

impl Scheduler {
    /// `limit` is how many clusters may roll at once.
    pub fn new(limit: Option<usize>) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn rollouts(&self) -> Vec<Key> {
        self.rows.keys().cloned().collect()
    }

    /// Gives whether anything but the status is new. Until it is planned again, the rollout holds later waves.
    pub fn observe(&mut self, key: &Key, stored: Option<&Object>) -> bool {
        let Some(stored) = stored else { return self.observe_deletion(key) };
        let revision = revision(stored);
        if self.rows.get(key).is_some_and(|row| row.revision == revision) {
            return false;
        }
        let provenance = Provenance::of(stored);
        let peer = Rollout::from_object(stored).ok().filter(Rollout::is_of_cluster).map(|rollout| Peer::from(&rollout));
        self.rows.entry(key.clone()).or_default();
        self.update(key, |row| {
            let turn = row.activity().filter(|activity| *activity == Activity::Rolling);
            // An edit by hand moves no cluster to another wave.
            row.is_edited = provenance == Provenance::EditedByHand;
            let known = row.peer.take().filter(|_| row.is_edited);
            (row.revision, row.peer, row.asked, row.is_planned) = (revision, known.or(peer), None, false);
            (row.is_sealed, row.is_missing, row.is_active) = (!provenance.means_its_deletion(), false, true);
            row.set_activity(turn);
        });
        true
    }

    fn observe_deletion(&mut self, key: &Key) -> bool {
        let Some(row) = self.rows.get(key) else { return false };
        let is_awaited = row.is_sealed && row.peer.is_some() && !row.has_vouched();
        self.update(key, |row| (row.is_missing, row.is_active, row.asked) = (true, false, None));
        if !is_awaited {
            self.forget(key);
        }
        true
    }

    /// Whether the rollout was deleted by hand before it had finished, and holds later waves until it is back.
    pub fn awaits(&self, key: &Key) -> bool {
        self.rows.get(key).is_some_and(|row| row.is_missing)
    }

    /// Gives up on a deleted rollout.
    pub fn forget(&mut self, key: &Key) {
        if self.awaits(key) {
            self.update(key, |row| (row.peer, row.edits) = (None, Vec::new()));
            self.rows.remove(key);
        }
    }

    /// Adds a cluster that is planned only once, for a forecast.
    pub(crate) fn add(&mut self, peer: Peer, standing: &Standing) {
        let key = peer.key.clone();
        self.rows.entry(key.clone()).or_default();
        self.update(&key, |row| {
            (row.peer, row.is_planned) = (Some(peer), true);
            (row.edits, row.soaking) = (standing.edits.clone(), standing.soaking.clone());
        });
    }

    /// Asking and taking are one step, so two clusters cannot take the last turn.
    pub fn take_turn(&mut self, key: &Key) -> Result<(), FleetWait> {
        let wait = self.rows.get(key).and_then(|row| self.wait(row.peer.as_ref()?));
        if wait.is_none() {
            self.update(key, |row| row.set_activity(Some(Activity::Rolling)));
        }
        wait.map_or(Ok(()), Err)
    }

    /// Notes a plan of `revision`. Without `standing` the plan failed, and the cluster keeps a turn that it has.
    pub fn record(&mut self, key: &Key, revision: &str, standing: Option<Standing>, is_active: bool) {
        if self.rows.get(key).is_none_or(|row| row.revision != revision || row.is_missing) {
            return;
        }
        self.update(key, |row| {
            (row.is_active, row.is_planned) = (is_active, true);
            let Some(standing) = standing.filter(|_| !row.is_edited) else {
                // The edits of an earlier spec must not pass for this one's.
                (row.asked, row.edits) = (None, Vec::new());
                return row
                    .set_activity(row.activity().filter(|it| *it == Activity::Rolling).or(Some(Activity::Pending)));
            };
            row.set_activity(Some(standing.activity));
            (row.soaking, row.upgrade) = (standing.soaking, standing.upgrade);
            (row.edits, row.asked, row.unwritten) = (standing.edits, standing.asked, standing.unwritten);
        });
    }

    pub fn is_at_rest(&self) -> bool {
        !self.rows.values().any(|row| row.is_active)
    }

    fn earlier(&self, cluster: &Peer) -> impl Iterator<Item = (&i64, &Wave)> {
        let own = cluster.wave;
        self.sources.get(&cluster.source).into_iter().flat_map(move |waves| waves.range(..own))
    }

    fn news_for(&self, cluster: &Peer) -> u64 {
        self.earlier(cluster).map(|(_, wave)| wave.news).max().unwrap_or(0)
    }

    fn soaking(&self, cluster: &Peer) -> Option<Soaking> {
        let keys = self.earlier(cluster).flat_map(|(_, wave)| &wave.soaking);
        let all = keys.filter_map(|key| self.rows.get(key)?.soaking.as_ref());
        all.max_by_key(|it| (it.until.is_none(), it.until)).cloned()
    }

    fn arrived(&self, cluster: &Peer, stamp: &WaveStamp) -> Option<&BTreeSet<Key>> {
        self.sources.get(&cluster.source)?.get(&stamp.wave)?.arrived.get(stamp)
    }

    /// Those that `cluster` carries, after those that the clusters of its earliest stamp carry, and so on.
    fn stamps<'a>(&'a self, cluster: &'a Peer) -> Vec<&'a WaveStamp> {
        let before = |later: &&'a [WaveStamp]| {
            // A wave's own stamp is not among those before it, so a full list gives one fewer.
            let first = later.first().filter(|_| later.len() + 1 >= WaveStamp::MOST_CARRIED)?;
            let carried = &self.rows.get(self.arrived(cluster, first)?.first()?)?.peer.as_ref()?.waves;
            Some(&carried[..carried.iter().take_while(|stamp| stamp.wave < first.wave).count()])
        };
        let own = &cluster.waves[..];
        let earlier = (own.len() >= WaveStamp::MOST_CARRIED).then(|| before(&own)).flatten();
        let lists = Vec::from_iter(std::iter::successors(earlier, before));
        lists.into_iter().rev().flatten().chain(own).collect()
    }

    /// Why `cluster` may not start to take anything away yet.
    pub(crate) fn wait(&self, cluster: &Peer) -> Option<FleetWait> {
        let is_other = |key: &&Key| **key != cluster.key;
        let mut unfinished =
            self.earlier(cluster).map(|(number, wave)| (*number, named(wave.unfinished.iter().filter(is_other))));
        if let Some((wave, clusters)) = unfinished.find(|(_, clusters)| !clusters.is_empty()) {
            return Some(FleetWait::EarlierWave { wave, clusters });
        }
        let has_arrived = |stamp: &WaveStamp| self.arrived(cluster, stamp).map_or(0, BTreeSet::len) >= stamp.clusters;
        if let Some(stamp) = self.stamps(cluster).into_iter().find(|it| it.wave < cluster.wave && !has_arrived(it)) {
            return Some(FleetWait::WaveNotArrived { wave: stamp.wave });
        }
        let others = self.turns.len() - usize::from(self.turns.contains(&cluster.key));
        let limit = self.limit.filter(|limit| others >= *limit)?;
        Some(FleetWait::RollingLimit { limit, clusters: named(self.turns.iter().filter(is_other)) })
    }

    /// The edits of the earlier clusters that have planned the same commit as `cluster`, each with its wave.
    fn edits_ahead<'a>(&'a self, cluster: &'a Peer) -> impl Iterator<Item = (i64, &'a Key, &'a Edit)> {
        let written = self.stamps(cluster).into_iter().filter(|stamp| !stamp.is_unwritten());
        let stamps = BTreeMap::from_iter(written.map(|stamp| (stamp.wave, stamp)));
        self.earlier(cluster).flat_map(move |(number, wave)| {
            let stamp = stamps.get(number).copied();
            let is_current = move |key: &&Key| {
                !wave.unplanned.contains(key)
                    && stamp.is_none_or(|it| wave.arrived.get(it).is_some_and(|all| all.contains(key)))
            };
            let rows = wave.editing.iter().filter(is_current).filter_map(|key| self.rows.get_key_value(key));
            rows.flat_map(move |(key, row)| row.edits.iter().map(move |edit| (*number, key, edit)))
        })
    }

    /// Every change to a row goes through here, which keeps the indices in step.
    fn update(&mut self, key: &Key, change: impl FnOnce(&mut Row)) {
        let Some(row) = self.rows.get_mut(key) else { return };
        let (peer_before, edits_before, was_planned) = (row.peer.clone(), row.edits.clone(), row.is_planned);
        let soaking_before = row.soaking.clone();
        change(row);
        let matters_to_others = row.peer != peer_before
            || row.soaking != soaking_before
            || row.is_planned != was_planned
            || row.edits != edits_before;
        if matters_to_others {
            let waves = [&row.peer, &peer_before].into_iter().flatten().map(|peer| peer.wave);
            self.first_changed = waves.chain(self.first_changed).min();
        }
        row.is_changed |= matters_to_others || row.asked.is_some();
        self.is_changed |= row.is_changed;
        if let Some(wave) =
            peer_before.as_ref().and_then(|peer| self.sources.get_mut(&peer.source)?.get_mut(&peer.wave))
        {
            [&mut wave.unfinished, &mut wave.unplanned, &mut wave.editing, &mut wave.soaking]
                .into_iter()
                .for_each(|set| _ = set.remove(key));
            wave.arrived.retain(|_, arrived| !(arrived.remove(key) && arrived.is_empty()));
            if edits_before.iter().any(|edit| edit.field == ROLLOUT_AFTER && !row.edits.contains(edit)) {
                self.news += 1;
                wave.news = self.news;
            }
        }
        self.turns.remove(key);
        let Some(peer) = &row.peer else { return };
        let wave = self.sources.entry(peer.source.clone()).or_default().entry(peer.wave).or_default();
        for (set, belongs) in [
            (&mut wave.unfinished, peer.activity != Some(Activity::Idle)),
            (&mut wave.unplanned, !row.is_planned),
            (&mut wave.editing, !row.edits.is_empty()),
            (&mut wave.soaking, row.soaking.is_some()),
            (&mut self.turns, matches!(peer.activity, None | Some(Activity::Rolling))),
        ] {
            set.extend(belongs.then(|| key.clone()));
        }
        for stamp in peer.waves.iter().filter(|stamp| stamp.wave == peer.wave) {
            wave.arrived.entry(stamp.clone()).or_default().insert(key.clone());
        }
        if row.is_planned && row.edits.iter().any(|edit| !was_planned || !edits_before.contains(edit)) {
            self.news += 1;
            wave.news = self.news;
        }
    }
}

impl Fleet for Scheduler {
    fn ahead(&self, &Inquiry { cluster, fields, known }: &Inquiry<'_>) -> Ahead {
        let shared =
            self.edits_ahead(cluster).filter(|(.., edit)| fields.iter().any(|it| edit::overlaps(it, &edit.field)));
        let as_peer_edit = |(_, key, edit): (i64, &Key, &Edit)| PeerEdit {
            namespace: key.namespace.clone(),
            cluster: key.name.clone(),
            upgrade: self.rows.get(key).and_then(|row| row.upgrade),
            edit: edit.clone(),
        };
        let is_idle = |known: &&PeerEdit| {
            self.rows.get(&known.rollout()).is_some_and(|row| row.has_vouched() && !row.edits.contains(&known.edit))
        };
        let scheduled = || {
            let mut waiting = self.edits_ahead(cluster).filter(|(.., edit)| edit.field == ROLLOUT_AFTER);
            waiting.next().map(|(wave, key, _)| FleetWait::EarlierWave { wave, clusters: named([key].into_iter()) })
        };
        Ahead {
            wait: self.wait(cluster),
            soaking: self.soaking(cluster),
            scheduled: fields.contains(&ROLLOUT_AFTER).then(scheduled).flatten(),
            edits: shared
                .map(as_peer_edit)
                .filter(|new| !known.iter().any(|it| (it.rollout(), &it.edit) == (new.rollout(), &new.edit)))
                .take(MOST_AHEAD)
                .collect(),
            idle: known.iter().filter(is_idle).cloned().collect(),
            news: self.news_for(cluster),
        }
    }

    fn unwritten(&self, rollout: &Key) -> Option<Queued> {
        self.rows.get(rollout)?.unwritten.clone()
    }
}

fn named<'a>(keys: impl Iterator<Item = &'a Key>) -> Vec<String> {
    keys.take(MOST_NAMED).map(|key| format!("{}/{}", key.namespace, key.name)).collect()
}
