//! From a file's bytes to the text of each of its YAML documents.

use std::ops::Range;

use crate::error::Fault;
use crate::{Problem, limits};

const BOM: char = '\u{feff}';

/// UTF-8 without a byte order mark, in which every line ends with a line feed alone.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, Fault> {
    if bytes.len() > limits::FILE_BYTES {
        return Err(Problem::TooLarge.at(0));
    }
    let wide;
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => {
            wide = utf16(rest, u16::from_le_bytes)?;
            &wide
        }
        [0xfe, 0xff, rest @ ..] => {
            wide = utf16(rest, u16::from_be_bytes)?;
            &wide
        }
        _ => {
            str::from_utf8(bytes).map_err(|error| Problem::Encoding.at(1 + newlines(&bytes[..error.valid_up_to()])))?
        }
    };
    let text = text.strip_prefix(BOM).unwrap_or(text);
    if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        return Err(Problem::Encoding.at(1 + newlines(&text.as_bytes()[..at])));
    }
    let mut text = if text.contains('\r') { text.replace("\r\n", "\n") } else { text.to_owned() };
    if !text.ends_with('\n') {
        text.reserve_exact(1);
        text.push('\n');
    }
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Fault> {
    let (pairs, []) = bytes.as_chunks::<2>() else { return Err(Problem::Encoding.at(0)) };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| Problem::Encoding.at(0))
}

pub(crate) fn newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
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
    for (index, newline) in memchr::memchr_iter(b'\n', text.as_bytes()).enumerate() {
        let (line, number) = (&text[start..newline], index + 1);
        start = newline + 1;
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
        } else if !is_blank_or_comment(line) && line != "..." {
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
