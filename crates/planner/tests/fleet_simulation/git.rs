//! What the operator means for one cluster, and the manifests that say so, slips included.

use std::collections::BTreeMap;

use capx_manifest::Object;
use serde_json::{Value, json};

use crate::control::Policy;

pub const CLUSTERS: [&str; 3] = ["canary", "east", "west"];
pub const PLANE: &str = "plane";
pub const CORE: &str = "cluster.x-k8s.io/v1beta2";
pub const INFRA: &str = "infrastructure.cluster.x-k8s.io/v1beta2";
pub const BOOT: &str = "bootstrap.cluster.x-k8s.io/v1beta2";
pub const CONTROL: &str = "controlplane.cluster.x-k8s.io/v1beta2";
pub const IMAGE: &str = "spec.template.spec.image";
pub const FAR_FUTURE: &str = "2099-01-01T00:00:00Z";

/// What a machine is made of. An image whose name starts with `bad` never boots.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    pub version: String,
    pub image: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub build: Build,
    pub replicas: usize,
    /// Whether it has a `rollout.after`, which is never reached.
    pub is_scheduled: bool,
}

/// The control plane and the pools, by their short names.
pub type Shape = BTreeMap<String, Group>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slip {
    ClusterName,
    OtherClustersName,
    NoClusterName,
    Kind,
    Group,
    Namespace,
    LostTemplate,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub name: &'static str,
    pub wave: i64,
    pub has_topology: bool,
    pub patch: u32,
    /// For the control plane, for the pools whose names start with `a`, and for the others.
    pub images: [String; 3],
    pub pools: BTreeMap<&'static str, usize>,
    pub urgent: Option<&'static str>,
    pub is_scheduled: bool,
    pub slip: Option<(&'static str, Slip)>,
    /// Whether its ClusterRollout is too large to be written.
    pub is_oversized: bool,
    pub policy: Policy,
}

pub fn slot(group: &str) -> usize {
    if group == PLANE { 0 } else { 1 + usize::from(!group.starts_with('a')) }
}

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str, spec: Value) -> Object {
    let metadata = json!({"name": name, "namespace": namespace});
    let mut object = Object(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}));
    object.0["spec"] = spec;
    object
}

pub fn reference(target: &Object) -> Value {
    json!({"apiGroup": target.group(), "kind": target.kind(), "name": target.name()})
}

pub fn machine_template(namespace: &str, name: &str, image: &str) -> Object {
    object(INFRA, "AWSMachineTemplate", namespace, name, json!({"template": {"spec": {"image": image}}}))
}

pub fn control_plane(cluster: &str, version: &str, machines: &Object) -> Object {
    let template = json!({"spec": {"infrastructureRef": reference(machines)}});
    let spec = json!({"replicas": 1, "version": version, "machineTemplate": template});
    object(CONTROL, "KubeadmControlPlane", cluster, &format!("{cluster}-{PLANE}"), spec)
}

pub fn pool(cluster: &str, name: &str, group: &Group, machines: &Object) -> Object {
    let inner = json!({
        "clusterName": cluster,
        "version": group.build.version,
        "infrastructureRef": reference(machines),
        "bootstrap": {"dataSecretName": "boot"},
    });
    let spec = json!({"clusterName": cluster, "replicas": group.replicas, "template": {"spec": inner}});
    let mut pool = object(CORE, "MachineDeployment", cluster, &format!("{cluster}-{name}"), spec);
    if group.is_scheduled {
        pool.set("spec.rollout.after", FAR_FUTURE);
    }
    pool
}

impl Spec {
    pub fn new(name: &'static str, wave: i64, has_topology: bool) -> Self {
        Self {
            name,
            wave,
            has_topology,
            patch: 0,
            images: ["p0", "a0", "b0"].map(str::to_owned),
            pools: BTreeMap::from([("a", 1), ("b", 1)]),
            urgent: None,
            is_scheduled: false,
            slip: None,
            is_oversized: false,
            policy: Policy::default(),
        }
    }

    pub fn shape(&self) -> Shape {
        let group = |(name, replicas): (&&str, &usize)| {
            let build = Build { version: format!("v1.30.{}", self.patch), image: self.images[slot(name)].clone() };
            (name.to_string(), Group { build, replicas: *replicas, is_scheduled: self.is_scheduled && slot(name) == 1 })
        };
        self.pools.iter().chain([(&PLANE, &1)]).map(group).collect()
    }

    pub fn manifests(&self) -> Vec<Object> {
        let mut cluster = object(CORE, "Cluster", self.name, self.name, json!({}));
        cluster.set_annotation("capx.dev/wave", self.wave.to_string());
        cluster.set_annotation("capx.dev/allow-delete", "true");
        self.policy.annotate(&mut cluster);
        if self.has_topology { self.with_class(cluster) } else { self.plain(cluster) }
    }

    fn plain(&self, mut cluster: Object) -> Vec<Object> {
        let mut objects = Vec::new();
        for (name, group) in self.shape() {
            let machines = machine_template(self.name, &format!("{}-{name}", self.name), &group.build.image);
            if name == PLANE {
                let plane = control_plane(self.name, &group.build.version, &machines);
                cluster.set("spec.controlPlaneRef", reference(&plane));
                objects.extend([plane, machines]);
                continue;
            }
            let mut pool = pool(self.name, &name, &group, &machines);
            if self.urgent == Some(&name) {
                pool.set_annotation("capx.dev/urgent", "true");
            }
            let slip = self.slip.filter(|(slipped, _)| *slipped == name).map(|(_, slip)| slip);
            match slip {
                Some(Slip::ClusterName) => pool.set("spec.clusterName", &self.name[1..]),
                Some(Slip::OtherClustersName) => pool.set("spec.clusterName", CLUSTERS[usize::from(self.wave == 0)]),
                Some(Slip::NoClusterName) => drop(pool.remove("spec.clusterName")),
                Some(Slip::Kind) => pool.set("kind", "MachineDeplyment"),
                Some(Slip::Group) => pool.set("apiVersion", "cluster.k8s.io/v1beta2"),
                Some(Slip::Namespace) => pool.set("metadata.namespace", "default"),
                Some(Slip::LostTemplate) | None => {}
            }
            objects.extend([pool].into_iter().chain((slip != Some(Slip::LostTemplate)).then_some(machines)));
        }
        objects.push(cluster);
        objects
    }

    fn with_class(&self, mut cluster: Object) -> Vec<Object> {
        let empty =
            |api_version, kind, name| object(api_version, kind, self.name, name, json!({"template": {"spec": {}}}));
        let net = empty(INFRA, "AWSClusterTemplate", "net");
        let kubeadm = empty(CONTROL, "KubeadmControlPlaneTemplate", "kubeadm");
        let boot = empty(BOOT, "KubeadmConfigTemplate", "boot");
        let machines = [0, 1, 2].map(|slot| machine_template(self.name, &format!("slot{slot}"), &self.images[slot]));
        let to = |it: &Object| json!({"templateRef": {"apiVersion": it.api_version(), "kind": it.kind(), "name": it.name()}});
        let worker = |slot: usize| json!({"class": format!("w{slot}"), "infrastructure": to(&machines[slot]), "bootstrap": to(&boot)});
        let spec = json!({"infrastructure": to(&net), "controlPlane": to(&kubeadm), "workers": {"machineDeployments": [worker(1), worker(2)]}});
        let mut class = object(CORE, "ClusterClass", self.name, "standard", spec);
        class.set("spec.controlPlane.machineInfrastructure", to(&machines[0]));

        let shape = self.shape();
        let entry = |(name, group): (&String, &Group)| {
            let mut entry = json!({"class": format!("w{}", slot(name)), "name": name, "replicas": group.replicas});
            if group.is_scheduled {
                entry["rollout"] = json!({"after": FAR_FUTURE});
            }
            entry
        };
        let pools: Vec<Value> = shape.iter().filter(|(name, _)| *name != PLANE).map(entry).collect();
        let topology = json!({
            "classRef": {"name": "standard"},
            "version": shape[PLANE].build.version,
            "controlPlane": {"replicas": 1},
            "workers": {"machineDeployments": pools},
        });
        cluster.set("spec.topology", topology);
        [cluster, class, net, kubeadm, boot].into_iter().chain(machines).collect()
    }
}
