//! The text that `wrap` gives for a whole source, at a cost that follows the size of a commit.

mod parts;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::ensure;
use capx_manifest::{Document, Key, Object, Repeats};
use capx_planner::intent::bundle::WaveStamps;
use capx_planner::intent::grouping::{BundleOptions, Grouping};
use capx_planner::intent::validate;
use capx_planner::intent::wrap::{encrypted_members, foundations};
use capx_planner::model::finding::Finding;
use capx_planner::model::protect;
use capx_planner::model::rollout::{MAX_BYTES, Rollout};
use capx_source::{Cache, Update};

use super::inventory::{Entry, Inventory};
use crate::source::{Contents, Groups, Mark, Outlines};
use parts::{PlainPart, RolloutPart, Stamping};

/// Few, so that a fleet is not held parsed a second time, but enough to share the hashing of their class.
const ROLLOUTS_AT_ONCE: usize = 64;

pub struct Manifests {
    /// In pieces, most of them shared with the last commit's.
    pub text: Vec<Arc<str>>,
    pub rollouts: Vec<Key>,
    pub inventory: Arc<Inventory>,
    pub problems: Vec<String>,
}

#[derive(Default)]
pub struct Rewrapper {
    outlines: Outlines,
    /// Of the last call, if it succeeded.
    kept: Option<Kept>,
}

#[derive(Default)]
struct Kept {
    rollouts: Option<Groups<RolloutPart>>,
    plain: HashMap<Mark, PlainPart>,
    /// What `inventory` was made from. Most commits change none of them.
    entries: Vec<Arc<Entry>>,
    inventory: Arc<Inventory>,
}

impl Rewrapper {
    /// `update` says how `files` differ from the last call. It fails where `wrap` does.
    pub fn wrap(&mut self, files: &Cache, update: Update, options: &BundleOptions<'_>) -> anyhow::Result<Manifests> {
        let mut contents = self.outlines.absorb(files, update, options);
        let is_reshaped = contents.is_reshaped || self.kept.is_none();
        let mut kept = self.kept.take().unwrap_or_default();
        let (grouping, known) = Groups::carry_over(kept.rollouts, &contents);
        let mut work = Work { contents: &mut contents, grouping: &grouping, options };

        let rollouts = work.rollouts(known, is_reshaped)?;
        let pass_through = work.plain(&grouping.parts.pass_through, &mut kept.plain)?;
        let unselected = work.plain(&grouping.parts.unselected, &mut kept.plain)?;
        let (text, problems) = work.assemble(&pass_through, &rollouts, &unselected)?;

        let entries = pass_through.iter().chain(&unselected).map(|part| &part.entry);
        let entries: Vec<_> = entries.chain(rollouts.iter().map(|part| &part.entry)).cloned().collect();
        let inventory = match entries == kept.entries {
            true => kept.inventory,
            false => Arc::new(Inventory::of(entries.iter().map(Arc::as_ref))),
        };
        let keys = rollouts.iter().map(|part| part.stand_in.key()).collect();
        let manifests = Manifests { text, rollouts: keys, inventory: inventory.clone(), problems };

        let marks = grouping.parts.pass_through.iter().chain(&grouping.parts.unselected).map(|at| contents.marks[*at]);
        let plain = marks.zip(pass_through.into_iter().chain(unselected)).collect();
        let rollouts = Some(Groups::new(grouping, contents, rollouts));
        self.kept = Some(Kept { rollouts, plain, entries, inventory });
        Ok(manifests)
    }
}

struct Work<'a, 'c> {
    contents: &'a mut Contents<'c>,
    grouping: &'a Grouping,
    options: &'a BundleOptions<'a>,
}

impl Work<'_, '_> {
    /// One for each group: those that are `known`, and the others made.
    fn rollouts(&mut self, mut known: Vec<Option<RolloutPart>>, is_reshaped: bool) -> anyhow::Result<Vec<RolloutPart>> {
        let grouping = self.grouping;
        let stale: Vec<usize> = (0..known.len()).filter(|group| known[*group].is_none()).collect();
        self.contents.load(stale.iter().flat_map(|group| grouping.inputs(*group)).chain(grouping.fault_positions()))?;
        let mut fatal = Vec::new();
        for (group, mut rollout) in stale.chunks(ROLLOUTS_AT_ONCE).flat_map(|groups| self.build(groups)) {
            let document = |at| self.contents.document(at);
            let members = grouping.parts.groups[group].members.iter().map(|at| document(*at));
            fatal.extend(encrypted_members(members, std::slice::from_ref(&rollout)));
            strip_tracking(&mut rollout);
            let namespace = &self.contents.outlines[grouping.parts.groups[group].subject].key.namespace;
            let problems = errors(&grouping.findings(group, namespace, &document));
            known[group] = Some(RolloutPart::of(&rollout, problems));
        }
        let parts: Vec<RolloutPart> = known.into_iter().flatten().collect();
        ensure!(parts.len() == grouping.parts.groups.len(), "a ClusterRollout could not be made");

        // The last call found no threat, and one needs a new slip or an edit of a cluster that has one.
        if is_reshaped || stale.iter().any(|group| grouping.has_slips(*group)) {
            let suspected = (0..parts.len()).filter(|group| grouping.has_slips(*group));
            self.contents.load(suspected.flat_map(|group| grouping.inputs(group)))?;
            fatal.extend(grouping.threats_to_clusters(&|at| self.contents.document(at)));
        }
        fatal.extend(grouping.namesakes(&|at| self.contents.document(at)).into_iter().map(|(_, error)| error));
        let fatal = BTreeSet::from_iter(errors(&fatal));
        ensure!(fatal.is_empty(), Vec::from_iter(fatal).join("\n"));
        Ok(parts)
    }

    fn build(&self, groups: &[usize]) -> Vec<(usize, Rollout)> {
        self.grouping.rollouts(groups.iter().copied(), &|at| self.contents.document(at), self.options)
    }

    /// One for each position.
    fn plain(&mut self, positions: &[usize], known: &mut HashMap<Mark, PlainPart>) -> anyhow::Result<Vec<PlainPart>> {
        let mut counts: HashMap<&Key, usize> = HashMap::new();
        positions.iter().for_each(|at| *counts.entry(&self.contents.outlines[*at].key).or_default() += 1);
        let look_up = |&at: &usize| {
            let is_repeated = counts[&self.contents.outlines[at].key] > 1;
            let part = known.remove(&self.contents.marks[at]).filter(|part| part.document.is_some() || !is_repeated);
            (at, is_repeated, part)
        };
        let found: Vec<_> = positions.iter().map(look_up).collect();
        self.contents.load(found.iter().filter(|(_, _, part)| part.is_none()).map(|(at, ..)| *at))?;
        let complete = |(at, is_repeated, part): (_, _, Option<PlainPart>)| {
            part.unwrap_or_else(|| PlainPart::of(self.contents.document(at), is_repeated))
        };
        Ok(found.into_iter().map(complete).collect())
    }

    /// Gives the text, and the errors that do not stop it from being published.
    fn assemble(
        &mut self,
        pass_through: &[PlainPart],
        rollouts: &[RolloutPart],
        unselected: &[PlainPart],
    ) -> anyhow::Result<(Vec<Arc<str>>, Vec<String>)> {
        let (pass_through, unselected) = (distinct(pass_through), distinct(unselected));
        let namespace = self.options.namespace.unwrap_or("default");
        let documents: Vec<&Document> = pass_through.iter().filter_map(|part| part.document.as_ref()).collect();
        let mut problems = errors(&validate::duplicates(&documents, namespace));
        problems.extend(errors(&self.grouping.slips(&|at| self.contents.document(at))));
        problems.extend(rollouts.iter().flat_map(|part| part.problems.iter().cloned()));

        let (mut text, separator) = (Vec::new(), Arc::from("---\n"));
        let mut write = |pieces: &[&Arc<str>]| {
            text.extend((!text.is_empty()).then(|| Arc::clone(&separator)));
            text.extend(pieces.iter().copied().cloned());
        };
        texts_with_protection(&pass_through, rollouts, namespace).into_iter().for_each(|text| write(&[text]));

        let mut order: Vec<usize> = (0..rollouts.len()).collect();
        order.sort_by_key(|group| rollouts[*group].wave);
        let stamps = WaveStamps::of(rollouts.iter().filter_map(|it| Some((it.wave?, it))), |it| it.token.clone());
        for groups in order.chunk_by(|left, right| rollouts[*left].wave == rollouts[*right].wave) {
            let stamps = rollouts[groups[0]].wave.map_or(&[][..], |wave| stamps.for_wave(wave));
            let stamping = Stamping::of(stamps);
            groups.iter().for_each(|group| write(&[&rollouts[*group].text, &stamping.text]));
            for &group in groups.iter().filter(|group| rollouts[**group].bytes + stamping.bytes > MAX_BYTES) {
                self.contents.load(self.grouping.inputs(group))?;
                let subject = self.contents.document(self.grouping.parts.groups[group].subject);
                for (_, mut rollout) in self.build(&[group]) {
                    strip_tracking(&mut rollout);
                    rollout.spec.waves = stamps.to_vec();
                    problems.extend(validate::size(&rollout, subject).map(|finding| finding.to_string()));
                }
            }
        }
        unselected.iter().for_each(|part| write(&[&part.text]));
        Ok((text, problems))
    }
}

fn strip_tracking(rollout: &mut Rollout) {
    rollout.spec.objects.iter_mut().for_each(protect::strip_tracking);
}

/// Without the later ones of equal copies.
fn distinct(parts: &[PlainPart]) -> Vec<&PlainPart> {
    let mut repeats = Repeats::default();
    parts.iter().filter(|part| part.document.as_ref().is_none_or(|it| repeats.is_new(it))).collect()
}

/// The text of each, marked against pruning where a cluster stands on it.
fn texts_with_protection<'a>(parts: &[&'a PlainPart], rollouts: &[RolloutPart], namespace: &str) -> Vec<&'a Arc<str>> {
    let candidate = |(at, part): (usize, &&'a PlainPart)| {
        Some(((at, part.protected_text.as_ref()?), &part.document.as_ref()?.object))
    };
    let (protected, objects): (Vec<_>, Vec<&Object>) = parts.iter().enumerate().filter_map(candidate).unzip();
    let stand_ins: Vec<&Rollout> = rollouts.iter().map(|part| &part.stand_in).collect();
    let mut texts: Vec<&Arc<str>> = parts.iter().map(|part| &part.text).collect();
    for (at, text) in foundations(&stand_ins, &objects, namespace).into_iter().map(|index| protected[index]) {
        texts[at] = text;
    }
    texts
}

fn errors(findings: &[Finding]) -> Vec<String> {
    findings.iter().filter(|finding| finding.is_error()).map(Finding::to_string).collect()
}
