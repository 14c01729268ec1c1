//! The bare clone on disk. It is only a cache, so the cure for any trouble with it is to throw it away.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use git2::{Oid, Repository, RepositoryInitOptions, RepositoryOpenFlags};

use crate::tree::SealedTree;
use crate::{Ancestor, Error, Revision};

/// Each fetch adds a pack and an index, and libgit2 never repacks.
const PACK_FILES: usize = 512;
/// Tells the server what we have, so that it sends only the difference.
const CURRENT: &str = "refs/heads/current";

pub(super) struct LocalClone {
    path: PathBuf,
    damaged: Arc<AtomicBool>,
}

impl LocalClone {
    pub fn new(path: PathBuf) -> Self {
        Self { path, damaged: Arc::default() }
    }

    /// Returns whether a clone is left.
    pub fn keep_if_sound(&mut self) -> Result<bool, Error> {
        let is_sound = !self.damaged.load(Ordering::Relaxed)
            && fs::read_dir(self.path.join("objects/pack")).is_ok_and(|packs| packs.count() <= PACK_FILES)
            && Repository::open_bare(&self.path).is_ok();
        if !is_sound {
            self.discard()?;
        }
        Ok(is_sound)
    }

    pub fn discard(&mut self) -> Result<(), Error> {
        self.damaged = Arc::default();
        let removed = if self.path.is_dir() { fs::remove_dir_all(&self.path) } else { fs::remove_file(&self.path) };
        match removed {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(&self.path)(error)),
            _ => Ok(()),
        }
    }

    pub fn open(&self) -> Result<Repository, Error> {
        let create = |_| {
            let repository =
                Repository::init_opts(&self.path, RepositoryInitOptions::new().bare(true).external_template(false))?;
            // A redirect to another host must not receive the token.
            repository.config()?.set_bool("http.followRedirects", false)?;
            Ok(repository)
        };
        Repository::open_bare(&self.path)
            .or_else(create)
            .map_err(|error: git2::Error| Error::io(&self.path)(io::Error::other(error.message().to_owned())))
    }

    /// `open_bare` does not read where a shallow clone's history ends.
    pub fn open_shallow(&self) -> Result<Repository, git2::Error> {
        Repository::open_ext(&self.path, RepositoryOpenFlags::BARE | RepositoryOpenFlags::NO_SEARCH, [""; 0])
    }

    pub fn describe(&self, revision: &Revision) -> Result<Ancestor, git2::Error> {
        let repository = Repository::open_bare(&self.path)?;
        repository.find_commit(revision.id.parse()?).map(|commit| Ancestor::of_commit(&commit))
    }

    pub fn tree(&self, revision: &Revision) -> Result<SealedTree, Error> {
        let open = || -> Result<_, git2::Error> {
            let repository = Repository::open_bare(&self.path)?;
            let root = repository.find_commit(revision.id.parse()?)?.tree_id();
            Ok(SealedTree::of_commit(repository, root, self.damaged.clone()))
        };
        open().map_err(|error| {
            self.damaged.store(true, Ordering::Relaxed);
            Error::Damaged { path: self.path.clone(), cause: error.message().to_owned() }
        })
    }
}

/// The commit that `id` is, or that a tag with that id points to.
pub(super) fn commit(repository: &Repository, id: Oid) -> Result<Revision, git2::Error> {
    Ok(Revision::of_commit(&repository.find_object(id, None)?.peel_to_commit()?))
}

pub(super) fn keep(repository: &Repository, id: Oid) -> Result<Revision, git2::Error> {
    let revision = commit(repository, id)?;
    let id = revision.id.parse()?;
    if repository.refname_to_id(CURRENT).ok() != Some(id) {
        repository.reference(CURRENT, id, true, "fetch")?;
    }
    Ok(revision)
}
