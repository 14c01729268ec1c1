//! `plan`.

mod base;
mod limits;
mod live;
mod markdown;
mod text;
mod vars;

use capx_manifest::{Document, Object};
use capx_planner::model::variables::{Secrets, Variables};
use capx_planner::output::Report;
use capx_planner::predict;
use capx_planner::predict::Options;
use clap::{Args, ValueEnum, ValueHint};
use jiff::Timestamp;

use crate::error::{Outcome, Result};
use crate::input::{Crds, Input, Selection};
use crate::live::{Connection, block_on};
use crate::offline::DEFAULT_NAMESPACE;
use crate::output::Format;
use crate::settings::SettingsArgs;
use crate::ui::Ui;
use base::Base;

#[derive(Debug, Args)]
pub struct PlanArgs {
    #[command(flatten)]
    input: Input,
    /// Compare offline with the same paths at this Git revision, or with this directory
    #[arg(long, value_name = "REV_OR_DIR", value_hint = ValueHint::AnyPath)]
    base: Option<String>,
    #[command(flatten)]
    crds: Crds,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    vars: vars::VarsArgs,
    #[command(flatten)]
    limits: limits::Limits,
    /// Print data, or a pull-request comment, in place of text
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
}

pub fn run(args: &PlanArgs, connection: &Connection, ui: &Ui) -> Result<Outcome> {
    let (namespace, settings) = (connection.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE), args.settings.load()?);
    let (selector, secrets) = (|object: &Object| args.selection.selects(object), Secrets::default());
    let (mut options, crds) =
        (Options::new(namespace, &selector, &settings, Timestamp::now(), &secrets), args.crds.load()?);
    options.crds = &crds;
    let report = match &args.base {
        Some(base) => against_base(args, &Base::named(base, &args.input)?, options)?,
        None => block_on(live::report(args, connection, options, ui))?,
    };
    match args.output {
        None => ui.lines(text::lines(&report))?,
        Some(PlanFormat::Json) => Format::Json.print(ui, &report)?,
        Some(PlanFormat::Yaml) => Format::Yaml.print(ui, &report)?,
        Some(PlanFormat::Markdown) => ui.data(&markdown::comment(&report))?,
    }
    Ok(args.limits.judge(&report, ui))
}

fn against_base(args: &PlanArgs, base: &Base, options: Options<'_>) -> Result<Report> {
    let sides = base.read(&args.input, options.namespace)?;
    let (old, new, foreign) = (sides.base(), sides.head(), sides.foreign_files(base, &args.input));
    if new.is_empty() {
        return Err(args.input.nothing_found());
    }
    let (old_variables, new_variables) = args.vars.load_both(base, &args.input)?;
    let report = if old_variables.is_empty() && new_variables.is_empty() {
        predict::against_base(old, new, &foreign, &options)
    } else {
        let mut secrets = Secrets::default();
        let [old, new] = [(old, old_variables), (new, new_variables)]
            .map(|(side, variables)| substituted(side.into_iter().cloned().collect(), &variables, &mut secrets));
        let mut options = options;
        options.secrets = &secrets;
        predict::against_base(old.iter().collect(), new.iter().collect(), &foreign, &options)
    };
    // Freeing a fleet's objects one by one takes longer than planning one cluster.
    std::mem::forget(sides);
    Ok(report)
}

fn substituted(mut documents: Vec<Document>, variables: &Variables, secrets: &mut Secrets) -> Vec<Document> {
    documents.iter_mut().for_each(|document| variables.substitute(&mut document.object, secrets));
    documents
}
