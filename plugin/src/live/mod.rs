//! The commands that talk to a management cluster.

mod connection;

use clap::Subcommand;

use crate::error::{Outcome, Result};
use crate::ui::Ui;
pub use connection::Connection;

#[derive(Debug, Subcommand)]
pub enum Command {}

pub fn run(command: Command, _connection: &Connection, _ui: &Ui) -> Result<Outcome> {
    match command {}
}

/// Runs `work` on a runtime of its own, so that offline commands start none.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not outlast the command.
    runtime.shutdown_background();
    result
}
