//! Which commit a stored ClusterRollout comes from.

use capx_controller::Api;
use capx_manifest::Object;
use capx_planner::model::keys;
use capx_planner::model::rollout::Rollout;

use crate::error::Result;

const FLUX: &str = "kustomize.toolkit.fluxcd.io";
const SHORTEST_ID: usize = 7;

/// A sidecar notes the commit that last changed the rollout, or that its upgrade ends at.
/// Under Flux it is the one that was last applied.
pub async fn of(api: &Api, stored: &Object) -> Result<Option<String>> {
    let label = |name: &str| stored.label(&format!("{FLUX}/{name}"));
    let catalog = api.catalog();
    match (catalog.find(FLUX, "Kustomization", None), label("namespace"), label("name")) {
        (Some(resource), Some(namespace), Some(name)) => {
            let kustomization = api.get(resource, namespace, name).await?;
            Ok(kustomization.as_ref().and_then(applied).map(str::to_owned))
        }
        _ => {
            let newest = Rollout::from_object(stored).ok().and_then(|it| it.upgrade_path.last()?.revision.clone());
            Ok(newest.or(stored.annotation(keys::REVISION).map(str::to_owned)))
        }
    }
}

/// Flux calls a revision applied only once it is healthy, which a rollout that waits is not.
fn applied(kustomization: &Object) -> Option<&str> {
    let last = &kustomization.0["status"]["history"][0];
    let origin = last["metadata"]["originRevision"].as_str().or(last["metadata"]["revision"].as_str());
    let is_recorded = last["metadata"]["revision"].as_str() == kustomization.str("status.lastAttemptedRevision");
    let has_applied =
        ["ReconciliationSucceeded", "HealthCheckFailed"].iter().any(|it| last["lastReconciledStatus"] == *it);
    origin.filter(|_| is_recorded && has_applied)
}

pub fn commit_id(text: &str) -> Result<String, &'static str> {
    let id = last_part(text.trim()).to_lowercase();
    let is_id = id.len() >= SHORTEST_ID && id.bytes().all(|it| it.is_ascii_hexdigit());
    is_id.then_some(id).ok_or("write at least 7 characters of a commit's id, as `git rev-parse HEAD` prints it")
}

/// Whether `revision`, such as Flux's `main@sha1:ID`, is the commit that `id` starts the id of.
pub fn is_commit(revision: &str, id: &str) -> bool {
    last_part(revision).starts_with(id)
}

fn last_part(revision: &str) -> &str {
    revision.rsplit([':', '@', '/']).next().unwrap_or(revision)
}
