//! Writes a document's nodes to a tape as they arrive, and counts them. An alias is counted and never expanded.

use super::Pass;
use super::repeats::Repeats;
use super::tags::Scalar;
use crate::error::Fault;
use crate::scalar::Typed;
use crate::tape::Node;
use crate::{Problem, Usage, limits};

/// Rough costs in memory, for measuring how far aliases have grown a document.
const VALUE_BYTES: usize = 16;
const MAP_BYTES: usize = 256;

/// As much of a value as decides where it may stand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Text,
    Merge,
    Typed(Typed),
    Map,
    ListOfMaps,
    List,
}

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    maps: usize,
    text_bytes: usize,
}

#[derive(Clone, Copy)]
struct Anchor {
    offset: usize,
    shape: Shape,
    size: Size,
    height: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Awaits {
    Item,
    Key,
    Value,
    Merged,
}

/// A list or a map that has not ended yet.
struct Open {
    anchor: usize,
    line: usize,
    /// With the size of the whole document before it.
    start: Anchor,
    awaits: Awaits,
    /// `None` after `<<`: to override what that brought in is what a merge is for.
    repeats: Option<Repeats>,
}

pub(super) struct Recorder {
    tape: Option<String>,
    open: Vec<Open>,
    /// By their ids, where 0 stands for no anchor. `None` until the anchor's value has ended.
    anchors: Vec<Option<Anchor>>,
    size: Size,
    alias_bytes: usize,
    free_alias_bytes: usize,
    is_null: bool,
}

impl Recorder {
    pub fn new(document_bytes: usize, pass: Pass) -> Self {
        Self {
            tape: (pass == Pass::Record).then(|| String::with_capacity(document_bytes)),
            open: Vec::with_capacity(8),
            anchors: Vec::new(),
            size: Size::default(),
            alias_bytes: 0,
            free_alias_bytes: document_bytes.saturating_mul(limits::ALIAS_FACTOR),
            is_null: true,
        }
    }

    /// No tape for an empty document.
    pub fn finish(self) -> (Option<String>, Usage) {
        let Size { values, text_bytes, .. } = self.size;
        let alias_bytes = self.alias_bytes.saturating_sub(self.free_alias_bytes);
        (self.tape.filter(|_| !self.is_null), Usage { objects: 0, values, text_bytes, alias_bytes })
    }

    pub fn scalar(&mut self, scalar: &Scalar<'_>, anchor: usize, line: usize) -> Result<(), Fault> {
        let (node, shape, text_bytes) = match scalar {
            Scalar::Text(text) => (Node::Text(text), Shape::Text, text.len()),
            Scalar::Typed(text, typed) => (Node::Typed(text), Shape::Typed(*typed), text.len()),
            Scalar::Merge => (Node::Merge, Shape::Merge, 0),
        };
        let is_top = self.open.len() == 1;
        let map = self.open.last_mut().filter(|it| it.awaits == Awaits::Key);
        let is_key = map.is_some();
        if let (Node::Text(key), Some(repeats)) = (node, map.and_then(|it| it.repeats.as_mut())) {
            repeats.add(key, line, is_top)?;
        }
        let (offset, size) = (self.write(node, line), Size { values: 1, maps: 0, text_bytes });
        self.count(Size { values: usize::from(!is_key), ..size }, line)?;
        self.place(Anchor { offset, shape, size, height: 0 }, anchor, line)
    }

    pub fn alias(&mut self, anchor: usize, line: usize) -> Result<(), Fault> {
        // An alias inside its own anchor nests without end.
        let target = self.anchors.get(anchor).copied().flatten();
        let target = target.filter(|it| self.open.len() + it.height <= limits::NESTING);
        let target = target.ok_or_else(|| Problem::TooDeep.at(line))?;
        self.alias_bytes += target.size.values * VALUE_BYTES + target.size.maps * MAP_BYTES + target.size.text_bytes;
        if self.alias_bytes.saturating_sub(self.free_alias_bytes) > limits::ALIAS_BYTES {
            return Err(Problem::AliasExpansion.at(line));
        }
        self.write(Node::Alias(target.offset), line);
        self.count(target.size, line)?;
        self.place(target, 0, line)
    }

    pub fn start_map(&mut self, anchor: usize, line: usize) -> Result<(), Fault> {
        self.start(Node::Map, Shape::Map, Awaits::Key, anchor, line)
    }

    pub fn start_list(&mut self, anchor: usize, line: usize) -> Result<(), Fault> {
        self.start(Node::List, Shape::ListOfMaps, Awaits::Item, anchor, line)
    }

    fn start(&mut self, node: Node<'_>, shape: Shape, awaits: Awaits, anchor: usize, line: usize) -> Result<(), Fault> {
        if self.open.len() >= limits::NESTING {
            return Err(Problem::TooDeep.at(line));
        }
        let start = Anchor { offset: self.write(node, line), shape, size: self.size, height: 1 };
        self.open.push(Open { anchor, line, start, awaits, repeats: Some(Repeats::default()) });
        self.count(Size { values: 1, maps: usize::from(shape == Shape::Map), text_bytes: 0 }, line)
    }

    pub fn end(&mut self) -> Result<(), Fault> {
        let Some(Open { anchor, line, start, .. }) = self.open.pop() else { return Ok(()) };
        self.write(Node::End, line);
        let size = Size {
            values: self.size.values - start.size.values,
            maps: self.size.maps - start.size.maps,
            text_bytes: self.size.text_bytes - start.size.text_bytes,
        };
        self.place(Anchor { size, ..start }, anchor, line)
    }

    /// Gives the node's offset.
    fn write(&mut self, node: Node<'_>, line: usize) -> usize {
        let Some(tape) = &mut self.tape else { return 0 };
        let offset = tape.len();
        node.write(tape, line.saturating_sub(1));
        offset
    }

    fn count(&mut self, size: Size, line: usize) -> Result<(), Fault> {
        self.size.values += size.values;
        self.size.maps += size.maps;
        self.size.text_bytes += size.text_bytes;
        if self.size.values > limits::DOCUMENT_VALUES { Err(Problem::TooManyValues.at(line)) } else { Ok(()) }
    }

    /// Gives a whole value its place in the list or map that is open.
    fn place(&mut self, value: Anchor, anchor: usize, line: usize) -> Result<(), Fault> {
        if anchor > 0 {
            self.anchors.resize(self.anchors.len().max(anchor + 1), None);
            self.anchors[anchor] = Some(value);
        }
        let awaits = self.open.last().map_or(Awaits::Item, |parent| parent.awaits);
        let next = match (awaits, value.shape) {
            (Awaits::Key, Shape::Merge) => Awaits::Merged,
            (Awaits::Key, Shape::Typed(Typed::Null) | Shape::Map | Shape::ListOfMaps | Shape::List) => {
                return Err(Problem::BadKey.at(line));
            }
            (Awaits::Key, _) => Awaits::Value,
            (Awaits::Merged, Shape::Map | Shape::ListOfMaps) => Awaits::Key,
            (Awaits::Merged, _) => return Err(Problem::BadMerge.at(line)),
            (_, Shape::Typed(Typed::Float(float))) if !float.is_finite() => return Err(Problem::NotFinite.at(line)),
            (Awaits::Value, _) => Awaits::Key,
            (Awaits::Item, _) => Awaits::Item,
        };
        let Some(parent) = self.open.last_mut() else {
            self.is_null = value.shape == Shape::Typed(Typed::Null);
            return Ok(());
        };
        parent.awaits = next;
        parent.start.height = parent.start.height.max(value.height + 1);
        match next {
            Awaits::Merged => parent.repeats = None,
            Awaits::Item if value.shape != Shape::Map => parent.start.shape = Shape::List,
            _ => {}
        }
        Ok(())
    }
}
