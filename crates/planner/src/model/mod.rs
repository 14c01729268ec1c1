//! The vocabulary that every stage shares: names, versions, references, the provider tables and JSON comparison.

pub mod action;
pub mod bastions;
pub mod capi;
pub mod copies;
pub mod finding;
pub mod keys;
pub mod machine_group;
pub mod manifest;
pub mod notice;
pub mod observed;
pub mod placement;
pub mod protect;
pub mod providers;
pub mod refs;
pub mod rollout;
pub mod selector;
pub mod settings;
pub mod state;
pub mod step;
pub mod text;
pub mod value;
pub mod variables;
pub mod version;
