//! Where revisions come from. Every call blocks.

use std::path::Path;

use capx_source::{Cache, Options, Remote, RemoteConfig, Revision, Update};

pub enum Origin {
    Git(Box<Remote>),
}

impl Origin {
    pub fn git(config: RemoteConfig, state: &Path) -> Self {
        Self::Git(Box::new(Remote::new(config, state)))
    }

    pub fn latest(&mut self) -> anyhow::Result<Revision> {
        match self {
            Self::Git(remote) => Ok(remote.fetch()?),
        }
    }

    /// `revision` is what [`Origin::latest`] gave last.
    pub fn update(&mut self, revision: &Revision, path: &str, files: &mut Cache) -> anyhow::Result<Update> {
        match self {
            Self::Git(remote) => Ok(remote.update(revision, path, &Options::default(), files)?),
        }
    }
}
