//! Whether a unit's source is this repository, and at which revision.
//!
//! A checkout need not know the URL that an engine uses for it, so a source is also its own if the paths are here.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use capx_manifest::{Document, Object};
use capx_source::Checkout;

use crate::unit::from_top;
use crate::{argocd, flux};

/// What `flux bootstrap` calls the repository that it is run on.
pub const BOOTSTRAP_SOURCE: &str = "flux-system";

#[derive(Clone, Copy)]
pub enum Revision<'a> {
    /// Whichever it is, it is taken to be the checkout.
    Branch(&'a str),
    /// A tag or a commit.
    Pinned(&'a str),
    /// A range of versions.
    Floating,
}

/// A source, by its URL or else by its name.
pub struct Source<'a> {
    pub url: Option<&'a str>,
    pub name: &'a str,
    pub revision: Revision<'a>,
}

pub struct Ownership {
    remotes: HashSet<String>,
    /// Whether the engines' URLs can be compared with the remotes'.
    knows_own_url: bool,
    inferred: RefCell<HashSet<String>>,
    pinned: RefCell<HashMap<String, Option<Rc<Checkout>>>>,
}

/// `owner/name`, which is the same over HTTPS and SSH, and on most mirrors.
fn repository_name(url: &str) -> String {
    let url = url.trim().trim_end_matches('/').trim_end_matches(".git").to_lowercase();
    Vec::from_iter(url.rsplit(['/', ':']).take(2)).join("/")
}

impl Ownership {
    pub fn of(checkouts: &[Rc<Checkout>]) -> Self {
        let remotes = checkouts.iter().flat_map(|it| it.remote_urls()).map(|url| repository_name(&url)).collect();
        Self { remotes, knows_own_url: false, inferred: RefCell::default(), pinned: RefCell::default() }
    }

    pub fn learn(&mut self, checkout: &Checkout, documents: &[Document]) {
        for Document { object, .. } in documents {
            let sources = argocd::sources(object);
            let mut urls = sources.iter().filter_map(|source| source["repoURL"].as_str()).chain(object.str("spec.url"));
            self.knows_own_url |= urls.any(|url| self.remotes.contains(&repository_name(url)));
            for (url, path) in sources.iter().filter_map(|it| it["repoURL"].as_str().zip(it["path"].as_str())) {
                self.inferred.borrow_mut().extend(is_here(checkout, &from_top(path)).then(|| repository_name(url)));
            }
        }
    }

    /// Whether a definition that applies the directory that it lies in may mean this repository's.
    pub fn may_own(&self, object: &Object) -> bool {
        match flux::stated_path(object) {
            Some(path) if from_top(path).file_name().is_none() => {
                object.str("spec.sourceRef.name").is_none_or(|name| name == BOOTSTRAP_SOURCE)
            }
            _ => true,
        }
    }

    /// The files that a unit of `source` sees. `has_paths` tells whether what it names is in the checkout.
    pub fn checkout(&self, source: &Source<'_>, has_paths: bool, checkout: &Rc<Checkout>) -> Option<Rc<Checkout>> {
        let name = source.url.map_or_else(|| source.name.to_owned(), repository_name);
        let is_git = source.url.is_some_and(|url| !url.starts_with("oci://"));
        let is_own = match is_git && self.knows_own_url {
            true => self.remotes.contains(&name),
            false => has_paths || source.name == BOOTSTRAP_SOURCE || self.inferred.borrow().contains(&name),
        };
        if !is_own {
            return None;
        }
        self.inferred.borrow_mut().insert(name);
        match source.revision {
            Revision::Branch(_) => Some(checkout.clone()),
            Revision::Pinned(revision) => {
                let open = || checkout.at(revision).ok().map(Rc::new);
                self.pinned.borrow_mut().entry(revision.to_owned()).or_insert_with(open).clone()
            }
            Revision::Floating => None,
        }
    }
}

/// Every repository has a top, so that proves nothing.
pub fn is_here(checkout: &Checkout, path: &Path) -> bool {
    path.file_name().is_some() && checkout.is_directory(path)
}
