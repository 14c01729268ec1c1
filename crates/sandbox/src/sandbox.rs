//! The management cluster with upstream's controllers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::api::{Api, tolerate};
use crate::ec2::Ec2;
use crate::kubelet::{self, Kubelets, MachineRecord, Workloads};
use crate::process::Process;
use crate::scratch::Scratch;
use crate::server::Server;
use crate::wait::{START_TIMEOUT, wait_for};
use crate::{daemons, managers, programs};

/// Written last, so that it also says that the sandbox is up.
const EC2_URL_FILE: &str = "ec2-url";

pub struct Sandbox {
    server: Server,
    ec2: Ec2,
    /// `None` when another process runs the sandbox.
    owned: Option<(Kubelets, Vec<Process>, Scratch)>,
}

impl Sandbox {
    /// Attaches to the sandbox whose directory `CAPX_SANDBOX` names, or else starts one.
    pub fn attach_or_start() -> Result<Self> {
        match env::var_os("CAPX_SANDBOX").filter(|dir| !dir.is_empty()) {
            Some(dir) => Self::attach(Path::new(&dir)),
            None => Self::start(),
        }
    }

    pub fn attach(dir: &Path) -> Result<Self> {
        let missing = || format!("no sandbox runs in {}; `make sandbox` starts one", dir.display());
        let ec2 = Ec2::at(fs::read_to_string(dir.join(EC2_URL_FILE)).with_context(missing)?);
        let server = Server::open(&std::path::absolute(dir)?)?;
        ensure!(server.api().is_ready(), missing());
        Ok(Self { server, ec2, owned: None })
    }

    /// Starts a sandbox that runs until it is dropped or this process ends.
    pub fn start() -> Result<Self> {
        Self::start_in(None, Workloads::default())
    }

    /// Starts a second management cluster with the same EC2 and workload clusters, as the target of a move. EC2 stops
    /// with the first.
    pub fn start_beside(first: &Self) -> Result<Self> {
        let (kubelets, ..) = first.owned.as_ref().context("another process runs the sandbox's workload clusters")?;
        Self::start_in(Some(first.ec2.clone()), kubelets.workloads())
    }

    fn start_in(ec2: Option<Ec2>, workloads: Workloads) -> Result<Self> {
        programs::set_up(false)?;
        let scratch = Scratch::new()?;
        let server = Server::prepare(scratch.path())?;
        let (etcd, etcd_url) = daemons::etcd(&server)?;
        let (api_server, moto) = thread::scope(|scope| {
            let moto = scope.spawn(|| match ec2 {
                Some(ec2) => Ok((None, ec2)),
                None => Ec2::start(&server).map(|(moto, ec2)| (Some(moto), ec2)),
            });
            (daemons::management_api_server(&server, &etcd_url), moto.join().expect("starting moto does not panic"))
        });
        let (api_server, (moto, ec2)) = (api_server?, moto?);
        let mut processes = managers::start(&server, &ec2)?;
        processes.extend(moto.into_iter().chain([api_server, etcd]));
        let kubelets = Kubelets::start(&server, &etcd_url, workloads)?;
        fs::write(server.dir().join(EC2_URL_FILE), ec2.url())?;
        Ok(Self { server, ec2, owned: Some((kubelets, processes, scratch)) })
    }

    pub fn server(&self) -> &Server {
        &self.server
    }

    pub fn api(&self) -> &Api {
        self.server.api()
    }

    pub fn ec2(&self) -> &Ec2 {
        &self.ec2
    }

    /// Every Machine that a namespace ever had, oldest first, once the records have caught up with the API server.
    pub fn machines(&self, namespace: &str) -> Result<Vec<MachineRecord>> {
        wait_for("the machine records to catch up", Duration::from_secs(60), || {
            let live = self.api().list("Machine", namespace)?;
            let live: BTreeSet<_> =
                live.iter().map(|machine| (machine.uid(), machine.get("status.nodeRef").is_some())).collect();
            let records = kubelet::read_records(&self.server, namespace)?;
            let recorded = records.iter().filter(|record| record.deleted.is_none());
            let caught_up =
                live == recorded.map(|record| (Some(record.uid.as_str()), record.joined.is_some())).collect();
            Ok(caught_up.then_some(records))
        })
    }

    /// Gives a running cluster subnets in one more zone, such as `eu-west-1c`, and waits until its control plane
    /// may use it.
    pub fn add_zone(&self, namespace: &str, cluster: &str, zone: &str) -> Result<()> {
        let get =
            |kind, name: &str| self.api().get(kind, namespace, name)?.with_context(|| format!("no {kind} {name}"));
        let name = get("Cluster", cluster)?.str("spec.infrastructureRef.name").unwrap_or_default().to_owned();
        let mut subnets = get("AWSCluster", &name)?.items("spec.network.subnets").to_vec();
        ensure!(!subnets.is_empty(), "the network of {cluster} is not up yet");
        // The provider's default subnets fill the VPC's first block, so each new zone brings a block of its own.
        let network = format!("10.{}", subnets.len());
        let mut blocks = get("AWSCluster", &name)?.items("spec.network.vpc.secondaryCidrBlocks").to_vec();
        blocks.push(json!({"ipv4CidrBlock": format!("{network}.0.0/16")}));
        for (index, role) in ["public", "private"].into_iter().enumerate() {
            subnets.push(json!({
                "id": format!("{cluster}-subnet-{role}-{zone}"),
                "availabilityZone": zone,
                "cidrBlock": format!("{network}.{index}.0/24"),
                "isPublic": role == "public",
            }));
        }
        let patch = json!({"spec": {"network": {"vpc": {"secondaryCidrBlocks": blocks}, "subnets": subnets}}});
        self.api().patch("AWSCluster", namespace, &name, patch)?;
        wait_for(&format!("{zone} to become a failure domain"), START_TIMEOUT, || {
            let cluster = get("Cluster", cluster)?;
            let mut domains = cluster.items("status.failureDomains").iter();
            Ok(domains.any(|domain| domain["name"] == zone && domain["controlPlane"] == true).then_some(()))
        })
    }

    /// Removes a namespace and its clusters at once, so that they cost nothing further.
    ///
    /// An orderly deletion costs as much as a creation. This leaves the instances in moto, where they are only data.
    pub fn discard_namespace(&self, namespace: &str) -> Result<()> {
        let api = self.api();
        for cluster in api.list("Cluster", namespace)? {
            tolerate(404, api.patch("Cluster", namespace, cluster.name(), json!({"spec": {"paused": true}})))?;
        }
        api.delete("Namespace", "", namespace)?;
        let mut kinds = BTreeMap::new();
        for resource in api.discover()? {
            let is_custom =
                ["x-k8s.io/", "capx.dev/", "fluxcd.io/"].iter().any(|end| resource.api_version.contains(end));
            if resource.namespaced && is_custom {
                // Sorted by name, Clusters go before the ClusterClasses that could not be deleted under them.
                kinds.entry(resource.kind.clone()).or_insert(format!("{}/{}", resource.api_version, resource.kind));
            }
        }
        for kind in kinds.values() {
            for object in api.list(kind, namespace)? {
                api.force_delete(kind, namespace, object.name())?;
            }
        }
        Ok(())
    }

    /// The last `limit` errors about a namespace in each controller's log.
    pub fn controller_errors(&self, namespace: &str, limit: usize) -> String {
        let mut report = String::new();
        for name in ["cluster-api", "kubeadm-control-plane", "kubeadm-bootstrap", "aws-provider", "kubelet"] {
            let log = fs::read_to_string(self.server.log(name)).unwrap_or_default();
            let is_error = |line: &&str| line.contains(namespace) && (name == "kubelet" || line.starts_with('E'));
            // moto has no DHCP options, which harms nothing.
            let errors: Vec<_> = log.lines().filter(is_error).filter(|line| !line.contains("DHCP")).collect();
            for line in &errors[errors.len().saturating_sub(limit)..] {
                report += &format!("{name}: {line:.600}\n");
            }
        }
        report
    }
}
