//! What one Kustomization, HelmRelease or Application applies.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use capx_manifest::Document;
use capx_manifest::PackedFile;
use capx_source::{Checkout, Piece, clean_path};
use serde_json::Value;

use crate::Values;
use crate::opaque::Opaque;

/// Where objects are applied. Two that differ may still be one cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target {
    /// The piece from which the unit was reached: one Flux or Argo CD.
    pub installation: PathBuf,
    /// Empty for the engine's own.
    pub cluster: String,
}

/// An object that defines a unit, with where it was found.
#[derive(Clone)]
pub struct Definition {
    pub document: Document,
    /// The objects that came with it.
    pub beside: Arc<PackedFile>,
    pub target: Target,
    pub checkout: Rc<Checkout>,
}

#[derive(Default)]
pub struct Content {
    pub pieces: Vec<Piece>,
    /// The cluster that it applies to, where that is not the one that it runs in.
    pub cluster: Option<String>,
    /// For objects that state none.
    pub namespace: Option<String>,
    /// The labels and annotations that every object gets.
    pub metadata: Value,
    pub post_build: Value,
    /// A directory in which what is not among the pieces is meant to be left out.
    pub claims: Option<PathBuf>,
    /// Values files and the like.
    pub reads: Vec<PathBuf>,
    /// Helm values, in which other objects may be named.
    pub values: String,
    pub opaque: Vec<Opaque>,
    /// The version and the files of a chart that Flux packs again only for a new version.
    pub packed_chart: Option<(String, String)>,
}

pub struct Unit {
    pub definition: Definition,
    pub target: Target,
    /// Without its pieces, which have become parts.
    pub content: Content,
    pub variables: OnceCell<Values>,
    /// A unit may apply the very ConfigMap that its variables come from.
    pub is_resolving: Cell<bool>,
}

/// A path as an engine's object states it.
pub fn from_top(path: &str) -> PathBuf {
    clean_path(Path::new(path.trim().trim_start_matches('/')))
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
