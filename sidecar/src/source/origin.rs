//! Where revisions come from. Every call blocks.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, anyhow};
use capx_manifest::Object;
use capx_source::{Archive, Cache, Options, Remote, Revision, Update};

use crate::{flux, lock};

pub enum Origin {
    Git(Box<Remote>),
    Flux { source: FluxSource, timeout: Duration, downloaded: Option<Archive> },
}

/// A Flux source's artifact can change under one revision, as when its ignore rules do.
#[derive(Clone, PartialEq)]
pub struct Version {
    pub revision: Revision,
    digest: Option<String>,
}

/// A GitRepository or OCIRepository, as a watch last saw it.
#[derive(Clone)]
pub struct FluxSource {
    pub reference: flux::Reference,
    artifact: Arc<Mutex<Result<Artifact, String>>>,
}

#[derive(Clone, PartialEq)]
struct Artifact {
    url: String,
    digest: String,
    revision: String,
}

impl FluxSource {
    pub fn new(reference: flux::Reference) -> Self {
        Self { artifact: Arc::new(Mutex::new(Err(format!("{reference} has not been seen yet")))), reference }
    }

    /// Gives whether it was news.
    pub fn learn(&self, seen: Result<Option<Object>, String>) -> bool {
        let reference = &self.reference;
        let artifact = seen.and_then(|object| {
            let object = object.ok_or_else(|| format!("there is no {reference}; check --flux-source"))?;
            let field = |name: &str| Some(object.0["status"]["artifact"][name].as_str()?.to_owned());
            let read = || Some(Artifact { url: field("url")?, digest: field("digest")?, revision: field("revision")? });
            read().ok_or_else(|| format!("{reference} has no artifact yet; its Ready condition says why"))
        });
        std::mem::replace(&mut *lock(&self.artifact), artifact.clone()) != artifact
    }
}

impl Origin {
    pub fn latest(&mut self) -> anyhow::Result<Version> {
        match self {
            Self::Git(remote) => Ok(Version { revision: remote.fetch()?, digest: None }),
            Self::Flux { source, timeout, downloaded } => {
                let Artifact { url, digest, revision } = lock(&source.artifact).clone().map_err(|it| anyhow!(it))?;
                if downloaded.as_ref().is_none_or(|archive| !archive.digest.eq_ignore_ascii_case(&digest)) {
                    *downloaded = Some(Archive::download(&url, &digest, *timeout)?);
                }
                Ok(Version { revision: Revision { id: revision, summary: String::new() }, digest: Some(digest) })
            }
        }
    }

    /// `revision` is what [`Origin::latest`] gave last.
    pub fn update(&mut self, revision: &Revision, path: &str, files: &mut Cache) -> anyhow::Result<Update> {
        let options = Options::default();
        match self {
            Self::Git(remote) => Ok(remote.update(revision, path, &options, files)?),
            Self::Flux { downloaded, .. } => {
                let artifact = downloaded.as_ref().context("no artifact has been downloaded")?.unpack(&revision.id)?;
                Ok(files.update(&artifact.list(path, &options)?)?)
            }
        }
    }
}
