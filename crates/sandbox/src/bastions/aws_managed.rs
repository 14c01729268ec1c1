//! AWSManagedControlPlane, whose bastion code is AWSCluster's.

use anyhow::Result;
use capx_manifest::Object;
use serde_json::json;

use super::{Behaviour, Cloud, Rule, report, text};
use crate::api::Api;
use crate::conditions::{v1beta1_false, v1beta1_true};
use crate::crds::Crds;
use crate::ec2::{IMAGES, Instance};

const READY: &str = "BastionHostReady";

pub(super) const BEHAVIOUR: Behaviour = Behaviour {
    crds: Crds::Aws,
    kind: "AWSManagedControlPlane",
    rules: &[Rule {
        name: "aws-bastion-ingress",
        group: "controlplane.cluster.x-k8s.io",
        plural: "awsmanagedcontrolplanes",
        allows: "!object.?spec.?bastion.?disableIngressRules.orValue(false) \
                 || size(object.spec.bastion.?allowedCIDRBlocks.orValue([])) == 0",
        message: "spec.bastion.allowedCIDRBlocks cannot be combined with disableIngressRules",
    }],
    step,
};

fn step(api: &Api, holder: &Object, cloud: &mut Cloud) -> Result<()> {
    let account = cloud.of(holder);
    let cidrs = allowed_cidrs(holder);
    if account.cidr_history.last() != Some(&cidrs) {
        account.cidr_history.push(cidrs);
    }
    let status = if holder.bool("spec.bastion.enabled") == Some(true) {
        match account.ensure_running(wanted(holder)) {
            Ok(instance) => json!({
                "conditions": [v1beta1_true(READY)],
                "bastion": {
                    "id": instance.id,
                    "instanceState": instance.state,
                    "imageId": instance.image,
                    "type": instance.instance_type,
                    "sshKeyName": Some(instance.key).filter(|key| !key.is_empty()),
                    "publicIp": instance.public_ip,
                },
            }),
            Err(reason) => json!({"conditions": [v1beta1_false(READY, "Error", "BastionHostFailed", &reason)]}),
        }
    } else if account.terminate() {
        json!({"conditions": [v1beta1_false(READY, "Info", "Deleting", "")]})
    } else if holder.get("status.bastion").is_some() {
        json!({"conditions": [v1beta1_false(READY, "Info", "Deleted", "")], "bastion": null})
    } else {
        json!({})
    };
    let mut status = Object(status);
    status.set("ready", true);
    status.set("initialized", true);
    report(api, holder, status.0)
}

fn wanted(holder: &Object) -> Instance {
    Instance {
        image: holder.str("spec.bastion.ami").unwrap_or(IMAGES[0]).into(),
        instance_type: holder.str("spec.bastion.instanceType").unwrap_or("t3.micro").into(),
        key: text(holder, &["spec.sshKeyName"]),
        ..Instance::default()
    }
}

/// The real webhook writes the default into the spec; here it shows only in what the group lets in.
fn allowed_cidrs(holder: &Object) -> Vec<String> {
    match holder.items("spec.bastion.allowedCIDRBlocks") {
        _ if holder.bool("spec.bastion.disableIngressRules") == Some(true) => Vec::new(),
        [] => vec!["0.0.0.0/0".into(), "::/0".into()],
        blocks => blocks.iter().filter_map(|block| block.as_str().map(String::from)).collect(),
    }
}
