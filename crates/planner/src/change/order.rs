//! Who may start to replace machines: the control plane first, then pools in their order.

use std::collections::BTreeSet;

use capx_manifest::Object;

use super::draft::Draft;
use super::proposal::Proposal;
use crate::model::machine_group::Role;
use crate::model::step::Wait;
use crate::model::version::Minor;
use crate::model::{capi, keys};
use crate::observe::progress::Progress;

/// The control plane, then pools by `capx.dev/order` and name.
pub fn sort(proposals: &mut [Proposal]) {
    proposals.sort_by_cached_key(|proposal| {
        let order: i64 = proposal.manifest.annotation(keys::ORDER).and_then(|it| it.trim().parse().ok()).unwrap_or(0);
        (proposal.role != Role::ControlPlane, order, proposal.manifest.name().to_owned())
    });
}

/// For each proposal, what its replacing edit waits for. `plane` is the live control plane, in Git or not.
pub fn holds(
    draft: &mut Draft<'_>,
    cluster: &Object,
    proposals: &[Proposal],
    plane: Option<&Progress>,
) -> Vec<Option<Wait>> {
    let is_plane_done = match proposals.iter().find(|proposal| proposal.role == Role::ControlPlane) {
        Some(proposal) => proposal.is_done(),
        None => plane.is_none_or(Progress::is_done),
    };
    let concurrency = cluster.annotation(keys::POOL_CONCURRENCY).and_then(|it| it.trim().parse().ok()).unwrap_or(1);
    let pools = |is_counted: fn(&Proposal) -> bool| -> BTreeSet<String> {
        let counted = proposals.iter().filter(|proposal| proposal.role != Role::ControlPlane && is_counted(proposal));
        counted.map(|pool| pool.manifest.name().to_owned()).collect()
    };
    let (mut rolling, mut replacing) = (pools(Proposal::is_rolling), pools(Proposal::is_replacing));
    // A rollout that has its turn keeps it, so that a fix always reaches a stuck cluster.
    let has_turn = proposals.iter().any(|proposal| proposal.mark().is_some());

    let mut hold = |proposal: &Proposal| {
        proposal.replacement.as_ref()?;
        let is_pool = proposal.role != Role::ControlPlane;
        // A fix must reach a pool whose new machines never came up, so two such pools do not wait for each other.
        let ahead = if proposal.is_rolling() { &replacing } else { &rolling };
        let wait = if is_pool && capi::is_enabled(&proposal.manifest, keys::URGENT) {
            let lowest = plane.and_then(|plane| plane.running_minors().min().or(Minor::of(plane.version.as_deref()?)));
            let own = proposal.version_after().and_then(Minor::of);
            own.zip(lowest).is_some_and(|(own, lowest)| own > lowest).then_some(Wait::VersionSkew)
        } else if is_pool && !is_plane_done {
            Some(Wait::ControlPlane)
        } else if is_pool && !proposal.is_replacing() && ahead.len() >= concurrency {
            Some(Wait::Pools { pools: ahead.iter().cloned().collect() })
        } else if has_turn {
            None
        } else {
            draft.take_turn()
        };
        if wait.is_none() && is_pool {
            rolling.insert(proposal.manifest.name().to_owned());
            replacing.insert(proposal.manifest.name().to_owned());
        }
        wait
    };
    proposals.iter().map(&mut hold).collect()
}
