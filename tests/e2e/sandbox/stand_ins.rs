use capx_tests::*;
use serde_json::Value;

/// One object that holds a bastion, on a server of its own.
struct Holder {
    stand_in: BastionStandIn,
    s: Scenario,
    kind: &'static str,
}

impl Holder {
    fn create(provider: BastionProvider, api_version: &str, kind: &'static str, spec: Value) -> Self {
        let s = Scenario::bare("stand-in", &[]);
        let stand_in = BastionStandIn::start(s.api(), provider).unwrap();
        let metadata = json!({"namespace": s.name, "name": s.name});
        s.api()
            .create(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}).into())
            .unwrap();
        Self { stand_in, s, kind }
    }

    fn patch(&self, spec: Value) -> anyhow::Result<Object> {
        self.s.api().patch(self.kind, &self.s.name, &self.s.name, json!({"spec": spec}))
    }

    #[track_caller]
    fn refuses(&self, spec: Value, reason: &str) {
        let error = format!("{:#}", self.patch(spec).unwrap_err());
        assert!(error.contains(reason), "{error}");
    }

    fn live(&self) -> Object {
        self.s.get(self.kind, &self.s.name)
    }

    fn instances(&self) -> Vec<Instance> {
        self.stand_in.instances(&self.s.name, &self.s.name)
    }

    fn history(&self) -> Vec<String> {
        self.instances().iter().map(|instance| format!("{} {}", instance.image, instance.state)).collect()
    }

    /// Waits until the status names the instance of this number, or none.
    #[track_caller]
    fn wait_for_instance(&self, number: Option<u32>) {
        let id = number.map(|number| format!("i-{}-{number}", self.s.name));
        eventually("status.bastion", PATIENCE, || self.live().str("status.bastion.id") == id.as_deref());
    }
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn old_openstack_refuses_edits_until_the_bastion_is_gone() {
    let spec = json!({"bastion": {"enabled": true, "instance": {"flavor": "small", "image": "old"}}});
    let holder = Holder::create(
        BastionProvider::OpenStackRefusing,
        "infrastructure.cluster.x-k8s.io/v1alpha5",
        "OpenStackCluster",
        spec,
    );
    holder.wait_for_instance(Some(1));
    holder.refuses(json!({"bastion": {"instance": {"image": "new"}}}), "cannot be modified");
    holder.refuses(json!({"bastion": null}), "cannot be modified");

    holder.patch(json!({"bastion": {"enabled": false}})).unwrap();
    holder.wait_for_instance(None);
    holder.patch(json!({"bastion": {"enabled": true, "instance": {"image": MISSING_IMAGE}}})).unwrap();
    eventually("the failure", PATIENCE, || holder.live().get("status.failureMessage").is_some());
    holder.patch(json!({"bastion": {"instance": {"image": "new"}}})).unwrap();
    holder.wait_for_instance(Some(2));
    assert_eq!(holder.history(), ["old terminated", "new running"]);
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn new_openstack_recreates_for_an_image_but_not_for_a_floating_ip() {
    let spec = json!({
        "identityRef": {"name": "cloud", "cloudName": "openstack"},
        "bastion": {"spec": {"flavor": "small", "image": {"filter": {"name": "old"}}}},
    });
    let holder = Holder::create(
        BastionProvider::OpenStackRecreating,
        "infrastructure.cluster.x-k8s.io/v1beta1",
        "OpenStackCluster",
        spec,
    );
    holder.wait_for_instance(Some(1));
    holder.refuses(json!({"bastion": null}), "cannot be removed");

    // The stand-in restores the status only in a step that has seen the new address.
    holder.patch(json!({"bastion": {"floatingIP": "198.51.100.7"}})).unwrap();
    holder.s.api().patch_status(&holder.live(), json!({"bastion": null})).unwrap();
    holder.wait_for_instance(Some(1));
    assert_eq!(holder.live().str("status.bastion.floatingIP"), Some("203.0.113.1"));

    holder.patch(json!({"bastion": {"spec": {"image": {"filter": {"name": "new"}}}}})).unwrap();
    holder.wait_for_instance(Some(2));
    assert_eq!(holder.live().str("status.bastion.floatingIP"), Some("198.51.100.7"));

    holder.patch(json!({"bastion": {"enabled": false}})).unwrap();
    eventually("the server to go", PATIENCE, || holder.s.list("OpenStackServer").is_empty());
    holder.patch(json!({"bastion": null})).unwrap();
    assert_eq!(holder.history(), ["old terminated", "new terminated"]);
}

#[test]
fn a_managed_control_plane_ignores_a_new_image_until_it_is_cycled() {
    let spec = json!({"bastion": {"enabled": true, "ami": "old", "allowedCIDRBlocks": ["192.0.2.0/24"]}});
    let api_version = "controlplane.cluster.x-k8s.io/v1beta2";
    let holder = Holder::create(BastionProvider::AwsManagedControlPlane, api_version, "AWSManagedControlPlane", spec);
    holder.wait_for_instance(Some(1));
    holder.refuses(json!({"bastion": {"disableIngressRules": true}}), "cannot be combined");

    holder.patch(json!({"bastion": {"ami": "new", "allowedCIDRBlocks": ["198.51.100.0/24"]}})).unwrap();
    let name = &holder.s.name;
    eventually("the allow-list", PATIENCE, || {
        holder.stand_in.cidr_history(name, name) == [["192.0.2.0/24"], ["198.51.100.0/24"]]
    });
    assert_eq!(holder.history(), ["old running"]);

    holder.patch(json!({"bastion": {"enabled": false}})).unwrap();
    holder.wait_for_instance(None);
    holder.patch(json!({"bastion": {"enabled": true}})).unwrap();
    holder.wait_for_instance(Some(2));
    assert_eq!(holder.history(), ["old terminated", "new running"]);
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn azure_lets_a_bastion_be_added_and_nothing_more() {
    let spec = json!({"location": "westeurope"});
    let holder =
        Holder::create(BastionProvider::Azure, "infrastructure.cluster.x-k8s.io/v1beta1", "AzureCluster", spec);
    holder.patch(json!({"bastionSpec": {"azureBastion": {"name": "jump"}}})).unwrap();
    eventually("the bastion", PATIENCE, || holder.instances().len() == 1);
    holder.refuses(json!({"bastionSpec": {"azureBastion": {"sku": "Standard"}}}), "cannot be changed or removed");
    holder.refuses(json!({"bastionSpec": null}), "cannot be changed or removed");
    holder.patch(json!({"additionalTags": {"team": "platform"}})).unwrap();
}
