//! What is wrong with manifests, or will not do what it seems to, found without a cluster.

mod hashing;
mod images;
mod layout;
mod patches;
mod references;
mod settings;
mod sizes;

use capx_manifest::Document;
use rayon::prelude::*;
use serde_json::Value;

pub(crate) use hashing::{MOVE_TO_SECRET, is_script};
pub use layout::Layout;

use crate::bundle::BundleOptions;
use crate::finding::{Finding, Severity};
use crate::rollout::Rollout;
use crate::validate;
use crate::value::diff::child_path;

pub(crate) const WORKER_LISTS: [&str; 2] = ["machineDeployments", "machinePools"];

/// Errors and warnings, by file and line. `namespace` is that of objects that state none.
pub fn check(documents: &[Document], namespace: &str) -> Vec<Finding> {
    let layout = Layout::of(documents.iter().collect(), namespace);
    let checks =
        [refusals, hashing::check, images::check, patches::check, references::check, settings::check, sizes::check];
    let mut findings: Vec<Finding> = checks.iter().flat_map(|check| check(&layout)).collect();
    for group in &layout.parts.groups {
        let members = layout.pick(&group.members);
        findings.extend(validate::size(&BundleOptions::default().rollout(&members, None), members[0]));
    }
    sorted(findings)
}

/// The errors that stop `render`: those of [`check`], and content whose hash would not stand for what is applied.
pub fn before_render(documents: &[Document], namespace: &str) -> Vec<Finding> {
    let layout = Layout::of(documents.iter().collect(), namespace);
    let unhashable = hashing::check(&layout).into_iter().map(|it| Finding { severity: Severity::Error, ..it });
    sorted(refusals(&layout).into_iter().filter(Finding::is_error).chain(unhashable).collect())
}

/// [`validate::size`] for rollouts that were made from `documents`.
pub fn oversized(rollouts: &[Rollout], documents: &[Document]) -> Vec<Finding> {
    let check = |rollout: &Rollout| {
        let subject = rollout.subject()?;
        validate::size(rollout, &subject.clone().into())?;
        validate::size(rollout, documents.iter().find(|document| document.object.key() == subject.key())?)
    };
    rollouts.iter().filter_map(check).collect()
}

fn refusals(layout: &Layout<'_>) -> Vec<Finding> {
    let loose = layout.pick(&layout.parts.pass_through);
    let mut findings = validate::duplicates(&loose, layout.namespace);
    findings.extend(loose.into_iter().filter_map(validate::numeric_version));
    findings.par_extend(layout.parts.groups.par_iter().flat_map_iter(|group| layout.validate(group)));
    findings
}

fn sorted(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_cached_key(|it| (it.file.clone(), it.line, it.code, it.object.clone(), it.message.clone()));
    findings.dedup();
    findings
}

/// Every string under `value`, with its path.
pub(crate) fn strings<'a>(path: &str, value: &'a Value) -> Vec<(String, &'a str)> {
    match value {
        Value::String(text) => vec![(path.to_owned(), text)],
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(index, item)| strings(&format!("{path}[{index}]"), item)).collect()
        }
        Value::Object(map) => map.iter().flat_map(|(key, child)| strings(&child_path(path, key), child)).collect(),
        _ => Vec::new(),
    }
}
