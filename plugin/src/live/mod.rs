//! The commands that talk to a management cluster, and the one that prepares it.

mod adopt;
mod apply;
mod connection;
mod describe;
mod gc;
mod guard;
mod install;
mod rebalance;
mod recreate;
mod release;
mod scope;
mod status;
mod suspension;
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
    /// Stop capx's writes to a cluster, until `resume`
    ///
    /// It outlasts syncs and restarts. Cluster API carries on with what it has been given, unless --pause stops it.
    Suspend(suspension::Suspend),
    /// Show what a suspended or waiting cluster is about to do, and let it go ahead
    ///
    /// For a named cluster it also agrees to the replacements that capx found at first sight, or to creating anew a
    /// Cluster that has vanished. --all only lifts suspensions.
    Resume(suspension::Resume),
    /// Protect running clusters from being pruned, and report whether capx would roll anything
    ///
    /// Run it before Flux, Argo CD or Helm stops seeing the objects. Exits 1 when something would roll or be refused.
    Adopt(adopt::Adopt),
    /// Hand a cluster back to a plain engine, without rolling it
    ///
    /// Suspends the cluster, and prints its manifests with the names and versions that are live. Commit those, let
    /// the ClusterRollout go, then run it with --finish. Exits 1 in mid-rollout.
    Release(release::Release),
    /// Delete the copies of templates and classes that nothing refers to
    Gc(gc::Gc),
    /// Even out a control plane's zones by replacing the fewest of its oldest machines
    ///
    /// Exits 1 when the control plane is not healthy and idle, or cannot be evened out.
    Rebalance(rebalance::Rebalance),
    /// Replace something that no edit would
    #[command(subcommand)]
    Recreate(recreate::Recreate),
    /// Print the manifests that install the sidecar, in namespace capx-system or that of -n
    Install(install::Install),
}

pub fn run(command: Command, connection: &Connection, ui: &Ui) -> Result<Outcome> {
    block_on(async {
        let management = connection.connect();
        match command {
            Command::Status(command) => command.run(management.await?, ui).await,
            Command::Apply(command) => command.run(management.await?, ui).await,
            Command::Suspend(command) => command.run(management.await?, ui).await,
            Command::Resume(command) => command.run(management.await?, ui).await,
            Command::Adopt(command) => command.run(management.await?, ui).await,
            Command::Release(command) => command.run(management.await?, ui).await,
            Command::Gc(command) => command.run(management.await?, ui).await,
            Command::Rebalance(command) => command.run(management.await?, ui).await,
            Command::Recreate(command) => command.run(management.await?, ui).await,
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
