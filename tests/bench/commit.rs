//! A one-cluster commit, from the webhook to the update of its pool.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use capx_sandbox::{Object, wait_for};

use crate::fleet::{self, NEW_IMAGE};
use crate::managed::Managed;
use crate::timing::{MOST_RUNS, Times};
use crate::usage;

const TEMPLATE: &str = "spec.template.spec.infrastructureRef.name";
const AFTERMATH: Duration = Duration::from_secs(1);
const IDLE: Duration = Duration::from_millis(250);
const DEADLINE: Duration = Duration::from_secs(60);

/// The times in both fleets. They take turns, so that noise reaches them alike.
pub fn latencies(fleets: [&Managed; 2]) -> Result<[Times; 2]> {
    let updates = [watch_pools(fleets[0])?, watch_pools(fleets[1])?];
    let mut runs = [Vec::new(), Vec::new()];
    for run in 0..MOST_RUNS {
        for ((managed, updates), runs) in fleets.iter().zip(&updates).zip(&mut runs) {
            let index = run * managed.clusters / MOST_RUNS;
            fleet::commit_new_image(&managed.scenario.repo, index);
            wait_until_idle(fleets)?;
            runs.push(latency(managed, updates, &fleet::name(index)).with_context(|| managed.last_words())?);
        }
    }
    Ok(runs.map(Times::new))
}

/// So that what follows one commit, such as the search for unused copies, does not slow the next.
fn wait_until_idle(fleets: [&Managed; 2]) -> Result<()> {
    let used = || fleets.iter().map(|managed| usage::cpu_time(managed.sidecar.id())).sum::<Result<Duration>>();
    thread::sleep(AFTERMATH);
    wait_for("the sidecars to idle", DEADLINE, || {
        let before = used()?;
        thread::sleep(IDLE);
        Ok((used()? == before).then_some(()))
    })
}

/// Pools roll one at a time, so one commit brings one update until controllers have finished with it.
fn latency(managed: &Managed, updates: &Receiver<(Instant, Object)>, cluster: &str) -> Result<Duration> {
    ensure!(updates.try_recv().is_err(), "a pool changed before the webhook was called");
    let started = Instant::now();
    managed.call_webhook()?;
    let (ended, pool) = updates.recv_timeout(DEADLINE).with_context(|| format!("waiting for a pool of {cluster}"))?;

    ensure!(pool.str("spec.clusterName") == Some(cluster), "a commit to {cluster} changed {}", pool.name());
    let template = managed.scenario.get("AWSMachineTemplate", pool.str(TEMPLATE).unwrap_or_default());
    ensure!(template.str("spec.template.spec.ami.id") == Some(NEW_IMAGE), "{} has the old image", pool.name());
    Ok(ended - started)
}

/// Each change to a pool, with the time at which a watcher such as Cluster API's controller learns of it.
fn watch_pools(managed: &Managed) -> Result<Receiver<(Instant, Object)>> {
    let api = managed.scenario.api();
    let page = api.request("GET", "/apis/cluster.x-k8s.io/v1beta2/machinedeployments?limit=1", None)?;
    let events = api.watch("MachineDeployment", page.resource_version().context("a list without a version")?)?;
    let (sender, updates) = mpsc::channel();
    // It ends with the server.
    thread::spawn(move || {
        let mut changes = events.map_while(Result::ok).filter(|event| event.str("type") == Some("MODIFIED"));
        changes.try_for_each(|mut event| sender.send((Instant::now(), Object(event.0["object"].take()))))
    });
    Ok(updates)
}
