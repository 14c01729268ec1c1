//! OpenStackCluster v0.6.4, where only `enabled` may change while a bastion runs.

use anyhow::Result;
use capx_manifest::Object;
use serde_json::json;

use super::{Behaviour, Cloud, Rule, report, text};
use crate::api::Api;
use crate::crds::Crds;
use crate::ec2::Instance;

pub(super) const BEHAVIOUR: Behaviour = Behaviour {
    crds: Crds::Upstream("openstack-v0.6.4"),
    kind: "OpenStackCluster",
    rules: &[Rule {
        name: "openstack-bastion-running",
        group: "infrastructure.cluster.x-k8s.io",
        plural: "openstackclusters",
        allows: "oldObject == null || !oldObject.?status.?bastion.hasValue() \
                 || (has(object.spec.bastion) == has(oldObject.spec.bastion) \
                 && object.spec.?bastion.?instance == oldObject.spec.?bastion.?instance \
                 && object.spec.?bastion.?availabilityZone == oldObject.spec.?bastion.?availabilityZone)",
        message: "spec.bastion cannot be modified while the bastion exists",
    }],
    step,
};

fn step(api: &Api, holder: &Object, cloud: &mut Cloud) -> Result<()> {
    let account = cloud.of(holder);
    if holder.bool("spec.bastion.enabled") != Some(true) {
        // The status is cleared a step after the instance goes.
        let status = if account.terminate() { json!({"ready": true}) } else { json!({"ready": true, "bastion": null}) };
        return report(api, holder, status);
    }
    let wanted = Instance {
        image: text(holder, &["spec.bastion.instance.imageUUID", "spec.bastion.instance.image"]),
        instance_type: text(holder, &["spec.bastion.instance.flavor"]),
        key: text(holder, &["spec.bastion.instance.sshKeyName"]),
        public_ip: text(holder, &["spec.bastion.instance.floatingIP"]),
        ..Instance::default()
    };
    let status = match account.ensure_running(wanted) {
        Ok(instance) => json!({
            "ready": true,
            "failureReason": null,
            "failureMessage": null,
            "bastion": bastion_status(&format!("{}-bastion", holder.name()), &instance),
        }),
        Err(reason) => json!({"ready": true, "failureReason": "UpdateError", "failureMessage": reason}),
    };
    report(api, holder, status)
}

/// No release reports the image or the flavor.
pub(super) fn bastion_status(name: &str, instance: &Instance) -> serde_json::Value {
    json!({
        "id": instance.id,
        "name": name,
        "state": "ACTIVE",
        "sshKeyName": Some(&instance.key).filter(|key| !key.is_empty()),
        "ip": "10.6.0.10",
        "floatingIP": instance.public_ip,
    })
}
