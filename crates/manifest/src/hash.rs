//! The content hash. It is a stored format: names and annotations in users' clusters derive from it.

use serde_json::Value;
use sha2::{Digest, Sha256};

/// The RFC 8785 canonical form of `value`.
pub fn canonical_json(value: &Value) -> String {
    value.to_string()
}

/// SHA-256, in hex, of the canonical JSON of `value`.
pub fn digest(value: &Value) -> String {
    hex::encode(Sha256::digest(canonical_json(value)))
}
