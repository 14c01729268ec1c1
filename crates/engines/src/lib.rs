//! What Flux and Argo CD would apply from a repository, for commands that only look.
//!
//! A *piece* is a file, a kustomization or a chart. A *unit* is what one Kustomization, HelmRelease or Application
//! applies, and a *part* is one piece as one unit applies it. A piece that no unit applies is *loose*. Parts are told
//! apart by the ids of their files, so that only those are built that a commit touches or that these depend on.

mod argocd;
mod comparison;
mod destinations;
mod discovery;
mod failures;
mod flux;
mod left_out;
mod lookup;
mod needs;
mod opaque;
mod ownership;
mod part;
mod scent;
mod seeds;
mod side;
mod store;
mod unit;
mod unseen;
mod values;

use std::sync::Arc;

pub use comparison::{Reading, Repository, compare, read};
pub use destinations::Destination;
pub use values::Values;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Source(#[from] capx_source::Error),
    /// Of a piece that the user named, or that holds what machines are made from.
    #[error(transparent)]
    Piece(#[from] Arc<capx_source::Error>),
    #[error("{place}: {field} {cause}")]
    Value { place: String, field: String, cause: &'static str },
}
