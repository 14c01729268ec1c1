//! A wave vouches for a change: a cluster does not get an edit that an earlier wave gave up.
//!
//! While a cluster waits, it notes which edits of the same fields the earlier waves are trying. One that Git no longer
//! wants before it is finished was given up.

use capx_manifest::Object;
use serde::{Deserialize, Serialize};

use super::fleet::{Ahead, Fleet, Inquiry, Peer};
use crate::intent::recipe::Recipe;
use crate::model::edit::{self, Edit, PeerEdit};
use crate::model::observed::{Observed, Selector};
use crate::model::rollout::Rollout;
use crate::model::version::Minor;
use crate::model::{capi, keys};
use crate::observe::ClusterState;

/// An annotation holds them. Further edits take the place of those that finish.
pub const MOST_AHEAD: usize = 100;

/// The value of [`keys::QUEUED`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Queued {
    own: Vec<Edit>,
    ahead: Vec<PeerEdit>,
}

impl Queued {
    pub(super) fn of(cluster: &Object) -> Option<Self> {
        serde_json::from_str(cluster.annotation(keys::QUEUED)?).ok()
    }
}

#[derive(Default)]
pub(super) struct Review {
    pub ahead: Ahead,
    own: Vec<Edit>,
    underway: Vec<PeerEdit>,
    pub given_up: Vec<PeerEdit>,
    /// Clusters of which it cannot be told yet.
    pub unclear: Vec<String>,
}

/// `waiting` are the cluster's edits that have not been admitted; `queueing` are those that wait for the fleet.
///
/// Unless the list `is_whole`, as it is not while a slip hides a pool, the edits that were known before still count.
pub(super) fn review(
    state: &ClusterState<'_>,
    peer: &Peer,
    fleet: &dyn Fleet,
    mut waiting: Vec<Edit>,
    is_whole: bool,
    queueing: &[Edit],
) -> Review {
    let before = known(state, peer, fleet).unwrap_or_default();
    let is_restated = |old: &Edit| waiting.iter().any(|it| (&it.name, &it.field) == (&old.name, &old.field));
    let hidden: Vec<Edit> = before.own.iter().filter(|old| !is_whole && !is_restated(old)).cloned().collect();
    waiting.extend(hidden);
    waiting.sort();
    let is_shared = |ahead: &PeerEdit, own: &Edit| edit::overlaps(&ahead.edit.field, &own.field);
    let unchanged: Vec<&Edit> = before.own.iter().filter(|edit| waiting.contains(edit)).collect();
    let known: Vec<PeerEdit> =
        before.ahead.iter().filter(|it| unchanged.iter().any(|own| is_shared(it, own))).cloned().collect();

    let fields: Vec<&str> = queueing.iter().map(|edit| edit.field.as_str()).collect();
    let mut review = Review {
        ahead: fleet.ahead(&Inquiry { cluster: peer, fields: &fields, known: &known }),
        own: waiting,
        ..Review::default()
    };
    for ahead in known {
        match is_still_wanted(&ahead, state.observed) {
            Some(false) if has_gone_past(&ahead, state.observed) => {}
            // Whatever its cluster upgrades to later does not make up for it.
            Some(false) => review.given_up.push(PeerEdit { upgrade: None, ..ahead }),
            Some(true) if review.ahead.idle.contains(&ahead) => {}
            Some(true) => review.underway.push(ahead),
            None => {
                review.unclear.push(ahead.cluster.clone());
                review.underway.push(ahead);
            }
        }
    }
    let room = MOST_AHEAD.saturating_sub(review.underway.len());
    review.underway.extend(review.ahead.edits.iter().take(room).cloned());
    review
}

pub(super) fn known(state: &ClusterState<'_>, peer: &Peer, fleet: &dyn Fleet) -> Option<Queued> {
    fleet.unwritten(&peer.key).or_else(|| Queued::of(state.subject.as_ref()?))
}

fn is_still_wanted(ahead: &PeerEdit, observed: &dyn Observed) -> Option<bool> {
    let Some(stored) = observed.get(&ahead.rollout(), None) else { return Some(false) };
    let Edit { kind, name, field, .. } = &ahead.edit;
    Some(Recipe::of(&Rollout::from_object(&stored).ok()?, kind, name, observed)?.edit(field) == ahead.edit)
}

/// Whether the edit came with an upgrade that its machines have made, and its cluster is on its way to a later minor.
fn has_gone_past(ahead: &PeerEdit, observed: &dyn Observed) -> bool {
    let Some(upgrade) = ahead.upgrade else { return false };
    let wanted = observed.get(&ahead.rollout(), None).and_then(|stored| Rollout::from_object(&stored).ok()?.minor());
    let is_edited = |machine: &Object| match ahead.edit.kind.as_str() {
        capi::DEPLOYMENT => machine.label(capi::DEPLOYMENT_NAME) == Some(&ahead.edit.name),
        capi::MACHINE_POOL => machine.label(capi::POOL_NAME) == Some(&ahead.edit.name),
        capi::CLUSTER => true,
        _ => machine.label(capi::CONTROL_PLANE_LABEL).is_some(),
    };
    let is_behind = |machine: &Object| machine.str("spec.version").and_then(Minor::of).is_some_and(|it| it < upgrade);
    let own = Selector::cluster(&capi::cluster_key(&ahead.namespace, &ahead.cluster));
    wanted > Some(upgrade)
        && !observed.select(capi::CORE, capi::MACHINE, &own).iter().any(|it| is_edited(it) && is_behind(it))
}

impl Review {
    /// What the Cluster is to remember. Once a person has answered for them, the edits that were given up are left out.
    pub fn queued(&self, is_answered: bool) -> Option<Queued> {
        let ahead: Vec<PeerEdit> =
            self.given_up.iter().filter(|_| !is_answered).chain(&self.underway).cloned().collect();
        let is_shared = |own: &&Edit| ahead.iter().any(|it| edit::overlaps(&it.edit.field, &own.field));
        let own: Vec<Edit> = self.own.iter().filter(is_shared).cloned().collect();
        (!ahead.is_empty()).then_some(Queued { own, ahead })
    }
}
