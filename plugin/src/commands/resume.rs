//! `resume`.

use capx_controller::history::Consent;
use capx_controller::rollout_status::RolloutStatus;
use capx_controller::{Api, Error as ApiError, Previews, Reader};
use capx_manifest::Object;
use capx_planner::model::observed::Observed;
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepStatus};
use capx_planner::model::suspension::Suspension;
use capx_planner::model::text::list_names;
use capx_planner::model::wait::Wait;
use capx_planner::model::{capi, keys};
use capx_planner::output::Plan;
use capx_planner::{Context, plan};
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use crate::error::{Outcome, Result};
use crate::live::connection::Management;
use crate::live::target::{AT_ONCE, Choice, Target};
use crate::live::text::{self, Node, Text};
use crate::live::{describe, fleet, scope, suspension};
use crate::settings::SettingsArgs;
use crate::ui::{Tone, Ui};

#[derive(Debug, Args)]
pub struct Resume {
    #[command(flatten)]
    choice: Choice,
    /// Only show what would go ahead
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    settings: SettingsArgs,
}

struct Decision<'a> {
    target: &'a Target,
    /// Its MachineDeployments that `suspend --halt` paused.
    halted: Vec<&'a Object>,
    plan: Option<Plan>,
    /// The steps once its questions are answered.
    steps: Vec<Step>,
    /// Agreeing to what capx asks takes the cluster's name: `--all` and `-l` only lift suspensions.
    is_named: bool,
}

impl Resume {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let is_named = self.choice.name.is_some();
        let mut targets = self.choice.targets(&management).await?;
        targets.retain(|target| is_named || target.is_suspended() || may_ask(target));
        let is_halted = targets.iter().flat_map(|it| &it.cluster).filter_map(Suspension::of).any(|it| it.halted);
        let pools = suspension::list_pools(&management.api, self.choice.namespace(&management), is_halted).await?;
        let plans = self.plan(&management.api, &targets).await?;
        let decisions = targets.iter().zip(plans).map(|(target, plans)| {
            let (plan, steps) = plans.unzip();
            Decision {
                target,
                halted: suspension::halted(target, &pools).collect(),
                plan,
                steps: steps.unwrap_or_default(),
                is_named,
            }
        });
        let decisions: Vec<Decision<'_>> = decisions.collect();
        text::print(ui, decisions.iter().flat_map(|decision| decision.describe().lines()))?;

        let resumed: Vec<_> = decisions.iter().filter(|it| !it.patches().is_empty()).collect();
        let count = resumed.len();
        if count == 0 || self.dry_run {
            ui.note(Text::plain(if count == 0 { "Nothing to resume." } else { "Dry run: nothing is resumed." }).into());
            return Ok(Outcome::Success);
        }
        let consent = management.user().await.ok().map(|user| Consent::new(user, Timestamp::now()));
        let writes = stream::iter(resumed).map(|decision| write(&management.api, decision, consent.as_ref()));
        writes.buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        let unpaused = decisions.iter().filter(|it| it.lifts_pause()).map(|it| &it.target.subject);
        let unpaused = Vec::from_iter(unpaused.map(|key| format!("{}/{}", key.namespace, key.name)));
        let ending = match unpaused.len() {
            _ if is_named => "Resumed.".to_owned(),
            0 => format!("Resumed {count}."),
            _ => format!("Resumed {count}, and lifted the pauses of {}.", unpaused.join(", ")),
        };
        ui.note(Text::new(Tone::Good, ending).into());
        Ok(Outcome::Success)
    }

    /// One for each target; `None` without a ClusterRollout that can be read.
    async fn plan(&self, api: &Api, targets: &[Target]) -> Result<Vec<Option<(Plan, Vec<Step>)>>> {
        let (settings, now) = (&self.settings.load()?, Timestamp::now());
        let rollouts: Vec<Option<Rollout>> =
            targets.iter().map(|target| Rollout::from_object(target.rollout.as_ref()?).ok()).collect();
        let known: Vec<Rollout> = rollouts.iter().flatten().cloned().collect();
        let (namespace, fleet) = (scope::shared_namespace(&known), fleet::before(api, &known, settings).await?);
        let plan_each = |observed: &dyn Observed| {
            let context = Context::new(observed, settings, now, &fleet);
            let plan_one = |rollout: &Rollout| {
                let asking = plan(rollout, context);
                let mut answered = rollout.clone();
                answered.resumed = asking.resume_token.clone().filter(|_| self.choice.name.is_some());
                let steps =
                    if answered.resumed.is_some() { plan(&answered, context).steps } else { asking.steps.clone() };
                (asking, steps)
            };
            rollouts.iter().map(|rollout| rollout.as_ref().map(plan_one)).collect()
        };
        Ok(Reader::new(api.clone(), namespace.as_deref()).read(Previews::DryRun, plan_each).await?)
    }
}

fn may_ask(target: &Target) -> bool {
    target.rollout.as_ref().and_then(RolloutStatus::of).is_some_and(|status| status.resume_token.is_some())
}

async fn write(api: &Api, decision: &Decision<'_>, consent: Option<&Consent>) -> Result<(), ApiError> {
    // First, so that the history has the name by the time that anything goes ahead.
    let credit = decision.target.rollout.as_ref().zip(consent).map(|(stored, consent)| {
        let mut patch = Object::default();
        consent.put_resuming(&mut patch);
        (stored, patch)
    });
    for (object, patch) in credit.into_iter().chain(decision.patches()) {
        api.patch(object, &patch.0).await?;
    }
    Ok(())
}

impl Decision<'_> {
    fn token(&self) -> Option<&str> {
        self.plan.as_ref()?.resume_token.as_deref()
    }

    fn lifts_pause(&self) -> bool {
        !self.halted.is_empty() || self.target.cluster.as_ref().is_some_and(suspension::has_paused)
    }

    /// A Cluster that capx has never seen, whose manifests only the next `apply` knows.
    fn unseen(&self) -> Option<&Object> {
        let is_free = self.is_named && self.target.rollout.is_none() && !self.target.is_suspended();
        self.target.cluster.as_ref().filter(|it| is_free && !it.is_deleting() && it.annotation(keys::SOURCE).is_none())
    }

    /// In order: the Cluster's mark goes last, as it is the one that says whether to unpause.
    fn patches(&self) -> Vec<(&Object, Object)> {
        let Target { cluster, rollout, .. } = self.target;
        let agreed = rollout.as_ref().zip(self.token().filter(|_| self.is_named));
        let agreed = agreed.or(self.unseen().map(|cluster| (cluster, keys::RESUMED_ANY)));
        let agreement = agreed.map(|(object, token)| (object, suspension::annotate(keys::RESUMED, token)));
        let lifts = self
            .halted
            .iter()
            .copied()
            .chain(rollout)
            .chain(cluster)
            .filter_map(|object| Some((object, suspension::lift(object)?)));
        agreement.into_iter().chain(lifts).collect()
    }

    fn describe(&self) -> Node {
        let Target { subject, cluster, .. } = self.target;
        let goes_ahead = !self.patches().is_empty() && (self.is_named || self.token().is_none());
        let steps = self.steps.iter().cloned().map(|mut step| {
            if goes_ahead && step.status == (StepStatus::Waiting { wait: Wait::Resume }) {
                step.status = StepStatus::Ready;
            }
            step
        });
        let unpauses = cluster.as_ref().is_some_and(suspension::has_paused);
        let halted = Vec::from_iter(self.halted.iter().map(|pool| pool.name()));
        let stays_paused = cluster.as_ref().is_some_and(|cluster| {
            if unpauses { cluster.annotation(capi::PAUSED).is_some() } else { capi::is_paused(cluster) }
        });
        Node::from(Text::new(Tone::Heading, subject))
            .with(self.summary())
            .with(unpauses.then(|| Text::plain("unpause it: Cluster API carries on")))
            .with((!halted.is_empty()).then(|| Text::plain(format!("unpause pool {}", list_names(&halted)))))
            .with(stays_paused.then(|| Text::new(Tone::Warning, "it stays paused, as `suspend` did not pause it")))
            .with(self.plan.iter().flat_map(|plan| &plan.refusals).map(describe::refusal))
            .with(steps.map(|step| describe::step(&step)))
    }

    fn summary(&self) -> Vec<Text> {
        let mark = self.target.cluster.iter().chain(&self.target.rollout).find_map(Suspension::of);
        let mut lines = Vec::from_iter(mark.map(|mark| Text::plain(format!("lift the suspension: it was {mark}"))));
        let own = rollout::key_for(&self.target.subject);
        let is_vanished = self.plan.as_ref().is_some_and(|plan| plan.state == State::Vanished);
        let is_given_up = |step: &Step| matches!(step.status, StepStatus::Waiting { wait: Wait::GivenUp { .. } });
        let question = if is_vanished {
            "create it anew, though it was deleted or moved away"
        } else if self.plan.iter().flat_map(|plan| &plan.steps).any(is_given_up) {
            "roll out an edit that an earlier wave gave up"
        } else {
            "roll out the differences between Git and what runs"
        };
        lines.extend(match (self.token(), &self.plan) {
            (Some(_), _) if self.is_named => Some(Text::new(Tone::Warning, question)),
            (Some(_), _) => {
                let command = format!("kubectl capx resume {} -n {}", own.name, own.namespace);
                Some(Text::new(
                    Tone::Warning,
                    format!("without its name, `resume` does not {question}; for that, run `{command}`"),
                ))
            }
            _ if self.unseen().is_some() => {
                Some(Text::new(Tone::Warning, "when capx first sees it, replace whatever differs from the manifests"))
            }
            _ if !lines.is_empty() => None,
            (_, Some(plan)) => Some(Text::plain(format!("it is {}, and does not wait for `resume`", plan.state))),
            (_, None) => Some(Text::plain(
                "it is not suspended; if `kubectl capx apply` asks you to resume, run it again with --resume",
            )),
        });
        lines
    }
}
