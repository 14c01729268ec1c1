//! AzureCluster, whose bastion is a managed service that can be added and then never touched.

use anyhow::{Error, Result};
use capx_manifest::Object;
use serde_json::json;

use super::{Behaviour, Cloud, Rule, report, text};
use crate::api::Api;
use crate::conditions::v1beta1_true;
use crate::crds::Crds;
use crate::ec2::Instance;

pub(super) const BEHAVIOUR: Behaviour = Behaviour {
    crds: Crds::Upstream("azure-v1.26.0"),
    kind: "AzureCluster",
    rules: &[Rule {
        name: "azure-bastion-immutable",
        group: "infrastructure.cluster.x-k8s.io",
        plural: "azureclusters",
        allows: "oldObject == null || !oldObject.?spec.?bastionSpec.?azureBastion.hasValue() \
                 || object.?spec.?bastionSpec.?azureBastion == oldObject.?spec.?bastionSpec.?azureBastion",
        message: "spec.bastionSpec.azureBastion cannot be changed or removed",
    }],
    step,
};

fn step(api: &Api, holder: &Object, cloud: &mut Cloud) -> Result<()> {
    if holder.get("spec.bastionSpec.azureBastion").is_some() {
        let instance_type = text(holder, &["spec.bastionSpec.azureBastion.sku"]);
        cloud.of(holder).ensure_running(Instance { instance_type, ..Instance::default() }).map_err(Error::msg)?;
    }
    // The real provider, too, reports this with or without a bastion.
    report(api, holder, json!({"ready": true, "conditions": [v1beta1_true("BastionHostReady")]}))
}
