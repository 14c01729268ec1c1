//! Why machines that are being replaced are outdated.

use std::sync::Arc;

use capx_manifest::{Key, Object};

use super::members::{Members, size_of_set};
use crate::model::machine_group::{Build, Role, RolloutMark};
use crate::model::value::diff::{self, FieldChange};
use crate::model::value::meaning;
use crate::model::{capi, copies, keys};

pub fn causes(members: &Members<'_>, group: &Object, role: Role) -> Vec<FieldChange> {
    if let Some(mark) = RolloutMark::of(group).filter(|mark| !mark.causes.is_empty()) {
        return mark.causes;
    }
    let build = members.build(group, role);
    let sets = members.sets_of(group).into_iter().filter(|set| size_of_set(set) > 0).map(|set| Build::of(set, role));
    let machines = members.machines_of(group, role).into_iter().filter(|_| role != Role::Deployment).map(|machine| {
        let mut old = build.clone();
        old.version = machine.str("spec.version").map(str::to_owned);
        old.infrastructure = members.cloned_from(machine).or(old.infrastructure);
        old
    });
    let explain = |old: &Key, new: &Key| {
        let [old, new] = [old, new].map(|key| members.observed.get(key, None));
        old.zip(new).map(|(old, new)| template_changes(&old, &new)).unwrap_or_default()
    };
    let old = sets.chain(machines).find(|old| !old.matches(&build));
    old.map(|old| old.changes(&build, explain)).unwrap_or_default()
}

/// How two live templates differ.
pub fn template_changes(old: &Arc<Object>, new: &Arc<Object>) -> Vec<FieldChange> {
    let changes = diff::diff("spec", &meaning::of_template(old), &meaning::of_template(new));
    let name = new.annotation(capi::CLONED_FROM).filter(|_| new.annotation(keys::SOURCE_NAME).is_none());
    diff::within(new.kind(), name.unwrap_or(copies::source_name(new)), changes)
}
