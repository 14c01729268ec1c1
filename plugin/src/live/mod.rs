//! What the commands share that talk to a management cluster.

pub mod connection;
pub mod describe;
pub mod fleet;
pub mod guard;
mod identity;
pub mod revision;
pub mod scope;
pub mod sources;
pub mod subject;
pub mod suspension;
pub mod target;
pub mod text;

use crate::error::Result;
pub use connection::Connection;

/// Runs `work` on a runtime of its own, so that offline commands start none.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not outlast the command.
    runtime.shutdown_background();
    result
}
