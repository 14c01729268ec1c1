//! Upgrades that skip a minor between the base and the head, and have a commit for each minor between.

use std::collections::BTreeMap;

use capx_manifest::{Document, DocumentRef, Key, Object};

use super::against_base;
use super::report::{Options, bundle_options, with_class};
use crate::intent::layout::Layout;
use crate::intent::upgrade_path::{self, Committed, Found, Search};
use crate::model::finding::Finding;
use crate::model::notice::{NoticeKind, RefusalKind};
use crate::model::wait::Wait;
use crate::output::{Entry, Fate, Located, Report};

/// Each cluster as the base has it, with the search for its stops.
pub struct QueuedUpgrades(BTreeMap<Key, (Committed, Search)>);

impl QueuedUpgrades {
    /// For the clusters that `report` refuses for a skipped minor. An engine that applies one knows no history.
    pub fn of(report: &Report, [base, head]: [Vec<DocumentRef<'_>>; 2], newest: &str, options: &Options<'_>) -> Self {
        let is_queued = |entry: &&Entry| {
            entry.unit.as_ref().is_none_or(|unit| unit.object.is_none())
                && entry.refusals.iter().any(|refusal| refusal.kind == RefusalKind::SkippedMinor)
        };
        let [base, head] = [base, head].map(|documents| Layout::of(documents, options.namespace));
        let search = |entry: &Entry| {
            let (Found::Valid(old), Found::Valid(new)) = (find(&base, &entry.key, None), find(&head, &entry.key, None))
            else {
                return None;
            };
            let search = Search::new(*new, &old.rollout, old.rollout.minor()?, newest)?;
            Some((entry.key.clone(), (*old, search)))
        };
        Self(report.clusters.iter().filter(is_queued).filter_map(search).collect())
    }

    pub fn wants(&self, commit: &str) -> bool {
        self.0.values().any(|(_, search)| search.wants(commit))
    }

    /// `documents` is `None` for a commit that cannot be read.
    pub fn visit(
        &mut self,
        commit: &str,
        parents: &[String],
        documents: Option<Vec<DocumentRef<'_>>>,
        options: &Options<'_>,
    ) {
        let layout = documents.map(|documents| Layout::of(documents, options.namespace));
        for (key, (_, search)) in self.0.iter_mut().filter(|(_, (_, search))| search.wants(commit)) {
            search.visit(commit, parents, layout.as_ref().map_or(Found::Broken, |it| find(it, key, Some(commit))));
        }
    }

    /// Puts the steps of each commit in place of the refusal.
    pub fn counted_in(mut self, mut report: Report, options: &Options<'_>) -> Report {
        for entry in &mut report.clusters {
            if let Some((base, path)) =
                self.0.remove(&entry.key).and_then(|(base, search)| Some((base, search.finish()?)))
            {
                follow(entry, &base, &path, options);
            }
        }
        report.finish(options.secrets)
    }
}

fn find(layout: &Layout<'_>, cluster: &Key, revision: Option<&str>) -> Found {
    let Some(group) = (0..layout.parts.groups.len()).find(|group| layout.subject(*group) == cluster) else {
        return Found::Absent;
    };
    let mut own = layout.rollouts(with_class(layout, group), &bundle_options(layout)).into_iter().map(|(_, it)| it);
    match own.next_back().filter(|_| !layout.members(group).findings().iter().any(Finding::is_error)) {
        Some(rollout) => Found::Valid(Box::new(Committed::new(rollout, own.next(), revision))),
        None => Found::Broken,
    }
}

fn follow(entry: &mut Entry, base: &Committed, path: &[Committed], options: &Options<'_>) {
    let documents = |it: &Committed| -> Vec<Document> {
        it.class
            .iter()
            .chain([&it.rollout])
            .flat_map(|it| &it.spec.objects)
            .map(|it| Object::clone(it).into())
            .collect()
    };
    let stops = Vec::from_iter(path.iter().filter_map(|it| it.rollout.stop()));
    let fix = "Merge these commits as they are: a squash would lose the steps, and so would Flux or Argo CD.";
    let origin = capx_manifest::Origin::new(entry.file.as_deref().unwrap_or_default(), entry.line.unwrap_or(0));
    let notice =
        Located::new(NoticeKind::UpgradePath, entry.key.clone(), upgrade_path::describe(&stops), fix.into(), origin);
    let wave = entry.steps.iter().filter_map(|step| step.wait.clone()).find(|it| matches!(it, Wait::Fleet { .. }));
    (entry.steps, entry.refusals, entry.notices) = (Vec::new(), Vec::new(), vec![notice]);
    for (leg, (old, new)) in [base].into_iter().chain(path).zip(path).enumerate() {
        let [old, new] = [old, new].map(documents);
        let report = against_base(old.iter().collect(), new.iter().collect(), &BTreeMap::new(), options);
        for mut own in report.clusters {
            let earlier =
                leg.checked_sub(1).and_then(|it| stops.get(it)).map(|it| Wait::Upgrade { version: it.version.clone() });
            for step in own.steps.iter_mut().filter(|step| leg > 0 || step.kind.is_disruptive()) {
                let is_own_order = matches!(step.wait, None | Some(Wait::ControlPlane | Wait::Pools { .. }));
                step.wait = earlier.clone().or(wave.clone().filter(|_| is_own_order)).or(step.wait.take());
            }
            own.notices.retain(|notice| !entry.notices.contains(notice));
            entry.steps.extend(own.steps);
            entry.refusals.extend(own.refusals);
            entry.notices.extend(own.notices);
        }
    }
    entry.fate = if entry.refusals.is_empty() { Fate::Changed } else { Fate::Refused };
}
