//! Decides which ClusterRollouts to write and which to delete.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use capx_manifest::Key;
use capx_planner::rollout::CLASS_SUFFIX;

use super::index::{Desired, Stage, WantedRollout};
use super::stored::Stored;
use crate::source::Scope;

/// A rollout as it was when it last matched the source.
#[derive(Clone)]
pub struct Matched {
    pub wanted_hash: String,
    /// Differs only where the server changes what it is sent.
    pub stored_hash: String,
    pub revision: Option<String>,
}

pub struct Write<'a> {
    pub wanted: &'a WantedRollout,
    pub stored: Option<Stored>,
}

#[derive(Default)]
pub struct Changes<'a> {
    pub writes: BTreeMap<Stage, Vec<Write<'a>>>,
    pub deletions: BTreeSet<Key>,
    pub problems: Vec<String>,
}

/// Also brings `matched` up to date.
pub fn changes<'a>(
    desired: &'a Desired,
    stored: &HashMap<Key, Stored>,
    scope: &Scope,
    matched: &mut HashMap<Key, Matched>,
) -> Changes<'a> {
    let mut changes = Changes::default();
    for wanted in &desired.rollouts {
        changes.problems.extend(wanted.problems.iter().cloned());
        let (key, known) = (&wanted.key, matched.get(&wanted.key));
        let is_known = |stored: &Stored| {
            known.is_some_and(|known| known.wanted_hash == wanted.hash && known.stored_hash == stored.hash)
        };
        match stored.get(key) {
            _ if wanted.spec.is_none() => {}
            Some(stored) if stored.is_deleting || is_known(stored) => {}
            Some(stored) if stored.hash == wanted.hash => {
                let (hash, revision) = (wanted.hash.clone(), stored.revision.clone());
                matched.insert(key.clone(), Matched { wanted_hash: hash.clone(), stored_hash: hash, revision });
            }
            // Taking back what was taken from it would be a fight without end.
            Some(Stored { source, .. }) if *source != scope.source && (!scope.take_over || known.is_some()) => {
                changes.problems.push(format!(
                    "{}: {key} belongs to the source {source:?}. Remove it from one of the two, or restart this one with --take-over.",
                    wanted.origin
                ));
            }
            stored => changes.writes.entry(wanted.stage).or_default().push(Write { wanted, stored: stored.cloned() }),
        }
    }

    let rollouts = desired.rollouts.iter().map(|it| &it.key);
    let in_source: HashSet<&Key> = rollouts.chain(desired.pass_through.iter().map(|it| &it.key)).collect();
    matched.retain(|key, _| in_source.contains(key));
    let own = stored.iter().filter(|(_, stored)| stored.source == scope.source && !stored.is_deleting);
    for (key, stored) in own.filter(|(key, _)| !in_source.contains(key)) {
        // Its Cluster has not left Git, and deleting the rollout could delete it, unless `release` has suspended it.
        if desired.unselected.contains(key) && !stored.is_suspended && !key.name.ends_with(CLASS_SUFFIX) {
            changes.problems.push(format!(
                "{key} no longer matches --selector, and stays as it was last written. Select it again, or run `kubectl capx release`."
            ));
        } else {
            changes.deletions.insert(key.clone());
        }
    }
    changes
}
