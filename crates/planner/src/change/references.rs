//! References to what Git does not hold, and the templates that keep their names.

use std::collections::BTreeSet;

use capx_manifest::{Key, Object};

use super::apply::no_effect;
use super::{Basis, Change};
use crate::model::manifest::prepare;
use crate::model::notice::RefusalKind;
use crate::model::refs::{self, Reference, Target};
use crate::model::value::fields;
use crate::model::{copies, keys};

/// A dry run accepts a reference to nothing, and Cluster API then stops all work on the object that has it.
pub fn check(basis: Basis<'_>) -> Change {
    let intent = basis.intent;
    let of_object = |referrer: &Object| -> Change {
        let references = refs::references(referrer, intent.namespace()).into_iter();
        let unstated = references.filter(|reference| intent.stated(&reference.key).is_none());
        unstated.map(|it| require_live(basis, intent.rollout.key_of(referrer), &it.field(), &it.key)).collect()
    };
    intent.objects().iter().map(of_object).collect()
}

pub fn require_live(basis: Basis<'_>, referrer: Key, field: &str, target: &Key) -> Change {
    let observed = basis.state.observed;
    if observed.versions(&target.group, &target.kind).is_none() || observed.get(target, None).is_some() {
        return Change::default();
    }
    let message = format!("{field} names {} {}, which is neither in Git nor in the cluster", target.kind, target.name);
    Change::refusing(RefusalKind::MissingReference, referrer, message, "Add it, or correct the reference.".into())
}

/// Refuses a reference whose template has left Git, and which would fall back on whatever has that name.
///
/// `in_use` is the template that the live object has in the same place.
pub fn lost_template(basis: Basis<'_>, referrer: Key, reference: &Reference, in_use: Option<Key>) -> Change {
    let (observed, named) = (basis.state.observed, &reference.key);
    let copy = in_use.filter(|key| key != named && key.kind == named.kind).and_then(|key| observed.get(&key, None));
    let Some(copy) = copy.filter(|copy| copy.annotation(keys::APPLIED_HASH).is_some()) else {
        return Change::default();
    };
    // Two templates in Git can share one copy, which is named after only one of them.
    let came_from_git = || observed.get(named, None).is_some_and(|live| !fields::our_entry(&live).is_null());
    let is_absent = observed.versions(&named.group, &named.kind).is_some() && observed.get(named, None).is_none();
    if is_absent || !(copies::source_name(&copy) == named.name || came_from_git()) {
        return Change::default();
    }
    let message = format!(
        "{} names {} {}, which has left Git. Its machines would go from {} to whatever has that name in the cluster",
        reference.field(),
        named.kind,
        named.name,
        copy.name()
    );
    let fix = format!("Put the template back in Git, or name {} to keep what runs.", copy.name());
    Change::refusing(RefusalKind::MissingReference, referrer, message, fix)
}

/// Remediation templates and Metal3DataTemplates keep their names, so an edit is applied in place.
pub fn fixed_templates(basis: Basis<'_>) -> Change {
    let (intent, mut seen) = (basis.intent, BTreeSet::new());
    let references = intent.objects().iter().flat_map(|referrer| refs::references(referrer, intent.namespace()));
    let sync = |reference: Reference| {
        let stated = intent.stated(&reference.key)?;
        // No source is recorded: clusters of several sources may share it.
        let change = basis.sync(prepare(stated, intent.namespace()), basis.state.live(stated).as_ref());
        let fix = match reference.slot.as_str() {
            "remediation" => "The edit takes effect at the next remediation.",
            _ => "To replace machines, give it a new name and point the machine template at that.",
        };
        let notice = change.steps.last().and_then(|step| no_effect(reference.key, &step.changes, fix));
        Some(change.and(Change::noting(notice)))
    };
    references.filter(|it| it.target == Target::FixedTemplate && seen.insert(it.key.clone())).filter_map(sync).collect()
}
