//! The public items of release 0.1.0, at their old paths. Nothing else in the crate uses them.
//!
//! A type that has not grown is only named again. One that has is kept here as it was, and converted.

pub mod bastion;
pub mod bundle;
pub mod check;
pub mod cluster;
pub mod finding;
pub mod fleet;
pub mod plan;
pub mod providers;
pub mod report;
pub mod rollout;
mod step;

pub use crate::intent::{partition, render};
pub use crate::model::{capi, copies, protect, refs, selector, variables, version};
pub use crate::observe::{snapshot, trim};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The same JSON as another type; `None` for a value that the other lacks.
fn recast<T: DeserializeOwned>(value: &impl Serialize) -> Option<T> {
    serde_json::from_value(serde_json::to_value(value).ok()?).ok()
}

fn converted<A: Into<B>, B>(items: impl IntoIterator<Item = A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

pub mod collect {
    pub use crate::change::collect::unused_copies;
}

pub mod forecast {
    use jiff::Timestamp;

    use super::converted;
    use super::observed::Observed;
    use super::plan::{Plan, Settings};
    use super::rollout::Rollout;
    use super::snapshot::Snapshot;
    use crate::predict;

    pub fn settle(base: &[Rollout], settings: &Settings, now: Timestamp) -> Snapshot {
        predict::settle(&converted(base), settings, now)
    }

    pub fn forecast(rollouts: &[Rollout], observed: &dyn Observed, settings: &Settings, now: Timestamp) -> Vec<Plan> {
        converted(predict::forecast(&converted(rollouts), observed, settings, now))
    }
}

pub mod keys {
    pub use crate::model::keys::*;

    pub const BOOKKEEPING: [&str; 12] = *crate::model::keys::BOOKKEEPING.first_chunk().unwrap();
}

pub mod observed {
    pub use crate::model::observed::{DryRun as Trial, Observed, Preview, Selector};
}

pub mod validate {
    use capx_manifest::Document;

    use super::finding::{self, Finding};
    use super::rollout::Rollout;
    use crate::intent::validate as current;
    pub use current::uses_kubeadm;

    pub fn members(members: &[&Document], namespace: &str) -> Vec<Finding> {
        finding::known(current::members(members, namespace))
    }

    pub fn rollout(rollout: &Rollout) -> Vec<Finding> {
        finding::known(current::rollout(&rollout.into()))
    }

    pub fn size(rollout: &Rollout, subject: &Document) -> Option<Finding> {
        finding::known(current::size(&rollout.into(), subject)).pop()
    }

    pub fn duplicates(documents: &[&Document], namespace: &str) -> Vec<Finding> {
        finding::known(current::duplicates(documents, namespace))
    }

    pub fn numeric_version(document: &Document) -> Option<Finding> {
        finding::known(current::numeric_version(document)).pop()
    }
}

pub mod value {
    pub use crate::model::value::{arguments, fields, meaning, takeover};

    pub mod diff {
        pub use crate::model::value::diff::{FieldChange as Change, HIDDEN, child_path, diff, scrub, shorten, within};
    }
}

pub mod wrap {
    use capx_manifest::{Document, Object};

    use super::converted;
    use super::finding::{self, Finding};
    use super::rollout::Rollout;
    pub use crate::intent::wrap::WrapOptions;

    #[derive(Clone, Debug, Default)]
    pub struct Wrapped {
        pub objects: Vec<Object>,
        pub rollouts: Vec<Rollout>,
        pub findings: Vec<Finding>,
    }

    pub fn wrap(documents: &[Document], options: &WrapOptions<'_>) -> Result<Wrapped, Vec<Finding>> {
        let it = crate::intent::wrap::wrap(documents, options).map_err(finding::known)?;
        Ok(Wrapped { objects: it.objects, rollouts: converted(it.rollouts), findings: finding::known(it.findings) })
    }
}
