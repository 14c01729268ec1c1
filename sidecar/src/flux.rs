//! Flux's source objects: naming one, and watching it.

use std::fmt;
use std::str::FromStr;

use capx_controller::Resource;
use capx_manifest::Object;

use crate::watch_one::watch_one;

pub const API_VERSION: &str = "source.toolkit.fluxcd.io/v1";
pub const EXTERNAL_ARTIFACT: (&str, &str) = ("ExternalArtifact", "externalartifacts");
const SOURCES: [(&str, &str); 2] = [("GitRepository", "gitrepositories"), ("OCIRepository", "ocirepositories")];

#[derive(Clone, Debug)]
pub struct Reference {
    /// The kind and its plural.
    kind: (&'static str, &'static str),
    /// Empty until [`Reference::or_namespace`] where the user gave none.
    pub namespace: String,
    pub name: String,
}

impl Reference {
    pub fn external_artifact(text: &str) -> Result<Self, &'static str> {
        Self::of_kind(EXTERNAL_ARTIFACT, text).ok_or("write NAME or NAMESPACE/NAME, in lower case")
    }

    fn of_kind(kind: (&'static str, &'static str), text: &str) -> Option<Self> {
        let (namespace, name) = text.split_once('/').unwrap_or(("", text));
        let is_plain = |part: &str| part.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
        let is_valid = !name.is_empty() && is_plain(namespace) && is_plain(name);
        is_valid.then(|| Self { kind, namespace: namespace.into(), name: name.into() })
    }

    pub fn or_namespace(&self, namespace: &str) -> Self {
        let namespace = if self.namespace.is_empty() { namespace } else { &self.namespace };
        Self { namespace: namespace.into(), ..self.clone() }
    }

    pub fn kind(&self) -> &'static str {
        self.kind.0
    }

    /// Never ends. Tells `seen` of the object as it is at first and after each change, or why it cannot be watched.
    pub async fn watch(&self, client: &kube::Client, mut seen: impl FnMut(Result<Option<Object>, String>)) {
        let resource = Resource::new(API_VERSION, self.kind.0, self.kind.1, true);
        let tell = |found: Result<_, _>| seen(found.map_err(|error| self.unwatchable(error)));
        watch_one(client, &resource, &self.namespace, &self.name, tell).await;
    }

    fn unwatchable(&self, error: kube::Error) -> String {
        match error {
            kube::Error::Api(status) if status.code == 404 => {
                format!("the cluster does not serve {} in {API_VERSION}; install Flux 2.7 or later", self.kind())
            }
            kube::Error::Api(status) => format!("cannot watch {self}: {}", status.message),
            other => format!("cannot watch {self}: {other}"),
        }
    }
}

impl FromStr for Reference {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.split_once('/').and_then(|(kind, rest)| {
            Self::of_kind(SOURCES.into_iter().find(|known| known.0.eq_ignore_ascii_case(kind))?, rest)
        });
        parsed.ok_or("write GitRepository/NAME or OCIRepository/NAME, or KIND/NAMESPACE/NAME")
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.kind(), self.namespace, self.name)
    }
}
