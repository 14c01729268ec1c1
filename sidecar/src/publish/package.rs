//! Wraps a revision and packs it. The same manifests give the same bytes, whichever commit holds them.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{anyhow, bail, ensure};
use capx_planner::intent::grouping::BundleOptions;
use capx_source::{Archive, Cache, Update};

use super::artifact_store::ArtifactStore;
use super::inventory::Inventory;
use super::rewrap::{Manifests, Rewrapper};
use crate::source::{Compile, Scope};

const FILE: &str = "manifests.yaml";

pub struct Package {
    pub digest: String,
    pub size: usize,
    pub inventory: Arc<Inventory>,
    pub problems: Vec<String>,
}

pub struct Packer {
    scope: Scope,
    /// The archive repeats it, so that a Kustomization changes only its `sourceRef`.
    path: String,
    artifacts: ArtifactStore,
    rewrapper: Rewrapper,
}

impl Packer {
    pub fn new(scope: Scope, path: &str, artifacts: ArtifactStore) -> Self {
        Self { scope, path: path.to_owned(), artifacts, rewrapper: Rewrapper::default() }
    }

    fn pack(&self, text: &[Arc<str>]) -> anyhow::Result<Archive> {
        let (started, file) = (Instant::now(), Path::new(self.path.trim_start_matches('/')).join(FILE));
        let archive = Archive::pack_pieces(&file, &Vec::from_iter(text.iter().map(|piece| piece.as_bytes())))?;
        self.artifacts.put(&archive).map_err(|error| anyhow!("cannot store the artifact in --state-dir: {error}"))?;
        let (bytes, microseconds) = (archive.bytes.len(), started.elapsed().as_micros() as u64);
        tracing::info!(digest = archive.digest, bytes, microseconds, "packed");
        Ok(archive)
    }
}

impl Compile for Packer {
    type Output = Package;

    fn compile(&mut self, files: &Cache, update: Update) -> anyhow::Result<Package> {
        let Manifests { text, rollouts, inventory, problems } = self.scope.with_options(|options| {
            let options = BundleOptions { namespace: self.scope.default_namespace.as_deref(), ..options };
            self.rewrapper.wrap(files, update, &options)
        })?;
        ensure!(!text.is_empty(), "{} holds no manifests, and Flux would prune everything; check --path", self.path);
        if let Some(only) = &self.scope.only_namespace
            && let Some(outside) = rollouts.iter().find(|it| it.namespace != *only && !it.namespace.contains("${"))
        {
            bail!(
                "{outside} lies outside --namespace {only}, where capx could not keep Flux from pruning it; move it, or leave it out with --selector"
            );
        }
        let archive = self.pack(&text)?;
        Ok(Package { digest: archive.digest, size: archive.bytes.len(), inventory, problems })
    }
}
