//! One YAML document of any shape, through serde_yaml.

use serde_json::Value;

use super::builder::Builder;
use super::{Budget, Syntax, anchors};
use crate::error::Fault;
use crate::text::newlines;
use crate::{Problem, limits};

/// Far beyond [`limits::NESTING`], because brackets in strings and comments are counted too.
const OPEN_BRACKETS: usize = 5_000;

pub(super) fn parse(text: &str, budget: &Budget) -> Result<Value, Fault> {
    check_size(text)?;
    if let Some(at) = text.find("!!binary").and_then(|_| binary_tag(text)) {
        return Err(Problem::BinaryTag.at(1 + newlines(&text.as_bytes()[..at])));
    }
    let text = anchors::make_unique(text).map_err(|problem| problem.at(1))?;
    let builder = Builder::new(&text, Syntax::Yaml, budget);
    builder.build(serde_yaml::Deserializer::from_str(&text)).map_err(|error| match builder.problem() {
        Some(problem) => problem.at(builder.line().or(error.location().map(|location| location.line())).unwrap_or(1)),
        None => explain(&error, &text),
    })
}

/// serde_yaml holds all of a document's events before a visitor sees one, and takes quadratic time over open brackets.
fn check_size(text: &str) -> Result<(), Fault> {
    let (mut indicators, mut open, mut line) = (0, 0, 1);
    for pair in text.as_bytes().windows(2) {
        match pair {
            [b'[' | b'{', _] => (indicators, open) = (indicators + 1, open + 1),
            [b']' | b'}', _] => open = open.max(1) - 1,
            [b',', _] | [b':' | b'-' | b'?', b' ' | b'\t' | b'\n'] => indicators += 1,
            [b'\n', _] => line += 1,
            _ => {}
        }
        if open > OPEN_BRACKETS {
            return Err(Problem::TooDeep.at(line));
        }
        if indicators > 2 * limits::DOCUMENT_VALUES {
            return Err(Problem::TooManyValues.at(line));
        }
    }
    Ok(())
}

/// serde_yaml drops this tag, whereas kubectl decodes the value.
fn binary_tag(text: &str) -> Option<usize> {
    anchors::first_token(text, text.match_indices("!!binary").map(|(at, _)| at))
}

/// Only libyaml's own wording is passed on: it is fixed text, whereas serde's may quote the input.
fn explain(error: &serde_yaml::Error, text: &str) -> Fault {
    let message = error.to_string();
    let last_line = newlines(text.as_bytes()).max(1);
    let line = error.location().map_or(1, |location| location.line()).min(last_line);
    let cause = message.split(" at line ").next().and_then(|cause| cause.split(" at position ").next());
    let cause = cause.unwrap_or_default();
    let document_end = || text.find("\n...").map(|at| 2 + newlines(&text.as_bytes()[..at]));
    match cause {
        _ if message.contains("invalid value") || message.contains("invalid type") => return Problem::BadTag.at(line),
        _ if message.contains("more than one document") => {
            return Problem::MissingSeparator.at(document_end().unwrap_or(line));
        }
        "unknown anchor" => return Problem::UnknownAnchor.at(line),
        "recursion limit exceeded" => return Problem::TooDeep.at(line),
        "repetition limit exceeded" => return Problem::AliasExpansion.at(line),
        _ => {}
    }
    let opened_on = message.rsplit(" at line ").next().and_then(|rest| rest.split(' ').next()?.parse().ok());
    let opened_on = opened_on.unwrap_or(line).min(last_line);
    let shown = text.lines().nth(line - 1).unwrap_or_default();
    let (line, advice) = match cause {
        "control characters are not allowed" => {
            let at = text.find(|c| !super::simple::is_printable(c) && c != '\r').unwrap_or_default();
            (1 + newlines(&text.as_bytes()[..at]), "remove the character, or escape it inside double quotes")
        }
        _ if shown.trim_start_matches(' ').starts_with('\t') => (line, "indent with spaces, not tabs"),
        _ if shown.starts_with("```") => (line, "remove the Markdown fence"),
        _ if let Some(line) = no_break_space(text, line) => (line, "replace the no-break space with a plain one"),
        _ if shown.contains("{{") => (line, "render the template first, or quote the value"),
        "could not find expected ':'" => (opened_on, "write `key: value`, with a space after the colon"),
        "found unexpected end of stream" => (opened_on, "close the quote"),
        "found unknown escape character" => (line, "double the backslash, or use single quotes"),
        "found character that cannot start any token" => (line, "quote the value"),
        "mapping values are not allowed in this context" => {
            (line, "check the indentation, and quote values that hold `: `")
        }
        _ if cause.starts_with("did not find expected ','") => (opened_on, "close the bracket, or quote the value"),
        _ => (line, "check the indentation, quotes and brackets here and just above"),
    };
    Problem::Yaml { cause: cause.to_owned(), advice }.at(line)
}

/// Pasted from a web page, one looks like syntax and is not. The parser notices on its line, or the one after.
fn no_break_space(text: &str, noticed: usize) -> Option<usize> {
    let is_in_syntax =
        |line: &str| line.contains(":\u{a0}") || line.trim_start_matches([' ', '-']).starts_with('\u{a0}');
    let near = text.lines().zip(1..).take(noticed).skip(noticed.saturating_sub(2));
    near.filter(|(line, _)| is_in_syntax(line)).map(|(_, number)| number).next()
}
