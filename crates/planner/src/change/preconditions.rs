//! What leaves no change to work out: a kind that is not served, another source, a deletion, a pause to lift first.

use std::sync::Arc;

use capx_manifest::Object;
use serde_json::{Value, json};

use super::{Basis, Change};
use crate::model::action::Action;
use crate::model::notice::RefusalKind;
use crate::model::seal::Provenance;
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::value::diff::FieldChange;
use crate::model::{capi, keys};

pub fn serves(versions: &[String], stated: &Object) -> bool {
    versions.iter().any(|version| stated.api_version().rsplit('/').next() == Some(version))
}

/// A cluster that is only held still has its changes, so that `status` can show them.
pub fn instead_of_changes(basis: Basis<'_>, subject: &Object) -> Option<Change> {
    let Basis { intent, state } = basis;
    let unserved: Change = intent.objects().iter().filter_map(|stated| unserved(basis, stated)).collect();
    if !unserved.refusals.is_empty() || intent.rollout.provenance == Provenance::EditedByHand {
        return Some(unserved);
    }
    let live = state.subject.as_ref()?;
    if live.is_deleting() {
        return Some(Change::default());
    }
    if let Some(other) =
        live.annotation(keys::SOURCE).filter(|_| !intent.manages(live) && !intent.rollout.spec.take_over)
    {
        let message = format!("it is managed from {other}, not from {}", intent.rollout.source());
        let fix = "Stop that source, then give this one --take-over.".to_owned();
        return Some(Change::refusing(RefusalKind::OtherSource, live.key(), message, fix));
    }
    state.is_pause_lifted_by(subject).then(|| unpause(live))
}

fn unserved(basis: Basis<'_>, stated: &Object) -> Option<Change> {
    let versions = basis.state.observed.versions(stated.group(), stated.kind()).filter(|it| !serves(it, stated))?;
    let fix = match versions.as_slice() {
        [] => "Install its provider; capx goes on once the CRD is there.".to_owned(),
        served => format!("Write it in {}.", served.join(" or ")),
    };
    let message = format!("the management cluster does not serve {} in {}", stated.kind(), stated.api_version());
    Some(Change::refusing(RefusalKind::KindNotServed, basis.intent.rollout.key_of(stated), message, fix))
}

fn unpause(live: &Arc<Object>) -> Change {
    let mut patch = Object(json!({"metadata": {"annotations": {capi::PAUSED: null}}}));
    if live.bool("spec.paused") == Some(true) {
        patch.set("spec.paused", Value::Null);
    }
    let change = FieldChange::new("spec.paused", &true.into(), &false.into());
    Change::showing(Step::new(StepKind::Update, live.key(), StepStatus::Ready).with_changes(vec![change]))
        .and(Change::writing(Action::Patch { live: live.clone(), patch: patch.0 }))
}
