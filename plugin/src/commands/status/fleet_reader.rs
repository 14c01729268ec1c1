//! Asking one question of each cluster of a fleet, side by side, with one list of each kind that any answer reads.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use capx_controller::{Catalog, Error as ApiError, Reader, Resource};
use capx_manifest::{Key, Object};
use capx_planner::model::observed::{DryRun, Observed, Preview, Selector};
use rayon::prelude::*;
use tokio::task::JoinSet;

use crate::error::Result;

pub struct FleetReader {
    reader: Reader,
    catalog: Arc<Catalog>,
    loaded: BTreeSet<Resource>,
    /// The kinds that may not be listed. They read as empty.
    pub forbidden: Vec<(Resource, ApiError)>,
}

impl FleetReader {
    pub fn new(reader: Reader) -> Self {
        Self { catalog: reader.api().catalog(), reader, loaded: BTreeSet::new(), forbidden: Vec::new() }
    }

    pub async fn preload(&mut self, kinds: &[(&str, &str)]) -> Result<()> {
        self.catalog = self.reader.api().catalog();
        let served = kinds.iter().filter_map(|(group, kind)| self.catalog.find(group, kind, None).cloned());
        self.load(served.collect()).await
    }

    pub fn is_behind(&self) -> bool {
        self.reader.is_behind()
    }

    pub fn with_loaded<T>(&self, question: impl FnOnce(&dyn Observed) -> T) -> T {
        self.reader.with_loaded(question)
    }

    /// Each list is a task of its own, so that they are also decoded side by side.
    async fn load(&mut self, resources: BTreeSet<Resource>) -> Result<()> {
        let mut lists = JoinSet::new();
        for resource in resources {
            let reader = self.reader.clone();
            lists.spawn(async move {
                let (any, version) = (Key::new(&resource.group, &resource.kind, "", ""), resource.api_version());
                (resource, reader.read_permitted(|observed| drop(observed.get(&any, Some(&version)))).await)
            });
        }
        while let Some(list) = lists.join_next().await {
            let (resource, listed) = list?;
            self.forbidden.extend(listed?.1.into_iter().map(|error| (resource.clone(), error)));
            self.loaded.insert(resource);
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
            let mut missing = self.attempt(scout, &question).err().unwrap_or_default();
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

    /// The answer, or the kinds that it lacked.
    fn attempt<T>(&self, key: &Key, question: impl Fn(&Key, &dyn Observed) -> T) -> Result<T, BTreeSet<Resource>> {
        self.with_loaded(|observed| {
            let probe = Probe { observed, fleet: self, missing: RefCell::default() };
            let answer = question(key, &probe);
            let missing = probe.missing.into_inner();
            if missing.is_empty() { Ok(answer) } else { Err(missing) }
        })
    }
}

/// Notes the reads of kinds that are not loaded.
struct Probe<'a> {
    observed: &'a dyn Observed,
    fleet: &'a FleetReader,
    missing: RefCell<BTreeSet<Resource>>,
}

impl Probe<'_> {
    fn note(&self, group: &str, kind: &str, api_version: Option<&str>) {
        let resource = self.fleet.catalog.find(group, kind, api_version);
        self.missing.borrow_mut().extend(resource.filter(|it| !self.fleet.loaded.contains(it)).cloned());
    }
}

impl Observed for Probe<'_> {
    fn get(&self, key: &Key, api_version: Option<&str>) -> Option<Arc<Object>> {
        self.note(&key.group, &key.kind, api_version);
        self.observed.get(key, api_version)
    }

    fn select(&self, group: &str, kind: &str, selector: &Selector) -> Vec<Arc<Object>> {
        self.note(group, kind, None);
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
