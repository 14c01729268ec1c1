//! Which revisions Flux or Argo CD has applied, by its own word.

use capx_manifest::{Key, Object};
use capx_planner::model::protect::{ARGO_TRACKING, FLUX_LABELS};
use serde_json::Value;

use crate::{Api, Error};

const FLUX: &str = "kustomize.toolkit.fluxcd.io";
const FLUX_SOURCES: &str = "source.toolkit.fluxcd.io";
const PUBLISHED: &str = "ExternalArtifact";
const ARGO: &str = "argoproj.io";
/// Where an Application is unless its tracking id says otherwise.
const ARGO_NAMESPACE: &str = "argocd";

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Applied {
    /// The revision that it is applying, or applied last.
    pub attempted: Option<String>,
    /// Those of which it has written every object, the newest first.
    pub revisions: Vec<String>,
    /// Whether the first of these is the attempted one.
    pub is_whole: bool,
    /// For an artifact that a sidecar publishes: whether the newest one has been applied.
    pub has_publication: Option<bool>,
}

/// The Kustomization or Application that applies a stored object.
pub fn engine_of(stored: &Object) -> Option<Key> {
    if let [Some(name), Some(namespace)] = FLUX_LABELS.map(|key| stored.label(key)) {
        return Some(Key::new(FLUX, "Kustomization", namespace, name));
    }
    let tracked = stored.annotation(ARGO_TRACKING).and_then(|id| id.split(':').next());
    let application = tracked.or(stored.label("argocd.argoproj.io/instance"))?;
    let (namespace, name) = application.split_once('_').unwrap_or((ARGO_NAMESPACE, application));
    Some(Key::new(ARGO, "Application", namespace, name))
}

impl Applied {
    pub async fn read(api: &Api, engine: &Key) -> Result<Self, Error> {
        let Some(live) = get(api, engine).await? else { return Ok(Self::default()) };
        if engine.group == ARGO {
            return Ok(Self::by_argo(&live));
        }
        let text = |field: &str| live.0["spec"]["sourceRef"][field].as_str();
        let artifact = match text("name").filter(|_| text("kind") == Some(PUBLISHED)) {
            Some(name) => {
                let namespace = text("namespace").unwrap_or(&engine.namespace);
                get(api, &Key::new(FLUX_SOURCES, PUBLISHED, namespace, name)).await?
            }
            None => None,
        };
        Ok(Self::by_flux(&live, artifact.as_ref()))
    }

    /// Flux calls a revision applied only once it is healthy, which a rollout that waits is not.
    fn by_flux(kustomization: &Object, artifact: Option<&Object>) -> Self {
        let attempted = kustomization.str("status.lastAttemptedRevision");
        let is_written = |run: &&Value| {
            ["ReconciliationSucceeded", "HealthCheckFailed"].iter().any(|it| run["lastReconciledStatus"] == *it)
        };
        let runs = kustomization.items("status.history");
        let is_whole =
            runs.first().filter(is_written).is_some_and(|it| it["metadata"]["revision"].as_str() == attempted);
        let origin = |run: &Value| {
            run["metadata"]["originRevision"].as_str().or(run["metadata"]["revision"].as_str()).map(str::to_owned)
        };
        let newest = artifact.filter(|it| it.str("status.artifact.revision") == attempted);
        let published =
            newest.and_then(|it| it.0["status"]["artifact"]["metadata"]["org.opencontainers.image.revision"].as_str());
        Self {
            attempted: published.or(attempted).map(str::to_owned),
            revisions: runs.iter().filter(is_written).filter_map(origin).collect(),
            is_whole,
            has_publication: artifact.map(|_| is_whole && newest.is_some()),
        }
    }

    /// A commit that changes nothing gets no sync of its own, and is Synced all the same.
    fn by_argo(application: &Object) -> Self {
        let is_synced = application.str("status.sync.status") == Some("Synced");
        let synced = application.str("status.sync.revision").filter(|_| is_synced);
        let earlier = application.items("status.history").iter().rev().filter_map(|sync| sync["revision"].as_str());
        let is_syncing = application.str("status.operationState.phase") == Some("Running");
        let last = application.str("status.operationState.syncResult.revision");
        Self {
            attempted: synced.filter(|_| !is_syncing).or(last).map(str::to_owned),
            revisions: synced.into_iter().chain(earlier).map(str::to_owned).collect(),
            is_whole: is_synced,
            has_publication: None,
        }
    }
}

async fn get(api: &Api, key: &Key) -> Result<Option<Object>, Error> {
    match api.catalog().find(&key.group, &key.kind, None) {
        Some(resource) => api.get(resource, &key.namespace, &key.name).await,
        None => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    // The fields of Argo CD's Application, as its API reference has them.
    #[test]
    fn argo_cd_has_applied_what_it_calls_synced() {
        let tracked = |id: &str| engine_of(&Object(json!({"metadata": {"annotations": {ARGO_TRACKING: id}}})));
        assert_eq!(tracked("fleet:capx.dev/ClusterRollout:a/b").unwrap().namespace, "argocd");
        assert_eq!(
            tracked("team_fleet:capx.dev/ClusterRollout:a/b"),
            Some(Key::new(ARGO, "Application", "team", "fleet"))
        );

        let read = |status: &str, phase: &str| {
            let operation = json!({"phase": phase, "syncResult": {"revision": "c"}});
            let history = json!([{"revision": "a"}, {"revision": "b"}]);
            let sync = json!({"status": status, "revision": "d"});
            Applied::by_argo(&Object(
                json!({"status": {"sync": sync, "operationState": operation, "history": history}}),
            ))
        };
        let (syncing, synced) = (read("OutOfSync", "Running"), read("Synced", "Succeeded"));
        assert_eq!((syncing.attempted.unwrap(), syncing.revisions.concat()), ("c".into(), "ba".into()));
        assert_eq!((synced.attempted.unwrap(), synced.revisions.concat()), ("d".into(), "dba".into()));
    }
}
