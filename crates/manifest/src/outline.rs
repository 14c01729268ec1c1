//! Finds the line of a field. Few fields are ever asked for, so a document is parsed again for it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use crate::limits;
use crate::parse::Syntax;
use crate::text::Span;

/// One object of a document: the document itself, or an item of a `List`.
#[derive(Clone)]
pub(crate) struct Locator {
    document: Arc<DocumentText>,
    items: Box<[usize]>,
}

struct DocumentText {
    file: Arc<String>,
    span: Span,
    syntax: Syntax,
    outline: OnceLock<Outline>,
}

impl Locator {
    pub fn new(file: Arc<String>, span: Span, syntax: Syntax) -> Self {
        Self { document: Arc::new(DocumentText { file, span, syntax, outline: OnceLock::new() }), items: Box::new([]) }
    }

    pub fn item(&self, index: usize) -> Self {
        Self { document: self.document.clone(), items: self.items.iter().copied().chain([index]).collect() }
    }

    /// The line of the last step of `path` that exists.
    pub fn line(&self, path: &str) -> Option<usize> {
        let mut node = self.document.outline.get_or_init(|| self.document.parse());
        for &index in &self.items {
            node = node.child(Step::Key("items"))?.child(Step::Index(index))?;
        }
        let mut line = node.line.filter(|_| !self.items.is_empty());
        for step in steps(path) {
            let Some(child) = node.child(step) else { break };
            (node, line) = (child, child.line.or(line));
        }
        line
    }
}

impl DocumentText {
    fn parse(&self) -> Outline {
        let text = &self.file[self.span.range.clone()];
        let newlines: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let nodes_left = (2 * limits::DOCUMENT_VALUES).into();
        let seed = Seed { text, first_line: self.span.line, newlines: &newlines, nodes_left: &nodes_left };
        match self.syntax {
            Syntax::Json => seed.deserialize(&mut serde_json::Deserializer::from_str(text)).unwrap_or_default(),
            Syntax::Yaml => seed.deserialize(serde_yaml::Deserializer::from_str(text)).unwrap_or_default(),
        }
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

/// The shape of a value. A map's entry has the line of its key; a list's item, that of its first text.
#[derive(Default)]
struct Outline {
    line: Option<usize>,
    /// The key of a map's entry.
    key: Option<Box<str>>,
    children: Box<[Outline]>,
}

impl Outline {
    fn child(&self, step: Step<'_>) -> Option<&Self> {
        match step {
            Step::Index(index) => self.children.get(index).filter(|item| item.key.is_none()),
            Step::Key(key) => self.children.iter().rev().find_map(|entry| match entry.key.as_deref()? {
                "<<" => entry.child(step).or_else(|| entry.children.iter().find_map(|merged| merged.child(step))),
                found => (found == key).then_some(entry),
            }),
        }
    }

    fn of(children: Vec<Self>) -> Self {
        Self { line: children.first().and_then(|first| first.line), key: None, children: children.into() }
    }
}

#[derive(Clone, Copy)]
struct Seed<'a> {
    text: &'a str,
    first_line: usize,
    newlines: &'a [usize],
    nodes_left: &'a std::cell::Cell<usize>,
}

impl Seed<'_> {
    /// A parser lends strings from its input, so a string's address is its place.
    fn line_of(self, lent: &str) -> Option<usize> {
        let offset = lent.as_ptr().addr().checked_sub(self.text.as_ptr().addr()).filter(|&at| at < self.text.len())?;
        Some(self.first_line + self.newlines.partition_point(|&newline| newline < offset))
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_> {
    type Value = Outline;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Outline, D::Error> {
        self.nodes_left.set(self.nodes_left.get().checked_sub(1).ok_or_else(|| de::Error::custom("too large"))?);
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_unplaced {
    ($($method:ident($($type:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $type)?) -> Result<Outline, E> {
            Ok(Outline::default())
        })*
    };
}

impl<'de> Visitor<'de> for Seed<'_> {
    type Value = Outline;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    visit_unplaced!(visit_unit(), visit_bool(bool), visit_f64(f64));
    visit_unplaced!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_str<E>(self, text: &str) -> Result<Outline, E> {
        Ok(Outline { line: self.line_of(text), ..Outline::default() })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Outline, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Outline::of(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Outline, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = access.next_key_seed(KeySeed(self))? {
            entries.push(Outline { children: access.next_value_seed(self)?.children, ..key });
        }
        Ok(Outline::of(entries))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<Outline, A::Error> {
        let (de::IgnoredAny, content) = access.variant()?;
        content.newtype_variant_seed(self)
    }
}

struct KeySeed<'a>(Seed<'a>);

impl<'de> DeserializeSeed<'de> for KeySeed<'_> {
    type Value = Outline;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Outline, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeySeed<'_> {
    type Value = Outline;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Outline, E> {
        Ok(Outline { line: self.0.line_of(key), key: Some(key.into()), ..Outline::default() })
    }
}
