//! The API server, and a controller's cache of it. Each cluster has a namespace of its own.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use capx_manifest::{Key, Object};
use capx_planner::model::action::Action;
use capx_planner::model::observed::{DryRun, Observed, Preview, Selector};
use capx_planner::model::value::fields;

use crate::git::CLUSTERS;

type Kind = BTreeMap<String, Arc<Object>>;

#[derive(Clone, Default)]
pub struct Namespace {
    kinds: BTreeMap<String, Arc<Kind>>,
    /// Counts the changes.
    pub clock: u64,
}

impl Namespace {
    pub fn get(&self, kind: &str, name: &str) -> Option<&Arc<Object>> {
        self.kinds.get(kind)?.get(name)
    }

    pub fn all(&self, kind: &str) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        self.kinds.get(kind).into_iter().flat_map(|objects| objects.values())
    }

    pub fn put(&mut self, mut object: Object) -> Arc<Object> {
        let before = self.get(object.kind(), object.name()).cloned();
        if let Some(same) = before.as_ref().filter(|before| ***before == object) {
            return same.clone();
        }
        self.clock += 1;
        let generation = |it: &Object| it.0["metadata"]["generation"].as_i64().unwrap();
        let generation = before.map_or(1, |it| generation(&it) + i64::from(it.0["spec"] != object.0["spec"]));
        object.0["metadata"]["generation"] = generation.into();
        if object.uid().is_none() {
            object.0["metadata"]["uid"] = format!("uid-{}", self.clock).into();
        }
        let object = Arc::new(object);
        self.learn(&object.key(), Some(object.clone()));
        object
    }

    pub fn update(&mut self, live: &Object, edit: impl FnOnce(&mut Object)) -> Arc<Object> {
        let mut edited = live.clone();
        edit(&mut edited);
        self.put(edited)
    }

    pub fn delete(&mut self, key: &Key) {
        self.clock += 1;
        self.learn(key, None);
    }

    pub fn learn(&mut self, key: &Key, object: Option<Arc<Object>>) {
        let objects = Arc::make_mut(self.kinds.entry(key.kind.clone()).or_default());
        match object {
            Some(object) => objects.insert(key.name.clone(), object),
            None => objects.remove(&key.name),
        };
    }

    /// As the executor does, it fails unless only the status has changed since the plan was made.
    pub fn perform(&mut self, action: &Action) -> Result<Option<Arc<Object>>, ()> {
        let live = self.get(action.target().kind(), action.target().name()).cloned();
        if live.as_deref().map(|it| &it.0["metadata"]) != action.basis().map(|it| &it.0["metadata"]) {
            return Err(());
        }
        Ok(match (action, live) {
            (Action::Apply { manifest, .. }, live) => Some(self.put(fields::predict(manifest, live.as_deref()))),
            (Action::Patch { patch, .. }, Some(live)) => {
                Some(self.update(&live, |it| json_patch::merge(&mut it.0, patch)))
            }
            _ => {
                self.delete(&action.key());
                None
            }
        })
    }
}

/// Watches that have fallen behind. They show nothing new but capx's own writes, until they catch up.
#[derive(Clone)]
pub struct Lag {
    pub kinds: &'static [&'static str],
    pub seen: Namespace,
}

#[derive(Clone, Default)]
pub struct Server {
    pub namespaces: [Namespace; 3],
    pub lags: [Option<Lag>; 3],
}

impl Server {
    /// One namespace as the cache shows it.
    pub fn cached(&self, cluster: usize) -> Namespace {
        let mut cached = self.namespaces[cluster].clone();
        for (lag, kind) in self.lags[cluster].iter().flat_map(|lag| lag.kinds.iter().map(move |kind| (lag, *kind))) {
            cached.kinds.insert(kind.to_owned(), lag.seen.kinds.get(kind).cloned().unwrap_or_default());
        }
        cached
    }
}

pub struct Cache<'a> {
    pub server: &'a Server,
    pub own: usize,
    pub has_read_others: Cell<bool>,
}

impl Cache<'_> {
    fn namespace(&self, name: &str, kind: &str) -> Option<&Namespace> {
        let index = CLUSTERS.iter().position(|it| *it == name)?;
        self.has_read_others.set(self.has_read_others.get() || index != self.own);
        let lag = self.server.lags[index].as_ref().filter(|lag| lag.kinds.contains(&kind));
        Some(lag.map_or(&self.server.namespaces[index], |lag| &lag.seen))
    }
}

impl Observed for Cache<'_> {
    fn get(&self, key: &Key, _: Option<&str>) -> Option<Arc<Object>> {
        self.namespace(&key.namespace, &key.kind)?.get(&key.kind, &key.name).cloned()
    }

    fn select(&self, _: &str, kind: &str, selector: &Selector) -> Vec<Arc<Object>> {
        let within = |name: &str| self.namespace(name, kind).into_iter().flat_map(|it| it.all(kind)).cloned();
        match selector {
            Selector::All => CLUSTERS.into_iter().flat_map(within).collect(),
            Selector::Namespace(namespace) | Selector::Cluster { namespace, .. } => within(namespace).collect(),
            Selector::Class { namespace, name } => {
                within(namespace).filter(|it| it.str("spec.topology.classRef.name") == Some(name)).collect()
            }
        }
    }

    fn versions(&self, _: &str, _: &str) -> Option<Vec<String>> {
        None
    }

    fn kinds(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn preview(&self, _: &DryRun) -> Option<Preview> {
        None
    }
}
