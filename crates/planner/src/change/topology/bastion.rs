//! A bastion that a ClusterClass owns. The topology controller edits its spec in place.

use serde_json::Value;

use super::bastion_cycle;
use super::differences::{Comparison, in_template};
use super::forecast::Unseen;
use super::rebase::{Pair, Rebase};
use crate::change::Change;
use crate::change::counting::Replacement;
use crate::model::bastions::Strategy;
use crate::model::count::{BlindSpot, Count};
use crate::model::edit;
use crate::model::notice::{Notice, NoticeKind, RefusalKind};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::value::diff::{FieldChange, diff};

/// `pair` is the infrastructure cluster or the control plane.
pub fn forecast(rebase: &Rebase<'_>, pair: &Pair<'_>, unseen: Option<&Unseen>) -> Option<Change> {
    let state = rebase.basis.state;
    let row = state.settings.bastions.row(&pair.key.group, &pair.key.kind, state.observed)?;
    let comparison = Comparison::all(rebase, pair).find(|it| it.new.slot == pair.new.templates[0].slot);
    if comparison.is_none() && unseen.is_none() {
        return None;
    }
    let kind = state.settings.kinds().row(&pair.key.kind);
    let [old, new] = [&pair.old, &pair.new]
        .map(|side| side.templates.first().map(|it| kind.respelt(&it.made())).unwrap_or_default());
    let changed = |paths: &mut dyn Iterator<Item = &String>| {
        let [old, new] = [&old, &new].map(|it| {
            let mut compared = it.clone();
            row.except.iter().for_each(|path| drop(compared.remove(path)));
            compared
        });
        Vec::from_iter(
            paths.flat_map(|it| diff(it, old.get(it).unwrap_or(&Value::Null), new.get(it).unwrap_or(&Value::Null))),
        )
    };
    let step = |kind: StepKind, changes: Vec<FieldChange>, doubt: Option<BlindSpot>| {
        let step = Step::new(kind, pair.key.clone(), StepStatus::Ready).with_changes(changes);
        Change::showing(Step { blind_spots: Vec::from_iter(doubt), ..step })
    };
    let known = |kind: StepKind, changes: Vec<FieldChange>| {
        let causes = comparison?.explained(Replacement::of(in_template(changes), Count::exact(1))?);
        let doubt = unseen.map(|it| it.why.clone()).or(causes.machines.blind_spots.first().cloned());
        Some(step(kind, causes.causes, doubt))
    };
    let (switch, edits) = (
        changed(&mut row.switch.iter().chain([&row.block])),
        changed(&mut row.fields.iter().chain(row.outer_fields(kind))),
    );
    let switched = || switch.iter().take(1).cloned().collect();
    let found = match (row.is_on(&old), row.is_on(&new)) {
        (true, _) if row.strategy == Strategy::Immutable && !switch.is_empty() => {
            let message = format!("the provider refuses every change to an existing bastion ({})", switch[0]);
            Some(Change::refusing(
                RefusalKind::ImmutableBastion,
                state.key.clone(),
                message,
                format!("Put {} back as it was.", row.block),
            ))
        }
        (false, true) => known(StepKind::CreateBastion, switched()),
        (true, false) => known(StepKind::RemoveBastion, switched()),
        (true, true) if row.is_recreated_for(&edits) => known(StepKind::RecreateBastion, edits),
        (true, true)
            if !edits.is_empty() && rebase.new.class().is_some_and(|class| bastion_cycle::is_possible(class, row)) =>
        {
            known(StepKind::RecreateBastion, edits)
        }
        (true, true) if !edits.is_empty() => {
            let message =
                "the class's edit of the bastion reaches its spec, but the provider keeps the running instance";
            let fix = "Turn the bastion off in one commit and on in the next. capx does that itself only for a class in the \
                 same source that has no external patch.";
            Some(Change::noting([Notice::new(NoticeKind::NoEffect, pair.key.clone(), message.into(), fix.into())]))
        }
        _ => None,
    };
    found.or_else(|| {
        let block = format!("spec.template.{}", row.block);
        let hidden = comparison
            .and_then(Comparison::hidden)
            .filter(|(causes, _)| causes.iter().any(|it| edit::overlaps(&it.path, &block)));
        let (causes, why) = hidden.or(unseen.map(|it| (it.causes.clone(), it.why.clone())))?;
        let is_absent = state.observed.get(&pair.key, None).is_some_and(|live| !row.is_on(&live));
        (row.strategy == Strategy::Provider && !is_absent).then(|| step(StepKind::RecreateBastion, causes, Some(why)))
    })
}
