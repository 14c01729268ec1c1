//! YAML that kubectl, kustomize, Helm and this crate all read back as the value that was written.

use std::fmt::Write;

use rayon::prelude::*;
use serde_json::{Map, Value};

use crate::Object;
use crate::scalar::Typed;
use crate::text::is_printable;

const OBJECTS_PER_TASK: usize = 256;
/// YAML gives a key 1,024 characters, escapes included, unless `? ` comes before it.
const KEY_BYTES: usize = 1000;

/// One document, without a separator.
pub fn to_yaml(value: &Value) -> String {
    let mut out = String::with_capacity(1024);
    write_document(&mut out, value);
    out
}

/// A stream with `---` between the objects.
pub fn write_documents(objects: &[Object]) -> String {
    const SEPARATOR: &str = "---\n";
    let write_all = |objects: &[Object]| {
        let mut out = String::new();
        for (index, object) in objects.iter().enumerate() {
            if index > 0 {
                out.push_str(SEPARATOR);
            }
            write_document(&mut out, &object.0);
        }
        out
    };
    if objects.len() <= OBJECTS_PER_TASK {
        return write_all(objects);
    }
    objects.par_chunks(OBJECTS_PER_TASK).map(write_all).collect::<Vec<_>>().join(SEPARATOR)
}

fn write_document(out: &mut String, value: &Value) {
    match value {
        Value::String(text) => {
            write_quoted(out, text);
            out.push('\n');
        }
        _ => write_node(out, value, 0),
    }
}

/// Writes from the cursor, which is at column `indent` for a map or list, to the end of a line.
fn write_node(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(map) if !map.is_empty() => return write_map(out, map, indent),
        Value::Array(items) if !items.is_empty() => return write_list(out, items, indent),
        Value::String(text) if suits_literal(text) => return write_literal(out, text, indent),
        Value::String(text) => write_string(out, text),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => out.push_str(ryu_js::Buffer::new().format(float)),
            None => _ = write!(out, "{number}"),
        },
        Value::Object(_) => out.push_str("{}"),
        Value::Array(_) => out.push_str("[]"),
        Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Value::Null => out.push_str("null"),
    }
    out.push('\n');
}

fn write_map(out: &mut String, map: &Map<String, Value>, indent: usize) {
    for (index, (key, value)) in map.iter().enumerate() {
        if index > 0 {
            write_indent(out, indent);
        }
        let start = out.len();
        write_string(out, key);
        if out.len() - start >= KEY_BYTES {
            out.insert_str(start, "? ");
            out.push('\n');
            write_indent(out, indent);
        }
        let below = match value {
            Value::Object(map) if !map.is_empty() => Some(indent + 2),
            Value::Array(items) if !items.is_empty() => Some(indent),
            _ => None,
        };
        out.push_str(if below.is_some() { ":\n" } else { ": " });
        write_indent(out, below.unwrap_or(0));
        write_node(out, value, below.unwrap_or(indent + 2));
    }
}

fn write_list(out: &mut String, items: &[Value], indent: usize) {
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            write_indent(out, indent);
        }
        out.push_str("- ");
        write_node(out, item, indent + 2);
    }
}

fn write_indent(out: &mut String, indent: usize) {
    (0..indent / 2).for_each(|_| out.push_str("  "));
}

/// Helm trims the end of each document, so text that ends in blank space beyond one line feed is quoted.
fn suits_literal(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.strip_suffix('\n').unwrap_or(text).ends_with(char::is_whitespace)
        && text.chars().all(is_printable)
}

fn write_literal(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.split_terminator('\n') {
        if !line.is_empty() {
            write_indent(out, indent);
            out.push_str(line);
        }
        out.push('\n');
    }
}

fn write_string(out: &mut String, text: &str) {
    if suits_plain(text) { out.push_str(text) } else { write_quoted(out, text) }
}

fn suits_plain(text: &str) -> bool {
    let bytes = text.as_bytes();
    let starts_well = match bytes {
        [b'-', b'-', third, ..] => third.is_ascii_alphabetic(),
        // Some YAML reader takes each of these for a number, a date or a time.
        [b'0'..=b'9', ..] => !bytes.iter().all(|byte| byte.is_ascii_hexdigit() || b"+-._:, xXoOtTZ".contains(byte)),
        [first, ..] => first.is_ascii_alphabetic() || b"/_$(".contains(first),
        [] => false,
    };
    let has_harmless_spaces =
        || bytes.iter().all(|byte| matches!(byte, b' '..=b'~')) && !text.contains(": ") && !text.contains(" #");
    starts_well
        && (bytes.iter().fold(true, |all, byte| all & byte.is_ascii_graphic()) || has_harmless_spaces())
        && !text.ends_with([' ', ':'])
        && Typed::resolve(text).is_none()
}

fn write_quoted(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if is_printable(c) => out.push(c),
            _ => _ = write!(out, "\\u{:04x}", u32::from(c)),
        }
    }
    out.push('"');
}
