//! Upstream's controller managers, with their webhooks moved to loopback.

use std::process::Command;

use anyhow::Result;
use capx_manifest::Object;
use serde_json::{Value, json};

use crate::api::answers;
use crate::daemons::LAZY_COLLECTION;
use crate::ec2::{Ec2, REGION};
use crate::ports::free_port;
use crate::process::{Process, isolated};
use crate::programs::go::{self, Tool};
use crate::server::Server;
use crate::{crds, daemons};

const CLUSTER_API_FLAGS: &[&str] = &[
    "--feature-gates=ClusterTopology=true",
    "--kube-api-qps=500",
    "--kube-api-burst=1000",
    "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
];

const AWS_FLAGS: &[&str] = &[
    "--feature-gates=EKS=false",
    "--awscluster-concurrency=20",
    "--awsmachine-concurrency=20",
    "--wait-infra-period=3s",
];

const MANAGERS: [(Tool, &[&str]); 4] = [
    (go::CORE, CLUSTER_API_FLAGS),
    (go::KUBEADM_BOOTSTRAP, CLUSTER_API_FLAGS),
    (go::KUBEADM_CONTROL_PLANE, CLUSTER_API_FLAGS),
    (go::AWS, AWS_FLAGS),
];

/// Installs Cluster API and the AWS provider, and waits until their webhooks answer.
pub(crate) fn start(server: &Server, ec2: &Ec2) -> Result<Vec<Process>> {
    let mut commands = Vec::new();
    for (tool, flags) in &MANAGERS {
        let (webhook_port, health_port) = (free_port()?, free_port()?);
        let mut objects = tool.manifests()?;
        objects.iter_mut().for_each(|object| point_webhooks_at(webhook_port, server, object));
        // `clusterctl init` sets this label, and `clusterctl move` looks only at the kinds that have it.
        objects.iter_mut().for_each(|object| object.set_label("clusterctl.cluster.x-k8s.io", ""));
        crds::install(server.api(), &objects)?;

        let mut command = command(tool, server)?;
        command.args(*flags).args(["--webhook-cert-dir=.", "--diagnostics-address=0"]);
        command.args([format!("--webhook-port={webhook_port}"), format!("--health-addr=127.0.0.1:{health_port}")]);
        command.env("AWS_ENDPOINT_URL", ec2.url()).env("AWS_REGION", REGION);
        commands.push((tool.name, command, health_port));
    }
    // Only now, since each manager watches kinds that the others install.
    let mut starting = Vec::new();
    for (name, command, health_port) in commands {
        starting.push((Process::spawn(command, &server.log(name))?, health_port));
    }
    let mut processes = vec![daemons::controller_manager(server)?];
    for (mut process, health_port) in starting {
        process.wait_until_ready(|| answers(&format!("http://127.0.0.1:{health_port}/readyz")))?;
        processes.push(process);
    }
    Ok(processes)
}

/// A controller that acts as the administrator, and can reach nothing beyond loopback.
pub(crate) fn command(tool: &Tool, server: &Server) -> Result<Command> {
    // Go sends all but loopback traffic through the proxy, and nothing listens there.
    let dead_end = format!("http://127.0.0.1:{}", free_port()?);
    let mut command = isolated(tool.executable()?, server.dir());
    command.env("KUBECONFIG", server.kubeconfig()).envs([
        ("HTTP_PROXY", dead_end.as_str()),
        ("HTTPS_PROXY", dead_end.as_str()),
        ("AWS_ACCESS_KEY_ID", "sandbox"),
        ("AWS_SECRET_ACCESS_KEY", "sandbox"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        LAZY_COLLECTION,
    ]);
    Ok(command)
}

fn point_webhooks_at(port: u16, server: &Server, object: &mut Object) {
    let redirect = |config: &mut Value| {
        let url = format!("https://127.0.0.1:{port}{}", config["service"]["path"].as_str().unwrap_or_default());
        *config = json!({"url": url, "caBundle": server.authority().certificate_base64()});
    };
    if let Some(config) = object.get_mut("spec.conversion.webhook.clientConfig") {
        redirect(config);
    }
    for webhook in object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten() {
        redirect(&mut webhook["clientConfig"]);
        webhook["timeoutSeconds"] = json!(30);
    }
}
