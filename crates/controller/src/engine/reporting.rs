//! Writing a ClusterRollout's status, and finding what its history and its summary need.

use std::sync::Once;

use capx_manifest::Object;
use capx_planner::Context;
use capx_planner::gate::fleet::ALONE;
use capx_planner::model::capi;
use capx_planner::model::observed::Observed;
use capx_planner::model::rollout::Rollout;
use capx_planner::model::seal::Provenance;
use capx_planner::model::state::State;
use capx_planner::output::Plan;
use capx_planner::request::Request;
use jiff::Timestamp;
use serde_json::json;

use super::Engine;
use super::queue::Job;
use crate::Error;
use crate::delivery::{Applied, engine_of};
use crate::dry_runs::Inquiry;
use crate::history::{Attribution, Consent, Sighting};
use crate::rollout_status::RolloutStatus;
use crate::summary::Summary;

/// The fields of a status that the CRD of release 0.1.0 lacks.
const NEWER_FIELDS: [&str; 3] = ["history", "runningMinor", "summary"];
/// How the server refuses those.
const UNDECLARED: &str = "field not declared in schema";

impl Engine {
    pub(super) async fn sight(&self, stored: &Object, rollout: &Rollout, before: Option<&RolloutStatus>) -> Sighting {
        if self.events.is_none() || rollout.provenance == Provenance::EditedByHand {
            return Sighting::default();
        }
        let content = rollout.token();
        let known = before.map(|it| &it.history).filter(|history| history.knows(&content));
        let attribution = match (known, engine_of(stored)) {
            (Some(history), _) => history.unfinished().cloned().unwrap_or_default(),
            // An engine that has taken over from a sidecar leaves the old annotations in place.
            (None, Some(engine)) => {
                let applied = Applied::read(&self.cache.api, &engine).await;
                let applied = applied.inspect_err(|error| tracing::debug!("cannot tell the revision: {error}"));
                Attribution { revision: applied.ok().and_then(|it| it.attempted), commits: Vec::new() }
            }
            (None, None) => Attribution::of(stored),
        };
        Sighting { content: Some(content), attribution, resume: Consent::resuming(stored), ..Sighting::default() }
    }

    /// Without one, `status` reads the cluster itself. So a failure here fails nothing else.
    pub(super) async fn summarize(&self, job: &Job, rollout: &Rollout, plan: &Plan) -> Option<Summary> {
        self.events.as_ref().filter(|_| rollout.is_of_cluster())?;
        let look = |observed: &dyn Observed| {
            let cluster = observed.get(&capi::cluster_key(&rollout.namespace, &rollout.name), None)?;
            let context = Context::new(observed, &self.options.settings, Timestamp::now(), ALONE);
            Some(Summary::of(&cluster, &Request::new(&cluster, None, context).status(), observed))
        };
        let subscribe = |interest| self.signals.subscribe(interest, job);
        let mut inquiry =
            Inquiry { cache: &self.cache, answers: None, expects_namespaces: false, subscribe: &subscribe };
        // Work that the plan does not follow, as in a pool that Git lacks, can stall without waking the rollout.
        inquiry.ask(look).await.ok()?.filter(|it| plan.state != State::Ready || it.state == State::Ready)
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
        loop {
            let written = self.cache.api.apply_status(&manifest).await;
            let refusal = written.as_ref().err().map(Error::to_string).filter(|it| it.contains(UNDECLARED));
            let mut paths = NEWER_FIELDS.iter().map(|field| format!("status.{field}"));
            let Some(path) =
                refusal.and_then(|it| paths.find(|path| it.contains(path) && manifest.get(path).is_some()))
            else {
                return written;
            };
            WARNING.call_once(|| {
                tracing::warn!(
                    "the ClusterRollout CRD is older than this program, so history, queued upgrades or summaries are lost; run `kubectl capx install --crds | kubectl apply --server-side -f -`"
                );
            });
            manifest.remove(&path);
        }
    }
}
