//! What stops capx before it looks at any change: another source, a pause, a deletion, a cluster that is gone.

use std::sync::Arc;

use capx_manifest::Object;
use serde_json::json;

use super::draft::{Draft, Halt};
use crate::model::action::Action;
use crate::model::notice::RefusalKind;
use crate::model::state::State;
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::value::diff::FieldChange;
use crate::model::value::fields;
use crate::model::{capi, keys};

pub fn serves(versions: &[String], stated: &Object) -> bool {
    versions.iter().any(|version| stated.api_version().rsplit('/').next() == Some(version))
}

pub fn kinds_are_served(draft: &mut Draft<'_>) -> bool {
    for stated in &draft.rollout.spec.objects {
        let Some(versions) = draft.observed.versions(stated.group(), stated.kind()).filter(|it| !serves(it, stated))
        else {
            continue;
        };
        let fix = match versions.as_slice() {
            [] => "Install its provider; capx goes on once the CRD is there.".to_owned(),
            served => format!("Write it in {}.", served.join(" or ")),
        };
        let message = format!("the management cluster does not serve {} in {}", stated.kind(), stated.api_version());
        draft.refuse(RefusalKind::KindNotServed, draft.rollout.key_of(stated), message, fix);
    }
    draft.refusals.is_empty()
}

/// Whether there are steps to work out. A held cluster still has them, so that `status` can show them.
pub fn may_plan(draft: &mut Draft<'_>, subject: &Object) -> bool {
    let rollout = draft.rollout;
    let halt = |state, message| Some(Halt { state, message });
    draft.subject = draft.live(subject);
    let suspension =
        draft.subject.as_ref().and_then(|live| live.annotation(keys::SUSPENDED)).or(rollout.suspended.as_deref());
    if suspension.is_some() {
        draft.halt = halt(State::Suspended, format!("capx writes nothing until {}", draft.resume_command()));
    }
    let Some(live) = draft.subject.clone() else {
        let token = rollout.cluster_uid.as_ref().map(|uid| format!("create-{uid}"));
        if token.is_some() && token != rollout.resumed {
            let message = format!(
                "Cluster {} was deleted or moved away. Remove it from Git, or create it anew with {}.",
                subject.name(),
                draft.resume_command()
            );
            draft.halt = halt(State::Vanished, message);
            draft.resume_token = token;
        }
        return true;
    };
    if live.is_deleting() {
        draft.halt =
            halt(State::Deleting, format!("{} {} is being deleted; capx leaves it alone", live.kind(), live.name()));
        return false;
    }
    if let Some(other) = live.annotation(keys::SOURCE).filter(|_| !draft.manages(&live) && !rollout.spec.take_over) {
        let message = format!("it is managed from {other}, not from {}", draft.source());
        let fix = "Stop that source, then give this one --take-over.".to_owned();
        draft.refuse(RefusalKind::OtherSource, live.key(), message, fix);
        return false;
    }
    if capi::is_paused(&live) && draft.halt.is_none() {
        if lift_own_pause(draft, subject, &live) {
            return false;
        }
        draft.halt =
            halt(State::Paused, format!("{} {} is paused; capx writes nothing to it", live.kind(), live.name()));
    }
    true
}

/// A pause that came from Git must be able to leave by Git.
fn lift_own_pause(draft: &mut Draft<'_>, subject: &Object, live: &Arc<Object>) -> bool {
    let owns_annotation = !fields::owned_at(live, "metadata.annotations")[format!("f:{}", capi::PAUSED)].is_null();
    let by_field = live.bool("spec.paused") == Some(true);
    let is_own = (!by_field || fields::owns(live, "spec.paused"))
        && (live.annotation(capi::PAUSED).is_none() || owns_annotation);
    if !is_own || capi::is_paused(subject) {
        return false;
    }
    let mut patch = Object(json!({"metadata": {"annotations": {capi::PAUSED: null}}}));
    if by_field {
        patch.set("spec.paused", serde_json::Value::Null);
    }
    let change = FieldChange::new("spec.paused", &true.into(), &false.into());
    draft.steps.push(Step::new(StepKind::Update, live.key(), StepStatus::Ready).with_changes(vec![change]));
    draft.actions.push(Action::Patch { live: live.clone(), patch: patch.0 });
    true
}
