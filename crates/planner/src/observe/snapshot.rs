//! Objects in memory that take the planner's actions: a model of the API server, without webhooks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use capx_manifest::{Key, Object};

use crate::model::action::Action;
use crate::model::observed::{DryRun, Observed, Preview, Selector};
use crate::model::schema::Schemas;
use crate::model::value::fields;

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    objects: BTreeMap<Key, Arc<Object>>,
    index: BTreeMap<Selector, BTreeSet<Key>>,
    /// The served versions of each group and kind, where they are known.
    pub served: Option<BTreeMap<(String, String), Vec<String>>>,
    pub(crate) is_assumed_finished: bool,
    pub(crate) schemas: Option<Arc<Schemas>>,
    clock: u64,
}

/// An action's precondition no longer holds.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0} has changed since it was read")]
pub struct Conflict(pub Key);

impl Snapshot {
    /// Stores an object as the server would, with a UID, a generation and a new resourceVersion.
    pub fn insert(&mut self, mut object: Object) {
        self.schemas.iter().for_each(|schemas| schemas.fill_defaults(&mut object));
        let key = object.key();
        let before = self.remove(&key);
        self.clock += 1;
        let generation = before.as_ref().map_or(1, |before| {
            before.int("metadata.generation").unwrap_or(1) + i64::from(before.get("spec") != object.get("spec"))
        });
        object.set("metadata.generation", generation);
        object.set("metadata.resourceVersion", self.clock.to_string());
        if object.uid().is_none() {
            object.set("metadata.uid", format!("uid-{}", self.clock));
        }
        if let Some(selector) = Selector::narrowest(&object) {
            self.index.entry(selector).or_default().insert(key.clone());
        }
        self.objects.insert(key, Arc::new(object));
    }

    pub fn remove(&mut self, key: &Key) -> Option<Arc<Object>> {
        let removed = self.objects.remove(key)?;
        if let Some(members) = Selector::narrowest(&removed).and_then(|selector| self.index.get_mut(&selector)) {
            members.remove(key);
        }
        Some(removed)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.values()
    }

    pub fn perform(&mut self, action: &Action) -> Result<(), Conflict> {
        let key = action.key();
        let live = self.objects.get(&key).cloned();
        let identity =
            |object: &Object| (object.uid().map(str::to_owned), object.resource_version().map(str::to_owned));
        if live.as_deref().map(identity) != action.basis().map(identity) {
            return Err(Conflict(key));
        }
        match action {
            Action::Apply { manifest, .. } => self.insert(fields::predict(manifest, live.as_deref())),
            Action::Patch { live, patch } => {
                let mut patched = Object::clone(live);
                json_patch::merge(&mut patched.0, patch);
                self.insert(patched);
            }
            Action::Delete { .. } => drop(self.remove(&key)),
        }
        Ok(())
    }
}

impl Observed for Snapshot {
    fn get(&self, key: &Key, _api_version: Option<&str>) -> Option<Arc<Object>> {
        self.objects.get(key).cloned()
    }

    fn select(&self, group: &str, kind: &str, selector: &Selector) -> Vec<Arc<Object>> {
        let of_kind = |key: &Key| key.kind == kind && key.group == group;
        match selector {
            Selector::All => self.objects.iter().filter(|(key, _)| of_kind(key)).map(|(_, it)| it.clone()).collect(),
            Selector::Namespace(namespace) => {
                let from_first = self.objects.range(Key::new(group, kind, namespace, "")..);
                from_first
                    .take_while(|(key, _)| of_kind(key) && key.namespace == *namespace)
                    .map(|(_, it)| it.clone())
                    .collect()
            }
            narrow => {
                let members = self.index.get(narrow).into_iter().flatten();
                members.filter(|key| of_kind(key)).filter_map(|key| self.objects.get(key).cloned()).collect()
            }
        }
    }

    fn versions(&self, group: &str, kind: &str) -> Option<Vec<String>> {
        Some(self.served.as_ref()?.get(&(group.to_owned(), kind.to_owned())).cloned().unwrap_or_default())
    }

    fn kinds(&self, group: &str) -> Vec<String> {
        let kinds: BTreeSet<&String> =
            self.objects.keys().filter(|key| key.group == group).map(|key| &key.kind).collect();
        kinds.into_iter().cloned().collect()
    }

    fn preview(&self, _dry_run: &DryRun) -> Option<Preview> {
        None
    }

    fn is_assumed_finished(&self) -> bool {
        self.is_assumed_finished
    }

    fn schemas(&self) -> Option<&Schemas> {
        self.schemas.as_deref()
    }
}
