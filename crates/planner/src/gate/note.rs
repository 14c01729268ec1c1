//! The annotations that the gate keeps on a Cluster. One plan writes an object only once.

use serde_json::{Map, Value, json};

use super::Permit;
use crate::model::action::Action;
use crate::observe::ClusterState;

pub struct Note {
    key: &'static str,
    /// `None` removes the annotation.
    value: Option<String>,
    goes_first: bool,
}

impl Note {
    /// One that is written alone, before anything is acted on, so that no crash can come between.
    pub fn first(key: &'static str, value: Option<String>) -> Self {
        Self { key, value, goes_first: true }
    }

    /// One that can wait for a plan with no other write to the Cluster.
    pub fn later(key: &'static str, value: Option<String>) -> Self {
        Self { key, value, goes_first: false }
    }
}

/// The writes, after the patch of those notes that the Cluster lacks.
pub fn with_notes(mut writes: Vec<Action>, mut notes: Vec<Note>, state: &ClusterState<'_>) -> Vec<Permit> {
    notes.retain(|note| state.subject.as_ref().is_some_and(|live| live.annotation(note.key) != note.value.as_deref()));
    if notes.iter().any(|note| note.goes_first) {
        writes.clear();
    }
    let annotations: Map<String, Value> = notes.into_iter().map(|note| (note.key.into(), note.value.into())).collect();
    let live =
        state.subject.clone().filter(|_| !annotations.is_empty() && writes.iter().all(|it| it.key() != state.key));
    let patch = live.map(|live| Action::Patch { live, patch: json!({"metadata": {"annotations": annotations}}) });
    patch.map(Permit::bookkeeping).into_iter().chain(writes.into_iter().map(Permit::new)).collect()
}
