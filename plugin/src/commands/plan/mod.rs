//! `plan`.

mod annotations;
mod base;
mod likeness;
mod limits;
mod live;
mod markdown;
mod text;
mod upgrades;

use capx_engines::Destination;
use capx_manifest::Object;
use capx_planner::model::schedule::parse_time;
use capx_planner::model::variables::Secrets;
use capx_planner::output::Report;
use capx_planner::predict::Options;
use clap::{Args, ValueEnum, ValueHint};
use jiff::Timestamp;

use crate::error::{Outcome, Result};
use crate::input::{Crds, Selection};
use crate::live::{Connection, block_on};
use crate::offline::DEFAULT_NAMESPACE;
use crate::offline::annotations::{print_for_github, print_for_gitlab};
use crate::offline::repository::RepositoryArgs;
use crate::offline::vars::VarsArgs;
use crate::output::Format;
use crate::settings::SettingsArgs;
use crate::ui::Ui;

#[derive(Debug, Args)]
pub struct PlanArgs {
    #[command(flatten)]
    repository: RepositoryArgs,
    /// Compare offline with the same paths at this Git revision, or with this directory
    #[arg(long, value_name = "REV_OR_DIR", value_hint = ValueHint::AnyPath)]
    base: Option<String>,
    /// Say what windows, freezes and soaks allow at this time, such as "2027-01-02 02:30 Europe/Berlin" [default: now]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    at: Option<Timestamp>,
    #[command(flatten)]
    crds: Crds,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    vars: VarsArgs,
    #[command(flatten)]
    limits: limits::Limits,
    /// Print data, a pull-request comment, or annotations for GitHub or GitLab, in place of text
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<PlanFormat>,
    #[command(flatten)]
    settings: SettingsArgs,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum PlanFormat {
    Json,
    Yaml,
    Markdown,
    Github,
    Gitlab,
}

pub fn run(args: &PlanArgs, connection: &Connection, ui: &Ui) -> Result<Outcome> {
    let (namespace, settings) = (connection.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE), args.settings.load()?);
    let (selector, secrets) = (|object: &Object| args.selection.selects(object), Secrets::default());
    let (mut options, crds) = (
        Options::new(namespace, &selector, &settings, args.at.unwrap_or_else(Timestamp::now), &secrets),
        args.crds.load()?,
    );
    options.crds = &crds;
    let report = match &args.base {
        Some(base) => base::report(args, base, options)?,
        None => block_on(live::report(args, connection, options, ui))?,
    };
    match args.output {
        None => ui.lines(text::lines(&report))?,
        Some(PlanFormat::Json) => Format::Json.print(ui, &report)?,
        Some(PlanFormat::Yaml) => Format::Yaml.print(ui, &report)?,
        Some(PlanFormat::Markdown) => ui.data(&markdown::comment(&report))?,
        Some(PlanFormat::Github) => print_for_github(ui, &annotations::of(&report))?,
        Some(PlanFormat::Gitlab) => print_for_gitlab(ui, &annotations::of(&report))?,
    }
    Ok(args.limits.judge(&report, ui))
}

/// Tells of each cluster what applies it. With `names_files`, that may be a mere file.
fn attributed(mut report: Report, destination: &Destination<'_>, names_files: bool) -> Report {
    for entry in report.classes.iter_mut().chain(&mut report.clusters) {
        entry.unit = destination.unit_of(&entry.key, names_files);
        destination.doubt_of(&entry.key).inspect(|why| entry.doubt(why));
    }
    report
}
