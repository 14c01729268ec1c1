//! All that capx knows of Cluster API, as pure functions: no I/O, no clock and no Kubernetes client.

pub mod change;
#[path = "check/mod.rs"]
pub mod checks;
pub mod forecast;
pub mod gate;
pub mod intent;
pub mod model;
pub mod observe;
pub mod output;
mod released;

#[doc(hidden)]
pub use released::*;
