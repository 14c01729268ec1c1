//! Windows, soaks, approvals, queued upgrades, changed Secrets and the brake, on the real controllers.

mod brake;
mod content;
mod policy;
mod upgrades;

use capx_tests::*;

const AMI: &str = "spec.template.spec.ami.id";

fn annotate(s: &Scenario, cluster: &str, key: &str, value: &str) {
    s.repo.edit("Cluster", cluster, |it| it.set_annotation(&format!("capx.dev/{key}"), value));
}

/// How many machines a cluster has ever had.
fn built(s: &Scenario, cluster: &str) -> usize {
    s.machines().iter().filter(|machine| machine.cluster == cluster).count()
}
