//! A stream of JSON values.

use serde::de::IgnoredAny;

use super::builder::Builder;
use super::{Budget, Parsed, Syntax};
use crate::error::Fault;
use crate::text::{Span, newlines};
use crate::{Problem, limits};

pub(super) fn documents(text: &str) -> Result<Vec<Parsed>, Fault> {
    let budget = Budget::default();
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut documents = Vec::new();
    let (mut counted, mut line) = (0, 1);
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_ascii_start().len();
        line += newlines(&text.as_bytes()[counted..start]);
        counted = start;
        match stream.next() {
            None => return Ok(documents),
            Some(Err(error)) => return Err(syntax(&error).at(error.line().min(newlines(text.as_bytes())))),
            Some(Ok(_)) if documents.len() >= limits::FILE_OBJECTS => return Err(Problem::TooManyObjects.at(line)),
            Some(Ok(_)) => {}
        }
        let span = Span { range: start..stream.byte_offset(), line };
        let document = &text[span.range.clone()];
        let builder = Builder::new(document, Syntax::Json, &budget);
        let value = builder.build(&mut serde_json::Deserializer::from_str(document)).map_err(|error| {
            builder
                .problem()
                .unwrap_or_else(|| syntax(&error))
                .at(line + builder.line().unwrap_or(error.line()).saturating_sub(1))
        })?;
        if !value.is_null() {
            documents.push(Parsed { value, span, syntax: Syntax::Json });
        }
    }
}

fn syntax(error: &serde_json::Error) -> Problem {
    let message = error.to_string();
    let cause = if error.is_eof() { "it ends too soon" } else { message.split(" at line ").next().unwrap_or_default() };
    Problem::Json { cause: cause.to_owned() }
}
