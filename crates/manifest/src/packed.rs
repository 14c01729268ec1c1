//! An object that stays on its tape until it is needed, so that a fleet fits in little memory.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::tape::Recording;
use crate::{Document, Key, Object, Origin};

/// Its identity can be read without unpacking it.
#[derive(Clone)]
pub struct Packed {
    /// Changing it has no effect on a document that is open.
    pub origin: Origin,
    identity: Identity,
    /// `None` for one that was open from the start.
    recording: Option<Recording>,
    opened: OnceLock<Box<Document>>,
}

/// The apiVersion, kind, namespace and name, in one string.
#[derive(Clone, PartialEq)]
struct Identity {
    text: Box<str>,
    ends: [u32; 3],
}

impl Identity {
    fn of(object: &Object) -> Self {
        let parts = [object.api_version(), object.kind(), object.namespace(), object.name()];
        let end = |count: usize| parts[..count].iter().map(|part| part.len() as u32).sum();
        Self { text: parts.concat().into(), ends: [1, 2, 3].map(end) }
    }

    fn parts(&self) -> [&str; 4] {
        let [first, second, third] = self.ends.map(|end| end as usize);
        [&self.text[..first], &self.text[first..second], &self.text[second..third], &self.text[third..]]
    }
}

impl Packed {
    pub(crate) fn new(header: &Object, recording: Recording, origin: Origin) -> Self {
        Self { origin, identity: Identity::of(header), recording: Some(recording), opened: OnceLock::new() }
    }

    /// The API group; `""` for the core group.
    pub fn group(&self) -> &str {
        self.identity.parts()[0].split_once('/').map_or("", |(group, _)| group)
    }

    pub fn kind(&self) -> &str {
        self.identity.parts()[1]
    }

    pub fn namespace(&self) -> &str {
        self.identity.parts()[2]
    }

    pub fn name(&self) -> &str {
        self.identity.parts()[3]
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    pub fn key(&self) -> Key {
        Key::new(self.group(), self.kind(), self.namespace(), self.name())
    }

    /// The document, for as long as the caller keeps it.
    pub fn unpack(&self) -> Cow<'_, Document> {
        self.opened.get().map_or_else(|| Cow::Owned(self.build()), |opened| Cow::Borrowed(&**opened))
    }

    /// The document, which then stays in memory: for the few that are looked at often.
    pub fn open(&self) -> &Document {
        self.opened.get_or_init(|| Box::new(self.build()))
    }

    fn build(&self) -> Document {
        let mut object = Object(self.recording.as_ref().map(Recording::value).unwrap_or_default());
        // An item of a typed list has its type from the list.
        if object.kind().is_empty() {
            let [api_version, kind, ..] = self.identity.parts();
            object.set("apiVersion", api_version);
            object.set("kind", kind);
        }
        Document { object, origin: self.origin.clone() }
    }

    /// Whether the two objects are equal, wherever they come from.
    pub fn equals(&self, other: &Self) -> bool {
        let recordings = self.recording.as_ref().zip(other.recording.as_ref());
        let is_spelt_alike = || recordings.is_some_and(|(left, right)| left.is_spelt_like(right));
        std::ptr::eq(self, other)
            || self.identity == other.identity && (is_spelt_alike() || self.unpack().object == other.unpack().object)
    }
}

impl From<Document> for Packed {
    fn from(document: Document) -> Self {
        let (origin, identity) = (document.origin.clone(), Identity::of(&document.object));
        Self { origin, identity, recording: None, opened: Box::new(document).into() }
    }
}

impl From<Packed> for Document {
    fn from(mut packed: Packed) -> Self {
        packed.opened.take().map_or_else(|| packed.build(), |opened| *opened)
    }
}

/// A document in either form.
#[derive(Clone, Copy)]
pub enum DocumentRef<'a> {
    Open(&'a Document),
    Packed(&'a Packed),
}

impl<'a> DocumentRef<'a> {
    /// As [`Packed::unpack`].
    pub fn unpack(self) -> Cow<'a, Document> {
        match self {
            Self::Open(document) => Cow::Borrowed(document),
            Self::Packed(packed) => packed.unpack(),
        }
    }

    /// As [`Packed::open`].
    pub fn open(self) -> &'a Document {
        match self {
            Self::Open(document) => document,
            Self::Packed(packed) => packed.open(),
        }
    }

    pub fn origin(self) -> &'a Origin {
        match self {
            Self::Open(document) => &document.origin,
            Self::Packed(packed) => &packed.origin,
        }
    }

    /// As [`Packed::equals`].
    pub fn equals(self, other: DocumentRef<'_>) -> bool {
        match (self, other) {
            (Self::Packed(left), DocumentRef::Packed(right)) => left.equals(right),
            _ => self.unpack().object == other.unpack().object,
        }
    }
}

impl<'a> From<&'a Document> for DocumentRef<'a> {
    fn from(document: &'a Document) -> Self {
        Self::Open(document)
    }
}

impl<'a> From<&'a Packed> for DocumentRef<'a> {
    fn from(packed: &'a Packed) -> Self {
        Self::Packed(packed)
    }
}
