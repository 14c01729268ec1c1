//! The stand-in for Flux's source-controller: archives on an HTTP server, named in a source's status.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Result, anyhow};
use capx_manifest::Object;
use serde_json::json;
use sha2::{Digest, Sha256};
use tiny_http::Response;

use crate::api::Api;
use crate::conditions::{condition, now};

pub struct ArtifactServer {
    api: Api,
    http: Arc<tiny_http::Server>,
    /// By URL path.
    archives: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

impl ArtifactServer {
    pub fn start(api: &Api) -> Result<Self> {
        let http = Arc::new(tiny_http::Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?);
        let server = Self { api: api.clone(), http: Arc::clone(&http), archives: Arc::default() };
        let archives = Arc::clone(&server.archives);
        thread::spawn(move || {
            for request in http.incoming_requests() {
                let archive = archives.lock().expect("no holder panics").get(request.url()).cloned();
                let status = if archive.is_some() { 200 } else { 404 };
                let _ = request.respond(Response::from_data(archive.unwrap_or_default()).with_status_code(status));
            }
        });
        Ok(server)
    }

    /// Makes a tar.gz the artifact of a `GitRepository` or `OCIRepository`, which is created if need be.
    pub fn publish(&self, kind: &str, namespace: &str, name: &str, revision: &str, archive: Vec<u8>) -> Result<Object> {
        let scheme = if kind == "OCIRepository" { "oci" } else { "https" };
        let source = json!({
            "apiVersion": "source.toolkit.fluxcd.io/v1",
            "kind": kind,
            "metadata": {"namespace": namespace, "name": name},
            "spec": {"interval": "1m", "url": format!("{scheme}://sandbox.invalid/{name}")},
        });
        let source = match self.api.get(kind, namespace, name)? {
            Some(existing) => existing,
            None => self.api.create(&source.into())?,
        };
        let digest = hex::encode(Sha256::digest(&archive));
        let path = format!("{}/{namespace}/{name}/{digest}.tar.gz", kind.to_lowercase());
        let status = json!({
            "observedGeneration": source.int("metadata.generation"),
            "conditions": [condition(&source, "Ready", true)],
            "artifact": {
                "url": format!("http://{}/{path}", self.http.server_addr()),
                "path": path,
                "revision": revision,
                "digest": format!("sha256:{digest}"),
                "size": archive.len(),
                "lastUpdateTime": now(),
            },
        });
        self.archives.lock().expect("no holder panics").insert(format!("/{path}"), archive);
        self.api.patch_status(&source, status)
    }
}

impl Drop for ArtifactServer {
    fn drop(&mut self) {
        self.http.unblock();
    }
}
