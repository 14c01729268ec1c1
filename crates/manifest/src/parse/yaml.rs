//! One YAML document, from the parser's events.

use std::borrow::Cow;
use std::collections::HashMap;

use super::explain;
use super::libyaml::{self, Event};
use super::recorder::Recorder;
use super::tags::Scalar;
use crate::error::Fault;
use crate::{Problem, limits};

/// The latest id of each name. Ids count from 1, and 0 stands for no anchor.
#[derive(Default)]
struct Anchors {
    ids: HashMap<Box<[u8]>, usize>,
    count: usize,
}

impl Anchors {
    fn define(&mut self, name: Option<&[u8]>, line: usize) -> Result<usize, Fault> {
        let Some(name) = name else { return Ok(0) };
        self.count += 1;
        self.ids.insert(name.into(), self.count);
        if self.count > limits::ANCHORS { Err(Problem::RedefinedAnchors.at(line)) } else { Ok(self.count) }
    }
}

pub(super) fn record(text: &str, recorder: &mut Recorder) -> Result<(), Fault> {
    // kubectl drops the CR of each CRLF before it parses, which makes one line end of CR CR LF.
    let text = if text.contains("\r\r\n") { Cow::Owned(text.replace("\r\n", "\n")) } else { Cow::Borrowed(text) };
    let (mut anchors, ended) = (Anchors::default(), std::cell::Cell::new(None));
    let take = |event: Event<'_>, line: usize| match event {
        Event::Scalar { text, is_plain, tag, anchor } => {
            let scalar = Scalar::of(text, is_plain, tag).map_err(|problem| problem.at(line))?;
            recorder.scalar(&scalar, anchors.define(anchor, line)?, line)
        }
        Event::Alias(name) => {
            recorder.alias(*anchors.ids.get(name).ok_or_else(|| Problem::UnknownAnchor.at(line))?, line)
        }
        Event::MapStart { anchor } => recorder.start_map(anchors.define(anchor, line)?, line),
        Event::ListStart { anchor } => recorder.start_list(anchors.define(anchor, line)?, line),
        Event::End => recorder.end(),
        Event::DocumentStart => ended.get().map_or(Ok(()), |line| Err(Problem::MissingSeparator.at(line))),
        Event::DocumentEnd => {
            ended.set(Some(line));
            Ok(())
        }
    };
    libyaml::parse(&text, take, |error| match ended.get() {
        Some(line) => Problem::MissingSeparator.at(line),
        None => explain::syntax(error, &text),
    })
}
