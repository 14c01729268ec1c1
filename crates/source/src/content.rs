//! The bytes of a file or of a build's output, and the objects that they parse into.

use std::fmt;
use std::sync::Arc;

use capx_manifest::{Document, Found, Origin, PackedFile, ReadError, Skipped};
use git2::{ObjectType, Oid};

/// The id that Git gives the same bytes, so a file on disk compares with one in a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ContentId(pub(crate) Oid);

impl ContentId {
    /// `None` for the crafted bytes that libgit2 refuses to hash.
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        Oid::hash_object(ObjectType::Blob, bytes).ok().map(Self)
    }
}

impl fmt::Display for ContentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The objects of one file, kustomization or chart.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceFile {
    /// As [`crate::Entry::path`].
    pub path: Arc<str>,
    pub documents: Vec<Document>,
    pub skipped: Vec<Skipped>,
}

impl SourceFile {
    pub(crate) fn unpacked(path: &Arc<str>, file: PackedFile) -> Self {
        let Found { documents, skipped } = file.into();
        Self { path: path.clone(), documents, skipped }
    }
}

pub(crate) struct Content {
    pub bytes: Arc<Vec<u8>>,
    pub form: Form,
}

#[derive(PartialEq)]
pub(crate) enum Form {
    /// Named by the user, so it must hold manifests.
    Named,
    /// Found in a directory.
    Found,
    /// A build's output, with the origin of each object in it.
    Built(Vec<Origin>),
}

impl Form {
    pub fn parse(&self, path: &str, bytes: &[u8]) -> Result<PackedFile, ReadError> {
        let mut file = match self {
            Self::Found => PackedFile::read_lenient(path, bytes)?,
            Self::Named | Self::Built(_) => PackedFile::read(path, bytes)?,
        };
        if let Self::Built(origins) = self {
            file.documents.iter_mut().zip(origins).for_each(|(document, origin)| document.origin = origin.clone());
        }
        Ok(file)
    }
}
