//! How far a control plane or pool has come. "Done" is read from its machines and MachineSets:
//! just after a write, its own counters still look finished.

use capx_manifest::{Key, Object};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::members::{Members, size_of_set};
use crate::model::capi;
use crate::model::kinds::Kind;
use crate::model::machine_group::{self, Build, Role, RolloutMark};
use crate::model::text::UPSTREAM_SAYS;
use crate::model::value::fields;
use crate::model::version::{self, Minor};

const TIME_TO_BEGIN: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    pub name: String,
    pub version: Option<String>,
    pub failure_domain: Option<String>,
    pub created: Option<Timestamp>,
    pub up_to_date: bool,
    /// Whether it has a Node.
    pub joined: bool,
    pub ready: bool,
    pub deleting: bool,
    /// Whether it is marked as the next to go.
    pub marked: bool,
    /// Cluster API's word on a machine that is not ready.
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub object: Key,
    pub role: Role,
    pub version: Option<String>,
    pub replicas: Option<u32>,
    pub autoscaled: bool,
    /// Oldest first.
    pub machines: Vec<Machine>,
    /// What keeps it from being done.
    pub pending: Option<String>,
    /// Whether it is replacing machines, as opposed to scaling or healing.
    pub rolling: bool,
    /// The last sign of progress; `None` when there is no telling.
    pub last_progress: Option<Timestamp>,
}

impl Progress {
    pub fn of(members: &Members<'_>, group: &Object, role: Role, now: Timestamp) -> Self {
        let build = members.build(group, role);
        let restart = members.kinds.of(group).restart(group).filter(|after| *after <= now);
        let objects = members.machines_of(group, role);
        let machines: Vec<Machine> = objects
            .iter()
            .map(|machine| {
                let is_flagged =
                    role == Role::ControlPlane && capi::condition(machine, "UpToDate").is_some_and(|it| it.is_false());
                read_machine(machine, !is_flagged && is_built_from(members, machine, role, &build, restart))
            })
            .collect();
        let mut progress = Self {
            object: group.key(),
            role,
            version: build.version.clone(),
            replicas: machine_group::replicas(group),
            autoscaled: capi::is_autoscaled(group),
            machines,
            pending: None,
            rolling: false,
            last_progress: None,
        };
        let has_outdated_set =
            members.sets_of(group).into_iter().any(|set| size_of_set(set) > 0 && !set_matches(set, &build, restart));
        let mark = RolloutMark::of(group);
        let has_answered = |mark: &RolloutMark| progress.machines.iter().any(|it| it.created >= Some(mark.since));
        let is_silent = role == Role::ControlPlane
            && !mark.as_ref().is_some_and(has_answered)
            && silent_until(group).is_some_and(|until| now < until);
        let silence =
            || is_silent.then(|| "its controller does not say whether it has seen the latest change".to_owned());
        progress.pending = progress.find_pending(members, group, &build, has_outdated_set).or_else(silence);
        progress.rolling = !progress.is_done() && (mark.is_some() || has_outdated_set || progress.outdated() > 0);
        // The mark outlasts the group's own turn, and scaling after that is not timed from the rollout.
        let has_had_turn = progress.outdated() == 0 && progress.machines.iter().any(|machine| machine.joined);
        progress.last_progress = match &mark {
            Some(mark) if has_had_turn => last_progress(group, None, &objects).map(|last| last.max(mark.since)),
            _ => last_progress(group, mark.as_ref(), &objects),
        };
        progress
    }

    pub fn is_done(&self) -> bool {
        self.pending.is_none()
    }

    pub fn outdated(&self) -> usize {
        self.machines.iter().filter(|machine| !machine.up_to_date).count()
    }

    /// When it counts as stalled, unless something moves before then.
    pub fn deadline(&self, stall_after: SignedDuration) -> Option<Timestamp> {
        self.last_progress.filter(|_| !self.is_done())?.checked_add(stall_after).ok()
    }

    /// The minors of the machines that have a Node.
    pub fn running_minors(&self) -> impl Iterator<Item = Minor> {
        self.machines
            .iter()
            .filter(|machine| machine.joined)
            .filter_map(|machine| Minor::of(machine.version.as_deref()?))
    }

    fn find_pending(
        &self,
        members: &Members<'_>,
        group: &Object,
        build: &Build,
        has_outdated_set: bool,
    ) -> Option<String> {
        if capi::is_observed(group) == Some(false) || group.get("status").is_none() {
            let paused = if capi::is_paused(group) { ": it has the paused annotation" } else { "" };
            return Some(format!("its controller has not seen the latest change{paused}"));
        }
        let has_own_machines = self.role != Role::MachinePool && build.infrastructure.is_some();
        if let Some(machine) = self.machines.iter().find(|machine| machine.deleting || !machine.ready) {
            let state = match (machine.deleting, machine.joined) {
                (true, _) => "is being deleted",
                (false, false) => "has no Node yet",
                (false, true) => "is not ready",
            };
            let detail =
                machine.message.as_ref().map(|message| format!("{UPSTREAM_SAYS}{message}")).unwrap_or_default();
            return Some(format!("Machine {} {state}{detail}", machine.name));
        }
        if self.outdated() > 0 || has_outdated_set {
            let obstacle = obstacle(members, group).unwrap_or_default();
            return Some(match self.outdated() {
                0 => format!("an old MachineSet has yet to be scaled down{obstacle}"),
                outdated => format!("{outdated} of {} machines are outdated{obstacle}", self.machines.len()),
            });
        }
        let wanted = self.replicas.map(i64::from);
        if has_own_machines && wanted.is_some_and(|wanted| wanted != self.machines.len() as i64) {
            let obstacle = obstacle(members, group).unwrap_or_default();
            return Some(format!("scaling from {} to {} machines{obstacle}", self.machines.len(), wanted.unwrap_or(0)));
        }
        let are_all_there = has_own_machines || wanted == Some(self.machines.len() as i64);
        counters(group, self.role, wanted, has_own_machines)
            .map(|count| match are_all_there {
                true => format!("its machines are ready, and its status has yet to catch up{UPSTREAM_SAYS}{count}"),
                false => format!("its provider reports {count}"),
            })
            .or_else(|| own_report(members.kinds.of(group), group, self.role, has_own_machines))
    }
}

/// Until when a group that reports no generation is given to show that it has begun its rollout.
pub(crate) fn silent_until(group: &Object) -> Option<Timestamp> {
    RolloutMark::of(group).filter(|_| capi::is_observed(group).is_none())?.since.checked_add(TIME_TO_BEGIN).ok()
}

/// Whether a Machine is what `build` would make. A control plane's own fields cannot be compared here.
pub fn is_built_from(
    members: &Members<'_>,
    machine: &Object,
    role: Role,
    build: &Build,
    restart: Option<Timestamp>,
) -> bool {
    let version = machine.str("spec.version");
    match (role, members.set_of(machine)) {
        // A pool's Machines carry their kubelet's version, whose patch and suffix the provider picks.
        (Role::MachinePool, _) => {
            let minors = [version, build.version.as_deref()].map(|it| it.and_then(Minor::of));
            minors.contains(&None) || minors[0] == minors[1]
        }
        (Role::Deployment, Some(set)) => set_matches(set, build, restart),
        _ => {
            build.runs(version)
                && !is_older(machine, restart)
                && members.cloned_from(machine).is_none_or(|template| Some(template) == build.infrastructure)
        }
    }
}

fn set_matches(set: &Object, build: &Build, restart: Option<Timestamp>) -> bool {
    Build::of(set, Role::Deployment).matches(build) && !is_older(set, restart)
}

fn is_older(object: &Object, than: Option<Timestamp>) -> bool {
    capi::created(object).zip(than).is_some_and(|(created, than)| created < than)
}

fn read_machine(machine: &Object, up_to_date: bool) -> Machine {
    let joined = machine.get("status.nodeRef").is_some();
    let ready = joined && capi::condition(machine, "Ready").is_none_or(|condition| condition.is_true());
    let said = |kind: &str| capi::condition(machine, kind)?.message();
    let message =
        if machine.is_deleting() { said("Deleting") } else { said("Ready").or_else(|| said("InfrastructureReady")) };
    Machine {
        name: machine.name().to_owned(),
        version: machine.str("spec.version").map(str::to_owned),
        failure_domain: machine.str("spec.failureDomain").map(str::to_owned),
        created: capi::created(machine),
        up_to_date,
        joined,
        ready,
        deleting: machine.is_deleting(),
        marked: machine.annotation(capi::DELETE_MACHINE).is_some(),
        message: message.filter(|_| !ready || machine.is_deleting()),
    }
}

/// Why Cluster API is not making the next machine, where it says so or the spec does.
fn obstacle(members: &Members<'_>, group: &Object) -> Option<String> {
    if members.kinds.of(group).on_delete.holds(group) {
        return Some(": with the OnDelete strategy, each is replaced only when you delete it".into());
    }
    if group.bool("spec.paused") == Some(true) {
        return Some(": its spec.paused is true".into());
    }
    let scaling = members.sets_of(group).into_iter().chain([group]).filter_map(|it| capi::condition(it, "ScalingUp"));
    let said =
        scaling.chain(capi::condition(group, "ScalingDown")).filter(|it| it.is_true()).find_map(|it| it.message());
    said.map(|message| format!("{UPSTREAM_SAYS}{message}"))
}

/// Counters can only delay "done". They are all there is for pools and control planes without Machines.
fn counters(group: &Object, role: Role, wanted: Option<i64>, has_own_machines: bool) -> Option<String> {
    let ready = group.int("status.readyReplicas").or((role == Role::MachinePool).then_some(0));
    let current = group.int("status.upToDateReplicas").or(group.int("status.updatedReplicas"));
    for (count, what) in
        [(current, "up to date"), (ready, "ready"), (group.int("status.availableReplicas"), "available")]
    {
        if let Some((count, wanted)) = count.zip(wanted).filter(|(count, wanted)| count < wanted) {
            return Some(format!("{count} of {wanted} machines {what}"));
        }
    }
    let total = group.int("status.replicas").filter(|_| has_own_machines);
    let surplus = total.zip(wanted).filter(|(total, wanted)| total > wanted);
    surplus.map(|(total, wanted)| format!("{total} machines, where {wanted} are wanted"))
}

/// What a control plane says of itself.
fn own_report(kind: &Kind, group: &Object, role: Role, has_own_machines: bool) -> Option<String> {
    if role != Role::ControlPlane {
        return None;
    }
    let says = |kind: &str, value: bool| {
        capi::condition(group, kind).filter(|it| if value { it.is_true() } else { it.is_false() })
    };
    let busy = kind.busy_while.iter().map(String::as_str).chain(["RollingOut"]).find_map(|it| says(it, true));
    if let Some(condition) = busy.or(says("MachinesSpecUpToDate", false)).or(says("Available", false)) {
        let said = condition.message().unwrap_or_else(|| condition.reason().to_string());
        return Some(format!("its controller is still at work{UPSTREAM_SAYS}{said}"));
    }
    if has_own_machines {
        return None;
    }
    let is_up = ["status.ready", "status.initialization.controlPlaneInitialized"]
        .iter()
        .any(|path| group.bool(path) == Some(true));
    let (running, stated) = (kind.running_version(group), group.str(kind.version_path(group, role)));
    let is_behind = running.zip(stated).is_some_and(|(running, stated)| {
        Minor::of(running) != Minor::of(stated)
            || version::sort_key(running).zip(version::sort_key(stated)).is_some_and(|(a, b)| a.patch < b.patch)
    });
    match (is_up, is_behind) {
        (false, _) => Some("it is not ready".into()),
        (true, true) => Some(format!("it still runs {}", running.unwrap_or_default())),
        (true, false) => None,
    }
}

/// In a rollout, a new Machine is no progress until it joins: a health check can replace broken ones for ever.
fn last_progress(group: &Object, mark: Option<&RolloutMark>, machines: &[&Object]) -> Option<Timestamp> {
    let joined = machines.iter().filter(|machine| machine.get("status.nodeRef").is_some());
    let moves = joined.flat_map(|machine| {
        let ready = capi::condition(machine, "Ready").and_then(|condition| condition.since());
        [ready, capi::created(machine), capi::time(machine, "metadata.deletionTimestamp")]
    });
    if let Some(mark) = mark {
        return moves.flatten().chain([mark.since]).max();
    }
    // Someone else has just scaled it, at a time that nothing records.
    if capi::is_observed(group) == Some(false) && capi::is_autoscaled(group) {
        return None;
    }
    let written = fields::applied_at(group);
    let phases =
        ["ScalingUp", "ScalingDown", "RollingOut", "Available"].map(|kind| capi::condition(group, kind)?.since());
    let made = machines.iter().map(|machine| capi::created(machine));
    moves.chain(made).chain(phases).chain([written, capi::created(group)]).flatten().max()
}
