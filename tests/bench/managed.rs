//! A fleet that a sidecar manages, on an API server of its own.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use capx_sandbox::{Crds, Object, Request, free_port, side_by_side};
use capx_tests::{PATIENCE, Scenario, Sidecar};
use serde_json::{Value, json};

use crate::timing::{Times, expect_count};
use crate::{fleet, product, usage};

const WEBHOOK_SECRET: &str = "benchmark";
const POLL: Duration = Duration::from_millis(100);

pub struct Managed {
    pub sidecar: Sidecar,
    pub scenario: Scenario,
    pub clusters: usize,
}

pub struct FirstSync {
    pub took: Times,
    /// Where the time went.
    pub account: String,
}

impl Managed {
    /// Starts a sidecar on an empty server. The clock stops when it has written every cluster and reported on it.
    pub fn first_sync(clusters: usize) -> Result<(Self, FirstSync)> {
        let scenario = Scenario::bare("capx", &[Crds::ClusterApi, Crds::Aws]);
        fleet::commit(&scenario.repo, &scenario.name, clusters);
        // The first call installs capx's CRDs and roles.
        scenario.sidecar_kubeconfig();

        let (started, idle) = (Instant::now(), usage::servers_cpu_time()?);
        let mut managed = Self { sidecar: start_sidecar(&scenario)?, scenario, clusters };
        managed.wait_for_rollouts("capx_rollouts{")?;
        let (took, servers) = (Times::new([started.elapsed()]), usage::servers_cpu_time()? - idle);

        let (cpu, requests) = (usage::cpu_time(managed.sidecar.id())?, managed.scenario.requests());
        let is_creation = |it: &&Request| it.is_write() && it.code == 201 && !is_bookkeeping(it);
        expect_count("objects made in time", requests.iter().filter(is_creation).count(), clusters * fleet::OBJECTS)?;
        let count = |holds: fn(&Request) -> bool| requests.iter().filter(|it| holds(it)).count();
        let account = format!(
            "First sync made {} requests: {} dry runs, {} writes of Git's objects, {} of ClusterRollouts, their status, \
             Events and the Lease, and {} reads. The sidecar used {:.1} s of CPU, and the API server and etcd {:.1} s.",
            requests.len(),
            count(|it| it.dry_run),
            count(|it| it.is_write() && !is_bookkeeping(it)),
            count(|it| it.is_write() && is_bookkeeping(it)),
            count(|it| !it.is_write() && !it.dry_run),
            cpu.as_secs_f64(),
            servers.as_secs_f64(),
        );
        Ok((managed, FirstSync { took, account }))
    }

    /// Plays the controllers while the sidecar watches, until it finds every cluster Ready.
    pub fn seed(&mut self) -> Result<()> {
        let (api, namespace) = (self.scenario.api(), &self.scenario.name);
        side_by_side(api.list("AWSCluster", namespace)?, |it| api.patch_status(&it, provisioned(&it)).map(drop))?;
        side_by_side(api.list("MachineDeployment", namespace)?, |pool| {
            // As Cluster API's webhook does.
            let labels = json!({"cluster.x-k8s.io/cluster-name": pool.get("spec.clusterName")});
            api.patch(pool.kind(), namespace, pool.name(), json!({"metadata": {"labels": labels}})).map(drop)
        })?;
        capx_sandbox::finish_rollouts(api, namespace)?;
        self.wait_until_ready()
    }

    /// Stops the sidecar and starts another, with no clone, until that finds every cluster Ready.
    pub fn restart(&mut self) -> Result<()> {
        let status = self.sidecar.terminate();
        ensure!(status.success(), "the sidecar ended with {status}");
        self.sidecar = start_sidecar(&self.scenario)?;
        self.wait_until_ready()
    }

    pub fn call_webhook(&self) -> Result<()> {
        let answer = self.sidecar.post("/webhook", &[("X-Gitlab-Token", WEBHOOK_SECRET)], "{}");
        ensure!(matches!(answer, Some((202, _))), "the webhook answered {answer:?}");
        Ok(())
    }

    pub fn wait_until_ready(&mut self) -> Result<()> {
        self.wait_for_rollouts(r#"capx_rollouts{state="Ready"}"#)
    }

    /// Asks the sidecar's metrics, which costs the API server nothing.
    pub fn wait_for_rollouts(&mut self, series: &str) -> Result<()> {
        let (mut most, mut advanced) = (0, Instant::now());
        while self.sidecar.is_running() && advanced.elapsed() < PATIENCE {
            let (_, metrics) = self.sidecar.get("/metrics").unwrap_or_default();
            let values = metrics.lines().filter(|line| line.starts_with(series)).filter_map(|it| it.rsplit(' ').next());
            let count = values.map(str::parse::<usize>).sum::<Result<usize, _>>().context("reading /metrics")?;
            if count == self.clusters {
                return Ok(());
            }
            if count > most {
                (most, advanced) = (count, Instant::now());
            }
            sleep(POLL);
        }
        bail!("{series} reached {most} of {}. {}", self.clusters, self.last_words())
    }

    pub fn last_words(&self) -> String {
        let log = self.sidecar.log();
        format!("The sidecar's log ends with:\n{}", &log[log.floor_char_boundary(log.len().saturating_sub(4000))..])
    }
}

fn start_sidecar(scenario: &Scenario) -> Result<Sidecar> {
    let secret = scenario.home().join("webhook-secret");
    fs::write(&secret, WEBHOOK_SECRET)?;
    let mut command = scenario.command(product::sidecar()?);
    command.arg("--kubeconfig").arg(scenario.sidecar_kubeconfig()).arg("--webhook-secret-file").arg(secret);
    command.args(["--listen", &format!("127.0.0.1:{}", free_port()?), "--leader-elect"]);
    // The interval is long so that only the webhook can bring a commit.
    command.args(["--repo", &scenario.repo.url(), "--path", fleet::DIRECTORY, "--interval", "1h"]);
    Ok(scenario.spawn_sidecar(command))
}

fn is_bookkeeping(request: &Request) -> bool {
    ["clusterrollouts", "rolloutsources", "events", "leases"].contains(&request.resource.as_str())
}

/// The status of an AWSCluster whose bastion runs as its spec says.
fn provisioned(cluster: &Object) -> Value {
    let holds = |kind: &str| json!({"type": kind, "status": "True", "lastTransitionTime": cluster.get("metadata.creationTimestamp")});
    json!({
        "ready": true,
        "conditions": (["Ready", "VpcReady", "SubnetsReady", "LoadBalancerReady", "BastionHostReady"].map(holds)),
        "bastion": {
            "id": format!("i-{}", cluster.name()),
            "instanceState": "running",
            "publicIp": "192.0.2.10",
            "imageId": cluster.get("spec.bastion.ami"),
            "type": cluster.get("spec.bastion.instanceType"),
            "sshKeyName": cluster.get("spec.sshKeyName"),
        },
    })
}
