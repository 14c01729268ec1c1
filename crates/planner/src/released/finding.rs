use std::fmt;

use capx_manifest::{Document, Key};
use serde::{Deserialize, Serialize};

use super::recast;
use crate::model::finding as current;
pub use current::Severity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    DuplicateObject,
    NumericVersion,
    VersionConflict,
    VersionSkew,
    PinnedMinor,
    InvalidAnnotation,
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
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: Code,
    pub file: String,
    pub line: usize,
    pub object: Key,
    pub message: String,
    pub fix: String,
}

/// Leaves out the warnings that have no code here. A slip is an error, and keeps its nearest code.
pub(super) fn known(findings: impl IntoIterator<Item = current::Finding>) -> Vec<Finding> {
    let convert = |mut it: current::Finding| {
        if it.code == current::Code::LikelySlip {
            it.code = current::Code::NoCluster;
        }
        recast(&it)
    };
    findings.into_iter().filter_map(convert).collect()
}

impl From<Finding> for current::Finding {
    fn from(Finding { severity, code, file, line, object, message, fix }: Finding) -> Self {
        Self { severity, code: recast(&code).unwrap_or(current::Code::NoCluster), file, line, object, message, fix }
    }
}

impl Finding {
    pub fn error(code: Code, document: &Document, field: &str, message: String, fix: String) -> Self {
        let current::Finding { severity, file, line, object, message, fix, .. } =
            current::Finding::error(current::Code::NoCluster, document, field, message, fix);
        Self { severity, code, file, line, object, message, fix }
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
        current::Finding::from(self.clone()).fmt(f)
    }
}
