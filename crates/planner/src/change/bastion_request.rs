//! `recreate bastion`: the same cycle on request, also where no controller and no Git are at hand.

use capx_manifest::Object;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::bastion_cycle::{Move, decide};
use crate::model::action::Action;
use crate::model::bastions::Strategy;
use crate::model::step::StepStatus;
use crate::model::{capi, keys};
use crate::observe::bastion::Site;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoRecreation {
    #[error(
        "its ClusterClass owns it, and capx can switch it off only through a class that a controller keeps in a \
         ClusterRollout and that has no external patch; turn it off and on through the Cluster's variables"
    )]
    TopologyOwned,
    #[error("its provider refuses every change to an existing bastion")]
    Immutable,
    #[error("capx cannot tell its provider's release; name the release's row under `use` in the --config file")]
    UnknownRelease,
}

/// The write that asks for a new bastion. A controller acts on it, or [`next_step`] does.
pub fn request_recreation(site: &Site<'_>) -> Result<Action, NoRecreation> {
    match site.row.strategy {
        _ if capi::is_topology_owned(&site.live) => Err(NoRecreation::TopologyOwned),
        Strategy::Immutable => Err(NoRecreation::Immutable),
        Strategy::Unknown => Err(NoRecreation::UnknownRelease),
        Strategy::Cycle | Strategy::Provider => Ok(request(site)),
    }
}

pub fn request(site: &Site<'_>) -> Action {
    Action::Patch {
        live: site.live.clone(),
        patch: json!({"metadata": {"annotations": {keys::BASTION_HASH: keys::RECREATE}}}),
    }
}

pub enum Next {
    Write(Action),
    /// With when to look again.
    Follow(StepStatus, Option<Timestamp>),
    Done,
}

/// Carries a requested recreation on with the live spec, touching only the switch and capx's annotations.
pub fn next_step(site: &Site<'_>, now: Timestamp, stall_after: SignedDuration) -> Next {
    let (row, live) = (site.row, &site.live);
    let Some(switch) = &row.switch else { return Next::Done };
    let mut wanted = Object::clone(live);
    wanted.set(switch, true);
    let decision = decide(site, &wanted, now, stall_after);
    let is_on = decision.next != Move::Disable;
    if decision.cycle != site.cycle() || is_on != row.is_on(live) {
        let cycle = decision.cycle.map(|cycle| cycle.encode());
        let mut patch = Object(json!({"metadata": {"annotations": {keys::BASTION_CYCLE: cycle}}}));
        patch.set(switch, is_on);
        if decision.next == Move::Apply {
            patch.set_annotation(keys::BASTION_HASH, row.hash(&wanted));
        }
        return Next::Write(Action::Patch { live: live.clone(), patch: patch.0 });
    }
    decision.step.map_or(Next::Done, |(_, status)| Next::Follow(status, decision.recheck_at))
}
