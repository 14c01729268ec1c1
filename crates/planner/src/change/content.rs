//! Replacing the machines that were built before a Secret or ConfigMap that they read was changed.

use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::Object;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::counting::Replacement;
use super::{Basis, Change, Place};
use crate::intent::content::{self as reading, ContentRef};
use crate::model::action::Action;
use crate::model::content::{self, Record, Seen};
use crate::model::count::Count;
use crate::model::machine_group::{self, Role};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::policy::whole_seconds;
use crate::model::refs::{self, Target};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::topology::Topology;
use crate::model::wait::Wait;
use crate::model::{capi, keys};
use crate::observe::{ClusterState, MachineGroup};

/// The rest of a commit arrives within this time, and so replaces machines together with its Secrets.
const QUIET: SignedDuration = SignedDuration::from_secs(30);

type Readers<'a> = Vec<(&'a MachineGroup, BTreeSet<ContentRef>)>;

/// `others` are the changes that Git asks for.
pub fn changes(basis: Basis<'_>, stated: &Object, others: &[Change]) -> Vec<Change> {
    let state = basis.state;
    let is_live = basis.intent.is_judged && !state.observed.is_assumed_finished();
    let Some(live) = state.subject.as_ref().filter(|_| is_live) else { return Vec::new() };
    let noting = |record: Option<String>| Change { records: vec![(keys::CONTENT, record)], ..Change::default() };
    if !capi::is_enabled(stated, keys::ROLL_ON_CONTENT) {
        return vec![noting(None)];
    }
    let secret = content::key_secret(live.namespace());
    let Some(key) = state.observed.get(&secret.key(), None) else {
        return vec![Change::writing(Action::Apply { manifest: secret, live: None })];
    };
    let groups = state.groups().filter(|group| !group.live.is_deleting());
    let readers: Readers<'_> = groups.map(|group| (group, reads(state, group))).collect();
    let record = updated(Record::of(live), &key, &readers, state);

    let is_taken = |group: &MachineGroup| {
        let mut steps = others.iter().flat_map(|change| &change.steps).filter(|it| it.object == group.progress.object);
        steps.any(|step| step.takes_away() && (step.status == StepStatus::Ready || step.kind == StepKind::Delete))
    };
    let untouched = readers.iter().filter(|(group, _)| !is_taken(group));
    let restarts = untouched.filter_map(|(group, reads)| restart(state, group, reads, &record));
    let is_underway = readers.iter().any(|(group, _)| group.is_restarting());
    [Change { is_underway, ..noting(Some(json!(record).to_string())) }].into_iter().chain(restarts).collect()
}

fn reads(state: &ClusterState<'_>, group: &MachineGroup) -> BTreeSet<ContentRef> {
    let references = refs::references(&group.live, group.live.namespace()).into_iter();
    let named =
        references.filter(|it| it.target != Target::FixedTemplate).filter_map(|it| state.observed.get(&it.key, None));
    reading::reads(Vec::from_iter(named).iter().map(AsRef::as_ref).chain([&*group.live]))
}

/// What is seen for the first time, or under a new key, counts as unchanged. So does what is missing.
fn updated(mut old: Record, key: &Object, readers: &Readers<'_>, state: &ClusterState<'_>) -> Record {
    let mut newest: BTreeMap<&ContentRef, Option<Timestamp>> = BTreeMap::new();
    for (group, reads) in readers {
        let own = group.progress.machines.iter().filter_map(|machine| machine.created).max();
        for read in reads {
            let known = newest.entry(read).or_default();
            *known = own.max(*known);
        }
    }
    let id = content::keyed_hash(key, &"id".into()).unwrap_or_default();
    let seen = |(read, newest): (&ContentRef, Option<Timestamp>)| {
        let holder = state.observed.get(&read.holder(&state.key.namespace), None);
        let hash = holder.and_then(|it| content::keyed_hash(key, &json!([read.id(), read.value(&it.0["data"])?])));
        let seen = match (old.reads.remove(&read.id()), hash) {
            (Some(known), Some(hash)) if old.key == id => known.followed_by(hash, whole_seconds(state.now), newest),
            (known, Some(hash)) => Seen { hash, changed: known.and_then(|it| it.changed), before: None },
            (known, None) => known.filter(|_| old.key == id)?,
        };
        Some((read.id(), seen))
    };
    Record { reads: newest.into_iter().filter_map(seen).collect(), key: id }
}

fn restart(
    state: &ClusterState<'_>,
    group: &MachineGroup,
    reads: &BTreeSet<ContentRef>,
    record: &Record,
) -> Option<Change> {
    let MachineGroup { live, progress, .. } = group;
    let current = Vec::from_iter(progress.machines.iter().filter(|it| it.up_to_date && !it.deleting));
    let older =
        |at: Timestamp| current.iter().filter(|machine| machine.created.is_some_and(|created| created < at)).count();
    let changed = reads.iter().filter_map(|read| Some((read, record.reads.get(&read.id())?.changed?)));
    let changed = Vec::from_iter(changed.filter(|(_, at)| older(*at) > 0));
    let after = changed.iter().map(|(_, at)| *at).max()?;
    if let Some(why) = obstacle(state, group) {
        let message =
            format!("its machines were built before {} {} changed, and {why}", changed[0].0.kind, changed[0].0.name);
        let fix = "To replace them, give that object a new name in Git.".to_owned();
        return Some(Change::noting([Notice::new(NoticeKind::OutdatedMachines, live.key(), message, fix)]));
    }
    let kinds = state.settings.kinds();
    let is_plane = progress.role == Role::ControlPlane;
    // A MachineDeployment replaces a whole MachineSet.
    let machines = Count::exact(if is_plane { older(after) } else { current.len() } as u32);
    let causes = changed.iter().map(|(read, at)| read.cause(format!("(changed at {at})"))).collect();
    let step = Replacement::of(causes, machines)?.by_strategy(kinds, live, progress.role).step(live.key());

    // A patch, not an apply: dropping the field would stop the roll.
    let mut patch = Object::default();
    patch.set(kinds.of(live).restart_path(live), after.to_string());
    patch.set_annotation(keys::RESTARTED, after.to_string());
    let change = Change {
        place: match is_plane {
            true => Place::Anywhere,
            false => Place::Pool { key: live.key(), is_urgent: machine_group::is_urgent(live), version: None },
        },
        has_started: group.has_started(),
        disturbs_control_plane: is_plane,
        writes: vec![Action::Patch { live: live.clone(), patch: patch.0 }],
        ..Change::showing(step)
    };
    let Some(quiet) = after.checked_add(QUIET).ok().filter(|quiet| *quiet > state.now) else { return Some(change) };
    let status = StepStatus::Running {
        message: "a Secret or ConfigMap that it reads has just changed, and capx waits in case more edits follow"
            .into(),
    };
    let settling =
        Change { recheck_at: Some(quiet), ..Change::showing(Step::new(StepKind::Settle, live.key(), status)) };
    Some(Change { place: Place::After(Wait::RestOfCommit), ..change }.or_else(settling))
}

fn obstacle(state: &ClusterState<'_>, group: &MachineGroup) -> Option<String> {
    let (live, kind) = (&group.live, state.settings.kinds().of(&group.live));
    let topology = Topology(state.subject.as_ref()?);
    let own = topology.workers().find(|it| live.label(it.list.label) == Some(it.name())).map(|it| it.entry);
    let is_stated = group.is_in_topology && !own.unwrap_or(topology.control_plane())["rollout"]["after"].is_null();
    match kind.scheduled_restart(live, state.now) {
        _ if !kind.can_restart(live) => Some(format!("a {} cannot be told to replace its machines", live.kind())),
        Some(at) => Some(format!("its rollout.after replaces them only at {at}")),
        None => is_stated.then(|| "the rollout.after in its topology would undo the one that capx sets".to_owned()),
    }
}
