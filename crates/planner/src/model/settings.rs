//! What the user tunes by flags.

use capx_manifest::Object;
use jiff::SignedDuration;

use super::bastions::Table;
use super::keys;
use super::kinds::Kinds;

#[derive(Clone, Debug)]
pub struct Settings {
    /// How long a rollout may make no progress, where its Cluster does not say.
    pub stall_after: SignedDuration,
    /// The provider tables, with the rows of `--config`.
    pub bastions: Table,
    /// Go ahead where capx would wait for `resume` at first sight.
    pub resume: bool,
    /// Delete pools that an `apply` of other paths made, and that these objects lack.
    pub prune: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { stall_after: SignedDuration::from_mins(30), bastions: Default::default(), resume: false, prune: false }
    }
}

impl Settings {
    pub(crate) fn kinds(&self) -> &Kinds {
        &self.bastions.kinds
    }

    pub fn stall_after_of(&self, cluster: &Object) -> SignedDuration {
        cluster.annotation(keys::STALL_AFTER).and_then(|text| text.parse().ok()).unwrap_or(self.stall_after)
    }
}
