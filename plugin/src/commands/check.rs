//! `check`.

use capx_engines::Destination;
use capx_planner::check;
use capx_planner::model::finding::{Code, Finding};
use clap::{Args, ValueEnum};
use serde_json::json;

use crate::error::{Outcome, Result};
use crate::input::Crds;
use crate::offline::annotations::{Annotation, Level, print_for_github, print_for_gitlab};
use crate::offline::repository::{RepositoryArgs, left_out_lines};
use crate::offline::{DEFAULT_NAMESPACE, counted, place};
use crate::output::Format;
use crate::settings::Config;
use crate::ui::{Line, Tone, Ui};

#[derive(Debug, Args)]
pub struct CheckArgs {
    #[command(flatten)]
    repository: RepositoryArgs,
    #[command(flatten)]
    crds: Crds,
    #[command(flatten)]
    config: Config,
    /// Print data, or annotations for GitHub or GitLab, in place of text
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<CheckFormat>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum CheckFormat {
    Json,
    Yaml,
    Github,
    Gitlab,
}

pub fn run(args: &CheckArgs, namespace: Option<&str>, ui: &Ui) -> Result<Outcome> {
    let reading = args.repository.read(namespace, Default::default())?;
    let (namespace, settings, crds) = (namespace.unwrap_or(DEFAULT_NAMESPACE), args.config.load()?, args.crds.load()?);
    let (mut findings, mut objects) = (Vec::new(), 0);
    for destination in reading.destinations(namespace) {
        let documents = destination.head();
        objects += documents.len();
        findings
            .extend(check(documents, namespace, &settings, &crds).into_iter().filter(|it| applies(it, &destination)));
    }
    findings.sort_by(|left, right| (&left.file, left.line).cmp(&(&right.file, right.line)));
    findings.dedup();
    for finding in &mut findings {
        let texts = [&mut finding.object.name, &mut finding.object.namespace, &mut finding.message, &mut finding.fix];
        texts.into_iter().for_each(|text| *text = reading.secrets.mask(text));
    }
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    let warnings = findings.len() - errors;
    let summary = json!({"objects": objects, "errors": errors, "warnings": warnings});
    let data = json!({"summary": summary, "findings": findings, "leftOut": reading.left_out});
    match args.output {
        Some(CheckFormat::Json) => Format::Json.print(ui, &data)?,
        Some(CheckFormat::Yaml) => Format::Yaml.print(ui, &data)?,
        Some(CheckFormat::Github) => print_for_github(ui, &Vec::from_iter(findings.iter().map(annotation)))?,
        Some(CheckFormat::Gitlab) => print_for_gitlab(ui, &Vec::from_iter(findings.iter().map(annotation)))?,
        None => {
            let [objects, errors, warnings] =
                [(objects, "object"), (errors, "error"), (warnings, "warning")].map(|it| counted(it.0, it.1));
            let left_out = left_out_lines(&reading.left_out)
                .into_iter()
                .map(|it| Line::new(Tone::Quiet, format!("Left out, {it}")));
            let total = Line::new(Tone::Heading, format!("Checked {objects}: {errors}, {warnings}."));
            ui.lines(findings.iter().flat_map(describe).chain(left_out).chain([total]))?;
        }
    }
    Ok(Outcome::attention_if(errors > 0))
}

/// Flux gives a variable its value before anything is hashed.
fn applies(finding: &Finding, destination: &Destination<'_>) -> bool {
    finding.code != Code::VariableInHash || !destination.is_substituted(&finding.object)
}

fn annotation(finding: &Finding) -> Annotation {
    Annotation {
        level: if finding.is_error() { Level::Error } else { Level::Warning },
        code: finding.code.to_string(),
        file: finding.file.clone(),
        line: finding.line,
        lines: vec![format!("{}: {}.", finding.object, finding.message), finding.fix.clone()],
    }
}

fn describe(finding: &Finding) -> [Line; 3] {
    let (tone, label) = if finding.is_error() { (Tone::Bad, "error") } else { (Tone::Warning, "warning") };
    let headline = Line::new(Tone::Heading, place(&finding.file, finding.line))
        .then(tone, format!("{label}[{}]", finding.code))
        .then(Tone::Plain, format!(": {}: {}", finding.object, finding.message));
    [headline, Line::plain(format!("  {}", finding.fix)), Line::default()]
}
