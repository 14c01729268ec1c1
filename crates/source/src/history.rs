//! The commits that lead to a revision.

use std::path::Path;

use git2::{Repository, Sort};

use crate::{Error, Revision, local};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ancestor {
    pub revision: Revision,
    pub parents: Vec<String>,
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
    let read = |id| {
        let commit = repository.find_commit(id?)?;
        Ok(Ancestor {
            revision: Revision::of_commit(&commit),
            parents: commit.parent_ids().map(|it| it.to_string()).collect(),
        })
    };
    walk.take(limit).map(read).collect()
}
