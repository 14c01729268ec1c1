//! Following a source: each revision is read whole, or not at all.

mod follower;
mod groups;
mod origin;
mod outlines;
mod reader;

use std::sync::Arc;

use capx_manifest::{Object, digest};
use capx_planner::intent::grouping::BundleOptions;
use capx_planner::model::selector::LabelSelector;
use capx_source::{Cache, Revision, Update, display_url};
use serde_json::json;
use tokio::time::Instant;

use crate::args::Args;
pub use follower::Follower;
pub use groups::Groups;
pub use origin::{FluxSource, Origin};
pub use outlines::{Contents, Mark, Outlines};

/// Turns a source's files into what is delivered.
pub trait Compile: Send + 'static {
    type Output: Send + Sync + 'static;

    /// `update` says how `files` differ from the last call that succeeded.
    fn compile(&mut self, files: &Cache, update: Update) -> anyhow::Result<Self::Output>;
}

/// The last good revision, and why no later one could be read.
pub struct Reading<T> {
    pub good: Option<(Revision, Arc<T>)>,
    /// When the last fetch began that found `good` to be the latest. What changed since may be of a newer commit.
    pub as_of: Option<Instant>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub revision: Option<String>,
    pub message: String,
}

impl<T> Default for Reading<T> {
    fn default() -> Self {
        Self { good: None, as_of: None, failure: None }
    }
}

impl<T> Clone for Reading<T> {
    fn clone(&self) -> Self {
        Self { good: self.good.clone(), as_of: self.as_of, failure: self.failure.clone() }
    }
}

/// Which of a source's objects capx takes, and in whose name.
#[derive(Clone, Default)]
pub struct Scope {
    pub source: String,
    /// Stands for the repository and the ref, which sidecars of one source need not share.
    pub origin: String,
    /// For objects that state none.
    pub default_namespace: Option<String>,
    pub only_namespace: Option<String>,
    pub take_over: bool,
    pub selector: Option<LabelSelector>,
}

impl Scope {
    pub fn of(args: &Args, location: &str) -> Self {
        Self {
            source: args.source_name(location),
            origin: digest(&json!([display_url(location), args.reference]))[..16].to_owned(),
            default_namespace: args.stated_namespace().map(str::to_owned),
            only_namespace: args.namespace.clone(),
            take_over: args.take_over,
            selector: args.selector.clone(),
        }
    }

    pub fn namespace(&self) -> &str {
        self.default_namespace.as_deref().unwrap_or("default")
    }

    pub fn with_options<T>(&self, work: impl FnOnce(BundleOptions<'_>) -> T) -> T {
        let selects = |object: &Object| self.selector.as_ref().is_none_or(|selector| selector.matches(object));
        work(BundleOptions {
            source: &self.source,
            namespace: Some(self.namespace()),
            take_over: self.take_over,
            revision: None,
            selector: Some(&selects),
        })
    }
}
