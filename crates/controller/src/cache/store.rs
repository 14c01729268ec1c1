//! The cached objects of one kind in one API version.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use capx_manifest::{Compressed, Compressor};
use capx_planner::model::observed::Selector;
use tokio::time::Instant;
use tokio_util::sync::DropGuard;

use super::Entry;
use crate::Error;

/// Enough to outlast the answer to any request that was under way when an object went.
const TOMBSTONES: usize = 256;

/// The namespace and the name, joined by a character that sorts first.
type Name = Arc<str>;
const JOINT: char = '\0';

fn name_of(namespace: &str, name: &str) -> String {
    format!("{namespace}{JOINT}{name}")
}

/// An [`Entry`] at rest.
struct Held {
    version: u64,
    set: Option<Arc<Selector>>,
    json: Compressed,
}

impl Held {
    fn entry(&self, name: &str) -> Entry {
        let (namespace, name) = name.split_once(JOINT).unwrap_or_default();
        let (version, set) = (self.version, self.set.as_deref().cloned());
        Entry { namespace: namespace.into(), name: name.into(), version, set, json: self.json.text() }
    }
}

#[derive(Default)]
pub struct Store {
    objects: BTreeMap<Name, Held>,
    sets: HashMap<Arc<Selector>, BTreeSet<Name>>,
    compressor: Compressor,
    /// Objects that went lately, so that a late answer to a write does not bring one back for good.
    gone: VecDeque<(String, u64)>,
    pub is_loaded: bool,
    pub is_pinned: bool,
    pub failure: Option<Error>,
    /// When it was last listed, or its watch was found to work again.
    pub synced_at: Option<Instant>,
    _watch: Option<DropGuard>,
}

impl Store {
    pub fn watched(watch: DropGuard) -> Self {
        Self { _watch: Some(watch), ..Self::default() }
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Compressed> {
        self.objects.get(&*name_of(namespace, name)).map(|held| &held.json)
    }

    pub fn select(&self, selector: &Selector) -> Vec<Compressed> {
        let json = |held: &Held| held.json.clone();
        match selector {
            Selector::All => self.objects.values().map(json).collect(),
            Selector::Namespace(namespace) => {
                let prefix: Name = name_of(namespace, "").into();
                let from_first = self.objects.range(prefix.clone()..);
                from_first.take_while(|(name, _)| name.starts_with(&*prefix)).map(|(_, held)| json(held)).collect()
            }
            set => {
                self.sets.get(set).into_iter().flatten().filter_map(|name| self.objects.get(name)).map(json).collect()
            }
        }
    }

    /// Never goes back: the watch delivers older states of an object after capx has learnt its own write.
    pub fn put(&mut self, entry: Entry, tell: impl FnOnce(Option<&Entry>, Option<&Entry>)) {
        let name = name_of(&entry.namespace, &entry.name);
        let held = self.objects.get(&*name);
        let is_late = match held {
            Some(held) => held.version > entry.version,
            None => {
                entry.version > 0 && self.gone.iter().any(|(gone, version)| *gone == name && *version >= entry.version)
            }
        };
        let old = held.filter(|_| !is_late).map(|held| held.entry(&name));
        if !is_late && old.as_ref().is_none_or(|old| old.json != entry.json) {
            self.remove(&name);
            tell(old.as_ref(), Some(&entry));
            self.insert(name.into(), entry);
        }
    }

    pub fn delete(&mut self, last: &Entry, tell: impl FnOnce(&Entry)) {
        let name = name_of(&last.namespace, &last.name);
        if self.objects.get(&*name).is_some_and(|known| known.version <= last.version) {
            self.remove(&name).inspect(|held| tell(&held.entry(&name)));
        }
        self.gone.truncate(TOMBSTONES);
        self.gone.push_front((name, last.version));
    }

    /// A list is the truth, even where its versions are lower, as after a restore of etcd.
    pub fn replace(&mut self, entries: Vec<Entry>, tell: impl Fn(Option<&Entry>, Option<&Entry>)) {
        let mut before = std::mem::take(&mut self.objects);
        self.sets.clear();
        self.gone.clear();
        for entry in entries {
            let name = name_of(&entry.namespace, &entry.name);
            let old = before.remove(&*name).map(|held| held.entry(&name));
            if old.as_ref().is_none_or(|old| old.json != entry.json) {
                tell(old.as_ref(), Some(&entry));
            }
            self.insert(name.into(), entry);
        }
        before.iter().for_each(|(name, held)| tell(Some(&held.entry(name)), None));
        (self.is_loaded, self.failure, self.synced_at) = (true, None, Some(Instant::now()));
    }

    fn insert(&mut self, name: Name, Entry { version, set, json, .. }: Entry) {
        let set = set.map(|set| {
            let members = self.sets.entry(Arc::new(set));
            let shared = members.key().clone();
            members.or_default().insert(name.clone());
            shared
        });
        self.objects.insert(name, Held { version, set, json: self.compressor.compress(&json) });
    }

    fn remove(&mut self, name: &str) -> Option<Held> {
        let held = self.objects.remove(name)?;
        if let Some(set) = &held.set
            && self.sets.get_mut(set).is_some_and(|members| members.remove(name) && members.is_empty())
        {
            self.sets.remove(set);
        }
        Some(held)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pool(version: u64, cluster: &str) -> Entry {
        let metadata = json!({"name": "md", "namespace": "ns", "resourceVersion": version.to_string()});
        let object = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineDeployment", "metadata": metadata, "spec": {"clusterName": cluster}});
        Entry::of(object.into())
    }

    fn version(store: &Store) -> Option<u64> {
        store.get("ns", "md")?.parse()?.resource_version()?.parse().ok()
    }

    #[test]
    fn a_late_watch_event_does_not_undo_a_learnt_write() {
        let mut store = Store::default();
        store.put(pool(7, "a"), |_, _| {});
        store.put(pool(5, "a"), |_, _| panic!("nothing changed"));
        store.delete(&pool(6, "a"), |_| panic!("that was its predecessor"));
        assert_eq!(version(&store), Some(7));
    }

    #[test]
    fn a_late_answer_does_not_bring_back_a_deleted_object() {
        let mut store = Store::default();
        store.put(pool(5, "a"), |_, _| {});
        store.delete(&pool(8, "a"), |_| {});
        store.put(pool(7, "a"), |_, _| {});
        assert_eq!(version(&store), None);
        store.put(pool(9, "a"), |_, _| {});
        assert_eq!(version(&store), Some(9));
    }

    #[test]
    fn objects_are_ordered_by_namespace_and_a_namespace_is_no_prefix() {
        let mut store = Store::default();
        for namespace in ["a-b", "a", "ab"] {
            store.put(
                Entry::of(json!({"kind": "Pool", "metadata": {"name": "z", "namespace": namespace}}).into()),
                |_, _| {},
            );
        }
        let found =
            |selector| Vec::from_iter(store.select(&selector).iter().map(|it| it.parse().unwrap().key().namespace));
        assert_eq!(found(Selector::All), ["a", "a-b", "ab"]);
        assert_eq!(found(Selector::Namespace("a".into())), ["a"]);
    }

    #[test]
    fn a_list_replaces_objects_and_their_index() {
        let set = |name: &str| Selector::Cluster { namespace: "ns".into(), name: name.into() };
        let mut store = Store::default();
        store.put(pool(7, "a"), |_, _| {});
        store.replace(vec![pool(2, "b")], |_, _| {});
        assert_eq!((version(&store), store.select(&set("a")).len(), store.select(&set("b")).len()), (Some(2), 0, 1));
    }
}
