//! Applies the pass-through objects whose content changed, and those that failed before.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use capx_controller::pass_through::{Outcome, Skip};
use capx_controller::{Api, pass_through};
use capx_manifest::{Key, Object};

use super::desired::WantedObject;
use super::index::outside_namespace;
use super::retries::Retries;
use crate::source::Scope;

#[derive(Default)]
pub struct Objects {
    /// The content that needs no further attempt, and why it was skipped if it was.
    done: HashMap<Key, (Arc<str>, Option<Skip>)>,
    pub retries: Retries,
}

impl Objects {
    /// Gives the problems.
    pub async fn apply(&mut self, api: &Api, scope: &Scope, wanted: &[Arc<WantedObject>]) -> Vec<String> {
        let (writable, mut problems) = screen(wanted, scope, |key| is_cluster_scoped(api, key));
        self.done.retain(|key, (json, _)| writable.get(key).is_some_and(|wanted| wanted.json == *json));
        self.retries.retain(|key| writable.contains_key(key));

        let due = writable.values().filter(|it| !self.done.contains_key(&it.key) && self.retries.may_try(&it.key));
        let (due, objects): (Vec<&WantedObject>, Vec<Object>) =
            due.filter_map(|it| Some((*it, serde_json::from_str::<Object>(&it.json).ok()?))).unzip();
        let outcomes = pass_through::apply(api, &objects, scope.namespace(), false).await;
        for (wanted, (applied, outcome)) in due.into_iter().zip(outcomes) {
            self.note(wanted, &applied, outcome);
        }

        problems.extend(writable.values().filter_map(|WantedObject { key, origin, .. }| {
            Some(format!("{origin}: {key}: not applied: {}", self.done.get(key)?.1?))
        }));
        problems.extend(self.retries.problems());
        problems
    }

    fn note(&mut self, WantedObject { key, origin, json }: &WantedObject, applied: &Key, outcome: Outcome) {
        let skip = match outcome {
            Outcome::Failed(error) => return self.retries.fail(key, format!("{origin}: {applied}: {error}"), false),
            Outcome::Skipped(skip @ Skip::ClusterUnavailable) => {
                return self.retries.fail(key, format!("{origin}: {applied}: not applied: {skip}"), false);
            }
            Outcome::Skipped(skip) => Some(skip),
            Outcome::Unchanged => None,
            Outcome::Created | Outcome::Updated => {
                tracing::info!(object = %applied, "applied");
                None
            }
        };
        self.retries.clear(key);
        self.done.insert(key.clone(), (json.clone(), skip));
    }
}

fn is_cluster_scoped(api: &Api, key: &Key) -> bool {
    api.catalog().find(&key.group, &key.kind, None).is_some_and(|resource| !resource.namespaced)
}

/// Sorts out the objects that must not be written. Of two with one name, neither is known to be the right one.
fn screen<'a>(
    wanted: &'a [Arc<WantedObject>],
    scope: &Scope,
    is_cluster_scoped: impl Fn(&Key) -> bool,
) -> (BTreeMap<&'a Key, &'a WantedObject>, Vec<String>) {
    let mut by_key: BTreeMap<&Key, Vec<&WantedObject>> = BTreeMap::new();
    wanted.iter().for_each(|object| by_key.entry(&object.key).or_default().push(object));
    let (mut writable, mut problems) = (BTreeMap::new(), Vec::new());
    for (key, definitions) in by_key {
        let outside = scope.only_namespace.as_ref().filter(|only| **only != key.namespace && !is_cluster_scoped(key));
        let first = definitions[0];
        match (definitions.get(1), outside) {
            (Some(second), _) => problems.push(format!(
                "{}: {key}: it is defined twice, first at {}. Remove one of them, or rename it.",
                second.origin, first.origin
            )),
            (None, Some(only)) => problems.push(outside_namespace(&first.origin, key, only)),
            (None, None) => drop(writable.insert(key, first)),
        }
    }
    (writable, problems)
}
