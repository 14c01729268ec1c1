//! The history of every Machine, kept in a file so that attached processes read it too.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::Write;

use anyhow::Result;
use capx_manifest::Object;
use serde::{Deserialize, Serialize};

use super::is_control_plane;
use crate::api::Api;
use crate::server::Server;

const FILE: &str = "machines.jsonl";

/// What a Machine was built from, and what became of it.
///
/// `created`, `joined` and `deleted` are ticks of one counter, so they order events across Machines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineRecord {
    pub uid: String,
    pub namespace: String,
    pub name: String,
    pub cluster: String,
    pub control_plane: bool,
    /// The name of its control plane or MachineDeployment.
    pub owner: String,
    pub version: String,
    pub failure_domain: String,
    pub image: String,
    pub instance_type: String,
    /// Its `preKubeadmCommands`, then its `postKubeadmCommands`.
    pub commands: Vec<String>,
    pub created: u64,
    /// When Cluster API found its Node.
    pub joined: Option<u64>,
    /// When the Machine was gone from the API server.
    pub deleted: Option<u64>,
}

impl MachineRecord {
    /// Whether it has joined and still exists.
    pub fn is_running(&self) -> bool {
        self.joined.is_some() && self.deleted.is_none()
    }
}

pub(super) struct Recorder {
    api: Api,
    file: File,
    ticks: u64,
    live: HashMap<String, MachineRecord>,
}

impl Recorder {
    pub fn new(server: &Server) -> Result<Self> {
        let file = File::create(server.dir().join(FILE))?;
        Ok(Self { api: server.api().clone(), file, ticks: 0, live: HashMap::new() })
    }

    pub fn present(&mut self, machine: &Object) -> Result<MachineRecord> {
        self.ticks += 1;
        let known = self.live.get(machine.uid().unwrap_or_default());
        let mut record = match known {
            Some(record) if !record.instance_type.is_empty() => record.clone(),
            // Its AWSMachine had not appeared yet.
            Some(record) => self.describe(machine, record.created)?,
            None => self.describe(machine, self.ticks)?,
        };
        if machine.get("status.nodeRef").is_some() {
            record.joined.get_or_insert(self.ticks);
        }
        if known != Some(&record) {
            self.append(&record)?;
            self.live.insert(record.uid.clone(), record.clone());
        }
        Ok(record)
    }

    pub fn gone(&mut self, machine: &Object) -> Result<()> {
        self.ticks += 1;
        match self.live.remove(machine.uid().unwrap_or_default()) {
            Some(record) => self.append(&MachineRecord { deleted: Some(self.ticks), ..record }),
            None => Ok(()),
        }
    }

    fn append(&mut self, record: &MachineRecord) -> Result<()> {
        Ok(self.file.write_all(format!("{}\n", serde_json::to_string(record)?).as_bytes())?)
    }

    fn describe(&self, machine: &Object, created: u64) -> Result<MachineRecord> {
        let text = |object: &Object, path: &str| object.str(path).unwrap_or_default().to_owned();
        let follow = |reference: &str| match machine.str(&format!("{reference}.kind")) {
            Some(kind) => self.api.get(kind, machine.namespace(), &text(machine, &format!("{reference}.name"))),
            None => Ok(None),
        };
        let infrastructure = follow("spec.infrastructureRef")?.unwrap_or_default();
        let bootstrap = follow("spec.bootstrap.configRef")?.unwrap_or_default();
        let commands =
            bootstrap.items("spec.preKubeadmCommands").iter().chain(bootstrap.items("spec.postKubeadmCommands"));
        let owner = ["cluster.x-k8s.io/control-plane-name", "cluster.x-k8s.io/deployment-name"]
            .into_iter()
            .find_map(|label| machine.label(label));
        Ok(MachineRecord {
            uid: text(machine, "metadata.uid"),
            namespace: machine.namespace().into(),
            name: machine.name().into(),
            cluster: text(machine, "spec.clusterName"),
            control_plane: is_control_plane(machine),
            owner: owner.unwrap_or_default().into(),
            version: text(machine, "spec.version"),
            failure_domain: text(machine, "spec.failureDomain"),
            image: text(&infrastructure, "spec.ami.id"),
            instance_type: text(&infrastructure, "spec.instanceType"),
            commands: commands.filter_map(|command| Some(command.as_str()?.to_owned())).collect(),
            created,
            joined: None,
            deleted: None,
        })
    }
}

/// The latest record of each Machine that a namespace ever had, oldest first.
pub(crate) fn read(server: &Server, namespace: &str) -> Result<Vec<MachineRecord>> {
    let lines = fs::read_to_string(server.dir().join(FILE))?;
    let mut records = BTreeMap::new();
    // A last line without its newline is still being written.
    for line in lines.split_inclusive('\n').filter(|line| line.ends_with('\n') && line.contains(namespace)) {
        let record: MachineRecord = serde_json::from_str(line)?;
        if record.namespace == namespace {
            records.insert(record.created, record);
        }
    }
    Ok(records.into_values().collect())
}
