//! From a file's text to a tape for each document.

mod explain;
mod json;
mod libyaml;
mod recorder;
pub(crate) mod repeats;
mod tags;
mod yaml;

use crate::error::Fault;
use crate::tape::Recording;
use crate::text::{self, Span};
use crate::{Excess, Problem, Usage};
use recorder::Recorder;

/// Below this, threads cost more than they save.
const PARALLEL_BYTES: usize = 64 << 10;
/// A larger file is counted before any of it is kept, so that refusing it takes little memory.
const KEPT_AT_ONCE_BYTES: usize = 32 << 20;

/// Reads one document, in JSON or in YAML.
type Syntax = fn(&str, &mut Recorder) -> Result<(), Fault>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pass {
    Count,
    Record,
}

pub(crate) struct Parsed {
    pub recording: Recording,
    pub line: usize,
}

/// The documents that are not empty. `file` only decides which syntax an error is told in.
pub(crate) fn documents(file: &str, text: &str) -> Result<(Vec<Parsed>, Usage), Fault> {
    let as_yaml = || parse_all(text, &text::split(text)?, yaml::record);
    if !text.trim_start().starts_with('{') {
        return as_yaml().map_err(|fault| blame_line_ends(fault, text));
    }
    // A brace also opens a YAML flow map, and `---` may stand between JSON objects.
    match json::split(text) {
        Ok(spans) => parse_all(text, &spans, json::record),
        Err(json_fault) if !matches!(json_fault.problem, Problem::Json { .. }) => Err(json_fault),
        Err(json_fault) => as_yaml().map_err(|yaml_fault| {
            let is_json = is_named_json(file) || json_fault.line > yaml_fault.line;
            if is_json && yaml_fault.problem != Problem::ConflictMarker { json_fault } else { yaml_fault }
        }),
    }
}

fn blame_line_ends(fault: Fault, text: &str) -> Fault {
    if !matches!(fault.problem, Problem::MissingSeparator | Problem::TextAfterSeparator) {
        return fault;
    }
    let after = || text.match_indices("---\r").map(|(at, _)| at).find(|at| !text[*at..].starts_with("---\r\n"));
    let hidden = text.find("\r---").or_else(after);
    hidden.map_or(fault, |hidden| Problem::LoneCarriageReturn.at(text::line_at(text, hidden)))
}

pub(crate) fn is_named_json(file: &str) -> bool {
    file.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("json"))
}

fn parse_all(text: &str, spans: &[Span], syntax: Syntax) -> Result<(Vec<Parsed>, Usage), Fault> {
    if text.len() > KEPT_AT_ONCE_BYTES {
        pass_over(text, spans, syntax, Pass::Count)?;
    }
    pass_over(text, spans, syntax, Pass::Record)
}

fn pass_over(text: &str, spans: &[Span], syntax: Syntax, pass: Pass) -> Result<(Vec<Parsed>, Usage), Fault> {
    let parse = |span: &Span| -> Result<(Option<Parsed>, Usage), Fault> {
        let mut recorder = Recorder::new(span.range.len(), pass);
        syntax(&text[span.range.clone()], &mut recorder)
            .map_err(|fault| fault.problem.at(span.line + fault.line.saturating_sub(1)))?;
        let (tape, usage) = recorder.finish();
        Ok((tape.map(|tape| Parsed { recording: Recording::new(&tape, span.line), line: span.line }), usage))
    };
    let refuse = |span: &Span, excess: Excess| match excess {
        Excess::Values => Problem::TooManyValues.at(span.line),
        Excess::Objects => Problem::TooManyObjects.at(span.line),
        Excess::Text | Excess::Aliases => Problem::AliasExpansion.at(span.line),
    };
    let mut usage = Usage::default();
    let parsed = if text.len() < PARALLEL_BYTES {
        let add = |span| parse(span).and_then(|(it, own)| usage.add(own).map(|()| it).map_err(|it| refuse(span, it)));
        spans.iter().map(add).collect::<Result<_, _>>()?
    } else {
        usage.read_all(spans, parse, refuse)?
    };
    Ok((parsed.into_iter().flatten().collect(), usage))
}
