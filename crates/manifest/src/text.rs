//! From a file's bytes to the text of each of its YAML documents.

use std::borrow::Cow;
use std::ops::Range;

use crate::error::Fault;
use crate::{Problem, limits};

const BOM: char = '\u{feff}';

/// UTF-8, or UTF-16 with a byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Fault> {
    if bytes.len() > limits::FILE_BYTES {
        return Err(Problem::TooLarge.at(0));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    match text.find(if is_malformed { char::REPLACEMENT_CHARACTER } else { '\0' }) {
        Some(at) => Err(Problem::Encoding.at(line_at(&text, at))),
        None => Ok(text),
    }
}

pub(crate) fn newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + newlines(&text[..offset])
}

/// Whether YAML takes `c` as it stands, and, but for the line feed, not as a line break.
pub(crate) fn is_printable(c: char) -> bool {
    match c {
        '\t' | '\n' | ' '..='~' => true,
        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => false,
        _ => c >= '\u{a0}',
    }
}

/// One document's part of a file, from its first line that is not blank or a comment.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub range: Range<usize>,
    pub line: usize,
}

/// Cuts at lines that start with `---`, as kubectl does before it parses anything. Empty documents are left out.
pub(crate) fn split(text: &str) -> Result<Vec<Span>, Fault> {
    let mut spans = Vec::new();
    let mut open: Option<Span> = None;
    let mut start = 0;
    for (index, newline) in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]).enumerate() {
        let (line, number) = (&text[start..newline], index + 1);
        start = text.len().min(newline + 1);
        // Files that were joined with `cat` bring their byte order marks along.
        let line = if open.is_none() { line.strip_prefix(BOM).unwrap_or(line) } else { line };
        if let Some(rest) = line.strip_prefix("---") {
            if !is_blank_or_comment(rest) {
                return Err(Problem::TextAfterSeparator.at(number));
            }
            spans.extend(open.take());
        } else if line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ") {
            return Err(Problem::ConflictMarker.at(number));
        } else if let Some(span) = &mut open {
            span.range.end = start;
        } else if !is_blank_or_comment(line) && line.trim_end_matches('\r') != "..." {
            if spans.len() >= limits::FILE_OBJECTS {
                return Err(Problem::TooManyObjects.at(number));
            }
            open = Some(Span { range: newline - line.len()..start, line: number });
        }
    }
    spans.extend(open);
    Ok(spans)
}

fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim_ascii();
    // YAML ends a comment at these too, so an object may follow on what counts here as the same line.
    line.is_empty() || line.starts_with('#') && !line.contains(['\r', '\u{85}', '\u{2028}', '\u{2029}'])
}
