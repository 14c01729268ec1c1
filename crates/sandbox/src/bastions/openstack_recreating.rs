//! OpenStackCluster v0.14.7, which replaces the bastion's OpenStackServer whenever its spec differs.

use anyhow::Result;
use capx_manifest::Object;
use serde_json::{Value, json};

use super::openstack_refusing::bastion_status;
use super::{Behaviour, Cloud, Rule, report, text};
use crate::api::Api;
use crate::conditions::{v1beta1_false, v1beta1_true};
use crate::crds::Crds;
use crate::ec2::Instance;
use crate::seed::controller;

const SERVER: &str = "OpenStackServer";

pub(super) const BEHAVIOUR: Behaviour = Behaviour {
    crds: Crds::Upstream("openstack-v0.14.7"),
    kind: "OpenStackCluster",
    rules: &[Rule {
        name: "openstack-bastion-enabled",
        group: "infrastructure.cluster.x-k8s.io",
        plural: "openstackclusters",
        allows: "oldObject == null || has(object.spec.bastion) || !oldObject.spec.?bastion.?enabled.orValue(false)",
        message: "spec.bastion cannot be removed before it is disabled",
    }],
    step,
};

fn step(api: &Api, holder: &Object, cloud: &mut Cloud) -> Result<()> {
    let (namespace, cluster) = (holder.namespace(), cluster_name(api, holder)?);
    let name = format!("{cluster}-bastion");
    let wanted = server_spec(holder);
    let no_bastion = json!({"ready": true, "bastion": null});
    match (api.get(SERVER, namespace, &name)?, wanted) {
        (None, None) => report(api, holder, no_bastion),
        (None, Some(spec)) => {
            let server = json!({
                "apiVersion": "infrastructure.cluster.x-k8s.io/v1alpha1",
                "kind": SERVER,
                "metadata": {
                    "namespace": namespace,
                    "name": name,
                    "labels": {"cluster.x-k8s.io/cluster-name": cluster},
                    "finalizers": ["openstackserver.infrastructure.cluster.x-k8s.io"],
                    "ownerReferences": [controller(holder)],
                },
                "spec": spec,
            });
            api.create(&server.into())?;
            report(api, holder, no_bastion)
        }
        (Some(server), _) if server.is_deleting() => {
            cloud.of(holder).terminate();
            api.force_delete(SERVER, namespace, &name)
        }
        (Some(server), Some(spec)) if server.0["spec"] == spec => boot(api, holder, &server, cloud),
        // The status is cleared while the instance still runs.
        (Some(_), _) => {
            api.delete(SERVER, namespace, &name)?;
            report(api, holder, no_bastion)
        }
    }
}

fn boot(api: &Api, holder: &Object, server: &Object, cloud: &mut Cloud) -> Result<()> {
    let wanted = Instance {
        image: text(server, &["spec.image.id", "spec.image.filter.name", "spec.image.imageRef.name"]),
        instance_type: text(server, &["spec.flavorID", "spec.flavor"]),
        key: text(server, &["spec.sshKeyName"]),
        public_ip: text(holder, &["spec.bastion.floatingIP"]),
        ..Instance::default()
    };
    match cloud.of(holder).ensure_running(wanted) {
        Ok(instance) if server.bool("status.ready") == Some(true) => {
            report(api, holder, json!({"ready": true, "bastion": bastion_status(server.name(), &instance)}))
        }
        Ok(instance) => {
            let status = json!({
                "ready": true,
                "instanceID": instance.id,
                "instanceState": "ACTIVE",
                "resolved": {"imageID": instance.image, "flavorID": instance.instance_type},
                "conditions": [v1beta1_true("InstanceReady")],
            });
            report(api, server, status)
        }
        Err(reason) => {
            let failed = v1beta1_false("InstanceReady", "Error", "InstanceCreateFailed", &reason);
            report(api, server, json!({"ready": false, "conditions": [failed]}))
        }
    }
}

/// The floating IP and the bastion's own identity are not part of it, so editing them changes nothing.
fn server_spec(holder: &Object) -> Option<Value> {
    let machine = holder.get("spec.bastion.spec").filter(|_| holder.bool("spec.bastion.enabled") == Some(true))?;
    let mut spec = Object(machine.clone());
    spec.remove("providerID");
    spec.set("identityRef", holder.get("spec.identityRef")?.clone());
    for (field, default) in [("ports", json!([{}])), ("sshKeyName", json!(""))] {
        if spec.get(field).is_none() {
            spec.set(field, default);
        }
    }
    if let Some(zone) = holder.str("spec.bastion.availabilityZone") {
        spec.set("availabilityZone", zone);
    }
    Some(spec.0)
}

/// The name of the Cluster that refers to `holder`, or else its own.
fn cluster_name(api: &Api, holder: &Object) -> Result<String> {
    let clusters = if api.serves("Cluster")? { api.list("Cluster", holder.namespace())? } else { Vec::new() };
    let owner = clusters.iter().find(|cluster| cluster.str("spec.infrastructureRef.name") == Some(holder.name()));
    Ok(owner.unwrap_or(holder).name().into())
}
