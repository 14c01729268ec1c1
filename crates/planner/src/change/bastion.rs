//! Fitting a bastion's cycle into its holder's write.

use capx_manifest::Object;
use serde_json::Value;

use super::bastion_cycle::{Move, decide};
use super::draft::Draft;
use crate::model::bastions::{Row, Strategy};
use crate::model::notice::{Notice, NoticeKind, RefusalKind};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::value::diff::{FieldChange, diff};
use crate::model::value::{fields, meaning};
use crate::model::{capi, copies, keys};
use crate::observe::bastion::{CyclePhase, Site};

/// Makes `manifest` say what the bastion's next move needs. Gives the paths that the bastion's step explains.
pub fn shape(draft: &mut Draft<'_>, cluster: &str, manifest: &mut Object) -> Vec<String> {
    let Some(row) = draft.context.settings.bastions.row(manifest.group(), manifest.kind(), draft.observed) else {
        return Vec::new();
    };
    let Some(live) = draft.live(manifest) else {
        if row.is_on(manifest) && row.strategy != Strategy::Immutable {
            manifest.set_annotation(keys::BASTION_HASH, row.hash(manifest));
            draft.steps.push(Step::new(StepKind::CreateBastion, manifest.key(), StepStatus::Ready));
        }
        return Vec::new();
    };
    if capi::is_topology_owned(&live) || live.is_deleting() {
        return Vec::new();
    }
    if row.strategy == Strategy::Immutable {
        refuse_change(draft, row, manifest, &live);
        return Vec::new();
    }
    let site = Site::new(row, live.clone(), cluster, draft.observed);
    let mut decision = decide(&site, manifest, draft.context.now, draft.patience);
    if decision.starts && !draft.manages(&live) {
        draft.ask_first(format!("Git would take away the running bastion of {} {}", live.kind(), live.name()));
    }
    if decision.starts && site.cycle().is_none() {
        if row.is_on(manifest) {
            draft.notices.extend(site.address_notice(site.address(), manifest));
        }
        if let Some(wait) = draft.take_turn() {
            decision = decision.held(&site, StepStatus::Waiting { wait });
        }
    }
    if decision.next != Move::Apply && row.is_on(manifest) {
        // Some providers refuse the new spec while the old bastion runs. Learn that it is valid before taking that away.
        let mut trial = manifest.clone();
        trial.set("metadata.name", copies::copy_name(live.kind(), live.name(), "trial"));
        draft.try_out(&trial, None, live.key());
    }
    if decision.step.is_none() {
        note_ignored(draft, row, manifest, &live);
    }
    if decision.changes.is_empty() || site.cycle().is_some() {
        draft.notices.extend(site.notices(cluster));
    }
    draft.underway |= site.cycle().is_some_and(|cycle| cycle.phase == CyclePhase::Stopping || cycle.old.is_some());
    draft.recheck(decision.recheck_at);
    decision.shape(manifest, &site);
    let Some((kind, status)) = decision.step else { return Vec::new() };
    draft.steps.push(Step::new(kind, live.key(), status).with_changes(decision.changes));
    row.fields.iter().chain(&row.switch).cloned().collect()
}

/// Leaves out what the bastion's own step shows.
pub fn unexplained(mut changes: Vec<FieldChange>, explained: &[String]) -> Vec<FieldChange> {
    changes.retain(|change| !explained.iter().any(|path| is_under(&change.path, path)));
    changes
}

pub fn is_under(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

fn note_ignored(draft: &mut Draft<'_>, row: &Row, manifest: &Object, live: &Object) {
    let is_edited = |path: &&String| {
        manifest.get(path).is_some_and(|stated| !meaning::covers(live.get(path).unwrap_or(&Value::Null), stated))
    };
    for path in row.except.iter().filter(is_edited) {
        let message = format!("the provider ignores {path}");
        draft.notices.push(Notice::new(NoticeKind::NoEffect, live.key(), message, "Remove it.".into()));
    }
}

fn refuse_change(draft: &mut Draft<'_>, row: &Row, manifest: &Object, live: &Object) {
    let Some(running) = live.get(&row.block) else { return };
    let after = fields::predict(manifest, Some(live));
    let is_edited = manifest.get(&row.block).is_some_and(|stated| !meaning::covers(running, stated));
    let mut changes = diff(&row.block, running, after.get(&row.block).unwrap_or(&Value::Null));
    // Within a list, what looks removed is only the server's defaults.
    changes.retain(|change| if change.new.is_some() { is_edited } else { !change.path.contains('[') });
    let is_removed = manifest.get(&row.block).is_none() && fields::owns(live, &row.block);
    if is_edited || is_removed || !changes.is_empty() {
        let fields: Vec<String> = changes.iter().map(FieldChange::to_string).collect();
        let what = if is_removed { "its removal".to_owned() } else { crate::model::text::list_names(&fields) };
        let message =
            format!("the provider refuses every change to an existing bastion, so capx cannot recreate it ({what})");
        draft.refuse(RefusalKind::ImmutableBastion, live.key(), message, format!("Put {} back as it was.", row.block));
    }
}
