//! A provider's webhook refusals, as ValidatingAdmissionPolicies on the real API server.

use anyhow::Result;
use capx_manifest::Object;
use serde_json::json;

use crate::api::{Api, tolerate};
use crate::wait::{START_TIMEOUT, wait_for};

pub(super) struct Rule<'a> {
    pub name: &'a str,
    pub group: &'a str,
    pub plural: &'a str,
    /// A CEL expression over `object` and `oldObject`, which is null on creation.
    pub allows: &'a str,
    pub message: &'a str,
}

/// Installs `rules`, and waits until the API server enforces them.
pub(super) fn enforce(api: &Api, rules: &[Rule]) -> Result<()> {
    for rule in rules {
        install(api, rule)?;
    }
    // The server loads policies in order, a moment later. When a later one bites, so do these.
    let name = format!("after-{}", rules.last().map_or("nothing", |rule| rule.name));
    let allows = format!("object.metadata.name != '{name}'");
    install(api, &Rule { name: &name, group: "", plural: "podtemplates", allows: &allows, message: "a probe" })?;
    let probe =
        json!({"metadata": {"name": name}, "template": {"spec": {"containers": [{"name": "none", "image": "none"}]}}});
    wait_for("the admission policies to load", START_TIMEOUT, || {
        let answer = api.request("POST", "/api/v1/namespaces/kube-system/podtemplates?dryRun=All", Some(&probe));
        Ok(tolerate(422, answer)?.is_none().then_some(()))
    })
}

fn install(api: &Api, rule: &Rule) -> Result<()> {
    let resources = json!({"apiGroups": [rule.group], "apiVersions": ["*"], "resources": [rule.plural], "operations": ["CREATE", "UPDATE"]});
    let policy = json!({
        "matchConstraints": {"resourceRules": [resources]},
        "validations": [{"expression": rule.allows, "message": rule.message}],
    });
    let binding = json!({"policyName": rule.name, "validationActions": ["Deny"]});
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        api.create_if_absent(&Object(json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": rule.name},
            "spec": spec,
        })))?;
    }
    Ok(())
}
