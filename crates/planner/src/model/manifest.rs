//! From an object in Git to one that can be applied.

use capx_manifest::Object;

use super::value::meaning;
use super::{keys, protect};

const SERVER_FIELDS: [&str; 9] = [
    "status",
    "metadata.uid",
    "metadata.resourceVersion",
    "metadata.generation",
    "metadata.creationTimestamp",
    "metadata.deletionTimestamp",
    "metadata.managedFields",
    "metadata.ownerReferences",
    "metadata.selfLink",
];

/// An object from Git as it can be applied: without what a server or an engine once wrote into it.
pub fn prepare(stated: &Object, namespace: &str) -> Object {
    let mut manifest = stated.clone();
    SERVER_FIELDS.iter().for_each(|path| drop(manifest.remove(path)));
    let exported = ["kubectl.kubernetes.io/last-applied-configuration", "cluster.x-k8s.io/conversion-data"];
    keys::BOOKKEEPING.iter().chain(&exported).for_each(|key| drop(manifest.remove_annotation(key)));
    protect::strip_tracking(&mut manifest);
    meaning::drop_nulls(&mut manifest.0);
    manifest.set("metadata.namespace", namespace);
    manifest
}
