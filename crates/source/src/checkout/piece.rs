//! A file, kustomization or chart of a checkout: what it reads is known before it is parsed or built.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use capx_manifest::{Document, PackedFile};
use flate2::read::MultiGzDecoder;

use crate::listing::Item;
use crate::path::Place;
use crate::tree::read_limited;
use crate::{ContentId, Entry, Error, Network, Omission, Options};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    File,
    Kustomization,
    /// A kustomize component, which only patches what includes it.
    Component,
    Chart,
}

pub struct Piece {
    /// From the top of the checkout.
    pub path: PathBuf,
    /// Pieces with the same id hold the same objects, if what is remote has stayed the same.
    pub id: Option<ContentId>,
    /// The files that it reads, from the top of the checkout.
    pub inputs: Vec<PathBuf>,
    pub(super) entry: Entry,
    /// Why it cannot be built, where that is known already.
    pub(super) fault: Option<Arc<Error>>,
    /// The names of the inputs whose objects are to be left out.
    pub(super) excluded: HashSet<String>,
    pub(super) options: Arc<Options>,
    pub(super) text: OnceLock<String>,
}

impl Piece {
    /// As the user would write it.
    pub fn name(&self) -> &Arc<str> {
        self.entry.path()
    }

    pub fn form(&self) -> Form {
        match &self.entry.item {
            Item::Kustomization(it) if it.is_component() => Form::Component,
            Item::Kustomization(_) => Form::Kustomization,
            Item::Chart(_) => Form::Chart,
            Item::File(_) | Item::Stdin(_) => Form::File,
        }
    }

    pub fn omissions(&self) -> &[Omission] {
        match &self.entry.item {
            Item::Kustomization(it) => &it.omissions,
            Item::Chart(it) => &it.omissions,
            Item::File(_) | Item::Stdin(_) => &[],
        }
    }

    /// For a kustomization: as its id, but without the manifests that it lists.
    pub fn settings_id(&self) -> Option<ContentId> {
        let Item::Kustomization(kustomization) = &self.entry.item else { return None };
        kustomization.settings_id(&self.entry.tree).ok()?
    }

    pub fn fault(&self) -> Option<&Arc<Error>> {
        self.fault.as_ref()
    }

    /// All that it reads, run together, with packed charts unpacked. For telling what it may hold without building it.
    pub fn text(&self) -> &str {
        let of_file = |file: &Place| {
            let bytes = self.entry.tree.read(file).ok()?;
            let unpacked = || read_limited(MultiGzDecoder::new(bytes.as_slice()), 0, &file.shown).ok();
            let text = capx_manifest::read_text(&bytes).map(String::from);
            text.or_else(|| Some(String::from_utf8_lossy(&unpacked()?).replace('\0', "\n")))
        };
        self.text.get_or_init(|| match &self.entry.item {
            Item::Stdin(bytes) => capx_manifest::read_text(bytes).unwrap_or_default().into(),
            // Reading a pipe would empty it.
            Item::File(_) if self.id.is_none() => String::new(),
            _ => files(&self.entry).into_iter().filter_map(of_file).collect(),
        })
    }

    /// Shows `look` the [`Piece::text`]. That of a file is neither copied nor kept, as it may be one that is too large.
    pub fn glance<T>(&self, look: impl FnOnce(&str) -> T) -> T {
        let bytes = match &self.entry.item {
            Item::Stdin(bytes) => bytes.clone(),
            Item::File(_) if self.id.is_some() => self.entry.tree.read(&self.entry.place).unwrap_or_default().into(),
            _ => return look(self.text()),
        };
        look(&capx_manifest::read_text(&bytes).unwrap_or_default())
    }

    pub fn load(&self, network: Network) -> Result<PackedFile, Arc<Error>> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        let (_, mut file) = self.entry.load(&self.options, network)?;
        file.documents.retain(|document| !self.excluded.contains(&*document.origin.file));
        Ok(file)
    }

    /// The objects that a kustomization lists, as they are written, from the files whose text `is_wanted`.
    pub fn unbuilt(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Document> {
        let Item::Kustomization(kustomization) = &self.entry.item else { return Vec::new() };
        let read = |file: &Place| {
            let bytes = self.entry.tree.read(file).ok()?;
            capx_manifest::read_text(&bytes).filter(|text| is_wanted(text) && !self.excluded.contains(&file.name()))?;
            Some(capx_manifest::read_lenient(&file.name(), &bytes).ok()?.documents)
        };
        kustomization.resources.iter().filter_map(read).flatten().collect()
    }
}

pub(super) fn files(entry: &Entry) -> Vec<&Place> {
    let mut files = match &entry.item {
        Item::Kustomization(it) => it.files().collect(),
        Item::Chart(it) => it.files().collect(),
        Item::File(_) | Item::Stdin(_) => vec![&entry.place],
    };
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(&file.real));
    files
}
