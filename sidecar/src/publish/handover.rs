//! Decides what must happen to live objects before Flux sees an archive.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use capx_manifest::{Key, Object};
use capx_planner::engine_objects;
use capx_planner::model::observed::{Observed, Selector};
use capx_planner::model::rollout::Rollout;
use capx_planner::model::{capi, keys, protect};
use serde_json::Value;

use super::inventory::Inventory;

/// The objects that Flux would prune if it had applied them. It may have, from another source than the last archive.
pub fn leaving<'a>(before: &'a Inventory, after: &'a Inventory) -> BTreeSet<&'a Key> {
    let templates = before.plain.difference(&after.plain).filter(|key| key.kind.ends_with("Template"));
    after.wrapped.iter().chain(templates).collect()
}

/// Those of [`leaving`] that `before` did not hide from Flux already.
pub fn newly_leaving<'a>(before: &'a Inventory, after: &'a Inventory) -> BTreeSet<&'a Key> {
    let is_needed = |key: &&Key| key.kind.ends_with("Template") || after.wrapped.contains(key);
    after.wrapped.difference(&before.wrapped).chain(before.plain.difference(&after.plain).filter(is_needed)).collect()
}

/// The Clusters that Flux would start to apply itself.
pub fn returning<'a>(before: &'a Inventory, after: &'a Inventory) -> BTreeSet<&'a Key> {
    after.plain.difference(&before.plain).filter(|key| key.group == capi::CORE && key.kind == capi::CLUSTER).collect()
}

/// The patches that protect `leaving`, and the templates that those objects use now.
pub fn protections(leaving: &BTreeSet<&Key>, observed: &dyn Observed) -> Vec<(Arc<Object>, Value)> {
    let mut finder = Finder::new(observed);
    let with_templates = |live: Arc<Object>| engine_objects(&Rollout::standing_for(&live), observed);
    let found = leaving.iter().flat_map(|key| finder.candidates(key)).flat_map(with_templates);
    let tracked: BTreeMap<Key, Arc<Object>> =
        found.filter(|it| protect::is_tracked(it)).map(|it| (it.key(), it)).collect();
    tracked.into_values().filter_map(|live| protect::patch(&live).map(|patch| (live, patch))).collect()
}

/// One of `returning` that `source` still manages. Flux would undo its template names, and prune its ClusterRollout,
/// which can delete it. `release` suspends it.
pub fn unreleased(returning: &BTreeSet<&Key>, source: &str, observed: &dyn Observed) -> Option<Key> {
    let mut finder = Finder::new(observed);
    let named = returning.iter().filter(|key| !key.name.contains("${"));
    let mut found = named.flat_map(|key| {
        let is_placed = |live: &Arc<Object>| key.namespace.is_empty() || fits(&key.namespace, live.namespace());
        finder.candidates(key).into_iter().filter(is_placed)
    });
    let is_managed = |live: &Arc<Object>| {
        live.annotation(keys::SOURCE) == Some(source) && live.annotation(keys::SUSPENDED).is_none()
    };
    found.find(is_managed).map(|live| live.key())
}

struct Finder<'a> {
    observed: &'a dyn Observed,
    by_kind: BTreeMap<(String, String), Vec<Arc<Object>>>,
}

impl<'a> Finder<'a> {
    fn new(observed: &'a dyn Observed) -> Self {
        Self { observed, by_kind: BTreeMap::new() }
    }

    /// Flux fills in variables and can set the namespace, so without an exact match any object that fits counts:
    /// protecting one too many costs little, and one too few a cluster.
    fn candidates(&mut self, stated: &Key) -> Vec<Arc<Object>> {
        if let Some(exact) = self.observed.get(stated, None) {
            return vec![exact];
        }
        let list = || self.observed.select(&stated.group, &stated.kind, &Selector::All);
        let all = self.by_kind.entry((stated.group.clone(), stated.kind.clone())).or_insert_with(list);
        all.iter().filter(|live| fits(&stated.name, live.name())).cloned().collect()
    }
}

/// Whether substitution could turn `stated` into `name`.
fn fits(stated: &str, name: &str) -> bool {
    match (stated.split_once("${"), stated.rsplit_once('}')) {
        (Some((start, _)), Some((_, end))) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        _ => stated == name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_variables_fits_whatever_they_could_become() {
        assert!(fits("${cluster}-workers", "eu-workers") && fits("a-${b}-${c:=d}", "a-x-y") && fits("eu", "eu"));
        assert!(!fits("${cluster}-workers", "eu-batch") && !fits("a-${b}-a", "a-a") && !fits("eu", "eu-2"));
    }

    #[test]
    fn a_template_that_leaves_is_protected_and_a_config_map_is_not() {
        let keys = |kinds: &[&str]| kinds.iter().map(|kind| Key::new("example.io", kind, "ns", "a")).collect();
        let before = Inventory {
            wrapped: keys(&[]),
            plain: keys(&["ConfigMap", "MachineTemplate", "New"]),
            ..Inventory::default()
        };
        let after = Inventory { wrapped: keys(&["New"]), plain: keys(&[]), ..Inventory::default() };
        let kinds: Vec<&str> = leaving(&before, &after).into_iter().map(|key| key.kind.as_str()).collect();
        assert_eq!(kinds, ["MachineTemplate", "New"]);
    }

    #[test]
    fn only_what_an_archive_takes_from_flux_leaves_newly() {
        let keys =
            |kinds: &[&str]| BTreeSet::from_iter(kinds.iter().map(|kind| Key::new("example.io", kind, "ns", "a")));
        let inventory =
            |wrapped, plain| Inventory { wrapped: keys(wrapped), plain: keys(plain), ..Inventory::default() };
        let before = inventory(&["Old", "Shared"], &["ConfigMap", "MachineTemplate", "Selected", "Shared"]);
        let after = inventory(&["Added", "Old", "Selected", "Shared"], &[]);
        let expected = keys(&["Added", "MachineTemplate", "Selected", "Shared"]);
        assert_eq!(newly_leaving(&before, &after), expected.iter().collect());
        assert_eq!(newly_leaving(&after, &after), BTreeSet::new());
    }
}
