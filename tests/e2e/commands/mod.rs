//! The plugin's live commands. On bare servers the test plays Cluster API.

mod apply;
mod gc;
mod helm;
mod install;
mod migration;
mod status;
mod summaries;
mod suspension;

use std::thread;

use capx_tests::*;
use serde_json::Value;

const AMI: &str = "spec.template.spec.ami.id";
const TEMPLATE: &str = "spec.template.spec.infrastructureRef.name";
const SUSPENDED: &str = "capx.dev/suspended";
const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";

/// A repository with one cluster, and a server that has nothing of it or of capx.
fn bare(topic: &str) -> Scenario {
    let s = Scenario::bare(topic, &[Crds::ClusterApi, Crds::Aws]);
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().build());
    s
}

/// The same, with the cluster running as an engine applied it.
fn unmanaged(topic: &str) -> Scenario {
    let s = bare(topic);
    s.kubectl(&["apply", "--server-side", "-f", "."]).succeeds();
    s.finish_rollouts();
    s
}

/// Plays Cluster API, whose objects may be only half there.
fn play(s: &Scenario) {
    let _ = capx_sandbox::finish_rollouts(s.api(), &s.name);
}

fn apply(s: &Scenario, args: &[&str]) -> Run {
    let mut command = s.command(binary("kubectl-capx"));
    command.arg("apply").args(args);
    let applying = thread::spawn(move || Run::of(&mut command));
    eventually("apply to end", PATIENCE, || {
        play(s);
        applying.is_finished()
    });
    applying.join().unwrap()
}

fn status(s: &Scenario) -> Value {
    s.capx(&["status", &s.name, "-o", "json"]).json()["clusters"][0].take()
}

fn sync_to(s: &Scenario, state: &str) {
    s.wait_for_sync();
    eventually(state, PATIENCE, || {
        play(s);
        s.rollout_in(&s.name, state)
    });
}

fn worker_template(s: &Scenario) -> String {
    s.get("MachineDeployment", &s.named("workers")).str(TEMPLATE).unwrap().to_owned()
}

fn change_image(s: &Scenario) {
    s.repo.set("AWSMachineTemplate", &s.named("workers"), AMI, IMAGES[1]);
}
