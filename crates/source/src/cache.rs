//! The last good state of a source, kept as bytes, so that a commit costs only what it changed.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::content::Content;
use crate::listing::in_parallel;
use crate::{ContentId, Error, Listing, Network, Revision, Snapshot, SourceFile};

#[derive(Default)]
pub struct Cache {
    revision: Option<Revision>,
    files: BTreeMap<Arc<str>, Cached>,
}

struct Cached {
    id: Option<ContentId>,
    content: Content,
}

/// How a source differs from what the cache held.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Update {
    pub revision: Option<Revision>,
    /// New files, and those whose content changed.
    pub changed: Vec<SourceFile>,
    pub removed: Vec<Arc<str>>,
}

impl Cache {
    /// Parses and builds only the entries whose ids changed. After an error the cache is as it was.
    pub fn update(&mut self, listing: &Listing) -> Result<Update, Error> {
        let mut stale: Vec<_> = listing.entries.iter().zip(listing.ids()?).collect();
        stale.retain(|(entry, id)| id.is_none() || self.files.get(entry.path()).is_none_or(|cached| cached.id != *id));
        let loaded = in_parallel(&stale, |(entry, id)| Ok((*id, entry.load(&listing.options, Network::Allowed)?)))?;

        let mut update = Update { revision: listing.revision.clone(), ..Update::default() };
        for (id, (content, file)) in loaded {
            let is_same = self.files.get(&file.path).is_some_and(|cached| cached.content == content);
            self.files.insert(file.path.clone(), Cached { id, content });
            if !is_same {
                update.changed.push(file);
            }
        }
        let listed: HashSet<_> = listing.entries.iter().map(|entry| entry.path()).collect();
        update.removed = self.files.extract_if(.., |path, _| !listed.contains(path)).map(|(path, _)| path).collect();
        self.revision.clone_from(&listing.revision);
        Ok(update)
    }

    /// That of the last update that succeeded.
    pub fn revision(&self) -> Option<&Revision> {
        self.revision.as_ref()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Arc<str>> {
        self.files.keys()
    }

    /// Parses everything again, without I/O or builds.
    pub fn read(&self) -> Result<Snapshot, Error> {
        self.read_where(|_| true)
    }

    /// Like [`Cache::read`], for some of the paths.
    pub fn read_where(&self, mut wanted: impl FnMut(&str) -> bool) -> Result<Snapshot, Error> {
        let files: Vec<_> = self.files.iter().filter(|(path, _)| wanted(path)).collect();
        let files = in_parallel(&files, |(path, cached)| Ok(cached.content.parse(path)?))?;
        Ok(Snapshot { revision: self.revision.clone(), files })
    }
}
