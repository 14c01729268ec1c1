//! Delivering a source through Flux: an ExternalArtifact of the wrapped manifests, for a Kustomization to apply.

mod artifact_store;
mod consumers;
mod handover;
mod inventory;
mod package;
mod rewrap;

use capx_controller::backoff::Backoff;
use capx_controller::{Api, Error, Previews, Reader, Resource};
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{anyhow, bail};
use capx_manifest::{Key, Object};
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
use consumers::Kustomizations;
use inventory::Inventory;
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
    /// The last publication that succeeded.
    published: Option<Publication>,
    /// The artifact's digest, and when it was first seen.
    sighting: Option<(String, Instant)>,
}

struct Publication {
    digest: String,
    inventory: Arc<Inventory>,
    /// Whether Flux had stopped applying the clusters itself. Then it makes nothing more that needs protection.
    is_handed_over: bool,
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
        let (of_kustomizations, mut kustomizations) = watch::channel(Kustomizations::Unlisted);
        let tell = |found| drop(of_kustomizations.send_replace(found));
        let namespace = self.scope.only_namespace.as_ref().map(|_| self.target.namespace.as_str());
        let working = async {
            _ = (seen.changed().await, kustomizations.changed().await);
            self.work(api, recorder, readings, seen, kustomizations).await;
        };
        tokio::join!(watching, consumers::watch(api.client(), namespace, tell), working);
    }

    async fn work(
        &self,
        api: &Api,
        mut recorder: Recorder,
        mut readings: watch::Receiver<Reading<Package>>,
        mut seen: watch::Receiver<Seen>,
        mut kustomizations: watch::Receiver<Kustomizations>,
    ) {
        let (mut history, mut failures) = (History::default(), 0_u32);
        loop {
            let (mut reading, live) = (readings.borrow_and_update().clone(), seen.borrow_and_update().clone());
            let mut retry = None;
            let (sources, known) =
                (Vec::from_iter(self.source.iter().chain([&self.target])), kustomizations.borrow_and_update().clone());
            let objection = reading.good.as_ref().and_then(|(revision, package)| {
                let cause = consumers::objection(&known, &sources, &self.path, &package.inventory)?;
                Some(Failure { revision: Some(revision.id.clone()), message: format!("not published: {cause}") })
            });
            if let Some(objection) = objection {
                tracing::error!("{}", objection.message);
                reading.failure.get_or_insert(objection);
            } else if let Some((revision, package)) = &reading.good {
                match self.publish(api, (revision, package), reading.as_of, live, &known, &mut history).await {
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
                Ok(()) = kustomizations.changed() => {}
                () = tokio::time::sleep_until(retry.unwrap_or_else(Instant::now)), if retry.is_some() => {}
            }
        }
    }

    /// Gives false where another sidecar may have published a newer commit since `as_of`.
    async fn publish(
        &self,
        api: &Api,
        (revision, package): (&Revision, &Package),
        as_of: Option<Instant>,
        live: Seen,
        kustomizations: &Kustomizations,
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
        let catalog = api.refresh_catalog().await?;
        // The watch can be behind this process's own last write.
        let live = api.reread(&self.identity()).await?;
        if history.note(live.as_ref()) > as_of && !is_current(&live) {
            return Ok(false);
        }
        let before = match &history.published {
            Some(known) => known.inventory.clone(),
            None => Arc::new(self.stored_inventory(live.as_ref()).await?),
        };
        let Resource { group, kind, .. } = consumers::resource();
        let is_handed_over = catalog.find(&group, &kind, None).is_none()
            || !consumers::may_apply_unwrapped(kustomizations, self.source.as_ref(), &self.target, &self.path);
        let live_digest = live.as_ref().and_then(|live| live.str("status.artifact.digest"));
        // Looking at every object means listing the fleet.
        let follows_on =
            |last: &Publication| last.is_handed_over && is_handed_over && live_digest == Some(&last.digest);
        let after = &package.inventory;
        let leaving = match history.published.as_ref().is_some_and(follows_on) {
            true if Arc::ptr_eq(&before, after) => BTreeSet::new(),
            true => handover::newly_leaving(&before, after),
            false => handover::leaving(&before, after),
        };
        self.hand_over(api, &leaving, &handover::returning(&before, after)).await?;
        self.artifacts.keep(&package.digest)?;
        if !is_current(&live) {
            let applied = api.apply(&self.manifest()).await?;
            api.apply_status(&self.status(&applied, revision, package)).await?;
            tracing::info!(artifact = %self.target, digest = package.digest, "published");
        }
        history.published =
            Some(Publication { digest: package.digest.clone(), inventory: package.inventory.clone(), is_handed_over });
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

    async fn hand_over(&self, api: &Api, leaving: &BTreeSet<&Key>, returning: &BTreeSet<&Key>) -> anyhow::Result<()> {
        let look = |observed: &dyn Observed| {
            (handover::unreleased(returning, &self.scope.source, observed), handover::protections(leaving, observed))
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
