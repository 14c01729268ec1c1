//! Inline files and credentials appear in no step, message or annotation.

use capx_planner::keys;
use capx_planner::value::diff::{diff, scrub};
use serde_json::json;

use crate::fixture::*;

#[test]
fn secret_values_are_hidden_in_differences_and_in_messages() {
    for (value, expected) in [
        (json!({"files": [{"content": "hunter2"}]}), "spec.files[0].content"),
        (json!({"users": [{"passwd": "hunter2"}]}), "spec.users[0].passwd"),
        (json!({"clientSecret": "hunter2"}), "spec.clientSecret"),
        (json!({"variables": [{"name": "adminPassword", "value": "hunter2"}]}), "spec.variables[0].value"),
        (json!({"extraArgs": [{"name": "oidc-client-secret", "value": "hunter2"}]}), "spec.extraArgs[0].value"),
    ] {
        let change = diff("spec", &json!({}), &value).pop().unwrap();
        assert_eq!(change.to_string(), format!("{expected}: (none) → (hidden)"));
        assert_eq!(scrub("invalid value hunter2", &value), "invalid value (hidden)");
    }
}

#[test]
fn a_rollout_for_a_secret_file_does_not_record_it() {
    let mut world = World::standard();
    let files = json!([{"content": "hunter2"}]);
    let plan = world.commit(|git| git.set("plane", "spec.kubeadmConfigSpec.files", files)).sync();
    for shown in [&*json!(plan.steps).to_string(), world.live("plane").annotation(keys::ROLLOUT).unwrap()] {
        assert!(shown.contains("(hidden)") && !shown.contains("hunter2"), "{shown}");
    }
}
