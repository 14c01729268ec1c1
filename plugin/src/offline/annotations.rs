//! Remarks on lines of a pull request: GitHub's workflow commands, and GitLab's Code Quality report.

use std::path::Path;

use capx_manifest::digest;
use serde_json::{Value, json};

use crate::error::Result;
use crate::output::Format;
use crate::ui::{Ui, printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Notice,
    Warning,
    Error,
}

pub struct Annotation {
    pub level: Level,
    /// A stable name for its kind.
    pub code: String,
    /// Empty where it is about no file.
    pub file: String,
    pub line: usize,
    pub lines: Vec<String>,
}

impl Annotation {
    /// Both hosts want it from the top of the repository.
    fn path(&self) -> String {
        let within = capx_source::work_tree(Path::new(&self.file)).zip(std::fs::canonicalize(&self.file).ok());
        let within = within.and_then(|(top, real)| Some(real.strip_prefix(top).ok()?.to_string_lossy().into_owned()));
        within.unwrap_or_else(|| self.file.clone())
    }

    fn text(&self, separator: &str) -> String {
        Vec::from_iter(self.lines.iter().map(|line| printable(line))).join(separator)
    }
}

pub fn print_for_github(ui: &Ui, annotations: &[Annotation]) -> Result<()> {
    // The runner also takes `##[` anywhere in a line for a command.
    let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A").replace("##[", "## [");
    let property = |text: &str| data(&printable(text)).replace(':', "%3A").replace(',', "%2C");
    let command = |it: &Annotation| {
        let level = format!("{:?}", it.level).to_lowercase();
        let place = if it.file.is_empty() {
            String::new()
        } else {
            format!("file={},line={},", property(&it.path()), it.line.max(1))
        };
        format!("::{level} {place}title={}::{}\n", property(&format!("capx {}", it.code)), data(&it.text("\n")))
    };
    ui.data(&annotations.iter().map(command).collect::<String>())
}

pub fn print_for_gitlab(ui: &Ui, annotations: &[Annotation]) -> Result<()> {
    let issue = |it: &Annotation| {
        let severity = match it.level {
            Level::Notice => "info",
            Level::Warning => "minor",
            Level::Error => "blocker",
        };
        let path = if it.file.is_empty() { ".".to_owned() } else { it.path() };
        json!({
            "description": it.text(" "),
            "check_name": it.code,
            // Without the line, so that a finding stays the same one when its file grows.
            "fingerprint": digest(&json!([it.code, path, it.lines])),
            "severity": severity,
            "location": {"path": path, "lines": {"begin": it.line.max(1)}},
        })
    };
    Format::Json.print(ui, &annotations.iter().map(issue).collect::<Value>())
}
