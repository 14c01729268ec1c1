//! The shell around the planner: watch, observe, execute and report. Both binaries run it.
//!
//! [`engine::Controller`] follows ClusterRollouts, or in-process ones for `apply`. [`Reader`] answers one question.

pub mod api;
pub mod backoff;
mod cache;
mod catalog;
mod collector;
pub mod delivery;
mod dry_runs;
pub mod engine;
mod error;
pub mod executor;
pub mod heartbeat;
pub mod history;
pub mod pass_through;
mod reader;
mod released;
pub mod rollout_status;
pub mod source_record;
pub mod summary;

pub use api::{Api, Filter};
pub use catalog::{Catalog, Resource};
pub use collector::collect;
pub use error::Error;
pub use reader::{Previews, Reader};
#[doc(hidden)]
pub use released::*;

/// The CustomResourceDefinitions, as YAML documents.
pub const CRDS: [&str; 2] = [include_str!("../crds/clusterrollouts.yaml"), include_str!("../crds/rolloutsources.yaml")];
