//! The plan of a ClusterClass cluster: one write moves it to its class's copy and its version; topology orders the rest.

use std::sync::Arc;

use capx_manifest::{Key, Object};
use serde_json::{Value, json};

use super::class_effect::{Comparison, Effect, Side};
use super::draft::{Draft, Edit};
use super::versions::Upgrade;
use super::{cluster, plain, proposal, upkeep, versions};
use crate::model::machine_group::{self, Role, RolloutMark};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::refs::{self, BOOTSTRAP, CLASS_CONTROL_PLANE, CLASS_CONTROL_PLANE_MACHINES, INFRASTRUCTURE};
use crate::model::rollout::{self, Rollout};
use crate::model::step::{Count, Step, StepKind, StepStatus, Wait};
use crate::model::{capi, copies, keys, version};
use crate::observe::bastion;
use crate::observe::members::Members;
use crate::observe::progress::Progress;

const VERSION: &str = "spec.topology.version";
const WORKERS: [(&str, &str, &str); 2] = [
    ("machineDeployments", capi::DEPLOYMENT, capi::TOPOLOGY_DEPLOYMENT),
    ("machinePools", capi::MACHINE_POOL, capi::TOPOLOGY_POOL),
];

/// A control plane or pool that the topology controller made.
struct Child {
    live: Arc<Object>,
    progress: Progress,
}

struct Children {
    plane: Option<Child>,
    pools: Vec<Child>,
}

impl Children {
    fn load(draft: &Draft<'_>, members: &Members<'_>) -> Self {
        let mark = draft.subject.as_deref().and_then(RolloutMark::of);
        let read = |live: Arc<Object>| {
            let role = Role::of(&live)?;
            let mut progress = Progress::of(members, &live, role, draft.context.now);
            if let Some(mark) = mark.as_ref().filter(|_| !progress.is_done()) {
                let mut marked = Object::clone(&live);
                RolloutMark::new(mark.since, &[]).put(&mut marked);
                progress = Progress::of(members, &marked, role, draft.context.now);
            }
            Some(Child { live, progress })
        };
        let plane =
            draft.subject.as_deref().and_then(refs::control_plane_of).and_then(|key| draft.observed.get(&key, None));
        let pools = members.pools().into_iter().filter(|pool| capi::is_topology_owned(pool));
        Self { plane: plane.and_then(read), pools: pools.filter_map(read).collect() }
    }

    fn all(&self) -> impl Iterator<Item = &Child> {
        self.plane.iter().chain(&self.pools)
    }

    fn worker(&self, label: &str, worker: &Value) -> Option<&Child> {
        self.pools.iter().find(|pool| pool.live.label(label).is_some_and(|name| worker["name"] == name))
    }
}

pub fn plan(draft: &mut Draft<'_>, stated: &Object, members: &Members<'_>) {
    let live = draft.subject.clone();
    let children = Children::load(draft, members);
    let pending = live.as_ref().and_then(|live| pending(draft, live, &children));
    let is_done = live.is_some() && pending.is_none() && children.all().all(|child| child.progress.is_done());
    let mark = live.as_deref().and_then(RolloutMark::of).filter(|_| !is_done);
    draft.underway |= mark.is_some();

    let mut manifest = draft.manifest(stated);
    machine_group::fill_version(&mut manifest, stated.annotation(keys::VERSION));
    let first_step = draft.steps.len();
    match point_at_class(draft, &mut manifest) {
        Ok(()) => sync_cluster(draft, members, manifest, &children, mark.as_ref()),
        Err(wait) => {
            let kind = if live.is_some() { StepKind::Update } else { StepKind::Create };
            draft.steps.push(Step::new(kind, manifest.key(), StepStatus::Waiting { wait }));
        }
    }
    let replaced: Vec<Key> =
        draft.steps[first_step..].iter().filter(|it| it.kind.is_disruptive()).map(|it| it.object.clone()).collect();
    for child in children.all().filter(|child| !replaced.contains(&child.progress.object)) {
        upkeep::follow(draft, &child.live, &child.progress);
    }
    if let Some(live) = &live {
        if let Some(message) = pending.filter(|_| children.all().all(|child| child.progress.is_done())) {
            let condition = capi::condition(live, "TopologyReconciled").and_then(|condition| condition.since());
            let moves = children.all().map(|child| child.progress.last_progress).chain([
                mark.map(|mark| mark.since),
                condition,
                capi::created(live),
            ]);
            let written =
                crate::model::value::fields::our_entry(live)["time"].as_str().and_then(|time| time.parse().ok());
            let status = draft.status_since(moves.chain([written]).flatten().max(), message);
            draft.steps.push(Step::new(StepKind::Settle, live.key(), status));
        }
        if let Some(plane) = children.plane.as_ref().filter(|_| replaced.is_empty()) {
            upkeep::tend_control_plane(draft, members, stated, &plane.live, &plane.progress, is_done);
        }
        let site = bastion::find(live, draft.observed, &draft.context.settings.bastions);
        draft.notices.extend(site.map(|site| site.notices(live.name())).unwrap_or_default());
    }
    // Pools and health checks may stand beside a topology.
    let is_settled = plain::sync_holders(draft, stated, members, |_| {});
    for check in draft.rollout.spec.objects.iter().filter(|object| object.is(capi::CORE, capi::HEALTH_CHECK)) {
        draft.sync(draft.manifest(check), draft.live(check).as_ref());
    }
    upkeep::remove_leftovers(draft, members, is_done && is_settled);
}

/// Names the copy of the class that the Cluster was committed with, once that is there.
fn point_at_class(draft: &mut Draft<'_>, manifest: &mut Object) -> Result<(), Wait> {
    let (Some(class), Some(path)) = (capi::class_of(manifest, manifest.namespace()), capi::class_name_path(manifest))
    else {
        return Ok(());
    };
    let Some(committed) = &draft.rollout.spec.class_hash else {
        cluster::require_live(draft, manifest.key(), path, &class);
        return Ok(());
    };
    let wait = || Wait::Class { class: class.name.clone() };
    // An engine may have substituted variables since the commit, so the copy's name comes from the stored class.
    let hash =
        match draft.observed.get(&rollout::key_for(&class), None).and_then(|stored| Rollout::from_object(&stored).ok())
        {
            Some(stored) if stored.spec.class_hash.as_ref() == Some(committed) => {
                copies::class_hash(stored.subject().ok_or_else(wait)?, &stored.spec.objects)
            }
            Some(_) => return Err(wait()),
            None => committed.clone(),
        };
    let name = copies::copy_name(capi::CLASS, &class.name, &hash);
    let copy = draft.observed.get(&class.named(&name), None);
    copy.filter(|copy| capi::is_observed(copy) == Some(true) && !copy.is_deleting()).ok_or_else(wait)?;
    manifest.set(path, name);
    Ok(())
}

fn class_of(draft: &Draft<'_>, cluster: &Object) -> Option<Arc<Object>> {
    draft.observed.get(&capi::class_of(cluster, cluster.namespace())?, None)
}

fn sync_cluster(
    draft: &mut Draft<'_>,
    members: &Members<'_>,
    manifest: Object,
    children: &Children,
    mark: Option<&RolloutMark>,
) {
    let live = draft.subject.clone();
    let edit_with = |draft: &mut Draft<'_>, mark: Option<&RolloutMark>| {
        let mut manifest = manifest.clone();
        mark.inspect(|mark| mark.put(&mut manifest));
        draft.edit(manifest, live.as_ref(), |_| {})
    };
    let Some(edit) = edit_with(draft, mark) else { return };
    let Some(live) = &live else { return draft.write(edit, Vec::new()) };

    let side = |cluster| Side { cluster, class: class_of(draft, cluster) };
    let comparison = Comparison { observed: draft.observed, old: side(live), new: side(&edit.after) };
    let is_chained = comparison.new.class.as_ref().is_some_and(|class| class.get("spec.kubernetesVersions").is_some());
    let plane = children.plane.as_ref().map(|plane| (plane.live.as_ref(), &plane.progress));
    let upgrade =
        Upgrade { object: live.key(), from: live.str(VERSION), to: edit.after.str(VERSION), plane, is_chained };
    versions::check_control_plane(draft, members, &upgrade);
    note_bastion_edit(draft, live, &comparison);

    let mut steps = forecast(draft, &comparison, children);
    let causes: Vec<_> =
        steps.iter().filter(|step| step.kind.is_disruptive()).flat_map(|step| step.changes.clone()).collect();
    if let Some(step) = steps.iter().find(|step| step.kind != StepKind::Create).filter(|_| !draft.manages(live)) {
        let cause = step.changes.first().map(|change| format!(" ({change})")).unwrap_or_default();
        draft.ask_first(format!("Git differs from what runs, and would {step}{cause}"));
    }
    if let Some(shrinkage) = shrinkage(live, &edit.after).filter(|_| !draft.manages(live)) {
        draft.ask_first(format!("Git differs from what runs, and would shrink {shrinkage}"));
    }
    let changes = without_rebase(&edit, &comparison);
    let wait = if causes.is_empty() || mark.is_some() { None } else { draft.take_turn() };
    if wait.is_some() {
        steps.insert(0, Step::new(StepKind::Update, live.key(), StepStatus::Ready).with_changes(changes));
        steps.iter_mut().for_each(|step| step.status = StepStatus::held_by(wait.clone()));
    } else if causes.is_empty() {
        draft.write(edit, changes);
    } else if let Some(edit) = edit_with(draft, Some(&RolloutMark::new(draft.context.now, &causes))) {
        draft.write(edit, changes);
    }
    draft.steps.extend(steps);
}

/// The first control plane or pool that gets fewer replicas: `pool a from 3 to 2 machines`.
fn shrinkage(old: &Object, new: &Object) -> Option<String> {
    let sizes = |cluster: &Object| {
        let plane = ("the control plane".to_owned(), cluster.int("spec.topology.controlPlane.replicas"));
        let workers = WORKERS.iter().flat_map(|(list, ..)| cluster.items(&format!("spec.topology.workers.{list}")));
        let pools =
            workers.map(|it| (format!("pool {}", it["name"].as_str().unwrap_or_default()), it["replicas"].as_i64()));
        std::iter::once(plane).chain(pools).collect::<Vec<_>>()
    };
    let after = sizes(new);
    sizes(old).into_iter().find_map(|(name, old)| {
        let (old, new) = (old?, after.iter().find(|it| it.0 == name)?.1?);
        (new < old).then(|| format!("{name} from {old} to {new} machines"))
    })
}

/// The first move to a copy of the same class is part of adopting the Cluster, and no edit.
fn without_rebase(edit: &Edit, comparison: &Comparison<'_>) -> Vec<crate::model::value::diff::FieldChange> {
    let is_adoption = comparison.old.class.as_ref().zip(comparison.new.class.as_ref()).is_some_and(|(old, new)| {
        old.name() == copies::source_name(new) && !super::class_effect::moves_templates(old, new)
    });
    let mut changes = edit.changes();
    changes.retain(|change| !is_adoption || Some(change.path.as_str()) != capi::class_name_path(&edit.manifest));
    changes
}

fn note_bastion_edit(draft: &mut Draft<'_>, live: &Object, comparison: &Comparison<'_>) {
    let Some(site) = bastion::find(live, draft.observed, &draft.context.settings.bastions) else { return };
    let in_template = |field: &String| format!("spec.template.{field}");
    let is_edited = comparison
        .infrastructure()
        .iter()
        .any(|change| site.row.fields.iter().any(|it| super::bastion::is_under(&change.path, &in_template(it))));
    if is_edited && site.row.strategy != crate::model::bastions::Strategy::Provider {
        let message =
            "the class's edit of the bastion reaches its spec, but the provider keeps the running instance".to_owned();
        let fix = "Turn the bastion off in one commit and on in the next; capx does not fight the topology controller."
            .to_owned();
        draft.notices.push(Notice::new(NoticeKind::NoEffect, site.live.key(), message, fix));
    }
}

/// What the topology controller will do: the control plane, then the pools in their order.
fn forecast(draft: &Draft<'_>, comparison: &Comparison<'_>, children: &Children) -> Vec<Step> {
    let (old, new) = (comparison.old.cluster, comparison.new.cluster);
    let planes = [old, new].map(|cluster| &cluster.0["spec"]["topology"]["controlPlane"]);
    let class = comparison.new.class.as_deref();
    let kind = class
        .and_then(|class| refs::referent(class, CLASS_CONTROL_PLANE))
        .map(|key| key.kind.trim_end_matches("Template").to_owned());
    let unnamed = Key::new(capi::CONTROL_PLANE, kind.as_deref().unwrap_or("ControlPlane"), new.namespace(), new.name());
    let is_hosted = class.is_some_and(|class| refs::referent(class, CLASS_CONTROL_PLANE_MACHINES).is_none());
    let machines = if is_hosted { Count::exact(0) } else { replaced(children.plane.as_ref(), planes) };
    let key = children.plane.as_ref().map_or(unnamed, |plane| plane.live.key());
    let mut steps = Vec::from_iter(replace_step(key, comparison.control_plane(), machines));
    if let Some((step, plane)) = steps.first_mut().zip(children.plane.as_ref()) {
        let mut after = Object::clone(&plane.live);
        planes[1].get("replicas").inspect(|replicas| after.set(machine_group::REPLICAS, Value::clone(replicas)));
        step.placement =
            step.machines.and_then(|machines| upkeep::placement_after(draft, &plane.progress, &after, machines));
    }
    for (list, kind, label) in WORKERS {
        let [before, after] = [old, new].map(|cluster| cluster.items(&format!("spec.topology.workers.{list}")));
        let key = |worker: &Value| match children.worker(label, worker) {
            Some(child) => child.live.key(),
            None => Key::new(
                capi::CORE,
                kind,
                new.namespace(),
                &format!("{}-{}", new.name(), worker["name"].as_str().unwrap_or_default()),
            ),
        };
        for worker in after {
            steps.extend(match before.iter().find(|old| old["name"] == worker["name"]) {
                None => Some(Step::new(StepKind::Create, key(worker), StepStatus::Ready).with_machines(size(worker))),
                Some(old) => {
                    let machines = if kind == capi::MACHINE_POOL {
                        Count::UNKNOWN
                    } else {
                        replaced(children.worker(label, worker), [old, worker])
                    };
                    replace_step(key(worker), comparison.worker(list, [old, worker]), machines)
                }
            });
        }
        let removed = before.iter().filter(|old| !after.iter().any(|worker| worker["name"] == old["name"]));
        steps.extend(
            removed.map(|old| Step::new(StepKind::Delete, key(old), StepStatus::Ready).with_machines(size(old))),
        );
    }
    steps
}

fn size(topology: &Value) -> Count {
    proposal::size(&Object(json!({"metadata": topology["metadata"], "spec": {"replicas": topology["replicas"]}})))
}

fn replaced(child: Option<&Child>, topologies: [&Value; 2]) -> Count {
    let wanted = topologies[1]["replicas"].as_u64().and_then(|it| u32::try_from(it).ok()).unwrap_or(u32::MAX);
    match child.map(|child| &child.progress) {
        // Some of its machines may already be what the new class makes.
        Some(progress) if progress.rolling => Count::UNKNOWN,
        Some(progress) => Count::exact((progress.machines.len() as u32).min(wanted)),
        None if wanted == u32::MAX => Count::at_least(size(topologies[1]).count),
        None => Count::exact(size(topologies[0]).count.min(wanted)),
    }
}

fn replace_step(key: Key, effect: Effect, machines: Count) -> Option<Step> {
    let machines = if effect.certain.is_empty() { Count::UNKNOWN } else { machines };
    let changes: Vec<_> = effect.certain.into_iter().chain(effect.possible).collect();
    (!changes.is_empty()).then(|| {
        Step::new(StepKind::ReplaceMachines, key, StepStatus::Ready).with_machines(machines).with_changes(changes)
    })
}

/// What the topology controller has not yet passed on. Its own condition can run ahead of its children.
fn pending(draft: &Draft<'_>, cluster: &Object, children: &Children) -> Option<String> {
    match capi::condition(cluster, "TopologyReconciled") {
        Some(condition)
            if condition.is_true() && !condition.is_stale(cluster) && capi::is_observed(cluster) != Some(false) => {}
        Some(condition) if !condition.is_true() => {
            return Some(condition.message().unwrap_or_else(|| condition.reason().to_owned()));
        }
        _ => return Some("the topology controller has not seen the latest change".into()),
    }
    let class = class_of(draft, cluster)?;
    let is_clone_of = |clone: Option<Arc<Object>>, slot: &str| {
        let template = refs::referent(&class, slot).map(|key| key.name);
        template.is_none() || clone.is_some_and(|clone| clone.annotation(capi::CLONED_FROM) == template.as_deref())
    };
    let has = |child: &Child, part: &str, slot: &str| {
        is_clone_of(refs::referent(&child.live, part).and_then(|key| draft.observed.get(&key, None)), slot)
    };
    let has_version = |child: &Child| {
        child
            .progress
            .version
            .as_deref()
            .zip(cluster.str(VERSION))
            .is_none_or(|(own, stated)| version::same(own, stated))
    };

    let is_plane_current = children.plane.as_ref().is_some_and(|plane| {
        has_version(plane)
            && is_clone_of(Some(plane.live.clone()), CLASS_CONTROL_PLANE)
            && has(plane, INFRASTRUCTURE, CLASS_CONTROL_PLANE_MACHINES)
    });
    if !is_plane_current {
        return Some("the topology controller has not yet updated the control plane".into());
    }
    let mut stated = 0;
    for (list, _, label) in WORKERS {
        for worker in cluster.items(&format!("spec.topology.workers.{list}")) {
            let slot = |part| refs::worker_slot(list, worker["class"].as_str().unwrap_or_default(), part);
            let is_current = |child: &Child| {
                has_version(child) && [INFRASTRUCTURE, BOOTSTRAP].iter().all(|part| has(child, part, &slot(part)))
            };
            if !children.worker(label, worker).is_some_and(is_current) {
                return Some(format!(
                    "the topology controller has not yet updated pool {}",
                    worker["name"].as_str().unwrap_or_default()
                ));
            }
            stated += 1;
        }
    }
    (children.pools.len() > stated).then(|| "a pool that left the topology is still there".into())
}
