//! Looks for a new revision at each interval, and when poked.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use capx_controller::backoff::Backoff;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::reader::{Outcome, SourceReader};
use super::{Compile, Failure, FluxSource, Origin, Reading};
use crate::args::Args;
use crate::lock;
use crate::metrics::Metrics;

const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const MOST_INTERVALS: u32 = 16;

pub struct Follower<C: Compile> {
    /// Locked by the thread that fetches, which can outlive the term that started it.
    reader: Arc<Mutex<SourceReader<C>>>,
    flux: Option<FluxSource>,
    interval: Duration,
    poke: Arc<Notify>,
    metrics: Arc<Metrics>,
}

impl<C: Compile> Follower<C> {
    pub fn new(origin: Origin, compiler: C, args: &Args, poke: Arc<Notify>, metrics: Arc<Metrics>) -> Self {
        let flux = if let Origin::Flux { source, .. } = &origin { Some(source.clone()) } else { None };
        let reader = Arc::new(Mutex::new(SourceReader::new(origin, &args.path, compiler)));
        Self { reader, flux, interval: args.interval, poke, metrics }
    }

    /// Never ends. It sends only what the source names during this call: an earlier reading may be older than what
    /// another leader has delivered since.
    pub async fn follow(&self, client: &kube::Client, readings: watch::Sender<Reading<C::Output>>) {
        let Some(source) = &self.flux else { return self.poll(readings).await };
        let seen = Notify::new();
        let watching = source.reference.watch(client, |object| {
            if source.learn(object) {
                self.poke.notify_one();
            }
            seen.notify_one();
        });
        let polling = async {
            seen.notified().await;
            self.poll(readings).await;
        };
        tokio::join!(watching, polling);
    }

    async fn poll(&self, readings: watch::Sender<Reading<C::Output>>) {
        let longest = (self.interval * MOST_INTERVALS).min(LONGEST_PAUSE).max(self.interval);
        let backoff = Backoff::between(self.interval, longest);
        let (mut failures, mut is_poked) = (0, false);
        loop {
            let (reader, began) = (self.reader.clone(), Instant::now());
            let outcome = tokio::task::spawn_blocking(move || lock(&reader).read()).await;
            let outcome = outcome.unwrap_or_else(|error| Err(Failure { revision: None, message: error.to_string() }));
            // A broken commit is fixed by another, so only a fetch that fails slows the search down.
            let is_unreachable = outcome.as_ref().is_err_and(|failure| failure.revision.is_none());
            self.metrics.source_read(outcome.is_ok());
            let is_awaited = is_poked && outcome.is_ok();
            readings.send_if_modified(|reading| absorb(reading, outcome, began) || is_awaited);

            let pause = if is_unreachable { backoff.pause(failures) } else { self.interval };
            failures = if is_unreachable { failures.saturating_add(1) } else { 0 };
            is_poked = tokio::time::timeout(pause, self.poke.notified()).await.is_ok();
        }
    }
}

/// Gives whether `reading` changed.
fn absorb<T>(reading: &mut Reading<T>, outcome: Outcome<T>, began: Instant) -> bool {
    match outcome {
        Ok(good) => {
            let is_new = reading.good.as_ref().is_none_or(|known| !Arc::ptr_eq(&known.1, &good.1));
            (reading.good, reading.as_of) = (Some(good), Some(began));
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
