//! Why a source cannot be read.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use capx_manifest::{Excess, Origin, Problem, ReadError};
use thiserror::Error;

use crate::{ArtifactError, FetchError, limits};

/// Each message is complete: none needs its chain of sources printed.
#[derive(Debug, Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(transparent)]
    Artifact(#[from] ArtifactError),
    #[error("{path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error("{path}: no such file or directory; check the path")]
    NotFound { path: PathBuf },
    #[error("{path} does not exist at {revision}; check the path, which starts at the top of the repository")]
    NotAtRevision { path: PathBuf, revision: String },
    #[error("{path} is a Git submodule, whose files cannot be read; commit them here, or move it out of the path")]
    Submodule { path: PathBuf },
    #[error("{path} leads outside the repository; refer only to files inside it")]
    Escapes { path: PathBuf },
    #[error("{path} is a symlink that leads nowhere; fix or remove it")]
    BrokenLink { path: PathBuf },
    #[error("{path}: more than {} files or {} levels; name a narrower path", limits::ENTRIES, limits::DEPTH)]
    TooManyFiles { path: PathBuf },
    #[error("{path} is not in a Git repository ({cause}); compare with a directory instead")]
    NotInRepository { path: PathBuf, cause: String },
    #[error("the repository has no commit `{revision}`; check the name, or run `git fetch`")]
    UnknownRevision { revision: String },
    #[error("standard input has no Git history; name files, or compare with a directory")]
    StdinAtRevision,
    #[error("{path}: the Git repository is incomplete: {cause}")]
    Damaged { path: PathBuf, cause: String },
    #[error("{path} is a kustomization, but neither kustomize nor kubectl is on PATH; install one of them")]
    NoKustomize { path: PathBuf },
    #[error("{path} is a Helm chart, but helm is not on PATH; install it")]
    NoHelm { path: PathBuf },
    #[error("{path}: {program} failed: {message}")]
    Build { path: PathBuf, program: &'static str, message: String },
    #[error("{path}: {program} did not finish in {timeout:?}; split it into smaller ones, or allow more time")]
    BuildTimeout { path: PathBuf, program: &'static str, timeout: Duration },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    /// For a cause that has no variant of its own. Release 0.1.0 fixed the variants.
    pub(crate) fn other(path: &Path, cause: impl Into<String>) -> Self {
        Self::Io { path: path.into(), cause: io::Error::other(cause.into()) }
    }

    /// The files of a source pass a limit together, and `file` is the first with which they do.
    pub fn excess(file: &str, excess: Excess) -> Self {
        let way_out = match excess {
            Excess::Aliases => "use fewer aliases, or smaller anchors",
            _ => "name a narrower path, or split the source",
        };
        Self::other(Path::new(file), format!("with this file, the source as a whole has {excess}; {way_out}"))
    }

    pub(crate) fn too_large(path: &Path) -> Self {
        ReadError { origin: Origin::new(&path.to_string_lossy(), 0), problem: Problem::TooLarge }.into()
    }
}
