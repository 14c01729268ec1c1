//! What a commit's edit of a Secret or ConfigMap does to the machines that are built from it.

use capx_manifest::{Key, Object};

use crate::intent::class::Blueprint;
use crate::intent::content::{ContentRef, Reader, readers};
use crate::intent::layout::Layout;
use crate::model::count::{BlindSpot, Count, Estimate};
use crate::model::kinds::Kinds;
use crate::model::machine_group::Role;
use crate::model::notice::NoticeKind;
use crate::model::observed::{Observed, Selector};
use crate::model::step::Step;
use crate::model::text::list_names;
use crate::model::{capi, content, keys, refs};
use crate::output::{Entry, Fate, Located, PlannedStep, Report};

/// The Secrets and ConfigMaps that a report's edits change, each with the object that Git has for it.
pub(super) fn edited<'a>(report: &Report, head: &Layout<'a>) -> Vec<(Key, &'a Object)> {
    let holder = |key: &Key| {
        let stated = &head.get(key)?.object;
        let made = || Key::new("", "Secret", &key.namespace, stated.str("spec.target.name").unwrap_or(&key.name));
        let holder = if key.kind.ends_with("Secret") { made() } else { key.clone() };
        content::is_holder(&holder).then_some((holder, stated))
    };
    report.pass_through.iter().filter(|it| it.fate == Fate::Changed).filter_map(|it| holder(&it.object)).collect()
}

pub(super) fn with_content(mut report: Report, head: &Layout<'_>, before: &dyn Observed) -> Report {
    let edited = edited(&report, head);
    let is_beside = |group: &usize| edited.iter().any(|(key, _)| key.namespace == head.subject(*group).namespace);
    let mut unreplaced: Vec<(&str, Reader)> = Vec::new();
    for group in (0..head.parts.groups.len()).filter(is_beside) {
        let (cluster, members) = (head.subject(group), head.members(group));
        let own = Vec::from_iter(members.distinct().into_iter().map(|it| &it.object));
        let class = head.parts.groups[group].class.map(|class| head.pick(&head.parts.groups[class].members));
        let class = class.map(|all| Blueprint::stated(&all[0].object, all.iter().map(|it| &it.object)));
        let is_opted_in = |it: &Object| capi::is_enabled(it, keys::ROLL_ON_CONTENT);
        let live = is_opted_in(own[0]).then(|| before.get(cluster, None)).flatten().filter(|it| is_opted_in(it));
        for reader in readers(&own, class) {
            match live.as_ref().filter(|_| Kinds::built_in().of(&reader.group).can_restart(&reader.group)) {
                Some(live) => {
                    replacement(&reader, live, &edited, before).into_iter().for_each(|it| add(&mut report, cluster, it))
                }
                None if edited.iter().any(|(key, _)| reader.reads.iter().any(|read| read.is_of(key))) => {
                    unreplaced.push((&cluster.namespace, reader))
                }
                None => {}
            }
        }
    }
    for (key, stated) in edited.iter().filter(|(key, stated)| key.kind == stated.kind()) {
        let beside = unreplaced.iter().filter(|(namespace, _)| *namespace == key.namespace).map(|(_, reader)| reader);
        let names = Vec::from_iter(beside.filter(|it| it.reads.iter().any(|read| read.is_of(key))).map(|it| &it.name));
        let message = format!("only new machines get this edit, in {}", list_names(&names));
        let fix = format!(
            "To replace the machines, give it a new name, or first commit {} on the Cluster.",
            keys::ROLL_ON_CONTENT
        );
        let origin = head.origin(&key.named(stated.name()));
        report
            .notices
            .extend((!names.is_empty()).then(|| Located::new(NoticeKind::NoEffect, key.clone(), message, fix, origin)));
    }
    report
}

fn replacement(reader: &Reader, cluster: &Object, edited: &[(Key, &Object)], before: &dyn Observed) -> Option<Step> {
    // With whether it is sure: ciphertext changes with each encryption.
    let edit = |read: &ContentRef| {
        let (key, stated) = edited.iter().find(|(key, _)| *key == read.holder(cluster.namespace()))?;
        if key.kind != stated.kind() || stated.get("sops").is_some() {
            return Some((read.cause("(perhaps changed)".into()), false));
        }
        let (old, new) = (before.get(key, None)?, content::digests(stated));
        (read.value(&old.0["data"])? != read.value(&new)?).then(|| (read.cause("(changed)".into()), true))
    };
    let (causes, sure): (Vec<_>, Vec<bool>) = reader.reads.iter().filter_map(edit).unzip();
    let machines = Estimate::from(reader.machines);
    let machines = if sure.contains(&true) { machines } else { machines.doubted(BlindSpot::Encrypted) };
    (!causes.is_empty()).then(|| Step::replacing(live_key(reader, cluster, before), causes, machines))
}

/// The topology controller names what it makes.
fn live_key(reader: &Reader, cluster: &Object, before: &dyn Observed) -> Key {
    let group = &reader.group;
    let made = match &reader.entry {
        Some((label, name)) => {
            let pools = before.select(capi::CORE, group.kind(), &Selector::cluster(&cluster.key()));
            pools.iter().find(|pool| pool.label(label) == Some(name)).map(|pool| pool.key())
        }
        None => refs::control_plane_of(cluster).filter(|_| Role::of(group) == Some(Role::ControlPlane)),
    };
    let name = match &reader.entry {
        Some((_, name)) => &format!("{}-{name}", cluster.name()),
        None if group.name().is_empty() => cluster.name(),
        None => group.name(),
    };
    made.unwrap_or_else(|| Key::new(group.group(), group.kind(), cluster.namespace(), name))
}

/// A group that the commit replaces anyway is replaced once.
fn add(report: &mut Report, cluster: &Key, step: Step) {
    if !report.clusters.iter().any(|entry| entry.key == *cluster) {
        report.clusters.push(Entry::new(cluster.clone(), Fate::Changed));
    }
    for entry in report.clusters.iter_mut().filter(|entry| entry.key == *cluster) {
        entry.fate = if entry.fate == Fate::Unchanged { Fate::Changed } else { entry.fate };
        match entry.steps.iter_mut().find(|own| own.object == step.object && own.kind == step.kind) {
            Some(own) if own.machines == step.machines => own.changes.extend(step.changes.clone()),
            Some(own) => {
                let [mine, theirs] =
                    [own.machines, step.machines].map(|it| Estimate::from(it.unwrap_or(Count::UNKNOWN)));
                let changes = [own.changes.clone(), step.changes.clone()].concat();
                let machines = Estimate {
                    blind_spots: [own.blind_spots.clone(), step.blind_spots.clone()].concat(),
                    ..mine.or(theirs)
                };
                *own = PlannedStep {
                    wait: own.wait.clone(),
                    ..Step::replacing(step.object.clone(), changes, machines).into()
                };
            }
            None => entry.steps.push(step.clone().into()),
        }
    }
}
