//! One module for each command.

pub mod adopt;
pub mod apply;
pub mod approve;
pub mod check;
pub mod completion;
pub mod gc;
pub mod history;
pub mod install;
pub mod plan;
pub mod rebalance;
pub mod recreate;
pub mod release;
pub mod render;
pub mod resume;
pub mod status;
pub mod suspend;
pub mod wrap;
