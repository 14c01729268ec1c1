//! Keeps the RolloutSource current, writing only when it changes.

use std::sync::Arc;

use capx_controller::Api;
use capx_controller::backoff::Backoff;
use capx_controller::delivery::Source;
use capx_controller::source_record::{KIND, SourceRecord};
use capx_manifest::{Key, digest};
use capx_planner::model::policy::whole_seconds;
use capx_planner::model::rollout::GROUP;
use capx_planner::model::value::diff;
use capx_source::Revision;
use jiff::Timestamp;
use tokio::sync::{Notify, watch};

use crate::metrics::Metrics;
use crate::persist::persist;
use crate::source::Reading;
use crate::watch_one::watch_one;

/// How far back `status --wait --revision` and a commit status can follow a commit.
pub const MOST_ANCESTORS: usize = 100;
const MOST_PROBLEMS: usize = 100;
const LONGEST_MESSAGE: usize = 2000;
const LONGEST_STEM: usize = 40;

/// What became of a revision.
#[derive(Default)]
pub struct Synced {
    pub problems: Vec<String>,
    pub rollouts: Vec<String>,
    pub undelivered: Vec<String>,
    pub retrying: bool,
    pub published: bool,
    /// `None` where they are the revisions that were synced before it.
    pub ancestors: Option<Vec<String>>,
}

pub struct Recorder {
    metrics: Arc<Metrics>,
    source: Source,
    saved: watch::Sender<Option<Source>>,
}

pub fn key(namespace: &str, source: &str) -> Key {
    Key::new(GROUP, KIND, namespace, &object_name(source))
}

impl Recorder {
    /// Waits for an answer: without the last record, a deleted cluster could come back.
    ///
    /// Also gives the work of storing what is saved, which never ends.
    pub async fn load(
        api: &Api,
        namespace: &str,
        name: &str,
        metrics: Arc<Metrics>,
        saved: watch::Sender<Option<Source>>,
    ) -> (Self, impl Future<Output = ()> + use<>) {
        let (resource, key) = (SourceRecord::resource(), key(namespace, name));
        let stored = persist(|| api.get(&resource, &key.namespace, &key.name)).await.as_ref().and_then(Source::of);
        let mut source = stored.clone().unwrap_or_default();
        source.record.source = name.to_owned();
        let keeping = keep(api.clone(), key, stored, saved.subscribe());
        (Self { metrics, source, saved }, keeping)
    }

    pub fn rollouts(&self) -> &[String] {
        &self.source.record.rollouts
    }

    pub fn revision(&self) -> Option<String> {
        self.source.record.revision.clone()
    }

    pub fn synced(&mut self, revision: &Revision, synced: Synced) {
        let Synced { mut problems, rollouts, mut undelivered, retrying, published, ancestors } = synced;
        let Source { record, delivery, .. } = &mut self.source;
        if record.revision.as_ref() != Some(&revision.id) {
            tracing::info!(revision = revision.id, summary = revision.summary, problems = problems.len(), "synced");
            delivery.ancestors.splice(..0, record.revision.replace(revision.id.clone()));
            delivery.ancestors.truncate(MOST_ANCESTORS);
            record.summary = Some(shorten(&revision.summary)).filter(|summary| !summary.is_empty());
            record.synced_at = Some(whole_seconds(Timestamp::now()));
        }
        undelivered.truncate(MOST_PROBLEMS);
        (delivery.undelivered, delivery.retrying, delivery.published) = (undelivered, retrying, published);
        ancestors.into_iter().for_each(|ancestors| delivery.ancestors = ancestors);
        problems.sort();
        problems.dedup();
        self.metrics.set_problems(problems.len());
        let more = problems.len().checked_sub(MOST_PROBLEMS).filter(|more| *more > 0);
        let shown = problems.iter().take(MOST_PROBLEMS).map(|problem| shorten(problem));
        let problems: Vec<String> = shown.chain(more.map(|more| format!("and {more} more"))).collect();
        problems.iter().filter(|it| !record.problems.contains(it)).for_each(|problem| tracing::warn!("{problem}"));
        (record.problems, record.rollouts) = (problems, rollouts);
    }

    pub fn save<T>(&mut self, reading: &Reading<T>) {
        if reading.good.is_none() && reading.failure.is_none() {
            return;
        }
        let record = &mut self.source.record;
        record.error = reading.failure.as_ref().map(|failure| shorten(&failure.message));
        record.attempted_revision = reading.failure.as_ref().and_then(|failure| failure.revision.clone());
        self.saved.send_if_modified(|saved| saved.replace(self.source.clone()).as_ref() != Some(&self.source));
    }
}

/// Writes on a change, and after a deletion. Undoing edits too could be a fight with another sidecar.
async fn keep(api: Api, key: Key, mut stored: Option<Source>, mut saved: watch::Receiver<Option<Source>>) {
    let (resource, lost) = (SourceRecord::resource(), Notify::new());
    let watching = watch_one(api.client(), &resource, &key.namespace, &key.name, |seen| {
        if matches!(seen, Ok(None)) {
            lost.notify_one();
        }
    });
    let writing = async {
        let mut failures = 0_u32;
        loop {
            let wanted = saved.borrow_and_update().clone().filter(|wanted| Some(wanted) != stored.as_ref());
            if let Some(wanted) = wanted {
                match api.apply(&wanted.to_object(&key.namespace, &key.name)).await {
                    Ok(_) => (stored, failures) = (Some(wanted), 0),
                    Err(error) => {
                        tracing::warn!("cannot write {key}: {error}");
                        failures = failures.saturating_add(1);
                    }
                }
            }
            tokio::select! {
                Ok(()) = saved.changed() => {}
                () = lost.notified() => {
                    // The watch may be behind the last write.
                    let is_there = matches!(api.get(&resource, &key.namespace, &key.name).await, Ok(Some(_)));
                    stored.take_if(|_| !is_there);
                }
                () = tokio::time::sleep(Backoff::SERVER.pause(failures)), if failures > 0 => {}
            }
        }
    };
    tokio::join!(watching, writing);
}

fn shorten(text: &str) -> String {
    diff::shorten(text.to_owned(), LONGEST_MESSAGE)
}

/// A source's own name where that is a valid one, else its last words and a hash.
fn object_name(source: &str) -> String {
    let lower = source.to_ascii_lowercase();
    let mut words: Vec<&str> =
        lower.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    if !source.is_empty() && source.len() <= LONGEST_STEM && words.join("-") == source {
        return source.to_owned();
    }
    while words.join("-").len() > LONGEST_STEM {
        words.remove(0);
    }
    let hash = digest(&source.into());
    words.push(&hash[..8]);
    words.join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_source_gets_a_valid_name_of_its_own() {
        assert_eq!(object_name("fleet-eu"), "fleet-eu");
        let sources = ["fleet/eu", "Fleet-EU", "https://git.example/org/repo//eu", "", "é", &"x".repeat(300)];
        let names: std::collections::BTreeSet<String> = sources.iter().map(|source| object_name(source)).collect();
        assert_eq!(names.len(), sources.len());
        for name in names {
            let is_word =
                |word: &str| !word.is_empty() && word.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9'));
            assert!(name.len() <= 63 && name.split('-').all(is_word), "{name}");
        }
    }
}
