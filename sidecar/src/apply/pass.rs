//! One pass over a source's rollouts, wave by wave: what it has found so far, and what that means for later waves.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use capx_manifest::Key;

use super::changes::{Comparison, Matched, Verdict, Write};
use super::desired::{Stage, WantedRollout};
use super::stored::Stored;

#[derive(Default)]
pub struct Pass {
    pub problems: Vec<String>,
    /// The rollouts that are to be written or deleted.
    pub pending: HashSet<Key>,
    /// Those that the source lacks, and that stay all the same.
    pub spared: Vec<Key>,
    /// Those that do not get this commit.
    pub undelivered: Vec<Key>,
    /// Those that are as the source wants them, whatever becomes of the others.
    pub settled: Vec<Key>,
    pub needs_fetch: bool,
    /// Whether a write may still succeed. The controller orders waves by what it sees, so none may get ahead of it.
    pub is_held: bool,
    /// The first wave in which some cluster does not get this commit.
    pub unwritten: Option<i64>,
    /// The first wave in which such a cluster has no ClusterRollout at all, so that the controller cannot see it.
    pub absent: Option<i64>,
}

impl Pass {
    pub fn new(problems: Vec<String>) -> Self {
        Self { problems, ..Self::default() }
    }

    pub fn deletions(&mut self, comparison: Comparison<'_>, unwanted: &[Key]) -> Vec<(Key, Stored)> {
        let mut deletions = Vec::new();
        for (key, (stored, verdict)) in comparison.deletions(unwanted) {
            if matches!(verdict, Verdict::Keep) {
                self.problems.push(format!(
                    "{key} no longer matches --selector, and stays as it was last written. Select it again, or run `kubectl capx release`."
                ));
            }
            match self.take(&key, stored.wave, verdict) {
                Some(()) => deletions.push((key, stored)),
                None => self.spared.push(key),
            }
        }
        deletions
    }

    pub fn writes(
        &mut self,
        comparison: Comparison<'_>,
        stage: Stage,
        rollouts: &[Arc<WantedRollout>],
        matched: &mut HashMap<Key, Matched>,
    ) -> Vec<Write> {
        let unwritten = self.unwritten.filter(|wave| Stage::Wave(*wave) < stage);
        let absent = self.absent.filter(|wave| Stage::Wave(*wave) < stage);
        let decide = |wanted: &Arc<WantedRollout>| {
            let verdict = comparison.write(wanted, unwritten, absent.is_some(), matched);
            if matches!(verdict, Verdict::Blocked(_)) && !comparison.stored.present.contains_key(&wanted.key) {
                self.absent = self.absent.or(stage.wave());
            }
            if matches!(verdict, Verdict::Keep) && unwritten.is_none() {
                self.settled.push(wanted.key.clone());
            }
            self.take(&wanted.key, stage.wave(), verdict)
        };
        rollouts.iter().filter_map(decide).collect()
    }

    pub fn note_failure(&mut self, key: &Key, stage: Stage, is_transient: bool) {
        self.undelivered.extend((!is_transient).then(|| key.clone()));
        self.is_held |= is_transient;
        self.block(stage.wave());
    }

    fn take<T>(&mut self, key: &Key, wave: Option<i64>, verdict: Verdict<T>) -> Option<T> {
        match verdict {
            Verdict::Keep => {}
            Verdict::Refetch => self.needs_fetch = true,
            Verdict::Blocked(problem) => {
                self.problems.extend(problem);
                self.undelivered.push(key.clone());
                self.block(wave);
            }
            Verdict::Change(change) => {
                self.pending.insert(key.clone());
                return Some(change);
            }
        }
        None
    }

    fn block(&mut self, wave: Option<i64>) {
        self.unwritten = self.unwritten.into_iter().chain(wave).min();
    }
}
