//! Wraps a revision and packs it. The same manifests give the same bytes, whichever commit holds them.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{anyhow, bail, ensure};
use capx_manifest::{Key, Object};
use capx_planner::intent::grouping::BundleOptions;
use capx_planner::intent::wrap::{WrapOptions, wrap};
use capx_planner::model::finding::Finding;
use capx_planner::model::rollout::{self, Rollout};
use capx_source::{Archive, Cache, Options, Update};
use serde_json::Value;

use super::artifact_store::ArtifactStore;
use crate::source::{Compile, Scope};

const FILE: &str = "manifests.yaml";

pub struct Package {
    pub digest: String,
    pub size: usize,
    pub inventory: Inventory,
    pub problems: Vec<String>,
}

/// The objects of an archive, named as in Git: a namespace may be missing, and any name may hold a variable.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    /// Inside ClusterRollouts, where Flux does not see them.
    pub wrapped: BTreeSet<Key>,
    pub plain: BTreeSet<Key>,
    /// The container images that wrapped objects name.
    pub images: BTreeSet<String>,
}

impl Inventory {
    fn of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut inventory = Self::default();
        for object in objects {
            match object.is(rollout::GROUP, rollout::KIND).then(|| Rollout::from_object(object).ok()).flatten() {
                Some(rollout) => {
                    inventory.wrapped.extend(rollout.spec.objects.iter().map(Object::key));
                    rollout.spec.objects.iter().for_each(|object| inventory.add_images(&object.0));
                }
                None => drop(inventory.plain.insert(object.key())),
            }
        }
        inventory
    }

    fn add_images(&mut self, value: &Value) {
        let containers =
            ["containers", "initContainers"].into_iter().filter_map(|list| value[list].as_array()).flatten();
        self.images.extend(containers.filter_map(|it| it["image"].as_str().map(str::to_owned)));
        let children = value.as_object().into_iter().flat_map(|map| map.values());
        children.chain(value.as_array().into_iter().flatten()).for_each(|child| self.add_images(child));
    }

    pub fn of_archive(archive: &Archive) -> Option<Self> {
        let snapshot = archive.unpack("").ok()?.list(".", &Options::default()).ok()?.read().ok()?;
        Some(Self::of(snapshot.documents().map(|document| &document.object)))
    }
}

pub struct Packer {
    pub scope: Scope,
    /// The archive repeats it, so that a Kustomization changes only its `sourceRef`.
    pub path: String,
    pub artifacts: ArtifactStore,
}

impl Compile for Packer {
    type Output = Package;

    fn compile(&mut self, files: &Cache, _: Update) -> anyhow::Result<Package> {
        let documents = files.read()?.into_documents();
        ensure!(
            !documents.is_empty(),
            "{} holds no manifests, and Flux would prune everything; check --path",
            self.path
        );
        let wrapped = self.scope.with_options(|options| {
            let bundle = BundleOptions { namespace: self.scope.default_namespace.as_deref(), ..options };
            wrap(&documents, &WrapOptions { bundle, escape_variables: true, sync_waves: false })
        });
        let wrapped = wrapped.map_err(|findings| anyhow!(errors(&findings).join("\n")))?;
        if let Some(only) = &self.scope.only_namespace
            && let Some(outside) =
                wrapped.rollouts.iter().find(|it| it.namespace != *only && !it.namespace.contains("${"))
        {
            bail!(
                "{} lies outside --namespace {only}, where capx could not keep Flux from pruning it; move it, or leave it out with --selector",
                outside.key()
            );
        }
        let file = Path::new(self.path.trim_start_matches('/')).join(FILE);
        let archive = Archive::pack([(file, capx_manifest::write_documents(&wrapped.objects))])?;
        self.artifacts.put(&archive).map_err(|error| anyhow!("cannot store the artifact in --state-dir: {error}"))?;
        Ok(Package {
            digest: archive.digest,
            size: archive.bytes.len(),
            inventory: Inventory::of(&wrapped.objects),
            problems: errors(&wrapped.findings),
        })
    }
}

fn errors(findings: &[Finding]) -> Vec<String> {
    findings.iter().filter(|finding| finding.is_error()).map(Finding::to_string).collect()
}
