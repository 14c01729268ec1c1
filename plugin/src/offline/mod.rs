//! What the commands share that work from files.

pub mod annotations;
pub mod argocd;
pub mod repository;
pub mod vars;

use capx_planner::model::finding::Finding;

use crate::error::Error;

/// Where objects that state no namespace are taken to be, without `--namespace`.
pub const DEFAULT_NAMESPACE: &str = "default";

/// The error of a filter that prints nothing because of `findings`.
pub fn refuse(findings: &[Finding]) -> Error {
    let lines: Vec<String> = findings.iter().map(|finding| crate::ui::printable(&finding.to_string())).collect();
    Error::new(lines.join("\n"))
}

/// `1 cluster`, `2 clusters`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `file:line: `, as far as it is known.
pub fn place(file: &str, line: usize) -> String {
    if file.is_empty() { String::new() } else { format!("{}: ", capx_manifest::Origin::new(file, line)) }
}
