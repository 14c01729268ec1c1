//! kubectl with the same fleet, on an API server of its own.

use std::process::Command;

use anyhow::{Result, ensure};
use capx_sandbox::{Crds, Program};
use capx_tests::Scenario;

use crate::fleet::{self, DIRECTORY, NEW_IMAGE};
use crate::table::Table;
use crate::timing::{self, Times, expect_lines};
use crate::usage;

pub const APPLY: &str = "`kubectl apply --server-side`";
pub const DIFF: &str = "`kubectl diff --server-side`";

pub struct Peer {
    scenario: Scenario,
    clusters: usize,
}

impl Peer {
    /// Applies the fleet to an empty server, and gives how long that took. Then it commits a change to one cluster.
    pub fn first_apply(clusters: usize, table: &mut Table) -> Result<(Self, Times)> {
        let peer = Self { scenario: Scenario::bare("peer", &[Crds::ClusterApi, Crds::Aws]), clusters };
        fleet::commit(&peer.scenario.repo, &peer.scenario.name, clusters);
        let idle = usage::servers_cpu_time()?;
        let took = peer.apply()?;
        let servers = (usage::servers_cpu_time()? - idle).as_secs_f64();
        table.note(format!("For kubectl's first apply, the API server and etcd used {servers:.1} s of CPU."));
        fleet::commit_new_image(&peer.scenario.repo, peer.changed());
        Ok((peer, took))
    }

    pub fn diff(&self) -> Result<Times> {
        timing::once(&mut self.kubectl("diff")?, 1, |output| expect_lines(output, 1, &["+ ", NEW_IMAGE]))
    }

    pub fn apply_change(self) -> Result<Times> {
        let took = self.apply()?;
        let template = self.scenario.get("AWSMachineTemplate", &format!("{}-workers", fleet::name(self.changed())));
        ensure!(template.str("spec.template.spec.ami.id") == Some(NEW_IMAGE), "kubectl did not apply the change");
        Ok(took)
    }

    fn changed(&self) -> usize {
        self.clusters / 2
    }

    fn apply(&self) -> Result<Times> {
        let objects = self.clusters * fleet::OBJECTS;
        timing::once(&mut self.kubectl("apply")?, 0, |output| expect_lines(output, objects, &["serverside-applied"]))
    }

    fn kubectl(&self, verb: &str) -> Result<Command> {
        let mut command = self.scenario.command(Program::Kubectl.path()?);
        command.args([verb, "--server-side", "-f", DIRECTORY]);
        Ok(command)
    }
}
