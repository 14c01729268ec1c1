//! Pauses that double with each failure.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// By then every pause has reached its longest.
const MOST_DOUBLINGS: u32 = 32;

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Backoff(ExponentialBuilder);

impl Backoff {
    /// For a watch or a request that all else waits on.
    pub const SERVER: Self = Self::between(Duration::from_millis(250), Duration::from_secs(10));
    /// For a single object that the server will not take.
    pub const OBJECT: Self = Self::between(Duration::from_millis(500), Duration::from_secs(60));

    pub const fn between(first: Duration, longest: Duration) -> Self {
        Self(ExponentialBuilder::new().with_min_delay(first).with_max_delay(longest).without_max_times())
    }

    /// `failures` counts those before this one.
    pub fn pause(self, failures: u32) -> Duration {
        self.0.build().nth(failures.min(MOST_DOUBLINGS) as usize).unwrap_or_default()
    }
}
