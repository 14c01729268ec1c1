//! What every Cluster's plan has, with or without a ClusterClass.

use capx_manifest::{Key, Object};

use super::draft::Draft;
use super::{plain, topology};
use crate::model::capi;
use crate::model::notice::{Notice, NoticeKind, RefusalKind};
use crate::model::refs::{self, Target};
use crate::model::step::{StepStatus, Wait};
use crate::model::value::diff::FieldChange;
use crate::observe::members::Members;

pub fn plan(draft: &mut Draft<'_>, cluster: &Object) {
    check_references(draft);
    sync_fixed_templates(draft);
    let members = Members::load(draft.observed, &draft.rollout.key_of(cluster));
    match cluster.get("spec.topology") {
        Some(_) => topology::plan(draft, cluster, &members),
        None => plain::plan(draft, cluster, &members),
    }
    if capi::is_paused(cluster) && draft.subject.as_ref().is_some_and(|live| !capi::is_paused(live)) {
        pause_first(draft, &members.cluster);
    }
}

/// A commit that pauses a Cluster must not start a rollout on its way there.
fn pause_first(draft: &mut Draft<'_>, cluster: &Key) {
    draft.actions.retain(|action| action.key() == *cluster);
    for step in draft.steps.iter_mut().filter(|step| step.status == StepStatus::Ready && step.object != *cluster) {
        step.status = StepStatus::Waiting { wait: Wait::Unpause };
    }
}

/// A dry run accepts a reference to nothing, and Cluster API then stops all work on the holder.
pub fn check_references(draft: &mut Draft<'_>) {
    let rollout = draft.rollout;
    for holder in &rollout.spec.objects {
        for reference in refs::references(holder, &rollout.namespace) {
            if draft.stated(&reference.key).is_none() {
                require_live(draft, rollout.key_of(holder), &reference.field(), &reference.key);
            }
        }
    }
}

pub fn require_live(draft: &mut Draft<'_>, holder: Key, field: &str, target: &Key) {
    let has_server = draft.observed.versions(&target.group, &target.kind).is_some();
    if has_server && draft.observed.get(target, None).is_none() {
        let message =
            format!("{field} names {} {}, which is neither in Git nor in the cluster", target.kind, target.name);
        draft.refuse(RefusalKind::MissingReference, holder, message, "Add it, or correct the reference.".into());
    }
}

/// Remediation templates and Metal3DataTemplates keep their names, so an edit is applied in place.
pub fn sync_fixed_templates(draft: &mut Draft<'_>) {
    let rollout = draft.rollout;
    let references = rollout.spec.objects.iter().flat_map(|holder| refs::references(holder, &rollout.namespace));
    for reference in references.filter(|reference| reference.target == Target::FixedTemplate) {
        let Some(stated) = draft.stated(&reference.key).filter(|_| draft.claimed.insert(reference.key.clone())) else {
            continue;
        };
        // No source is recorded: clusters of several sources may share it.
        let changes =
            draft.sync(crate::model::manifest::prepare(stated, &rollout.namespace), draft.live(stated).as_ref());
        let fix = match reference.slot.as_str() {
            "remediation" => "It applies from the next remediation.",
            _ => "To replace machines, give it a new name and point the machine template at that.",
        };
        note_no_effect(draft, &reference.key, &changes, fix);
    }
}

pub fn note_no_effect(draft: &mut Draft<'_>, object: &Key, changes: &[FieldChange], fix: &str) {
    let paths: Vec<&str> =
        changes.iter().map(|change| change.path.as_str()).filter(|path| path.starts_with("spec")).collect();
    if !paths.is_empty() {
        let message = format!(
            "the edit of {} is made in place, and Cluster API replaces no machine for it",
            crate::model::text::list_names(&paths)
        );
        draft.notices.push(Notice::new(NoticeKind::NoEffect, object.clone(), message, fix.into()));
    }
}
