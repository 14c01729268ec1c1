//! The smallest clusters that run in the sandbox, cut from `examples/`.

use capx_sandbox::{IMAGES, Object, parse_yaml};
use serde_json::json;

use crate::examples;

/// The Kubernetes version that every cluster starts at.
pub const VERSION: &str = "v1.33.4";

/// Builds a Cluster and AWSCluster `NAME`, a KubeadmControlPlane and AWSMachineTemplate `NAME-control-plane`, and for
/// each pool a MachineDeployment, AWSMachineTemplate and KubeadmConfigTemplate `NAME-POOL`.
///
/// It starts with one zone, one control-plane machine, a pool `workers` of one, and no bastion. All run `IMAGES[0]`.
pub struct PlainCluster {
    namespace: String,
    name: String,
    control_plane_replicas: u32,
    zones: u32,
    bastion: bool,
    pools: Vec<(String, u32)>,
}

impl PlainCluster {
    pub fn new(namespace: &str, name: &str) -> Self {
        let pools = vec![("workers".into(), 1)];
        Self {
            namespace: namespace.into(),
            name: name.into(),
            control_plane_replicas: 1,
            zones: 1,
            bastion: false,
            pools,
        }
    }

    pub fn control_plane_replicas(self, control_plane_replicas: u32) -> Self {
        Self { control_plane_replicas, ..self }
    }

    /// Spreads the network over the first `zones` of `eu-west-1a`, `b` and `c`.
    pub fn zones(self, zones: u32) -> Self {
        Self { zones, ..self }
    }

    /// Adds a t3.micro bastion that is open to 192.0.2.0/24.
    pub fn bastion(self) -> Self {
        Self { bastion: true, ..self }
    }

    /// Adds a pool, or resizes one.
    pub fn pool(mut self, name: &str, replicas: u32) -> Self {
        self.pools.retain(|(pool, _)| pool != name);
        self.pools.push((name.into(), replicas));
        self
    }

    pub fn without_pools(self) -> Self {
        Self { pools: Vec::new(), ..self }
    }

    /// Each call picks a new port for the cluster's endpoint, so build once and then edit.
    pub fn build(self) -> Vec<Object> {
        let files = examples::files("kustomize/base", &self.namespace, &self.name);
        let mut objects = parse(&files, "cluster.yaml");
        objects.extend(parse(&files, "control-plane.yaml"));
        let infrastructure = first(&mut objects, "AWSCluster");
        infrastructure.set("spec.network.vpc.availabilityZoneUsageLimit", self.zones);
        if self.bastion {
            let bastion = json!({"enabled": true, "ami": IMAGES[0], "instanceType": "t3.micro", "allowedCIDRBlocks": ["192.0.2.0/24"]});
            infrastructure.set("spec.bastion", bastion);
        }
        first(&mut objects, "KubeadmControlPlane").set("spec.replicas", self.control_plane_replicas);
        for (pool, replicas) in &self.pools {
            let name = format!("{}-{pool}", self.name);
            let mut members = parse(&files, "workers.yaml");
            members.iter_mut().for_each(|member| member.set("metadata.name", name.as_str()));
            let deployment = first(&mut members, "MachineDeployment");
            deployment.set("spec.replicas", *replicas);
            deployment.set("spec.template.spec.bootstrap.configRef.name", name.as_str());
            deployment.set("spec.template.spec.infrastructureRef.name", name.as_str());
            objects.extend(members);
        }
        objects
    }
}

/// The ClusterClass and AWSClusterTemplate `standard`, with templates `standard-control-plane` and `standard-workers`.
pub fn cluster_class(namespace: &str) -> Vec<Object> {
    let files = examples::files("clusterclass", namespace, "unused");
    [parse(&files, "templates.yaml"), parse(&files, "class.yaml")].concat()
}

/// A Cluster of the class `standard`, with one control-plane machine and a pool `workers` of one.
pub fn class_cluster(namespace: &str, name: &str) -> Object {
    parse(&examples::files("clusterclass", namespace, name), "cluster.yaml").remove(0)
}

fn parse(files: &[(String, String)], file: &str) -> Vec<Object> {
    let (_, text) = files.iter().find(|(name, _)| name == file).unwrap_or_else(|| panic!("the example has no {file}"));
    parse_yaml(text).unwrap()
}

fn first<'o>(objects: &'o mut [Object], kind: &str) -> &'o mut Object {
    objects.iter_mut().find(|object| object.kind() == kind).unwrap_or_else(|| panic!("the example has no {kind}"))
}
