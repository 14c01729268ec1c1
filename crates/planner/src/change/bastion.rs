//! Fitting a bastion's next move into the write of the object that has it.

use capx_manifest::Object;
use serde_json::Value;

use super::apply::unexplained;
use super::bastion_cycle::{Decision, Move, decide};
use super::following::deletion_of;
use super::{Basis, Change, Question, QuestionKind};
use crate::model::bastions::{Row, Strategy};
use crate::model::notice::{Notice, NoticeKind, RefusalKind};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::text::list_names;
use crate::model::value::diff::{FieldChange, diff};
use crate::model::value::{fields, meaning};
use crate::model::{capi, copies, edit, keys};
use crate::observe::bastion::{CyclePhase, Site};

/// What the next write of an infrastructure cluster or a control plane does to its bastion.
#[derive(Default)]
pub struct BastionMove<'a> {
    /// What holds whether or not the move is made.
    remarks: Change,
    next: Option<(Site<'a>, Decision, Object)>,
}

impl<'a> BastionMove<'a> {
    /// Makes `manifest` say what the bastion's next move needs.
    pub fn shape(basis: Basis<'a>, manifest: &mut Object) -> Self {
        let state = basis.state;
        let only = |remarks| Self { remarks, next: None };
        let Some(row) = state.settings.bastions.row(manifest.group(), manifest.kind(), state.observed) else {
            return Self::default();
        };
        let live = match state.live(manifest) {
            None if row.is_on(manifest) && row.strategy != Strategy::Immutable => {
                manifest.set_annotation(keys::BASTION_HASH, row.hash(manifest));
                return only(Change::showing(Step::new(StepKind::CreateBastion, manifest.key(), StepStatus::Ready)));
            }
            Some(live) if !capi::is_topology_owned(&live) && !live.is_deleting() => live,
            _ => return Self::default(),
        };
        if row.strategy == Strategy::Immutable {
            return only(refuse_change(row, manifest, &live).unwrap_or_default());
        }
        let site = Site::new(row, live, &state.key.name, state.observed).by(&state.settings.bastions);
        let decision = decide(&site, manifest, state.now, state.stall_after);
        let (remarks, stated) = (remarks(basis, &site, &decision, manifest), manifest.clone());
        decision.shape(manifest, &site);
        Self { remarks, next: Some((site, decision, stated)) }
    }

    /// Whether the move begins to take a running bastion away.
    pub fn starts(&self) -> bool {
        self.next.as_ref().is_some_and(|(site, decision, _)| decision.starts && site.cycle().is_none())
    }

    pub fn is_requested(&self) -> bool {
        self.next.as_ref().is_some_and(|(site, ..)| site.is_requested())
    }

    /// Takes the move out of a manifest that [`BastionMove::shape`] put it in.
    pub fn withhold(&self, manifest: &mut Object) {
        let Some((site, decision, stated)) = &self.next else { return };
        for path in site.gated_fields().chain([&site.row.block]) {
            match stated.get(path) {
                Some(value) => manifest.set(path, value.clone()),
                None => drop(manifest.remove(path)),
            }
        }
        [keys::BASTION_HASH, keys::BASTION_CYCLE].iter().for_each(|key| drop(manifest.remove_annotation(key)));
        decision.clone().held(site, StepStatus::Ready).shape(manifest, site);
    }

    /// The paths that the bastion's own step shows.
    pub fn explained(&self) -> Vec<String> {
        let moving = self.next.iter().filter(|(_, decision, _)| decision.step.is_some());
        moving.flat_map(|(site, ..)| site.gated_fields().cloned()).collect()
    }

    /// With the bastion's step, if the move `is_made`.
    pub fn change(&self, is_made: bool) -> Change {
        let step = self.next.as_ref().filter(|_| is_made).and_then(|(site, decision, _)| {
            let ((kind, status), key) = (decision.step.clone()?, site.live.key());
            let step = Step::new(kind, key.clone(), status).with_changes(decision.changes.clone());
            // A cycle does not record which of the fields it is for.
            let fields = site.row.fields.iter().chain(&site.row.switch).filter(|_| decision.changes.is_empty());
            let edits =
                fields.filter(|_| kind.is_disruptive()).map(|path| (key.clone(), edit::field_at(path))).collect();
            Some(
                Change { edits, recheck_at: decision.recheck_at, ..Change::showing(step) }
                    .editing(&key, &decision.changes),
            )
        });
        self.remarks.clone().and(step.unwrap_or_default())
    }
}

/// The change to an infrastructure cluster.
pub fn of_infrastructure(basis: Basis<'_>, stated: &Object) -> Change {
    let (mut manifest, live) = (basis.intent.manifest(stated), basis.state.live(stated));
    let bastion = BastionMove::shape(basis, &mut manifest);
    let level = |manifest: Object, is_made: bool| {
        let write = basis.apply(manifest, live.as_ref(), |_| {}).map(|apply| {
            let changes = unexplained(apply.changes(), &bastion.explained());
            apply.telling(changes)
        });
        deletion_of(basis.state, live.as_ref()).and(write.unwrap_or_default()).and(bastion.change(is_made))
    };
    if !bastion.starts() {
        return Change { has_started: true, ..level(manifest, true) };
    }
    let mut held = manifest.clone();
    bastion.withhold(&mut held);
    Change { is_requested: bastion.is_requested(), ..level(manifest, true) }.or_else(level(held, false))
}

fn remarks(basis: Basis<'_>, site: &Site<'_>, decision: &Decision, manifest: &Object) -> Change {
    let (row, live, cycle) = (site.row, &site.live, site.cycle());
    let text = || format!("Git would take away the running bastion of {} {}", live.kind(), live.name());
    let is_first_sight = decision.starts && !basis.intent.manages(live);
    let mut remarks = Change::asking(is_first_sight.then(|| Question::about(QuestionKind::FirstSight, live, text())));
    if decision.starts && cycle.is_none() && row.is_on(manifest) {
        remarks.notices.extend(site.address_warning(site.address(), manifest));
    }
    if decision.next != Move::Apply && row.is_on(manifest) {
        // Some providers refuse the new spec while the old bastion runs. Learn that it is valid before taking that away.
        let mut fresh = manifest.clone();
        fresh.set("metadata.name", copies::copy_name(live.kind(), live.name(), "trial"));
        remarks.refusals.extend(basis.dry_run(&fresh, None, live.key()).1);
    }
    if decision.step.is_none() {
        remarks.notices.extend(ignored(row, manifest, live));
    }
    if decision.changes.is_empty() || cycle.is_some() {
        remarks.notices.extend(site.warnings(&basis.state.key.name));
    }
    Change { is_underway: cycle.is_some_and(|it| it.phase == CyclePhase::Stopping || it.old.is_some()), ..remarks }
}

fn ignored(row: &Row, manifest: &Object, live: &Object) -> Vec<Notice> {
    let is_edited = |path: &&String| {
        manifest.get(path).is_some_and(|stated| !meaning::covers(live.get(path).unwrap_or(&Value::Null), stated))
    };
    let notice = |path| {
        Notice::new(NoticeKind::NoEffect, live.key(), format!("the provider ignores {path}"), "Remove it.".into())
    };
    row.except.iter().filter(is_edited).map(notice).collect()
}

fn refuse_change(row: &Row, manifest: &Object, live: &Object) -> Option<Change> {
    let running = live.get(&row.block)?;
    let after = fields::predict(manifest, Some(live));
    let is_edited = manifest.get(&row.block).is_some_and(|stated| !meaning::covers(running, stated));
    let mut changes = diff(&row.block, running, after.get(&row.block).unwrap_or(&Value::Null));
    // Within a list, what looks removed is only the server's defaults.
    changes.retain(|change| if change.new.is_some() { is_edited } else { !change.path.contains('[') });
    let is_removed = manifest.get(&row.block).is_none() && fields::owns(live, &row.block);
    (is_edited || is_removed || !changes.is_empty()).then(|| {
        let fields: Vec<String> = changes.iter().map(FieldChange::to_string).collect();
        let what = if is_removed { "its removal".to_owned() } else { list_names(&fields) };
        let message =
            format!("the provider refuses every change to an existing bastion, so capx cannot recreate it ({what})");
        Change::refusing(
            RefusalKind::ImmutableBastion,
            live.key(),
            message,
            format!("Put {} back as it was.", row.block),
        )
    })
}
