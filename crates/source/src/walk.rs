//! Finds what there is to read under the paths that the user names.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::build::{CHART_FILE, Chart, KUSTOMIZATION_FILES, Kustomization, Values};
use crate::listing::{Entry, Item};
use crate::path::{Place, has_manifest_extension};
use crate::tree::{Kind, Tree, is_hidden};
use crate::{Error, limits};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reached {
    ByName,
    ByWalking,
}

/// A walk of one tree. What several paths or symlinks lead to is listed once.
pub(crate) struct Walk {
    tree: Arc<Tree>,
    values: Arc<Values>,
    /// Real paths, which have one spelling. As strings they hash many times faster.
    seen: HashSet<OsString>,
    named: HashSet<OsString>,
    found: Vec<(Place, Item)>,
}

impl Walk {
    pub fn new(tree: Arc<Tree>, values: Arc<Values>) -> Self {
        Self { tree, values, seen: HashSet::new(), named: HashSet::new(), found: Vec::new() }
    }

    /// Returns whether `place` exists.
    pub fn add(&mut self, place: &Place) -> Result<bool, Error> {
        let Some(resolved) = self.tree.resolve(place)? else { return Ok(false) };
        let names_kustomization = place.real.file_name().is_some_and(is_kustomization_file);
        if let (Kind::File, true, Some(shown), Some(real)) =
            (resolved.kind, names_kustomization, place.shown.parent(), place.real.parent())
        {
            return self.add(&Place::new(shown, &Path::new(".").join(real)));
        }
        self.named.insert(resolved.place.real.clone().into());
        match resolved.kind {
            Kind::Directory => self.directory(resolved.place, 0)?,
            _ => self.file(resolved.place),
        }
        Ok(true)
    }

    fn file(&mut self, place: Place) {
        if self.seen.insert(place.real.clone().into()) {
            self.found.push((place, Item::File(Reached::ByWalking)));
        }
    }

    fn directory(&mut self, place: Place, depth: usize) -> Result<(), Error> {
        if depth > limits::DEPTH || self.seen.len() > limits::ENTRIES {
            return Err(Error::TooManyFiles { path: place.shown().into() });
        }
        if !self.seen.insert(place.real.clone().into()) {
            return Ok(());
        }
        let children = self.tree.children(&place)?;
        if children.iter().any(|(name, _)| is_kustomization_file(name)) {
            let kustomization = Kustomization::find(&self.tree, &place)?;
            self.found.push((place, Item::Kustomization(Box::new(kustomization))));
        } else if children.iter().any(|(name, _)| name == CHART_FILE) {
            let chart = Chart::find(&self.tree, &place, self.values.clone())?;
            self.found.extend(chart.map(|chart| (place, Item::Chart(Box::new(chart)))));
        } else {
            self.seen.reserve(children.len());
            children.into_iter().try_for_each(|(name, kind)| self.child(&place, name, kind, depth + 1))?;
        }
        Ok(())
    }

    fn child(&mut self, parent: &Place, name: OsString, kind: Kind, depth: usize) -> Result<(), Error> {
        let is_manifest = has_manifest_extension(name.as_ref()) && !is_litter(&name);
        if is_hidden(&name) && !is_manifest {
            return Ok(());
        }
        let place = parent.join(&name);
        let (place, kind) = match kind {
            Kind::Symlink => match self.tree.resolve(&place) {
                Ok(Some(resolved)) => (resolved.place, resolved.kind),
                // Whatever README.md once led to, it held no manifests.
                Ok(None) | Err(Error::Escapes { .. }) if !is_manifest && place.real.extension().is_some() => {
                    return Ok(());
                }
                Ok(None) => return Err(Error::BrokenLink { path: place.shown }),
                Err(error) => return Err(error),
            },
            _ => (place, kind),
        };
        match kind {
            Kind::Submodule => return Err(Error::Submodule { path: place.shown }),
            Kind::Directory if !is_hidden(&name) => self.directory(place, depth)?,
            Kind::File if is_manifest => self.file(place),
            _ => {}
        }
        Ok(())
    }

    /// Leaves out what a kustomization brings in, unless the user named it.
    pub fn finish(self) -> Vec<Entry> {
        let mut included = HashSet::new();
        for (place, item) in &self.found {
            // Members of a cycle would all drop out unnoticed, so they are left for kustomize to refuse.
            if let Item::Kustomization(kustomization) = item
                && !kustomization.includes().any(|real| real == place.real)
            {
                included.extend(kustomization.includes().map(PathBuf::from));
            }
            if let Item::Chart(chart) = item {
                included.extend(chart.includes().map(PathBuf::from));
            }
        }
        let entry = |(place, item): (Place, Item)| {
            let item = match (item, self.named.contains(place.real.as_os_str())) {
                (Item::File(_), true) => Item::File(Reached::ByName),
                (item, true) => item,
                (Item::Kustomization(kustomization), _) if kustomization.is_component() => return None,
                _ if included.contains(&place.real) => return None,
                (item, _) => item,
            };
            Some(Entry::new(self.tree.clone(), place, item))
        };
        self.found.into_iter().filter_map(entry).collect()
    }
}

fn is_kustomization_file(name: &OsStr) -> bool {
    KUSTOMIZATION_FILES.iter().any(|known| name == *known)
}

/// macOS's resource forks and Emacs's locks borrow the name of the file beside them.
pub(crate) fn is_litter(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'.', b'_' | b'#', ..])
}
