//! Observed objects, trimmed and kept as compressed JSON: parsed trees would take many times the memory.
//!
//! A kind is loaded when a plan first reads it, by a watch or by one list.

mod entry;
mod store;
mod view;
mod watch;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use capx_manifest::{Compressed, Key, Object};
use capx_planner::model::observed::Selector;
use futures::future::try_join_all;
use tokio::sync::watch::Sender;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use entry::{Entry, Interest};
use store::Store;
pub use view::View;

use crate::{Api, Catalog, Error, Filter, Resource};

/// How long a plan waits for a kind's first list before it reports the failure.
const FIRST_LIST: Duration = Duration::from_secs(120);

/// Told of each change before any reader can miss it.
pub trait Listener: Send + Sync {
    fn changed(&self, resource: &Resource, old: Option<&Entry>, new: Option<&Entry>);
}

pub enum Mode {
    /// One list for each kind. `page` bounds memory; without it the number of requests is fixed.
    List {
        page: Option<usize>,
    },
    Watch {
        listener: Arc<dyn Listener>,
        stop: CancellationToken,
    },
}

pub struct Cache {
    pub api: Api,
    /// `None` is every namespace.
    namespace: Option<String>,
    mode: Mode,
    stores: RwLock<HashMap<Resource, Store>>,
    /// Signals that a store has loaded or failed.
    loads: Sender<()>,
}

impl Cache {
    pub fn new(api: Api, namespace: Option<String>, mode: Mode) -> Arc<Self> {
        Arc::new(Self { api, namespace, mode, stores: RwLock::default(), loads: Sender::new(()) })
    }

    fn read(&self) -> RwLockReadGuard<'_, HashMap<Resource, Store>> {
        self.stores.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, HashMap<Resource, Store>> {
        self.stores.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, resource: &Resource, old: Option<&Entry>, new: Option<&Entry>) {
        if let Mode::Watch { listener, .. } = &self.mode {
            listener.changed(resource, old, new);
        }
    }

    /// Fills a kind from memory, and never from the server: the rollouts of an `apply`.
    pub fn pin(&self, resource: Resource, objects: impl IntoIterator<Item = Object>) {
        self.write().entry(resource.clone()).or_default().is_pinned = true;
        self.replace(&resource, objects.into_iter().map(Entry::of).collect());
    }

    /// The objects of a pinned kind.
    pub fn pinned(&self, resource: &Resource) -> Option<Vec<Object>> {
        let all = self.read().get(resource).filter(|store| store.is_pinned)?.select(&Selector::All);
        Some(all.iter().map(parse).collect())
    }

    pub async fn load(self: &Arc<Self>, resources: BTreeSet<Resource>) -> Result<(), Error> {
        try_join_all(resources.into_iter().map(|resource| self.load_one(resource))).await.map(drop)
    }

    pub async fn load_one(self: &Arc<Self>, resource: Resource) -> Result<(), Error> {
        let stop = match &self.mode {
            Mode::List { page } => {
                let entries = self.api.list_in_pages(&resource, self.namespace.as_deref(), *page).await?;
                self.write().entry(resource.clone()).or_default();
                self.replace(&resource, entries);
                return Ok(());
            }
            Mode::Watch { stop, .. } => stop,
        };
        let mut loads = self.loads.subscribe();
        self.write().entry(resource.clone()).or_insert_with(|| {
            let stop = stop.child_token();
            tokio::spawn(stop.clone().run_until_cancelled_owned(watch::follow(self.clone(), resource.clone())));
            Store::watched(stop.drop_guard())
        });
        let loaded = async {
            loop {
                match self.read().get(&resource).map(|store| (store.is_loaded, store.failure.clone())) {
                    None | Some((true, _)) => return Ok(()),
                    Some((false, Some(failure))) => return Err(failure),
                    Some((false, None)) => {}
                }
                loads.changed().await.map_err(|_| Error::Stopping)?;
            }
        };
        let late = || Error::Unavailable { doing: format!("list {}", resource.plural), cause: "no answer".into() };
        tokio::time::timeout(FIRST_LIST, loaded).await.map_err(|_| late())?
    }

    /// Adds some objects of a kind. From then on the others read as absent.
    pub async fn load_where(&self, resource: &Resource, namespace: Option<&str>, filter: &Filter) -> Result<(), Error> {
        let entries: Vec<Entry> = self.api.list_where(resource, namespace, filter).await?;
        self.write().entry(resource.clone()).or_default().is_loaded = true;
        entries.into_iter().for_each(|entry| self.put(resource, entry));
        Ok(())
    }

    /// Swaps in a whole list at once, so that no plan sees half of one.
    fn replace(&self, resource: &Resource, entries: Vec<Entry>) {
        if let Some(store) = self.write().get_mut(resource) {
            store.replace(entries, |old, new| self.tell(resource, old, new));
        }
        self.loads.send_replace(());
    }

    fn fail(&self, resource: &Resource, failure: Error) {
        if let Some(store) = self.write().get_mut(resource) {
            store.failure = Some(failure);
        }
        self.loads.send_replace(());
    }

    fn recover(&self, resource: &Resource) {
        if let Some(store) = self.write().get_mut(resource).filter(|store| store.is_loaded) {
            (store.failure, store.synced_at) = (None, Some(Instant::now()));
        }
    }

    fn put(&self, resource: &Resource, entry: Entry) {
        if let Some(store) = self.write().get_mut(resource).filter(|store| store.is_loaded) {
            store.put(entry, |old, new| self.tell(resource, old, new));
        }
    }

    fn delete(&self, resource: &Resource, entry: &Entry) {
        if let Some(store) = self.write().get_mut(resource) {
            store.delete(entry, |old| self.tell(resource, Some(old), None));
        }
    }

    /// Takes in the answer to a request, so that the next plan sees capx's own write before the watch does.
    pub fn learn(&self, object: Object) {
        let key = object.key();
        let resource = self.api.resource(&object).unwrap_or_else(|_| Resource::rollouts());
        if resource.kind == key.kind && self.namespace.as_ref().is_none_or(|own| *own == key.namespace) {
            self.put(&resource, Entry::of(object));
        }
    }

    pub fn forget(&self, deleted: &Object) {
        if let Ok(resource) = self.api.resource(deleted) {
            self.delete(&resource, &Entry::of(deleted.clone()));
        }
    }

    /// Stops watching what is no longer served.
    pub fn retain_served(&self, catalog: &Catalog) {
        self.write().retain(|resource, store| {
            store.is_pinned || catalog.versions(&resource.group, &resource.kind).contains(resource)
        });
        self.loads.send_replace(());
    }

    /// Whether some watch has failed since its list, so that what is held may be out of date.
    pub fn is_behind(&self) -> bool {
        self.read().values().any(|store| store.failure.is_some() && !store.is_pinned)
    }

    /// Since when every loaded kind has been watched without a break. `None` during one, and before the first list.
    pub fn current_since(&self) -> Option<Instant> {
        let stores = self.read();
        let loaded = || stores.values().filter(|store| store.is_loaded);
        loaded().filter_map(|store| store.synced_at).max().filter(|_| loaded().all(|store| store.failure.is_none()))
    }

    pub fn holds(&self, resource: &Resource, key: &Key) -> bool {
        self.read().get(resource).is_some_and(|store| store.get(&key.namespace, &key.name).is_some())
    }

    pub fn peek(&self, resource: &Resource, key: &Key) -> Option<Object> {
        self.read().get(resource)?.get(&key.namespace, &key.name).map(parse)
    }
}

/// An object that is nested too deeply to be read again reads as empty.
fn parse(json: &Compressed) -> Object {
    json.parse().unwrap_or_default()
}
