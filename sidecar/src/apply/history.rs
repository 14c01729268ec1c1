//! A source's earlier commits, and what each of them asked for. Every call blocks.

use capx_planner::intent::upgrade_path::MOST_COMMITS;
use capx_source::{Ancestor, Cache, Error, Options, Remote, Revision};

use super::desired::Desired;
use super::index::Index;
use crate::source::{Compile, Scope};

/// A second clone of the source, with its history. It is fetched only when a cluster needs more than the newest commit.
pub struct History {
    remote: Remote,
    path: String,
    scope: Scope,
}

/// Reads one commit after another. Each costs only what it changed.
pub struct Replay<'a> {
    history: &'a History,
    index: Index,
    files: Cache,
}

impl History {
    pub fn new(remote: Remote, path: &str, scope: Scope) -> Self {
        Self { remote: remote.with_history(MOST_COMMITS), path: path.to_owned(), scope }
    }

    /// `head` and its ancestors, the newest first.
    pub fn fetch(&mut self, head: &Revision) -> Result<(Vec<Ancestor>, Replay<'_>), Error> {
        self.remote.fetch()?;
        let ancestors = self.remote.ancestors(head)?;
        Ok((ancestors, Replay { history: self, index: Index::new(self.scope.clone()), files: Cache::default() }))
    }
}

impl Replay<'_> {
    /// `None` for a commit that cannot be read.
    pub fn at(&mut self, revision: &Revision) -> Option<Desired> {
        let History { remote, path, .. } = self.history;
        let update = remote.list(revision, path, &Options::default()).and_then(|it| self.files.update(&it)).ok()?;
        self.index.compile(&self.files, update).inspect_err(|_| self.files = Cache::default()).ok()
    }
}
