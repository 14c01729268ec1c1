//! `apply`: the controller, run in this process on rollouts that are stored nowhere.

mod progress;

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use capx_controller::engine::{Controller, Options};
use capx_controller::pass_through;
use capx_controller::pass_through::Skip;
use capx_controller::rollout_status::RolloutStatus;
use capx_manifest::{Document, Object, digest};
use capx_planner::intent::bundle::{Bundle, bundle};
use capx_planner::intent::grouping::BundleOptions;
use capx_planner::model::finding::{Code, Finding};
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::settings::Settings;
use capx_planner::model::state::State;
use clap::Args;
use jiff::SignedDuration;
use serde::Serialize;
use serde_json::json;

use crate::error::{Error, Outcome, Result};
use crate::input::Input;
use crate::live::connection::Management;
use crate::live::text::{self, Text};
use crate::live::{describe, scope};
use crate::output::Format;
use crate::settings::{SettingsArgs, positive_duration};
use crate::ui::Ui;
use progress::{Progress, Statuses};

const CARRY_ON: &str = "Cluster API finishes what it has been given; run the same command again to carry on";

#[derive(Debug, Args)]
pub struct Apply {
    #[command(flatten)]
    input: Input,
    /// Also delete pools and health checks that an apply of other paths made, and that these lack
    #[arg(long)]
    prune: bool,
    /// Go ahead where, at first sight, the manifests would replace or remove machines
    #[arg(long)]
    resume: bool,
    /// Take clusters from the source that manages them
    #[arg(long)]
    take_over: bool,
    /// Stop waiting after this long [default: no limit]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    timeout: Option<SignedDuration>,
    /// How many clusters may replace machines or bastions at once [default: no limit]
    #[arg(long, value_name = "N")]
    max_rolling_clusters: Option<NonZeroUsize>,
    #[command(flatten)]
    settings: SettingsArgs,
    /// Print how each rollout ended as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Serialize)]
struct Ending<'a> {
    namespace: &'a str,
    name: &'a str,
    #[serde(flatten)]
    status: &'a RolloutStatus,
}

impl Apply {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let settings = Settings { resume: self.resume, prune: self.prune, ..self.settings.load()? };
        let documents = self.input.load(Some(&management.namespace))?;
        let source = source_of(&self.input.paths)?;
        let options = BundleOptions {
            source: &source,
            namespace: Some(&management.namespace),
            take_over: self.take_over,
            ..BundleOptions::default()
        };
        let bundle = bundle(&documents, &options);
        for finding in &bundle.findings {
            if finding.is_error() { ui.error(finding) } else { ui.warning(finding) }
        }
        let mut keys = HashSet::new();
        if let Some(contested) = bundle.rollouts.iter().find(|rollout| !keys.insert(rollout.key())) {
            return Err(Error::new(format!("nothing was applied, because two objects need {}", contested.key())));
        }
        let is_passed = apply_pass_through(&management, &bundle, ui).await;
        if bundle.rollouts.is_empty() {
            ui.warning("these manifests hold no Cluster and no ClusterClass");
        }
        let (statuses, is_finished) = self.reconcile(management, &bundle.rollouts, settings, ui).await?;
        self.report(&statuses, ui)?;

        let is_done = statuses.values().all(|status| matches!(status.state, State::Ready | State::Outdated));
        let is_valid = !bundle.findings.iter().any(Finding::is_error);
        Ok(Outcome::attention_if(!(is_valid && is_passed && is_finished && is_done)))
    }

    /// Gives the last status of each rollout, and whether the controller ran to its end.
    async fn reconcile(
        &self,
        management: Management,
        rollouts: &[Rollout],
        settings: Settings,
        ui: &Ui,
    ) -> Result<(Statuses, bool)> {
        if rollouts.is_empty() {
            return Ok((Statuses::new(), true));
        }
        let options = Options {
            namespace: scope::shared_namespace(rollouts),
            settings,
            max_rolling: self.max_rolling_clusters.map(NonZeroUsize::get),
            ..Options::default()
        };
        let progress = Arc::new(Progress::new(*ui));
        let controller = Controller::new(management.api, options, progress.clone());
        let timeout = self.timeout.unwrap_or_default();
        tokio::select! {
            statuses = controller.apply(rollouts) => return Ok((statuses?, true)),
            Ok(()) = tokio::signal::ctrl_c() => return Err(Error::new("interrupted").hint(CARRY_ON)),
            () = tokio::time::sleep(timeout.unsigned_abs()), if self.timeout.is_some() => {}
        }
        ui.error(format!("timed out after {timeout:#}"));
        ui.hint(CARRY_ON);
        Ok((progress.latest().clone(), false))
    }

    fn report(&self, statuses: &Statuses, ui: &Ui) -> Result<()> {
        if let Some(format) = self.output {
            let endings =
                statuses.iter().map(|(key, status)| Ending { namespace: &key.namespace, name: &key.name, status });
            format.print(ui, &json!({"rollouts": endings.collect::<Vec<_>>()}))?;
        } else {
            text::print(ui, statuses.iter().flat_map(|(key, status)| describe::rollout(key, status).lines()))?;
        }
        if statuses.values().any(|status| status.state == State::NeedsResume) {
            ui.hint("to go ahead with these differences, run the same command with --resume");
        }
        Ok(())
    }
}

/// The same paths give the same source from any directory, so that what leaves them is deleted.
fn source_of(paths: &[PathBuf]) -> Result<String> {
    if paths.iter().any(|path| path == "-") {
        return Ok(rollout::STDIN_SOURCE.to_owned());
    }
    let canonical = |path: &PathBuf| match path.canonicalize() {
        Ok(path) => Ok(Some(path.to_string_lossy().into_owned())),
        // A pipe, as from `<(…)`, has no lasting name.
        Err(_) if path.exists() => Ok(None),
        Err(error) => Err(Error::new(format!("{}: {error}", path.display()))),
    };
    let Some(mut names) = paths.iter().map(canonical).collect::<Result<Option<Vec<String>>>>()? else {
        return Ok(rollout::STDIN_SOURCE.to_owned());
    };
    names.sort();
    names.dedup();
    Ok(format!("{}{}", rollout::APPLY_SOURCE, &digest(&json!(names))[..10]))
}

/// Whether each object was applied, but for those that are another tool's to decrypt.
async fn apply_pass_through(management: &Management, bundle: &Bundle, ui: &Ui) -> bool {
    use pass_through::Outcome::{Created, Failed, Skipped, Unchanged, Updated};
    let in_namespace = |mut key: capx_manifest::Key| {
        if key.namespace.is_empty() {
            key.namespace.clone_from(&management.namespace);
        }
        key
    };
    let duplicates = bundle.findings.iter().filter(|finding| finding.code == Code::DuplicateObject);
    let duplicates: Vec<_> = duplicates.map(|finding| in_namespace(finding.object.clone())).collect();
    let documents: Vec<&Document> =
        bundle.pass_through.iter().filter(|it| !duplicates.contains(&in_namespace(it.object.key()))).collect();
    let objects: Vec<Object> = documents.iter().map(|document| document.object.clone()).collect();

    let outcomes = pass_through::apply(&management.api, &objects, &management.namespace, false).await;
    let mut is_whole = true;
    for (Document { origin, .. }, (key, outcome)) in documents.into_iter().zip(outcomes) {
        is_whole &= matches!(outcome, Created | Updated | Unchanged | Skipped(Skip::Encrypted));
        match outcome {
            Created => ui.note(Text::plain(format!("created {key}")).into()),
            Updated => ui.note(Text::plain(format!("updated {key}")).into()),
            Unchanged => {}
            Skipped(why @ Skip::Encrypted) => ui.warning(format!("{origin}: {key} is not applied: {why}")),
            Skipped(why) => ui.error(format!("{origin}: {key} is not applied: {why}")),
            Failed(error) => ui.error(format!("{origin}: {key}: {error}")),
        }
    }
    is_whole
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(paths: &[&str]) -> String {
        source_of(&paths.iter().map(PathBuf::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_source_names_the_paths_in_any_order_and_spelling() {
        assert_eq!(source(&["src", "Cargo.toml"]), source(&["./Cargo.toml", "src/live/..", "src"]));
        assert_ne!(source(&["src", "Cargo.toml"]), source(&["src"]));
        assert_eq!(source(&["src", "-"]), rollout::STDIN_SOURCE);
    }
}
