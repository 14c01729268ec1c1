//! A ClusterRollout: a Cluster or a ClusterClass, with what belongs to it, as the user wrote them.

use std::fmt;

use capx_manifest::{Key, Object, digest};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::capi::CORE;
use super::kinds::Kinds;
use super::machine_group::Role;
use super::observed::Observed;
use super::seal::Provenance;
use super::topology::Topology;
use super::version::Minor;
use super::{capi, copies, keys};

pub const GROUP: &str = "capx.dev";
pub const API_VERSION: &str = "capx.dev/v1alpha1";
pub const KIND: &str = "ClusterRollout";
pub const CLASS_SUFFIX: &str = ".class";
/// The prefix of the sources that `kubectl capx apply` names: `apply:` and a hash of the paths that it read.
pub const APPLY_SOURCE: &str = "apply:";
/// Standard input is never known to be the whole of anything, so it deletes nothing.
pub const STDIN_SOURCE: &str = "apply:stdin";
/// etcd stores 1.5 MiB by default; the rest is for status and field ownership.
pub const MAX_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RolloutSpec {
    /// Where the objects come from. A cluster has one source.
    pub source: String,
    /// Whether this source may take a cluster from another.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub take_over: bool,
    /// The hash of the ClusterClass as committed: on the class's rollout, and on those of its Clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class_hash: Option<String>,
    /// This rollout's own wave and the nearest earlier ones, as committed together.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waves: Vec<WaveStamp>,
    pub objects: Vec<Object>,
}

/// Identifies the content of one wave, so that later waves can tell when an engine has applied all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WaveStamp {
    pub wave: i64,
    pub clusters: usize,
    pub hash: String,
}

impl WaveStamp {
    /// A rollout carries the stamps of this many waves at most. Those of still earlier waves are on their clusters.
    pub(crate) const MOST_CARRIED: usize = 16;

    /// Stands for a wave of which some ClusterRollout could not be written. Nothing ever matches it.
    pub fn unwritten(wave: i64) -> Self {
        Self { wave, clusters: 1, hash: String::new() }
    }

    pub(crate) fn is_unwritten(&self) -> bool {
        self.hash.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Rollout {
    /// Empty where the manifests state none, and the engine decides.
    pub namespace: String,
    pub name: String,
    pub spec: RolloutSpec,
    pub revision: Option<String>,
    pub suspended: Option<String>,
    pub resumed: Option<String>,
    /// The Cluster that this rollout has managed, or its ClusterClass since a pause: all that it remembers.
    pub cluster_uid: Option<String>,
    /// What else in the source could be one of its pools. While one could, that pool is not deleted.
    pub suspects: Vec<Suspect>,
    pub provenance: Provenance,
    /// The later commits that the cluster goes on to, one for each minor.
    pub upgrade_path: Vec<Stop>,
}

/// One commit on a cluster's way through several minors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stop {
    pub version: String,
    /// `None` for files that are not committed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.version)?;
        self.revision.iter().try_for_each(|id| write!(f, " ({})", id.get(..7).unwrap_or(id)))
    }
}

/// An object or a file that may be a pool or a health check with a slip in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Suspect {
    /// The name of what it may be. `None` may be anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Whether it is so surely this Cluster's pool that it may also be another one under a new name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub renames: bool,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub file: String,
    #[serde(default)]
    pub line: usize,
    pub slip: String,
    pub fix: String,
}

impl Suspect {
    /// A file that held objects of the cluster, and now holds something that is no manifest.
    pub fn overwritten(file: &str) -> Self {
        let slip = "this file held manifests, and now holds something else".to_owned();
        let fix = "Restore the file. To remove what it held, delete the file.".to_owned();
        Self { name: None, renames: false, file: file.to_owned(), line: 1, slip, fix }
    }

    fn unreadable() -> Self {
        let (slip, fix) = (format!("{} cannot be read", keys::SUSPECTS), "Run `kubectl capx check`.".to_owned());
        Self { name: None, renames: false, file: String::new(), line: 0, slip, fix }
    }
}

/// The key of the rollout that holds a Cluster or a ClusterClass.
pub fn key_for(subject: &Key) -> Key {
    let suffix = if subject.kind == capi::CLASS { CLASS_SUFFIX } else { "" };
    Key::new(GROUP, KIND, &subject.namespace, &format!("{}{suffix}", subject.name))
}

/// The key of the rollout that holds a ClusterClass as an earlier commit had it, for the clusters that stop there.
pub fn key_for_earlier(class: &Key, hash: &str) -> Key {
    key_for(&class.named(&copies::copy_name(capi::CLASS, &class.name, hash)))
}

/// The stored rollout that has a class with this hash, or else the class's own.
pub(crate) fn of_class(class: &Key, hash: &str, observed: &dyn Observed) -> Option<Rollout> {
    let stored = |key: Key| Rollout::from_object(&*observed.get(&key, None)?).ok();
    match stored(key_for(class)) {
        Some(own) if own.spec.class_hash.as_deref() == Some(hash) => Some(own),
        own => stored(key_for_earlier(class, hash)).or(own),
    }
}

pub(crate) fn wave_of(cluster: &Object) -> i64 {
    cluster.annotation(keys::WAVE).and_then(|wave| wave.trim().parse().ok()).unwrap_or(0)
}

pub fn is_subject(key: &Key) -> bool {
    key.group == CORE && (key.kind == capi::CLUSTER || key.kind == capi::CLASS)
}

/// Whether two sources count as one owner. Every `kubectl capx apply` does, whichever paths it read.
pub fn same_owner(left: &str, right: &str) -> bool {
    left == right || (left.starts_with(APPLY_SOURCE) && right.starts_with(APPLY_SOURCE))
}

/// The directory that a source reads, from its name: a sidecar's is `URL//PATH`. Empty is the top, or not known.
pub fn source_path(source: &str) -> &str {
    let after_scheme = source.split_once("://").map_or(source, |(_, rest)| rest);
    after_scheme.split_once("//").map_or("", |(_, path)| path)
}

impl Rollout {
    pub fn from_object(object: &Object) -> Result<Self, serde_json::Error> {
        let annotation = |key| object.annotation(key).map(str::to_owned);
        Ok(Self {
            namespace: object.namespace().to_owned(),
            name: object.name().to_owned(),
            spec: RolloutSpec::deserialize(&object.0["spec"])?,
            revision: annotation(keys::REVISION),
            suspended: annotation(keys::SUSPENDED),
            resumed: annotation(keys::RESUMED),
            cluster_uid: object.str("status.clusterUID").map(str::to_owned).or(annotation(keys::EXISTED)),
            suspects: annotation(keys::SUSPECTS)
                .map(|list| serde_json::from_str(&list).unwrap_or_else(|_| vec![Suspect::unreadable()]))
                .unwrap_or_default(),
            provenance: Provenance::of(object),
            upgrade_path: annotation(keys::UPGRADE_PATH)
                .and_then(|it| serde_json::from_str(&it).ok())
                .unwrap_or_default(),
        })
    }

    /// The manifest that a source applies. It leaves out what `suspend`, `resume` and the controller write.
    pub fn to_object(&self) -> Object {
        let mut object = Object(
            json!({"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": self.name}, "spec": self.spec}),
        );
        if !self.namespace.is_empty() {
            object.set("metadata.namespace", self.namespace.as_str());
        }
        if let Some(revision) = &self.revision {
            object.set_annotation(keys::REVISION, revision);
        }
        if !self.suspects.is_empty() {
            object.set_annotation(keys::SUSPECTS, json!(self.suspects).to_string());
        }
        if !self.upgrade_path.is_empty() {
            object.set_annotation(keys::UPGRADE_PATH, json!(self.upgrade_path).to_string());
        }
        object
    }

    /// A live object as its own manifest, for commands that work on one without a ClusterRollout.
    pub fn standing_for(cluster: &Object) -> Self {
        let source = cluster.annotation(keys::SOURCE).unwrap_or_default().to_owned();
        let spec = RolloutSpec { source, objects: vec![cluster.clone()], ..RolloutSpec::default() };
        Self { namespace: cluster.namespace().to_owned(), name: cluster.name().to_owned(), spec, ..Self::default() }
    }

    /// The name under which its objects record their source.
    pub fn source(&self) -> &str {
        if self.spec.source.is_empty() { KIND } else { &self.spec.source }
    }

    /// What in the source may be the pool or health check of this name.
    pub(crate) fn suspect_of(&self, name: &str) -> Option<&Suspect> {
        let named = self.suspects.iter().find(|suspect| suspect.name.as_ref().is_none_or(|own| own == name));
        named.or_else(|| self.suspects.iter().find(|suspect| suspect.renames))
    }

    pub fn is_of_cluster(&self) -> bool {
        self.subject().is_some_and(|subject| subject.kind() == capi::CLUSTER)
    }

    pub fn key(&self) -> Key {
        Key::new(GROUP, KIND, &self.namespace, &self.name)
    }

    /// The Cluster or ClusterClass.
    pub fn subject(&self) -> Option<&Object> {
        self.spec.objects.iter().find(|object| object.is(CORE, capi::CLUSTER) || object.is(CORE, capi::CLASS))
    }

    /// The key of a held object, which lives in the rollout's namespace.
    pub fn key_of(&self, object: &Object) -> Key {
        Key::new(object.group(), object.kind(), &self.namespace, object.name())
    }

    /// Whether it holds a ClusterClass only so that its copy is made.
    pub(crate) fn is_of_earlier_class(&self) -> bool {
        let class = self.subject().filter(|subject| subject.kind() == capi::CLASS).zip(self.spec.class_hash.as_ref());
        class.is_some_and(|(class, hash)| key_for_earlier(&self.key_of(class), hash) == self.key())
    }

    /// The version that its control plane is to run, with the commit that says so.
    pub fn stop(&self) -> Option<Stop> {
        let cluster = self.subject().filter(|subject| subject.kind() == capi::CLUSTER)?;
        let plane = self.spec.objects.iter().find(|object| Role::of(object) == Some(Role::ControlPlane));
        let own = plane.and_then(|it| it.str(Kinds::built_in().of(it).version_path(it, Role::ControlPlane)));
        let version = Topology(cluster).version().or(own).or(cluster.annotation(keys::VERSION))?;
        Some(Stop { version: version.to_owned(), revision: self.revision.clone() })
    }

    pub fn minor(&self) -> Option<Minor> {
        Minor::of(&self.stop()?.version)
    }

    pub fn wave(&self) -> i64 {
        self.subject().map_or(0, wave_of)
    }

    /// Names this content, so that a `resume` agrees to what it showed and to no later commit.
    pub fn token(&self) -> String {
        digest(&json!([self.spec.objects, self.spec.class_hash]))[..16].to_owned()
    }
}
