//! Waiting for an outcome.

use std::time::Duration;

/// Enough for any one step while the whole suite shares two cores. It bounds a failure; it measures nothing.
pub const PATIENCE: Duration = Duration::from_secs(420);

/// What a probe may return: `true`, `Some` and `Ok` end the wait.
pub trait Outcome {
    type Value;

    /// The value, or what was seen in its place.
    fn settle(self) -> Result<Self::Value, String>;
}

impl Outcome for bool {
    type Value = ();

    fn settle(self) -> Result<(), String> {
        self.then_some(()).ok_or_else(|| "false".into())
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;

    fn settle(self) -> Result<T, String> {
        self.ok_or_else(|| "nothing".into())
    }
}

impl<T, E: std::fmt::Display> Outcome for Result<T, E> {
    type Value = T;

    fn settle(self) -> Result<T, String> {
        self.map_err(|error| format!("{error:#}"))
    }
}

/// Polls `probe` until it succeeds and gives its value, or panics with the last thing that it saw.
#[track_caller]
pub fn eventually<O: Outcome>(what: &str, timeout: Duration, mut probe: impl FnMut() -> O) -> O::Value {
    let mut last = String::new();
    match capx_sandbox::wait_for(what, timeout, || Ok(probe().settle().map_err(|seen| last = seen).ok())) {
        Ok(value) => value,
        Err(error) => panic!("{error}; last saw: {last}"),
    }
}
