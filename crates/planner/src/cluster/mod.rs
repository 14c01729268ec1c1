//! Reading a running cluster, whether or not capx manages it.

pub mod built;
pub mod holder;
pub mod members;
pub mod placement;
pub mod progress;
pub mod rebalance;
pub mod survey;
