//! A document as one string of nodes, each with its line. It takes a tenth of the memory of the parsed value.
//!
//! A node is a tag, its line within the document, and then a text or an alias's target. A list or a map holds the nodes
//! up to its end tag. Numbers are written in ASCII, so that the whole tape is text and needs no decoding.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::scalar::Typed;

const TEXT: u8 = b's';
const TYPED: u8 = b't';
const MERGE: u8 = b'<';
const LIST: u8 = b'[';
const MAP: u8 = b'{';
const END: u8 = b'.';
const ALIAS: u8 = b'*';
/// Set in each digit of a number but the last.
const MORE: u8 = 64;

#[derive(Clone, Copy)]
pub(crate) enum Node<'t> {
    Text(&'t str),
    /// As [`Typed::resolve`] reads it.
    Typed(&'t str),
    Merge,
    List,
    Map,
    End,
    /// With the offset of its anchor's node.
    Alias(usize),
}

impl Node<'_> {
    pub fn write(self, tape: &mut String, line: usize) {
        let (tag, number, text) = match self {
            Self::Text(text) => (TEXT, Some(text.len()), text),
            Self::Typed(text) => (TYPED, Some(text.len()), text),
            Self::Alias(offset) => (ALIAS, Some(offset), ""),
            Self::Merge => (MERGE, None, ""),
            Self::List => (LIST, None, ""),
            Self::Map => (MAP, None, ""),
            Self::End => return tape.push(END.into()),
        };
        tape.push(tag.into());
        write_number(tape, line);
        number.into_iter().for_each(|number| write_number(tape, number));
        tape.push_str(text);
    }
}

fn write_number(tape: &mut String, mut number: usize) {
    while number >= MORE.into() {
        tape.push((MORE | (number % usize::from(MORE)) as u8).into());
        number /= usize::from(MORE);
    }
    tape.push((number as u8).into());
}

/// A value on a tape: a whole document, or an item of a `List`.
#[derive(Clone)]
pub(crate) struct Recording {
    tape: Arc<str>,
    offset: u32,
    first_line: u32,
}

impl Recording {
    /// The limit on a file's size keeps lines and offsets within 32 bits.
    pub fn new(tape: &str, first_line: usize) -> Self {
        Self { tape: tape.into(), offset: 0, first_line: first_line as u32 }
    }

    fn cursor(&self) -> Cursor<'_> {
        Cursor { tape: &self.tape, offset: self.offset as usize }
    }

    pub fn value(&self) -> Value {
        self.cursor().value()
    }

    /// With null in place of the values that make up most of an object or a `List`.
    pub fn header(&self) -> Value {
        let mut cursor = self.cursor().resolved();
        let (Node::Map, _) = cursor.next() else { return self.value() };
        cursor.map(&["spec", "data", "items"])
    }

    /// Whether the two are sure to have the same value.
    pub fn is_spelt_like(&self, other: &Self) -> bool {
        self.offset == other.offset && self.tape == other.tape
    }

    /// The items of a `List`; `None` where `items` is neither a list nor null.
    pub fn items(&self) -> Option<Vec<Self>> {
        let mut cursor = self.cursor().child(Step::Key("items"))?.1.resolved();
        match cursor.next().0 {
            Node::List => Some(cursor.children().map(|it| Self { offset: it.offset as u32, ..self.clone() }).collect()),
            Node::Typed(text) if Typed::resolve(text) == Some(Typed::Null) => Some(Vec::new()),
            _ => None,
        }
    }

    /// The line of the last step of `path` that exists. A map's entry has the line of its key.
    pub fn line(&self, path: &str) -> usize {
        let mut found = (self.cursor().line(), self.cursor());
        for step in steps(path) {
            let Some(child) = found.1.child(step) else { break };
            found = child;
        }
        self.first_line as usize + found.0
    }
}

#[derive(Clone, Copy)]
struct Cursor<'t> {
    tape: &'t str,
    offset: usize,
}

impl<'t> Cursor<'t> {
    fn byte(&mut self) -> u8 {
        self.offset += 1;
        self.tape.as_bytes()[self.offset - 1]
    }

    fn number(&mut self) -> usize {
        match self.byte() {
            last @ ..MORE => last.into(),
            digit => usize::from(digit - MORE) + usize::from(MORE) * self.number(),
        }
    }

    fn text(&mut self) -> &'t str {
        let length = self.number();
        self.offset += length;
        &self.tape[self.offset - length..self.offset]
    }

    fn next(&mut self) -> (Node<'t>, usize) {
        let tag = self.byte();
        let line = if tag == END { 0 } else { self.number() };
        let node = match tag {
            TEXT => Node::Text(self.text()),
            TYPED => Node::Typed(self.text()),
            ALIAS => Node::Alias(self.number()),
            MERGE => Node::Merge,
            LIST => Node::List,
            MAP => Node::Map,
            _ => Node::End,
        };
        (node, line)
    }

    fn line(mut self) -> usize {
        self.next().1
    }

    /// Steps over the end of a list or a map, if that comes next.
    fn ends(&mut self) -> bool {
        // Not `offset += usize::from(is_end)`: Rust 1.95 drops that comparison from an optimized build.
        if self.tape.as_bytes()[self.offset] != END {
            return false;
        }
        self.offset += 1;
        true
    }

    fn skip(&mut self) {
        if let (Node::List | Node::Map, _) = self.next() {
            while !self.ends() {
                self.skip();
            }
        }
    }

    fn resolved(self) -> Self {
        match { self }.next().0 {
            Node::Alias(offset) => Self { offset, ..self },
            _ => self,
        }
    }

    fn children(mut self) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let child = (!self.ends()).then_some(self)?;
            self.skip();
            Some(child)
        })
    }

    /// The recorder has refused the scalars that JSON cannot hold.
    fn value(&mut self) -> Value {
        match self.next().0 {
            Node::Text(text) => text.into(),
            Node::Typed(text) => Typed::resolve(text).and_then(|it| it.into_value().ok()).unwrap_or_default(),
            Node::Merge => "<<".into(),
            Node::List => std::iter::from_fn(|| (!self.ends()).then(|| self.value())).collect(),
            Node::Map => self.map(&[]),
            Node::Alias(offset) => Self { offset, ..*self }.value(),
            Node::End => Value::Null,
        }
    }

    /// `None` for `<<`.
    fn key(&mut self) -> Option<String> {
        match self.next().0 {
            Node::Text(text) => Some(text.to_owned()),
            Node::Typed(text) => Typed::resolve(text)?.into_key().ok(),
            Node::Alias(offset) => Self { offset, ..*self }.key(),
            _ => None,
        }
    }

    fn map(&mut self, left_out: &[&str]) -> Value {
        let mut map = Map::new();
        while !self.ends() {
            match self.key() {
                Some(key) if left_out.contains(&key.as_str()) => {
                    self.skip();
                    map.insert(key, Value::Null);
                }
                Some(key) => _ = map.insert(key, self.value()),
                None => merge(&mut map, self.value()),
            }
        }
        Value::Object(map)
    }

    /// With its line. The last of two equal keys stands.
    fn child(self, step: Step<'_>) -> Option<(usize, Self)> {
        let mut inside = self.resolved();
        match (inside.next().0, step) {
            (Node::List, Step::Index(index)) => inside.children().nth(index).map(|item| (item.line(), item)),
            (Node::Map, Step::Key(wanted)) => {
                let mut children = inside.children().fuse();
                let entries = std::iter::from_fn(|| children.next().zip(children.next()));
                let found = |(key, value): (Self, Self)| match { key }.key() {
                    Some(name) => (name == wanted).then(|| (key.line(), value)),
                    None => value.merged_child(step),
                };
                entries.filter_map(found).last()
            }
            _ => None,
        }
    }

    fn merged_child(self, step: Step<'_>) -> Option<(usize, Self)> {
        let mut inside = self.resolved();
        match inside.next().0 {
            Node::List => inside.children().find_map(|source| source.child(step)),
            _ => self.child(step),
        }
    }
}

/// Unlike the YAML specification, kubectl lets a merge overwrite the keys that come before it.
fn merge(map: &mut Map<String, Value>, merged: Value) {
    match merged {
        Value::Array(sources) => sources.into_iter().rev().for_each(|source| merge(map, source)),
        Value::Object(source) => map.extend(source),
        _ => {}
    }
}

#[derive(Clone, Copy)]
enum Step<'p> {
    Key(&'p str),
    Index(usize),
}

fn steps(mut path: &str) -> impl Iterator<Item = Step<'_>> {
    std::iter::from_fn(move || {
        path = path.strip_prefix('.').unwrap_or(path);
        let (step, rest) = if let Some(quoted) = path.strip_prefix("[\"") {
            quoted.split_once("\"]").map(|(key, rest)| (Step::Key(key), rest))?
        } else if let Some(bracketed) = path.strip_prefix('[') {
            let (inside, rest) = bracketed.split_once(']')?;
            (inside.parse().map_or(Step::Key(inside), Step::Index), rest)
        } else {
            let (key, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
            ((!key.is_empty()).then_some(Step::Key(key))?, rest)
        };
        path = rest;
        Some(step)
    })
}
