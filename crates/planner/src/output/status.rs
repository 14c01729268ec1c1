//! A cluster as it runs, read from Cluster API's objects alone: what `status` shows. The JSON is public.

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::model::notice::Notice;
use crate::model::placement::Spread;
use crate::model::state::State;
use crate::model::value::diff::FieldChange;
use crate::observe::bastion::{self, Bastion};
use crate::observe::progress::Progress;
use crate::observe::{ClusterState, MachineGroup, causes, rebalance};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupStatus {
    #[serde(flatten)]
    pub progress: Progress,
    /// The fields that its outdated machines are being replaced for.
    pub causes: Vec<FieldChange>,
    pub stalled: bool,
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClusterStatus {
    /// By its own specs, whatever Git says.
    pub state: State,
    pub message: String,
    pub control_plane: Option<GroupStatus>,
    pub pools: Vec<GroupStatus>,
    /// The control plane's machines by zone, where the Cluster has zones.
    pub spread: Option<Spread>,
    pub bastion: Option<Bastion>,
    pub notices: Vec<Notice>,
}

pub fn status(plan: Plan, state: &ClusterState<'_>) -> ClusterStatus {
    let describe = |MachineGroup { live, progress, .. }: &MachineGroup| GroupStatus {
        progress: progress.clone(),
        causes: if progress.rolling { causes::causes(&state.members, live, progress.role) } else { Vec::new() },
        stalled: progress.deadline(state.stall_after).is_some_and(|deadline| deadline <= state.now),
    };
    let (cluster, plane) = (state.subject.as_deref(), state.control_plane.as_ref());
    let spread = cluster.zip(plane).map(|(cluster, plane)| rebalance::spread(cluster, &plane.progress));
    ClusterStatus {
        state: plan.state,
        message: if plan.state == State::Ready { "its machines match their specs".into() } else { plan.message },
        control_plane: plane.map(describe),
        pools: state.pools.values().map(describe).collect(),
        spread: spread.filter(|spread| !spread.domains.is_empty()),
        bastion: cluster
            .and_then(|it| bastion::find(it, state.observed, &state.settings.bastions))
            .map(|it| it.describe()),
        notices: plan.notices,
    }
}
