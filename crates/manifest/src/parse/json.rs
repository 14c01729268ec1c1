//! A stream of JSON values. libyaml would refuse some of them, such as those with a surrogate pair.

use std::cell::Cell;
use std::fmt;
use std::io::{self, Read};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::recorder::Recorder;
use super::tags::Scalar;
use crate::error::Fault;
use crate::scalar::Typed;
use crate::text::{Span, newlines};
use crate::{Problem, limits};

pub(super) fn split(text: &str) -> Result<Vec<Span>, Fault> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut spans = Vec::new();
    let (mut counted, mut line) = (0, 1);
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_ascii_start().len();
        line += newlines(&text[counted..start]);
        counted = start;
        match stream.next() {
            None => return Ok(spans),
            Some(Err(error)) => return Err(syntax(&error).at(error.line().min(text.lines().count()))),
            Some(Ok(_)) if spans.len() >= limits::FILE_OBJECTS => return Err(Problem::TooManyObjects.at(line)),
            Some(Ok(_)) => spans.push(Span { range: start..stream.byte_offset(), line }),
        }
    }
}

fn syntax(error: &serde_json::Error) -> Problem {
    let message = error.to_string();
    let cause = if error.is_eof() { "it ends too soon" } else { message.split(" at line ").next().unwrap_or_default() };
    Problem::Json { cause: cause.to_owned() }
}

pub(super) fn record(text: &str, recorder: &mut Recorder) -> Result<(), Fault> {
    let line = Cell::new(1);
    let mut parser = serde_json::Deserializer::from_reader(Lines { rest: text.as_bytes(), next: 1, line: &line });
    let mut values = Values { recorder, line: &line, fault: None };
    values.deserialize(&mut parser).map_err(|error| values.fault.unwrap_or_else(|| syntax(&error).at(error.line())))
}

/// Tells the line of the last byte that the parser has taken.
struct Lines<'a> {
    rest: &'a [u8],
    next: usize,
    line: &'a Cell<usize>,
}

impl Read for Lines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some((byte, rest)), Some(first)) = (self.rest.split_first(), buffer.first_mut()) else { return Ok(0) };
        self.line.set(self.next);
        (*first, self.rest, self.next) = (*byte, rest, self.next + usize::from(*byte == b'\n'));
        Ok(1)
    }
}

struct Values<'a> {
    recorder: &'a mut Recorder,
    line: &'a Cell<usize>,
    /// serde's errors carry only text, so the typed cause travels beside them.
    fault: Option<Fault>,
}

impl Values<'_> {
    fn record<E: de::Error>(&mut self, step: impl FnOnce(&mut Recorder, usize) -> Result<(), Fault>) -> Result<(), E> {
        self.fault = step(self.recorder, self.line.get()).err();
        if self.fault.is_some() { Err(E::custom("refused")) } else { Ok(()) }
    }

    fn typed<E: de::Error>(&mut self, text: String, typed: Typed) -> Result<(), E> {
        self.record(|recorder, line| recorder.scalar(&Scalar::Typed(text.into(), typed), 0, line))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Values<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Values<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.typed(String::new(), Typed::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.typed(value.to_string(), Typed::Bool(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.typed(value.to_string(), Typed::Int(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        match i64::try_from(value) {
            Ok(value) => self.visit_i64(value),
            Err(_) => self.visit_f64(value as f64),
        }
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.typed(format!("{value:e}"), Typed::Float(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.record(|recorder, line| recorder.scalar(&Scalar::Text(text.into()), 0, line))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.record(|recorder, line| recorder.start_list(0, line))?;
        while items.next_element_seed(&mut *self)?.is_some() {}
        self.record(|recorder, _| recorder.end())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        self.record(|recorder, line| recorder.start_map(0, line))?;
        while entries.next_key_seed(&mut *self)?.is_some() {
            entries.next_value_seed(&mut *self)?;
        }
        self.record(|recorder, _| recorder.end())
    }
}
