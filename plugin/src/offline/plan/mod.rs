//! `plan`.

mod base;
mod live;
mod markdown;
mod text;
mod vars;

use capx_manifest::{Document, Object};
use capx_planner::report::{self, Options, Report, Summary};
use capx_planner::variables::{Secrets, Variables};
use clap::{Args, ValueEnum, ValueHint};
use jiff::Timestamp;

use super::{DEFAULT_NAMESPACE, counted};
use crate::error::{Outcome, Result};
use crate::input::{Input, Selection};
use crate::live::{Connection, block_on};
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
    selection: Selection,
    #[command(flatten)]
    vars: vars::VarsArgs,
    /// Exit 0 for a change that replaces at most this many machines
    #[arg(long, value_name = "N")]
    max_replacements: Option<u64>,
    /// Also fail --max-replacements for a count that cannot be known
    #[arg(long, requires = "max_replacements")]
    fail_on_unknown: bool,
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
    let options = Options {
        namespace: connection.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE),
        selector: &|object: &Object| args.selection.selects(object),
        settings: &args.settings.load()?,
        now: Timestamp::now(),
        secrets: &Secrets::default(),
    };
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
    Ok(match args.max_replacements {
        Some(limit) => gate(&report.summary, limit, args.fail_on_unknown, ui),
        None => Outcome::attention_if(report.summary.changed),
    })
}

fn against_base(args: &PlanArgs, base: &Base, options: Options<'_>) -> Result<Report> {
    let sides = base.read(&args.input, options.namespace)?;
    let (old, new) = (sides.base(), sides.head());
    if new.is_empty() {
        return Err(args.input.nothing_found());
    }
    let (old_variables, new_variables) = args.vars.load_both(base, &args.input)?;
    let report = if old_variables.is_empty() && new_variables.is_empty() {
        report::against_base(old, new, &options)
    } else {
        let mut secrets = Secrets::default();
        let [old, new] = [(old, old_variables), (new, new_variables)]
            .map(|(side, variables)| substituted(side.into_iter().cloned().collect(), &variables, &mut secrets));
        report::against_base(old.iter().collect(), new.iter().collect(), &Options { secrets: &secrets, ..options })
    };
    // Freeing a fleet's objects one by one takes longer than planning one cluster.
    std::mem::forget(sides);
    Ok(report)
}

fn substituted(mut documents: Vec<Document>, variables: &Variables, secrets: &mut Secrets) -> Vec<Document> {
    documents.iter_mut().for_each(|document| variables.substitute(&mut document.object, secrets));
    documents
}

fn gate(summary: &Summary, limit: u64, fail_on_unknown: bool, ui: &Ui) -> Outcome {
    let replaced = summary.machines_replaced;
    if summary.refusals > 0 {
        ui.error("the change would be refused");
    } else if replaced > limit {
        ui.error(format!("the change replaces {}, above --max-replacements {limit}", text::machines(summary)));
    } else if summary.unknown_counts > 0 && fail_on_unknown {
        let unknown = counted(summary.unknown_counts, "step");
        ui.error(format!("{unknown} may replace any number of machines, so the change may exceed --max-replacements"));
    } else {
        if summary.at_least {
            ui.warning(format!("{replaced} is a lower bound: more than {limit} machines may be replaced"));
        }
        if summary.unknown_counts > 0 {
            ui.hint("--fail-on-unknown stops a change whose count cannot be known");
        }
        return Outcome::Success;
    }
    Outcome::Attention
}
