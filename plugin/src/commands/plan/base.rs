//! `--base`: the manifests as they were.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use capx_manifest::{Document, SkipReason};
use capx_source::{ContentId, Listing, Options, Snapshot};

use crate::error::{Error, Result};
use crate::input::Input;

pub enum Base {
    Revision(String),
    /// Holds what all the paths of `-f` hold together.
    Path(PathBuf),
}

/// Both sides of a comparison. A file that is the same on both is parsed once.
pub struct Sides {
    head: Snapshot,
    only_in_base: Snapshot,
    /// Positions among the files of `head`.
    shared: Vec<usize>,
}

impl Base {
    pub fn named(name: &str, input: &Input) -> Result<Self> {
        if !Path::new(name).exists() {
            return Ok(Self::Revision(name.to_owned()));
        }
        if Listing::at_revision(&input.paths, name, &Options::default()).is_ok() {
            return Err(Error::new(format!("--base {name} is both a path and a Git revision"))
                .hint(format!("write ./{name} for the path, or {name}~0 for the revision")));
        }
        Ok(Self::Path(name.into()))
    }

    pub fn read(&self, input: &Input, namespace: &str) -> Result<Sides> {
        let (head, options) = (input.list(Some(namespace))?, input.options(Some(namespace)));
        let base = match self {
            Self::Path(path) => Listing::of_paths(&[path], &options)?,
            Self::Revision(revision) => Listing::at_revision(&input.paths, revision, &options)
                .map_err(|error| Error::new(format!("--base {revision} is no directory, and {error}")))?,
        };
        let in_base = |error| Error::new(format!("in the base: {error}"));
        let positions: HashMap<ContentId, usize> =
            head.ids()?.into_iter().enumerate().filter_map(|(index, id)| Some((id?, index))).collect();
        let (mut ids, mut shared) = (base.ids().map_err(in_base)?.into_iter(), Vec::new());
        let head = head.read()?;
        let only_in_base = base.read_where(|_| {
            let position = ids.next().flatten().and_then(|id| positions.get(&id));
            shared.extend(position);
            position.is_none()
        });
        Ok(Sides { head, only_in_base: only_in_base.map_err(in_base)?, shared })
    }

    /// What a file beside the manifests held in the base; `None` where the base knows nothing of it.
    pub fn counterpart(&self, file: &Path, input: &Input) -> Result<Option<Vec<Document>>> {
        let listing = match self {
            Self::Revision(revision) => match Listing::at_revision(&[file], revision, &Options::default()) {
                Err(capx_source::Error::NotInRepository { .. } | capx_source::Error::UnknownRevision { .. }) => None,
                other => Some(other?),
            },
            Self::Path(base) => {
                let old = moved(file, base, input);
                old.map(|old| Listing::of_paths(&[old], &Options::default())).transpose()?
            }
        };
        let documents = listing.map(|listing| listing.read()).transpose()?.map(Snapshot::into_documents);
        Ok(documents.filter(|documents| !documents.is_empty()))
    }
}

impl Sides {
    pub fn head(&self) -> Vec<&Document> {
        self.head.documents().collect()
    }

    /// The files of the head that hold something other than manifests, each by its name in the base.
    pub fn foreign_files(&self, base: &Base, input: &Input) -> BTreeMap<String, &str> {
        let skipped = self.head.files.iter().flat_map(|file| &file.skipped);
        let foreign = skipped.filter(|it| it.reason == SkipReason::NotAManifest).map(|it| &*it.origin.file);
        let old_files = || self.only_in_base.documents().map(|document| &*document.origin.file);
        let in_base = |file: &str| {
            let Base::Path(root) = base else { return Some(file.to_owned()) };
            let old = absolute(&moved(Path::new(file), root, input)?);
            old_files().find(|it| absolute(Path::new(it)) == old).map(str::to_owned)
        };
        foreign.filter_map(|file| Some((in_base(file)?, file))).collect()
    }

    pub fn base(&self) -> Vec<&Document> {
        let shared = self.shared.iter().filter_map(|index| self.head.files.get(*index));
        shared.flat_map(|file| &file.documents).chain(self.only_in_base.documents()).collect()
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_default()
}

/// Where the directory `base` has a file of the head.
fn moved(file: &Path, base: &Path, input: &Input) -> Option<PathBuf> {
    let below = |root: &PathBuf| Some(base.join(absolute(file).strip_prefix(absolute(root)).ok()?));
    input.paths.iter().filter_map(below).find(|old| old.exists())
}
