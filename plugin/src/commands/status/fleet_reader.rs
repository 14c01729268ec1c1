//! Asking one question of each cluster of a fleet, side by side, and listing what any answer reads.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use capx_controller::{Catalog, Error as ApiError, Reader, Resource};
use capx_manifest::{Key, Object};
use capx_planner::model::observed::{DryRun, Observed, Preview, Selector};
use futures::{StreamExt, stream};
use rayon::prelude::*;

use super::extent::{self, Extent, Need};
use crate::error::Result;

const AT_ONCE: usize = 16;

/// What is listed of a kind that an answer reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// All of it, so that the requests do not grow with the fleet.
    Kinds,
    /// What the answer reads, so that their size does not.
    Objects,
}

pub struct FleetReader {
    reader: Reader,
    /// That of the reader; `None` is every one.
    namespace: Option<String>,
    catalog: Arc<Catalog>,
    loaded: BTreeSet<Need>,
    pub reach: Reach,
    /// The kinds that may not be listed. They read as empty.
    pub forbidden: Vec<(Resource, ApiError)>,
}

impl FleetReader {
    pub fn new(reader: Reader, namespace: Option<&str>) -> Self {
        let (catalog, namespace) = (reader.api().catalog(), namespace.map(str::to_owned));
        Self { reader, namespace, catalog, loaded: BTreeSet::new(), reach: Reach::Kinds, forbidden: Vec::new() }
    }

    pub async fn preload(&mut self, kinds: &[(&str, &str)], extent: Extent) -> Result<()> {
        self.catalog = self.reader.api().catalog();
        let served = kinds.iter().filter_map(|(group, kind)| self.catalog.find(group, kind, None));
        self.load(served.map(|resource| (resource.clone(), extent.clone())).collect()).await
    }

    pub fn is_behind(&self) -> bool {
        self.reader.is_behind()
    }

    pub fn with_loaded<T>(&self, question: impl FnOnce(&dyn Observed) -> T) -> T {
        self.reader.with_loaded(question)
    }

    /// Each list is a task of its own, so that they are also decoded side by side.
    async fn load(&mut self, needs: BTreeSet<Need>) -> Result<()> {
        let reader = self.reader.clone();
        let tasks = stream::iter(needs).map(|need| tokio::spawn(list(reader.clone(), need)));
        let mut lists = tasks.buffer_unordered(AT_ONCE);
        while let Some(list) = lists.next().await {
            let (need, forbidden) = list??;
            self.forbidden.extend(forbidden.into_iter().map(|error| (need.0.clone(), error)));
            self.loaded.insert(need);
        }
        Ok(())
    }

    /// The answers, in no order.
    pub async fn ask_each<T: Send>(
        &mut self,
        mut pending: Vec<Key>,
        question: impl Fn(&Key, &dyn Observed) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut answers = Vec::with_capacity(pending.len());
        while let Some(scout) = pending.first() {
            // Clusters are alike: one finds the kinds for most, where each round over all would cost a fleet's time.
            let scouted = (self.reach == Reach::Kinds).then(|| self.attempt(scout, &question).err());
            let mut missing = scouted.flatten().unwrap_or_default();
            if missing.is_empty() {
                let attempts: Vec<_> = pending.par_iter().map(|key| self.attempt(key, &question)).collect();
                for (key, attempt) in std::mem::take(&mut pending).into_iter().zip(attempts) {
                    match attempt {
                        Ok(answer) => answers.push(answer),
                        Err(lacking) => {
                            missing.extend(lacking);
                            pending.push(key);
                        }
                    }
                }
            }
            self.load(missing).await?;
        }
        Ok(answers)
    }

    /// The answer, or the lists that it lacked.
    fn attempt<T>(&self, key: &Key, question: impl Fn(&Key, &dyn Observed) -> T) -> Result<T, BTreeSet<Need>> {
        self.with_loaded(|observed| {
            let probe = Probe { observed, fleet: self, missing: RefCell::default() };
            let answer = question(key, &probe);
            let missing = probe.missing.into_inner();
            if missing.is_empty() { Ok(answer) } else { Err(extent::to_list(&missing, key, &self.loaded)) }
        })
    }
}

/// Gives what it has listed, which may be more than `need`, and why it may not.
async fn list(reader: Reader, (resource, extent): Need) -> Result<(Need, Vec<ApiError>), ApiError> {
    if let Some((namespace, filter)) = extent.request() {
        match reader.load_where(&resource, namespace, &filter).await {
            // Not every name makes a filter.
            Err(ApiError::Refused(_) | ApiError::Forbidden { .. }) => {}
            listed => return listed.map(|()| ((resource, extent), Vec::new())),
        }
    }
    let forbidden = reader.load_permitted(resource.clone()).await?;
    Ok(((resource, Extent::Whole), Vec::from_iter(forbidden)))
}

/// Notes the reads of what is not loaded.
struct Probe<'a> {
    observed: &'a dyn Observed,
    fleet: &'a FleetReader,
    missing: RefCell<BTreeSet<Need>>,
}

impl Probe<'_> {
    fn resource(&self, group: &str, kind: &str, api_version: Option<&str>) -> Option<&Resource> {
        self.fleet.catalog.find(group, kind, api_version).filter(|resource| resource.namespaced)
    }

    fn note(&self, resource: &Resource, extent: Extent) {
        let FleetReader { loaded, reach, .. } = self.fleet;
        let whole = (resource.clone(), Extent::Whole);
        if !loaded.contains(&whole) {
            let need = if *reach == Reach::Objects { (whole.0, extent) } else { whole };
            self.missing.borrow_mut().extend(Some(need).filter(|need| !loaded.contains(need)));
        }
    }

    fn sees(&self, namespace: &str) -> bool {
        self.fleet.namespace.as_ref().map_or(!namespace.is_empty(), |own| own == namespace)
    }
}

impl Observed for Probe<'_> {
    fn get(&self, key: &Key, api_version: Option<&str>) -> Option<Arc<Object>> {
        let found = self.observed.get(key, api_version);
        if found.is_none() && self.sees(&key.namespace) {
            let extent = Extent::Named { namespace: Some(key.namespace.clone()), name: key.name.clone() };
            self.note(self.resource(&key.group, &key.kind, api_version)?, extent);
        }
        found
    }

    fn select(&self, group: &str, kind: &str, selector: &Selector) -> Vec<Arc<Object>> {
        match (self.resource(group, kind, None), selector) {
            (None, _) => {}
            (Some(resource), Selector::Cluster { namespace, name }) if self.sees(namespace) => {
                Extent::of_cluster(resource, namespace, name).for_each(|extent| self.note(resource, extent));
            }
            (Some(resource), _) => self.note(resource, Extent::Whole),
        }
        self.observed.select(group, kind, selector)
    }

    fn versions(&self, group: &str, kind: &str) -> Option<Vec<String>> {
        self.observed.versions(group, kind)
    }

    fn kinds(&self, group: &str) -> Vec<String> {
        self.observed.kinds(group)
    }

    fn preview(&self, dry_run: &DryRun) -> Option<Preview> {
        self.observed.preview(dry_run)
    }
}
