//! The ClusterRollouts in the cluster, each reduced to what tells whether it matches the source.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};

use capx_controller::Resource;
use capx_controller::backoff::Backoff;
use capx_controller::history::Attribution;
use capx_manifest::{Key, Object};
use capx_planner::model::keys;
use capx_planner::model::rollout::{Rollout, RolloutSpec};
use capx_planner::model::seal::{Seal, content_hash};
use capx_planner::model::version::Minor;
use futures::StreamExt;
use kube::api::{ApiResource, DynamicObject, ObjectMeta};
use kube::runtime::watcher::{self, Event};
use serde::{Deserialize, Deserializer};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::lock;

const PAGE: u32 = 250;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    pub uid: String,
    pub generation: i64,
    pub source: String,
    /// `None` for a class.
    pub wave: Option<i64>,
    pub running_minor: Option<Minor>,
    /// Of the content itself: an annotation would survive an edit by hand.
    pub hash: String,
    pub seal: Option<Seal>,
    pub token: String,
    pub attribution: Attribution,
    pub is_at_stop: bool,
    pub existed: Option<String>,
    pub claim: Option<String>,
    pub has_left_source: bool,
    pub is_suspended: bool,
    pub is_deleting: bool,
    /// When this process first saw what a sidecar last meant it to be.
    pub meant_since: Option<Instant>,
}

impl Stored {
    pub fn of(rollout: &Object) -> Self {
        let annotation = |key| rollout.annotation(key).map(str::to_owned);
        // Only the spec: the rest would have the content hashed a second time.
        let read = RolloutSpec::deserialize(&rollout.0["spec"]).ok().map(|spec| {
            let mut read = Rollout::default();
            read.spec = spec;
            read
        });
        Self {
            uid: rollout.uid().unwrap_or_default().to_owned(),
            generation: rollout.int("metadata.generation").unwrap_or_default(),
            source: rollout.str("spec.source").unwrap_or_default().to_owned(),
            wave: read.as_ref().filter(|it| it.is_of_cluster()).map(Rollout::wave),
            running_minor: rollout.str("status.runningMinor").and_then(Minor::of),
            hash: content_hash(rollout),
            seal: Seal::of(rollout),
            token: read.as_ref().map(Rollout::token).unwrap_or_default(),
            attribution: Attribution::of(rollout),
            is_at_stop: annotation(keys::UPGRADE_PATH).is_some(),
            existed: annotation(keys::EXISTED),
            claim: annotation(keys::CLAIM),
            has_left_source: annotation(keys::LEFT_SOURCE).is_some(),
            is_suspended: annotation(keys::SUSPENDED).is_some(),
            is_deleting: rollout.is_deleting(),
            meant_since: Some(Instant::now()),
        }
    }

    /// The hash of what a sidecar last meant it to hold; `None` if that sidecar meant it to go.
    pub fn meant(&self) -> Option<&str> {
        (!self.has_left_source).then(|| self.seal.as_ref().map_or(&*self.hash, |seal| &seal.hash))
    }

    fn succeeding(self, known: Option<&Self>) -> Self {
        match known.filter(|known| known.uid == self.uid && known.meant() == self.meant()) {
            Some(known) => Self { meant_since: known.meant_since, ..self },
            None => self,
        }
    }
}

#[derive(Default)]
pub struct Rollouts {
    pub present: HashMap<Key, Stored>,
    /// What each name held when it was last deleted.
    pub deleted: HashMap<Key, Stored>,
    /// Those that have changed since [`Store::take_changed`] was last called.
    changed: HashSet<Key>,
}

impl Rollouts {
    /// The one that is stored in this source's name, unless it is going.
    pub fn of_source(&self, key: &Key, source: &str) -> Option<&Stored> {
        self.present.get(key).filter(|it| it.source == source && !it.is_deleting)
    }
}

/// Told by the watch and by the answers to requests, of which either can be behind the other.
#[derive(Default)]
pub struct Store {
    /// `None` until they have been listed.
    rollouts: Mutex<Option<Rollouts>>,
    pub changed: Notify,
    /// Some rollout has a claim on it.
    pub claimed: Notify,
}

impl Store {
    pub fn rollouts(&self) -> MutexGuard<'_, Option<Rollouts>> {
        lock(&self.rollouts)
    }

    pub fn take_changed(&self) -> HashSet<Key> {
        self.rollouts().as_mut().map(|it| std::mem::take(&mut it.changed)).unwrap_or_default()
    }

    pub fn learn_written(&self, key: &Key, written: Stored) {
        self.replace(key, written, |known, written| {
            written.generation > known.generation
                || (written.generation == known.generation && !known.is_deleting && written.seal != known.seal)
        });
    }

    fn learn_watched(&self, key: &Key, watched: Stored) -> bool {
        watched.claim.as_ref().inspect(|_| self.claimed.notify_one());
        self.replace(key, watched, |known, watched| watched.generation >= known.generation && watched != known)
    }

    /// Gives whether it was news.
    fn replace(&self, key: &Key, stored: Stored, is_later: impl Fn(&Stored, &Stored) -> bool) -> bool {
        let mut rollouts = self.rollouts();
        let Some(Rollouts { present, deleted, changed }) = rollouts.as_mut() else { return false };
        let stored = stored.succeeding(present.get(key));
        let is_news = deleted.get(key).is_none_or(|gone| gone.uid != stored.uid)
            && present.get(key).is_none_or(|known| known.uid != stored.uid || is_later(known, &stored));
        if is_news {
            present.insert(key.clone(), stored);
            changed.insert(key.clone());
        }
        is_news
    }

    pub fn forget(&self, key: &Key, last: Stored) {
        if let Some(Rollouts { present, deleted, changed }) = self.rollouts().as_mut() {
            let last = last.succeeding(present.get(key));
            if present.get(key).is_some_and(|known| known.uid == last.uid) {
                present.remove(key);
            }
            deleted.insert(key.clone(), last);
            changed.insert(key.clone());
        }
    }

    /// Why a rollout went while no one watched is not known, so it counts as having left the source.
    fn relist(&self, listed: HashMap<Key, Stored>) {
        let mut rollouts = self.rollouts();
        let Rollouts { present, deleted, changed } = rollouts.get_or_insert_default();
        changed.extend(present.keys().chain(listed.keys()).cloned());
        let mut before = std::mem::take(present);
        present.extend(listed.into_iter().map(|(key, it)| (key.clone(), it.succeeding(before.remove(&key).as_ref()))));
        self.claimed.notify_one();
        let meant_since = Some(Instant::now());
        deleted.extend(before.into_iter().map(|(key, it)| (key, Stored { has_left_source: true, meant_since, ..it })));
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
                Ok(Event::InitDone) => self.relist(std::mem::take(&mut listed)),
                Ok(Event::Apply(it)) => is_news = self.learn_watched(&it.key, it.stored),
                Ok(Event::Delete(it)) => self.forget(&it.key, it.stored),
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
        store.relist(HashMap::new());
        let at = |generation| Stored { uid: "one".into(), generation, ..Stored::default() };
        let known = || store.rollouts().as_ref().unwrap().present.get(&key).cloned();

        store.learn_written(&key, at(2));
        assert!(!store.learn_watched(&key, at(1)));
        let suspended = Stored { is_suspended: true, ..at(2) };
        assert!(store.learn_watched(&key, suspended.clone()));
        store.learn_written(&key, at(2));
        assert_eq!(known(), Some(suspended));

        store.forget(&key, at(2));
        store.learn_written(&key, at(3));
        assert_eq!(known(), None);
    }

    #[test]
    fn each_kind_of_change_is_told_once() {
        let (store, [one, two]) = (Store::default(), ["one", "two"].map(|name| Key::default().named(name)));
        let at = |generation| Stored { uid: "uid".into(), generation, ..Stored::default() };
        let told = |keys: &[&Key]| assert_eq!(store.take_changed(), keys.iter().copied().cloned().collect());

        store.relist([(one.clone(), at(1))].into());
        told(&[&one]);
        store.learn_watched(&one, at(1));
        told(&[]);
        store.learn_watched(&one, at(2));
        told(&[&one]);
        store.relist([(two.clone(), at(1))].into());
        told(&[&one, &two]);
        store.forget(&two, at(1));
        told(&[&two]);
    }
}
