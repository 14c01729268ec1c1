//! Delivering a source by applying it: pass-through objects, classes, clusters wave by wave, and last deletions.

mod agenda;
mod attribution;
mod blame;
mod changes;
mod desired;
mod history;
mod index;
mod objects;
mod pass;
mod retries;
mod rival;
mod stored;
mod upgrades;
mod writes;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use capx_controller::backoff::Backoff;
use capx_controller::engine::Options;
use capx_controller::{Api, Error};
use capx_manifest::Key;
use capx_planner::model::rollout::{GROUP, KIND};
use capx_source::Revision;
use futures::{StreamExt, stream};
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use crate::record::{Recorder, Synced};
use crate::source::{Reading, Scope};
use agenda::Agenda;
use attribution::Attributions;
pub use attribution::Clones;
use changes::{Comparison, Matched, Write};
use desired::{Desired, Stage};
pub use history::History;
pub use index::Index;
use objects::Objects;
use pass::Pass;
use retries::Retries;
use rival::Rivalry;
use stored::{Store, Stored};
use upgrades::Upgrades;

pub struct Applier {
    api: Api,
    scope: Scope,
    concurrency: usize,
    observe: bool,
    recorder: Recorder,
    /// Asks for a fetch.
    poke: Arc<Notify>,
    rivalry: Rivalry,
    store: Arc<Store>,
    agenda: Agenda,
    objects: Objects,
    upgrades: Upgrades,
    attributions: Attributions,
    matched: HashMap<Key, Matched>,
    retries: Retries,
    /// `namespace/name` of the rollouts that this source has written, and still wants.
    written: BTreeSet<String>,
}

impl Applier {
    pub fn new(
        api: Api,
        options: &Options,
        scope: Scope,
        recorder: Recorder,
        poke: Arc<Notify>,
        clones: Option<Clones>,
    ) -> Self {
        let mut agenda = Agenda::default();
        agenda.open(recorder.rollouts().iter().filter_map(|name| recorded_key(name)));
        Self {
            api,
            agenda,
            scope,
            concurrency: options.concurrency,
            observe: options.observe,
            written: recorder.rollouts().iter().cloned().collect(),
            upgrades: Upgrades::new(clones.as_ref().map(|it| it.history.clone())),
            attributions: Attributions::new(clones, recorder.revision()),
            recorder,
            poke,
            rivalry: Rivalry::None,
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
        let (api, scope) = (self.api.clone(), self.scope.clone());
        tokio::join!(
            store.follow(client, namespace.as_deref()),
            answer_claims(&api, &store, &scope),
            self.work(readings)
        );
    }

    async fn work(&mut self, mut readings: watch::Receiver<Reading<Desired>>) {
        while self.store.rollouts().is_none() {
            self.store.changed.notified().await;
        }
        loop {
            let (reading, started) = (readings.borrow_and_update().clone(), Instant::now());
            let mut due = if reading.good.is_some() { self.give_way().await } else { None };
            if due.is_none() {
                if let Some((revision, desired)) = &reading.good
                    && let Some(sync) = self.converge(revision, desired, reading.as_of).await
                {
                    self.recorder.synced(revision, sync);
                }
                self.recorder.save(&reading);
                let retries = [&self.retries, &self.objects.retries, &self.upgrades.retries];
                due = retries.into_iter().filter_map(|it| it.next_due(started)).min();
            }
            tokio::select! {
                Ok(()) = readings.changed() => {
                    self.retries.hasten();
                    self.objects.retries.hasten();
                    self.upgrades.retries.hasten();
                }
                () = self.store.changed.notified() => {}
                () = tokio::time::sleep_until(due.unwrap_or(started)), if due.is_some() => {}
            }
        }
    }

    /// Gives until when to leave the source to another sidecar.
    async fn give_way(&mut self) -> Option<Instant> {
        let (next, claim) = self.rivalry.next(self.store.rollouts().as_ref()?, &self.scope, Instant::now());
        if let Some(key) = claim
            && let Err(error) = writes::set_claim(&self.api, &key, Some(&self.scope.origin)).await
        {
            tracing::warn!(rollout = %key, "cannot ask whether another sidecar follows this source: {error}");
            return Some(Instant::now() + Backoff::SERVER.pause(2));
        }
        if matches!(next, Rivalry::Answered { .. }) && next != self.rivalry {
            tracing::error!(
                source = self.scope.source,
                "another sidecar follows this source from another repository or ref, so this one writes nothing; stop one of them"
            );
        }
        self.rivalry = next;
        self.rivalry.waits_until()
    }

    /// `None` if the source must be read again first.
    async fn converge(&mut self, revision: &Revision, desired: &Desired, as_of: Option<Instant>) -> Option<Synced> {
        let mut problems = match self.observe {
            true => Vec::new(),
            false => self.objects.apply(&self.api, &self.scope, &desired.pass_through).await,
        };
        let routed = self.upgrades.route(&self.api, &self.store, revision, desired).await;
        let desired = routed.as_ref().unwrap_or(desired);
        self.agenda.follow(desired);
        self.attributions.update(revision, &self.agenda, &self.store).await;
        self.agenda.open(self.store.take_changed());
        problems.extend(self.upgrades.retries.problems());
        problems.extend(desired.rollouts.iter().flat_map(|it| &it.problems).chain(&desired.slips).cloned());
        let unwanted = Vec::from_iter(self.agenda.unwanted().cloned());
        unwanted.iter().for_each(|key| _ = self.matched.remove(key));

        let mut pass = Pass::new(problems);
        let deletions = {
            let stored = self.store.rollouts();
            pass.deletions(Comparison { desired, stored: stored.as_ref()?, scope: &self.scope, as_of }, &unwanted)
        };
        self.write_stages(&mut pass, desired, as_of).await?;
        if pass.needs_fetch {
            self.poke.notify_one();
            return None;
        }
        if !pass.is_held {
            self.delete(&deletions, revision, desired).await;
        }
        self.retries.retain(|key| pass.pending.contains(key));
        self.conclude(&pass, &unwanted, desired);

        let retries = [&self.retries, &self.objects.retries, &self.upgrades.retries];
        Some(Synced {
            problems: pass.problems.into_iter().chain(self.retries.problems()).collect(),
            rollouts: self.written.iter().cloned().collect(),
            undelivered: pass.undelivered.iter().map(record_name).collect(),
            retrying: retries.iter().any(|it| it.problems().next().is_some()),
            published: false,
            ancestors: self.attributions.ancestors.clone(),
        })
    }

    async fn write_stages(&mut self, pass: &mut Pass, desired: &Desired, as_of: Option<Instant>) -> Option<()> {
        let mut stages = self.agenda.stages(None);
        while let Some((stage, rollouts)) = stages.pop_first() {
            let writes = {
                let stored = self.store.rollouts();
                let comparison = Comparison { desired, stored: stored.as_ref()?, scope: &self.scope, as_of };
                pass.writes(comparison, stage, &rollouts, &mut self.matched)
            };
            // Even a rollout that is up to date must wait for a cluster that the controller cannot see.
            if pass.absent.map(Stage::Wave) == Some(stage) {
                self.agenda.open_after(stage);
                stages = self.agenda.stages(Some(stage));
            }
            if pass.needs_fetch || pass.is_held {
                continue;
            }
            self.write_stage(&writes).await;
            for key in writes.iter().map(|write| &write.wanted.key) {
                self.retries.get(key).inspect(|retry| pass.note_failure(key, stage, retry.is_transient));
            }
        }
        Some(())
    }

    /// Brings `written` up to date, and closes the keys that need no further look.
    fn conclude(&mut self, pass: &Pass, unwanted: &[Key], desired: &Desired) {
        let due = self.agenda.due().map(|it| &it.key);
        self.written.extend(due.filter(|key| self.matched.contains_key(key)).map(record_name));
        pass.settled.iter().for_each(|key| self.agenda.close(key));

        let (stored, spared) = (self.store.rollouts(), HashSet::<&Key>::from_iter(&pass.spared));
        for key in unwanted.iter().filter(|key| !desired.unselected.contains(key) && !spared.contains(key)) {
            self.written.remove(&record_name(key));
            if stored.as_ref().is_some_and(|stored| stored.of_source(key, &self.scope.source).is_none()) {
                self.agenda.close(key);
            }
        }
    }

    async fn write_stage(&mut self, stage: &[Write]) {
        let due = stage.iter().filter(|write| self.retries.may_try(&write.wanted.key));
        let requests = due.map(|write| async {
            let key = &write.wanted.key;
            let repaired = self.matched.get(key).filter(|known| known.wanted_hash == write.wanted.hash);
            let change = self.attributions.of(key).cloned().unwrap_or_default();
            let is_intact = |known: &Matched| write.stored.as_ref().is_some_and(|it| it.hash == known.stored_hash);
            let existed = self.written.contains(&record_name(key));
            let outcome = writes::write(&self.api, write, &self.scope.origin, &change, existed).await;
            (&write.wanted, repaired.map(is_intact), outcome)
        });
        let outcomes: Vec<_> = stream::iter(requests).buffer_unordered(self.concurrency).collect().await;
        for (wanted, was_intact, outcome) in outcomes {
            let key = &wanted.key;
            match outcome {
                Ok(stored) => {
                    let (stored_hash, revision) = (stored.hash.clone(), &stored.attribution.revision);
                    match was_intact {
                        Some(true) => tracing::debug!(rollout = %key, "sealed"),
                        Some(false) => tracing::warn!(rollout = %key, "restored after an edit or deletion by hand"),
                        None => tracing::info!(rollout = %key, revision, "wrote"),
                    }
                    let matched = Matched { wanted_hash: wanted.hash.clone(), stored_hash };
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

    async fn delete(&mut self, rollouts: &[(Key, Stored)], revision: &Revision, desired: &Desired) {
        let (due, api) = (rollouts.iter().filter(|(key, _)| self.retries.may_try(key)), &self.api);
        let requests = due.map(|(key, stored)| async move {
            (key, writes::delete(api, key, stored, &revision.id, &desired.parts).await)
        });
        let outcomes: Vec<_> = stream::iter(requests).buffer_unordered(self.concurrency).collect().await;
        for (key, outcome) in outcomes {
            match outcome {
                Ok(last) => {
                    tracing::info!(rollout = %key, "deleted, as it has left the source");
                    self.retries.clear(key);
                    self.store.forget(key, last);
                }
                Err(error) => self.retries.fail(key, format!("{key}: cannot delete: {error}"), is_transient(&error)),
            }
        }
    }
}

/// Runs beside the writes, which can take longer than a rival waits.
async fn answer_claims(api: &Api, store: &Store, scope: &Scope) {
    loop {
        store.claimed.notified().await;
        let claimed = store.rollouts().as_ref().map(|stored| rival::claimed(stored, scope)).unwrap_or_default();
        for key in claimed {
            if let Err(error) = writes::set_claim(api, &key, None).await {
                tracing::warn!(rollout = %key, "cannot tell another sidecar that this one still runs: {error}");
            }
        }
    }
}

fn record_name(key: &Key) -> String {
    format!("{}/{}", key.namespace, key.name)
}

fn recorded_key(name: &str) -> Option<Key> {
    name.split_once('/').map(|(namespace, name)| Key::new(GROUP, KIND, namespace, name))
}

fn is_transient(error: &Error) -> bool {
    matches!(error, Error::Conflict(_) | Error::Unavailable { .. } | Error::Stopping)
}
