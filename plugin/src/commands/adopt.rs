//! `adopt`: making running clusters safe to wrap, and telling whether capx would then roll anything.

use std::collections::BTreeSet;

use capx_controller::rollout_status::RolloutStatus;
use capx_controller::{Api, Error as ApiError, Previews, Reader};
use capx_manifest::{Key, Object};
use capx_planner::engine_objects;
use capx_planner::intent::grouping::BundleOptions;
use capx_planner::intent::wrap::{WrapOptions, Wrapped, wrap};
use capx_planner::model::observed::Observed;
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::step::{Step, StepKind};
use capx_planner::model::variables::Secrets;
use capx_planner::model::{capi, protect};
use capx_planner::output::Plan;
use capx_planner::predict::forecast;
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::error::{Error, Outcome, Result};
use crate::input::{Input, Selection};
use crate::live::connection::Management;
use crate::live::text::{self, Node, Text};
use crate::live::{describe, scope};
use crate::offline::vars::VarsArgs;
use crate::output::Format;
use crate::settings::SettingsArgs;
use crate::ui::{Tone, Ui, printable};

const AT_ONCE: usize = 8;
const HELM_RELEASE: &str = "meta.helm.sh/release-name";

#[derive(Debug, Args)]
pub struct Adopt {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    vars: VarsArgs,
    /// Protect nothing; only report
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    settings: SettingsArgs,
    /// Print the report as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Serialize)]
struct Verdict {
    object: Key,
    /// Whether capx would replace or remove a machine or a bastion, or ask before it does.
    rolls: bool,
    #[serde(flatten)]
    status: RolloutStatus,
}

impl Adopt {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let (api, settings) = (&management.api, self.settings.load()?);
        management.clusters()?;
        let mut secrets = Secrets::default();
        let Wrapped { objects, rollouts, findings, .. } = self.wrap(&management.namespace, &mut secrets)?;
        findings.iter().filter(|finding| finding.is_error()).for_each(|it| ui.error(secrets.mask(&it.to_string())));
        let reader = Reader::new(api.clone(), scope::shared_namespace(&rollouts).as_deref());

        let held = |observed: &dyn Observed| -> Vec<Object> {
            let all = rollouts.iter().flat_map(|rollout| engine_objects(rollout, observed));
            all.map(|live| Object::clone(&live)).collect()
        };
        let mut exposed = reader.read(Previews::Predicted, held).await?;
        exposed.extend(foundations(&management, &objects).await?);
        warn_of_uninstall(&exposed, ui);
        let protected = self.protect(api, exposed).await?;
        if self.output.is_none() {
            let verb = if self.dry_run { "would protect" } else { "protected" };
            text::print(ui, protected.iter().map(|key| Text::plain(format!("{verb} {key}"))))?;
        }

        let now = Timestamp::now();
        let plans = reader.read(Previews::DryRun, |observed| forecast(&rollouts, observed, &settings, now)).await?;
        let verdicts: Vec<Verdict> =
            rollouts.iter().zip(&plans).map(|(rollout, plan)| judge(rollout, plan, &secrets)).collect::<Result<_>>()?;
        match self.output {
            Some(format) => format.print(ui, &json!({"protected": protected, "rollouts": verdicts}))?,
            None => text::print(ui, verdicts.iter().flat_map(|verdict| describe_verdict(verdict).lines()))?,
        }
        if verdicts.iter().any(|verdict| verdict.rolls) {
            ui.hint("make the manifests match what runs; or go on, and capx waits for `kubectl capx resume` first");
        }
        Ok(Outcome::attention_if(verdicts.iter().any(|it| it.rolls || !it.status.refusals.is_empty())))
    }

    fn wrap(&self, namespace: &str, secrets: &mut Secrets) -> Result<Wrapped> {
        let bundle = BundleOptions {
            source: rollout::STDIN_SOURCE,
            namespace: Some(namespace),
            selector: Some(&|object: &Object| self.selection.selects(object)),
            ..BundleOptions::default()
        };
        let (mut documents, variables) = (self.input.load(Some(namespace))?, self.vars.load()?.variables());
        documents.iter_mut().for_each(|document| variables.substitute(&mut document.object, secrets));
        let wrapped = wrap(&documents, &WrapOptions { bundle, ..WrapOptions::default() });
        let wrapped = wrapped
            .map_err(|findings| Error::new(findings.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")))?;
        if wrapped.rollouts.is_empty() {
            return Err(Error::new("these manifests hold no Cluster and no ClusterClass")
                .hint("check the path and the selector"));
        }
        Ok(wrapped)
    }

    /// Names the objects that were not yet protected. Clusters go first: theirs is the deletion that costs most.
    async fn protect(&self, api: &Api, mut exposed: Vec<Object>) -> Result<Vec<Key>, ApiError> {
        exposed.sort_by_cached_key(|live| (live.kind() != capi::CLUSTER, live.key()));
        exposed.dedup_by_key(|live| live.key());
        let patches = exposed.iter().filter_map(|live| Some((live, protect::patch(live)?)));
        let writes = stream::iter(patches).map(|(live, patch)| async move {
            if !self.dry_run {
                api.patch(live, &patch).await?;
            }
            Ok(live.key())
        });
        writes.buffered(AT_ONCE).try_collect().await
    }
}

/// `helm uninstall` goes by the manifest that Helm has stored, which no annotation on a live object reaches.
fn warn_of_uninstall(exposed: &[Object], ui: &Ui) {
    let releases: BTreeSet<&str> = exposed.iter().filter_map(|live| live.annotation(HELM_RELEASE)).collect();
    for release in releases {
        ui.warning(printable(&format!(
            "`helm uninstall {release}`, or deleting its HelmRelease, would still delete these objects. \
             Upgrade the release to a chart without them first."
        )));
    }
}

/// The live Namespaces and credentials that `wrap` marks: once it does so in Git, no engine prunes them.
async fn foundations(management: &Management, wrapped: &[Object]) -> Result<Vec<Object>, ApiError> {
    let api = &management.api;
    let marked = wrapped.iter().filter(|object| protect::patch(object).is_none());
    let served = marked.filter_map(|stated| Some((stated, api.resource(stated).ok()?)));
    let reads = stream::iter(served).map(|(stated, resource)| async move {
        let namespace = if stated.namespace().is_empty() { &management.namespace } else { stated.namespace() };
        api.get(&resource, namespace, stated.name()).await
    });
    let found: Vec<Option<Object>> = reads.buffered(AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

fn judge(rollout: &Rollout, plan: &Plan, secrets: &Secrets) -> Result<Verdict> {
    let takes_away =
        |step: &Step| step.status.is_pending() && (step.kind.is_disruptive() || step.kind == StepKind::Delete);
    let mut status = serde_json::to_value(RolloutStatus::from_plan(&Object::default(), plan, false))?;
    secrets.mask_all(&mut status);
    Ok(Verdict {
        object: describe::subject(&rollout.key()),
        rolls: plan.resume_token.is_some() || plan.steps.iter().any(takes_away),
        status: serde_json::from_value(status)?,
    })
}

fn describe_verdict(Verdict { object, rolls, status }: &Verdict) -> Node {
    let is_new = status.steps.iter().any(|step| step.kind == StepKind::Create && step.object == *object);
    let (tone, verdict) = match rolls {
        _ if !status.refusals.is_empty() => (Tone::Bad, "would be refused"),
        true => (Tone::Bad, "would roll"),
        false if is_new => (Tone::Warning, "is not there, and would be created; check the namespace"),
        false => (Tone::Good, "nothing would roll"),
    };
    // Adoption itself, and a class's first copy, are no news.
    let is_news = |step: &&Step| match step.kind {
        StepKind::Adopt => false,
        StepKind::Create => !is_new && !rollout::is_subject(&step.object) && !step.object.kind.ends_with("Template"),
        _ => true,
    };
    Node::from(Text::new(Tone::Heading, format!("{object}: ")).then(tone, verdict))
        .with(status.resume_token.as_ref().map(|_| Text::plain(&status.message)))
        .with(status.refusals.iter().map(describe::refusal))
        .with(status.steps.iter().filter(is_news).map(describe::step))
        .with(status.notices.iter().map(describe::notice))
}
