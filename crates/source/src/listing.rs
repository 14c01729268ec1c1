//! What a source holds, before any of it is parsed or built.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use capx_manifest::{Document, Packed, PackedFile, Skipped, Usage};
use rayon::prelude::*;

use crate::build::{Chart, Kustomization, Network, Values};
use crate::content::{Content, Form};
use crate::path::Place;
use crate::tree::Tree;
use crate::walk::{Reached, Walk};
use crate::{ContentId, Error, Options, SourceFile};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision {
    /// A commit's full id, or an artifact's revision.
    pub id: String,
    /// The subject of a commit; empty for an artifact.
    pub summary: String,
}

impl Revision {
    pub(crate) fn of_commit(commit: &git2::Commit<'_>) -> Self {
        let summary = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default());
        // It is shown on terminals.
        Self { id: commit.id().to_string(), summary: summary.replace(char::is_control, " ") }
    }
}

#[derive(Debug)]
pub struct Listing {
    pub(crate) revision: Option<Revision>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) options: Options,
}

/// A file, kustomization or chart.
pub struct Entry {
    path: Arc<str>,
    pub(crate) tree: Arc<Tree>,
    pub(crate) place: Place,
    pub(crate) item: Item,
}

pub(crate) enum Item {
    File(Reached),
    Stdin(Arc<Vec<u8>>),
    Kustomization(Box<Kustomization>),
    Chart(Box<Chart>),
}

/// The parsed content of a source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub revision: Option<Revision>,
    pub files: Vec<SourceFile>,
}

impl Listing {
    /// `path` of a commit or artifact, where it must exist.
    pub(crate) fn of_sealed(
        tree: Arc<Tree>,
        revision: Revision,
        path: &Path,
        options: &Options,
    ) -> Result<Self, Error> {
        let from_top = |path: &Path| {
            let path = path.strip_prefix("/").unwrap_or(path);
            Place::new(path, path)
        };
        let absent = |path: &Path| Error::NotAtRevision { path: path.into(), revision: revision.id.clone() };
        let values = Values::read(&options.helm, |path| {
            let file = tree.resolve(&from_top(path))?.ok_or_else(|| absent(path))?;
            tree.read(&file.place).map(Some)
        })?;
        let mut walk = Walk::new(tree, values);
        if !walk.add(&from_top(path))? {
            return Err(absent(path));
        }
        Ok(Self { revision: Some(revision), entries: walk.finish(), options: options.clone() })
    }

    pub fn revision(&self) -> Option<&Revision> {
        self.revision.as_ref()
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The id of each entry, in order; in parallel, since files on disk must be read for it.
    pub fn ids(&self) -> Result<Vec<Option<ContentId>>, Error> {
        in_parallel(&self.entries, Entry::id)
    }

    /// Parses and builds everything, in parallel.
    pub fn read(&self) -> Result<Snapshot, Error> {
        self.read_where(|_| true)
    }

    /// Like [`Listing::read`], for some of the entries.
    pub fn read_where(&self, mut wanted: impl FnMut(&Entry) -> bool) -> Result<Snapshot, Error> {
        let entries: Vec<_> = self.entries.iter().filter(|entry| wanted(entry)).collect();
        let packed = entries.par_iter().zip(self.load(&entries)?);
        let files = packed.map(|(entry, file)| SourceFile::unpacked(entry.path(), file)).collect();
        Ok(Snapshot { revision: self.revision.clone(), files })
    }

    /// The objects of [`Listing::read`], in a tenth of the memory.
    pub fn read_packed(&self) -> Result<Vec<Packed>, Error> {
        Ok(self.load(&Vec::from_iter(&self.entries))?.into_iter().flat_map(|file| file.documents).collect())
    }

    fn load(&self, entries: &[&Entry]) -> Result<Vec<PackedFile>, Error> {
        let load = |entry: &&Entry| {
            let (_, file) = entry.load(&self.options, Network::Allowed)?;
            let usage = file.usage;
            Ok((file, usage))
        };
        Usage::default().read_all(entries, load, |entry, excess| Error::excess(entry.path(), excess))
    }
}

/// Of several errors, always the first in order, so that a broken commit is reported the same way each time.
pub(crate) fn in_parallel<I: Sync, T: Send>(
    inputs: &[I],
    work: impl Fn(&I) -> Result<T, Error> + Sync + Send,
) -> Result<Vec<T>, Error> {
    inputs.par_iter().map(work).collect::<Vec<_>>().into_iter().collect()
}

impl Entry {
    pub(crate) fn new(tree: Arc<Tree>, place: Place, item: Item) -> Self {
        Self { path: place.name().into(), tree, place, item }
    }

    /// A file's name, or the directory of a kustomization or chart.
    pub fn path(&self) -> &Arc<str> {
        &self.path
    }

    /// Entries with the same id hold the same objects. `None` where that cannot be known, as with a remote base.
    pub fn id(&self) -> Result<Option<ContentId>, Error> {
        match &self.item {
            // Reading a pipe would empty it.
            Item::File(Reached::ByName) if !self.tree.is_sealed() && !self.place.real.is_file() => Ok(None),
            Item::File(_) => self.tree.id(&self.place),
            Item::Stdin(bytes) => Ok(ContentId::of(bytes)),
            Item::Kustomization(kustomization) => kustomization.id(&self.tree),
            Item::Chart(chart) => chart.id(&self.tree),
        }
    }

    pub(crate) fn load(&self, options: &Options, network: Network) -> Result<(Content, PackedFile), Error> {
        let (bytes, form) = match &self.item {
            Item::File(Reached::ByName) => (self.tree.read(&self.place)?.into(), Form::Named),
            Item::File(Reached::ByWalking) => (self.tree.read(&self.place)?.into(), Form::Found),
            Item::Stdin(bytes) => (bytes.clone(), Form::Named),
            Item::Kustomization(kustomization) => {
                return Ok(built(kustomization.build(&self.tree, options, network)?));
            }
            Item::Chart(chart) => return Ok(built(chart.render(&self.tree, options)?)),
        };
        let file = form.parse(&self.path, &bytes)?;
        Ok((Content { bytes, form }, file))
    }
}

fn built((bytes, file): (Vec<u8>, PackedFile)) -> (Content, PackedFile) {
    let form = Form::Built(file.documents.iter().map(|document| document.origin.clone()).collect());
    (Content { bytes: bytes.into(), form }, file)
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entry({})", self.path)
    }
}

impl Snapshot {
    pub fn documents(&self) -> impl Iterator<Item = &Document> {
        self.files.iter().flat_map(|file| &file.documents)
    }

    pub fn into_documents(self) -> Vec<Document> {
        self.files.into_iter().flat_map(|file| file.documents).collect()
    }

    pub fn skipped(&self) -> impl Iterator<Item = &Skipped> {
        self.files.iter().flat_map(|file| &file.skipped)
    }
}
