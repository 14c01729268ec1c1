//! Manifests from directories, Git, kustomize, Helm and Flux artifacts. Every call blocks.
//!
//! Each source gives a [`Listing`]: the files, kustomizations and charts to read, with ids for their content.
//! Read it whole or in part, or hand it to a [`Cache`], which reads only what changed.
//! A [`Checkout`] is for commands that only look at a repository, and so may pass over what they cannot read.

mod artifact;
mod build;
mod cache;
mod checkout;
mod content;
mod error;
mod history;
pub mod limits;
mod listing;
mod local;
mod options;
mod path;
mod proxy;
mod redact;
mod remote;
mod tree;
mod walk;

pub use artifact::{Archive, Artifact, ArtifactError};
pub use build::{CHART_FILE, KUSTOMIZATION_FILES};
pub use build::{Network, Omission, Release};
pub use cache::{Cache, Update};
pub use checkout::{Checkout, Files, Form, Hidden, Ignore, Piece, Top};
pub use content::{ContentId, SourceFile};
pub use error::Error;
pub use history::{Ancestor, ancestors_of_head};
pub use listing::{Entry, Listing, Revision, Snapshot};
pub use local::path_in_repository;
pub use options::{HelmOptions, Options};
pub use path::clean as clean_path;
pub use proxy::http_proxy;
pub use redact::display_url;
pub use remote::{FetchError, Remote, RemoteConfig};
pub use tree::work_tree;
