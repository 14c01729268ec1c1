//! Polling with a deadline.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

/// Long enough for a server to start on two busy cores.
pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(240);

/// Calls `probe` until it gives a value or an error, less often as time passes.
pub fn wait_for<T>(what: &str, timeout: Duration, mut probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = probe()? {
            return Ok(value);
        }
        if start.elapsed() > timeout {
            bail!("timed out after {timeout:?} waiting for {what}");
        }
        sleep((start.elapsed() / 5).clamp(Duration::from_millis(50), Duration::from_secs(1)));
    }
}
