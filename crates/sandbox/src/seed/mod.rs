//! Machines, MachineSets and status for a [`BareServer`](crate::BareServer), where no controller makes them.

mod machines;
mod status;

use std::collections::HashMap;

use anyhow::Result;
use capx_manifest::Object;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use self::machines::Blueprint;
use crate::api::{Api, qualified_kind};
use crate::workers::side_by_side;

const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
const CONTROL_PLANE_NAME: &str = "cluster.x-k8s.io/control-plane-name";
const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";

/// Leaves a namespace (all, for `""`) as controllers would after rolling out its live control planes and
/// MachineDeployments: outdated Machines and MachineSets are gone, new ones run, and every status says so.
///
/// It writes in the version that the server prefers, v1beta1 or v1beta2. Machines that are current stay.
pub fn finish_rollouts(api: &Api, namespace: &str) -> Result<()> {
    let mut pools = by_cluster(api.list("MachineDeployment", namespace)?);
    let mut existing = by_cluster([api.list("Machine", namespace)?, api.list("MachineSet", namespace)?].concat());
    let clusters = api.list("Cluster", namespace)?.into_iter().map(|cluster| {
        let key = (cluster.namespace().to_owned(), cluster.name().to_owned());
        (cluster, pools.remove(&key).unwrap_or_default(), existing.remove(&key).unwrap_or_default())
    });
    side_by_side(clusters, |(cluster, pools, leftovers)| {
        let mut seeder = Seeder { api, cluster: &cluster, leftovers };
        if let Some(control_plane) = seeder.follow(&cluster, "spec.controlPlaneRef")? {
            seeder.control_plane(&control_plane)?;
        }
        for pool in pools {
            seeder.pool(&pool)?;
        }
        seeder.delete_leftovers()?;
        api.patch_status(&cluster, status::cluster(&cluster)).map(drop)
    })
}

fn by_cluster(objects: Vec<Object>) -> HashMap<(String, String), Vec<Object>> {
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    for object in objects {
        let cluster = object.str("spec.clusterName").unwrap_or_default().to_owned();
        groups.entry((object.namespace().to_owned(), cluster)).or_default().push(object);
    }
    groups
}

struct Seeder<'a> {
    api: &'a Api,
    cluster: &'a Object,
    /// The cluster's Machines and MachineSets that no control plane or pool has claimed yet.
    leftovers: Vec<Object>,
}

impl Seeder<'_> {
    fn control_plane(&mut self, control_plane: &Object) -> Result<()> {
        let infrastructure = [
            "spec.machineTemplate.spec.infrastructureRef",
            "spec.machineTemplate.infrastructureRef",
            "spec.infrastructureRef",
        ]
        .into_iter()
        .find(|path| control_plane.get(path).is_some());
        // A managed control plane has no Machines.
        let Some(infrastructure) = infrastructure else { return Ok(()) };
        let replicas = control_plane.int("spec.replicas").unwrap_or(1);
        let identity = [infrastructure, "spec.version", "spec.kubeadmConfigSpec"].map(|path| control_plane.get(path));
        let blueprint = Blueprint {
            prefix: format!("{}-{}", control_plane.name(), short_hash(&json!(identity))),
            owner: control_plane,
            labels: json!({
                CLUSTER_NAME: self.cluster.name(),
                "cluster.x-k8s.io/control-plane": "",
                CONTROL_PLANE_NAME: control_plane.name(),
            }),
            spec: Object(json!({
                "clusterName": self.cluster.name(),
                "version": control_plane.str("spec.version"),
                "infrastructureRef": control_plane.get(infrastructure),
            })),
            kubeadm_config: control_plane.get("spec.kubeadmConfigSpec"),
            failure_domains: status::control_plane_failure_domains(self.cluster),
        };
        self.machines(&blueprint, replicas)?;
        self.api.patch_status(control_plane, status::group(control_plane, replicas)).map(drop)
    }

    fn pool(&mut self, pool: &Object) -> Result<()> {
        let replicas = pool.int("spec.replicas").unwrap_or(1);
        let spec = Object(pool.0["spec"]["template"]["spec"].clone());
        let identity = ["version", "failureDomain", "infrastructureRef.name", "bootstrap"].map(|path| spec.get(path));
        let hash = short_hash(&json!(identity));
        let name = format!("{}-{hash}", pool.name());
        let mut labels =
            json!({CLUSTER_NAME: self.cluster.name(), DEPLOYMENT_NAME: pool.name(), "machine-template-hash": hash});
        let set = self.api.apply(
            "manager",
            &Object(json!({
                "apiVersion": pool.api_version(),
                "kind": "MachineSet",
                "metadata": {"namespace": pool.namespace(), "name": name, "labels": labels, "ownerReferences": [controller(pool)]},
                "spec": {
                    "clusterName": self.cluster.name(),
                    "replicas": replicas,
                    "selector": {"matchLabels": labels},
                    "template": {"metadata": {"labels": labels}, "spec": spec},
                },
            })),
        )?;
        self.claim("MachineSet", &name);
        labels["cluster.x-k8s.io/set-name"] = json!(name);
        let blueprint =
            Blueprint { prefix: name, owner: &set, labels, spec, kubeadm_config: None, failure_domains: Vec::new() };
        self.machines(&blueprint, replicas)?;
        self.api.patch_status(&set, status::group(&set, replicas))?;
        self.api.patch_status(pool, status::group(pool, replicas)).map(drop)
    }

    /// Keeps a Machine or MachineSet from deletion, and says whether it exists.
    fn claim(&mut self, kind: &str, name: &str) -> bool {
        let index = self.leftovers.iter().position(|object| object.kind() == kind && object.name() == name);
        index.map(|index| self.leftovers.swap_remove(index)).is_some()
    }

    fn delete_leftovers(&self) -> Result<()> {
        for object in &self.leftovers {
            for path in ["spec.infrastructureRef", "spec.bootstrap.configRef"] {
                if let Some(part) = self.follow(object, path)? {
                    self.api.delete(&qualified_kind(&part), part.namespace(), part.name())?;
                }
            }
            self.api.delete(object.kind(), object.namespace(), object.name())?;
        }
        Ok(())
    }

    /// The object that the reference at `path` names, if it and its CRD exist.
    fn follow(&self, holder: &Object, path: &str) -> Result<Option<Object>> {
        match (holder.str(&format!("{path}.kind")), holder.str(&format!("{path}.name"))) {
            (Some(kind), Some(name)) if self.api.serves(kind)? => self.api.get(kind, self.cluster.namespace(), name),
            _ => Ok(None),
        }
    }
}

pub(crate) fn controller(owner: &Object) -> Value {
    json!({"apiVersion": owner.api_version(), "kind": owner.kind(), "name": owner.name(), "uid": owner.uid(), "controller": true})
}

fn short_hash(value: &Value) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..3])
}
