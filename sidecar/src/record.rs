//! Keeps the RolloutSource current, writing only when it changes.

use std::sync::Arc;

use capx_controller::Api;
use capx_controller::backoff::Backoff;
use capx_controller::source_record::SourceRecord;
use capx_manifest::digest;
use capx_source::Revision;
use jiff::Timestamp;
use tokio::time::Instant;

use crate::metrics::Metrics;
use crate::persist::persist;
use crate::source::Reading;

const MOST_PROBLEMS: usize = 100;
const LONGEST_MESSAGE: usize = 2000;
const LONGEST_STEM: usize = 40;

pub struct Recorder {
    api: Api,
    namespace: String,
    name: String,
    metrics: Arc<Metrics>,
    record: SourceRecord,
    stored: SourceRecord,
    failures: u32,
}

impl Recorder {
    /// Waits for an answer: without the last record, a deleted cluster could come back.
    pub async fn load(api: &Api, namespace: &str, source: &str, metrics: Arc<Metrics>) -> Self {
        let (resource, name) = (SourceRecord::resource(), object_name(source));
        let found = persist(|| api.get(&resource, namespace, &name)).await;
        let stored = found.as_ref().and_then(SourceRecord::of).unwrap_or_default();
        let record = SourceRecord { source: source.to_owned(), ..stored.clone() };
        Self { api: api.clone(), namespace: namespace.to_owned(), name, metrics, record, stored, failures: 0 }
    }

    pub fn rollouts(&self) -> &[String] {
        &self.record.rollouts
    }

    pub fn synced(&mut self, revision: &Revision, mut problems: Vec<String>, rollouts: Vec<String>) {
        let record = &mut self.record;
        if record.revision.as_ref() != Some(&revision.id) {
            tracing::info!(revision = revision.id, summary = revision.summary, problems = problems.len(), "synced");
            record.revision = Some(revision.id.clone());
            record.summary = Some(shorten(&revision.summary)).filter(|summary| !summary.is_empty());
            record.synced_at = Timestamp::from_second(Timestamp::now().as_second()).ok();
        }
        problems.sort();
        problems.dedup();
        self.metrics.set_problems(problems.len());
        let more = problems.len().checked_sub(MOST_PROBLEMS).filter(|more| *more > 0);
        let shown = problems.iter().take(MOST_PROBLEMS).map(|problem| shorten(problem));
        let problems: Vec<String> = shown.chain(more.map(|more| format!("and {more} more"))).collect();
        problems.iter().filter(|it| !record.problems.contains(it)).for_each(|problem| tracing::warn!("{problem}"));
        (record.problems, record.rollouts) = (problems, rollouts);
    }

    /// Gives when to call again, if the write failed.
    pub async fn save<T>(&mut self, reading: &Reading<T>) -> Option<Instant> {
        if reading.good.is_none() && reading.failure.is_none() {
            return None;
        }
        self.record.error = reading.failure.as_ref().map(|failure| shorten(&failure.message));
        self.record.attempted_revision = reading.failure.as_ref().and_then(|failure| failure.revision.clone());
        if self.record == self.stored {
            return None;
        }
        if let Err(error) = self.api.apply(&self.record.to_object(&self.namespace, &self.name)).await {
            tracing::warn!("cannot write RolloutSource {}/{}: {error}", self.namespace, self.name);
            self.failures = self.failures.saturating_add(1);
            return Some(Instant::now() + Backoff::SERVER.pause(self.failures));
        }
        (self.stored, self.failures) = (self.record.clone(), 0);
        None
    }
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(LONGEST_MESSAGE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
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
