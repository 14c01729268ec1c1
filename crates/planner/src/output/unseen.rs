//! What a plan could not read, and where it found what it could. The JSON of these types is public.

use std::fmt;

use capx_manifest::{Key, Origin};
use serde::Serialize;

/// Something that the commit changes, that could reach a machine, and that capx cannot see into.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Unseen {
    /// An object, a file or a directory.
    pub name: String,
    pub cause: String,
    /// How to show it to capx.
    pub fix: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// Whether it can only take machines away, and replace none.
    pub only_removes: bool,
}

impl Unseen {
    pub fn new(name: String, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { name, cause: cause.into(), fix: fix.into(), file: None, line: None, only_removes: false }
    }

    pub fn at(self, origin: &Origin) -> Self {
        let file = Some(origin.file.to_string()).filter(|file| !file.is_empty());
        Self { file, line: Some(origin.line).filter(|line| *line > 0), ..self }
    }

    pub fn only_removing(self) -> Self {
        Self { only_removes: true, ..self }
    }
}

/// Something that cannot reach a machine, and was passed over.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    pub reason: Reason,
    pub name: String,
}

impl LeftOut {
    pub fn new(name: String, reason: Reason) -> Self {
        Self { reason, name }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub enum Reason {
    NotListed,
    Unreadable,
    Secret,
    Remote,
    NotBuilt,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotListed => "listed by no kustomization",
            Self::Unreadable => "not readable as manifests",
            Self::Secret => "secrets that capx lacks",
            Self::Remote => "from elsewhere",
            Self::NotBuilt => "unrelated, so not built",
        })
    }
}

/// What applies a Cluster or a ClusterClass.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Unit {
    /// A Kustomization, HelmRelease or Application.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<Key>,
    /// Where that is defined; without one, the file or directory that holds the cluster.
    pub file: String,
}

impl Unit {
    pub fn new(object: Option<Key>, file: String) -> Self {
        Self { object, file }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.object {
            Some(object) => write!(f, "{} {} in {}", object.kind, object.name, self.file),
            None => f.write_str(&self.file),
        }
    }
}
