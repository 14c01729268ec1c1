//! What is wrong with manifests, or will not do what it seems to, found without a cluster.

mod admission;
mod hashing;
mod images;
mod patches;
mod references;
mod settings;
mod sizes;

use std::collections::HashSet;

use capx_manifest::{Document, DocumentRef};
use rayon::prelude::*;

use crate::intent::grouping::BundleOptions;
use crate::intent::layout::Layout;
use crate::intent::render::{Edits, Rendering};
use crate::intent::validate;
use crate::model::finding::{Code, Finding, Severity};
use crate::model::settings::Settings;
use admission::Admission;

/// What one look at a group, or at an object that none holds, has found.
#[derive(Default)]
struct Seen {
    findings: Vec<Finding>,
    invalid: Vec<Finding>,
    unhashable: Vec<(usize, Finding)>,
    /// The positions of the objects that it refers to.
    mentioned: Vec<usize>,
}

impl Seen {
    fn look_at(&mut self, layout: &Layout<'_>, position: usize, document: &Document) {
        self.findings.extend(references::dangling(layout, document, &mut self.mentioned));
        self.findings.extend(settings::check(document).chain(sizes::check(layout, document)));
        self.unhashable.extend(hashing::suspects(position, document));
    }

    fn and(mut self, other: Self) -> Self {
        self.findings.extend(other.findings);
        self.invalid.extend(other.invalid);
        self.unhashable.extend(other.unhashable);
        self.mentioned.extend(other.mentioned);
        self
    }
}

/// Errors and warnings, by file and line. `namespace` is that of objects that state none.
///
/// `crds` are those to validate against, beside any among the documents.
pub fn check<'a>(
    documents: impl IntoIterator<Item: Into<DocumentRef<'a>>>,
    namespace: &'a str,
    settings: &Settings,
    crds: &[Document],
) -> Vec<Finding> {
    let layout = Layout::of(documents, namespace);
    let admission = Admission::new(&layout, settings.kinds(), crds);
    let in_group = |mut seen: Seen, group: usize| {
        let members = layout.members(group);
        members.iter().for_each(|(position, document)| seen.look_at(&layout, position, document));
        let rollout = BundleOptions::default().rollout_of(&Vec::from_iter(members.iter().map(|it| it.1)), None);
        seen.findings.extend(members.findings().into_iter().chain(validate::size(&rollout, members.subject())));
        seen.findings.extend(images::check(&members));
        seen.invalid.extend(admission.of_group(&members));
        seen
    };
    let in_loose = |mut seen: Seen, position: &usize| {
        let document = layout.documents[*position].unpack();
        seen.look_at(&layout, *position, &document);
        seen.findings.extend(validate::numeric_version(&document));
        seen.invalid.extend(admission.of_document(&document, None));
        seen
    };
    let groups = layout.groups().into_par_iter().fold(Seen::default, in_group);
    let loose = layout.parts.pass_through.par_iter().fold(Seen::default, in_loose);
    let Seen { mut findings, mut invalid, unhashable, mentioned } =
        groups.chain(loose).reduce(Seen::default, Seen::and);
    findings.extend(layout.loose_duplicates().into_iter().chain(hashing::of_hashed(&layout, unhashable)));
    findings.extend(layout.namesakes());
    findings.extend(patches::check(&layout).into_iter().chain(references::strays(&layout, &mentioned)));

    let slips = layout.slips();
    // Where an earlier check objects to the same line, it knows more.
    let told: HashSet<_> =
        findings.iter().chain(&slips).filter(|it| it.is_error()).map(|it| (&it.file, it.line)).collect();
    invalid.retain(|it| !told.contains(&(&it.file, it.line)));
    findings.extend(invalid);
    // A slip explains why its object has no Cluster.
    findings.retain(|it| it.code != Code::NoCluster || slips.iter().all(|slip| slip.object != it.object));
    findings.extend(slips);
    sorted(findings)
}

/// Fails for the errors of [`check`], and for content whose hash would not stand for what is applied.
pub fn checked_rendering<'a>(
    documents: impl IntoIterator<Item: Into<DocumentRef<'a>>>,
    namespace: &'a str,
) -> Result<Rendering<'a>, Vec<Finding>> {
    let layout = Layout::of(documents, namespace);
    let in_group = |group: usize| {
        let members = layout.members(group);
        let unhashable = members.iter().flat_map(|(position, it)| hashing::suspects(position, it)).collect();
        (Edits::of(&members), Seen { findings: members.findings(), unhashable, ..Seen::default() })
    };
    let in_loose = |position: &usize| {
        let document = layout.documents[*position].unpack();
        let findings = Vec::from_iter(validate::numeric_version(&document));
        Seen { findings, unhashable: hashing::suspects(*position, &document), ..Seen::default() }
    };
    let (edits, seen): (Vec<Edits>, Vec<Seen>) = layout.groups().into_par_iter().map(in_group).unzip();
    let loose = layout.parts.pass_through.par_iter().map(in_loose);
    let Seen { findings, unhashable, .. } = seen.into_par_iter().chain(loose).reduce(Seen::default, Seen::and);
    let unhashable = hashing::of_hashed(&layout, unhashable).map(|it| Finding { severity: Severity::Error, ..it });
    let errors = findings.into_iter().chain(layout.loose_duplicates()).filter(Finding::is_error).chain(unhashable);
    match sorted(errors.collect()) {
        errors if errors.is_empty() => Ok(Rendering::new(layout, edits)),
        errors => Err(errors),
    }
}

fn sorted(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_cached_key(|it| (it.file.clone(), it.line, it.code, it.object.clone(), it.message.clone()));
    findings.dedup();
    findings
}
