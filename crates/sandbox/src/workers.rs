//! Working through a fleet with a bounded number of requests in flight.

use std::sync::Mutex;
use std::{panic, thread};

use anyhow::Result;

/// As many as the client keeps connections for.
const WORKERS: usize = 8;

/// Calls `work` on each item, on several threads. No item is begun after a failure.
pub fn side_by_side<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> Result<()> + Sync) -> Result<()> {
    let pending = Mutex::new(Vec::from_iter(items).into_iter());
    let pending = || pending.lock().expect("no holder panics");
    let drain = || {
        let outcome = std::iter::from_fn(|| pending().next()).try_for_each(&work);
        outcome.inspect_err(|_| *pending() = Default::default())
    };
    thread::scope(|scope| {
        let workers = [(); WORKERS].map(|()| scope.spawn(drain));
        workers.into_iter().try_for_each(|worker| worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}
