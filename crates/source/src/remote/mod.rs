//! Follows a branch, tag or commit of a remote Git repository, in a bare clone of its own.

mod clone;
mod deadline;
mod error;
mod session;
mod settings;
mod stream;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use git2::{Oid, Repository};

use self::clone::LocalClone;
pub use self::error::FetchError;
use self::session::{Session, Want};
use crate::tree::Tree;
use crate::{Ancestor, Cache, Error, Listing, Options, Revision, Update, display_url, history};

/// Every file named here is read again on each fetch, so it can be rotated.
#[derive(Clone)]
pub struct RemoteConfig {
    /// A path, or a `file`, `http`, `https` or `ssh` URL, or `user@host:path`.
    pub url: String,
    /// A branch, a tag, a full ref, `HEAD` or a commit id.
    pub reference: String,
    /// Sent with the token, or over SSH, when the URL names no user; `git` if unset.
    pub username: Option<String>,
    pub token_file: Option<PathBuf>,
    /// PEM certificates to trust beside the system's. The process goes on trusting them until it ends.
    pub ca_file: Option<PathBuf>,
    /// A private key without a passphrase; the SSH agent is asked if unset.
    pub ssh_key_file: Option<PathBuf>,
    /// `~/.ssh/known_hosts` and `/etc/ssh/ssh_known_hosts` if unset. A host that is not listed is refused.
    pub known_hosts_file: Option<PathBuf>,
    /// For a whole fetch, from the look-up of the host to the last byte.
    pub timeout: Duration,
}

impl RemoteConfig {
    pub fn new(url: &str, reference: &str) -> Self {
        Self {
            url: url.to_owned(),
            reference: reference.to_owned(),
            username: None,
            token_file: None,
            ca_file: None,
            ssh_key_file: None,
            known_hosts_file: None,
            timeout: Duration::from_secs(120),
        }
    }
}

impl fmt::Debug for RemoteConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RemoteConfig({} at {})", display_url(&self.url), self.reference)
    }
}

pub struct Remote {
    config: RemoteConfig,
    clone: LocalClone,
    /// What a commit id, which may be abbreviated, turned out to mean.
    pinned: Option<Oid>,
    /// How many commits a fetch brings.
    depth: usize,
}

impl Remote {
    /// The clone lives in `directory`/clone.git, and survives a restart. Nothing happens until [`Remote::fetch`].
    pub fn new(config: RemoteConfig, directory: impl AsRef<Path>) -> Self {
        let pinned = Some(&config.reference).filter(|id| id.len() == 40).and_then(|id| id.parse().ok());
        Self { clone: LocalClone::new(directory.as_ref().join("clone.git")), config, pinned, depth: 1 }
    }

    /// One that also fetches the commits before the newest, up to `depth` in all.
    pub fn with_history(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// `revision` and as many of its ancestors as were asked for, the newest first.
    pub fn ancestors(&mut self, revision: &Revision) -> Result<Vec<Ancestor>, Error> {
        let found = self.clone.open_shallow().and_then(|it| history::ancestors(&it, &revision.id, self.depth));
        found.or_else(|error| self.clone.discard().and(Err(FetchError::download(&self.config, &error).into())))
    }

    /// A commit that the clone holds, with the ids of its parents even where they were not fetched.
    pub fn describe(&self, revision: &Revision) -> Option<Ancestor> {
        self.clone.describe(revision).ok()
    }

    pub fn display_url(&self) -> String {
        display_url(&self.config.url)
    }

    /// The commit that the reference names now. When that has not moved, this only lists the remote's refs.
    /// A listing from before a fetch may no longer be readable after it.
    pub fn fetch(&mut self) -> Result<Revision, Error> {
        let is_reused = self.clone.keep_if_sound()?;
        let repository = self.clone.open()?;
        if let Some(revision) = self.pinned.and_then(|id| clone::commit(&repository, id).ok()) {
            return Ok(revision);
        }
        // One session, so that a second attempt has the same deadline.
        let session = Session::start(&self.config, self.depth)?;
        match self.fetch_once(&session, repository) {
            Err(Error::Fetch(FetchError::Download { cause, .. })) if is_reused => {
                tracing::warn!(url = self.display_url(), cause, "fetch failed; cloning afresh");
                self.clone.discard()?;
                self.fetch_once(&session, self.clone.open()?)
            }
            result => result,
        }
    }

    /// `path` starts at the top of the repository, and must exist at `revision`, which the last fetch returned.
    pub fn list(&self, revision: &Revision, path: impl AsRef<Path>, options: &Options) -> Result<Listing, Error> {
        let tree = Arc::new(Tree::Sealed(self.clone.tree(revision)?));
        Listing::of_sealed(tree, revision.clone(), path.as_ref(), options)
    }

    /// Lists `path` and updates `cache` from it. If the clone proves damaged it is fetched anew, so the
    /// update may be to a later revision.
    pub fn update(
        &mut self,
        revision: &Revision,
        path: impl AsRef<Path>,
        options: &Options,
        cache: &mut Cache,
    ) -> Result<Update, Error> {
        match self.list(revision, &path, options).and_then(|listing| cache.update(&listing)) {
            Err(error @ Error::Damaged { .. }) => {
                tracing::warn!(url = self.display_url(), %error, "cloning afresh");
                let revision = self.fetch()?;
                cache.update(&self.list(&revision, path, options)?)
            }
            result => result,
        }
    }

    fn fetch_once(&mut self, session: &Session, repository: Repository) -> Result<Revision, Error> {
        match session.fetch(&repository, Want::Reference) {
            Ok(Some(id)) => Ok(self.keep(&repository, id)?),
            Ok(None) if is_commit_id(&self.config.reference) => self.fetch_commit(session, &repository),
            Ok(None) => Err(self.unknown_reference()),
            Err(error) => Err(error.into()),
        }
    }

    fn fetch_commit(&mut self, session: &Session, repository: &Repository) -> Result<Revision, Error> {
        if let Some(id) = self.pinned {
            match session.fetch(repository, Want::Commit(id)).and_then(|_| self.keep(repository, id)) {
                Ok(revision) => return Ok(revision),
                Err(late @ FetchError::Timeout { .. }) => return Err(late.into()),
                // Many servers refuse to send a commit that is not the tip of a ref.
                Err(_) => {}
            }
        }
        self.clone.discard()?;
        let repository = self.clone.open()?;
        session.fetch(&repository, Want::History)?;
        let id = repository.find_commit_by_prefix(&self.config.reference).map_err(|_| self.unknown_reference())?.id();
        self.pinned = Some(id);
        Ok(self.keep(&repository, id)?)
    }

    fn keep(&self, repository: &Repository, id: Oid) -> Result<Revision, FetchError> {
        clone::keep(repository, id).map_err(|error| FetchError::download(&self.config, &error))
    }

    fn unknown_reference(&self) -> Error {
        FetchError::UnknownReference { url: self.display_url(), reference: self.config.reference.clone() }.into()
    }
}

fn is_commit_id(reference: &str) -> bool {
    (7..=40).contains(&reference.len()) && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}
