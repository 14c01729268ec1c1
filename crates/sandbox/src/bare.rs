//! An API server with no controllers, for tests that need other CRDs, an outage or a fleet.

use anyhow::Result;

use crate::api::Api;
use crate::crds::{self, Crds};
use crate::daemons;
use crate::process::Process;
use crate::scratch::Scratch;
use crate::server::Server;

/// Nothing here follows ownerReferences, empties a deleted namespace or aggregates ClusterRoles.
pub struct BareServer {
    server: Server,
    etcd_url: String,
    api_server: Option<Process>,
    _etcd: Process,
    _scratch: Scratch,
}

impl BareServer {
    pub fn start(crds: &[Crds]) -> Result<Self> {
        let scratch = Scratch::new()?;
        let server = Server::prepare(scratch.path())?;
        let (etcd, etcd_url) = daemons::etcd(&server)?;
        let mut bare = Self { server, etcd_url, api_server: None, _etcd: etcd, _scratch: scratch };
        bare.resume()?;
        for set in crds {
            bare.install(*set)?;
        }
        Ok(bare)
    }

    /// Adds CRDs, and waits until they are served. A CRD that exists stays as it is.
    pub fn install(&self, crds: Crds) -> Result<()> {
        crds::install(self.api(), &crds.load()?)
    }

    pub fn server(&self) -> &Server {
        &self.server
    }

    pub fn api(&self) -> &Api {
        self.server.api()
    }

    /// Kills the API server. Its data and its port stay.
    pub fn stop(&mut self) {
        self.api_server = None;
    }

    /// Starts a stopped API server again, and waits until it is ready.
    pub fn resume(&mut self) -> Result<()> {
        if self.api_server.is_none() {
            self.api_server = Some(daemons::management_api_server(&self.server, &self.etcd_url)?);
        }
        Ok(())
    }
}
