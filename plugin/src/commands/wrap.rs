//! `wrap`.

use capx_manifest::Object;
use capx_planner::intent::grouping::BundleOptions;
use capx_planner::intent::wrap::{WrapOptions, Wrapping};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::error::{Outcome, Result};
use crate::input::{Input, Selection};
use crate::offline::argocd::Application;
use crate::offline::refuse;
use crate::output::Format;
use crate::ui::{Ui, printable};

pub const DEFAULT_SOURCE: &str = "wrap";

#[derive(Debug, Args)]
pub struct WrapArgs {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    selection: Selection,
    /// Names where the objects come from; a cluster has one source [default: argocd:APPLICATION under Argo CD, or wrap]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    source: Option<String>,
    /// Take clusters that another source manages
    #[arg(long)]
    take_over: bool,
    /// Flux will substitute variables in the output: escape the objects that have substitution disabled
    #[arg(long)]
    escape_variables: bool,
    /// Read a directory as Argo CD does: subdirectories only with the plugin's parameter recurse, and refuse Jsonnet
    #[arg(long)]
    as_argocd: bool,
    /// The format of the manifests
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
}

pub fn run(args: WrapArgs, namespace: Option<&str>, ui: &Ui) -> Result<Outcome> {
    let application = Application::from_environment()?;
    let namespace = namespace.or(application.namespace.as_deref());
    let selection = Selection { selector: args.selection.selector.or(application.selector.clone()) };
    let input = Input {
        paths: args.input.paths,
        helm_release: args.input.helm_release.or(application.helm_release.clone()),
        helm_values: [application.helm_values.clone(), args.input.helm_values].concat(),
        helm_set: [application.helm_set.clone(), args.input.helm_set].concat(),
    };
    let bundle = BundleOptions {
        source: args.source.as_deref().or(application.source.as_deref()).unwrap_or(DEFAULT_SOURCE),
        namespace,
        take_over: args.take_over || application.take_over,
        revision: None,
        selector: Some(&|object: &Object| selection.selects(object)),
    };
    let options = WrapOptions { bundle, escape_variables: args.escape_variables, sync_waves: true };
    let mut documents = input.load_packed(namespace)?;
    if let ([directory], true) = (&input.paths[..], args.as_argocd || application.recurse.is_some()) {
        documents = Some(application.keep_own(directory, documents)?)
            .filter(|it| !it.is_empty())
            .ok_or_else(|| input.nothing_found())?;
    }
    let wrapped = Wrapping::of(&documents, &options).map_err(|findings| refuse(&findings))?;

    for finding in wrapped.findings.iter().filter(|finding| finding.is_error()) {
        ui.warning(format!("will be refused: {}", printable(&finding.to_string())));
    }
    if !wrapped.has_rollouts() {
        ui.warning("no Cluster or ClusterClass was wrapped; check the path and the selector");
    }
    args.output.print_made(ui, wrapped.count(), |index| vec![wrapped.object(index)])?;
    Ok(Outcome::Success)
}
