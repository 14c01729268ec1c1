//! From Git's objects to what is wanted.

pub mod bundle;
pub mod layout;
pub mod partition;
pub mod render;
pub mod validate;
pub mod wrap;
