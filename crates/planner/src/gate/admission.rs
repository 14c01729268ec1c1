//! What the fleet has already let a cluster do. A rollout keeps its turn for those changes, and for no later one.

use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::{Key, Object, digest};
use jiff::Timestamp;
use serde_json::json;

use crate::change::{Change, Effect};
use crate::intent::Intent;
use crate::intent::recipe::Recipe;
use crate::model::action::Action;
use crate::model::edit::Edit;
use crate::model::machine_group::RolloutMark;
use crate::model::{keys, machine_group};
use crate::observe::ClusterState;

/// What Git wants in the fields that changes edit.
pub struct Edits(BTreeMap<Key, Recipe>);

impl Edits {
    /// `None` while the Cluster's class is not the one that it was committed with.
    pub fn of(changes: &[Change], intent: &Intent<'_>, state: &ClusterState<'_>) -> Option<Self> {
        let objects: BTreeSet<&Key> =
            changes.iter().flat_map(Change::levels).flat_map(|it| &it.edits).map(|it| &it.0).collect();
        let recipe = |key: &Key| Some((key.clone(), Recipe::of(intent.rollout, &key.kind, &key.name, state.observed)?));
        objects.into_iter().map(recipe).collect::<Option<_>>().map(Self)
    }

    pub fn none() -> Self {
        Self(BTreeMap::new())
    }

    pub fn in_change(&self, change: &Change) -> BTreeSet<Edit> {
        let fields: BTreeSet<&(Key, String)> = change.edits.iter().collect();
        fields.into_iter().filter_map(|(object, field)| Some(self.0.get(object)?.edit(field))).collect()
    }

    /// Names a replacement by where it leads. A removal or a scheduled rollout asks the fleet when it is due.
    pub fn token(&self, change: &Change) -> Option<String> {
        let edits = self.in_change(change);
        let is_admissible = change.effect() == Effect::Replaces && change.scheduled_for.is_none() && !edits.is_empty();
        is_admissible.then(|| digest(&json!(edits))[..8].to_owned())
    }
}

#[derive(Default)]
pub struct Admission(BTreeSet<String>);

impl Admission {
    /// `pending` are the tokens of all that is now left to do. A turn from before `open_since` no longer counts.
    pub fn of(state: &ClusterState<'_>, pending: impl Iterator<Item = String>, open_since: Option<Timestamp>) -> Self {
        let live = state.groups().map(|group| &group.live).chain(&state.subject);
        let is_marked = |it: &&Object| RolloutMark::of(it).is_some_and(|mark| Some(mark.since) >= open_since);
        let marked: Vec<&Object> = live.map(AsRef::as_ref).filter(is_marked).collect();
        let lists = marked.iter().filter_map(|it| it.annotation(keys::ADMITTED));
        let mut tokens: BTreeSet<String> = lists.flat_map(|it| it.split_terminator(',')).map(str::to_owned).collect();
        // Release 0.1.0 gave its turn to the whole cluster, and recorded nothing.
        if marked.iter().any(|it| it.annotation(keys::ADMITTED).is_none() && !machine_group::is_urgent(it)) {
            tokens.extend(pending);
        }
        Self(tokens)
    }

    pub fn covers(&self, token: &str) -> bool {
        self.0.contains(token)
    }

    /// Puts those of `pending` that are admitted beside the mark that a write carries. With `is_granted`, all are.
    pub fn record(&self, write: &mut Action, pending: &[String], is_granted: bool) {
        if let Action::Apply { manifest, .. } = write
            && manifest.annotation(keys::ROLLOUT).is_some()
        {
            let admitted: Vec<&str> =
                pending.iter().map(String::as_str).filter(|it| is_granted || self.covers(it)).collect();
            manifest.set_annotation(keys::ADMITTED, admitted.join(","));
        }
    }
}
