//! Edits of fields, in a form that can be compared from one cluster and one commit to the next.

use capx_manifest::Key;
use serde::{Deserialize, Serialize};

use super::value::diff::is_under;
use super::version::Minor;

/// The field that stands for a Cluster's set of pools.
pub const POOLS: &str = "pools";
pub const ROLLOUT_AFTER: &str = "rollout.after";
pub const VERSION: &str = "version";
/// The field that overlaps every other.
pub const ANY_FIELD: &str = "";

/// The name of the field at `path`, alike for a template, a machine group and a topology. A list is one field.
pub fn field_at(path: &str) -> String {
    const PLACES: [&str; 5] =
        ["spec.template.spec.", "spec.topology.controlPlane.", "spec.topology.workers.", "spec.topology.", "spec."];
    let path = PLACES.iter().find_map(|place| path.strip_prefix(place)).unwrap_or(path);
    let is_index = |(at, _): &(usize, &str)| path[at + 1..].starts_with(|it: char| it.is_ascii_digit());
    match &path[..path.match_indices('[').find(is_index).map_or(path.len(), |(at, _)| at)] {
        field if field.ends_with("After") && !field.contains('.') => ROLLOUT_AFTER.to_owned(),
        field => field.to_owned(),
    }
}

pub fn overlaps(left: &str, right: &str) -> bool {
    left == ANY_FIELD || right == ANY_FIELD || is_under(left, right) || is_under(right, left)
}

/// What Git wants in one field of a control plane, a pool, a bastion or a topology.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Edit {
    pub kind: String,
    pub name: String,
    pub field: String,
    /// A short hash.
    pub value: String,
}

/// An edit that a cluster of an earlier wave has not finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeerEdit {
    pub namespace: String,
    pub cluster: String,
    /// The minor of the upgrade that it came with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<Minor>,
    #[serde(flatten)]
    pub edit: Edit,
}

impl PeerEdit {
    pub fn rollout(&self) -> Key {
        super::rollout::key_for(&super::capi::cluster_key(&self.namespace, &self.cluster))
    }
}
