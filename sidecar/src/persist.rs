//! Requests that all else waits on.

use capx_controller::backoff::Backoff;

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
