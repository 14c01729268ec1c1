//! Pauses that double with each failure.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// For a watch or a request that all else waits on.
    pub const SERVER: Self = Self { first: Duration::from_millis(250), longest: Duration::from_secs(10) };
    /// For a single object that the server will not take.
    pub const OBJECT: Self = Self { first: Duration::from_millis(500), longest: Duration::from_secs(60) };

    /// `failures` counts those before this one.
    pub fn pause(self, failures: u32) -> Duration {
        self.first.saturating_mul(2u32.saturating_pow(failures)).min(self.longest)
    }
}

/// Repeats `attempt` until it succeeds, and logs each failure.
pub async fn persist<T, F: Future<Output = Result<T, impl std::fmt::Display>>>(mut attempt: impl FnMut() -> F) -> T {
    let mut failures = 0;
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(error) => tracing::error!("{error}"),
        }
        tokio::time::sleep(Backoff::SERVER.pause(failures)).await;
        failures = failures.saturating_add(1);
    }
}
