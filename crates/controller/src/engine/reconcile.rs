//! One pass over one ClusterRollout: plan, act, plan again, report.

use std::sync::Arc;
use std::time::Duration;

use capx_manifest::{Key, Object};
use capx_planner::gate::scheduler;
use capx_planner::model::action::Action;
use capx_planner::model::notice::{Notice, RefusalKind};
use capx_planner::model::observed::Observed;
use capx_planner::model::rollout::Rollout;
use capx_planner::model::seal::Provenance;
use capx_planner::model::settings::Settings;
use capx_planner::model::state::Activity;
use capx_planner::model::step::{Step, StepStatus};
use capx_planner::model::value::diff::scrub;
use capx_planner::model::{capi, keys};
use capx_planner::output::Plan;
use capx_planner::{Context, gate, plan};
use jiff::Timestamp;
use tokio::time::Instant;

use super::queue::{Job, Urgency};
use super::{Engine, lock};
use crate::backoff::Backoff;
use crate::dry_runs::{Answer, Answers, Inquiry};
use crate::history::{Consent, Sighting};
use crate::rollout_status::RolloutStatus;
use crate::summary::Summary;
use crate::{Error, Resource, executor};

/// Lets a burst of changes to machines make one plan.
const REST: Duration = Duration::from_millis(250);
const RETRY: Backoff = Backoff::between(Duration::from_millis(60), Duration::from_secs(30));
/// How long later waves wait for a sidecar to restore an unfinished rollout that was deleted by hand.
const RESTORING: Duration = Duration::from_secs(120);
/// A webhook's refusal can depend on objects that the plan did not read, so it is asked again.
const REFUSAL_LIFE: Duration = Duration::from_secs(30);
/// A write can make the next one due, as protection does adoption. More than this is a fight with someone.
const MOST_BATCHES: usize = 6;
/// A few conflicts in a row are ordinary, and not worth a status.
const QUIET_CONFLICTS: u32 = 5;

/// What one pass leaves for the next. Nothing in it has to outlast the process.
#[derive(Default)]
pub struct Memo {
    answers: Answers,
    refused_at: Option<Instant>,
    failures: u32,
    missing_since: Option<Instant>,
    /// Whether `apply --resume` has answered its one question.
    is_resume_spent: bool,
    /// Steps that were written by a pass that ended without a status.
    untold: Vec<Step>,
}

struct Pass<'a> {
    engine: &'a Engine,
    job: Job,
    stored: Object,
    /// Its status as the pass began.
    before: Option<RolloutStatus>,
    memo: &'a mut Memo,
    /// What the writes of this pass had to say.
    passing: Vec<Notice>,
    sighting: Sighting,
    summary: Option<Summary>,
}

impl Engine {
    /// Gives how long to rest afterwards.
    pub(super) async fn reconcile(&self, key: &Arc<Key>) -> Duration {
        let started = Instant::now();
        let mut memo = lock(&self.memos).remove(key).unwrap_or_default();
        let job = Job::Rollout(key.clone());
        let Some(stored) = self.cache.peek(&Resource::rollouts(), key) else {
            self.signals.queue().mark_reported(&job);
            self.observer.removed(key);
            self.await_restoring(key, memo.missing_since.unwrap_or(started));
            return Duration::ZERO;
        };
        memo.missing_since = None;
        if memo.refused_at.take_if(|at| at.elapsed() >= REFUSAL_LIFE).is_some() {
            memo.answers.retain(|_, answer| !matches!(answer, Answer::Refused(_)));
        }
        let (before, (passing, sighting, summary)) = (RolloutStatus::of(&stored), Default::default());
        let mut pass =
            Pass { engine: self, job: job.clone(), stored, before, memo: &mut memo, passing, sighting, summary };
        let outcome = pass.converge().await;
        let outcome = pass.report(outcome, started).await;

        let rest = match outcome {
            Ok(()) => {
                memo.failures = 0;
                REST
            }
            Err(error) => {
                let backoff = RETRY.pause(memo.failures);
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
        if memo.failures > 0 || memo.is_resume_spent || !memo.answers.is_empty() {
            lock(&self.memos).insert(Key::clone(key), memo);
        }
        rest
    }

    fn await_restoring(&self, key: &Arc<Key>, since: Instant) {
        let is_awaited = self.signals.scheduler().awaits(key);
        match RESTORING.checked_sub(since.elapsed()).filter(|_| is_awaited) {
            Some(left) => {
                lock(&self.memos).insert(Key::clone(key), Memo { missing_since: Some(since), ..Memo::default() });
                self.signals.wake(Job::Rollout(key.clone()), Urgency::After(left));
            }
            None => self.signals.scheduler().forget(key),
        }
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
            let deletion = self.ask(|observed| gate::retire(&rollout, observed)).await?;
            return engine.retire(&self.stored, deletion).await.map(|()| None);
        }
        let written = std::mem::take(&mut self.memo.untold);
        self.sighting = Sighting { written, ..engine.sight(&self.stored, &rollout, self.before.as_ref()).await };
        for _ in 0..MOST_BATCHES {
            let now = Timestamp::now();
            let settings = &engine.options.settings;
            let settings = &Settings { resume: settings.resume && !self.memo.is_resume_spent, ..settings.clone() };
            let look = |observed: &dyn Observed| {
                let subject =
                    rollout.subject().map(|it| (it.clone(), observed.get(&rollout.key_of(it), Some(it.api_version()))));
                let plan = plan(&rollout, Context::new(observed, settings, now, &engine.signals.fleet));
                (plan, subject, gate::deletes_on_removal(&rollout, observed).is_some())
            };
            let (plan, subject, deletes) = self.ask(look).await?;
            let approval = subject.as_ref().and_then(|(_, live)| Consent::approving(live.as_ref()?));
            self.sighting.approval = approval.or(self.sighting.approval.take());
            if plan.writes.is_empty() || engine.options.observe {
                engine.set_finalizer(&self.stored, deletes && !engine.options.observe).await?;
                self.summary = engine.summarize(&self.job, &rollout, &plan).await;
                return Ok(Some(plan));
            }
            if plan.needs_turn && engine.signals.scheduler().take_turn(&rollout.key()).is_err() {
                // Another cluster was quicker, and the next plan will say so.
                continue;
            }
            if let Some((stated, seen)) = subject {
                self.confirm_subject(&stated, seen.as_deref()).await?;
            }
            rollout.cluster_uid = plan.cluster_uid.clone();
            let spends_resume = plan.spends_resume;
            self.act(plan, &mut rollout).await?;
            self.memo.is_resume_spent |= spends_resume;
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
        for permit in &plan.writes {
            let action = permit.action();
            match executor::execute(&engine.cache.api, permit).await {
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
            written.extend((!permit.is_bookkeeping()).then(|| action.key()));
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
            events.acted(&self.stored, &self.sighting.attribution, &steps, &notices).await;
        }
        self.sighting.written.extend(steps);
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
        let Self { engine, job, stored, before, memo, passing, mut sighting, summary } = self;
        let (key, revision, now) = (stored.key(), scheduler::revision(&stored), Timestamp::now());
        let status = match &outcome {
            Ok(None) => {
                // One that was deleted by hand keeps its place among the waves.
                let standing = Provenance::of(&stored).means_its_deletion().then(|| Activity::Idle.into());
                engine.signals.scheduler().record(&key, &revision, standing, false);
                engine.signals.queue().mark_reported(&job);
                return Ok(());
            }
            Ok(Some(plan)) => {
                RolloutStatus { summary, ..RolloutStatus::from_plan(&stored, plan, engine.options.observe) }
            }
            Err(Error::Stopping) => return outcome.map(drop),
            Err(Error::Conflict(_)) if memo.failures < QUIET_CONFLICTS && passing.is_empty() => {
                memo.untold = sighting.written;
                return outcome.map(drop);
            }
            Err(error) => RolloutStatus::from_error(&stored, error),
        };
        let plan = outcome.as_ref().ok().and_then(Option::as_ref);
        engine.signals.scheduler().record(&key, &revision, plan.map(|plan| plan.standing.clone()), status.is_active());
        if let Some(at) = plan.and_then(|plan| plan.recheck_at) {
            engine.signals.wake(job.clone(), Urgency::After(at.duration_since(now).try_into().unwrap_or_default()));
        }
        if plan.is_some_and(|plan| plan.refusals.iter().any(|refusal| refusal.kind == RefusalKind::Server)) {
            let since = *memo.refused_at.get_or_insert_with(Instant::now);
            engine.signals.wake(job.clone(), Urgency::After(REFUSAL_LIFE.saturating_sub(since.elapsed())));
        }
        let mut status = status.complete(before.as_ref(), passing, now);
        if engine.events.is_some() {
            sighting.is_planned = plan.is_some();
            let history = before.as_ref().map(|it| it.history.clone()).unwrap_or_default();
            status.history = history.after(before.as_ref().map(|it| it.state), &status, &sighting, now);
        }
        engine.observer.reconciled(&key, &status, started.elapsed());
        let written = if before.as_ref() == Some(&status) {
            Ok(())
        } else {
            engine.write_status(stored, &status, before.as_ref()).await
        };
        match written {
            Ok(()) => engine.signals.queue().mark_reported(&job),
            Err(_) => memo.untold = sighting.written,
        }
        outcome.map(drop).and(written)
    }
}
