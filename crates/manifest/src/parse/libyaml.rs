//! libyaml's events, behind a safe interface. kubectl's parser is a port of libyaml, so both read one dialect of YAML.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::slice;

use libyaml_rs as sys;

pub(super) enum Event<'e> {
    DocumentStart,
    DocumentEnd,
    Scalar { text: &'e str, is_plain: bool, tag: Option<&'e [u8]>, anchor: Option<&'e [u8]> },
    Alias(&'e [u8]),
    ListStart { anchor: Option<&'e [u8]> },
    MapStart { anchor: Option<&'e [u8]> },
    End,
}

/// Lines count from 1.
pub(super) struct SyntaxError {
    /// Fixed text, which never quotes the input.
    pub cause: Cow<'static, str>,
    pub line: usize,
    /// Where the key, quote or bracket starts that the parser was reading.
    pub opened_on: usize,
}

/// The text, and then the line feed that it lacks.
type Input<'t> = [&'t [u8]; 2];

/// Gives each event with its line, until `take` fails. The last line of `text` needs no line feed.
pub(super) fn parse<E>(
    text: &str,
    mut take: impl FnMut(Event<'_>, usize) -> Result<(), E>,
    explain: impl FnOnce(SyntaxError) -> E,
) -> Result<(), E> {
    let mut input: Input<'_> = [text.as_bytes(), if text.ends_with('\n') { b"" } else { b"\n" }];
    let (mut parser, mut event) = (MaybeUninit::<sys::yaml_parser_t>::uninit(), MaybeUninit::uninit());
    let (parser, event) = (parser.as_mut_ptr(), event.as_mut_ptr());
    // SAFETY: the parser and its input stay in this frame until the parser is deleted. Initializing cannot fail, since
    // a failed allocation aborts. An event is read only after a call that filled it, and is deleted after `take`, whose
    // signature lets it keep no borrow.
    unsafe {
        let _ = sys::yaml_parser_initialize(parser);
        sys::yaml_parser_set_encoding(parser, sys::YAML_UTF8_ENCODING);
        sys::yaml_parser_set_input(parser, read, (&raw mut input).cast());
        let result = loop {
            if sys::yaml_parser_parse(parser, event).fail {
                break Err(explain(error(&*parser)));
            }
            let (line, is_last) = ((*event).start_mark.line as usize + 1, (*event).type_ == sys::YAML_STREAM_END_EVENT);
            let taken = borrow(&*event).map_or(Ok(()), |event| take(event, line));
            sys::yaml_event_delete(event);
            if is_last || taken.is_err() {
                break taken;
            }
        };
        sys::yaml_parser_delete(parser);
        result
    }
}

/// # Safety
/// `input` points to an [`Input`], and `buffer` to `size` bytes.
unsafe fn read(input: *mut c_void, buffer: *mut u8, size: u64, size_read: *mut u64) -> i32 {
    unsafe {
        let [first, last] = &mut *input.cast::<Input<'_>>();
        let source = if first.is_empty() { last } else { first };
        let (next, rest) = source.split_at(source.len().min(size as usize));
        buffer.copy_from_nonoverlapping(next.as_ptr(), next.len());
        (*source, *size_read) = (rest, next.len() as u64);
    }
    1
}

/// # Safety
/// `name` is null, or ends in a zero and lives for `'e`.
unsafe fn name<'e>(name: *const u8) -> Option<&'e [u8]> {
    (!name.is_null()).then(|| unsafe { CStr::from_ptr(name.cast::<c_char>()) }.to_bytes())
}

/// # Safety
/// The parser has filled `event`, so its type tells which member of the union holds.
unsafe fn borrow(event: &sys::yaml_event_t) -> Option<Event<'_>> {
    unsafe {
        Some(match event.type_ {
            sys::YAML_SCALAR_EVENT => {
                let scalar = event.data.scalar;
                Event::Scalar {
                    // The parser writes only UTF-8.
                    text: str::from_utf8(slice::from_raw_parts(scalar.value, scalar.length as usize))
                        .unwrap_or_default(),
                    is_plain: scalar.style == sys::YAML_PLAIN_SCALAR_STYLE,
                    tag: name(scalar.tag),
                    anchor: name(scalar.anchor),
                }
            }
            sys::YAML_ALIAS_EVENT => Event::Alias(name(event.data.alias.anchor).unwrap_or_default()),
            sys::YAML_SEQUENCE_START_EVENT => Event::ListStart { anchor: name(event.data.sequence_start.anchor) },
            sys::YAML_MAPPING_START_EVENT => Event::MapStart { anchor: name(event.data.mapping_start.anchor) },
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => Event::End,
            sys::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            sys::YAML_DOCUMENT_END_EVENT => Event::DocumentEnd,
            _ => return None,
        })
    }
}

/// # Safety
/// The parser has failed, and so holds its cause as a static string.
unsafe fn error(parser: &sys::yaml_parser_t) -> SyntaxError {
    let cause = String::from_utf8_lossy(unsafe { name(parser.problem.cast()) }.unwrap_or_default());
    let line = parser.problem_mark.line as usize + 1;
    let opened_on = if parser.context.is_null() { line } else { parser.context_mark.line as usize + 1 };
    SyntaxError { cause, line, opened_on }
}
