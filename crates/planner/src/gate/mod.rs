//! When something disruptive may start.

pub mod fleet;
