//! From live objects to the state of one cluster: its machine groups, their progress, its zones and its bastion.

pub mod bastion;
pub mod built;
pub mod causes;
pub mod members;
pub mod progress;
pub mod rebalance;
pub mod snapshot;
pub(crate) mod topology;
pub mod trim;
pub(crate) mod zones;

use std::collections::BTreeMap;
use std::sync::Arc;

use capx_manifest::{Key, Object};
use jiff::{SignedDuration, Timestamp};

use crate::intent::Intent;
use crate::model::machine_group::{Role, RolloutMark};
use crate::model::observed::Observed;
use crate::model::settings::Settings;
use crate::model::topology::{Topology, Worker};
use crate::model::value::fields;
use crate::model::{capi, keys, refs};
use members::Members;
use progress::Progress;

/// A live control plane or pool.
pub(crate) struct MachineGroup {
    /// In Git's API version, where Git states it.
    pub live: Arc<Object>,
    pub progress: Progress,
    /// Whether the topology controller writes it.
    pub is_in_topology: bool,
}

impl MachineGroup {
    pub fn mark(&self) -> Option<RolloutMark> {
        RolloutMark::of(&self.live)
    }

    /// Narrower than rolling: a pool that has had its turn keeps its mark while it merely scales or heals.
    pub fn is_replacing(&self) -> bool {
        self.progress.rolling && (self.progress.outdated() > 0 || self.progress.role == Role::MachinePool)
    }

    /// Whether capx began a replacement that has not yet given it a working set of machines.
    pub fn has_started(&self) -> bool {
        let is_unproven = self.progress.role == Role::ControlPlane || self.progress.machines.iter().all(|it| !it.ready);
        (self.mark().is_some() && self.progress.rolling && (self.is_replacing() || is_unproven)) || self.is_restarting()
    }

    /// The `rollout.after` that capx set for changed content.
    pub fn restarted(&self) -> Option<Timestamp> {
        self.live.annotation(keys::RESTARTED)?.parse().ok()
    }

    /// Whether machines from before that time are still being replaced.
    pub fn is_restarting(&self) -> bool {
        let is_older =
            |after: Timestamp| self.progress.machines.iter().any(|it| !it.up_to_date && it.created < Some(after));
        self.restarted().is_some_and(is_older)
    }
}

/// All that is live of one Cluster or ClusterClass.
pub(crate) struct ClusterState<'a> {
    pub observed: &'a dyn Observed,
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub stall_after: SignedDuration,
    pub key: Key,
    pub subject: Option<Arc<Object>>,
    pub members: Members<'a>,
    pub control_plane: Option<MachineGroup>,
    pub pools: BTreeMap<Key, MachineGroup>,
    /// What the topology controller has not yet passed on.
    pub topology_pending: Option<topology::Pending>,
}

/// What is live of a rollout. Nothing is read for one that is invalid.
pub(crate) fn observe<'a>(
    intent: &Intent<'_>,
    observed: &'a dyn Observed,
    settings: &'a Settings,
    now: Timestamp,
) -> ClusterState<'a> {
    let Some(stated) = intent.subject.filter(|_| intent.refusals.is_empty()) else {
        return ClusterState::new(intent.rollout.key(), None, observed, settings, now);
    };
    let live = |stated: &Object| observed.get(&intent.rollout.key_of(stated), Some(stated.api_version()));
    let mut state = ClusterState::new(intent.rollout.key_of(stated), live(stated), observed, settings, now);
    state.stall_after = settings.stall_after_of(stated);
    if state.key.kind == capi::CLUSTER {
        let groups = intent.objects().iter().filter(|object| Role::of(object).is_some());
        state.read_groups(groups.filter_map(live).collect(), |key| intent.stated(key).is_some());
        let has_topology = Topology::of(stated).is_some() && !observed.is_assumed_finished();
        state.topology_pending = has_topology.then(|| topology::pending(&state)).flatten();
    }
    state
}

/// A live Cluster, with no manifests to compare it with.
pub(crate) fn observe_alone<'a>(
    cluster: Arc<Object>,
    observed: &'a dyn Observed,
    settings: &'a Settings,
    now: Timestamp,
) -> ClusterState<'a> {
    let mut state = ClusterState::new(cluster.key(), Some(cluster.clone()), observed, settings, now);
    state.stall_after = settings.stall_after_of(&cluster);
    state.read_groups(Vec::new(), |_| false);
    state.topology_pending = topology::reported(&state);
    state
}

impl<'a> ClusterState<'a> {
    fn new(
        key: Key,
        subject: Option<Arc<Object>>,
        observed: &'a dyn Observed,
        settings: &'a Settings,
        now: Timestamp,
    ) -> Self {
        Self {
            members: Members::none(observed, &key),
            stall_after: settings.stall_after,
            observed,
            settings,
            now,
            key,
            subject,
            control_plane: None,
            pools: BTreeMap::new(),
            topology_pending: None,
        }
    }

    /// `stated` are read already, in Git's API version: each version has a watch of its own, and may lag on its own.
    fn read_groups(&mut self, stated: Vec<Arc<Object>>, is_stated: impl Fn(&Key) -> bool) {
        self.members = Members::load(self.observed, &self.key).by(self.settings.kinds());
        let plane = self.subject.as_deref().and_then(refs::control_plane_of).filter(|key| !is_stated(key));
        let plane = plane.and_then(|key| self.observed.get(&key, None));
        let pools = self.members.pools().into_iter().filter(|pool| !is_stated(&pool.key()));
        let others = plane.map(|plane| (Some(Role::ControlPlane), plane)).into_iter();
        let others = others.chain(pools.map(|pool| (Role::of(&pool), pool))).map(|(role, live)| (role, live, false));
        for (role, live, is_stated) in others.chain(stated.into_iter().map(|live| (Role::of(&live), live, true))) {
            match role.map(|role| self.read_group(live, role, is_stated)) {
                Some(plane) if plane.progress.role == Role::ControlPlane => self.control_plane = Some(plane),
                Some(pool) => drop(self.pools.insert(pool.live.key(), pool)),
                None => {}
            }
        }
    }

    fn read_group(&self, live: Arc<Object>, role: Role, is_stated: bool) -> MachineGroup {
        let has_topology = self.subject.as_deref().and_then(Topology::of).is_some();
        let is_in_topology =
            has_topology && !is_stated && (role == Role::ControlPlane || capi::is_topology_owned(&live));
        let mut progress = Progress::of(&self.members, &live, role, self.now);
        if self.observed.is_assumed_finished() {
            (progress.pending, progress.rolling) = (None, false);
        } else if let Some(mark) = self.mark().filter(|_| is_in_topology && !progress.is_done()) {
            // A topology's one mark is on its Cluster.
            let mut marked = Object::clone(&live);
            RolloutMark::new(mark.since, &[]).put(&mut marked);
            progress = Progress::of(&self.members, &marked, role, self.now);
        }
        MachineGroup { live, progress, is_in_topology }
    }

    /// The mark of a topology's rollout.
    pub fn mark(&self) -> Option<RolloutMark> {
        RolloutMark::of(self.subject.as_ref()?)
    }

    pub fn groups(&self) -> impl Iterator<Item = &MachineGroup> {
        self.control_plane.iter().chain(self.pools.values())
    }

    pub fn group(&self, key: &Key) -> Option<&MachineGroup> {
        self.pools.get(key).or(self.control_plane.as_ref().filter(|plane| plane.progress.object == *key))
    }

    pub fn topology_groups(&self) -> impl Iterator<Item = &MachineGroup> {
        self.groups().filter(|group| group.is_in_topology)
    }

    /// The pool that the topology controller made for an entry.
    pub fn pool_of(&self, worker: Worker<'_>) -> Option<&MachineGroup> {
        self.topology_groups().find(|pool| pool.live.label(worker.list.label) == Some(worker.name()))
    }

    pub fn is_topology_done(&self) -> bool {
        self.subject.is_some()
            && self.topology_pending.is_none()
            && self.topology_groups().all(|it| it.progress.is_done())
    }

    /// Whether the subject has a pause that came from Git, and that `stated` no longer has.
    pub fn is_pause_lifted_by(&self, stated: &Object) -> bool {
        let Some(live) = self.subject.as_deref().filter(|live| capi::is_paused(live)) else { return false };
        let owns_annotation = !fields::owned_at(live, "metadata.annotations")[format!("f:{}", capi::PAUSED)].is_null();
        (live.bool("spec.paused") != Some(true) || fields::owns(live, "spec.paused"))
            && (live.annotation(capi::PAUSED).is_none() || owns_annotation)
            && !capi::is_paused(stated)
    }

    /// The live counterpart of an object from Git, in Git's API version.
    pub fn live(&self, stated: &Object) -> Option<Arc<Object>> {
        let key = Key::new(stated.group(), stated.kind(), &self.key.namespace, stated.name());
        self.observed.get(&key, Some(stated.api_version()))
    }

    pub fn class_of(&self, cluster: &Object) -> Option<Arc<Object>> {
        self.observed.get(&capi::class_of(cluster, cluster.namespace())?, None)
    }
}
