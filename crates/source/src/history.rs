//! The commits that lead to a revision.

use std::path::Path;

use git2::{Repository, Sort};

use crate::{Error, Revision, local};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ancestor {
    pub revision: Revision,
    pub parents: Vec<String>,
    pub author: String,
}

impl Ancestor {
    pub(crate) fn of_commit(commit: &git2::Commit<'_>) -> Self {
        Self {
            revision: Revision::of_commit(commit),
            parents: commit.parent_ids().map(|it| it.to_string()).collect(),
            author: String::from_utf8_lossy(commit.author().name_bytes()).into_owned(),
        }
    }
}

/// `HEAD` of the work tree that holds `path` and its ancestors: at most `limit`, the newest first.
pub fn ancestors_of_head(path: &Path, limit: usize) -> Result<Vec<Ancestor>, Error> {
    let (repository, ..) = local::discover(path)?;
    ancestors(&repository, "HEAD", limit)
        .map_err(|error| Error::other(path, format!("cannot read its history: {}", error.message())))
}

/// No commit comes before one of its children.
pub(crate) fn ancestors(repository: &Repository, revision: &str, limit: usize) -> Result<Vec<Ancestor>, git2::Error> {
    let mut walk = repository.revwalk()?;
    walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME)?;
    walk.push(repository.revparse_single(revision)?.peel_to_commit()?.id())?;
    walk.take(limit).map(|id| Ok(Ancestor::of_commit(&repository.find_commit(id?)?))).collect()
}
