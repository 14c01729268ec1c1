use capx_manifest::Document;

use super::converted;
use super::finding::{self, Finding};
use super::rollout::Rollout;
use crate::intent::bundle as current;
pub use crate::intent::grouping::BundleOptions;

#[derive(Clone, Debug, Default)]
pub struct Bundle {
    pub rollouts: Vec<Rollout>,
    pub pass_through: Vec<Document>,
    pub unselected: Vec<Document>,
    pub findings: Vec<Finding>,
}

impl BundleOptions<'_> {
    #[doc(hidden)]
    pub fn rollout(&self, members: &[&Document], class: Option<&Rollout>) -> Rollout {
        self.rollout_of(members, class.and_then(|class| class.spec.class_hash.clone())).into()
    }
}

pub fn bundle(documents: &[Document], options: &BundleOptions<'_>) -> Bundle {
    let current::Bundle { rollouts, pass_through, unselected, findings, .. } = current::bundle(documents, options);
    Bundle { rollouts: converted(rollouts), pass_through, unselected, findings: finding::known(findings) }
}

pub fn stamp_waves(rollouts: &mut [Rollout]) {
    let mut stamped = converted(&*rollouts);
    current::stamp_waves(&mut stamped);
    rollouts.iter_mut().zip(stamped).for_each(|(rollout, stamped)| *rollout = stamped.into());
}
