//! What one cluster and the rest of its fleet tell each other.

use std::sync::{Mutex, PoisonError};

use capx_manifest::Key;
use jiff::Timestamp;

use super::queue::Queued;
use crate::model::edit::{Edit, PeerEdit};
use crate::model::rollout::{Rollout, WaveStamp};
use crate::model::state::Activity;
use crate::model::version::Minor;
use crate::model::wait::FleetWait;

/// A cluster's place in the fleet. Waves order the clusters of one source.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub key: Key,
    pub source: String,
    pub wave: i64,
    pub waves: Vec<WaveStamp>,
    /// `None` until its latest spec has been planned.
    pub activity: Option<Activity>,
}

impl From<&Rollout> for Peer {
    fn from(rollout: &Rollout) -> Self {
        let (source, waves) = (rollout.spec.source.clone(), rollout.spec.waves.clone());
        Self { key: rollout.key(), source, wave: rollout.wave(), waves, activity: None }
    }
}

/// What a cluster's last plan means to the fleet. It is derived anew from the objects after a restart.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Standing {
    pub activity: Activity,
    /// Set while it is done, and later waves still wait.
    pub(crate) soaking: Option<Soaking>,
    /// The edits that it has not finished.
    pub(crate) edits: Vec<Edit>,
    /// The minor that those edits take it to, if they are an upgrade.
    pub(crate) upgrade: Option<Minor>,
    /// The fleet's answer, if the plan rests on one.
    pub(crate) asked: Option<Asked>,
    /// What it waits behind, where that may not be written on the Cluster.
    pub(crate) unwritten: Option<Queued>,
}

impl From<Activity> for Standing {
    fn from(activity: Activity) -> Self {
        Self { activity, soaking: None, edits: Vec::new(), upgrade: None, asked: None, unwritten: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Asked {
    pub wait: Option<FleetWait>,
    pub soaking: Option<Soaking>,
    pub news: u64,
    /// Whether only the fleet holds some change. A cluster that waits for its window is given no turn.
    pub wants_turn: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Soaking {
    /// As `namespace/name`.
    pub cluster: String,
    /// `None` while it is not Available.
    pub until: Option<Timestamp>,
}

/// What a cluster asks the fleet.
#[non_exhaustive]
pub struct Inquiry<'a> {
    pub(crate) cluster: &'a Peer,
    /// The fields that it waits to edit.
    pub(crate) fields: &'a [&'a str],
    /// The edits that it knows itself to wait behind.
    pub(crate) known: &'a [PeerEdit],
}

/// The fleet's answer.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Ahead {
    /// Why the cluster may not start to take anything away.
    pub(crate) wait: Option<FleetWait>,
    /// The earlier cluster whose soak ends last.
    pub(crate) soaking: Option<Soaking>,
    /// The earlier clusters whose `rollout.after` is still to come.
    pub(crate) scheduled: Option<FleetWait>,
    /// Earlier waves' unfinished edits of the same fields, other than those that are known.
    pub(crate) edits: Vec<PeerEdit>,
    /// The known edits whose clusters have nothing left to do.
    pub(crate) idle: Vec<PeerEdit>,
    /// Grows whenever asking again could give other edits.
    pub(crate) news: u64,
}

pub trait Fleet {
    fn ahead(&self, inquiry: &Inquiry<'_>) -> Ahead;

    /// What the cluster waited behind while nothing could be written to it.
    fn unwritten(&self, _rollout: &Key) -> Option<Queued> {
        None
    }
}

/// A fleet that always gives this answer.
impl Fleet for Option<FleetWait> {
    fn ahead(&self, _: &Inquiry<'_>) -> Ahead {
        Ahead { wait: self.clone(), ..Ahead::default() }
    }
}

/// Locked only while it is asked, so that clusters are planned side by side.
impl<F: Fleet> Fleet for Mutex<F> {
    fn ahead(&self, inquiry: &Inquiry<'_>) -> Ahead {
        self.lock().unwrap_or_else(PoisonError::into_inner).ahead(inquiry)
    }

    fn unwritten(&self, rollout: &Key) -> Option<Queued> {
        self.lock().unwrap_or_else(PoisonError::into_inner).unwritten(rollout)
    }
}

/// The fleet of a cluster that waits for no other.
pub const ALONE: &Option<FleetWait> = &None;
