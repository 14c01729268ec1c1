//! The stand-in for all that runs on a machine: each Cluster gets an API server, and each Machine a Node there.

mod records;
mod watch;
mod workload;

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use capx_manifest::Object;

pub use self::records::MachineRecord;
use self::records::Recorder;
pub(crate) use self::records::read as read_records;
use self::watch::Event;
use self::workload::Workload;
use crate::server::Server;

/// The instance type whose machines start in EC2 but never become Nodes.
pub const NEVER_BOOTS: &str = "t3.nano";

/// `clusterctl move` sets this on what it deletes from the source, all of which keeps running.
const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

/// The workload clusters that run. Each does so while any management cluster that shares this has its Cluster.
#[derive(Clone, Default)]
pub(crate) struct Workloads(Arc<Mutex<HashMap<ClusterKey, Weak<Workload>>>>);

impl Workloads {
    fn find_or_start(&self, key: &ClusterKey, start: impl FnOnce() -> Result<Workload>) -> Result<Arc<Workload>> {
        let mut all = self.0.lock().expect("no holder panics");
        if let Some(running) = all.get(key).and_then(Weak::upgrade) {
            return Ok(running);
        }
        let started = Arc::new(start()?);
        all.insert(key.clone(), Arc::downgrade(&started));
        Ok(started)
    }
}

pub(crate) struct Kubelets {
    workloads: Workloads,
    events: Sender<Event>,
    thread: Option<JoinHandle<()>>,
}

impl Kubelets {
    pub fn start(server: &Server, etcd: &str, workloads: Workloads) -> Result<Self> {
        let (events, inbox) = mpsc::channel();
        let dispatcher = Dispatcher {
            server: server.clone(),
            etcd: etcd.into(),
            recorder: Recorder::new(server)?,
            running: workloads.clone(),
            workloads: HashMap::new(),
            machines: HashMap::new(),
        };
        for kind in ["Cluster", "Machine"] {
            watch::spawn(server.api().clone(), kind, events.clone());
        }
        Ok(Self { workloads, events, thread: Some(thread::spawn(move || dispatcher.run(&inbox))) })
    }

    pub fn workloads(&self) -> Workloads {
        self.workloads.clone()
    }
}

impl Drop for Kubelets {
    fn drop(&mut self) {
        let _ = self.events.send(Event::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// A Cluster's namespace and name.
type ClusterKey = (String, String);

struct Dispatcher {
    server: Server,
    etcd: String,
    recorder: Recorder,
    running: Workloads,
    /// Those whose Cluster is on this management cluster.
    workloads: HashMap<ClusterKey, Arc<Workload>>,
    /// The Machines that should have a Node, by UID, kept for a Cluster that is seen after them.
    machines: HashMap<String, Object>,
}

impl Dispatcher {
    fn run(mut self, inbox: &Receiver<Event>) {
        for event in inbox {
            let outcome = match event {
                Event::Stop => return,
                Event::Present(object) if object.kind() == "Cluster" => self.cluster_present(&object),
                Event::Present(machine) => self.machine_present(machine),
                Event::Gone(object) if object.kind() == "Cluster" => {
                    self.workloads.remove(&(object.namespace().into(), object.name().into()));
                    Ok(())
                }
                Event::Gone(machine) => self.machine_gone(&machine),
            };
            if let Err(error) = outcome {
                report(&self.server, &error);
            }
        }
    }

    fn cluster_present(&mut self, cluster: &Object) -> Result<()> {
        let key = (cluster.namespace().to_owned(), cluster.name().to_owned());
        if !self.workloads.contains_key(&key) {
            let workload = self.running.find_or_start(&key, || Workload::start(&self.server, &self.etcd, cluster))?;
            self.machines
                .values()
                .filter(|machine| cluster_of(machine) == key)
                .for_each(|machine| workload.join(machine, self.server.api()));
            self.workloads.insert(key, workload);
        }
        Ok(())
    }

    fn machine_present(&mut self, machine: Object) -> Result<()> {
        let boots = self.recorder.present(&machine)?.instance_type != NEVER_BOOTS;
        let uid = machine.uid().unwrap_or_default().to_owned();
        if boots && machine.get("spec.providerID").is_some() && !self.machines.contains_key(&uid) {
            if let Some(workload) = self.workloads.get(&cluster_of(&machine)) {
                workload.join(&machine, self.server.api());
            }
            self.machines.insert(uid, machine);
        }
        Ok(())
    }

    fn machine_gone(&mut self, machine: &Object) -> Result<()> {
        self.machines.remove(machine.uid().unwrap_or_default());
        if let Some(workload) = self.workloads.get(&cluster_of(machine))
            && machine.annotation(DELETE_FOR_MOVE).is_none()
        {
            workload.leave(machine);
        }
        self.recorder.gone(machine)
    }
}

fn cluster_of(machine: &Object) -> ClusterKey {
    (machine.namespace().into(), machine.str("spec.clusterName").unwrap_or_default().into())
}

fn is_control_plane(machine: &Object) -> bool {
    machine.label("cluster.x-k8s.io/control-plane").is_some()
}

/// Nobody waits on these threads, so their errors go where the controllers' do: to a log.
fn report(server: &Server, error: &anyhow::Error) {
    if let Ok(mut log) = File::options().create(true).append(true).open(server.log("kubelet")) {
        let _ = writeln!(log, "{error:#}");
    }
}
