//! A report without a cluster: the base revision is taken to be running.

use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::{Document, Key, Object};

use super::{Entry, Fate, Options, PassThrough, Report, rollouts, with_class};
use crate::forecast::settle;
use crate::intent::layout::Layout;
use crate::intent::partition::Group;
use crate::model::machine_group::{Build, Role};
use crate::model::step::Wait;
use crate::model::value::diff::FieldChange;
use crate::model::{capi, keys};
use crate::observe::cluster_state::template_changes;

/// The two sides may share documents. Only the clusters that differ are planned.
pub fn against_base(base: Vec<&Document>, head: Vec<&Document>, options: &Options<'_>) -> Report {
    let (base, head) = (Layout::of(base, options.namespace), Layout::of(head, options.namespace));
    let before: BTreeMap<&Key, &Group> = base.parts.groups.iter().map(|it| (base.key(it.subject), it)).collect();
    let is_edited = |group: &Group| {
        let old = before.get(head.key(group.subject));
        old.is_none_or(|old| !is_same(&base.pick(&old.members), &head.pick(&group.members)))
    };
    let edited: Vec<bool> = head.parts.groups.iter().map(is_edited).collect();

    let mut wanted = BTreeSet::new();
    for (group, is_edited) in head.parts.groups.iter().zip(&edited) {
        let is_reached = *is_edited || group.class.is_some_and(|class| edited[class]);
        if is_reached && (options.selector)(&head.documents[group.subject].object) {
            wanted.extend(with_class(&head, group));
            wanted.extend(before.get(head.key(group.subject)).into_iter().flat_map(|old| with_class(&base, old)));
        }
    }
    let running = settle(&rollouts(&base, &wanted).1, options.settings, options.now);
    let mut report = Report::of(&head, &wanted, &running, options);
    report.clusters.iter_mut().for_each(drop_idle_waits);
    report.classes.iter_mut().for_each(|class| explain_templates(class, &base, &head));

    for (key, group) in before.into_iter().filter(|(key, _)| head.get(key).is_none()) {
        let subject = &base.documents[group.subject].object;
        if (options.selector)(subject) {
            let list = if key.kind == capi::CLASS { &mut report.classes } else { &mut report.clusters };
            list.push(Entry::new(key.clone(), fate_on_removal(subject)));
        }
    }
    report.pass_through = pass_through(&base, &head);
    report.finish(options.secrets)
}

/// A base has no status, so the planner takes everything in it for unfinished, and waits even for what does not roll.
fn drop_idle_waits(cluster: &mut Entry) {
    let rolling: Vec<Key> =
        cluster.steps.iter().filter(|it| it.machines.is_some()).map(|it| it.object.clone()).collect();
    for step in &mut cluster.steps {
        step.wait.take_if(|wait| match wait {
            Wait::ControlPlane => rolling.iter().all(|key| key.group == capi::CORE),
            Wait::Pools { pools } => {
                pools.retain(|name| rolling.iter().any(|key| key.name == *name));
                pools.is_empty()
            }
            _ => false,
        });
    }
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

fn is_same(old: &[&Document], new: &[&Document]) -> bool {
    old.len() == new.len() && old.iter().zip(new).all(|(old, new)| std::ptr::eq(*old, *new) || old.object == new.object)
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
        match base.get(key) {
            None => found.insert(key, (Fate::Created, false)),
            Some(old) if is_same(&[old], &[new]) => None,
            Some(old) => found.insert(key, (Fate::Changed, rebuilds(&old.object, &new.object))),
        };
    }
    let removed = base.parts.pass_through.iter().map(|index| base.key(*index)).filter(|key| head.get(key).is_none());
    found.extend(removed.map(|key| (key, (Fate::LeftBehind, false))));
    let entry = |(key, (fate, may_replace_machines)): (&Key, _)| PassThrough {
        object: key.clone(),
        fate,
        may_replace_machines,
    };
    found.into_iter().map(entry).collect()
}

pub(super) fn rebuilds(old: &Object, new: &Object) -> bool {
    Role::of(new).is_some_and(|role| !Build::of(old, role).matches(&Build::of(new, role)))
}
