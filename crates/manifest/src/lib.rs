//! Kubernetes manifests: reading, writing, identity and the canonical hash.

mod document;
mod hash;
mod object;

pub use document::{Document, Origin};
pub use hash::{canonical_json, digest};
pub use object::{Key, Object};
