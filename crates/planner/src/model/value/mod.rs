//! Comparing and merging the JSON of objects.

pub mod arguments;
pub mod diff;
pub mod fields;
pub mod meaning;
pub(crate) mod strings;
pub mod takeover;
