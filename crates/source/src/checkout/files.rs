//! The files below a directory of a checkout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Checkout;
use crate::path::{Place, has_manifest_extension};
use crate::tree::{Kind, is_hidden};
use crate::walk::is_litter;
use crate::{Error, limits};

/// Paths from the top of the checkout, in name order.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Files {
    pub paths: Vec<PathBuf>,
    /// Submodules, and symlinks that lead nowhere or out of the repository.
    pub unreadable: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    Skipped,
    /// Engines read hidden directories too.
    Entered,
}

struct Search<'a> {
    checkout: &'a Checkout,
    hidden: Hidden,
    seen: HashSet<PathBuf>,
    found: Files,
}

impl Checkout {
    /// Without those that are excluded, or that Git ignores and does not hold. What symlinks lead to is listed once.
    pub fn files(&self, directory: &Path, hidden: Hidden) -> Result<Files, Error> {
        let mut search = Search { checkout: self, hidden, seen: HashSet::new(), found: Files::default() };
        if let Some(found) = self.tree.resolve(&self.place(directory))?.filter(|it| it.kind == Kind::Directory) {
            search.directory(directory, &found.place, 0)?;
        }
        Ok(search.found)
    }
}

impl Search<'_> {
    fn directory(&mut self, path: &Path, place: &Place, depth: usize) -> Result<(), Error> {
        let checkout = self.checkout;
        if depth > limits::DEPTH || self.seen.len() > limits::ENTRIES {
            return Err(Error::TooManyFiles { path: place.shown().into() });
        }
        if !self.seen.insert(place.real.clone()) {
            return Ok(());
        }
        for (name, kind) in checkout.tree.children(place)? {
            let (path, place) = (path.join(&name), place.join(&name));
            let found = match kind {
                _ if name == ".git" || is_litter(&name) => continue,
                Kind::Symlink => checkout.tree.resolve(&place).ok().flatten().map(|it| (it.place, it.kind)),
                _ => Some((place, kind)),
            };
            let is_directory = found.as_ref().is_none_or(|(_, kind)| *kind != Kind::File);
            let is_skipped = is_directory && self.hidden == Hidden::Skipped && is_hidden(&name);
            if is_skipped
                || checkout.excluded.matches_itself(&path, is_directory)
                || checkout.is_litter(&path, is_directory)
            {
                continue;
            }
            match found {
                Some((place, Kind::Directory)) => self.directory(&path, &place, depth + 1)?,
                Some((place, Kind::File)) => self.found.paths.extend(self.seen.insert(place.real).then_some(path)),
                Some((_, Kind::Special)) => {}
                // Whatever README.md once led to, it held no manifests.
                _ if path.extension().is_some() && !has_manifest_extension(&path) && kind == Kind::Symlink => {}
                _ => self.found.unreadable.push(path),
            }
        }
        Ok(())
    }
}
