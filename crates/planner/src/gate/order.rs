//! A cluster's own order: the control plane first, then pools one after another, and deletions last.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::change::{Change, Place};
use crate::intent::Intent;
use crate::model::step::StepKind;
use crate::model::version::Minor;
use crate::model::wait::Wait;
use crate::model::{capi, keys};
use crate::observe::{ClusterState, MachineGroup};

pub struct Order<'a> {
    state: &'a ClusterState<'a>,
    concurrency: usize,
    is_plane_done: bool,
    is_rest_done: bool,
    rolling: BTreeSet<String>,
    replacing: BTreeSet<String>,
    /// When a `rollout.after` will replace the control plane, and each pool.
    plane_schedule: Option<Timestamp>,
    pool_schedules: Vec<(String, Timestamp)>,
}

impl<'a> Order<'a> {
    pub fn new(changes: &[Change], intent: &Intent<'_>, state: &'a ClusterState<'a>) -> Self {
        let is_stated = |group: &&MachineGroup| intent.stated(&group.progress.object).is_some();
        let stated = || state.pools.values().filter(is_stated);
        let names = |is_counted: fn(&MachineGroup) -> bool| {
            stated().filter(|it| is_counted(it)).map(|it| it.live.name().to_owned()).collect()
        };
        let schedule =
            |group: &MachineGroup| state.settings.kinds().of(&group.live).scheduled_restart(&group.live, state.now);
        let has_work = |change: &Change| {
            let now = change.levels().find(|level| level.place != Place::Last && level.scheduled_for.is_none());
            now.is_some_and(|level| !level.writes.is_empty() || matches!(level.place, Place::After(_)))
        };
        let plane_change = changes.iter().find(|it| {
            it.steps.iter().any(|step| {
                step.kind == StepKind::ReplaceMachines && step.object.group != capi::CORE && it.scheduled_for.is_some()
            })
        });
        Self {
            state,
            concurrency: intent
                .subject
                .and_then(|it| it.annotation(keys::POOL_CONCURRENCY)?.trim().parse().ok())
                .unwrap_or(1),
            is_plane_done: state.control_plane.as_ref().is_none_or(|plane| plane.progress.is_done())
                && !state.topology_pending.as_ref().is_some_and(|pending| pending.includes_control_plane)
                && !changes.iter().any(|change| change.disturbs_control_plane),
            is_rest_done: state
                .groups()
                .filter(|it| it.is_in_topology || is_stated(it))
                .all(|it| it.progress.is_done())
                && state.topology_pending.is_none()
                && !changes.iter().any(has_work),
            rolling: names(|pool| pool.progress.rolling),
            replacing: names(MachineGroup::is_replacing),
            plane_schedule: plane_change
                .and_then(|it| it.scheduled_for)
                .or(state.control_plane.as_ref().and_then(schedule)),
            pool_schedules: stated().filter_map(|pool| Some((pool.live.name().to_owned(), schedule(pool)?))).collect(),
        }
    }

    pub fn wait(&self, change: &Change) -> Option<Wait> {
        match &change.place {
            Place::Anywhere | Place::Growth => None,
            Place::After(wait) => Some(wait.clone()),
            Place::Last => (!self.is_rest_done).then_some(Wait::RestOfRollout),
            Place::Pool { is_urgent: true, version, .. } => {
                let plane = &self.state.control_plane.as_ref()?.progress;
                let lowest = plane.running_minors().min().or(plane.version.as_deref().and_then(Minor::of))?;
                (version.as_ref()? > &lowest).then_some(Wait::VersionSkew)
            }
            Place::Pool { key, .. } => {
                let is_before = |at: &Timestamp| change.scheduled_for.is_some_and(|own| *at <= own);
                if !self.is_plane_done || self.plane_schedule.as_ref().is_some_and(is_before) {
                    return Some(Wait::ControlPlane);
                }
                let pool = self.state.pools.get(key);
                // A fix must reach a pool whose new machines never came up, so two such pools do not wait for each other.
                let busy = if pool.is_some_and(|it| it.progress.rolling) { &self.replacing } else { &self.rolling };
                let scheduled = self.pool_schedules.iter().filter(|(name, at)| is_before(at) && *name != key.name);
                let ahead: BTreeSet<&String> = busy.iter().chain(scheduled.map(|(name, _)| name)).collect();
                let is_full = !pool.is_some_and(MachineGroup::is_replacing) && ahead.len() >= self.concurrency;
                is_full.then(|| Wait::Pools { pools: ahead.into_iter().cloned().collect() })
            }
        }
    }

    /// Notes a change that goes ahead.
    pub fn start(&mut self, change: &Change) {
        let Place::Pool { key, .. } = &change.place else { return };
        match change.scheduled_for {
            Some(at) => self.pool_schedules.push((key.name.clone(), at)),
            None => {
                [&mut self.rolling, &mut self.replacing].into_iter().for_each(|set| _ = set.insert(key.name.clone()))
            }
        }
    }
}
