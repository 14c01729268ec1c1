//! The cache as the planner reads it. It notes what it could not answer; then the plan is dropped and made again.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use capx_manifest::{Compressed, Key, Object};
use capx_planner::model::observed::{DryRun, Observed, Preview, Selector};

use super::store::Store;
use super::{Cache, Interest, parse};
use crate::dry_runs::Answers;
use crate::{Catalog, Resource};

/// Within one rollout's plan every read of an object gives the same state. A pass over a fleet would keep too much.
const MOST_REMEMBERED: usize = 512;

#[derive(Default)]
pub struct Gaps {
    pub kinds: BTreeSet<Resource>,
    pub dry_runs: BTreeMap<String, DryRun>,
    /// The answers that were used.
    pub answered: BTreeSet<String>,
}

type Remembered = HashMap<(Key, String), Option<Arc<Object>>>;

pub struct View<'a> {
    cache: &'a Cache,
    catalog: Arc<Catalog>,
    /// `None` when no dry runs are made.
    answers: Option<&'a Answers>,
    /// Called before each read, so that no change can slip between the read and the subscription.
    subscribe: &'a dyn Fn(Interest),
    rollouts: Resource,
    remembered: RefCell<Remembered>,
    gaps: RefCell<Gaps>,
}

impl<'a> View<'a> {
    pub fn new(cache: &'a Cache, answers: Option<&'a Answers>, subscribe: &'a dyn Fn(Interest)) -> Self {
        let (catalog, rollouts) = (cache.api.catalog(), Resource::rollouts());
        Self { cache, catalog, answers, subscribe, rollouts, remembered: RefCell::default(), gaps: RefCell::default() }
    }

    pub fn into_gaps(self) -> Gaps {
        self.gaps.into_inner()
    }

    /// A rollout reaches only what lies in a namespace.
    fn resource(&self, group: &str, kind: &str, api_version: Option<&str>) -> Option<&Resource> {
        let is_pinned = |rollouts: &&Resource| {
            rollouts.kind == kind && rollouts.group == group && self.cache.read().contains_key(rollouts)
        };
        self.catalog
            .find(group, kind, api_version)
            .filter(|resource| resource.namespaced)
            .or(Some(&self.rollouts).filter(is_pinned))
    }

    fn with_store<T: Default>(&self, resource: &Resource, read: impl FnOnce(&Store) -> T) -> T {
        match self.cache.read().get(resource).filter(|store| store.is_loaded) {
            Some(store) => read(store),
            None => {
                self.gaps.borrow_mut().kinds.insert(resource.clone());
                T::default()
            }
        }
    }

    fn entries(&self, group: &str, kind: &str, selector: &Selector) -> Vec<Compressed> {
        (self.subscribe)(Interest::set(group, kind, selector));
        self.resource(group, kind, None)
            .map(|resource| self.with_store(resource, |store| store.select(selector)))
            .unwrap_or_default()
    }
}

impl Observed for View<'_> {
    fn get(&self, key: &Key, api_version: Option<&str>) -> Option<Arc<Object>> {
        let resource = self.resource(&key.group, &key.kind, api_version)?;
        let mut remembered = self.remembered.borrow_mut();
        if remembered.len() > MOST_REMEMBERED {
            remembered.clear();
        }
        let read = || {
            (self.subscribe)(Interest::object(&key.group, &key.kind, &key.namespace, &key.name));
            self.with_store(resource, |store| store.get(&key.namespace, &key.name).cloned())
                .map(|entry| Arc::new(parse(&entry)))
        };
        remembered.entry((key.clone(), resource.version.clone())).or_insert_with(read).clone()
    }

    fn select(&self, group: &str, kind: &str, selector: &Selector) -> Vec<Arc<Object>> {
        self.entries(group, kind, selector).iter().map(|entry| Arc::new(parse(entry))).collect()
    }

    fn visit(&self, group: &str, kind: &str, selector: &Selector, visitor: &mut dyn FnMut(&Arc<Object>)) {
        self.entries(group, kind, selector).iter().for_each(|entry| visitor(&Arc::new(parse(entry))));
    }

    fn versions(&self, group: &str, kind: &str) -> Option<Vec<String>> {
        Some(
            self.catalog.versions(group, kind).iter().filter(|it| it.namespaced).map(|it| it.version.clone()).collect(),
        )
    }

    fn kinds(&self, group: &str) -> Vec<String> {
        self.catalog.kinds(group).cloned().collect()
    }

    fn preview(&self, dry_run: &DryRun) -> Option<Preview> {
        let mut gaps = self.gaps.borrow_mut();
        match self.answers?.get(&dry_run.id) {
            Some(answer) => {
                gaps.answered.insert(dry_run.id.clone());
                answer.preview()
            }
            None => {
                gaps.dry_runs.insert(dry_run.id.clone(), dry_run.clone());
                None
            }
        }
    }
}
