//! The cached objects of one kind in one API version.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use capx_planner::model::observed::Selector;
use tokio::time::Instant;
use tokio_util::sync::DropGuard;

use super::Entry;
use crate::Error;

/// Enough to outlast the answer to any request that was under way when an object went.
const TOMBSTONES: usize = 256;

type Name = (Box<str>, Box<str>);

fn name_of(entry: &Entry) -> Name {
    (entry.namespace.clone(), entry.name.clone())
}

#[derive(Default)]
pub struct Store {
    objects: BTreeMap<Name, Entry>,
    sets: HashMap<Selector, BTreeSet<Name>>,
    /// Objects that went lately, so that a late answer to a write does not bring one back for good.
    gone: VecDeque<(Name, u64)>,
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

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Entry> {
        self.objects.get(&(namespace.into(), name.into()))
    }

    pub fn all(&self) -> impl Iterator<Item = &Entry> {
        self.objects.values()
    }

    pub fn select(&self, selector: &Selector) -> Vec<Entry> {
        match selector {
            Selector::All => self.all().cloned().collect(),
            Selector::Namespace(namespace) => {
                let from_first = self.objects.range((namespace.as_str().into(), "".into())..).map(|(_, entry)| entry);
                from_first.take_while(|entry| *entry.namespace == **namespace).cloned().collect()
            }
            set => {
                self.sets.get(set).into_iter().flatten().filter_map(|name| self.objects.get(name)).cloned().collect()
            }
        }
    }

    /// Never goes back: the watch delivers older states of an object after capx has learnt its own write.
    pub fn put(&mut self, entry: Entry, tell: impl FnOnce(Option<&Entry>, Option<&Entry>)) {
        let name = name_of(&entry);
        let is_stale = match self.objects.get(&name) {
            Some(known) => known.version > entry.version || known.is_same(&entry),
            None => {
                entry.version > 0 && self.gone.iter().any(|(gone, version)| *gone == name && *version >= entry.version)
            }
        };
        if !is_stale {
            let old = self.remove(&name);
            tell(old.as_ref(), Some(&entry));
            self.insert(entry);
        }
    }

    pub fn delete(&mut self, last: &Entry, tell: impl FnOnce(&Entry)) {
        let name = name_of(last);
        if self.objects.get(&name).is_some_and(|known| known.version <= last.version) {
            self.remove(&name).inspect(tell);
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
            let old = before.remove(&name_of(&entry));
            if old.as_ref().is_none_or(|old| !old.is_same(&entry)) {
                tell(old.as_ref(), Some(&entry));
            }
            self.insert(entry);
        }
        before.values().for_each(|old| tell(Some(old), None));
        (self.is_loaded, self.failure, self.synced_at) = (true, None, Some(Instant::now()));
    }

    fn insert(&mut self, entry: Entry) {
        if let Some(set) = &entry.set {
            self.sets.entry(set.clone()).or_default().insert(name_of(&entry));
        }
        self.objects.insert(name_of(&entry), entry);
    }

    fn remove(&mut self, name: &Name) -> Option<Entry> {
        let entry = self.objects.remove(name)?;
        if let Some(set) = &entry.set
            && self.sets.get_mut(set).is_some_and(|members| members.remove(name) && members.is_empty())
        {
            self.sets.remove(set);
        }
        Some(entry)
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
        store.get("ns", "md").map(|entry| entry.version)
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
    fn a_list_replaces_objects_and_their_index() {
        let set = |name: &str| Selector::Cluster { namespace: "ns".into(), name: name.into() };
        let mut store = Store::default();
        store.put(pool(7, "a"), |_, _| {});
        store.replace(vec![pool(2, "b")], |_, _| {});
        assert_eq!((version(&store), store.select(&set("a")).len(), store.select(&set("b")).len()), (Some(2), 0, 1));
    }
}
