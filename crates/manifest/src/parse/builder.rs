//! The serde visitor that builds a JSON value as kubectl would, within the limits.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde_json::{Map, Value};

use super::repeats::Repeats;
use super::{Budget, Syntax};
use crate::scalar::Typed;
use crate::text::newlines;
use crate::{Problem, limits};

/// Rough costs in memory, for measuring how far aliases have grown a document.
const VALUE_BYTES: usize = 16;
const MAP_BYTES: usize = 256;

pub(super) struct Builder<'a> {
    text: &'a str,
    syntax: Syntax,
    budget: &'a Budget,
    values: Cell<usize>,
    free_bytes: Cell<usize>,
    /// serde's errors carry only text, so the typed cause travels beside them.
    problem: Cell<Option<Problem>>,
    /// Where the last string stood that the parser lent from `text`.
    offset: Cell<usize>,
    problem_offset: Cell<Option<usize>>,
}

impl<'a> Builder<'a> {
    pub fn new(text: &'a str, syntax: Syntax, budget: &'a Budget) -> Self {
        let may_have_aliases = matches!(syntax, Syntax::Yaml) && text.contains('*');
        let free_bytes = if may_have_aliases { text.len().saturating_mul(limits::ALIAS_FACTOR) } else { usize::MAX };
        let (values, problem, offset, problem_offset) = Default::default();
        Self { text, syntax, budget, values, free_bytes: free_bytes.into(), problem, offset, problem_offset }
    }

    pub fn build<'de, D: Deserializer<'de>>(&self, deserializer: D) -> Result<Value, D::Error> {
        let value =
            Seed { builder: self, depth: 0, tagged: false }.deserialize(deserializer).and_then(|node| self.value(node));
        let counted = self.budget.add_values(self.values.take());
        value.and_then(|value| self.check(counted).map(|()| value))
    }

    /// The cause of the last error, if it was the builder that raised it.
    pub fn problem(&self) -> Option<Problem> {
        self.problem.take()
    }

    /// The line of that error, where the builder knows it better than the parser does.
    pub fn line(&self) -> Option<usize> {
        Some(1 + newlines(self.text.as_bytes().get(..self.problem_offset.get()?)?))
    }

    fn check<T, E: de::Error>(&self, result: Result<T, Problem>) -> Result<T, E> {
        result.map_err(|problem| {
            self.problem.set(Some(problem));
            E::custom("refused")
        })
    }

    fn charge<E: de::Error>(&self, bytes: usize) -> Result<(), E> {
        let free = self.free_bytes.get();
        self.free_bytes.set(free.saturating_sub(bytes));
        if bytes > free { self.check(self.budget.add_alias_bytes(bytes - free)) } else { Ok(()) }
    }

    fn value<E: de::Error>(&self, node: Node) -> Result<Value, E> {
        self.values.set(self.values.get() + 1);
        self.check(match node {
            _ if self.values.get() > limits::DOCUMENT_VALUES => Err(Problem::TooManyValues),
            Node::Typed(typed) => typed.into_value(),
            Node::Merge => Ok("<<".into()),
            Node::Value(value) => Ok(value),
        })
    }

    /// serde_yaml does not tell a scalar's style, but it lends the scalar from the input, where quotes show.
    fn is_plain(&self, scalar: &str) -> bool {
        let start = scalar.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        let Some((before, rest)) = self.text.split_at_checked(start) else { return false };
        let quoted = matches!(rest.as_bytes().get(scalar.len()), Some(b'"' | b'\''));
        matches!(self.syntax, Syntax::Yaml) && !scalar.is_empty() && !quoted && !ends_with_string_tag(before)
    }

    /// serde_yaml takes hex, octal and binary up to 128 bits for numbers. To kubectl those past 64 are strings.
    fn spelling_of(&self, magnitude: u128, negative: bool) -> Option<&str> {
        self.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '-').find(|word| {
            let unsigned = word.trim_start_matches(['+', '-']);
            let same = |(prefix, radix)| {
                unsigned.strip_prefix(prefix).is_some_and(|digits| u128::from_str_radix(digits, radix) == Ok(magnitude))
            };
            word.starts_with('-') == negative && [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(same)
        })
    }
}

fn ends_with_string_tag(before: &str) -> bool {
    let before = before.trim_end_matches(' ');
    let without_name = before.trim_end_matches(super::anchors::is_name_char);
    without_name.strip_suffix('&').unwrap_or(before).trim_end_matches(' ').ends_with("!!str")
}

/// A value whose meaning still depends on whether it stands as a key.
enum Node {
    Typed(Typed),
    Merge,
    Value(Value),
}

#[derive(Clone, Copy)]
struct Seed<'b, 'a> {
    builder: &'b Builder<'a>,
    depth: usize,
    /// Under an application's own tag, such as `!Ref`, which makes a scalar a string.
    tagged: bool,
}

impl Seed<'_, '_> {
    fn inner<E: de::Error>(self) -> Result<Self, E> {
        let inner = Self { depth: self.depth + 1, tagged: false, ..self };
        self.builder.check(if inner.depth > limits::NESTING { Err(Problem::TooDeep) } else { Ok(inner) })
    }

    fn typed(self, typed: Typed) -> Node {
        if self.tagged { Node::Value(typed.into_key().unwrap_or_default().into()) } else { Node::Typed(typed) }
    }

    fn wide<E: de::Error>(self, magnitude: u128, negative: bool) -> Result<Node, E> {
        // The search reads the whole document, so it must not be repeated without end.
        self.builder.check(self.builder.budget.add_values(self.builder.text.len() / 256))?;
        match self.builder.spelling_of(magnitude, negative) {
            Some(spelling) => self.visit_str(spelling),
            None => self.visit_f64(if negative { -(magnitude as f64) } else { magnitude as f64 }),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_, '_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        self.builder.charge(VALUE_BYTES)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seed<'_, '_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(self.typed(Typed::Null))
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(self.typed(Typed::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(self.typed(Typed::Bool(value)))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(self.typed(Typed::Int(value)))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(self.typed(i64::try_from(value).map_or(Typed::Float(value as f64), Typed::Int)))
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Node, E> {
        self.wide(value.unsigned_abs(), value < 0)
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Node, E> {
        self.wide(value, false)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        // Refused here and not later, so that the error points at the scalar's own line.
        self.builder.check(if value.is_finite() {
            Ok(self.typed(Typed::Float(value)))
        } else {
            Err(Problem::NotFinite)
        })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        self.builder.charge(text.len())?;
        Ok(Node::Value(text.into()))
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Node, E> {
        self.builder.offset.set(text.as_ptr().addr().wrapping_sub(self.builder.text.as_ptr().addr()));
        let special = if text == "<<" { Some(Node::Merge) } else { Typed::resolve(text).map(Node::Typed) };
        match special {
            Some(node) if !self.tagged && self.builder.is_plain(text) => Ok(node),
            _ => self.visit_str(text),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let inner = self.inner()?;
        let mut items = Vec::new();
        while let Some(node) = access.next_element_seed(inner)? {
            items.push(self.builder.value(node)?);
        }
        Ok(Node::Value(Value::Array(items)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let inner = self.inner()?;
        self.builder.charge(MAP_BYTES)?;
        let (mut map, mut repeats, mut has_merged) = (Map::new(), Repeats::default(), false);
        while let Some(key) = access.next_key_seed(inner)? {
            // To override what `<<` brought in is what a merge is for.
            has_merged |= matches!(key, Node::Merge);
            if let Node::Value(Value::String(key)) = &key
                && !has_merged
                && map.contains_key(key)
            {
                let verdict = repeats.add(key, self.builder.offset.get(), self.depth == 0);
                self.builder.check(verdict.inspect_err(|_| self.builder.problem_offset.set(Some(repeats.start))))?;
            }
            let value = self.builder.value(access.next_value_seed(inner)?)?;
            self.builder.check(match key {
                Node::Merge => merge(&mut map, value),
                Node::Typed(typed) => typed.into_key().map(|key| _ = map.insert(key, value)),
                Node::Value(Value::String(key)) => {
                    map.insert(key, value);
                    Ok(())
                }
                Node::Value(_) => Err(Problem::BadKey),
            })?;
        }
        Ok(Node::Value(Value::Object(map)))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<Node, A::Error> {
        let (de::IgnoredAny, content) = access.variant()?;
        content.newtype_variant_seed(Self { tagged: true, ..self })
    }
}

/// Unlike the YAML specification, kubectl lets a merge overwrite the keys that come before it.
fn merge(map: &mut Map<String, Value>, merged: Value) -> Result<(), Problem> {
    let sources = match merged {
        Value::Array(sources) => sources,
        source => vec![source],
    };
    sources.into_iter().rev().try_for_each(|source| match source {
        Value::Object(source) => {
            map.extend(source);
            Ok(())
        }
        _ => Err(Problem::BadMerge),
    })
}
