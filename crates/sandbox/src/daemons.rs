//! The command lines of etcd and of Kubernetes' own servers.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::api::answers;
use crate::audit;
use crate::ports::free_port;
use crate::process::{Process, isolated};
use crate::programs::Program;
use crate::server::Server;

/// What Cluster API never asks of a workload cluster. Each group costs start-up time.
const UNUSED_IN_WORKLOADS: [&str; 8] = [
    "autoscaling/v1",
    "autoscaling/v2",
    "batch/v1",
    "certificates.k8s.io/v1",
    "events.k8s.io/v1",
    "flowcontrol.apiserver.k8s.io/v1",
    "node.k8s.io/v1",
    "resource.k8s.io/v1",
];

/// Trades memory for the CPU that Go's garbage collector would take.
pub(crate) const LAZY_COLLECTION: (&str, &str) = ("GOGC", "300");

/// Starts etcd, and gives its URL.
pub(crate) fn etcd(server: &Server) -> Result<(Process, String)> {
    let url = format!("http://127.0.0.1:{}", free_port()?);
    let peer = format!("http://127.0.0.1:{}", free_port()?);
    let mut command = isolated(Program::Etcd.path()?, server.dir());
    command.args(["--data-dir=etcd", "--logger=zap", "--log-level=warn", "--quota-backend-bytes=8589934592"]);
    command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
    command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
    command.arg(format!("--initial-cluster=default={peer}"));
    let mut process = Process::spawn(command, &server.log("etcd"))?;
    process.wait_until_ready(|| answers(&format!("{url}/health")))?;
    Ok((process, url))
}

/// Starts the API server that `server` describes, with RBAC and an audit log.
pub(crate) fn management_api_server(server: &Server, etcd: &str) -> Result<Process> {
    fs::write(server.dir().join("audit-policy.json"), audit::policy().to_string())?;
    let mut command = api_server(server, etcd, "management", server.port())?;
    command.args(["--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount"]);
    command.args(["--audit-policy-file=audit-policy.json", "--audit-log-maxsize=4096", "--audit-log-path", audit::LOG]);
    // With a fleet in its cache, lazy collection alone would let it take all of a machine's memory.
    command.env(LAZY_COLLECTION.0, LAZY_COLLECTION.1).env("GOMEMLIMIT", "8GiB");
    let mut process = Process::spawn(command, &server.log("kube-apiserver"))?;
    process.wait_until_ready(|| server.api().is_ready())?;
    Ok(process)
}

/// Starts a workload cluster's API server, without waiting for it. `id` sets its data apart in etcd.
pub(crate) fn workload_api_server(server: &Server, etcd: &str, id: &str, port: u16) -> Result<Process> {
    let mut command = api_server(server, etcd, id, port)?;
    command.args(["--authorization-mode=AlwaysAllow", "--watch-cache=false", "--etcd-compaction-interval=0"]);
    command.arg("--etcd-count-metric-poll-period=0");
    command.arg(format!("--runtime-config={}=false", UNUSED_IN_WORKLOADS.join("=false,")));
    command.arg(
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,RuntimeClass,ResourceQuota,LimitRanger,\
         MutatingAdmissionWebhook,ValidatingAdmissionWebhook,ValidatingAdmissionPolicy,PodSecurity",
    );
    command.env("GOGC", "200");
    Process::spawn(command, &server.log(&format!("workload-{id}")))
}

fn api_server(server: &Server, etcd: &str, prefix: &str, port: u16) -> Result<Command> {
    let mut command = isolated(Program::KubeApiserver.path()?, server.dir());
    command.args([
        format!("--etcd-servers={etcd}"),
        format!("--etcd-prefix=/{prefix}"),
        format!("--secure-port={port}"),
    ]);
    command.args([
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/24",
        "--enable-priority-and-fairness=false",
        "--profiling=false",
        "--tls-cert-file=tls.crt",
        "--tls-private-key-file=tls.key",
        "--client-ca-file=ca.crt",
        "--token-auth-file=tokens.csv",
        "--service-account-issuer=https://localhost",
        "--service-account-key-file=tls.crt",
        "--service-account-signing-key-file=tls.key",
    ]);
    Ok(command)
}

/// Starts the built-in controllers that follow ownerReferences, empty namespaces and aggregate ClusterRoles.
pub(crate) fn controller_manager(server: &Server) -> Result<Process> {
    let mut command = isolated(Program::KubeControllerManager.path()?, server.dir());
    command.args(["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"]);
    command.args(["--controllers=garbagecollector,namespace,clusterrole-aggregation"]);
    command.args(["--kube-api-qps=200", "--kube-api-burst=400"]);
    Process::spawn(command, &server.log("kube-controller-manager"))
}
