//! The planner's view of a management cluster: read-only, and already in memory.

use std::sync::Arc;

use capx_manifest::{Key, Object, digest};
use serde_json::json;

use super::capi::CORE;
use super::memo::Derived;
use super::schema::Schemas;
use super::{capi, keys};

/// A set of objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Selector {
    All,
    Namespace(String),
    /// The objects that belong to one Cluster.
    Cluster {
        namespace: String,
        name: String,
    },
    /// The Clusters that use one ClusterClass.
    Class {
        namespace: String,
        name: String,
    },
}

impl Selector {
    pub fn cluster(cluster: &Key) -> Self {
        Self::Cluster { namespace: cluster.namespace.clone(), name: cluster.name.clone() }
    }

    pub fn class(class: &Key) -> Self {
        Self::Class { namespace: class.namespace.clone(), name: class.name.clone() }
    }

    /// The one narrow set that an object is in, for indexing.
    pub fn narrowest(object: &Object) -> Option<Self> {
        if object.is(CORE, capi::CLUSTER) {
            return capi::class_of(object, object.namespace()).map(|class| Self::class(&class));
        }
        let name = capi::cluster_name(object).filter(|_| object.group() == CORE)?;
        Some(Self::cluster(&capi::cluster_key(object.namespace(), name)))
    }
}

/// A server-side apply to try as a dry run.
#[derive(Clone, Debug, PartialEq)]
pub struct DryRun {
    pub manifest: Object,
    /// Whether the object exists.
    pub is_update: bool,
    /// Equal for dry runs that must give the same answer.
    pub id: String,
}

impl DryRun {
    /// Leaves out capx's bookkeeping, which no server judges and which changes with the clock.
    pub fn new(manifest: &Object, live: Option<&Object>) -> Self {
        let mut manifest = manifest.clone();
        keys::BOOKKEEPING.iter().for_each(|key| drop(manifest.remove_annotation(key)));
        let basis = live.map(|live| {
            json!([
                live.uid(),
                live.get("metadata.generation"),
                live.get("metadata.labels"),
                live.get("metadata.annotations")
            ])
        });
        Self { id: digest(&json!([manifest, basis])), manifest, is_update: live.is_some() }
    }
}

/// The object as the server would store it, or why it refuses.
pub type Preview = Result<Arc<Object>, String>;

pub trait Observed {
    /// The object in `api_version`, or in the server's preferred one.
    fn get(&self, key: &Key, api_version: Option<&str>) -> Option<Arc<Object>>;

    /// Objects in the preferred version, ordered by namespace and name.
    fn select(&self, group: &str, kind: &str, selector: &Selector) -> Vec<Arc<Object>>;

    /// As [`Observed::select`], without holding all the objects at once.
    fn visit(&self, group: &str, kind: &str, selector: &Selector, visitor: &mut dyn FnMut(&Arc<Object>)) {
        self.select(group, kind, selector).iter().for_each(visitor);
    }

    /// The versions in which a namespaced kind is served; `None` when there is no server to ask.
    fn versions(&self, group: &str, kind: &str) -> Option<Vec<String>>;

    /// The kinds of one API group.
    fn kinds(&self, group: &str) -> Vec<String>;

    /// The result of a dry run, if one was made. Without it the planner predicts the result.
    fn preview(&self, dry_run: &DryRun) -> Option<Preview>;

    /// Whether the objects stand for a base revision: they have no status, and all is taken to be finished.
    fn is_assumed_finished(&self) -> bool {
        false
    }

    /// Whether no server stands behind it, so that it has no dry runs to give.
    #[doc(hidden)]
    fn is_model(&self) -> bool {
        false
    }

    /// Only a view that nobody subscribes through may have one: an answer from it reads nothing.
    #[doc(hidden)]
    fn derived(&self) -> Option<&Derived> {
        None
    }

    /// The CRDs that stand in for a server.
    fn schemas(&self) -> Option<&Schemas> {
        None
    }
}
