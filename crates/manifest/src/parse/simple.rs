//! A fast parser for the YAML that nearly all manifests keep to: block maps and lists, literal blocks, and
//! quoted scalars and flow collections on one line.
//!
//! It judges nothing. On anything else, valid or not, it gives up and serde_yaml reads the document.

use serde_json::{Map, Value};

use crate::limits;
use crate::scalar::Typed;

/// libyaml stops looking for a key's colon after 1,024 characters.
const KEY_BYTES: usize = 1000;

/// The document and the number of values in it; past the limit, the number alone. `text` ends with a line feed.
pub(super) fn parse(text: &str) -> Option<(Value, usize)> {
    let plain_ascii = text.bytes().fold(true, |all, byte| all & (matches!(byte, b' '..=b'~' | b'\n' | b'\t')));
    if !text.ends_with('\n') || !(plain_ascii || text.chars().all(is_printable)) {
        return None;
    }
    let mut parser = Parser { text, at: 0, line_start: 0, values: 1 };
    parser.skip_to_content();
    let map = parser.block_map(1);
    if parser.values > limits::DOCUMENT_VALUES {
        return Some((Value::Null, parser.values));
    }
    map.filter(|_| parser.is_done()).map(|map| (map, parser.values))
}

/// Whether YAML takes `c` as it stands, and, but for the line feed, not as a line break.
pub(crate) fn is_printable(c: char) -> bool {
    match c {
        '\t' | '\n' | ' '..='~' => true,
        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => false,
        _ => c >= '\u{a0}',
    }
}

struct Parser<'t> {
    text: &'t str,
    at: usize,
    line_start: usize,
    values: usize,
}

/// Each method that reads a block node leaves the cursor on the first content of a later line.
impl<'t> Parser<'t> {
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    fn column(&self) -> usize {
        self.at - self.line_start
    }

    fn is_blank(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n')
    }

    fn is_at_item(&self) -> bool {
        self.peek() == b'-' && self.is_blank(self.at + 1)
    }

    fn skip_spaces(&mut self) {
        while self.peek() == b' ' {
            self.at += 1;
        }
    }

    /// Moves to the start of the next line, and returns what was left of this one.
    fn take_line(&mut self) -> &'t str {
        let rest = &self.text[self.at..];
        let length = memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len());
        self.at = self.text.len().min(self.at + length + 1);
        self.line_start = self.at;
        &rest[..length]
    }

    fn skip_to_content(&mut self) {
        self.skip_spaces();
        while !self.is_done() && matches!(self.peek(), b'\n' | b'#') {
            self.take_line();
            self.skip_spaces();
        }
    }

    fn is_at_line_end(&mut self) -> bool {
        self.skip_spaces();
        self.peek() == b'\n' || self.peek() == b'#' && self.byte(self.at - 1) == b' '
    }

    fn count(&mut self, depth: usize) -> Option<()> {
        self.values += 1;
        (depth < limits::NESTING && self.values <= limits::DOCUMENT_VALUES).then_some(())
    }

    fn block_map(&mut self, depth: usize) -> Option<Value> {
        let key = self.key(false)?;
        self.block_map_from(self.text[self.line_start..].bytes().take_while(|&byte| byte == b' ').count(), key, depth)
    }

    fn block_map_from(&mut self, indent: usize, mut key: String, depth: usize) -> Option<Value> {
        let mut map = Map::new();
        loop {
            self.count(depth)?;
            let value =
                if self.is_at_line_end() { self.below(indent, true, depth)? } else { self.inline(indent, depth)? };
            map.insert(key, value).is_none().then_some(())?;
            if self.is_done() || self.column() < indent {
                return Some(Value::Object(map));
            }
            if self.column() > indent {
                return None;
            }
            key = self.key(false)?;
        }
    }

    fn block_list(&mut self, depth: usize) -> Option<Value> {
        let indent = self.column();
        let mut items = Vec::new();
        while !self.is_done() && self.column() == indent && self.is_at_item() {
            self.count(depth)?;
            self.at += 1;
            items.push(if self.is_at_line_end() {
                self.below(indent, false, depth)?
            } else {
                self.node(indent, depth)?
            });
        }
        (self.is_done() || self.column() <= indent).then_some(Value::Array(items))
    }

    /// The value of a key or dash, at column `parent`, that has nothing more on its own line.
    fn below(&mut self, parent: usize, in_map: bool, depth: usize) -> Option<Value> {
        self.skip_to_content();
        let is_own_list = in_map && self.column() == parent && self.is_at_item();
        if !self.is_done() && (self.column() > parent || is_own_list) {
            self.node(parent, depth)
        } else {
            Some(Value::Null)
        }
    }

    fn node(&mut self, parent: usize, depth: usize) -> Option<Value> {
        if self.is_at_item() {
            return self.block_list(depth + 1);
        }
        let (start, column) = (self.at, self.column());
        match self.key(false) {
            Some(key) => self.block_map_from(column, key, depth + 1),
            None => {
                self.at = start;
                self.inline(parent, depth)
            }
        }
    }

    /// A key and its colon.
    fn key(&mut self, in_flow: bool) -> Option<String> {
        let start = self.at;
        let key = match self.peek() {
            b'"' | b'\'' => self.quoted()?,
            _ => match self.plain(in_flow)? {
                "<<" => return None,
                plain => match Typed::resolve(plain) {
                    Some(Typed::Float(_)) => return None,
                    Some(typed) => typed.into_key().ok()?,
                    None => plain.to_owned(),
                },
            },
        };
        let ends = self.peek() == b':' && self.is_blank(self.at + 1) && self.at - start < KEY_BYTES;
        self.at += 1;
        ends.then_some(key)
    }

    /// A value that starts at the cursor and is not a block map or list.
    fn inline(&mut self, parent: usize, depth: usize) -> Option<Value> {
        let value = match self.peek() {
            b'|' => return self.literal(parent),
            b'"' | b'\'' | b'[' | b'{' => self.flow(depth)?,
            _ => return self.folded_plain(parent),
        };
        self.is_at_line_end().then(|| self.skip_to_content())?;
        Some(value)
    }

    /// A plain scalar, which goes on over the more indented lines right below it.
    fn folded_plain(&mut self, parent: usize) -> Option<Value> {
        let first = self.plain(false)?;
        let mut folded: Option<String> = None;
        loop {
            self.is_at_line_end().then_some(())?;
            let end = self.at;
            self.skip_to_content();
            if self.is_done() || self.column() <= parent {
                return folded.map_or_else(|| resolve(first), |text| Some(text.into()));
            }
            (self.line_start == end + 1).then_some(())?;
            let text = folded.get_or_insert_with(|| first.to_owned());
            text.push(' ');
            text.push_str(self.plain(false)?);
        }
    }

    /// One line's worth of a plain scalar.
    fn plain(&mut self, in_flow: bool) -> Option<&'t str> {
        let start = self.at;
        match self.peek() {
            b'-' if !self.is_blank(start + 1) && self.column() > 0 => {}
            b'.' if self.column() == 0 => return None,
            b'-' | b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' | b'\''
            | b'"' | b'%' | b'@' | b'`' | b'\n' => return None,
            _ => {}
        }
        loop {
            match self.peek() {
                b'\n' => break,
                b':' if self.is_blank(self.at + 1) => break,
                b'#' if self.byte(self.at - 1) == b' ' => break,
                b',' | b']' | b'}' if in_flow => break,
                b'[' | b'{' | b'?' if in_flow => return None,
                b':' if in_flow && b",[]{}?".contains(&self.byte(self.at + 1)) => return None,
                b'\t' => return None,
                _ => self.at += 1,
            }
        }
        Some(self.text[start..self.at].trim_end_matches(' '))
    }

    fn quoted(&mut self) -> Option<String> {
        let quote = self.peek();
        let escape = if quote == b'"' { b'\\' } else { quote };
        let mut text = String::new();
        loop {
            self.at += 1;
            let rest = &self.text[self.at..];
            let length = memchr::memchr3(quote, escape, b'\n', rest.as_bytes())?;
            text.push_str(&rest[..length]);
            self.at += length + 1;
            text.push(match (rest.as_bytes()[length], self.peek()) {
                (b'\'', b'\'') => '\'',
                (b'\'' | b'"', _) => return Some(text),
                (b'\\', b'n') => '\n',
                (b'\\', b't') => '\t',
                (b'\\', b'"') => '"',
                (b'\\', b'\\') => '\\',
                _ => return None,
            });
        }
    }

    fn flow(&mut self, depth: usize) -> Option<Value> {
        match self.peek() {
            b'"' | b'\'' => self.quoted().map(Value::String),
            b'[' => {
                let mut items = Vec::new();
                self.flow_entries(b']', depth + 1, |parser| parser.flow(depth + 1).map(|item| items.push(item)))?;
                Some(Value::Array(items))
            }
            b'{' => {
                let mut map = Map::new();
                self.flow_entries(b'}', depth + 1, |parser| {
                    let key = parser.key(true)?;
                    parser.skip_spaces();
                    map.insert(key, parser.flow(depth + 1)?).is_none().then_some(())
                })?;
                Some(Value::Object(map))
            }
            _ => resolve(self.plain(true)?),
        }
    }

    fn flow_entries(&mut self, close: u8, depth: usize, mut entry: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        loop {
            self.at += 1;
            self.skip_spaces();
            if self.peek() != close {
                self.count(depth)?;
                entry(self)?;
                self.skip_spaces();
            }
            if self.peek() != b',' {
                return (self.peek() == close).then(|| self.at += 1);
            }
        }
    }

    fn literal(&mut self, parent: usize) -> Option<Value> {
        let chomping = self.byte(self.at + 1);
        self.at += if matches!(chomping, b'-' | b'+') { 2 } else { 1 };
        self.is_at_line_end().then(|| self.take_line())?;
        self.skip_spaces();
        let indent = self.column();
        if indent <= parent || matches!(self.peek(), b'\n' | b'\t') {
            return None;
        }
        let mut text = String::new();
        while !self.is_done() && (self.column() == indent || self.peek() == b'\n') {
            text.push_str(self.take_line());
            text.push('\n');
            while self.column() < indent && self.peek() == b' ' {
                self.at += 1;
            }
        }
        let content = text.trim_end_matches('\n').len();
        match chomping {
            b'+' => {}
            b'-' => text.truncate(content),
            _ => text.truncate(content + 1),
        }
        self.skip_to_content();
        Some(text.into())
    }
}

fn resolve(plain: &str) -> Option<Value> {
    Typed::resolve(plain).map_or_else(|| Some(plain.into()), |typed| typed.into_value().ok())
}
