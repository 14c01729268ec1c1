//! A one-cluster commit, from the webhook to the update of its pool.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use capx_sandbox::{Api, Object, wait_for};
use capx_tests::Sidecar;

use crate::fleet::{self, NEW_IMAGE};
use crate::managed::Managed;
use crate::timing::{MOST_RUNS, Times};
use crate::usage;

const TEMPLATE: &str = "spec.template.spec.infrastructureRef.name";
const AFTERMATH: Duration = Duration::from_secs(1);
const IDLE: Duration = Duration::from_millis(250);
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Each change to an object, with the time at which a watcher such as a controller learns of it.
pub type Updates = Receiver<(Instant, Object)>;

/// The times in both fleets. They take turns, so that noise reaches them alike.
pub fn latencies(fleets: [&Managed; 2]) -> Result<[Times; 2]> {
    latencies_among(fleets.map(|managed| (managed, managed.clusters)))
}

/// The commits go to so many of each fleet's first clusters.
pub fn latencies_among(fleets: [(&Managed, usize); 2]) -> Result<[Times; 2]> {
    let pools =
        |it: &Managed| watch(it.scenario.api(), "MachineDeployment", "cluster.x-k8s.io/v1beta2/machinedeployments");
    let updates = [pools(fleets[0].0)?, pools(fleets[1].0)?];
    let mut runs = [Vec::new(), Vec::new()];
    for run in 0..MOST_RUNS {
        for (((managed, among), updates), runs) in fleets.iter().zip(&updates).zip(&mut runs) {
            let index = run * among / MOST_RUNS;
            fleet::commit_new_image(&managed.scenario.repo, index);
            wait_until_idle(fleets.map(|(managed, _)| &managed.sidecar))?;
            runs.push(latency(managed, updates, &fleet::name(index)).with_context(|| managed.last_words())?);
        }
    }
    Ok(runs.map(Times::new))
}

/// So that what follows one commit, such as the search for unused copies, does not slow the next.
pub fn wait_until_idle(sidecars: [&Sidecar; 2]) -> Result<()> {
    let used = || sidecars.iter().map(|sidecar| usage::cpu_time(sidecar.id())).sum::<Result<Duration>>();
    thread::sleep(AFTERMATH);
    wait_for("the sidecars to idle", DEADLINE, || {
        let before = used()?;
        thread::sleep(IDLE);
        Ok((used()? == before).then_some(()))
    })
}

/// Pools roll one at a time, so one commit brings one update until controllers have finished with it.
fn latency(managed: &Managed, updates: &Updates, cluster: &str) -> Result<Duration> {
    ensure!(updates.try_recv().is_err(), "a pool changed before the webhook was called");
    let started = Instant::now();
    managed.call_webhook()?;
    let (ended, pool) = updates.recv_timeout(DEADLINE).with_context(|| format!("waiting for a pool of {cluster}"))?;

    ensure!(pool.str("spec.clusterName") == Some(cluster), "a commit to {cluster} changed {}", pool.name());
    let template = managed.scenario.get("AWSMachineTemplate", pool.str(TEMPLATE).unwrap_or_default());
    ensure!(template.str("spec.template.spec.ami.id") == Some(NEW_IMAGE), "{} has the old image", pool.name());
    Ok(ended - started)
}

/// `resource` is the kind's path below `/apis`.
pub fn watch(api: &Api, kind: &str, resource: &str) -> Result<Updates> {
    let page = api.request("GET", &format!("/apis/{resource}?limit=1"), None)?;
    let version = page.resource_version().context("a list without a version")?;
    // The server refuses a watch of a new kind until it has filled its cache.
    let events = wait_for("the server to take a watch", DEADLINE, || Ok(api.watch(kind, version).ok()))?;
    let (sender, updates) = mpsc::channel();
    // It ends with the server.
    thread::spawn(move || {
        let mut changes = events.map_while(Result::ok).filter(|event| event.str("type") == Some("MODIFIED"));
        changes.try_for_each(|mut event| sender.send((Instant::now(), Object(event.0["object"].take()))))
    });
    Ok(updates)
}
