//! Traces the objects that kustomize printed back to the files that they were written in.

use std::collections::HashMap;

use capx_manifest::{Document, Origin};

/// An object that no single source explains, such as a generated one, gets `fallback`.
pub(super) fn trace(built: &mut [Document], sources: &[Document], fallback: &Origin) {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for source in sources {
        by_name.entry((source.object.kind(), source.object.name())).or_default().push(source);
    }
    for Document { object, origin } in built {
        // A prefix or suffix may have been added, so the longest part of the name that a source bears wins.
        let mut parts = parts_longest_first(object.name());
        let namesakes = parts.find_map(|part| by_name.get(&(object.kind(), part))).map_or(&[][..], Vec::as_slice);
        let source = match namesakes {
            [only] => Some(only),
            several => several.iter().find(|source| source.object.namespace() == object.namespace()),
        };
        *origin = source.map_or(fallback, |source| &source.origin).clone();
    }
}

fn parts_longest_first(name: &str) -> impl Iterator<Item = &str> {
    const LONGEST_NAME: usize = 253;
    let name = name.get(..LONGEST_NAME).unwrap_or(name);
    (1..=name.len())
        .rev()
        .flat_map(move |length| (0..=name.len() - length).filter_map(move |at| name.get(at..at + length)))
}
