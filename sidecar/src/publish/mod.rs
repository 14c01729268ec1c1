//! Delivering a source through Flux: an ExternalArtifact of the wrapped manifests, for a Kustomization to apply.

mod artifact_store;
mod consumers;
mod handover;
mod package;

use capx_controller::backoff::Backoff;
use capx_controller::{Api, Error, Previews, Reader};
use std::sync::Arc;

use anyhow::{anyhow, bail};
use capx_manifest::Object;
use capx_planner::model::observed::Observed;
use capx_source::Revision;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::json;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use crate::flux;
use crate::record::{Recorder, Synced};
use crate::source::{Failure, Reading, Scope};
pub use artifact_store::ArtifactStore;
use consumers::Editors;
use package::Inventory;
pub use package::{Package, Packer};

/// The first step of an archive's URL.
pub const DIRECTORY: &str = "artifacts";
const PATCHES_AT_ONCE: usize = 8;

/// The ExternalArtifact, as a watch last saw it.
type Seen = Result<Option<Object>, String>;

pub struct Publisher {
    pub target: flux::Reference,
    /// What Flux shows as the artifact's origin.
    pub source: Option<flux::Reference>,
    pub url: String,
    pub path: String,
    pub scope: Scope,
    pub artifacts: ArtifactStore,
    /// Asks for a fetch.
    pub poke: Arc<Notify>,
}

/// What this process knows of the artifact's past.
#[derive(Default)]
struct History {
    /// The inventory of the last publication that succeeded.
    published: Option<Inventory>,
    /// The artifact's digest, and when it was first seen.
    sighting: Option<(String, Instant)>,
}

impl History {
    fn note(&mut self, live: Option<&Object>) -> Option<Instant> {
        let digest = live?.str("status.artifact.digest")?;
        self.sighting.take_if(|(known, _)| known != digest);
        Some(self.sighting.get_or_insert_with(|| (digest.to_owned(), Instant::now())).1)
    }
}

impl Publisher {
    /// Never ends.
    pub async fn run(&self, api: &Api, recorder: Recorder, readings: watch::Receiver<Reading<Package>>) {
        let (sender, mut seen) = watch::channel(Ok(None));
        let watching = self.target.watch(api.client(), |object| drop(sender.send_replace(object)));
        let (of_editors, mut editors) = watch::channel(None);
        let tell = |found: &Editors| {
            _ = of_editors.send_if_modified(|known| known.replace(found.clone()).as_ref() != Some(found))
        };
        let namespace = self.scope.only_namespace.as_ref().map(|_| self.target.namespace.as_str());
        let working = async {
            _ = (seen.changed().await, editors.changed().await);
            self.work(api, recorder, readings, seen, editors).await;
        };
        tokio::join!(watching, consumers::watch(api.client(), namespace, tell), working);
    }

    async fn work(
        &self,
        api: &Api,
        mut recorder: Recorder,
        mut readings: watch::Receiver<Reading<Package>>,
        mut seen: watch::Receiver<Seen>,
        mut editors: watch::Receiver<Option<Editors>>,
    ) {
        let (mut history, mut failures) = (History::default(), 0_u32);
        loop {
            let (mut reading, live) = (readings.borrow_and_update().clone(), seen.borrow_and_update().clone());
            let mut retry = None;
            let (sources, known) =
                (Vec::from_iter(self.source.iter().chain([&self.target])), editors.borrow_and_update().clone());
            let objection = reading.good.as_ref().zip(known).and_then(|((revision, package), editors)| {
                let cause = consumers::objection(&editors, &sources, &self.path, &package.inventory)?;
                Some(Failure { revision: Some(revision.id.clone()), message: format!("not published: {cause}") })
            });
            if let Some(objection) = objection {
                tracing::error!("{}", objection.message);
                reading.failure.get_or_insert(objection);
            } else if let Some((revision, package)) = &reading.good {
                match self.publish(api, revision, package, reading.as_of, live, &mut history).await {
                    Ok(false) => self.poke.notify_one(),
                    Ok(true) => {
                        failures = 0;
                        recorder.synced(
                            revision,
                            Synced { problems: package.problems.clone(), published: true, ..Synced::default() },
                        );
                    }
                    Err(error) => {
                        let message = format!("not published: {error}");
                        tracing::error!(revision = revision.id, "{message}");
                        reading.failure.get_or_insert(Failure { revision: Some(revision.id.clone()), message });
                        retry = Some(Instant::now() + Backoff::OBJECT.pause(failures));
                        failures = failures.saturating_add(1);
                    }
                }
            }
            recorder.save(&reading);
            tokio::select! {
                Ok(()) = readings.changed() => failures = 0,
                Ok(()) = seen.changed() => {}
                Ok(()) = editors.changed() => {}
                () = tokio::time::sleep_until(retry.unwrap_or_else(Instant::now)), if retry.is_some() => {}
            }
        }
    }

    /// Gives false where another sidecar may have published a newer commit since `as_of`.
    async fn publish(
        &self,
        api: &Api,
        revision: &Revision,
        package: &Package,
        as_of: Option<Instant>,
        live: Seen,
        history: &mut History,
    ) -> anyhow::Result<bool> {
        let is_current = |live: &Option<Object>| {
            let field = |name| live.as_ref().and_then(|live| live.0["status"]["artifact"][name].as_str());
            field("digest") == Some(&package.digest) && field("url") == Some(&self.url_of(package))
        };
        let watched = live.map_err(|cause| anyhow!(cause))?;
        if is_current(&watched) && history.published.is_some() {
            history.note(watched.as_ref());
            return Ok(true);
        }
        // A kind that the catalog lacks would read as having no objects.
        api.refresh_catalog().await?;
        // The watch can be behind this process's own last write.
        let live = api.reread(&self.identity()).await?;
        if history.note(live.as_ref()) > as_of && !is_current(&live) {
            return Ok(false);
        }
        let before = match history.published.clone() {
            Some(known) => known,
            None => self.stored_inventory(live.as_ref()).await?,
        };
        self.hand_over(api, &before, &package.inventory).await?;
        self.artifacts.keep(&package.digest)?;
        if !is_current(&live) {
            let applied = api.apply(&self.manifest()).await?;
            api.apply_status(&self.status(&applied, revision, package)).await?;
            tracing::info!(artifact = %self.target, digest = package.digest, "published");
        }
        history.published = Some(package.inventory.clone());
        Ok(true)
    }

    /// What an earlier process published, if its archive is still here.
    async fn stored_inventory(&self, live: Option<&Object>) -> anyhow::Result<Inventory> {
        let digest = live.and_then(|live| live.str("status.artifact.digest")).unwrap_or_default().to_owned();
        let artifacts = self.artifacts.clone();
        Ok(tokio::task::spawn_blocking(move || Inventory::of_archive(&artifacts.get(&digest)?))
            .await?
            .unwrap_or_default())
    }

    fn url_of(&self, package: &Package) -> String {
        format!("{}/{}", self.url, path_of(package))
    }

    async fn hand_over(&self, api: &Api, before: &Inventory, after: &Inventory) -> anyhow::Result<()> {
        let (leaving, returning) = (handover::leaving(before, after), handover::returning(before, after));
        let look = |observed: &dyn Observed| {
            (handover::unreleased(&returning, &self.scope.source, observed), handover::protections(&leaving, observed))
        };
        let reader = Reader::new(api.clone(), self.scope.only_namespace.as_deref());
        let (unreleased, patches) = reader.read(Previews::Predicted, look).await?;
        if let Some(key) = unreleased {
            bail!(
                "capx manages {key}, which no longer matches --selector; select it again, or run `kubectl capx release`"
            );
        }
        let requests = patches.iter().map(|(live, patch)| async move {
            match api.patch(live, patch).await {
                Ok(_) => tracing::info!(object = %live.key(), "protected from pruning"),
                Err(Error::NotFound(_)) => {}
                Err(error) => bail!("cannot protect {} from pruning: {error}", live.key()),
            }
            Ok(())
        });
        stream::iter(requests).buffer_unordered(PATCHES_AT_ONCE).try_collect().await
    }

    fn identity(&self) -> Object {
        let metadata = json!({"name": self.target.name, "namespace": self.target.namespace});
        Object(json!({"apiVersion": flux::API_VERSION, "kind": self.target.kind(), "metadata": metadata}))
    }

    fn manifest(&self) -> Object {
        let mut manifest = self.identity();
        manifest.set("spec", json!({}));
        if let Some(source) = &self.source {
            let (kind, name, namespace) = (source.kind(), &source.name, &source.namespace);
            let reference =
                json!({"apiVersion": flux::API_VERSION, "kind": kind, "name": name, "namespace": namespace});
            manifest.set("spec.sourceRef", reference);
        }
        manifest
    }

    fn status(&self, applied: &Object, revision: &Revision, package: &Package) -> Object {
        let now = Timestamp::now().strftime("%FT%TZ").to_string();
        let artifact = json!({
            "digest": package.digest,
            // Flux reconciles only when this changes.
            "revision": format!("latest@{}", package.digest),
            "url": self.url_of(package),
            "path": path_of(package),
            "size": package.size,
            "lastUpdateTime": now,
            "metadata": {"org.opencontainers.image.revision": revision.id},
        });
        let ready = json!({
            "type": "Ready",
            "status": "True",
            "reason": "Succeeded",
            "message": format!("capx wrapped {}", revision.id),
            "observedGeneration": applied.int("metadata.generation"),
            "lastTransitionTime": now,
        });
        let mut status = self.identity();
        status.set("status", json!({"artifact": artifact, "conditions": [ready]}));
        status
    }
}

fn path_of(package: &Package) -> String {
    format!("{DIRECTORY}/{}", ArtifactStore::file_name(&package.digest))
}
