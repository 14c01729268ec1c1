//! Files to read, whether on disk, in a commit or in an artifact.

mod disk;
mod sealed;

use std::ffi::OsString;
use std::path::Path;

pub(crate) use disk::read_limited;
pub use disk::work_tree;
pub(crate) use sealed::{Link, SealedTree};

use crate::path::Place;
use crate::{ContentId, Error};

pub(crate) enum Tree {
    Disk,
    Sealed(SealedTree),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    File,
    Directory,
    Symlink,
    Submodule,
    /// A pipe, socket or device.
    Special,
}

/// Where a path leads once its symlinks are followed.
pub(crate) struct Resolved {
    pub place: Place,
    pub kind: Kind,
    /// The symlinks that were followed; only a sealed tree tells.
    pub links: Vec<Link>,
}

impl Tree {
    pub fn resolve(&self, place: &Place) -> Result<Option<Resolved>, Error> {
        match self {
            Self::Disk => disk::resolve(place),
            Self::Sealed(tree) => tree.resolve(place),
        }
    }

    /// Sorted by name.
    pub fn children(&self, directory: &Place) -> Result<Vec<(OsString, Kind)>, Error> {
        match self {
            Self::Disk => disk::children(directory),
            Self::Sealed(tree) => tree.children(directory),
        }
    }

    pub fn read(&self, file: &Place) -> Result<Vec<u8>, Error> {
        match self {
            Self::Disk => disk::read(file),
            Self::Sealed(tree) => tree.read(file),
        }
    }

    pub fn id(&self, file: &Place) -> Result<Option<ContentId>, Error> {
        match self {
            Self::Disk => Ok(ContentId::of(&disk::read(file)?)),
            Self::Sealed(tree) => tree.id(file),
        }
    }

    /// Whether a build in `directory` may read `file`. On disk the source is the work tree, or else the working directory.
    pub fn is_in_source(&self, file: &Path, directory: &Path) -> bool {
        let top = || work_tree(directory).or_else(|| std::fs::canonicalize(".").ok());
        self.is_sealed() || top().is_some_and(|top| file.starts_with(top))
    }

    pub fn is_sealed(&self) -> bool {
        matches!(self, Self::Sealed(_))
    }
}

pub(crate) fn is_hidden(name: impl AsRef<Path>) -> bool {
    name.as_ref().as_os_str().as_encoded_bytes().starts_with(b".")
}
