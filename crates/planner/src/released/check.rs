use capx_manifest::Document;

use super::converted;
use super::finding::{self, Finding};
use super::partition::Group;
use super::rollout::Rollout;
pub use crate::intent::layout::Layout;
use crate::intent::validate;

impl Layout<'_> {
    #[doc(hidden)]
    pub fn validate(&self, group: &Group) -> Vec<Finding> {
        finding::known(validate::members(&self.pick(&group.members), &self.key(group.subject).namespace))
    }
}

pub fn check(documents: &[Document], namespace: &str) -> Vec<Finding> {
    finding::known(crate::checks::check(documents.iter().collect(), namespace, &Default::default(), &[]))
}

pub fn before_render(documents: &[Document], namespace: &str) -> Vec<Finding> {
    finding::known(crate::checks::before_render(documents, namespace))
}

pub fn oversized(rollouts: &[Rollout], documents: &[Document]) -> Vec<Finding> {
    finding::known(validate::oversized(&converted(rollouts), documents))
}
