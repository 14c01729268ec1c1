//! The documents of the wrapped manifests as text, each with the little that the others depend on.

use std::sync::Arc;

use capx_manifest::{Document, Object, to_yaml};
use capx_planner::intent::wrap::{may_be_foundation, stand_in, wrapper};
use capx_planner::model::protect;
use capx_planner::model::rollout::{Rollout, WaveStamp};
use serde_json::json;

use crate::publish::inventory::Entry;

/// A ClusterRollout without the stamps of the waves, which other clusters' edits change.
pub struct RolloutPart {
    pub text: Arc<str>,
    /// `None` for a class.
    pub wave: Option<i64>,
    pub token: String,
    /// Of its spec, as JSON.
    pub bytes: usize,
    /// Tells which credentials its cluster stands on.
    pub stand_in: Rollout,
    pub entry: Arc<Entry>,
    pub problems: Vec<String>,
}

impl RolloutPart {
    pub fn of(rollout: &Rollout, problems: Vec<String>) -> Self {
        let object = wrapper(rollout, true);
        Self {
            text: text_of(&object),
            wave: rollout.is_of_cluster().then(|| rollout.wave()),
            token: rollout.token(),
            bytes: serde_json::to_vec(&rollout.spec).map_or(0, |json| json.len()),
            stand_in: stand_in(rollout),
            entry: Entry::of(&object).into(),
            problems,
        }
    }
}

/// What stamps add to a [`RolloutPart`].
#[derive(Default)]
pub struct Stamping {
    /// Keys are written in order, so `spec.waves` ends the document.
    pub text: Arc<str>,
    /// At least as many as they add to the spec.
    pub bytes: usize,
}

impl Stamping {
    pub fn of(stamps: &[WaveStamp]) -> Self {
        if stamps.is_empty() {
            return Self::default();
        }
        let addition = json!({"spec": {"waves": stamps}});
        Self { text: to_yaml(&addition).replacen("spec:\n", "", 1).into(), bytes: addition.to_string().len() }
    }
}

/// An object that stands beside the ClusterRollouts.
pub struct PlainPart {
    pub text: Arc<str>,
    /// With the marks against pruning, if a cluster could stand on it.
    pub protected_text: Option<Arc<str>>,
    /// Kept for those, and for one that is defined more than once. Parsed, it takes ten times the memory.
    pub document: Option<Document>,
    pub entry: Arc<Entry>,
}

impl PlainPart {
    pub fn of(Document { object, origin }: &Document, is_repeated: bool) -> Self {
        let protected_text = may_be_foundation(object).then(|| {
            let mut object = object.clone();
            protect::mark(&mut object);
            text_of(&object)
        });
        let document = (is_repeated || protected_text.is_some())
            .then(|| Document { object: object.clone(), origin: origin.without_text() });
        Self { text: text_of(object), protected_text, document, entry: Entry::of(object).into() }
    }
}

fn text_of(object: &Object) -> Arc<str> {
    to_yaml(&object.0).into()
}
