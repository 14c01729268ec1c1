//! Comparing and merging the JSON of objects.

mod alignment;
pub mod arguments;
pub mod diff;
mod embedded;
pub mod fields;
pub mod meaning;
pub(crate) mod strings;
pub mod takeover;
