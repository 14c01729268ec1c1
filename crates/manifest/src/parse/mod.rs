//! From a file's text to one JSON value for each document.

mod anchors;
mod budget;
mod builder;
mod json;
pub(crate) mod repeats;
mod simple;
mod yaml;

use rayon::prelude::*;
use serde_json::Value;

use crate::Problem;
use crate::error::Fault;
use crate::text::{self, Span};
use budget::Budget;
pub(crate) use simple::is_printable;

/// Below this, threads cost more than they save.
const PARALLEL_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Syntax {
    Json,
    Yaml,
}

pub(crate) struct Parsed {
    pub value: Value,
    pub span: Span,
    pub syntax: Syntax,
}

/// The documents that are not empty. `file` only decides which syntax an error is told in.
pub(crate) fn documents(file: &str, text: &str) -> Result<Vec<Parsed>, Fault> {
    if !text.trim_start().starts_with('{') {
        return yaml_documents(text).map_err(|fault| blame_line_ends(fault, text));
    }
    // A brace also opens a YAML flow map, and `---` may stand between JSON objects.
    json::documents(text).or_else(|json_fault| {
        if !matches!(json_fault.problem, Problem::Json { .. }) {
            return Err(json_fault);
        }
        yaml_documents(text).map_err(|yaml_fault| {
            let is_json = is_named_json(file) || json_fault.line > yaml_fault.line;
            if is_json && yaml_fault.problem != Problem::ConflictMarker { json_fault } else { yaml_fault }
        })
    })
}

fn blame_line_ends(fault: Fault, text: &str) -> Fault {
    let is_about_separator = matches!(fault.problem, Problem::MissingSeparator | Problem::TextAfterSeparator);
    match text.find("\r---").or_else(|| text.find("---\r")).filter(|_| is_about_separator) {
        Some(hidden) => Problem::LoneCarriageReturn.at(1 + text::newlines(&text.as_bytes()[..hidden])),
        None => fault,
    }
}

pub(crate) fn is_named_json(file: &str) -> bool {
    file.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("json"))
}

fn yaml_documents(text: &str) -> Result<Vec<Parsed>, Fault> {
    let spans = text::split(text)?;
    let budget = Budget::default();
    let parse = |span: Span| match yaml_document(&text[span.range.clone()], &budget) {
        Ok(Value::Null) => None,
        Ok(value) => Some(Ok(Parsed { value, span, syntax: Syntax::Yaml })),
        Err(fault) => Some(Err(fault.problem.at(span.line + fault.line.saturating_sub(1)))),
    };
    if text.len() < PARALLEL_BYTES {
        return spans.into_iter().filter_map(parse).collect();
    }
    // Collected in two steps, so that the first fault in the file is the one reported.
    spans.into_par_iter().filter_map(parse).collect::<Vec<_>>().into_iter().collect()
}

fn yaml_document(text: &str, budget: &Budget) -> Result<Value, Fault> {
    budget.add_values(0).map_err(|problem| problem.at(1))?;
    match simple::parse(text) {
        Some((value, count)) => budget.add_values(count).map(|()| value).map_err(|problem| problem.at(1)),
        None => yaml::parse(text, budget),
    }
}

#[cfg(test)]
mod agreement;
