//! Writing a ClusterRollout's status, and finding what its history needs.

use std::sync::Once;

use capx_manifest::Object;
use capx_planner::model::rollout::Rollout;
use capx_planner::model::seal::Provenance;
use serde_json::json;

use super::Engine;
use crate::Error;
use crate::delivery::{Applied, engine_of};
use crate::history::{Attribution, Consent, Sighting};
use crate::rollout_status::RolloutStatus;

/// The fields of a status that the CRD of release 0.1.0 lacks.
const NEWER_FIELDS: [&str; 2] = ["history", "runningMinor"];
/// How the server refuses those.
const UNDECLARED: &str = "field not declared in schema";

impl Engine {
    pub(super) async fn sight(&self, stored: &Object, rollout: &Rollout) -> Sighting {
        if self.events.is_none() || rollout.provenance == Provenance::EditedByHand {
            return Sighting::default();
        }
        let (content, history) = (rollout.token(), RolloutStatus::of(stored).map(|it| it.history).unwrap_or_default());
        let attribution = match engine_of(stored) {
            _ if history.knows(&content) => history.unfinished().cloned().unwrap_or_default(),
            // An engine that has taken over from a sidecar leaves the old annotations in place.
            Some(engine) => {
                let applied = Applied::read(&self.cache.api, &engine).await;
                let applied = applied.inspect_err(|error| tracing::debug!("cannot tell the revision: {error}"));
                Attribution { revision: applied.ok().and_then(|it| it.attempted), commits: Vec::new() }
            }
            None => Attribution::of(stored),
        };
        Sighting { content: Some(content), attribution, resume: Consent::resuming(stored), ..Sighting::default() }
    }

    pub(super) async fn write_status(
        &self,
        mut stored: Object,
        status: &RolloutStatus,
        before: Option<&RolloutStatus>,
    ) -> Result<(), Error> {
        let Some(events) = &self.events else {
            stored.set("status", json!(status));
            self.cache.learn(stored);
            return Ok(());
        };
        let metadata = json!({"name": stored.name(), "namespace": stored.namespace(), "uid": stored.uid()});
        let manifest =
            json!({"apiVersion": stored.api_version(), "kind": stored.kind(), "metadata": metadata, "status": status});
        match self.apply_status(Object(manifest)).await {
            Ok(written) => self.cache.learn(written),
            Err(Error::NotFound(_)) => return Ok(()),
            Err(error) => return Err(error),
        }
        self.observer.reported(&stored.key(), status, before);
        if before.is_none_or(|before| before.state != status.state) {
            // A commit that has finished is not the reason for a later state.
            let ended = before.and_then(|it| it.history.unfinished());
            let change = &status.history.unfinished().or(ended).cloned().unwrap_or_default();
            tracing::info!(rollout = %stored.key(), state = %status.state, revision = change.revision, "{}", status.message);
            events.entered(&stored, change, status).await;
        }
        Ok(())
    }

    /// A new image may run before its CRD is applied, and must still report.
    async fn apply_status(&self, mut manifest: Object) -> Result<Object, Error> {
        static WARNING: Once = Once::new();
        match self.cache.api.apply_status(&manifest).await {
            Err(error) if error.to_string().contains(UNDECLARED) => {
                WARNING.call_once(|| {
                    tracing::warn!(
                        "the ClusterRollout CRD is older than this program, so no history is kept and no upgrades queue; run `kubectl capx install --crds | kubectl apply --server-side -f -`"
                    );
                });
                if let Some(status) = manifest.0["status"].as_object_mut() {
                    status.retain(|field, _| !NEWER_FIELDS.contains(&field.as_str()));
                }
                self.cache.api.apply_status(&manifest).await
            }
            written => written,
        }
    }
}
