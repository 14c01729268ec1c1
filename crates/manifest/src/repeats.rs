//! Two overlays may include one base, and an engine would refuse the second of each object.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::DocumentRef;

/// Is shown documents one after the other.
#[derive(Default)]
pub struct Repeats<'a> {
    first: HashMap<[&'a str; 4], DocumentRef<'a>>,
}

impl<'a> Repeats<'a> {
    /// False for a document that is equal to the first one with its key.
    pub fn is_new(&mut self, document: impl Into<DocumentRef<'a>>) -> bool {
        let document = document.into();
        let key = match document {
            DocumentRef::Open(it) => [it.object.name(), it.object.kind(), it.object.namespace(), it.object.group()],
            DocumentRef::Packed(it) => [it.name(), it.kind(), it.namespace(), it.group()],
        };
        match self.first.entry(key) {
            Entry::Occupied(first) => !first.get().equals(document),
            Entry::Vacant(place) => {
                place.insert(document);
                true
            }
        }
    }
}
