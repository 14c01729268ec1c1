//! The commands that talk to a management cluster, and the one that prepares it.

mod apply;
mod connection;
mod describe;
mod install;
mod scope;
mod status;
mod text;

use clap::Subcommand;

use crate::error::{Outcome, Result};
use crate::ui::Ui;
pub use connection::Connection;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show what is rolling, what waits and why, and what has drifted
    ///
    /// It only reads, and works on clusters that capx does not manage. Exits 1 when a cluster is not Ready, or a
    /// source cannot be synced.
    Status(status::Status),
    /// Roll out manifests until what runs matches them; needs nothing installed
    ///
    /// It can be interrupted at any point and run again. Exits 1 when something is refused, stalls or is left waiting.
    Apply(apply::Apply),
    /// Print the manifests that install the sidecar, in namespace capx-system or that of -n
    Install(install::Install),
}

pub fn run(command: Command, connection: &Connection, ui: &Ui) -> Result<Outcome> {
    block_on(async {
        let management = connection.connect();
        match command {
            Command::Status(command) => command.run(management.await?, ui).await,
            Command::Apply(command) => command.run(management.await?, ui).await,
            Command::Install(command) => command.run(connection.namespace.as_deref(), ui),
        }
    })
}

/// Runs `work` on a runtime of its own, so that offline commands start none.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not outlast the command.
    runtime.shutdown_background();
    result
}
