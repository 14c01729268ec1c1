//! Looks for a new revision at each interval, and when poked.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use capx_source::{Cache, Revision};
use tokio::sync::{Notify, watch};

use super::{Compile, Failure, Origin, Reading};
use crate::args::Args;
use crate::backoff::Backoff;
use crate::lock;
use crate::metrics::Metrics;

const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// A broken commit is fixed by another, so the search for one must not slow down much.
const MOST_INTERVALS: u32 = 16;

pub struct Follower<C: Compile> {
    /// Locked by the thread that fetches, which can outlive the term that started it.
    reader: Arc<Mutex<SourceReader<C>>>,
    interval: Duration,
    poke: Arc<Notify>,
    metrics: Arc<Metrics>,
}

struct SourceReader<C: Compile> {
    origin: Origin,
    path: String,
    files: Cache,
    compiler: C,
    good: Option<(Revision, Arc<C::Output>)>,
}

impl<C: Compile> Follower<C> {
    pub fn new(origin: Origin, compiler: C, args: &Args, poke: Arc<Notify>, metrics: Arc<Metrics>) -> Self {
        let reader = SourceReader { origin, path: args.path.clone(), files: Cache::default(), compiler, good: None };
        Self { reader: Arc::new(Mutex::new(reader)), interval: args.interval, poke, metrics }
    }

    /// Never ends. A revision is sent only once the source has confirmed it during this call.
    pub async fn follow(&self, readings: watch::Sender<Reading<C::Output>>) {
        let longest = (self.interval * MOST_INTERVALS).min(LONGEST_PAUSE).max(self.interval);
        let backoff = Backoff { first: self.interval, longest };
        let mut failures = 0;
        loop {
            let reader = self.reader.clone();
            let outcome = tokio::task::spawn_blocking(move || lock(&reader).read()).await;
            let outcome = outcome.unwrap_or_else(|error| Err(Failure { revision: None, message: error.to_string() }));
            // The server answered, so asking again for the fixing commit does it no harm.
            let is_unreachable = outcome.as_ref().is_err_and(|failure| failure.revision.is_none());
            self.metrics.source_read(outcome.is_ok());
            readings.send_if_modified(|reading| absorb(reading, outcome));

            let pause = if is_unreachable { backoff.pause(failures) } else { self.interval };
            failures = if is_unreachable { failures.saturating_add(1) } else { 0 };
            _ = tokio::time::timeout(pause, self.poke.notified()).await;
        }
    }
}

/// Gives whether `reading` changed.
fn absorb<T>(reading: &mut Reading<T>, outcome: Result<(Revision, Arc<T>), Failure>) -> bool {
    match outcome {
        Ok(good) => {
            let is_new = reading.good.as_ref().is_none_or(|known| !Arc::ptr_eq(&known.1, &good.1));
            reading.good = Some(good);
            reading.failure.take().is_some() || is_new
        }
        Err(failure) if reading.failure.as_ref() == Some(&failure) => false,
        Err(failure) => {
            tracing::error!(revision = failure.revision, "{}", failure.message);
            reading.failure = Some(failure);
            true
        }
    }
}

impl<C: Compile> SourceReader<C> {
    fn read(&mut self) -> Result<(Revision, Arc<C::Output>), Failure> {
        let latest = self.origin.latest().map_err(|error| Failure { revision: None, message: error.to_string() })?;
        if let Some(good) = self.good.as_ref().filter(|good| good.0 == latest) {
            return Ok(good.clone());
        }
        let failed = |error: anyhow::Error| Failure { revision: Some(latest.id.clone()), message: error.to_string() };
        // Put back only on success: after a failure the compiler is behind the files, and needs them all again.
        let update = self.origin.update(&latest, &self.path, &mut self.files).map_err(failed)?;
        let files = std::mem::take(&mut self.files);
        let revision = update.revision.clone().unwrap_or_else(|| latest.clone());
        let output = self.compiler.compile(&files, update).map_err(failed)?;
        self.files = files;
        Ok(self.good.insert((revision, Arc::new(output))).clone())
    }
}
