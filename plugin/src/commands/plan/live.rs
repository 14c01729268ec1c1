//! `plan` without `--base`: against the management cluster, with dry runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use capx_controller::pass_through::{Outcome, Skip};
use capx_controller::{Api, Error as ApiError, Previews, Reader, pass_through};
use capx_engines::Destination;
use capx_manifest::Object;
use capx_planner::intent::layout::Layout;
use capx_planner::model::notice::RefusalKind;
use capx_planner::model::observed::Observed;
use capx_planner::model::rollout;
use capx_planner::model::variables::{self, Secrets};
use capx_planner::output::{Reason, Report, Unseen};
use capx_planner::predict;
use capx_planner::predict::{Options, Tried, Verdict};

use super::{PlanArgs, attributed};
use crate::commands::wrap::DEFAULT_SOURCE;
use crate::error::{Error, Result};
use crate::live::Connection;
use crate::ui::{Ui, printable};

pub async fn report(args: &PlanArgs, connection: &Connection, options: Options<'_>, ui: &Ui) -> Result<Report> {
    let values = args.vars.load()?;
    let management = connection.connect().await.map_err(|error| error.hint("to plan offline, give --base"))?;
    let reading = args.repository.read(Some(&management.namespace), values)?;
    let (destination, secrets) = (only(reading.destinations(&management.namespace))?, &reading.secrets);
    let mut settings = options.settings.clone();
    if updates_in_place(&management.api).await {
        settings.bastions = settings.bastions.with_in_place_updates();
    }
    let options = Options::new(&management.namespace, options.selector, &settings, options.now, secrets);
    let head = Layout::of(destination.head(), options.namespace);
    let reader = Reader::new(management.api.clone(), only_namespace(&head).as_deref());

    let tried = try_pass_through(&management.api, &head, secrets, ui).await;
    let stated = |observed: &dyn Observed| {
        let own = predict::against_live(&head, observed, &options);
        predict::with_add_ons(own.and(predict::pass_through_live(&tried, observed, &options)), &head, observed, secrets)
    };
    let stated = reader.read(Previews::DryRun, stated).await?;
    let mut report = attributed(stated, &destination, false);
    report.left_out.clone_from(&reading.left_out);
    let remote = reading.left_out.iter().find(|it| it.reason == Reason::Remote && head.parts.groups.is_empty());
    report.unseen.extend(remote.map(|it| {
        Unseen::new(
            it.name.clone(),
            "these files hold no Cluster, and this may make one",
            "Give --base, which tells what changed.",
        )
    }));
    Ok(report.and(leaving(&args.repository.input.paths, &reader, &head, &options).await?).finish(secrets))
}

fn only(mut destinations: Vec<Destination<'_>>) -> Result<Destination<'_>> {
    if destinations.len() > 1 {
        let message = format!(
            "these files describe {} management clusters, which have objects of the same names",
            destinations.len()
        );
        return Err(
            Error::new(message).hint("name the directory of one with -f, or plan all of them offline with --base")
        );
    }
    Ok(destinations.pop().unwrap_or_default())
}

/// Whether an extension offers to update machines in place. Without the right to list extensions, --config has to say.
async fn updates_in_place(api: &Api) -> bool {
    let catalog = api.catalog();
    let Some(resource) = catalog.find("runtime.cluster.x-k8s.io", "ExtensionConfig", None) else { return false };
    let extensions: Vec<Object> = api.list(resource, None).await.unwrap_or_default();
    let mut handlers = extensions.iter().flat_map(|extension| extension.items("status.handlers"));
    handlers.any(|it| it["requestHook"]["hook"].as_str().is_some_and(|hook| hook.starts_with("CanUpdateMachine")))
}

/// Only a directory of a Git work tree can be known to be all that a source holds.
async fn leaving(paths: &[PathBuf], narrow: &Reader, head: &Layout<'_>, options: &Options<'_>) -> Result<Report> {
    let directories = paths.iter().filter(|path| path.is_dir());
    let read: Vec<PathBuf> = directories.filter_map(|path| capx_source::path_in_repository(path).ok()).collect();
    if read.is_empty() {
        return Ok(Report::default());
    }
    // Any number of repositories may share the name that `wrap` gives by default.
    let is_read_whole = |source: &str| {
        source != DEFAULT_SOURCE && read.iter().any(|it| Path::new(rollout::source_path(source)).starts_with(it))
    };
    let question = |observed: &dyn Observed| predict::leaving_live(head, &is_read_whole, observed, options);
    // The cluster that leaves may be the last of its namespace.
    match Reader::new(narrow.api().clone(), None).read(Previews::Predicted, question).await {
        Err(ApiError::Forbidden { .. }) => Ok(narrow.read(Previews::Predicted, question).await?),
        report => Ok(report?),
    }
}

/// Dry-runs the objects that no rollout holds, and warns of those that cannot be judged.
async fn try_pass_through<'a>(api: &Api, head: &Layout<'a>, secrets: &Secrets, ui: &Ui) -> Vec<Tried<'a>> {
    let documents = head.pick(&head.parts.pass_through);
    let objects: Vec<Object> = documents.iter().map(|document| document.object.clone()).collect();
    let outcomes = pass_through::apply(api, &objects, head.namespace, true).await;
    let mut tried = Vec::new();
    for (document, (key, outcome)) in documents.into_iter().zip(outcomes) {
        match verdict(&document.object, outcome) {
            Ok(verdict) => tried.extend(verdict.map(|verdict| Tried::new(document, key, verdict))),
            Err(why) => {
                ui.warning(printable(&secrets.mask(&format!("{}: {key} is not compared: {why}", document.origin))))
            }
        }
    }
    tried
}

/// `None` for an object that stays as it is; an error says why nothing is known.
fn verdict(object: &Object, outcome: Outcome) -> Result<Option<Verdict>, String> {
    let has_variables = !variables::is_exempt(object) && variables::is_affected(&object.0);
    Ok(Some(match outcome {
        Outcome::Unchanged => return Ok(None),
        // Its CRD may come with the same commit.
        Outcome::Created | Outcome::Failed(ApiError::NotServed { .. }) => Verdict::Created,
        Outcome::Updated => Verdict::Changed,
        Outcome::Skipped(why @ Skip::Managed) => {
            Verdict::Refused { kind: RefusalKind::MissingReference, message: why.to_string() }
        }
        Outcome::Failed(ApiError::Refused(_)) if has_variables => return Err("a variable in it has no value".into()),
        Outcome::Failed(ApiError::Refused(message)) => Verdict::Refused { kind: RefusalKind::Server, message },
        Outcome::Skipped(why) => return Err(why.to_string()),
        Outcome::Failed(error) => return Err(error.to_string()),
    }))
}

/// Manifests that stay in one namespace need rights in that one only.
fn only_namespace(head: &Layout<'_>) -> Option<String> {
    let keys =
        (0..head.parts.groups.len()).flat_map(|group| head.class_key(group).into_iter().chain([head.subject(group)]));
    let mut namespaces = BTreeSet::from_iter(keys.map(|key| key.namespace.clone()));
    namespaces.pop_first().filter(|_| namespaces.is_empty())
}
