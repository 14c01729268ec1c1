//! The shell around the planner: watch, observe, execute and report. Both binaries run it.
//!
//! [`Controller`] follows ClusterRollouts, or in-process ones for `apply`. [`Reader`] answers one question.

pub mod api;
mod cache;
mod catalog;
mod collector;
mod engine;
mod error;
pub mod execute;
pub mod pass_through;
mod reader;
pub mod source_record;
pub mod status;
mod trials;

pub use api::Api;
pub use catalog::{Catalog, Resource};
pub use collector::collect;
pub use engine::{Controller, Observer, Options};
pub use error::Error;
pub use reader::{Previews, Reader};

/// The CustomResourceDefinitions, as YAML documents.
pub const CRDS: [&str; 2] = [include_str!("../crds/clusterrollouts.yaml"), include_str!("../crds/rolloutsources.yaml")];
