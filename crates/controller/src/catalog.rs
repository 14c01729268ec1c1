//! Which kinds the API server serves, and where.

use std::collections::BTreeMap;

use capx_manifest::Object;
use kube::Client;
use kube::core::{ApiResource, Version};
use kube::discovery::{Discovery, Scope};

use crate::error::{Error, causes};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Resource {
    pub fn new(api_version: &str, kind: &str, plural: &str, namespaced: bool) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into(), plural: plural.into(), namespaced }
    }

    pub fn rollouts() -> Self {
        Self::new(
            capx_planner::model::rollout::API_VERSION,
            capx_planner::model::rollout::KIND,
            "clusterrollouts",
            true,
        )
    }

    pub fn definitions() -> Self {
        Self::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", false)
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// The URL of the collection; `None` is every namespace.
    pub fn path(&self, namespace: Option<&str>) -> String {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let scope = namespace
            .filter(|_| self.namespaced)
            .map(|name| format!("namespaces/{}/", segment(name)))
            .unwrap_or_default();
        format!("/{root}/{}/{scope}{}", self.api_version(), self.plural)
    }

    pub fn to_kube(&self) -> ApiResource {
        let (group, version, kind, plural) =
            (self.group.clone(), self.version.clone(), self.kind.clone(), self.plural.clone());
        ApiResource { api_version: self.api_version(), group, version, kind, plural }
    }
}

/// Names come from files, and must not change which URL is asked for.
pub(crate) fn segment(name: &str) -> String {
    const KEPT: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let set = if name.trim_matches('.').is_empty() { percent_encoding::NON_ALPHANUMERIC } else { KEPT };
    percent_encoding::utf8_percent_encode(name, set).to_string()
}

/// By group and kind, the newest version first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalog(BTreeMap<String, BTreeMap<String, Vec<Resource>>>);

impl Catalog {
    pub(crate) async fn discover(client: &Client) -> Result<Self, Error> {
        let discovery = match Discovery::new(client.clone()).run_aggregated().await {
            Ok(found) if found.groups().next().is_some() => Ok(found),
            Ok(_) | Err(kube::Error::Api(_) | kube::Error::SerdeError(_)) => Discovery::new(client.clone()).run().await,
            Err(error) => Err(error),
        };
        let discovery = discovery
            .map_err(|error| Error::Unavailable { doing: "reach the API server".into(), cause: causes(&error) })?;
        let mut catalog = Self::default();
        for group in discovery.groups() {
            for (found, abilities) in group.versions().flat_map(|version| group.versioned_resources(version)) {
                catalog.add(Resource::new(
                    &found.api_version,
                    &found.kind,
                    &found.plural,
                    abilities.scope == Scope::Namespaced,
                ));
            }
        }
        Ok(catalog)
    }

    pub(crate) fn add(&mut self, resource: Resource) {
        let versions = self.0.entry(resource.group.clone()).or_default().entry(resource.kind.clone()).or_default();
        if !versions.contains(&resource) {
            versions.push(resource);
            versions.sort_by_cached_key(|resource| std::cmp::Reverse(Version::parse(&resource.version).priority()));
        }
    }

    pub fn versions(&self, group: &str, kind: &str) -> &[Resource] {
        self.0.get(group).and_then(|kinds| kinds.get(kind)).map_or(&[], Vec::as_slice)
    }

    /// The resource in `api_version`, or in the newest one.
    pub fn find(&self, group: &str, kind: &str, api_version: Option<&str>) -> Option<&Resource> {
        let version = api_version.and_then(|it| it.rsplit('/').next());
        self.versions(group, kind).iter().find(|resource| version.is_none_or(|version| resource.version == version))
    }

    pub fn of(&self, object: &Object) -> Result<&Resource, Error> {
        let missing = || Error::NotServed { api_version: object.api_version().into(), kind: object.kind().into() };
        self.find(object.group(), object.kind(), Some(object.api_version())).ok_or_else(missing)
    }

    pub fn kinds(&self, group: &str) -> impl Iterator<Item = &String> {
        self.0.get(group).into_iter().flat_map(BTreeMap::keys)
    }
}
