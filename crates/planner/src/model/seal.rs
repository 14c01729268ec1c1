//! Telling what a sidecar did to a ClusterRollout from what someone did by hand. A seal prevents accidents only.

use std::collections::BTreeSet;

use capx_manifest::{Object, digest};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{keys, protect};

/// The value of [`keys::SEAL`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Seal {
    /// The [`content_hash`] of the rollout as it was written.
    pub hash: String,
    /// A hash of where the sidecar reads: its repository and ref.
    pub origin: String,
    /// The files that hold the Cluster, its pools and its health checks.
    pub files: BTreeSet<String>,
}

impl Seal {
    pub fn new(hash: String, origin: String, files: BTreeSet<String>) -> Self {
        Self { hash, origin, files }
    }

    /// One that cannot be read matches no content.
    pub fn of(stored: &Object) -> Option<Self> {
        Some(serde_json::from_str(stored.annotation(keys::SEAL)?).unwrap_or_default())
    }

    pub fn put(&self, stored: &mut Object) {
        stored.set_annotation(keys::SEAL, json!(self).to_string());
    }
}

/// Stands for all that a source says in a ClusterRollout.
pub fn content_hash(stored: &Object) -> String {
    let parts = [json!(digest(&stored.0["spec"])), json!(stored.annotation(keys::SUSPECTS))];
    digest(&parts.into_iter().chain(stored.annotation(keys::UPGRADE_PATH).map(Into::into)).collect())[..32].to_owned()
}

/// Who stands behind a stored ClusterRollout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provenance {
    /// An engine or a person applies it, and whatever it holds is meant.
    #[default]
    Applied,
    /// It is as its sidecar wrote it.
    Sealed,
    /// It is not as its sidecar wrote it, and will be restored.
    EditedByHand,
    /// Its sidecar deletes it, because its Cluster left the source.
    LeftSource,
}

impl Provenance {
    pub fn of(stored: &Object) -> Self {
        // An engine that has taken over from a sidecar leaves the old seal in place.
        match Seal::of(stored).filter(|_| !protect::is_tracked(stored)) {
            None => Self::Applied,
            Some(seal) if seal.hash != content_hash(stored) => Self::EditedByHand,
            Some(_) if stored.annotation(keys::LEFT_SOURCE).is_some() => Self::LeftSource,
            Some(_) => Self::Sealed,
        }
    }

    /// Whether the rollout's deletion says that its Cluster has left Git.
    pub fn means_its_deletion(self) -> bool {
        matches!(self, Self::Applied | Self::LeftSource)
    }
}
