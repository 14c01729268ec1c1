//! Requests for dynamic objects, each with a deadline.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use capx_manifest::Object;
use capx_planner::model::keys::MANAGER;
use http::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::catalog::{Catalog, Resource, segment};
use crate::error::Error;

/// Longer than a webhook may take, and shorter than the client's own retries of a 429 or 503.
const DEADLINE: Duration = Duration::from_secs(45);
const PAGE: usize = 500;
const READ: &[&str] = &["get", "watch", "list"];
const WRITE: &[&str] = &["get", "create", "patch"];
const MERGE_PATCH: &str = "application/merge-patch+json";
const APPLY_PATCH: &str = "application/apply-patch+yaml";
/// An apply refuses unknown fields in any case. Validation would parse it again, for repeated keys, which a map lacks.
const APPLYING: &str = "force=true&fieldValidation=Ignore";

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    catalog: Arc<RwLock<Arc<Catalog>>>,
    deadline: Duration,
    stop: CancellationToken,
}

/// Which objects of a kind the server is to list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Filter {
    Name(String),
    /// A label selector. It is answered from the server's cache, as watches are, and so may be a moment behind:
    /// unless both it and etcd are recent, the server would otherwise decode every object of the kind.
    Labels(String),
}

#[derive(Deserialize)]
struct Page<T> {
    items: Vec<T>,
    metadata: Value,
}

impl Api {
    pub async fn connect(client: kube::Client) -> Result<Self, Error> {
        Self::connect_with_deadline(client, DEADLINE).await
    }

    pub async fn connect_with_deadline(client: kube::Client, deadline: Duration) -> Result<Self, Error> {
        let api = Self { client, catalog: Arc::default(), deadline, stop: CancellationToken::new() };
        api.refresh_catalog().await?;
        Ok(api)
    }

    /// A handle whose requests fail once `stop` is cancelled: a leader that lost its Lease must not write.
    pub fn until(&self, stop: CancellationToken) -> Self {
        Self { stop, ..self.clone() }
    }

    pub fn client(&self) -> &kube::Client {
        &self.client
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub async fn refresh_catalog(&self) -> Result<Arc<Catalog>, Error> {
        let found = tokio::time::timeout(self.deadline, Catalog::discover(&self.client)).await;
        let found = Arc::new(found.map_err(|_| self.timed_out("reach the API server".into()))??);
        *self.catalog.write().unwrap_or_else(PoisonError::into_inner) = found.clone();
        Ok(found)
    }

    pub fn resource(&self, object: &Object) -> Result<Resource, Error> {
        self.catalog().of(object).cloned()
    }

    pub async fn get(&self, resource: &Resource, namespace: &str, name: &str) -> Result<Option<Object>, Error> {
        let request =
            Request { method: Method::GET, resource, namespace, name, suffix: String::new(), verbs: &READ[..1] };
        match self.send(request, None).await {
            Err(Error::NotFound(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// The present state of `object`, in its API version.
    pub async fn reread(&self, object: &Object) -> Result<Option<Object>, Error> {
        self.get(&self.resource(object)?, object.namespace(), object.name()).await
    }

    /// Each item is decoded as `T` page by page, so a `T` that keeps little needs little memory.
    pub async fn list<T: DeserializeOwned>(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
    ) -> Result<Vec<T>, Error> {
        self.list_in_pages(resource, namespace, Some(PAGE)).await
    }

    /// Without `page`, one request whatever the number of objects.
    pub async fn list_in_pages<T: DeserializeOwned>(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        page: Option<usize>,
    ) -> Result<Vec<T>, Error> {
        let limit = page.map(|page| format!("?limit={page}")).unwrap_or_default();
        let (mut items, mut next) = (Vec::new(), String::new());
        loop {
            let url = format!("{}{limit}{next}", resource.path(namespace));
            let page: Page<T> = self.request(Method::GET, url, None, (READ, resource, "")).await?;
            items.extend(page.items);
            match page.metadata["continue"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => next = format!("&continue={}", segment(token)),
                None => return Ok(items),
            }
        }
    }

    /// One request, which needs only the right to list.
    pub async fn list_where<T: DeserializeOwned>(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        filter: &Filter,
    ) -> Result<Vec<T>, Error> {
        let query = match filter {
            Filter::Name(name) => {
                let escaped = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
                format!("fieldSelector=metadata.name%3D{}", segment(&escaped))
            }
            Filter::Labels(selector) => format!("labelSelector={}&resourceVersion=0", segment(selector)),
        };
        let url = format!("{}?{query}", resource.path(namespace));
        self.request(Method::GET, url, None, (READ, resource, "")).await.map(|page: Page<T>| page.items)
    }

    /// A forced server-side apply as `capx`.
    pub async fn apply(&self, manifest: &Object) -> Result<Object, Error> {
        self.write(manifest, &format!("?fieldManager={MANAGER}&{APPLYING}"), APPLY_PATCH, &manifest.0).await
    }

    pub async fn dry_run(&self, manifest: &Object) -> Result<Object, Error> {
        self.write(manifest, &format!("?fieldManager={MANAGER}&{APPLYING}&dryRun=All"), APPLY_PATCH, &manifest.0).await
    }

    pub async fn apply_status(&self, manifest: &Object) -> Result<Object, Error> {
        self.write(manifest, &format!("/status?fieldManager={MANAGER}&{APPLYING}"), APPLY_PATCH, &manifest.0).await
    }

    /// A merge patch, whatever the object's present version.
    pub async fn patch(&self, target: &Object, patch: &Value) -> Result<Object, Error> {
        self.write(target, &format!("?fieldManager={MANAGER}"), MERGE_PATCH, patch).await
    }

    /// A merge patch that fails with a conflict unless the object is still exactly `live`.
    pub async fn patch_unchanged(&self, live: &Object, patch: &Value) -> Result<Object, Error> {
        let mut patch = Object(patch.clone());
        patch.set("metadata.resourceVersion", live.resource_version());
        self.patch(live, &patch.0).await
    }

    /// Deletes exactly `live`, by UID and resourceVersion. With `orphan`, what it owns stays.
    pub async fn delete(&self, live: &Object, orphan: bool) -> Result<(), Error> {
        let options = json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": {"uid": live.uid(), "resourceVersion": live.resource_version()},
            "propagationPolicy": if orphan { "Orphan" } else { "Background" },
        });
        let resource = &self.resource(live)?;
        let request = Request {
            method: Method::DELETE,
            resource,
            namespace: live.namespace(),
            name: live.name(),
            suffix: String::new(),
            verbs: &["delete"],
        };
        match self.send(request, Some(("application/json", &options))).await {
            Ok(_) | Err(Error::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn write(&self, target: &Object, suffix: &str, content_type: &str, body: &Value) -> Result<Object, Error> {
        let resource = &self.resource(target)?;
        let request = Request {
            method: Method::PATCH,
            resource,
            namespace: target.namespace(),
            name: target.name(),
            suffix: suffix.into(),
            verbs: WRITE,
        };
        self.send(request, Some((content_type, body))).await
    }

    async fn send(&self, request: Request<'_>, body: Option<(&str, &Value)>) -> Result<Object, Error> {
        let Request { method, resource, namespace, name, suffix, verbs } = request;
        if name.is_empty() || (resource.namespaced && namespace.is_empty()) {
            return Err(Error::Refused(format!("a {} needs a name and a namespace", resource.kind)));
        }
        let url = format!("{}/{}{suffix}", resource.path(Some(namespace)), segment(name));
        self.request(method, url, body, (verbs, resource, name)).await
    }

    async fn request<T: DeserializeOwned>(
        &self,
        method: Method,
        url: String,
        body: Option<(&str, &Value)>,
        (verbs, resource, name): (&[&str], &Resource, &str),
    ) -> Result<T, Error> {
        let mut request = http::Request::builder().method(method).uri(&url);
        if let Some((content_type, _)) = body {
            request = request.header(http::header::CONTENT_TYPE, content_type);
        }
        let bytes = body.map(|(_, body)| encode(body)).unwrap_or_default();
        let request = request.body(bytes).map_err(|error| Error::Refused(error.to_string()))?;
        let answer =
            self.stop.run_until_cancelled(tokio::time::timeout(self.deadline, self.client.request_text(request)));
        let text = answer.await.ok_or(Error::Stopping)?.map_err(|_| self.timed_out(format!("reach {url}")))?;
        let text = text.map_err(|error| Error::of(error, verbs, resource, name))?;
        serde_json::from_str(&text)
            .map_err(|error| Error::Unavailable { doing: format!("read {url}"), cause: error.to_string() })
    }

    fn timed_out(&self, doing: String) -> Error {
        Error::Unavailable { doing, cause: format!("no answer in {:?}", self.deadline) }
    }
}

struct Request<'a> {
    method: Method,
    resource: &'a Resource,
    namespace: &'a str,
    name: &'a str,
    suffix: String,
    verbs: &'a [&'a str],
}

/// The server reads an apply as YAML, which refuses or folds some characters that JSON allows raw.
fn encode(body: &Value) -> Vec<u8> {
    let is_unsafe =
        |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    let text = body.to_string();
    if !text.contains(is_unsafe) {
        return text.into_bytes();
    }
    text.chars()
        .map(|c| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() })
        .collect::<String>()
        .into_bytes()
}
