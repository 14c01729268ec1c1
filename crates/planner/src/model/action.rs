//! The writes that a plan leaves to its executor. Each holds the object that it was decided on, as its precondition.

use std::sync::Arc;

use capx_manifest::{Key, Object};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// A server-side apply; without `live`, a creation.
    Apply {
        manifest: Object,
        live: Option<Arc<Object>>,
    },
    /// A JSON merge patch, for fields that must outlast applies.
    Patch {
        live: Arc<Object>,
        patch: Value,
    },
    Delete {
        live: Arc<Object>,
    },
}

impl Action {
    pub fn basis(&self) -> Option<&Object> {
        match self {
            Self::Apply { live, .. } => live.as_deref(),
            Self::Patch { live, .. } | Self::Delete { live } => Some(live),
        }
    }

    /// The object that is written, in the API version to write it in.
    pub fn target(&self) -> &Object {
        match self {
            Self::Apply { manifest, .. } => manifest,
            Self::Patch { live, .. } | Self::Delete { live } => live,
        }
    }

    pub fn key(&self) -> Key {
        self.target().key()
    }
}
