//! `approve`: agreeing to the change that waits, once.

use capx_controller::history::is_commit;
use capx_controller::{Previews, Reader};
use capx_manifest::Object;
use capx_planner::intent::bundle::bundle;
use capx_planner::intent::grouping::BundleOptions;
use capx_planner::model::notice::NoticeKind;
use capx_planner::model::observed::Observed;
use capx_planner::model::policy::Approval;
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::step::StepStatus;
use capx_planner::model::wait::Wait;
use capx_planner::output::Plan;
use capx_planner::predict::forecast;
use clap::Args;
use jiff::Timestamp;

use crate::error::{Error, Outcome, Result};
use crate::input::{Input, Selection};
use crate::live::connection::Management;
use crate::live::target::{Choice, Target};
use crate::live::text::{self, Node, Text};
use crate::live::{describe, revision, scope};
use crate::settings::SettingsArgs;
use crate::ui::{Tone, Ui};

#[derive(Debug, Args)]
#[command(mut_arg("paths", |it| it.required(false).help("For a cluster that `apply` manages: the manifests to be applied")))]
pub struct Approve {
    /// The Cluster whose change is to go ahead
    #[arg(value_name = "CLUSTER", required_unless_present = "selector", conflicts_with_all = ["selector", "all_namespaces"])]
    name: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// With -l, look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Also let this change start outside the window, in a freeze and before earlier waves have soaked
    #[arg(long)]
    now: bool,
    /// Fail unless the change that waits comes from this commit
    #[arg(long, value_name = "SHA", value_parser = revision::commit_id, conflicts_with = "paths")]
    revision: Option<String>,
    /// Only show what would be approved
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    settings: SettingsArgs,
}

impl Approve {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let choice = Choice::new(self.name.clone(), self.selection.clone(), self.all_namespaces);
        let targets = choice.targets(&management).await?;
        let rollouts = self.rollouts(&targets, &management)?;
        let (settings, now) = (self.settings.load()?, Timestamp::now());
        let reader = Reader::new(management.api.clone(), scope::shared_namespace(&rollouts).as_deref());
        let plans =
            reader.read(Previews::DryRun, |observed: &dyn Observed| forecast(&rollouts, observed, &settings, now));
        let plans = plans.await?;

        let (mut waiting, mut obstacles) = (Vec::new(), Vec::new());
        for target in &targets {
            let key = rollout::key_for(&target.subject);
            let plan = rollouts.iter().zip(&plans).find(|(rollout, _)| rollout.key() == key).map(|(_, plan)| plan);
            match self.judge(target, plan, &management).await? {
                Ok(found) => waiting.extend(found.map(|(cluster, plan)| (target, cluster, plan))),
                Err(why) => obstacles.push(format!("{}: {why}", target.subject)),
            }
        }
        text::print(ui, waiting.iter().flat_map(|(target, _, plan)| self.describe(target, plan).lines()))?;
        obstacles.iter().for_each(|why| ui.error(why));
        if !obstacles.is_empty() || waiting.is_empty() || self.dry_run {
            let is_idle = obstacles.is_empty() && waiting.is_empty();
            ui.note(Text::plain(if is_idle { "Nothing waits to be approved." } else { "Nothing is approved." }).into());
            return Ok(Outcome::attention_if(!obstacles.is_empty()));
        }
        let user = management.user().await?;
        for (_, cluster, plan) in waiting {
            let is_hurried = Approval::of(cluster).is_some_and(|it| it.now && plan.unstarted.is_subset(&it.parts));
            let mut patch = Object::default();
            Approval::new(user.clone(), now, self.now || is_hurried, plan.unstarted.clone()).put(&mut patch);
            management.api.patch(cluster, &patch.0).await?;
        }
        ui.note(Text::new(Tone::Good, format!("Approved by {user}.")).into());
        Ok(Outcome::Success)
    }

    /// Classes first, then Clusters by wave.
    fn rollouts(&self, targets: &[Target], management: &Management) -> Result<Vec<Rollout>> {
        if !self.input.paths.is_empty() {
            let namespace = Some(management.namespace.as_str());
            let options = BundleOptions { source: rollout::STDIN_SOURCE, namespace, ..BundleOptions::default() };
            return Ok(bundle(&self.input.load(namespace)?, &options).rollouts);
        }
        let read = |stored: &Object| {
            Rollout::from_object(stored)
                .map_err(|error| Error::new(format!("{} cannot be read: {error}", stored.key())))
        };
        let mut rollouts: Vec<Rollout> = targets.iter().flat_map(|it| &it.rollout).map(read).collect::<Result<_>>()?;
        rollouts.sort_by_key(|it| it.is_of_cluster().then(|| it.wave()));
        Ok(rollouts)
    }

    /// The Cluster with its plan if something waits, or why that cannot be approved.
    async fn judge<'a>(
        &self,
        target: &'a Target,
        plan: Option<&'a Plan>,
        management: &Management,
    ) -> Result<Result<Option<(&'a Object, &'a Plan)>, String>> {
        let is_named = self.name.is_some();
        let Some(plan) = plan else {
            let why = "capx has no manifests for it; if `kubectl capx apply` manages it, give them with -f";
            return Ok(if is_named { Err(why.into()) } else { Ok(None) });
        };
        if let Some(refusal) = plan.refusals.first() {
            return Ok(Err(format!("its change is refused, and no approval lifts that: {refusal}")));
        }
        if plan.steps.iter().any(|step| matches!(step.status, StepStatus::Waiting { wait: Wait::Class { .. } })) {
            return Ok(Err("its ClusterClass has not arrived, so its change is not known yet; try again".into()));
        }
        let waiting = target.cluster.as_ref().filter(|_| !plan.unstarted.is_empty()).map(|cluster| (cluster, plan));
        let Some((id, stored)) =
            self.revision.as_ref().zip(target.rollout.as_ref()).filter(|_| is_named || waiting.is_some())
        else {
            return Ok(Ok(waiting));
        };
        let revisions = revision::of(management, stored).await?;
        Ok(match revisions.first() {
            _ if revisions.iter().any(|own| is_commit(own, id)) => Ok(waiting),
            Some(own) => Err(format!("it is at {own}, not at {id}; look at that change with --dry-run")),
            None => {
                Err("its commit is not known, or is still being applied; try again, or leave out --revision".into())
            }
        })
    }

    /// The plan, without the waits that this approval ends.
    fn describe(&self, target: &Target, plan: &Plan) -> Node {
        let is_ended = |wait: &Wait| match wait {
            Wait::Window { .. } | Wait::Freeze { .. } | Wait::Soak { .. } => self.now,
            _ => matches!(wait, Wait::Approval { .. }),
        };
        let steps = plan.steps.iter().cloned().map(|mut step| {
            if matches!(&step.status, StepStatus::Waiting { wait } if is_ended(wait)) {
                step.status = StepStatus::Ready;
            }
            describe::step(&step)
        });
        let window = plan.notices.iter().filter(|it| it.kind == NoticeKind::Window && !self.now);
        Node::from(Text::new(Tone::Heading, &target.subject)).with(steps).with(window.map(describe::notice))
    }
}
