//! From live objects to the state of a cluster.

pub mod bastion;
pub mod built;
pub mod cluster_state;
pub mod members;
pub mod progress;
pub mod rebalance;
pub mod snapshot;
pub mod trim;
