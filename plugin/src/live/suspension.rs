//! The patches that set and lift a suspension. They are merge patches, so that no apply undoes them.

use capx_manifest::Object;
use capx_planner::model::keys;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The value of [`keys::SUSPENDED`]. Any other value suspends too.
#[derive(Debug, Serialize, Deserialize)]
struct Mark {
    since: Timestamp,
    /// Whether `suspend` set `spec.paused`, which only then is `resume`'s to lift.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    paused: bool,
}

fn mark_of(object: &Object) -> Option<Mark> {
    serde_json::from_str(object.annotation(keys::SUSPENDED)?).ok()
}

pub fn is_suspended(object: &Object) -> bool {
    object.annotation(keys::SUSPENDED).is_some()
}

pub fn annotate(key: &str, value: impl Into<Value>) -> Object {
    Object(json!({"metadata": {"annotations": {key: value.into()}}}))
}

/// `None` when the object is as it should be. `pause` is for a Cluster.
pub fn set(object: &Object, pause: bool, now: Timestamp) -> Option<Object> {
    let paused = pause && object.bool("spec.paused") != Some(true);
    if is_suspended(object) && !paused {
        return None;
    }
    let since = mark_of(object).map_or(Timestamp::from_second(now.as_second()).unwrap_or(now), |mark| mark.since);
    let mut patch = annotate(keys::SUSPENDED, json!(Mark { since, paused }).to_string());
    if paused {
        patch.set("spec.paused", true);
    }
    Some(patch)
}

pub fn has_paused(cluster: &Object) -> bool {
    mark_of(cluster).is_some_and(|mark| mark.paused)
}

pub fn lift(object: &Object) -> Option<Object> {
    let mut patch = annotate(keys::SUSPENDED, Value::Null);
    if has_paused(object) {
        patch.set("spec.paused", Value::Null);
    }
    is_suspended(object).then_some(patch)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    #[test]
    fn only_a_pause_that_suspend_set_is_lifted() {
        let ours = set(&Object::default(), true, NOW).unwrap();
        assert_eq!(set(&ours, false, NOW), None);
        assert_eq!(set(&ours, true, NOW), None);
        assert_eq!(lift(&ours).unwrap().0["spec"], json!({"paused": null}));

        let mut theirs = set(&Object(json!({"spec": {"paused": true}})), true, NOW).unwrap();
        theirs.set("spec.paused", true);
        assert_eq!(lift(&theirs), Some(annotate(keys::SUSPENDED, Value::Null)));
    }

    #[test]
    fn a_mark_set_by_hand_counts() {
        let by_hand = annotate(keys::SUSPENDED, "true");
        assert_eq!(set(&by_hand, false, NOW), None);
        assert!(has_paused(&set(&by_hand, true, NOW).unwrap()));
        assert!(lift(&by_hand).is_some() && lift(&Object::default()).is_none());
    }
}
