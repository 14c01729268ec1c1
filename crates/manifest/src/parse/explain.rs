//! From the parser's errors to a cause, a line and a way out.

use super::libyaml::SyntaxError;
use crate::Problem;
use crate::error::Fault;
use crate::text::{is_printable, line_at};

pub(super) fn syntax(SyntaxError { cause, line, opened_on }: SyntaxError, text: &str) -> Fault {
    let last_line = text.lines().count().max(1);
    let (line, opened_on) = (line.min(last_line), opened_on.min(last_line));
    let shown = text.lines().nth(line - 1).unwrap_or_default();
    let (line, advice) = match &*cause {
        "control characters are not allowed" => {
            let at = text.find(|c| !is_printable(c) && c != '\r').unwrap_or_default();
            (line_at(text, at), "remove the character, or escape it inside double quotes")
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
    Problem::Yaml { cause: cause.into_owned(), advice }.at(line)
}

/// Pasted from a web page, one looks like syntax and is not. The parser notices on its line, or the one after.
fn no_break_space(text: &str, noticed: usize) -> Option<usize> {
    let is_in_syntax =
        |line: &str| line.contains(":\u{a0}") || line.trim_start_matches([' ', '-']).starts_with('\u{a0}');
    let near = text.lines().zip(1..).take(noticed).skip(noticed.saturating_sub(2));
    near.filter(|(line, _)| is_in_syntax(line)).map(|(_, number)| number).next()
}
