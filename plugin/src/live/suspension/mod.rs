//! A suspension: the brake in an incident.

pub mod mark;
pub mod target;
