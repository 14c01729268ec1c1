//! The ClusterRollouts in the cluster, each reduced to what tells whether it matches the source.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use capx_controller::Resource;
use capx_manifest::{Key, Object, digest};
use capx_planner::keys;
use futures::StreamExt;
use kube::api::{ApiResource, DynamicObject, ObjectMeta};
use kube::runtime::watcher::{self, Event};
use serde::{Deserialize, Deserializer};
use tokio::sync::Notify;

use crate::backoff::Backoff;
use crate::lock;

const PAGE: u32 = 250;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    pub uid: String,
    pub generation: i64,
    pub source: String,
    /// Of the spec itself: an annotation would survive an edit by hand.
    pub hash: String,
    pub revision: Option<String>,
    pub existed: Option<String>,
    pub is_suspended: bool,
    pub is_deleting: bool,
}

impl Stored {
    pub fn of(rollout: &Object) -> Self {
        Self {
            uid: rollout.uid().unwrap_or_default().to_owned(),
            generation: rollout.int("metadata.generation").unwrap_or_default(),
            source: rollout.str("spec.source").unwrap_or_default().to_owned(),
            hash: digest(&rollout.0["spec"]),
            revision: rollout.annotation(keys::REVISION).map(str::to_owned),
            existed: rollout.annotation(keys::EXISTED).map(str::to_owned),
            is_suspended: rollout.annotation(keys::SUSPENDED).is_some(),
            is_deleting: rollout.is_deleting(),
        }
    }
}

/// Told by the watch and by the answers to writes, of which either can be behind the other.
#[derive(Default)]
pub struct Store {
    /// `None` until they have been listed.
    rollouts: Mutex<Option<HashMap<Key, Stored>>>,
    /// The UID that each name had when it was last deleted.
    deleted: Mutex<HashMap<Key, String>>,
    pub changed: Notify,
}

impl Store {
    pub fn rollouts(&self) -> MutexGuard<'_, Option<HashMap<Key, Stored>>> {
        lock(&self.rollouts)
    }

    pub fn learn_written(&self, key: &Key, written: Stored) {
        if lock(&self.deleted).get(key) != Some(&written.uid) {
            self.replace(key, written, |known, written| written.generation > known.generation);
        }
    }

    fn learn_watched(&self, key: &Key, watched: Stored) -> bool {
        self.replace(key, watched, |known, watched| watched.generation >= known.generation && watched != known)
    }

    /// Gives whether it was news.
    fn replace(&self, key: &Key, stored: Stored, is_later: impl Fn(&Stored, &Stored) -> bool) -> bool {
        let mut rollouts = self.rollouts();
        let Some(rollouts) = rollouts.as_mut() else { return false };
        let is_news = rollouts.get(key).is_none_or(|known| known.uid != stored.uid || is_later(known, &stored));
        if is_news {
            rollouts.insert(key.clone(), stored);
        }
        is_news
    }

    fn forget(&self, key: &Key, uid: &str) {
        lock(&self.deleted).insert(key.clone(), uid.to_owned());
        if let Some(rollouts) = self.rollouts().as_mut().filter(|it| it.get(key).is_some_and(|it| it.uid == uid)) {
            rollouts.remove(key);
        }
    }

    /// Never ends.
    pub async fn follow(&self, client: kube::Client, namespace: Option<&str>) {
        let resource = Resource::rollouts().to_kube();
        let api: kube::Api<Watched> = match namespace {
            Some(namespace) => kube::Api::namespaced_with(client, namespace, &resource),
            None => kube::Api::all_with(client, &resource),
        };
        let mut events = watcher::watcher(api, watcher::Config::default().page_size(PAGE)).boxed();
        let (mut listed, mut failures) = (HashMap::new(), 0_u32);
        while let Some(event) = events.next().await {
            let mut is_news = true;
            match event {
                Ok(Event::Init) => {
                    listed.clear();
                    continue;
                }
                Ok(Event::InitApply(it)) => {
                    listed.insert(it.key, it.stored);
                    continue;
                }
                Ok(Event::InitDone) => *self.rollouts() = Some(std::mem::take(&mut listed)),
                Ok(Event::Apply(it)) => is_news = self.learn_watched(&it.key, it.stored),
                Ok(Event::Delete(it)) => self.forget(&it.key, &it.stored.uid),
                Err(error) => {
                    // The controller watches the same objects, and says what is wrong.
                    tracing::debug!("cannot watch ClusterRollouts: {error}");
                    tokio::time::sleep(Backoff::SERVER.pause(failures)).await;
                    failures = failures.saturating_add(1);
                    continue;
                }
            }
            failures = 0;
            if is_news {
                self.changed.notify_one();
            }
        }
    }
}

/// Reduced while it is decoded, so that a page of rollouts is never held parsed.
#[derive(Clone, Debug)]
struct Watched {
    metadata: ObjectMeta,
    key: Key,
    stored: Stored,
}

impl<'de> Deserialize<'de> for Watched {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = Object::deserialize(deserializer)?;
        let resource_version = object.resource_version().map(str::to_owned);
        let metadata = ObjectMeta { resource_version, ..ObjectMeta::default() };
        Ok(Self { metadata, key: object.key(), stored: Stored::of(&object) })
    }
}

impl kube::Resource for Watched {
    type DynamicType = ApiResource;
    type Scope = kube::core::DynamicResourceScope;

    fn kind(resource: &ApiResource) -> std::borrow::Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> std::borrow::Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> std::borrow::Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> std::borrow::Cow<'_, str> {
        DynamicObject::plural(resource)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_message_does_not_undo_a_newer_one() {
        let (store, key) = (Store::default(), Key::default());
        *store.rollouts() = Some(HashMap::new());
        let at = |generation| Stored { uid: "one".into(), generation, ..Stored::default() };
        let known = || store.rollouts().as_ref().unwrap().get(&key).cloned();

        store.learn_written(&key, at(2));
        assert!(!store.learn_watched(&key, at(1)));
        let suspended = Stored { is_suspended: true, ..at(2) };
        assert!(store.learn_watched(&key, suspended.clone()));
        store.learn_written(&key, at(2));
        assert_eq!(known(), Some(suspended));

        store.forget(&key, "one");
        store.learn_written(&key, at(3));
        assert_eq!(known(), None);
    }
}
