//! From what is wanted and what is live to changes: each with its writes, its causes and its effect.
//!
//! Nothing here decides whether a change may go ahead. That is the gate's alone.

mod apply;
mod bastion;
mod bastion_cycle;
pub(crate) mod bastion_request;
mod class;
mod class_copy;
pub(crate) mod collect;
mod content;
mod control_plane;
mod counting;
mod exemptions;
mod following;
mod group;
mod leftovers;
mod outdating;
mod plain;
mod preconditions;
mod proposal;
pub(crate) mod protection;
mod references;
mod templates;
mod topology;
mod value;
mod versions;

use capx_manifest::Object;

use crate::intent::Intent;
use crate::model::capi;
use crate::model::topology::Topology;
use crate::observe::ClusterState;
pub(crate) use control_plane::requested_rebalance;
pub(crate) use following::underway;
pub(crate) use topology::can_cycle_bastion;
pub(crate) use value::{Change, Effect, Place, Question, QuestionKind};
pub(crate) use versions::running_minor;

/// All that a change is worked out from.
#[derive(Clone, Copy)]
struct Basis<'a> {
    intent: &'a Intent<'a>,
    state: &'a ClusterState<'a>,
}

/// In the order in which they happen.
pub(crate) fn changes(intent: &Intent<'_>, state: &ClusterState<'_>) -> Vec<Change> {
    let basis = Basis { intent, state };
    let Some(subject) = intent.subject.filter(|_| intent.refusals.is_empty()) else { return Vec::new() };
    if let Some(only) = preconditions::instead_of_changes(basis, subject) {
        return vec![Change { is_provisional: true, ..only }];
    }
    let mut changes = vec![references::check(basis), references::fixed_templates(basis), exemptions::notices(basis)];
    if subject.kind() == capi::CLASS {
        changes.extend(class::changes(basis, subject));
    } else {
        changes.extend(of_cluster(basis, subject));
    }
    changes
}

fn of_cluster(basis: Basis<'_>, cluster: &Object) -> Vec<Change> {
    let mut changes = match Topology::of(cluster) {
        Some(_) => topology::changes(basis, cluster),
        None => plain::changes(basis, cluster),
    };
    changes.extend(leftovers::removals(basis));
    changes.extend(content::changes(basis, cluster, &changes));
    changes.extend(leftovers::last_workers(basis, cluster, &changes));
    changes
}
