//! One object on its way into or out of the cache, and what a plan that read it depends on.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use capx_manifest::Object;
use capx_planner::model::observed::Selector;
use capx_planner::observe::trim::trim;
use kube::core::{ApiResource, DynamicResourceScope, ObjectMeta};
use serde::{Deserialize, Deserializer};

use crate::Resource;

#[derive(Clone, Debug)]
pub struct Entry {
    pub namespace: Box<str>,
    pub name: Box<str>,
    /// The resourceVersion, which orders the states of one object; 0 where it is no number.
    pub version: u64,
    pub set: Option<Selector>,
    pub json: String,
}

impl Entry {
    pub fn of(object: Object) -> Self {
        let object = trim(object);
        Self {
            namespace: object.namespace().into(),
            name: object.name().into(),
            version: object.resource_version().and_then(|version| version.parse().ok()).unwrap_or(0),
            set: Selector::narrowest(&object),
            json: object.0.to_string(),
        }
    }

    pub fn parse(&self) -> Object {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    /// Every read whose answer this object is part of.
    pub fn interests(&self, resource: &Resource) -> impl Iterator<Item = Interest> {
        let (group, kind) = (&resource.group, &resource.kind);
        let sets = [Some(Selector::All), Some(Selector::Namespace(self.namespace.to_string())), self.set.clone()];
        let own = Interest::object(group, kind, &self.namespace, &self.name);
        sets.into_iter().flatten().map(|set| Interest::set(group, kind, &set)).chain([own])
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Object::deserialize(deserializer).map(Self::of)
    }
}

/// A read, hashed. A collision only wakes a rollout for nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interest(u64);

impl Interest {
    fn of(parts: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        parts.hash(&mut hasher);
        Self(hasher.finish())
    }

    pub fn object(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self::of((group, kind, namespace, name))
    }

    pub fn set(group: &str, kind: &str, selector: &Selector) -> Self {
        Self::of((group, kind, selector))
    }
}

/// An [`Entry`] as kube's watcher needs it. Each object is trimmed as it is decoded.
#[derive(Clone, Debug)]
pub struct Watched {
    meta: ObjectMeta,
    pub entry: Entry,
}

impl<'de> Deserialize<'de> for Watched {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = Object::deserialize(deserializer)?;
        let meta =
            ObjectMeta { resource_version: object.resource_version().map(str::to_owned), ..ObjectMeta::default() };
        Ok(Self { meta, entry: Entry::of(object) })
    }
}

impl kube::Resource for Watched {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
