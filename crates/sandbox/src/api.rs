//! A small blocking Kubernetes client over dynamic objects.

use std::fmt;
use std::io::{BufRead, BufReader};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use capx_manifest::Object;
use serde_json::{Value, json};
use ureq::http::{Request, Response};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

const JSON: &str = "application/json";
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// The API server's answer to a request that it did not carry out. Get at it with `Error::downcast_ref`.
#[derive(Debug)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

impl std::error::Error for Refusal {}

/// Reads a refusal with this HTTP status as `None`.
pub(crate) fn tolerate<T>(code: u16, outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code == code) => Ok(None),
        other => other.map(Some),
    }
}

#[derive(Clone)]
pub(crate) struct Resource {
    pub api_version: String,
    pub kind: String,
    plural: String,
    pub namespaced: bool,
}

/// An administrator's client.
///
/// A `kind` is a name such as `Machine`, which means its preferred version, or is qualified, as in
/// `cluster.x-k8s.io/v1beta1/Machine`. The namespace `""` means none, or all.
#[derive(Clone)]
pub struct Api {
    agent: Agent,
    url: String,
    token: String,
    resources: Arc<Mutex<Vec<Resource>>>,
}

/// An HTTP client that ignores the user's proxies and leaves status codes to its caller.
pub(crate) fn loopback_agent(tls: TlsConfig) -> Agent {
    let patience = Some(Duration::from_secs(120));
    let config = Agent::config_builder().proxy(None).http_status_as_error(false).max_idle_connections_per_host(8);
    config.timeout_connect(patience).timeout_recv_response(patience).tls_config(tls).build().new_agent()
}

/// Whether a plain HTTP endpoint reports success.
pub(crate) fn answers(url: &str) -> bool {
    loopback_agent(TlsConfig::default()).get(url).call().is_ok_and(|response| response.status().is_success())
}

impl Api {
    pub(crate) fn new(port: u16, authority_pem: &str, token: &str) -> Result<Self> {
        #[allow(deprecated, reason = "kube uses ring too, and a second provider would make rustls pick none")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&[Certificate::from_pem(authority_pem.as_bytes())?]))
            .unversioned_rustls_crypto_provider(provider)
            .build();
        let url = format!("https://127.0.0.1:{port}");
        Ok(Self { agent: loopback_agent(tls), url, token: token.into(), resources: Arc::default() })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Result<Option<Object>> {
        tolerate(404, self.request("GET", &self.path(kind, namespace, name)?, None))
    }

    pub fn list(&self, kind: &str, namespace: &str) -> Result<Vec<Object>> {
        Ok(self.list_with_version(kind, namespace)?.0)
    }

    pub fn create(&self, object: &Object) -> Result<Object> {
        self.request("POST", &self.path(&qualified_kind(object), object.namespace(), "")?, Some(&object.0))
    }

    /// Creates `object` and gives it back, or gives `None` if one of that name exists.
    pub fn create_if_absent(&self, object: &Object) -> Result<Option<Object>> {
        tolerate(409, self.create(object))
    }

    /// Server-side applies `object` as the field manager `manager`, overriding conflicts.
    pub fn apply(&self, manager: &str, object: &Object) -> Result<Object> {
        let path = self.path(&qualified_kind(object), object.namespace(), object.name())?;
        let path = format!("{path}?force=true&fieldManager={manager}");
        read(self.send("PATCH", &path, ("Content-Type", "application/apply-patch+yaml"), Some(&object.0))?)
    }

    /// Sends a JSON merge patch.
    pub fn patch(&self, kind: &str, namespace: &str, name: &str, patch: Value) -> Result<Object> {
        self.request("PATCH", &self.path(kind, namespace, name)?, Some(&patch))
    }

    /// Merges `status` into the status of `object`.
    pub fn patch_status(&self, object: &Object, status: Value) -> Result<Object> {
        let path = self.path(&qualified_kind(object), object.namespace(), object.name())?;
        self.request("PATCH", &format!("{path}/status"), Some(&json!({"status": status})))
    }

    /// Asks for deletion, without waiting for finalizers. An object that is already gone is no error.
    pub fn delete(&self, kind: &str, namespace: &str, name: &str) -> Result<()> {
        ensure!(!name.is_empty(), "deleting a {kind} takes a name");
        tolerate(404, self.request("DELETE", &self.path(kind, namespace, name)?, None)).map(drop)
    }

    /// Deletes an object and lifts its finalizers, as `clusterctl move` does.
    pub fn force_delete(&self, kind: &str, namespace: &str, name: &str) -> Result<()> {
        // In this order, because no finalizer can be added back to an object that is being deleted.
        self.delete(kind, namespace, name)?;
        tolerate(404, self.patch(kind, namespace, name, json!({"metadata": {"finalizers": null}}))).map(drop)
    }

    pub fn create_namespace(&self, name: &str) -> Result<()> {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        self.create_if_absent(&namespace.into()).map(drop)
    }

    pub fn serves(&self, kind: &str) -> Result<bool> {
        Ok(self.resource(kind)?.is_some())
    }

    /// Any request. The body of a PATCH is a merge patch.
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Object> {
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { JSON };
        read(self.send(method, path, ("Content-Type", content_type), body)?)
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.send("GET", "/readyz", ("Accept", "*/*"), None).is_ok()
    }

    /// The objects of a kind, and the resource version to watch from.
    pub(crate) fn list_with_version(&self, kind: &str, namespace: &str) -> Result<(Vec<Object>, String)> {
        let mut list = self.request("GET", &self.path(kind, namespace, "")?, None)?;
        let mut items: Vec<Object> = match list.remove("items") {
            Some(Value::Array(items)) => items.into_iter().map(Object).collect(),
            _ => Vec::new(),
        };
        // Lists of built-in kinds leave these out of their items.
        for item in &mut items {
            item.set("apiVersion", list.api_version());
            item.set("kind", list.kind().trim_end_matches("List"));
        }
        Ok((items, list.resource_version().unwrap_or_default().into()))
    }

    /// The watch events for a kind in all namespaces, until the server ends the stream.
    pub fn watch(&self, kind: &str, version: &str) -> Result<impl Iterator<Item = Result<Object>> + use<>> {
        let path =
            format!("{}?watch=true&allowWatchBookmarks=true&resourceVersion={version}", self.path(kind, "", "")?);
        let stream = self.send("GET", &path, ("Accept", JSON), None)?.into_body().into_reader();
        Ok(BufReader::new(stream).lines().map(|line| Ok(serde_json::from_str(&line?)?)))
    }

    /// Every served version of every kind, preferred versions first.
    pub(crate) fn discover(&self) -> Result<Vec<Resource>> {
        let mut resources = Vec::new();
        for root in ["/api", "/apis"] {
            let groups = read(self.send("GET", root, ("Accept", DISCOVERY), None)?)?;
            for group in children(&groups, "items") {
                for version in children(&group, "versions") {
                    let api_version = format!("{}/{}", group.name(), version.str("version").unwrap_or_default());
                    resources.extend(children(&version, "resources").filter_map(|resource| {
                        Some(Resource {
                            api_version: api_version.trim_start_matches('/').into(),
                            kind: resource.str("responseKind.kind")?.into(),
                            plural: resource.str("resource")?.into(),
                            namespaced: resource.str("scope")? == "Namespaced",
                        })
                    }));
                }
            }
        }
        self.resources.lock().expect("no holder panics").clone_from(&resources);
        Ok(resources)
    }

    fn resource(&self, kind: &str) -> Result<Option<Resource>> {
        let (api_version, kind) = kind.rsplit_once('/').map_or((None, kind), |(version, kind)| (Some(version), kind));
        let find = |resources: &[Resource]| {
            let mut versions = resources.iter().filter(|resource| resource.kind == kind);
            versions.find(|resource| api_version.is_none_or(|wanted| wanted == resource.api_version)).cloned()
        };
        let known = find(&self.resources.lock().expect("no holder panics"));
        Ok(if known.is_some() { known } else { find(&self.discover()?) })
    }

    fn path(&self, kind: &str, namespace: &str, name: &str) -> Result<String> {
        let resource = self.resource(kind)?.with_context(|| format!("the API server does not serve {kind}"))?;
        let root = if resource.api_version.contains('/') { "/apis" } else { "/api" };
        let mut segments = vec![root, &resource.api_version];
        if resource.namespaced && !namespace.is_empty() {
            segments.extend(["namespaces", namespace]);
        }
        segments.extend([&resource.plural, name].into_iter().filter(|segment| !segment.is_empty()));
        Ok(segments.join("/"))
    }

    fn send(&self, method: &str, path: &str, header: (&str, &str), body: Option<&Value>) -> Result<Response<Body>> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("User-Agent", "capx-sandbox")
            .header(header.0, header.1);
        let context = || format!("{method} {path}");
        let response = match body {
            Some(body) => self.agent.run(request.body(serde_json::to_vec(body)?)?),
            None => self.agent.run(request.body(())?),
        };
        let response = response.with_context(context)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let code = response.status().as_u16();
        let text = response.into_body().read_to_string()?;
        let status: Object = serde_json::from_str(&text).unwrap_or_default();
        Err(Refusal { code, message: status.str("message").unwrap_or(&text).into() }).with_context(context)
    }
}

pub(crate) fn qualified_kind(object: &Object) -> String {
    format!("{}/{}", object.api_version(), object.kind())
}

fn children(object: &Object, path: &str) -> impl Iterator<Item = Object> {
    object.items(path).iter().cloned().map(Object)
}

fn read(response: Response<Body>) -> Result<Object> {
    let bytes = response.into_body().into_with_config().limit(u64::MAX).read_to_vec()?;
    Ok(serde_json::from_slice(&bytes)?)
}
