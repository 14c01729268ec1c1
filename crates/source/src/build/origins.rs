//! Traces the objects that kustomize printed back to the files that they were written in.

use std::collections::HashMap;

use capx_manifest::{Origin, Packed};

/// An object that no single source explains, such as a generated one, gets `fallback`.
pub(super) fn trace(built: &mut [Packed], sources: &[Packed], fallback: &Origin) {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for source in sources {
        by_name.entry((source.kind(), source.name())).or_default().push(source);
    }
    let origin_of = |object: &Packed| {
        // A prefix or suffix may have been added, so the longest part of the name that a source bears wins.
        let mut parts = parts_longest_first(object.name());
        let namesakes = parts.find_map(|part| by_name.get(&(object.kind(), part))).map_or(&[][..], Vec::as_slice);
        let source = match namesakes {
            [only] => Some(only),
            several => several.iter().find(|source| source.namespace() == object.namespace()),
        };
        source.map_or(fallback, |source| &source.origin).clone()
    };
    let origins = Vec::from_iter(built.iter().map(origin_of));
    built.iter_mut().zip(origins).for_each(|(object, origin)| object.origin = origin);
}

fn parts_longest_first(name: &str) -> impl Iterator<Item = &str> {
    const LONGEST_NAME: usize = 253;
    let name = name.get(..LONGEST_NAME).unwrap_or(name);
    (1..=name.len())
        .rev()
        .flat_map(move |length| (0..=name.len() - length).filter_map(move |at| name.get(at..at + length)))
}
