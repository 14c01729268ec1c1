//! One pass over one ClusterRollout: plan, act, plan again, report.

use std::sync::Arc;
use std::time::Duration;

use capx_manifest::{Key, Object};
use capx_planner::fleet::FleetWait;
use capx_planner::observed::Observed;
use capx_planner::plan::{self, Action, Context, Notice, Plan, RefusalKind, Step, StepStatus};
use capx_planner::rollout::Rollout;
use capx_planner::value::diff::scrub;
use capx_planner::{capi, keys};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::Instant;

use super::queue::{Job, Urgency};
use super::{Engine, ledger, lock};
use crate::status::RolloutStatus;
use crate::trials::{Answer, Answers, Inquiry};
use crate::{Error, Resource, execute};

/// Lets a burst of changes to machines make one plan.
const REST: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A webhook's refusal can depend on objects that the plan did not read, so it is asked again.
const REFUSAL_LIFE: Duration = Duration::from_secs(30);
/// A write can make the next one due, as protection does adoption. More than this is a fight with someone.
const MOST_BATCHES: usize = 4;
/// A few conflicts in a row are ordinary, and not worth a status.
const QUIET_CONFLICTS: u32 = 5;

/// What saves requests between passes. Losing it costs only those requests.
#[derive(Default)]
pub struct Memo {
    answers: Answers,
    refused_at: Option<Instant>,
    failures: u32,
}

struct Pass<'a> {
    engine: &'a Engine,
    job: Job,
    stored: Object,
    memo: &'a mut Memo,
    waits: Option<FleetWait>,
    /// What the writes of this pass had to say.
    passing: Vec<Notice>,
}

impl Engine {
    /// Gives how long to rest afterwards.
    pub(super) async fn reconcile(&self, key: &Arc<Key>) -> Duration {
        let started = Instant::now();
        let mut memo = lock(&self.memos).remove(key).unwrap_or_default();
        let Some(stored) = self.cache.peek(&Resource::rollouts(), key) else {
            self.observer.removed(key);
            return Duration::ZERO;
        };
        if memo.refused_at.take_if(|at| at.elapsed() >= REFUSAL_LIFE).is_some() {
            memo.answers.retain(|_, answer| !matches!(answer, Answer::Refused(_)));
        }
        let job = Job::Rollout(key.clone());
        let mut pass =
            Pass { engine: self, job: job.clone(), stored, memo: &mut memo, waits: None, passing: Vec::new() };
        let outcome = pass.converge().await;
        let outcome = pass.report(outcome, started).await;

        let rest = match outcome {
            Ok(()) => {
                memo.failures = 0;
                REST
            }
            Err(error) => {
                let backoff = (REST / 4 * 2u32.pow(memo.failures.min(10))).min(LONGEST_BACKOFF);
                match error {
                    Error::Conflict(_) | Error::Stopping => tracing::debug!(rollout = %key, "{error}"),
                    _ => tracing::warn!(rollout = %key, "{error}; next attempt in {backoff:?}"),
                }
                memo.failures += 1;
                memo.answers.clear();
                self.signals.wake(job, Urgency::After(backoff));
                backoff.min(Duration::from_secs(5))
            }
        };
        if memo.failures > 0 || !memo.answers.is_empty() {
            lock(&self.memos).insert(Key::clone(key), memo);
        }
        rest
    }
}

impl Pass<'_> {
    async fn ask<T>(&mut self, question: impl Fn(&dyn Observed) -> T) -> Result<T, Error> {
        let (engine, job) = (self.engine, &self.job);
        let subscribe = |interest| engine.signals.subscribe(interest, job);
        Inquiry {
            cache: &engine.cache,
            answers: Some(&mut self.memo.answers),
            expects_namespaces: false,
            subscribe: &subscribe,
        }
        .ask(question)
        .await
    }

    /// Gives the plan that is left once all that can be written now has been; `None` for a rollout that is going.
    async fn converge(&mut self) -> Result<Option<Plan>, Error> {
        let engine = self.engine;
        let invalid = |error| Error::Refused(format!("its spec cannot be read: {error}"));
        let mut rollout = Rollout::from_object(&self.stored).map_err(invalid)?;
        if self.stored.is_deleting() {
            let retirement = self.ask(|observed| plan::retire(&rollout, observed)).await?;
            return engine.retire(&self.stored, retirement).await.map(|()| None);
        }
        for _ in 0..MOST_BATCHES {
            let now = Timestamp::now();
            let settings = &engine.options.settings;
            let look = |observed: &dyn Observed, turn: Option<&FleetWait>| {
                let subject =
                    rollout.subject().map(|it| (it.clone(), observed.get(&rollout.key_of(it), Some(it.api_version()))));
                (
                    plan::plan(&rollout, Context { observed, settings, now, turn }),
                    subject,
                    plan::deletes_on_removal(&rollout, observed).is_some(),
                )
            };
            let (mut plan, mut subject, deletes) = self.ask(|observed| look(observed, None)).await?;
            self.waits = (plan.needs_turn && !engine.options.observe)
                .then(|| engine.signals.ledger().ask_turn(&rollout.key()))
                .flatten();
            if let Some(turn) = self.waits.clone() {
                (plan, subject, _) = self.ask(|observed| look(observed, Some(&turn))).await?;
            }
            if plan.actions.is_empty() || engine.options.observe {
                engine.set_finalizer(&self.stored, deletes && !engine.options.observe).await?;
                return Ok(Some(plan));
            }
            if let Some((stated, seen)) = subject {
                self.confirm_subject(&stated, seen.as_deref()).await?;
            }
            rollout.cluster_uid = plan.cluster_uid.clone();
            self.act(plan, &mut rollout).await?;
        }
        Err(Error::Conflict(format!("something that {} writes", rollout.key())))
    }

    /// The cache may not yet show that the Cluster is paused or going, while it does show its children gone.
    async fn confirm_subject(&self, stated: &Object, seen: Option<&Object>) -> Result<(), Error> {
        let api = &self.engine.cache.api;
        let Ok(resource) = api.resource(stated) else { return Ok(()) };
        let fresh = api.get(&resource, self.stored.namespace(), stated.name()).await?;
        let standing = |live: &Object| {
            let [suspended, source] =
                [keys::SUSPENDED, keys::SOURCE].map(|key| live.annotation(key).map(str::to_owned));
            (live.uid().map(str::to_owned), live.is_deleting(), capi::is_paused(live), suspended, source)
        };
        if fresh.as_ref().map(standing) == seen.map(standing) {
            return Ok(());
        }
        fresh.into_iter().for_each(|fresh| self.engine.cache.learn(fresh));
        Err(Error::Conflict(format!("{} {}", stated.kind(), stated.name())))
    }

    /// Stops at the first failure: later writes may rest on earlier ones. What did land is still told.
    async fn act(&mut self, plan: Plan, rollout: &mut Rollout) -> Result<(), Error> {
        let engine = self.engine;
        let (mut written, mut outcome): (Vec<Key>, _) = (Vec::new(), Ok(()));
        for action in &plan.actions {
            match execute::perform(&engine.cache.api, action).await {
                Ok(Some(after)) => {
                    if after.is(capi::CORE, capi::CLUSTER) {
                        rollout.cluster_uid = after.uid().map(str::to_owned);
                        self.stored.set("status.clusterUID", after.uid());
                    }
                    engine.cache.learn(after);
                }
                Ok(None) => self.learn_deletion(action).await?,
                Err(Error::Refused(message)) => {
                    outcome = Err(Error::Refused(format!("{}: {}", action.key(), scrub(&message, &action.target().0))))
                }
                Err(error) => outcome = Err(error),
            }
            if outcome.is_err() {
                break;
            }
            tracing::debug!(rollout = %rollout.key(), object = %action.key(), "wrote");
            let is_protection = matches!(action, Action::Patch { live, patch } if capx_planner::protect::patch(live).as_ref() == Some(patch));
            written.extend((!is_protection).then(|| action.key()));
        }
        // A ClusterClass cluster's one write starts the steps of its control plane and pools too.
        let is_whole = outcome.is_ok() && !written.is_empty();
        let steps: Vec<Step> = plan
            .steps
            .into_iter()
            .filter(|step| step.status == StepStatus::Ready && (is_whole || written.contains(&step.object)))
            .collect();
        let notices: Vec<Notice> = plan
            .notices
            .into_iter()
            .filter(|it| it.kind.is_passing() && (is_whole || written.contains(&it.object)))
            .collect();
        for step in &steps {
            tracing::info!(rollout = %rollout.key(), revision = rollout.revision, "{step}");
            engine.observer.acted(&rollout.key(), step);
        }
        notices.iter().for_each(|notice| tracing::warn!(rollout = %rollout.key(), "{notice}"));
        if let Some(events) = &engine.events {
            events.acted(&self.stored, &steps, &notices).await;
        }
        self.passing.extend(notices);
        outcome
    }

    /// Makes the cache show the object as going, so that the next plan does not delete it again.
    async fn learn_deletion(&self, action: &Action) -> Result<(), Error> {
        let cache = &self.engine.cache;
        match cache.api.reread(action.target()).await? {
            Some(going) => cache.learn(going),
            None => cache.forget(action.target()),
        }
        Ok(())
    }

    async fn report(self, outcome: Result<Option<Plan>, Error>, started: Instant) -> Result<(), Error> {
        let Self { engine, job, stored, memo, waits, passing } = self;
        let (key, revision, now) = (stored.key(), ledger::revision(&stored), Timestamp::now());
        let status = match &outcome {
            Ok(None) => {
                engine.signals.ledger().record(&key, &revision, Some(plan::Activity::Idle), None, false);
                return Ok(());
            }
            Ok(Some(plan)) => RolloutStatus::from_plan(&stored, plan, engine.options.observe),
            Err(Error::Stopping) => return outcome.map(drop),
            Err(Error::Conflict(_)) if memo.failures < QUIET_CONFLICTS && passing.is_empty() => {
                return outcome.map(drop);
            }
            Err(error) => RolloutStatus::from_error(&stored, error),
        };
        let plan = outcome.as_ref().ok().and_then(Option::as_ref);
        engine.signals.ledger().record(&key, &revision, plan.map(|plan| plan.activity), waits, status.is_active());
        if let Some(at) = plan.and_then(|plan| plan.recheck_at) {
            engine.signals.wake(job.clone(), Urgency::After(at.duration_since(now).try_into().unwrap_or_default()));
        }
        if plan.is_some_and(|plan| plan.refusals.iter().any(|refusal| refusal.kind == RefusalKind::Server)) {
            let since = *memo.refused_at.get_or_insert_with(Instant::now);
            engine.signals.wake(job, Urgency::After(REFUSAL_LIFE.saturating_sub(since.elapsed())));
        }
        let before = engine.cache.peek(&Resource::rollouts(), &key).as_ref().and_then(RolloutStatus::of);
        let status = status.complete(before.as_ref(), passing, now);
        engine.observer.reconciled(&key, &status, started.elapsed());
        let written = if before.as_ref() == Some(&status) {
            Ok(())
        } else {
            engine.write_status(stored, &status, before.as_ref()).await
        };
        outcome.map(drop).and(written)
    }
}

impl Engine {
    async fn write_status(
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
        match self.cache.api.apply_status(&Object(manifest)).await {
            Ok(written) => self.cache.learn(written),
            Err(Error::NotFound(_)) => return Ok(()),
            Err(error) => return Err(error),
        }
        if before.is_none_or(|before| before.state != status.state) {
            tracing::info!(rollout = %stored.key(), state = %status.state, "{}", status.message);
            events.entered(&stored, status).await;
        }
        Ok(())
    }
}
