//! `check`.

use capx_planner::check;
use capx_planner::model::finding::Finding;
use clap::Args;
use serde_json::json;

use crate::error::{Outcome, Result};
use crate::input::{Crds, Input};
use crate::offline::{DEFAULT_NAMESPACE, counted, place};
use crate::output::Format;
use crate::settings::Config;
use crate::ui::{Line, Tone, Ui};

#[derive(Debug, Args)]
pub struct CheckArgs {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    crds: Crds,
    #[command(flatten)]
    config: Config,
    /// Print data in place of text
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub fn run(args: &CheckArgs, namespace: Option<&str>, ui: &Ui) -> Result<Outcome> {
    let documents = args.input.load(namespace)?;
    let findings = check(&documents, namespace.unwrap_or(DEFAULT_NAMESPACE), &args.config.load()?, &args.crds.load()?);
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    let (objects, warnings) = (documents.len(), findings.len() - errors);
    if let Some(format) = args.output {
        let summary = json!({"objects": objects, "errors": errors, "warnings": warnings});
        format.print(ui, &json!({"summary": summary, "findings": findings}))?;
    } else {
        let [objects, errors, warnings] =
            [(objects, "object"), (errors, "error"), (warnings, "warning")].map(|it| counted(it.0, it.1));
        let total = Line::new(Tone::Heading, format!("Checked {objects}: {errors}, {warnings}."));
        ui.lines(findings.iter().flat_map(describe).chain([total]))?;
    }
    Ok(Outcome::attention_if(errors > 0))
}

fn describe(finding: &Finding) -> [Line; 3] {
    let (tone, label) = if finding.is_error() { (Tone::Bad, "error") } else { (Tone::Warning, "warning") };
    let headline = Line::new(Tone::Heading, place(&finding.file, finding.line))
        .then(tone, format!("{label}[{}]", finding.code))
        .then(Tone::Plain, format!(": {}: {}", finding.object, finding.message));
    [headline, Line::plain(format!("  {}", finding.fix)), Line::default()]
}
