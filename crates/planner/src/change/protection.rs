//! Keeping an engine from pruning the objects that it applied before they were wrapped.

use std::collections::BTreeMap;
use std::sync::Arc;

use capx_manifest::Object;

use super::preconditions::serves;
use crate::model::action::Action;
use crate::model::observed::Observed;
use crate::model::rollout::Rollout;
use crate::model::{capi, protect, refs};

/// The live objects that an engine applied before they were wrapped, and would now prune.
pub fn engine_objects(rollout: &Rollout, observed: &dyn Observed) -> Vec<Arc<Object>> {
    let mut found = BTreeMap::new();
    for stated in &rollout.spec.objects {
        let is_served = observed.versions(stated.group(), stated.kind()).is_none_or(|served| serves(&served, stated));
        let Some(live) = observed.get(&rollout.key_of(stated), Some(stated.api_version()).filter(|_| is_served)) else {
            continue;
        };
        let templates =
            refs::references(&live, &rollout.namespace).into_iter().filter(|it| it.target == refs::Target::Template);
        found.extend(templates.filter_map(|it| Some((it.key.clone(), observed.get(&it.key, None)?))));
        found.insert(live.key(), live);
    }
    found.into_values().filter(|live| !live.is_deleting()).collect()
}

pub fn protections(rollout: &Rollout, observed: &dyn Observed) -> Vec<Action> {
    let tracked = engine_objects(rollout, observed).into_iter().filter(|live| protect::is_tracked(live));
    let mut actions: Vec<Action> =
        tracked.filter_map(|live| Some(Action::Patch { patch: protect::patch(&live)?, live })).collect();
    actions.sort_by_key(|action| action.key().kind != capi::CLUSTER);
    actions
}
