//! The changes to a ClusterClass cluster: one write moves it to its class's copy and its version; topology orders the rest.

mod bastion;
mod bastion_cycle;
mod causes;
mod differences;
mod forecast;
mod rebase;
mod upgrade;
mod withheld;

use std::sync::Arc;

use capx_manifest::{Key, Object};
use jiff::Timestamp;
use serde_json::Value;

use super::apply::Apply;
use super::following::{follow, marked_edits, topology_settling};
use super::references::require_live;
use super::{Basis, Change, Effect, Place, Question, QuestionKind, class_copy, control_plane, plain};
use crate::intent::class::Blueprint;
use crate::model::count::Count;
use crate::model::machine_group::{self, RolloutMark};
use crate::model::memo::derived;
use crate::model::notice::RefusalKind;
use crate::model::refs::INFRASTRUCTURE;
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::topology::{CONTROL_PLANE_REPLICAS, Topology, WORKER_LISTS};
use crate::model::value::diff::FieldChange;
use crate::model::value::fields;
use crate::model::wait::Wait;
use crate::model::{capi, copies, edit, keys, rollout};
use crate::observe;
pub use bastion_cycle::is_possible as can_cycle_bastion;
use forecast::{forecast, shrinkages};
use rebase::Rebase;

pub fn changes(basis: Basis<'_>, stated: &Object) -> Vec<Change> {
    let state = basis.state;
    let mark = state.mark().filter(|_| !state.is_topology_done());
    let mut manifest = basis.intent.manifest(stated);
    machine_group::fill_version(&mut manifest, stated.annotation(keys::VERSION));
    let cycle = bastion_cycle::change(basis);
    let own = match point_at_class(basis, &mut manifest) {
        Ok(checks) => {
            let writer = Writer { basis, mark: mark.as_ref(), is_scaling: false };
            let is_rebased = cycle.iter().flat_map(|it| &it.writes).any(|write| write.key() == state.key);
            let restored = state.subject.as_ref().and_then(|live| bastion_cycle::as_if_on(state, live));
            let own = writer.change(manifest, restored.as_ref().or(state.subject.as_ref())).and(checks);
            // A write of Git's Cluster would switch the bastion on again.
            match (is_rebased || restored.is_some()) && !own.writes.is_empty() {
                true => Change { place: Place::After(Wait::Bastion), otherwise: None, ..own },
                false => own,
            }
        }
        Err(wait) => {
            let kind = if state.subject.is_some() { StepKind::Update } else { StepKind::Create };
            let step = Step::new(kind, manifest.key(), StepStatus::Ready);
            Change {
                place: Place::After(wait),
                is_provisional: true,
                disturbs_control_plane: true,
                ..Change::showing(step)
            }
        }
    };
    let replaced: Vec<Key> =
        own.steps.iter().filter(|it| it.kind.is_disruptive()).map(|it| it.object.clone()).collect();
    let mut changes = vec![own, Change { is_underway: mark.is_some(), ..marked_edits(&state.key, mark) }];
    changes.extend(cycle);
    let followed = state.topology_groups().filter(|group| !replaced.contains(&group.progress.object));
    changes.extend(followed.map(|group| follow(state, group)).chain([topology_settling(state)]));
    if let Some(plane) = state.control_plane.as_ref().filter(|_| replaced.is_empty()) {
        changes.extend(control_plane::repairs(basis, stated, plane, state.is_topology_done()));
        changes.push(Change::noting(observe::topology::held_pools(state)));
    }
    let site =
        state.subject.as_ref().and_then(|live| observe::bastion::find(live, state.observed, &state.settings.bastions));
    changes.extend(site.map(|site| Change::noting(site.warnings(&state.key.name))));
    // Pools and health checks may stand beside a topology.
    changes.extend(plain::machine_groups(basis, stated).into_iter().flatten().chain(plain::health_checks(basis)));
    changes
}

/// Names the copy of the class that the Cluster was committed with, once that is there. Gives what is refused.
fn point_at_class(basis: Basis<'_>, manifest: &mut Object) -> Result<Change, Wait> {
    let observed = basis.state.observed;
    let (Some(class), Some(path)) = (capi::class_of(manifest, manifest.namespace()), capi::class_name_path(manifest))
    else {
        return Ok(Change::default());
    };
    let Some(committed) = &basis.intent.rollout.spec.class_hash else {
        return Ok(require_live(basis, manifest.key(), path, &class).and(lost_class(basis, &class).unwrap_or_default()));
    };
    let wait = || Wait::Class { class: class.name.clone() };
    // An engine may have substituted variables since the commit, so the copy's name comes from the stored class.
    let name = derived(observed.derived(), &["copy", &class.namespace, &class.name, committed], || {
        match rollout::of_class(&class, committed, observed) {
            Some(stored) if stored.spec.class_hash.as_ref() == Some(committed) => {
                Some(class_copy::name(stored.subject()?, &stored.spec.objects, &class.namespace, observed))
            }
            Some(_) => None,
            None => Some(copies::copy_name(capi::CLASS, &class.name, committed)),
        }
    });
    let name = name.ok_or_else(wait)?;
    let copy = observed.get(&class.named(&name), None);
    copy.filter(|copy| capi::is_observed(copy) == Some(true) && !copy.is_deleting()).ok_or_else(wait)?;
    manifest.set(path, name);
    Ok(Change::default())
}

/// The class under its Git name is updated last, so a Cluster that falls back on it may get an earlier commit.
fn lost_class(basis: Basis<'_>, class: &Key) -> Option<Change> {
    let (state, live) = (basis.state, basis.state.subject.as_deref()?);
    let copy =
        state.class_of(live).filter(|copy| copy.name() != class.name && copies::source_name(copy) == class.name)?;
    let message = format!(
        "its ClusterClass {} has left Git, and it would go back from {} to older content",
        class.name,
        copy.name()
    );
    let is_stale =
        !forecast(&Rebase::between(basis, live, [copy, state.observed.get(class, None)?]), false).steps.is_empty();
    is_stale.then(|| {
        Change::refusing(RefusalKind::MissingReference, live.key(), message, "Put the class back in Git.".into())
    })
}

#[derive(Clone, Copy)]
struct Writer<'a> {
    basis: Basis<'a>,
    /// That of the rollout that is under way.
    mark: Option<&'a RolloutMark>,
    /// Whether the write holds only new sizes and new pools.
    is_scaling: bool,
}

impl Writer<'_> {
    /// All of Git's edit; else all but its removals; else what replaces nothing.
    fn change(self, manifest: Object, live: Option<&Arc<Object>>) -> Change {
        let Basis { intent, state } = self.basis;
        let Some(live) = live else {
            let checks = rebase::check_creation(self.basis, &manifest);
            return Change { disturbs_control_plane: true, ..checks.and(self.basis.sync(manifest, None)) };
        };
        let whole = self.level(manifest.clone(), live);
        let (old, new) = (Topology(live), Topology(&manifest));
        let with_scaling = |change: Change, own: &Object| match change.effect() {
            Effect::Harmless => change,
            Effect::Shrinks => {
                change.or_else_some(withheld::unshrunk(intent, own, live).map(|it| self.level(it, live)))
            }
            Effect::Replaces | Effect::Removes => {
                let scaling = self.scaling(&manifest, live);
                let growing = withheld::unshrunk(intent, &manifest, live).map(|it| self.scaling(&it, live));
                let is_mixed = change.scheduled_for.is_none() && !change.schedules.is_empty();
                let at_once = withheld::unscheduled(intent, own, live).filter(|_| is_mixed);
                let fix = withheld::unshrunk(intent, own, live).filter(|_| change.has_started);
                let lesser = [at_once, fix].into_iter().flatten().map(|it| self.level(it, live));
                let levels = Vec::from_iter([change].into_iter().chain(lesser));
                levels.into_iter().rfold(scaling.or_else_some(growing), |lesser, level| level.or_else(lesser))
            }
        };
        if whole.effect() != Effect::Removes {
            return with_scaling(whole, &manifest);
        }
        // With nothing to wait for, a pool that goes is spared the replacement that its neighbours get.
        let replaces = whole.steps.iter().any(|step| step.kind.is_disruptive());
        if replaces && state.is_topology_done() && new.workers_not_in(old).is_empty() {
            return with_scaling(whole, &manifest);
        }
        let mut keeping = manifest.clone();
        let applied = last_applied(live).unwrap_or_else(|| Object::clone(live));
        for worker in old.workers_not_in(new) {
            Topology(&applied).worker(worker).unwrap_or(worker).add_to(&mut keeping);
        }
        let lesser =
            self.check_classes(&keeping).unwrap_or_else(|| with_scaling(self.level(keeping.clone(), live), &keeping));
        Change { place: Place::Last, ..whole }.or_else(lesser)
    }

    fn apply(
        self,
        mut manifest: Object,
        live: &Arc<Object>,
        mark: Option<&RolloutMark>,
        due: Option<String>,
    ) -> Option<Apply> {
        mark.inspect(|mark| mark.put(&mut manifest));
        let due = due.or(live.annotation(keys::BASTION_DUE).map(str::to_owned));
        self.basis
            .apply(manifest, Some(live), |it| due.into_iter().for_each(|due| it.set_annotation(keys::BASTION_DUE, due)))
    }

    fn level(self, manifest: Object, live: &Arc<Object>) -> Change {
        let Basis { state, intent } = self.basis;
        let Some(apply) = self.apply(manifest.clone(), live, self.mark, None) else { return Change::default() };
        let after = apply.after.clone();
        let is_stored = self.basis.ask(&apply.manifest, Some(live)).is_some_and(|answer| answer.is_ok());
        let rebase = Rebase::of_write(self.basis, live, &after, is_stored);
        let (old, new) = (Topology(live), Topology(&after));
        let mut foreseen = forecast(&rebase, self.is_scaling);
        // A value that breaks its schema explains a patch that fails, and a server that takes it has the last word.
        let invalid = if is_stored { Vec::new() } else { rebase.refusals().refusals };
        if !invalid.is_empty() {
            foreseen.refusals.retain(|refusal| refusal.kind != RefusalKind::FailingPatch);
            foreseen.refusals.splice(0..0, invalid);
        }
        let steps = &foreseen.steps;
        let replacing = || steps.iter().filter(|step| step.kind.is_disruptive());
        let causes: Vec<FieldChange> = replacing().flat_map(|step| step.changes.clone()).collect();
        let removes = steps.iter().any(|step| step.kind == StepKind::Delete);
        let changes = without_rebase(&apply, &rebase);
        let scheduled_for = schedule(&causes, new, state.now).filter(|_| !removes);
        let starts = !causes.is_empty() && scheduled_for.is_none();
        let due = replacing()
            .find(|step| step.kind == StepKind::RecreateBastion)
            .and_then(|_| bastion_cycle::due(state, live));
        let started = starts.then(|| self.apply(manifest, live, Some(&RolloutMark::new(state.now, &causes)), due));
        let mut write = started.flatten().unwrap_or(apply).telling(changes);
        let shrunk = shrinkages(old, new);
        let lost = shrunk.iter().map(|(_, old, new)| Count::exact(old - new)).reduce(Count::plus);
        write.steps.iter_mut().for_each(|step| step.removes = lost);

        // One write cannot be split. It is a fix if it keeps to the groups, or to the fields, that are being rolled out.
        let is_unfinished = |step: &Step| {
            step.kind == StepKind::ReplaceMachines && state.group(&step.object).is_none_or(|it| !it.progress.is_done())
        };
        let is_being_edited = |cause: &FieldChange| {
            let mut marked = self.mark.iter().flat_map(|mark| &mark.causes);
            marked.any(|it| edit::overlaps(&edit::field_at(&it.path), &edit::field_at(&cause.path)))
        };
        let is_restarting = |step: &Step| state.group(&step.object).is_some_and(|group| group.is_restarting());
        let is_reached = state.topology_pending.is_some() || replacing().any(is_unfinished);
        let is_fix = replacing().all(is_unfinished) || (is_reached && causes.iter().all(is_being_edited));
        let lost_edit = || {
            let (step, (old, new)) = (replacing().next()?, rebase.old.class().zip(rebase.new.class())?);
            let question = ["lost edit", old.namespace(), old.name(), new.namespace(), new.name()];
            let lost = derived(state.observed.derived(), &question, || class_copy::lost_edit(old, new, state.observed));
            Some(Question::of_lost_edit(live, &lost?, step))
        };
        let question = if intent.manages(live) { lost_edit() } else { first_sight(live, steps, &shrunk) };
        let terms = Change {
            has_started: !removes && ((self.mark.is_some() && is_fix) || (starts && replacing().all(is_restarting))),
            scheduled_for,
            schedules: withheld::new_schedules(old, new, state.now),
            disturbs_control_plane: replacing()
                .any(|step| step.kind == StepKind::ReplaceMachines && step.object.group != capi::CORE)
                || live.get(CONTROL_PLANE_REPLICAS) != after.get(CONTROL_PLANE_REPLICAS),
            edits: Vec::from_iter(removes.then(|| (live.key(), edit::POOLS.to_owned()))),
            ..Change::asking(question)
        };
        terms.editing(&live.key(), &causes).and(write).and(foreseen)
    }

    /// Git's Cluster on the topology that was last applied, with only the new sizes and the new pools.
    fn scaling(self, stated: &Object, live: &Arc<Object>) -> Change {
        let Some(applied) = last_applied(live) else { return Change::default() };
        let mut resized = stated.clone();
        resized.set("spec.topology", applied.0["spec"]["topology"].clone());
        stated.get(CONTROL_PLANE_REPLICAS).inspect(|size| resized.set(CONTROL_PLANE_REPLICAS, Value::clone(size)));
        for list in WORKER_LISTS {
            for entry in resized.get_mut(list.path).and_then(Value::as_array_mut).into_iter().flatten() {
                let wanted = stated.items(list.path).iter().find(|it| it["name"] == entry["name"]);
                if let Some((size, entry)) = wanted.and_then(|it| it.get("replicas")).zip(entry.as_object_mut()) {
                    entry.insert("replicas".into(), size.clone());
                }
            }
        }
        let mut extended = resized.clone();
        Topology(stated).workers_not_in(Topology(live)).iter().for_each(|worker| worker.add_to(&mut extended));
        // A new pool may need the new class, and then it waits with that.
        let resized = Some(resized).filter(|resized| *resized != extended);
        let candidates =
            [extended].into_iter().chain(resized).filter(|manifest| self.check_classes(manifest).is_none());
        let is_sound = |change: &Change| change.refusals.is_empty() && change.effect() <= Effect::Shrinks;
        let found = candidates.map(|manifest| Self { is_scaling: true, ..self }.level(manifest, live)).find(is_sound);
        found.filter(|change| !change.steps.is_empty()).unwrap_or_default()
    }

    /// Refuses a topology with a pool whose worker class its ClusterClass lacks.
    fn check_classes(self, cluster: &Object) -> Option<Change> {
        let class = Blueprint::observed(self.basis.state.class_of(cluster)?, self.basis.state.observed);
        let worker = Topology(cluster).workers().find(|it| !class.has_slot(&it.slot(INFRASTRUCTURE)))?;
        let message = format!(
            "pool {} stays until the rest is ready, but its worker class {} is gone",
            worker.name(),
            worker.class()
        );
        let fix = "Keep the worker class until the pool has been removed, and drop it in a later commit.".to_owned();
        Some(Change::refusing(RefusalKind::MissingReference, cluster.key(), message, fix))
    }
}

/// A Cluster with only the topology that capx last applied. Defaults must stay the server's, or they would be lost later.
fn last_applied(live: &Object) -> Option<Object> {
    let mut applied = Object::default();
    applied.set("spec.topology", fields::last_applied(live, "spec.topology")?);
    // A bastion's cycle takes this field from the apply.
    capi::class_name_path(live).inspect(|path| applied.set(path, live.str(path)));
    Some(applied)
}

/// The earliest `rollout.after`, if all that is edited is such times, and all are still to come.
fn schedule(causes: &[FieldChange], new: Topology<'_>, now: Timestamp) -> Option<Timestamp> {
    let entries = [new.control_plane()].into_iter().chain(new.workers().map(|worker| worker.entry));
    let times: Vec<Timestamp> = entries.filter_map(|entry| entry["rollout"]["after"].as_str()?.parse().ok()).collect();
    let coming = times.iter().filter(|at| **at > now);
    let is_only_times = !causes.is_empty() && causes.iter().all(|it| edit::field_at(&it.path) == edit::ROLLOUT_AFTER);
    coming.clone().min().copied().filter(|_| is_only_times && coming.count() >= causes.len())
}

fn first_sight(live: &Object, steps: &[Step], shrunk: &[(String, u32, u32)]) -> Option<Question> {
    let loss = steps
        .iter()
        .find(|step| step.takes_away())
        .map(|step| format!("{step}{}", step.changes.first().map(|change| format!(" ({change})")).unwrap_or_default()));
    let loss =
        loss.or_else(|| shrunk.first().map(|(name, old, new)| format!("shrink {name} from {old} to {new} machines")))?;
    Some(Question::about(QuestionKind::FirstSight, live, format!("Git differs from what runs, and would {loss}")))
}

/// The first move to a copy of the same class is part of adopting the Cluster, and no edit.
fn without_rebase(apply: &Apply, rebase: &Rebase<'_>) -> Vec<FieldChange> {
    let classes = rebase.old.class().zip(rebase.new.class());
    let is_adoption = classes
        .is_some_and(|(old, new)| old.name() == copies::source_name(new) && !class_copy::moves_templates(old, new));
    let mut changes = apply.changes();
    changes.retain(|change| !is_adoption || Some(change.path.as_str()) != capi::class_name_path(&apply.manifest));
    changes
}
