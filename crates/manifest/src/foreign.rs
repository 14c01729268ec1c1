//! Tells the files that lie beside manifests from manifests that are broken.
//!
//! In doubt a file counts as a manifest: an error is cheap, whereas an object that goes unseen gets deleted.

use std::fmt;

use serde_json::{Map, Value};

use crate::Problem;
use crate::parse::{is_named_json, repeats};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkipReason {
    NotAManifest,
    /// It has an apiVersion, but a tool reads it and no API server serves it.
    ToolConfiguration,
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotAManifest => "not a Kubernetes manifest",
            Self::ToolConfiguration => "configuration for a tool, not an object for a cluster",
        })
    }
}

const TOOL_GROUPS: &[&str] = &[
    "apiserver.config.k8s.io",
    "apiserver.k8s.io",
    "audit.k8s.io",
    "backstage.io",
    "bootstrap.aws.infrastructure.cluster.x-k8s.io",
    "builtin",
    "cli.kyverno.io",
    "config.kubernetes.io",
    "ctlptl.dev",
    "eksctl.io",
    "k3d.io",
    "kind.x-k8s.io",
    "kpt.dev",
    "krew.googlecontainertools.github.com",
    "kubeadm.k8s.io",
    "kubelet.config.k8s.io",
    "kubeproxy.config.k8s.io",
    "kubescheduler.config.k8s.io",
    "kustomize.config.k8s.io",
    "skaffold",
];

pub(crate) fn is_tool_configuration(value: &Value) -> bool {
    let Some(api_version) = value["apiVersion"].as_str() else { return false };
    let group = api_version.split('/').next().unwrap_or_default();
    let has = |key| value.get(key).is_some();
    let by_kind = match (group, value["kind"].as_str()) {
        ("clusterctl.cluster.x-k8s.io", _) => has("releaseSeries"),
        ("argoproj.io", Some("ConfigManagementPlugin")) | ("v1", Some("Config")) => true,
        // Helm's Chart.yaml, plugin.yaml and index.yaml.
        ("v1" | "v2" | "v3", None) => !has("metadata") && !has("spec") && (has("name") || has("entries")),
        _ => false,
    };
    by_kind
        || TOOL_GROUPS.contains(&group)
        || value["metadata"]["annotations"]["config.kubernetes.io/local-config"] == "true"
}

pub(crate) fn resembles_manifest(value: &Value) -> bool {
    match value {
        Value::Object(map) => map_resembles_manifest(map),
        Value::Array(items) => items.iter().any(|item| item.get("apiVersion").is_some() && item.get("kind").is_some()),
        // What a file that was cut short, or has no spaces after its colons, reads as.
        Value::String(text) => {
            ["apiVersion", "kind"].iter().any(|key| key.starts_with(text.as_str())) || mentions_manifest(text)
        }
        _ => false,
    }
}

fn map_resembles_manifest(map: &Map<String, Value>) -> bool {
    let get = |field| spelt_like(map, field).map(|key| &map[key]);
    let (metadata, has_body) = (get("metadata"), get("spec").or(get("items")).or(get("data")).is_some());
    match (get("apiVersion"), get("kind")) {
        (Some(_), Some(_)) => true,
        // Grafana's provisioning files say `apiVersion: 1`.
        (Some(api_version), None) => !api_version.is_number() || metadata.is_some(),
        (None, Some(_)) => metadata.is_some() || has_body || map.len() == 1,
        (None, None) => {
            let is_named = metadata.is_some_and(|metadata| metadata.get("name").is_some());
            let only_object_keys = map.keys().all(|key| key == "metadata" || key == "spec");
            is_named && has_body || only_object_keys && !map.is_empty()
        }
    }
}

/// Whether a document is what a web server says in place of a file, which `curl -o` saves all the same.
pub(crate) fn is_error_page(value: &Value) -> bool {
    let is_status = |word: &str| word.parse::<u16>().is_ok_and(|code| (300..600).contains(&code));
    match value {
        Value::String(text) => {
            let lower = text.to_ascii_lowercase();
            lower.starts_with('<')
                || lower.split([' ', ':']).take(3).any(is_status)
                || STATUS_PHRASES.iter().any(|phrase| lower.starts_with(phrase))
        }
        Value::Object(map) if map.len() == 1 && map.iter().all(|(key, text)| is_status(key) && text.is_string()) => {
            true
        }
        Value::Object(map) => {
            let is_about_error = |key: &String| ERROR_KEYS.contains(&key.to_ascii_lowercase().as_str());
            let says_failure = |said: &Value| is_status(said.to_string().trim_matches('"')) || is_error_page(said);
            map.keys().all(is_about_error) && map.values().any(says_failure)
        }
        _ => false,
    }
}

const STATUS_PHRASES: [&str; 9] = [
    "not found",
    "forbidden",
    "unauthorized",
    "access denied",
    "bad ",
    "too many requests",
    "internal server error",
    "service unavailable",
    "gateway time",
];
const ERROR_KEYS: [&str; 7] = ["message", "error", "errors", "status", "code", "detail", "documentation_url"];

/// The key that is `field` but for case, `_` and `-`.
pub(crate) fn spelt_like<'m>(map: &'m Map<String, Value>, field: &str) -> Option<&'m String> {
    map.get_key_value(field)
        .map(|(key, _)| key)
        .or_else(|| map.keys().find(|key| key.replace(['_', '-'], "").eq_ignore_ascii_case(field)))
}

fn mentions_manifest(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    ["apiversion", "kind:", "\"kind\""].iter().any(|word| text.contains(word))
}

/// Whether a file that cannot be parsed is sound for the tool that it was written for.
pub(crate) fn is_other_dialect(file: &str, text: &str, problem: &Problem) -> bool {
    let excusable = match problem {
        Problem::NotFinite | Problem::BinaryTag | Problem::TextAfterSeparator | Problem::LoneCarriageReturn => true,
        Problem::Yaml { advice, .. } if repeats::ADVICE.contains(advice) => true,
        // JSON with comments, as in tsconfig.json.
        Problem::Json { .. } | Problem::Yaml { .. } => {
            is_named_json(file) && text.lines().any(|line| line.trim_start().starts_with("//") || line.contains("/*"))
        }
        _ => false,
    };
    excusable && !mentions_manifest(text)
}
