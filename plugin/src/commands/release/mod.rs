//! `release`: the way back to a plain engine, which rolls and deletes nothing.
//!
//! The Cluster is suspended before its manifests are printed. So capx cannot move on from them, fight the engine over
//! them, or take the removal of the ClusterRollout for leave to delete the Cluster. `--finish` lifts that last.

mod objects;

use std::path::PathBuf;

use capx_controller::{Api, Error as ApiError, Previews, Reader};
use capx_manifest::{Key, Object};
use capx_planner::intent::bundle::bundle;
use capx_planner::intent::grouping::BundleOptions;
use capx_planner::model::capi;
use capx_planner::model::observed::Observed;
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::settings::Settings;
use capx_planner::output::Plan;
use capx_planner::predict::forecast;
use clap::{Args, ValueHint};
use jiff::Timestamp;

use crate::error::{Error, Outcome, Result};
use crate::input::Input;
use crate::live::connection::Management;
use crate::live::guard::{self, refuse};
use crate::live::suspension::Brake;
use crate::live::target::Target;
use crate::live::text::{self, Node, Text};
use crate::live::{describe, scope};
use crate::output::Format;
use crate::settings::SettingsArgs;
use crate::ui::Ui;

/// A busy controller can write the status between a read and a write several times in a row.
const ATTEMPTS: usize = 6;

#[derive(Debug, Args)]
pub struct Release {
    /// The Cluster to hand back
    #[arg(value_name = "CLUSTER")]
    name: String,
    /// Its manifests, where it has no ClusterRollout; repeatable
    #[arg(short = 'f', long = "filename", value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Once its ClusterRollout is gone: take capx's annotations and field ownership off the live objects
    #[arg(long, conflicts_with_all = ["paths", "output"])]
    finish: bool,
    /// Write nothing to the cluster
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    settings: SettingsArgs,
    /// The format of the manifests [default: yaml]
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

impl Release {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let (cluster, stored) = (management.cluster(&self.name).await?, management.stored_rollout(&self.name).await?);
        match guard::untouchable(&cluster) {
            Some(why) => refuse(ui, why),
            None if self.finish => self.unmark(&management.api, &cluster, stored, ui).await,
            None => self.export(&management, cluster, stored, ui).await,
        }
    }

    async fn export(
        &self,
        management: &Management,
        cluster: Object,
        stored: Option<Object>,
        ui: &Ui,
    ) -> Result<Outcome> {
        let (api, key, settings) = (&management.api, cluster.key(), self.settings.load()?);
        let rollouts = match &stored {
            _ if !self.paths.is_empty() => self.read_rollouts(&key)?,
            Some(stored) => stored_rollouts(api, stored).await?,
            None => return Err(Error::new(format!("{key} has no ClusterRollout")).hint("give its manifests with -f")),
        };
        let mut manifests = look(api, &key, &rollouts, &settings).await?;
        if manifests.is_ok() && !self.dry_run {
            let target = Target { subject: key.clone(), cluster: Some(cluster), rollout: stored };
            Brake::default().apply(api, &target, &[]).await?;
            ui.note(Text::plain(format!("{key} is suspended.")).into());
            // A write may have landed just before the suspension did.
            manifests = look(api, &key, &rollouts, &settings).await?;
        }
        match manifests {
            Ok(manifests) => self.output.unwrap_or(Format::Yaml).print_objects(ui, &manifests)?,
            Err(unfinished) => {
                ui.error(format!("{key} is in mid-rollout; let it finish, or revert, and release it then"));
                unfinished.iter().cloned().flat_map(Node::lines).for_each(|line| ui.note(line.into()));
                return Ok(Outcome::Attention);
            }
        }
        let name = format!("{} -n {}", key.name, key.namespace);
        ui.hint(format!(
            "commit these in place of the cluster's manifests, where the engine applies them and capx does not.\n\
             Under Flux, first set `wait: false`, or it waits for the suspended ClusterRollout.\n\
             Once its ClusterRollout is gone, run `kubectl capx release {name} --finish`.\n\
             To stay with capx, run `kubectl capx resume {name}`."
        ));
        Ok(Outcome::Success)
    }

    /// The rollout of the Cluster's class, if the files hold that, then the Cluster's.
    fn read_rollouts(&self, cluster: &Key) -> Result<Vec<Rollout>> {
        let input =
            Input { paths: self.paths.clone(), helm_release: None, helm_values: Vec::new(), helm_set: Vec::new() };
        let options = BundleOptions {
            source: rollout::STDIN_SOURCE,
            namespace: Some(&cluster.namespace),
            selector: Some(&|object: &Object| {
                object.kind() == capi::CLUSTER
                    && object.name() == cluster.name
                    && [cluster.namespace.as_str(), ""].contains(&object.namespace())
            }),
            ..BundleOptions::default()
        };
        let rollouts = bundle(&input.load(Some(&cluster.namespace))?, &options).rollouts;
        if rollouts.last().map(Rollout::key) != Some(rollout::key_for(cluster)) {
            return Err(Error::new(format!("these manifests do not hold {cluster}")).hint("check -f and -n"));
        }
        Ok(rollouts)
    }

    async fn unmark(&self, api: &Api, cluster: &Object, stored: Option<Object>, ui: &Ui) -> Result<Outcome> {
        if let Some(stored) = stored {
            ui.error(format!("{} is still there, and capx would take the cluster back", stored.key()));
            ui.hint(
                "take the cluster out of what the sidecar or `wrap` reads; if neither runs, delete the ClusterRollout",
            );
            return Ok(Outcome::Attention);
        }
        let is_local =
            capi::class_of(cluster, cluster.namespace()).is_none_or(|it| it.namespace == cluster.namespace());
        let reader = Reader::new(api.clone(), is_local.then(|| cluster.namespace()));
        let members = reader.read(Previews::Predicted, |observed| objects::members(&cluster.key(), observed)).await?;
        let verb = if self.dry_run { "would release" } else { "released" };
        // The Cluster goes last, so that it is suspended until all else is done.
        for member in members.iter().rev() {
            if self.unmark_one(api, member).await? {
                text::print(ui, [Text::plain(format!("{verb} {}", member.key()))])?;
            }
        }
        ui.hint(
            "the annotations that keep engines from pruning these objects stay; remove them to let Git delete them",
        );
        Ok(Outcome::Success)
    }

    /// Whether there was anything to take off.
    async fn unmark_one(&self, api: &Api, member: &Object) -> Result<bool, ApiError> {
        for _ in 0..ATTEMPTS {
            let Some(live) = api.reread(member).await? else { return Ok(false) };
            let Some(patch) = objects::unmarking(&live) else { return Ok(false) };
            if self.dry_run {
                return Ok(true);
            }
            match api.patch_unchanged(&live, &patch).await {
                Err(ApiError::Conflict(_)) => {}
                written => return written.map(|_| true),
            }
        }
        Err(ApiError::Conflict(member.key().to_string()))
    }
}

/// The rollout of the Cluster's class, if it has one, then the Cluster's.
async fn stored_rollouts(api: &Api, stored: &Object) -> Result<Vec<Rollout>> {
    let read = |stored: &Object| {
        let unreadable = |error| Error::new(format!("{} cannot be read: {error}", stored.key()));
        Rollout::from_object(stored).map_err(|error| unreadable(error).hint("give the manifests with -f"))
    };
    let own = read(stored)?;
    let class = match own.subject().and_then(|cluster| capi::class_of(cluster, &own.namespace)) {
        Some(class) => api.get(&api.resource(stored)?, &class.namespace, &rollout::key_for(&class).name).await?,
        None => None,
    };
    Ok(class.as_ref().map(read).transpose()?.into_iter().chain([own]).collect())
}

/// The manifests, or what is still to land. The Cluster's rollout is the last of `rollouts`.
async fn look(
    api: &Api,
    cluster: &Key,
    rollouts: &[Rollout],
    settings: &Settings,
) -> Result<Result<Vec<Object>, Vec<Node>>> {
    let (stated, now) = (Vec::from_iter(rollouts.iter().flat_map(|it| &it.spec.objects)), Timestamp::now());
    let question = |observed: &dyn Observed| {
        let unfinished = forecast(rollouts, observed, settings, now).last().map(unfinished).unwrap_or_default();
        if unfinished.is_empty() { Ok(objects::manifests(cluster, &stated, observed)) } else { Err(unfinished) }
    };
    let reader = Reader::new(api.clone(), scope::shared_namespace(rollouts).as_deref());
    Ok(reader.read(Previews::DryRun, question).await?)
}

fn unfinished(plan: &Plan) -> Vec<Node> {
    let steps = plan.steps.iter().filter(|step| objects::is_unfinished(step));
    plan.refusals.iter().map(describe::refusal).chain(steps.map(describe::step)).collect()
}
