//! The last good state of a source, kept compressed, so that a commit costs only what it changed.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use capx_manifest::{Compressed, Compressor, Usage};
use rayon::prelude::*;

use crate::content::{Content, Form};
use crate::listing::in_parallel;
use crate::tree::Tree;
use crate::{ContentId, Entry, Error, Listing, Network, Revision, Snapshot, SourceFile};

#[derive(Default)]
pub struct Cache {
    revision: Option<Revision>,
    files: BTreeMap<Arc<str>, Cached>,
    compressor: Compressor,
}

struct Cached {
    id: Option<ContentId>,
    bytes: Compressed,
    form: Form,
    usage: Usage,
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
        let (mut usage, mut stale) = (Usage::default(), Vec::new());
        for (entry, id) in listing.entries.iter().zip(self.ids(listing)?) {
            match self.files.get(entry.path()).filter(|cached| id.is_some() && cached.id == id) {
                Some(cached) => usage.add(cached.usage).map_err(|excess| Error::excess(entry.path(), excess))?,
                None => stale.push((entry, id)),
            }
        }
        let load = |(entry, id): &(&Entry, Option<ContentId>)| {
            let (Content { bytes, form }, file) = entry.load(&listing.options, Network::Allowed)?;
            let (bytes, usage) = (self.compressor.compress(&*bytes), file.usage);
            Ok(((Cached { id: *id, bytes, form, usage }, file), usage))
        };
        let loaded = usage.read_all(&stale, load, |(entry, _), excess| Error::excess(entry.path(), excess))?;

        let mut changed = Vec::new();
        for ((entry, _), (cached, file)) in stale.into_iter().zip(loaded) {
            let is_same =
                self.files.get(entry.path()).is_some_and(|old| old.bytes == cached.bytes && old.form == cached.form);
            self.files.insert(entry.path().clone(), cached);
            changed.extend((!is_same).then_some((entry.path(), file)));
        }
        let changed = changed.into_par_iter().map(|(path, file)| SourceFile::unpacked(path, file)).collect();
        let mut update = Update { revision: listing.revision.clone(), changed, removed: Vec::new() };
        let listed: HashSet<_> = listing.entries.iter().map(|entry| entry.path()).collect();
        if listed.len() < self.files.len() {
            update.removed = self.files.extract_if(.., |path, _| !listed.contains(path)).map(|it| it.0).collect();
        }
        self.revision.clone_from(&listing.revision);
        Ok(update)
    }

    /// Comparing the files of an artifact with their last content is many times quicker than hashing them.
    fn ids(&self, listing: &Listing) -> Result<Vec<Option<ContentId>>, Error> {
        in_parallel(&listing.entries, |entry| {
            let Tree::Sealed(tree) = &*entry.tree else { return entry.id() };
            let unchanged = tree.in_memory(&entry.place).and_then(|bytes| {
                let cached = self.files.get(entry.path())?;
                (!matches!(cached.form, Form::Built(_)) && cached.bytes.bytes() == bytes).then_some(cached.id)
            });
            unchanged.map_or_else(|| entry.id(), Ok)
        })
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
        let files = in_parallel(&files, |(path, Cached { bytes, form, .. })| {
            Ok(SourceFile::unpacked(path, form.parse(path, &bytes.bytes())?))
        })?;
        Ok(Snapshot { revision: self.revision.clone(), files })
    }
}
