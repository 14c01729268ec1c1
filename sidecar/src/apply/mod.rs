//! Delivering a source by applying it: pass-through objects, classes, clusters wave by wave, and last deletions.

mod changes;
mod index;
mod objects;
mod retries;
mod stored;
mod writes;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use capx_controller::{Api, Error, Options};
use capx_manifest::Key;
use capx_source::Revision;
use futures::{StreamExt, stream};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::record::Recorder;
use crate::source::{Reading, Scope};
use changes::{Changes, Matched, Write};
pub use index::{Desired, Index};
use objects::Objects;
use retries::Retries;
use stored::Store;

pub struct Applier {
    api: Api,
    scope: Scope,
    concurrency: usize,
    observe: bool,
    recorder: Recorder,
    store: Arc<Store>,
    objects: Objects,
    matched: HashMap<Key, Matched>,
    retries: Retries,
    /// `namespace/name` of the rollouts that this source has written, and still wants.
    written: BTreeSet<String>,
}

impl Applier {
    pub fn new(api: Api, options: &Options, scope: Scope, recorder: Recorder) -> Self {
        Self {
            api,
            scope,
            concurrency: options.concurrency,
            observe: options.observe,
            written: recorder.rollouts().iter().cloned().collect(),
            recorder,
            store: Arc::default(),
            objects: Objects::default(),
            matched: HashMap::new(),
            retries: Retries::default(),
        }
    }

    /// Never ends.
    pub async fn run(mut self, readings: watch::Receiver<Reading<Desired>>) {
        let (store, client, namespace) =
            (self.store.clone(), self.api.client().clone(), self.scope.only_namespace.clone());
        tokio::join!(store.follow(client, namespace.as_deref()), self.work(readings));
    }

    async fn work(&mut self, mut readings: watch::Receiver<Reading<Desired>>) {
        while self.store.rollouts().is_none() {
            self.store.changed.notified().await;
        }
        loop {
            let (reading, started) = (readings.borrow_and_update().clone(), Instant::now());
            if let Some((revision, desired)) = &reading.good {
                let problems = self.converge(revision, desired).await;
                self.recorder.synced(revision, problems, self.written.iter().cloned().collect());
            }
            let record_due = self.recorder.save(&reading).await;
            let due = [self.retries.next_due(started), self.objects.retries.next_due(started), record_due];
            let due = due.into_iter().flatten().min();
            tokio::select! {
                Ok(()) = readings.changed() => {
                    self.retries.hasten();
                    self.objects.retries.hasten();
                }
                () = self.store.changed.notified() => {}
                () = tokio::time::sleep_until(due.unwrap_or(started)), if due.is_some() => {}
            }
        }
    }

    /// Gives the problems.
    async fn converge(&mut self, revision: &Revision, desired: &Desired) -> Vec<String> {
        let mut problems = match self.observe {
            true => Vec::new(),
            false => self.objects.apply(&self.api, &self.scope, &desired.pass_through).await,
        };
        let Changes { writes, deletions, problems: found } = match &*self.store.rollouts() {
            Some(stored) => changes::changes(desired, stored, &self.scope, &mut self.matched),
            None => Changes::default(),
        };
        problems.extend(found);
        let pending: HashSet<&Key> = writes.values().flatten().map(|it| &it.wanted.key).chain(&deletions).collect();
        self.retries.retain(|key| pending.contains(key));

        let mut is_held = false;
        for stage in writes.values() {
            self.write_stage(stage, revision).await;
            // The controller orders waves by what it sees, so a later one must not get ahead.
            is_held = stage.iter().any(|it| self.retries.get(&it.wanted.key).is_some_and(|it| it.is_transient));
            if is_held {
                break;
            }
        }
        if !is_held {
            self.delete(&deletions).await;
        }

        let was_written = |key: &&Key| self.matched.contains_key(key) || self.written.contains(&record_name(key));
        let kept = desired.rollouts.iter().map(|it| &it.key).chain(&desired.unselected);
        self.written = kept.filter(was_written).map(record_name).collect();
        problems.extend(self.retries.problems());
        problems
    }

    async fn write_stage(&mut self, stage: &[Write<'_>], revision: &Revision) {
        let due = stage.iter().filter(|write| self.retries.may_try(&write.wanted.key));
        let requests = due.map(|write| async {
            let key = &write.wanted.key;
            // A repair keeps the commit that the content came with.
            let repaired = self.matched.get(key).filter(|known| known.wanted_hash == write.wanted.hash);
            let revision = repaired.and_then(|known| known.revision.as_ref()).unwrap_or(&revision.id);
            let existed = self.written.contains(&record_name(key));
            (write.wanted, repaired.is_some(), writes::write(&self.api, write, revision, existed).await)
        });
        let outcomes: Vec<_> = stream::iter(requests).buffer_unordered(self.concurrency).collect().await;
        for (wanted, is_repair, outcome) in outcomes {
            let key = &wanted.key;
            match outcome {
                Ok(stored) => {
                    let (stored_hash, revision) = (stored.hash.clone(), stored.revision.clone());
                    match is_repair {
                        true => tracing::warn!(rollout = %key, "restored after an edit or deletion by hand"),
                        false => tracing::info!(rollout = %key, revision, "wrote"),
                    }
                    let matched = Matched { wanted_hash: wanted.hash.clone(), stored_hash, revision };
                    self.matched.insert(key.clone(), matched);
                    self.retries.clear(key);
                    self.store.learn_written(key, stored);
                }
                Err(error) => {
                    self.retries.fail(key, format!("{}: {key}: {error}", wanted.origin), is_transient(&error))
                }
            }
        }
    }

    async fn delete(&mut self, keys: &BTreeSet<Key>) {
        let due = keys.iter().filter(|key| self.retries.may_try(key));
        let (api, source) = (&self.api, &self.scope.source);
        let requests = due.map(|key| async move { (key, writes::delete(api, key, source).await) });
        let outcomes: Vec<_> = stream::iter(requests).buffer_unordered(self.concurrency).collect().await;
        for (key, outcome) in outcomes {
            match outcome {
                Ok(()) => {
                    tracing::info!(rollout = %key, "deleted, as it has left the source");
                    self.retries.clear(key);
                    self.store.rollouts().iter_mut().for_each(|stored| drop(stored.remove(key)));
                }
                Err(error) => self.retries.fail(key, format!("{key}: cannot delete: {error}"), is_transient(&error)),
            }
        }
    }
}

fn record_name(key: &Key) -> String {
    format!("{}/{}", key.namespace, key.name)
}

fn is_transient(error: &Error) -> bool {
    matches!(error, Error::Conflict(_) | Error::Unavailable { .. } | Error::Stopping)
}
