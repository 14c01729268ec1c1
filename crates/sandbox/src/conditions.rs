//! Status conditions for the stand-ins to report.

use capx_manifest::Object;
use jiff::Timestamp;
use serde_json::{Value, json};

pub(crate) fn now() -> String {
    Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// A standard Kubernetes condition, current for the generation of `object`.
pub(crate) fn condition(object: &Object, kind: &str, holds: bool) -> Value {
    json!({
        "type": kind,
        "status": if holds { "True" } else { "False" },
        "reason": if holds { kind.into() } else { format!("Not{kind}") },
        "message": "",
        "observedGeneration": object.int("metadata.generation"),
        "lastTransitionTime": now(),
    })
}

/// A true condition of Cluster API's v1beta1 contract.
pub(crate) fn v1beta1_true(kind: &str) -> Value {
    json!({"type": kind, "status": "True", "lastTransitionTime": now()})
}

/// A false condition of Cluster API's v1beta1 contract, whose schema refuses an empty message.
pub(crate) fn v1beta1_false(kind: &str, severity: &str, reason: &str, message: &str) -> Value {
    let mut condition =
        json!({"type": kind, "status": "False", "severity": severity, "reason": reason, "lastTransitionTime": now()});
    if !message.is_empty() {
        condition["message"] = message.into();
    }
    condition
}
