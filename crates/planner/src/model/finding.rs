//! What is wrong with manifests, found from the manifests alone.

use std::fmt;

use capx_manifest::{Document, Key};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Scripts match on these codes: never rename one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    DuplicateObject,
    NumericVersion,
    VersionConflict,
    VersionSkew,
    /// A kubeadm pool on another minor than its control plane.
    PinnedMinor,
    InvalidAnnotation,
    /// An object that a ClusterRollout may not hold.
    ForeignObject,
    RolloutTooLarge,
    IgnoredPatch,
    DanglingReference,
    UnusedTemplate,
    NoCluster,
    ImageVersion,
    AutoscaledReplicas,
    EvenEtcd,
    VariableInHash,
    SopsInHash,
    IgnoredSetting,
    NonNumericReplicas,
    /// An object that is nearly a Cluster, or nearly one of its pools.
    LikelySlip,
    UrgentPool,
    /// What the API server or one of Cluster API's webhooks would refuse.
    InvalidField,
    InvalidVariable,
    FailingPatch,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    pub severity: Severity,
    pub code: Code,
    /// Empty for an object that came from no file.
    pub file: String,
    pub line: usize,
    pub object: Key,
    pub message: String,
    pub fix: String,
}

impl Finding {
    /// An error at `field` of a document; `""` is the whole object.
    pub fn error(code: Code, document: &Document, field: &str, message: String, fix: String) -> Self {
        let origin = if field.is_empty() { document.origin.clone() } else { document.origin.field(field) };
        let (file, line) = (origin.file.to_string(), origin.line);
        Self { severity: Severity::Error, code, file, line, object: document.object.key(), message, fix }
    }

    pub fn warning(code: Code, document: &Document, field: &str, message: String, fix: String) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, document, field, message, fix) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file.as_str(), self.line) {
            ("", _) => {}
            (file, 0) => write!(f, "{file}: ")?,
            (file, line) => write!(f, "{file}:{line}: ")?,
        }
        write!(f, "{}: {} [{}]. {}", self.object, self.message, self.code, self.fix)
    }
}
