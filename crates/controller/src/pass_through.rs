//! Applying the objects that no ClusterRollout holds. They are never deleted.

use capx_manifest::{Key, Object};
use capx_planner::model::manifest::prepare;
use capx_planner::model::value::diff::scrub;
use capx_planner::model::value::{fields, meaning};
use capx_planner::model::{capi, keys};
use futures::{StreamExt, stream};

use crate::{Api, Error, Resource, executor};

const AT_ONCE: usize = 8;
/// How many seconds a CRD of the same commit gets to be served.
const ESTABLISHING: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Skip {
    #[error("it is encrypted with SOPS, which capx does not decrypt; let Flux or another tool apply it")]
    Encrypted,
    #[error(
        "capx last applied it as part of a Cluster that Git no longer has, and applying it as written would undo capx's changes; remove it from Git, or bring its Cluster back"
    )]
    Managed,
    #[error("its Cluster is paused, being deleted, or not there")]
    ClusterUnavailable,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Created,
    Updated,
    Unchanged,
    Skipped(Skip),
    Failed(Error),
}

pub fn is_encrypted(object: &Object) -> bool {
    object.get("sops").is_some_and(|sops| sops.get("mac").is_some() || sops.get("version").is_some())
}

/// Applies Namespaces and CRDs, then the rest, writing only what differs. Outcomes are in the order of `objects`.
///
/// `namespace` is for those that state none. With `dry_run` nothing is written.
pub async fn apply(api: &Api, objects: &[Object], namespace: &str, dry_run: bool) -> Vec<(Key, Outcome)> {
    let is_definition = |object: &Object| object.kind() == Resource::definitions().kind;
    let is_early = |object: &Object| object.is("", "Namespace") || is_definition(object);
    let mut outcomes = Vec::new();
    for early in [true, false] {
        let stage: Vec<(usize, Object)> =
            objects.iter().cloned().enumerate().filter(|(_, object)| is_early(object) == early).collect();
        let attempts = if !early && !dry_run && objects.iter().any(is_definition) { ESTABLISHING } else { 1 };
        for attempt in (0..attempts).take_while(|_| stage.iter().any(|(_, object)| api.resource(object).is_err())) {
            tokio::time::sleep(std::time::Duration::from_secs(u64::from(attempt > 0))).await;
            // A failure shows in the outcome of each object that it matters to.
            let _ = api.refresh_catalog().await;
        }
        let (api, namespace) = (api.clone(), namespace.to_owned());
        let writes = stream::iter(stage).map(move |(index, object)| {
            let (api, namespace) = (api.clone(), namespace.clone());
            async move { (index, apply_one(&api, &object, &namespace, dry_run).await) }
        });
        outcomes.extend(writes.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await);
    }
    outcomes.sort_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

async fn apply_one(api: &Api, stated: &Object, namespace: &str, dry_run: bool) -> (Key, Outcome) {
    if is_encrypted(stated) {
        return (stated.key(), Outcome::Skipped(Skip::Encrypted));
    }
    let mut manifest = prepare(stated, if stated.namespace().is_empty() { namespace } else { stated.namespace() });
    if api.resource(stated).is_ok_and(|resource| !resource.namespaced) {
        manifest.remove("metadata.namespace");
    }
    let outcome = write(api, &manifest, dry_run).await.unwrap_or_else(|error| {
        Outcome::Failed(match error {
            Error::Refused(message) => Error::Refused(scrub(&message, &manifest.0)),
            other => other,
        })
    });
    (manifest.key(), outcome)
}

async fn write(api: &Api, manifest: &Object, dry_run: bool) -> Result<Outcome, Error> {
    let live = api.reread(manifest).await?;
    if let Some(live) = live.as_ref().filter(|live| live.annotation(keys::APPLIED_HASH).is_some()) {
        // People keep the templates that they have moved off, and machines may still be on them.
        let is_retired = live.annotation(keys::SPEC_HASH).is_some()
            && meaning::covers(&meaning::of_template(live), &meaning::of_template(manifest));
        return Ok(if is_retired { Outcome::Unchanged } else { Outcome::Skipped(Skip::Managed) });
    }
    if let Some(skip) = cluster_forbids(api, manifest).await? {
        return Ok(Outcome::Skipped(skip));
    }
    let Some(live) = live else {
        match if dry_run { api.dry_run(manifest).await } else { api.apply(manifest).await } {
            Err(Error::NotFound(_)) if dry_run => {}
            written => drop(written?),
        }
        return Ok(Outcome::Created);
    };
    let is_owned = !fields::our_entry(&live).is_null();
    let is_same = content(fields::predict(manifest, Some(&live))) == content(live.clone())
        || content(api.dry_run(manifest).await?) == content(live.clone());
    let states_fields = manifest.0.as_object().is_some_and(|top| top.len() > 3)
        || ["labels", "annotations"].iter().any(|key| manifest.0["metadata"].get(key).is_some());
    if !dry_run && (!is_same || (!is_owned && states_fields)) {
        executor::apply_over(api, manifest, live).await?;
    }
    Ok(if is_same { Outcome::Unchanged } else { Outcome::Updated })
}

fn content(mut object: Object) -> Object {
    ["metadata.managedFields", "metadata.resourceVersion", "metadata.generation"]
        .iter()
        .for_each(|path| drop(object.remove(path)));
    object
}

/// A pool whose Cluster has left Git must not be applied raw, nor brought back while that Cluster goes.
async fn cluster_forbids(api: &Api, manifest: &Object) -> Result<Option<Skip>, Error> {
    let catalog = api.catalog();
    let name = manifest.str("spec.clusterName").filter(|_| manifest.group() == capi::CORE);
    let Some((name, clusters)) = name.zip(catalog.find(capi::CORE, capi::CLUSTER, None)) else { return Ok(None) };
    Ok(match api.get(clusters, manifest.namespace(), name).await? {
        Some(cluster) if capi::is_paused(&cluster) || cluster.is_deleting() => Some(Skip::ClusterUnavailable),
        Some(cluster) => {
            (capi::is_dependent(&manifest.key()) && cluster.annotation(keys::SOURCE).is_some()).then_some(Skip::Managed)
        }
        None => Some(Skip::ClusterUnavailable),
    })
}
