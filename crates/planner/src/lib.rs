//! All that capx knows of Cluster API, as pure functions: no I/O, no clock and no Kubernetes client.
//!
//! [`bundle::bundle`] sorts manifests into rollouts, and [`plan::plan`] compares one with what is observed.

pub mod bastion;
pub mod bundle;
pub mod capi;
pub mod check;
pub mod cluster;
pub mod collect;
pub mod copies;
pub mod finding;
pub mod fleet;
pub mod forecast;
pub mod keys;
pub mod observed;
pub mod partition;
pub mod plan;
pub mod protect;
pub mod providers;
pub mod refs;
pub mod render;
pub mod report;
pub mod rollout;
pub mod selector;
pub mod snapshot;
pub mod trim;
pub mod validate;
pub mod value;
pub mod variables;
pub mod version;
pub mod wrap;
