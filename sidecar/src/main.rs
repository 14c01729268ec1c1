//! capx-sidecar: follows a source, delivers it as ClusterRollouts, and runs the controller.

mod apply;
mod args;
mod cluster;
mod delivery;
mod flux;
mod http;
mod leader;
mod logging;
mod memory;
mod metrics;
mod notify;
mod observers;
mod persist;
mod publish;
mod record;
mod sidecar;
mod source;
mod watch_one;

use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use args::Args;

const COULD_NOT_RUN: u8 = 2;

fn main() -> ExitCode {
    memory::limit_arenas();
    let args = Args::parse();
    logging::start(args.log_format);
    match run(args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::from(COULD_NOT_RUN)
        }
    }
}

fn run(args: Args) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async { sidecar::run(args, stop_on_signal()?).await });
    // A fetch or a build may still be blocked, and neither writes to the cluster.
    runtime.shutdown_background();
    outcome
}

fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let signalled = stop.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
        signalled.cancel();
    });
    Ok(stop)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
