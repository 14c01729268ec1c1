//! Whether Cluster API has finished with the live specs, judged without asking capx.

use anyhow::{Result, bail, ensure};
use capx_sandbox::{Api, Object};

/// Succeeds when every control plane and pool of a namespace has just its wanted Machines, ready and up to date.
pub(crate) fn check(api: &Api, namespace: &str) -> Result<()> {
    let clusters = api.list("Cluster", namespace)?;
    ensure!(!clusters.is_empty(), "there is no Cluster");
    for cluster in clusters.iter().filter(|cluster| cluster.get("spec.topology").is_some()) {
        ensure!(holds(cluster, "TopologyReconciled"), "the topology of {} is not reconciled", cluster.name());
    }
    let control_planes = api.list("KubeadmControlPlane", namespace)?;
    ensure!(control_planes.len() >= clusters.len(), "a Cluster has no control plane yet");
    let pools = api.list("MachineDeployment", namespace)?;
    let sets = api.list("MachineSet", namespace)?;
    let machines = api.list("Machine", namespace)?;

    for holder in control_planes.iter().chain(&pools) {
        let is_pool = holder.kind() == "MachineDeployment";
        let label = if is_pool { "cluster.x-k8s.io/deployment-name" } else { "cluster.x-k8s.io/control-plane-name" };
        let is_member = |object: &&Object| object.label(label) == Some(holder.name());
        let name = holder.name();
        ensure!(holder.int("status.observedGeneration") == holder.int("metadata.generation"), "{name} is not observed");
        let count = machines.iter().filter(is_member).count();
        ensure!(holder.int("spec.replicas") == Some(count.try_into()?), "{name} has {count} machines");
        // A pool's counters and its Machines' conditions lag behind an edit; its MachineSets cannot.
        let mut populated = sets.iter().filter(is_member).filter(|set| set.int("spec.replicas") != Some(0));
        if let Some(set) = populated.find(|set| blueprint(set) != blueprint(holder)) {
            bail!("{name} still has the MachineSet {}", set.name());
        }
        let counters = ["ready", "available", "upToDate"].map(|what| holder.int(&format!("status.{what}Replicas")));
        ensure!(counters == [holder.int("spec.replicas"); 3], "{name} counts {counters:?}");
        ensure!(is_pool || holds(holder, "Available"), "{name} is not available");
        ensure!(is_pool || !holds(holder, "RollingOut"), "{name} is rolling out");
    }
    for machine in &machines {
        let is_done = !machine.is_deleting() && holds(machine, "Ready") && holds(machine, "UpToDate");
        ensure!(
            is_done,
            "Machine {} ({}) is not ready and up to date",
            machine.name(),
            machine.str("status.phase").unwrap_or("new")
        );
    }
    Ok(())
}

fn blueprint(holder: &Object) -> [Option<&str>; 4] {
    ["version", "failureDomain", "infrastructureRef.name", "bootstrap.configRef.name"]
        .map(|field| holder.str(&format!("spec.template.spec.{field}")))
}

fn holds(object: &Object, condition: &str) -> bool {
    object.items("status.conditions").iter().any(|entry| {
        entry["type"] == condition
            && entry["status"] == "True"
            && entry["observedGeneration"].as_i64() == object.int("metadata.generation")
    })
}
