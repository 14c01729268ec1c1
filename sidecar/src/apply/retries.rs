//! The objects whose last write failed, and when each may be tried again.

use std::collections::BTreeMap;

use capx_controller::backoff::Backoff;
use capx_manifest::Key;
use tokio::time::Instant;

pub struct Retry {
    pub problem: String,
    /// The server did not answer, as opposed to refusing this object.
    pub is_transient: bool,
    failures: u32,
    due: Instant,
}

#[derive(Default)]
pub struct Retries(BTreeMap<Key, Retry>);

impl Retries {
    pub fn fail(&mut self, key: &Key, problem: String, is_transient: bool) {
        let failures = self.0.get(key).map_or(0, |earlier| earlier.failures.saturating_add(1));
        let backoff = if is_transient { Backoff::SERVER } else { Backoff::OBJECT };
        self.0.insert(
            key.clone(),
            Retry { problem, is_transient, failures, due: Instant::now() + backoff.pause(failures) },
        );
    }

    pub fn clear(&mut self, key: &Key) {
        self.0.remove(key);
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&Key) -> bool) {
        self.0.retain(|key, _| is_wanted(key));
    }

    /// A new commit may hold the fix, for the object itself or for what it needs.
    pub fn hasten(&mut self) {
        self.0.values_mut().for_each(|retry| (retry.due, retry.failures) = (Instant::now(), 0));
    }

    pub fn get(&self, key: &Key) -> Option<&Retry> {
        self.0.get(key)
    }

    pub fn may_try(&self, key: &Key) -> bool {
        self.0.get(key).is_none_or(|retry| retry.due <= Instant::now())
    }

    /// Those that were due at `since` and are still here wait for something else.
    pub fn next_due(&self, since: Instant) -> Option<Instant> {
        self.0.values().map(|retry| retry.due).filter(|due| *due > since).min()
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.0.values().map(|retry| retry.problem.clone())
    }
}
