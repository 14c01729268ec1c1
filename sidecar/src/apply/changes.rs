//! Decides which ClusterRollouts to write and which to delete.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use capx_manifest::Key;
use capx_planner::model::rollout::{CLASS_SUFFIX, Suspect};
use tokio::time::Instant;

use super::desired::{Desired, WantedRollout};
use super::stored::{Rollouts, Stored};
use crate::source::Scope;

/// A rollout as it was when it last matched the source.
#[derive(Clone)]
pub struct Matched {
    pub wanted_hash: String,
    /// Differs only where the server changes what it is sent.
    pub stored_hash: String,
}

pub struct Write {
    pub wanted: Arc<WantedRollout>,
    pub stored: Option<Stored>,
}

pub enum Verdict<T> {
    Keep,
    Change(T),
    /// Another sidecar may have acted on a newer commit, so the source must be read again first.
    Refetch,
    /// Its Cluster does not get this commit.
    Blocked(Option<String>),
}

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub desired: &'a Desired,
    pub stored: &'a Rollouts,
    pub scope: &'a Scope,
    /// When the fetch began that found `desired`.
    pub as_of: Option<Instant>,
}

impl Comparison<'_> {
    /// `unwritten` is an earlier wave that does not get this commit, and `is_unseen` tells that the controller lacks
    /// one of its clusters. Also brings `matched` up to date.
    pub fn write(
        self,
        wanted: &Arc<WantedRollout>,
        unwritten: Option<i64>,
        is_unseen: bool,
        matched: &mut HashMap<Key, Matched>,
    ) -> Verdict<Write> {
        let (key, stored) = (&wanted.key, self.stored.present.get(&wanted.key));
        let last = stored.or(self.stored.deleted.get(key));
        let known = matched.get(key).cloned();
        let stands_for = |hash: &str, wanted: &WantedRollout| {
            hash == wanted.hash
                || known.as_ref().is_some_and(|it| it.wanted_hash == wanted.hash && it.stored_hash == hash)
        };
        let is_meant = |wanted: &WantedRollout| last.and_then(Stored::meant).is_some_and(|it| stands_for(it, wanted));

        let mut wanted = match &self.desired.overwritten(last.and_then(|it| it.seal.as_ref()))[..] {
            [] => wanted.clone(),
            files => Arc::new(wanted.suspecting(files)),
        };
        // What it already holds came with an earlier commit, which that wave did get and is seen to roll.
        if let Some(wave) = unwritten.filter(|_| is_unseen || !is_meant(&wanted)) {
            wanted = Arc::new(wanted.behind(wave));
        }
        let is_sealed = |stored: &Stored| {
            let seal = stored.seal.as_ref().filter(|seal| seal.hash == stored.hash && !stored.has_left_source);
            seal.is_some_and(|seal| seal.origin == self.scope.origin && seal.files == wanted.files)
        };
        match stored {
            _ if wanted.json.is_none() => return Verdict::Blocked(None),
            Some(stored) if stored.is_deleting => {
                return if is_meant(&wanted) { Verdict::Keep } else { Verdict::Blocked(None) };
            }
            Some(stored) if stands_for(&stored.hash, &wanted) => {
                let (wanted_hash, stored_hash) = (wanted.hash.clone(), stored.hash.clone());
                matched.insert(key.clone(), Matched { wanted_hash, stored_hash });
                if is_sealed(stored) {
                    return Verdict::Keep;
                }
            }
            // Taking back what was taken from it would be a fight without end.
            Some(Stored { source, .. })
                if *source != self.scope.source && (!self.scope.take_over || known.is_some()) =>
            {
                return Verdict::Blocked(Some(format!(
                    "{}: {key} belongs to the source {source:?}. Remove it from one of the two, or restart this one with --take-over.",
                    wanted.origin
                )));
            }
            _ => {}
        }
        let is_same =
            is_meant(&wanted) && stored.is_none_or(|it| it.seal.as_ref().is_none_or(|it| it.files == wanted.files));
        if !is_same && last.is_some_and(|last| self.may_be_newer(last)) {
            return Verdict::Refetch;
        }
        Verdict::Change(Write { wanted, stored: stored.cloned() })
    }

    /// What becomes of those of `unwanted`, which the source has no rollout for, that are stored in its name.
    pub fn deletions(self, unwanted: &[Key]) -> BTreeMap<Key, (Stored, Verdict<()>)> {
        let own = |key| Some((key, self.stored.of_source(key, &self.scope.source)?));
        let mut left: HashMap<&Key, &Stored> = unwanted.iter().filter_map(own).collect();
        self.desired.pass_through.iter().for_each(|object| _ = left.remove(&object.key));
        left.into_iter().map(|(key, stored)| (key.clone(), (stored.clone(), self.deletion(key, stored)))).collect()
    }

    fn deletion(self, key: &Key, stored: &Stored) -> Verdict<()> {
        let overwritten = self.desired.overwritten(stored.seal.as_ref()).first().map(|file| {
            let Suspect { file, slip, fix, .. } = Suspect::overwritten(file);
            format!("{file}: {slip}. {fix}")
        });
        if self.may_be_newer(stored) {
            Verdict::Refetch
        } else if self.desired.unselected.contains(key) {
            // Its Cluster has not left Git, and deleting the rollout could delete it, unless `release` has suspended it.
            if stored.is_suspended || key.name.ends_with(CLASS_SUFFIX) { Verdict::Change(()) } else { Verdict::Keep }
        } else if let Some(slip) =
            overwritten.as_ref().or(self.desired.traces.get(key)).filter(|_| !stored.is_suspended)
        {
            Verdict::Blocked(Some(format!("{key} stays as it was last written, for what looks like a slip: {slip}")))
        } else {
            Verdict::Change(())
        }
    }

    fn may_be_newer(self, stored: &Stored) -> bool {
        stored.source == self.scope.source && stored.meant_since > self.as_of
    }
}
