//! Argo CD's units, as its repo server builds them.

mod application;
mod application_set;
mod generators;
mod helm;

use std::rc::Rc;

use capx_manifest::Object;
use capx_source::Checkout;
use globset::{GlobBuilder, GlobMatcher};
use serde_json::Value;

use crate::ownership::{Revision, Source};
use crate::side::Side;
use crate::unit::{Definition, text};
pub use application::application;
pub use application_set::application_set;

pub const GROUP: &str = "argoproj.io";
pub const APPLICATION: &str = "Application";
pub const SET: &str = "ApplicationSet";

pub fn is_unit(object: &Object) -> bool {
    object.is(GROUP, APPLICATION) || object.is(GROUP, SET)
}

pub fn sources(object: &Object) -> Vec<&Value> {
    match object.items("spec.sources") {
        _ if !object.is(GROUP, APPLICATION) => Vec::new(),
        [] => Vec::from_iter(object.get("spec.source").or(object.get("spec.sourceHydrator.drySource"))),
        several => several.iter().collect(),
    }
}

/// Argo CD has one field for a branch, a tag, a commit and a range of versions.
fn revision<'a>(checkout: &Checkout, stated: &'a Value) -> Revision<'a> {
    match text(stated).unwrap_or("HEAD") {
        range if range.contains(['*', '>', '<', '~', '^']) => Revision::Floating,
        id if id.len() >= 7 && id.bytes().all(|it| it.is_ascii_hexdigit()) => Revision::Pinned(id),
        version if version.trim_start_matches('v').split('.').filter(|it| it.parse::<u32>().is_ok()).count() > 1 => {
            Revision::Pinned(version)
        }
        tag if tag != "HEAD" && checkout.has_tag(tag) => Revision::Pinned(tag),
        branch => Revision::Branch(branch),
    }
}

/// The files at a URL and revision, if those are this repository's.
fn checkout_of(
    side: &Side<'_>,
    definition: &Definition,
    url: &Value,
    stated: &Value,
    has_paths: bool,
) -> Option<Rc<Checkout>> {
    let source =
        Source { url: Some(text(url).unwrap_or_default()), name: "", revision: revision(&definition.checkout, stated) };
    side.ownership.checkout(&source, has_paths, &definition.checkout)
}

/// With `is_greedy`, a `*` also matches a `/`.
fn glob(pattern: &str, is_greedy: bool) -> Option<GlobMatcher> {
    let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
    Some(GlobBuilder::new(pattern).literal_separator(!is_greedy).build().ok()?.compile_matcher())
}
