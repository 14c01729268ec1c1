//! Plans for a commit that has not been applied: against a live cluster, or against a base revision.

mod add_ons;
mod base;
mod beyond;
mod content;
mod live;
mod model;
mod overlay;
mod report;
mod upgrades;

use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::Key;
use jiff::Timestamp;
use rayon::prelude::*;

use crate::gate::fleet::{ALONE, Peer};
use crate::gate::scheduler::Scheduler;
use crate::intent::Intent;
use crate::model::action::Action;
use crate::model::keys;
use crate::model::observed::{Observed, Selector};
use crate::model::rollout::{self, Rollout};
use crate::model::settings::Settings;
use crate::observe::snapshot::Snapshot;
use crate::output::Plan;
use crate::pipeline::{Context, plan};
use crate::{change, observe};
pub use add_ons::with_add_ons;
pub use base::against_base;
pub use live::{Tried, Verdict, against_live, leaving_live, pass_through_live};
use overlay::{Overlay, mark_reconciled};
pub use report::Options;
pub use upgrades::QueuedUpgrades;

/// The objects as they would be once `base` is applied, for planning with no cluster at hand. It has no Machines.
///
/// `base` lists classes first, as a bundle does.
pub fn settle(base: &[Rollout], settings: &Settings, now: Timestamp) -> Snapshot {
    settle_on(Snapshot::default(), base, settings, now)
}

fn settle_on(mut snapshot: Snapshot, base: &[Rollout], settings: &Settings, now: Timestamp) -> Snapshot {
    // A Cluster with a class writes nothing that another reads. A plain one may share a template.
    let is_independent = |rollout: &Rollout| rollout.is_of_cluster() && rollout.spec.objects.len() == 1;
    for batch in base.chunk_by(|left, right| is_independent(left) && is_independent(right)) {
        let view = Overlay { is_model: true, ..Overlay::over(&snapshot) };
        let writes: Vec<Action> =
            batch.par_iter().flat_map_iter(|it| ungated_writes(it, &view, settings, now)).collect();
        for mut write in writes {
            if let Action::Apply { manifest, .. } = &mut write {
                mark_reconciled(manifest);
            }
            // A duplicate or a shared template is the only conflict here, and its first definition stands.
            let _ = snapshot.perform(&write);
        }
    }
    snapshot.is_assumed_finished = true;
    snapshot
}

/// What a rollout would write if nothing judged or held it. These are for a model, never for a server.
fn ungated_writes(rollout: &Rollout, observed: &dyn Observed, settings: &Settings, now: Timestamp) -> Vec<Action> {
    let intent = Intent::unjudged(rollout);
    let changes = change::changes(&intent, &observe::observe(&intent, observed, settings, now));
    changes.into_iter().flat_map(|change| change.writes).collect()
}

/// One plan for each rollout, in their order, which lists classes first. A Cluster's plan assumes its class's copy.
///
/// Each is planned as the source that manages it now, and with what its stored ClusterRollout remembers.
pub fn forecast(rollouts: &[Rollout], observed: &dyn Observed, settings: &Settings, now: Timestamp) -> Vec<Plan> {
    let committed = rollouts.iter().map(|rollout| as_stored(rollout.clone(), observed)).collect::<Vec<_>>();
    let mut fleet = stored_before(&committed, &committed.iter().map(Rollout::key).collect(), observed, settings, now);
    let mut view = Overlay::over(observed);
    view.rollouts = committed.iter().map(|it| (it.key(), it)).collect();
    let mut plans = Vec::with_capacity(committed.len());
    for rollout in &committed {
        let plan = plan(rollout, Context::new(&view, settings, now, &fleet));
        if rollout.is_of_cluster() {
            enter(&mut fleet, rollout, &plan);
        } else {
            view.create(ungated_writes(rollout, &view, settings, now));
        }
        plans.push(plan);
    }
    plans
}

/// The fleet that `rollouts` wait for, without a controller to ask: the stored rollouts of their earlier waves.
///
/// It knows no limit on the clusters that roll at once, which is a flag of the controller.
pub fn earlier_waves(rollouts: &[Rollout], observed: &dyn Observed, settings: &Settings, now: Timestamp) -> Scheduler {
    stored_before(rollouts, &BTreeSet::new(), observed, settings, now)
}

fn stored_before(
    rollouts: &[Rollout],
    replaced: &BTreeSet<Key>,
    observed: &dyn Observed,
    settings: &Settings,
    now: Timestamp,
) -> Scheduler {
    let mut last_waves: BTreeMap<&str, i64> = BTreeMap::new();
    for rollout in rollouts.iter().filter(|rollout| rollout.is_of_cluster()) {
        let last = last_waves.entry(&rollout.spec.source).or_insert(i64::MIN);
        *last = rollout.wave().max(*last);
    }
    let mut fleet = Scheduler::default();
    let reading = Overlay { makes_dry_runs: false, ..Overlay::over(observed) };
    observed.visit(rollout::GROUP, rollout::KIND, &Selector::All, &mut |stored| {
        let Some(last) =
            last_waves.get(stored.str("spec.source").unwrap_or_default()).filter(|_| !replaced.contains(&stored.key()))
        else {
            return;
        };
        if let Some(peer) = Rollout::from_object(stored).ok().filter(|it| it.is_of_cluster() && it.wave() < *last) {
            enter(&mut fleet, &peer, &plan(&peer, Context::new(&reading, settings, now, ALONE)));
        }
    });
    fleet
}

fn enter(fleet: &mut Scheduler, rollout: &Rollout, plan: &Plan) {
    fleet.add(Peer { activity: Some(plan.standing.activity), ..Peer::from(rollout) }, &plan.standing);
}

fn as_stored(mut rollout: Rollout, observed: &dyn Observed) -> Rollout {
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
