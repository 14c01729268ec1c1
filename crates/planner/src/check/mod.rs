//! What is wrong with manifests, or will not do what it seems to, found without a cluster.

mod admission;
mod hashing;
mod images;
mod patches;
mod references;
mod settings;
mod sizes;

use std::collections::HashSet;

use capx_manifest::Document;
use rayon::prelude::*;

use crate::intent::grouping::BundleOptions;
use crate::intent::layout::Layout;
use crate::intent::validate;
use crate::model::finding::{Code, Finding, Severity};
use crate::model::settings::Settings;

/// Errors and warnings, by file and line. `namespace` is that of objects that state none.
///
/// `crds` are those to validate against, beside any among the documents.
pub fn check(documents: Vec<&Document>, namespace: &str, settings: &Settings, crds: &[Document]) -> Vec<Finding> {
    let layout = Layout::of(documents, namespace);
    let checks =
        [refusals, hashing::check, images::check, patches::check, references::check, settings::check, sizes::check];
    let mut findings: Vec<Finding> = checks.iter().flat_map(|check| check(&layout)).collect();
    for group in &layout.parts.groups {
        let members = layout.pick(&group.members);
        findings.extend(validate::size(&BundleOptions::default().rollout_of(&members, None), members[0]));
    }
    let slips = layout.slips();
    // Where an earlier check objects to the same line, it knows more.
    let mut invalid = admission::check(&layout, settings.kinds(), crds);
    let told: HashSet<_> =
        findings.iter().chain(&slips).filter(|it| it.is_error()).map(|it| (&it.file, it.line)).collect();
    invalid.retain(|it| !told.contains(&(&it.file, it.line)));
    findings.extend(invalid);
    // A slip explains why its object has no Cluster.
    findings.retain(|it| it.code != Code::NoCluster || slips.iter().all(|slip| slip.object != it.object));
    findings.extend(slips);
    sorted(findings)
}

/// The errors that stop `render`: those of [`check`], and content whose hash would not stand for what is applied.
pub fn before_render(documents: &[Document], namespace: &str) -> Vec<Finding> {
    let layout = Layout::of(documents.iter().collect(), namespace);
    let unhashable = hashing::check(&layout).into_iter().map(|it| Finding { severity: Severity::Error, ..it });
    sorted(refusals(&layout).into_iter().filter(Finding::is_error).chain(unhashable).collect())
}

fn refusals(layout: &Layout<'_>) -> Vec<Finding> {
    let loose = layout.pick(&layout.parts.pass_through);
    let mut findings = validate::duplicates(&loose, layout.namespace);
    findings.extend(loose.into_iter().filter_map(validate::numeric_version));
    findings.par_extend((0..layout.parts.groups.len()).into_par_iter().flat_map_iter(|group| layout.findings(group)));
    findings
}

fn sorted(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_cached_key(|it| (it.file.clone(), it.line, it.code, it.object.clone(), it.message.clone()));
    findings.dedup();
    findings
}
