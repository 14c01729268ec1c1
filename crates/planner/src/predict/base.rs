//! A report without a cluster: the base revision is taken to be running.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use capx_manifest::{Document, DocumentRef, Key, Object, Origin};
use rayon::prelude::*;

use super::beyond::{classes_without_clusters, rebuilds};
use super::model::{Comparison, Subject};
use super::report::{Options, is_selected, staying, with_class, with_slips};
use super::{content, with_add_ons};
use crate::intent::layout::Layout;
use crate::model::count::Count;
use crate::model::kinds::Kinds;
use crate::model::machine_group::{self, Role};
use crate::model::manifest::prepare;
use crate::model::notice::RefusalKind;
use crate::model::rollout::Suspect;
use crate::model::schema::Schemas;
use crate::model::topology::{self, Topology};
use crate::model::value::diff::FieldChange;
use crate::model::{admission, capi, keys, refs};
use crate::observe::causes::template_changes;
use crate::observe::snapshot::Snapshot;
use crate::observe::trim::trim;
use crate::output::{Entry, Fate, Located, PassThrough, Report};

/// The two sides may share documents. Only the clusters that differ are planned.
///
/// `skipped` are the files of `head` that hold something other than manifests, each by its name in `base`.
pub fn against_base<'a>(
    base: Vec<impl Into<DocumentRef<'a>> + Send>,
    head: Vec<impl Into<DocumentRef<'a>> + Send>,
    skipped: &BTreeMap<String, &str>,
    options: &Options<'a>,
) -> Report {
    let (base, head) = rayon::join(|| Layout::of(base, options.namespace), || Layout::of(head, options.namespace));
    let [before, after] = [&base, &head]
        .map(|layout| BTreeMap::<&Key, usize>::from_iter(layout.groups().map(|group| (layout.subject(group), group))));
    let is_edited =
        |group: usize| before.get(head.subject(group)).is_none_or(|old| !is_same(&base, *old, &head, group));
    let edited: Vec<bool> = head.groups().into_par_iter().map(is_edited).collect();
    let overwritten = |subject: &Key| -> Vec<Suspect> {
        let members = before.get(subject).filter(|_| !skipped.is_empty()).map(|group| base.members(*group));
        let files = members.map(|members| base.grouping.files(members.group, &|at| members.document(at)));
        files.iter().flatten().filter_map(|file| skipped.get(file)).map(|file| Suspect::overwritten(file)).collect()
    };

    let is_reached =
        |group: &usize| with_class(&head, *group).any(|it| edited[it]) && is_selected(&head, *group, options);
    let mut wanted = BTreeSet::new();
    for group in head.groups().into_par_iter().filter(is_reached).collect::<Vec<_>>() {
        let old = before.get(head.subject(group)).into_iter().flat_map(|old| with_class(&base, *old));
        wanted.extend(with_class(&head, group).map(|it| head.subject(it)).chain(old.map(|it| base.subject(it))));
    }
    let subject = |key: &Key| Subject { base: before.get(key).copied(), head: after.get(key).copied() };
    let schemas = Arc::new(head.schemas(options.crds));
    let comparison = Comparison { base: &base, head: &head, schemas: &schemas, overwritten: &overwritten, options };
    let mut report = comparison.report(&Vec::from_iter(wanted.into_iter().map(subject)));
    report.classes.iter_mut().for_each(|class| explain_templates(class, &base, &head));
    report.unseen = classes_without_clusters(&report, &head);

    let traces = head.traces();
    for (&key, &group) in before.iter().filter(|(key, _)| !head.holds(key)) {
        let members = base.members(group);
        let objects: Vec<&Object> = members.distinct().into_iter().map(|it| &it.object).collect();
        if !(options.selector)(objects[0]) {
            continue;
        }
        let fate = fate_on_removal(objects[0]);
        let lost = || {
            overwritten(key).pop().map(|it| {
                Entry::refused(
                    key.clone(),
                    Located::new(RefusalKind::LikelySlip, key.clone(), it.slip, it.fix, Origin::new(&it.file, it.line)),
                )
            })
        };
        let kept = staying(key, objects.iter().copied(), fate == Fate::Deleted, &head, &traces).or_else(lost);
        let leaving =
            || Entry { removes: (fate == Fate::Deleted).then(|| machines(&objects)), ..Entry::new(key.clone(), fate) };
        let list = if key.kind == capi::CLASS { &mut report.classes } else { &mut report.clusters };
        list.push(kept.unwrap_or_else(leaving));
    }
    report.pass_through = pass_through(&base, &head);
    let edited = report.pass_through.iter().filter_map(|it| Some((&it.object, head.unpack(&it.object)?)));
    let refusals = edited
        .flat_map(|(key, new)| refusals(key, base.unpack(key).as_deref(), &new, options.settings.kinds(), &schemas));
    report.refusals.extend(Vec::from_iter(refusals));
    let before = with_edited_content(&report, &base, &head);
    with_add_ons(with_slips(report, &head), &head, &before, options.secrets)
}

/// The edited Secrets and ConfigMaps as the base has them, and the Clusters that may read them.
fn with_edited_content(report: &Report, base: &Layout<'_>, head: &Layout<'_>) -> Snapshot {
    let (edited, mut before) = (content::edited(report, head), Snapshot::default());
    let clusters = base.of_kind(capi::CLUSTER).filter(|_| !edited.is_empty()).map(|at| base.documents[at].unpack());
    let clusters = clusters.filter(|it| capi::is_enabled(&it.object, keys::ROLL_ON_CONTENT));
    for document in edited.iter().filter_map(|(key, _)| base.unpack(key)).chain(clusters) {
        before.insert(trim(prepare(&document.object, base.namespace_of(&document.object))));
    }
    before
}

/// Of an object that no rollout holds.
fn refusals(
    key: &Key,
    old: Option<&Document>,
    new: &Document,
    kinds: &Kinds,
    schemas: &Schemas,
) -> Vec<Located<RefusalKind>> {
    let stored = |document: &Document| admission::as_stored(&document.object, schemas);
    let found = admission::refusals(&stored(new), old.map(stored).as_ref(), key, kinds, Some(schemas));
    found
        .into_iter()
        .map(|it| Located::new(it.kind, it.object, it.message, it.fix, new.origin.without_text()))
        .collect()
}

/// Those of a whole Cluster, by its manifests.
fn machines(objects: &[&Object]) -> Count {
    let has_machines =
        |object: &&&Object| Role::of(object).is_some() && refs::referent(object, refs::INFRASTRUCTURE).is_some();
    let plain = objects.iter().filter(has_machines).map(|group| machine_group::size(group));
    let topologies = objects.iter().filter_map(|object| Topology::of(object));
    // A hosted control plane states no size.
    let entries = topologies.flat_map(|it| {
        it.workers()
            .map(|worker| worker.entry)
            .chain(Some(it.control_plane()).filter(|it| topology::replicas(it).is_some()))
    });
    plain.chain(entries.map(topology::size)).fold(Count::exact(0), Count::plus)
}

/// Tells how a class's templates were edited, in place of the hashes in their copies' names.
fn explain_templates(class: &mut Entry, base: &Layout<'_>, head: &Layout<'_>) {
    let Some((old, new)) = base.get(&class.key).zip(head.get(&class.key)) else { return };
    let references = head.references(&new.object);
    let edits = |change: &FieldChange| {
        let reference = references.iter().find(|it| change.path.strip_suffix(".name") == Some(&it.field()))?;
        let (old, new) = (base.referent(&old.object, &reference.slot)?, head.get(&reference.key)?);
        Some(template_changes(&old.object.clone().into(), &new.object.clone().into())).filter(|edits| !edits.is_empty())
    };
    for step in &mut class.steps {
        step.changes =
            step.changes.drain(..).flat_map(|change| edits(&change).unwrap_or_else(|| vec![change])).collect();
        step.changes.dedup();
    }
}

fn is_same(base: &Layout<'_>, before: usize, head: &Layout<'_>, after: usize) -> bool {
    let (old, new) = (&base.parts.groups[before].members, &head.parts.groups[after].members);
    let has_copies = |layout: &Layout<'_>, members: &[usize]| {
        members.iter().any(|member| layout.position(layout.key(*member)) != Some(*member))
    };
    if !has_copies(base, old) && !has_copies(head, new) {
        return old.len() == new.len()
            && old.iter().zip(new).all(|(old, new)| base.documents[*old].equals(head.documents[*new]));
    }
    let (old, new) = (base.members(before), head.members(after));
    old.distinct().iter().map(|it| &it.object).eq(new.distinct().iter().map(|it| &it.object))
}

fn fate_on_removal(subject: &Object) -> Fate {
    match subject.kind() {
        capi::CLASS => Fate::LeftBehind,
        _ if capi::is_enabled(subject, keys::ALLOW_DELETE) && !capi::is_paused(subject) => Fate::Deleted,
        _ => Fate::Orphaned,
    }
}

fn pass_through(base: &Layout<'_>, head: &Layout<'_>) -> Vec<PassThrough> {
    let mut found = BTreeMap::new();
    for (key, new) in head.parts.pass_through.iter().map(|index| (head.key(*index), head.documents[*index])) {
        match base.position(key).map(|at| base.documents[at]) {
            None => found.insert(key, (Fate::Created, false)),
            Some(old) if old.equals(new) => None,
            Some(old) => found.insert(key, (Fate::Changed, rebuilds(&old.unpack().object, &new.unpack().object, head))),
        };
    }
    let removed = base.parts.pass_through.iter().map(|index| base.key(*index)).filter(|key| !head.holds(key));
    found.extend(removed.map(|key| (key, (Fate::LeftBehind, false))));
    let entry = |(key, (fate, may_replace_machines)): (&Key, _)| PassThrough {
        object: key.clone(),
        fate,
        may_replace_machines,
    };
    found.into_iter().map(entry).collect()
}
