//! The steps that the topology controller will take after one write of a Cluster.

use capx_manifest::Object;
use serde_json::Value;

use super::differences::Comparison;
use super::rebase::{Pair, Rebase, refusing};
use super::upgrade::{Passage, Upgrades, class_elsewhere};
use super::{bastion, causes};
use crate::change::Change;
use crate::change::control_plane::placement_after;
use crate::change::counting::Replacement;
use crate::intent::class::{Desired, Part, Running};
use crate::model::count::{BlindSpot, Certainty, Count, Estimate};
use crate::model::machine_group::{self, REPLICAS, Role};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::topology::{self, Topology, Worker};
use crate::model::value::diff::{FieldChange, diff};
use crate::observe::topology::held_notice;

/// Edits that pass through something that capx cannot see, and so may reach any template or none.
pub struct Unseen {
    pub causes: Vec<FieldChange>,
    pub why: BlindSpot,
}

struct Forecast<'a> {
    rebase: &'a Rebase<'a>,
    upgrades: &'a Upgrades<'a>,
    unseen: Option<Unseen>,
    /// A path that a patch needs from now on. Without it the whole topology stops.
    assumed: Option<BlindSpot>,
}

/// The bastion, the control plane, then the pools in their order. With `is_scaling`, only sizes and new pools are edited.
pub fn forecast(rebase: &Rebase<'_>, is_scaling: bool) -> Change {
    let upgrades = Upgrades::of(rebase);
    let pairs = Vec::from_iter(rebase.new.parts().filter_map(|part| rebase.pair(part, upgrades.destination(part))));
    let (old, new) = (rebase.old.topology(), rebase.new.topology());
    let added = Vec::from_iter(new.workers_not_in(old).into_iter().map(|worker| {
        let part = Part::Worker(worker);
        (worker, rebase.new.desired(part, &Running::assumed(new.0, part), rebase.basis.state.settings.kinds()))
    }));

    let failed_before = pairs.iter().flat_map(|pair| &pair.old.templates).find_map(|it| it.failure.as_ref());
    let failed_before = failed_before.map(|failure| BlindSpot::FailingPatch { patch: failure.patch.clone() });
    let sides = [&rebase.new, &rebase.old].into_iter();
    let why = sides.filter_map(|it| class_elsewhere(it).or_else(|| it.blueprint.as_ref()?.external_patch())).next();
    let unseen =
        why.or(failed_before).map(|why| Unseen { causes: causes::edited_inputs(rebase, &pairs, is_scaling), why });
    let is_new = |pair: &Pair<'_>, it: &BlindSpot| !pair.old.templates.iter().any(|old| old.assumed.contains(it));
    let assumed =
        pairs.iter().find_map(|pair| pair.new.templates.iter().flat_map(|it| &it.assumed).find(|it| is_new(pair, it)));
    let forecast = Forecast {
        rebase,
        upgrades: &upgrades,
        unseen: unseen.filter(|it| !it.causes.is_empty()),
        assumed: assumed.cloned(),
    };

    // A patch that failed before has stopped the topology already, or else capx misreads it.
    let known = Vec::from_iter(
        pairs.iter().flat_map(|pair| &pair.old.templates).filter_map(|it| it.failure.as_ref()).map(|it| &it.patch),
    );
    let is_known =
        |it: &Desired| it.templates.iter().filter_map(|it| it.failure.as_ref()).all(|it| known.contains(&&it.patch));
    let all =
        pairs.iter().map(|pair| (pair.part, &pair.new)).chain(added.iter().map(|(it, new)| (Part::Worker(*it), new)));
    let failure = all.filter(|(_, desired)| !is_known(desired)).find_map(|(part, desired)| desired.flaw(part));

    let bastions = pairs.iter().take(2).filter_map(|pair| bastion::forecast(rebase, pair, forecast.unseen.as_ref()));
    let created = |(worker, desired): &(Worker<'_>, Desired)| {
        let step = Step::new(StepKind::Create, rebase.pool_key(*worker), StepStatus::Ready);
        Change::showing(step.with_machines(machine_group::size(&desired.group)))
    };
    let deleted = |worker: Worker<'_>| {
        let running = rebase.group(Part::Worker(worker)).and_then(|pool| pool.progress.replicas).map(Count::exact);
        let machines = running.unwrap_or_else(|| topology::size(worker.entry));
        Change::showing(Step::deletion(rebase.pool_key(worker), StepStatus::Ready, Some(machines)))
    };
    let checks = [refusing(new.0, failure), upgrades.check(), Change::noting(forecast.assumption())];
    let groups = pairs.iter().map(|pair| forecast.of_part(pair)).chain(added.iter().map(created));
    checks.into_iter().chain(bastions).chain(groups).chain(old.workers_not_in(new).into_iter().map(deleted)).collect()
}

impl Forecast<'_> {
    fn assumption(&self) -> Option<Notice> {
        let fix = "State the field in the template, or plan without --base, which sees the provider's defaults.";
        let notice = |why: &BlindSpot| {
            Notice::new(NoticeKind::Condition, self.rebase.basis.state.key.clone(), why.to_string(), fix.into())
        };
        self.assumed.as_ref().filter(|_| self.unseen.is_none()).map(notice)
    }

    fn of_part(&self, pair: &Pair<'_>) -> Change {
        let (state, first) = (self.rebase.basis.state, self.first_roll(pair));
        let (edits, refusals): (Vec<_>, Vec<_>) =
            Comparison::all(self.rebase, pair).map(|it| it.outcome(first)).unzip();
        let checks = Change { refusals: refusals.concat(), ..Change::default() };
        let Some(role) = pair.part.role() else { return checks };

        let passage = self.upgrades.passage(pair);
        let mut edit = Replacement::together(edits);
        if let Some(Unseen { causes, why }) = &self.unseen {
            let causes = edit.map_or_else(|| causes.clone(), |edit| edit.causes);
            edit = Replacement::of(causes, first)
                .filter(|_| self.has_machines(pair))
                .map(|it| it.doubted(Some(why.clone())));
        }
        let (restart, schedule) = self.restart(pair, first);
        let is_rolling = pair.group.is_some_and(|group| group.progress.rolling);
        let edit =
            Replacement::together([edit, Replacement::of(placement_changes(pair), first), restart]).map(|edit| {
                edit.doubted(is_rolling.then_some(BlindSpot::MidRollout))
                    .doubted(passage.may_be_held.then_some(BlindSpot::HeldUpgrade))
            });
        let is_told = passage.is_held && (edit.is_some() || self.upgrades.is_new_version());
        let notice = Change::noting(is_told.then(|| held_notice(pair.key.clone(), &pair.running.version)));
        let [edit, schedule] = [edit, schedule].map(|it| it.filter(|_| !passage.is_held));

        let step = |replacement: Replacement| {
            let replacement =
                replacement.by_strategy(state.settings.kinds(), &pair.new.group, role).doubted(self.assumed.clone());
            let placement = pair.group.filter(|_| role == Role::ControlPlane).and_then(|plane| {
                let mut after = Object::clone(&plane.live);
                pair.new.group.get(REPLICAS).inspect(|replicas| after.set(REPLICAS, Value::clone(replicas)));
                placement_after(state, plane, &after, replacement.machines.count)
            });
            Change::showing(Step { placement, ..replacement.step(pair.key.clone()) })
        };
        let steps = [self.with_upgrade(pair, passage, edit, first), schedule].into_iter().flatten().map(step);
        checks.and(notice).and(steps.collect())
    }

    /// Other edits join an upgrade's first step, and each further step replaces every machine again.
    fn with_upgrade(
        &self,
        pair: &Pair<'_>,
        passage: Passage,
        edit: Option<Replacement>,
        first: Count,
    ) -> Option<Replacement> {
        let Passage { steps: Estimate { count: steps, blind_spots }, cause, .. } = passage;
        let kind = self.rebase.basis.state.settings.kinds().of(&pair.new.group);
        let later = if self.has_machines(pair) { self.later_roll(pair) } else { Count::exact(0) };
        let total = first.times(steps.at_most(Count::exact(1))).plus(later.times(steps.less(1)));
        let machines = match &edit {
            _ if !kind.version.in_place_when.holds(&pair.new.group) => Estimate { count: total, blind_spots },
            // A patch may write each step's version into the template.
            Some(_) if steps.at_most != Some(1) => Estimate { count: total.or_none(), blind_spots },
            _ => Count::exact(0).into(),
        };
        let machines = if machines.count.certainty == Certainty::Exact { machines.count.into() } else { machines };
        let is_unsure = self.upgrades.may_not_run();
        let upgrade = Replacement::of(Vec::from_iter(cause), machines);
        Replacement::together([upgrade.map(|it| it.doubted(is_unsure.then_some(BlindSpot::RunningVersion))), edit])
    }

    fn has_machines(&self, pair: &Pair<'_>) -> bool {
        self.rebase.new.blueprint.is_none() || pair.new.templates.len() > 1
    }

    fn first_roll(&self, pair: &Pair<'_>) -> Count {
        let running = pair.group.map(|group| match group.progress.role {
            Role::MachinePool => group.progress.replicas.unwrap_or(0),
            _ => group.progress.machines.iter().filter(|machine| !machine.deleting).count() as u32,
        });
        match running {
            _ if !self.has_machines(pair) => Count::exact(0),
            Some(running) => Count::exact(running.min(machine_group::replicas(&pair.new.group).unwrap_or(u32::MAX))),
            None => pair.old.size().kept_at(pair.new.size()),
        }
    }

    /// Live, a size that Git does not state is taken to stay as it is.
    fn later_roll(&self, pair: &Pair<'_>) -> Count {
        let is_stated = machine_group::replicas(&pair.new.group).is_some();
        if pair.group.is_some() && !is_stated { self.first_roll(pair) } else { pair.new.size() }
    }

    /// What a new `rollout.after` replaces now, and what it replaces when its time comes.
    fn restart(&self, pair: &Pair<'_>, first: Count) -> (Option<Replacement>, Option<Replacement>) {
        let state = self.rebase.basis.state;
        let [old, new] = [&pair.old, &pair.new].map(|side| state.settings.kinds().of(&side.group).restart(&side.group));
        let Some(at) = new.filter(|_| new != old) else { return (None, None) };
        let owner = if matches!(pair.part, Part::ControlPlane) { "controlPlane" } else { "workers" };
        let path = format!("spec.topology.{owner}.rollout.after");
        let cause = vec![FieldChange::new(&path, &old.map(|it| it.to_string()).into(), &at.to_string().into())];
        if at > state.now {
            return (None, Replacement::of(cause, if self.has_machines(pair) { self.later_roll(pair) } else { first }));
        }
        let older = pair.group.map(|it| it.progress.machines.iter().filter(|it| it.created < Some(at)).count() as u32);
        // A MachineDeployment goes by its MachineSet's age, and then replaces all of that.
        let is_counted = pair.part.role() == Some(Role::ControlPlane);
        (
            Replacement::of(
                cause,
                older.filter(|_| is_counted).map_or(first, |older| first.at_most(Count::exact(older))),
            ),
            None,
        )
    }
}

fn placement_changes(pair: &Pair<'_>) -> Vec<FieldChange> {
    let [old, new] = [&pair.old, &pair.new].map(|side| &side.group.0["spec"]);
    let fields = ["failureDomain", "failureDomains"].into_iter().filter(|_| matches!(pair.part, Part::Worker(_)));
    fields.flat_map(|field| diff(field, &old[field], &new[field])).collect()
}

/// Each control plane or pool that gets fewer replicas, with its old and its new size.
pub fn shrinkages(old: Topology<'_>, new: Topology<'_>) -> Vec<(String, u32, u32)> {
    let pools = old.workers().filter_map(|it| Some((format!("pool {}", it.name()), it.entry, new.worker(it)?.entry)));
    let all = [("the control plane".to_owned(), old.control_plane(), new.control_plane())].into_iter().chain(pools);
    let sizes = all.filter_map(|(name, old, new)| Some((name, topology::replicas(old)?, topology::replicas(new)?)));
    sizes.filter(|(_, old, new)| new < old).collect()
}
