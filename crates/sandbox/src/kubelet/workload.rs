//! One workload cluster: a real API server, filled with what kubeadm and the kubelets would put there.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Weak};
use std::thread;

use anyhow::{Context, Result};
use capx_manifest::Object;
use serde_json::{Value, json};

use super::{is_control_plane, report};
use crate::api::{Api, tolerate};
use crate::daemons;
use crate::process::Process;
use crate::server::Server;
use crate::wait::{START_TIMEOUT, wait_for};

const STATIC_PODS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];
const PODS: &str = "/api/v1/namespaces/kube-system/pods";

enum Task {
    HandOverCredentials(Object),
    Initialize(Object),
    /// A Machine, and the management cluster that has it.
    Join(Object, Api),
    Leave(Object),
}

/// Dropping it stops the API server at once. Its own thread does the talking, so that it holds up no other cluster.
pub(super) struct Workload {
    tasks: Sender<Task>,
    _api_server: Process,
    _alive: Arc<()>,
}

impl Workload {
    pub fn start(management: &Server, etcd: &str, cluster: &Object) -> Result<Self> {
        let port = cluster
            .int("spec.controlPlaneEndpoint.port")
            .filter(|_| cluster.str("spec.controlPlaneEndpoint.host") == Some("127.0.0.1"))
            .with_context(|| format!("{} gets no Nodes without a controlPlaneEndpoint on 127.0.0.1", cluster.key()))?
            .try_into()?;
        let id = format!("{}-{}", cluster.name(), cluster.uid().unwrap_or_default());
        let api_server = daemons::workload_api_server(management, etcd, &id, port)?;
        let alive = Arc::new(());
        let agent =
            Agent { management: management.clone(), api: management.api_at(port)?, alive: Arc::downgrade(&alive) };
        let (tasks, inbox) = mpsc::channel();
        tasks.send(Task::HandOverCredentials(cluster.clone()))?;
        tasks.send(Task::Initialize(cluster.clone()))?;
        thread::spawn(move || inbox.iter().for_each(|task| agent.persist(&task)));
        Ok(Self { tasks, _api_server: api_server, _alive: alive })
    }

    pub fn join(&self, machine: &Object, management: &Api) {
        let _ = self.tasks.send(Task::Join(machine.clone(), management.clone()));
    }

    pub fn leave(&self, machine: &Object) {
        let _ = self.tasks.send(Task::Leave(machine.clone()));
    }
}

struct Agent {
    management: Server,
    api: Api,
    alive: Weak<()>,
}

impl Agent {
    /// Retries, as a kubelet does, until the task is done or the cluster is gone.
    fn persist(&self, task: &Task) {
        let (Task::HandOverCredentials(subject)
        | Task::Initialize(subject)
        | Task::Join(subject, _)
        | Task::Leave(subject)) = task;
        let what = subject.key().to_string();
        let outcome = wait_for(&what, START_TIMEOUT, || {
            if self.alive.strong_count() == 0 {
                return Ok(Some(()));
            }
            let attempt = match task {
                Task::HandOverCredentials(cluster) => self.hand_over_credentials(cluster),
                Task::Initialize(_) if !self.api.is_ready() => return Ok(None),
                Task::Initialize(_) => self.initialize(),
                Task::Join(machine, management) => self.join(machine, management),
                Task::Leave(machine) => self.leave(machine),
            };
            Ok(attempt.context(what.clone()).inspect_err(|error| report(&self.management, error)).ok())
        });
        if let Err(error) = outcome {
            report(&self.management, &error);
        }
    }

    /// Does not wait for the API server. Cluster API connects as soon as the infrastructure is up, and backs off for
    /// half a minute if it finds no kubeconfig.
    fn hand_over_credentials(&self, cluster: &Object) -> Result<()> {
        let create = |purpose: &str, kind: &str, data: Value| {
            self.management.api().create_if_absent(&Object(json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "type": kind,
                "metadata": {
                    "namespace": cluster.namespace(),
                    "name": format!("{}-{purpose}", cluster.name()),
                    "labels": {"cluster.x-k8s.io/cluster-name": cluster.name()},
                },
                "stringData": data,
            })))
        };
        // An opaque kubeconfig is the user's, which the control plane leaves alone.
        create("kubeconfig", "Opaque", json!({"value": self.management.kubeconfig_at(&self.api)?}))?;
        // The control plane waits for the last two, so it never makes an authority of its own.
        let authority = self.management.authority();
        for purpose in ["ca", "sa", "proxy", "etcd", "apiserver-etcd-client"] {
            create(
                purpose,
                "cluster.x-k8s.io/secret",
                json!({"tls.crt": authority.certificate, "tls.key": authority.key}),
            )?;
        }
        Ok(())
    }

    fn initialize(&self) -> Result<()> {
        let configuration = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n";
        self.create(
            "/api/v1/namespaces/kube-system/configmaps",
            &json!({"metadata": {"name": "kubeadm-config"}, "data": {"ClusterConfiguration": configuration}}),
        )
    }

    fn join(&self, machine: &Object, management: &Api) -> Result<()> {
        let healthy =
            [("Ready", "True"), ("MemoryPressure", "False"), ("DiskPressure", "False"), ("PIDPressure", "False")];
        let mut node = Object(json!({
            "metadata": {"name": machine.name()},
            "spec": {"providerID": machine.str("spec.providerID")},
            "status": {
                "conditions": healthy.map(|(kind, status)| json!({"type": kind, "status": status})),
                "nodeInfo": {"kubeletVersion": machine.str("spec.version")},
            },
        }));
        if is_control_plane(machine) {
            let role = "node-role.kubernetes.io/control-plane";
            node.set_label(role, "");
            node.set("spec.taints", json!([{"key": role, "effect": "NoSchedule"}]));
            Self::state_certificate_expiry(machine, management)?;
            for component in STATIC_PODS {
                self.run_static_pod(component, machine.name())?;
            }
        }
        self.create("/api/v1/nodes", &node.0)
    }

    /// Without it the control plane would port-forward to the machine to read its certificate.
    fn state_certificate_expiry(machine: &Object, management: &Api) -> Result<()> {
        let Some(config) = machine.str("spec.bootstrap.configRef.name") else { return Ok(()) };
        let patch = json!({"metadata": {"annotations": {"machine.cluster.x-k8s.io/certificates-expiry": "2099-01-01T00:00:00Z"}}});
        tolerate(404, management.patch("KubeadmConfig", machine.namespace(), config, patch)).map(drop)
    }

    fn run_static_pod(&self, component: &str, node: &str) -> Result<()> {
        let name = format!("{component}-{node}");
        let pod = json!({
            "metadata": {
                "name": name,
                "labels": {"component": component, "tier": "control-plane"},
                "annotations": {"kubernetes.io/config.mirror": "sandbox"},
            },
            "spec": {"nodeName": node, "containers": [{"name": component, "image": component}]},
        });
        self.create(PODS, &pod)?;
        let running = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
        self.api.request("PATCH", &format!("{PODS}/{name}/status"), Some(&running)).map(drop)
    }

    /// Cluster API deletes the Node, and leaves its pods to a garbage collector that does not run here.
    fn leave(&self, machine: &Object) -> Result<()> {
        let path = format!("{PODS}?gracePeriodSeconds=0&fieldSelector=spec.nodeName%3D{}", machine.name());
        self.api.request("DELETE", &path, None).map(drop)
    }

    fn create(&self, path: &str, object: &Value) -> Result<()> {
        tolerate(409, self.api.request("POST", path, Some(object))).map(drop)
    }
}
