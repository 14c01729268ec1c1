//! All that capx knows of Cluster API, as pure functions: no I/O, no clock and no Kubernetes client.
//!
//! [`intent::bundle::bundle`] sorts manifests into rollouts, and [`plan()`] compares one with what is observed. Each module
//! imports only from those before it in this list: model, intent, observe, change, gate, verify, output, plan, and then
//! predict and request, which run the pipeline for commands. check reads intent alone.

pub mod gate;
pub mod intent;
pub mod model;
pub mod observe;
pub mod output;
pub mod predict;
pub mod request;

mod change;
// Release 0.1.0 has public modules named `check` and `plan`.
#[path = "check/mod.rs"]
mod checks;
#[path = "plan.rs"]
mod pipeline;
mod released;
mod verify;

pub use change::protection::engine_objects;
pub use checks::{check, checked_rendering};
pub use pipeline::{Context, plan};
#[doc(hidden)]
pub use released::*;

// It compares the desired state too, which is private.
#[cfg(test)]
#[path = "../tests/oracle/differential.rs"]
mod oracle;
