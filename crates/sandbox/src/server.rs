//! How to reach a running API server, and as whom. All of it lives in files, so any process can attach.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::Api;
use crate::audit::{self, AuditMark, Request};
use crate::pki::{self, Credentials};
use crate::ports::free_port;

pub(crate) const ADMINISTRATOR: &str = "sandbox-administrator";

#[derive(Clone, Serialize, Deserialize)]
struct Address {
    port: u16,
    token: String,
}

#[derive(Clone)]
pub struct Server {
    dir: PathBuf,
    address: Address,
    authority: Credentials,
    api: Api,
}

impl Server {
    /// Picks a port, and writes into `dir` the credentials of a server that is yet to start.
    pub(crate) fn prepare(dir: &Path) -> Result<Self> {
        let authority = Credentials::new_authority()?;
        authority.save(dir, "ca")?;
        authority.issue_server()?.save(dir, "tls")?;
        let address = Address { port: free_port()?, token: pki::random_token()? };
        fs::write(dir.join("tokens.csv"), format!("{},{ADMINISTRATOR},1,system:masters\n", address.token))?;
        fs::write(dir.join("address.json"), serde_json::to_vec(&address)?)?;
        let server = Self::open(dir)?;
        fs::write(server.kubeconfig(), server.kubeconfig_at(&server.api)?)?;
        Ok(server)
    }

    pub(crate) fn open(dir: &Path) -> Result<Self> {
        let address: Address = serde_json::from_slice(&fs::read(dir.join("address.json"))?)?;
        let authority = Credentials::load(dir, "ca")?;
        let api = Api::new(address.port, &authority.certificate, &address.token)?;
        Ok(Self { dir: dir.into(), address, authority, api })
    }

    /// The directory that holds the credentials and the logs.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn api(&self) -> &Api {
        &self.api
    }

    /// The administrator's kubeconfig. Its requests are not audited.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    /// A kubeconfig for a user who may do what RBAC grants them; in the group `system:masters`, anything.
    /// `namespace` is the context's.
    pub fn kubeconfig_for_user(&self, user: &str, group: Option<&str>, namespace: &str) -> Result<PathBuf> {
        let client = self.authority.issue_client(user, group)?;
        let credentials =
            json!({"client-certificate-data": client.certificate_base64(), "client-key-data": client.key_base64()});
        self.new_kubeconfig(namespace, credentials)
    }

    /// A kubeconfig for a ServiceAccount that exists. Its user is `system:serviceaccount:NAMESPACE:NAME`.
    pub fn kubeconfig_for_service_account(&self, namespace: &str, name: &str) -> Result<PathBuf> {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let answer = self.api.request("POST", &path, Some(&json!({"spec": {"expirationSeconds": 86400}})))?;
        let token = answer.str("status.token").context("the API server issued no token")?;
        self.new_kubeconfig(namespace, json!({"token": token}))
    }

    /// Every request of `user` so far, in order. A watch counts once, when it starts.
    pub fn requests(&self, user: &str) -> Result<Vec<Request>> {
        self.requests_since(user, AuditMark::default())
    }

    pub fn requests_since(&self, user: &str, mark: AuditMark) -> Result<Vec<Request>> {
        audit::requests(&self.dir, user, mark)
    }

    /// The present end of the audit log.
    pub fn audit_mark(&self) -> Result<AuditMark> {
        audit::mark(&self.dir)
    }

    pub(crate) fn port(&self) -> u16 {
        self.address.port
    }

    pub(crate) fn authority(&self) -> &Credentials {
        &self.authority
    }

    /// A client for another API server that was started with the same credentials.
    pub(crate) fn api_at(&self, port: u16) -> Result<Api> {
        Api::new(port, &self.authority.certificate, &self.address.token)
    }

    pub(crate) fn log(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{name}.log"))
    }

    /// The administrator's kubeconfig for a server that [`Self::api_at`] reaches.
    pub(crate) fn kubeconfig_at(&self, api: &Api) -> Result<String> {
        self.kubeconfig_text(api, "default", json!({"token": self.address.token}))
    }

    fn new_kubeconfig(&self, namespace: &str, credentials: Value) -> Result<PathBuf> {
        let (_, path) = tempfile::Builder::new().prefix("kubeconfig-").tempfile_in(&self.dir)?.keep()?;
        fs::write(&path, self.kubeconfig_text(&self.api, namespace, credentials)?)?;
        Ok(path)
    }

    fn kubeconfig_text(&self, api: &Api, namespace: &str, credentials: Value) -> Result<String> {
        let cluster = json!({"server": api.url(), "certificate-authority-data": self.authority.certificate_base64()});
        Ok(serde_yaml::to_string(&json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": credentials}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox", "namespace": namespace}}],
        }))?)
    }
}
