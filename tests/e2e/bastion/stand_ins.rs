use capx_tests::*;
use serde_json::Value;

use super::{history, succession};

/// A managed Cluster that has only the object which holds its bastion.
struct Site {
    _sidecar: Sidecar,
    stand_in: BastionStandIn,
    s: Scenario,
    kind: &'static str,
}

impl Site {
    fn start(provider: BastionProvider, api_version: &str, kind: &'static str, spec: Value, flags: &[&str]) -> Self {
        let s = Scenario::bare("site", &[Crds::ClusterApi]);
        let stand_in = BastionStandIn::start(s.api(), provider).unwrap();
        let (group, metadata) = (api_version.split_once('/').unwrap().0, json!({"name": s.name}));
        let field = if group.starts_with("controlplane") { "controlPlaneRef" } else { "infrastructureRef" };
        let cluster = json!({field: {"apiGroup": group, "kind": kind, "name": s.name}});
        let objects = [
            json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": metadata, "spec": cluster}),
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}),
        ];
        s.repo.write_objects("cluster.yaml", &objects.map(Object));
        s.repo.commit("Add a cluster");
        let sidecar = s.sidecar(flags);
        let live = eventually("the holder", PATIENCE, || s.find(kind, &s.name));
        if field == "controlPlaneRef" {
            s.api().patch_status(&live, json!({"ready": true})).unwrap();
        }
        s.wait_until_ready();
        Self { _sidecar: sidecar, stand_in, s, kind }
    }

    fn instances(&self) -> Vec<Instance> {
        self.stand_in.instances(&self.s.name, &self.s.name)
    }

    fn set(&self, path: &str, value: impl Into<Value>) {
        self.s.repo.set(self.kind, &self.s.name, path, value);
    }

    #[track_caller]
    fn commit(&self, message: &str, expected: Effect) {
        self.s.as_planned_in((Vec::new, || self.instances()), expected, || self.s.commit_until_ready(message));
    }

    /// What every provider that can recreate must do, given where its image and a harmless field lie.
    #[track_caller]
    fn follows_commits(&self, image: &str, harmless: (&str, Value)) {
        self.set(image, "new");
        self.commit("Change the image", Effect::recreates_bastion());
        self.set(harmless.0, harmless.1);
        self.commit("Change who may connect", Effect::nothing());
        self.s.repo.edit(self.kind, &self.s.name, |holder| holder.set_label("synced", "again"));
        self.commit("Sync again", Effect::nothing());
        assert_eq!(history(&self.instances()), succession(&["old", "new"]));

        self.set(image, MISSING_IMAGE);
        self.s.repo.commit("An image that never boots");
        eventually("the provider's message", PATIENCE, || self.s.wait_for_state("Stalled").contains(MISSING_IMAGE));
        self.s.repo.revert();
        self.s.wait_until_ready();
        assert_eq!(history(&self.instances()), succession(&["old", "new", "new"]));
    }

    #[track_caller]
    fn removes_the_block(&self) {
        let count = self.instances().len();
        self.s.repo.edit(self.kind, &self.s.name, |holder| drop(holder.remove("spec.bastion")));
        self.commit("Remove the bastion", Effect::nothing());
        assert!(self.instances().len() == count && !self.instances().iter().any(Instance::is_running));
        assert_eq!(self.s.get(self.kind, &self.s.name).get("spec.bastion"), None);
    }
}

const IMPATIENT: [&str; 2] = ["--stall-after", "8s"];
const LOAD_BALANCER: &str = "spec.apiServerLoadBalancer";

#[test]
fn eks_is_cycled_and_never_loses_its_allow_list() {
    let spec = json!({"region": "eu-west-1", "bastion": {"enabled": true, "ami": "old", "allowedCIDRBlocks": ["192.0.2.0/24"]}});
    let api_version = "controlplane.cluster.x-k8s.io/v1beta2";
    let site =
        Site::start(BastionProvider::AwsManagedControlPlane, api_version, "AWSManagedControlPlane", spec, &IMPATIENT);
    site.follows_commits("spec.bastion.ami", ("spec.bastion.allowedCIDRBlocks", json!(["198.51.100.0/24"])));
    assert_eq!(site.stand_in.cidr_history(&site.s.name, &site.s.name), [["192.0.2.0/24"], ["198.51.100.0/24"]]);
    site.removes_the_block();
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn an_openstack_that_refuses_edits_is_cycled() {
    let spec =
        json!({"cloudName": "cloud", "bastion": {"enabled": true, "instance": {"flavor": "small", "image": "old"}}});
    let api_version = "infrastructure.cluster.x-k8s.io/v1alpha5";
    let site = Site::start(BastionProvider::OpenStackRefusing, api_version, "OpenStackCluster", spec, &IMPATIENT);
    site.follows_commits("spec.bastion.instance.image", (LOAD_BALANCER, json!({"additionalPorts": [22]})));
    site.removes_the_block();
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn an_openstack_that_recreates_is_followed_and_cycled_only_for_what_it_ignores() {
    let spec = json!({
        "identityRef": {"name": "cloud", "cloudName": "openstack"},
        "bastion": {"spec": {"flavor": "small", "image": {"filter": {"name": "old"}}}},
    });
    let api_version = "infrastructure.cluster.x-k8s.io/v1beta1";
    let site = Site::start(BastionProvider::OpenStackRecreating, api_version, "OpenStackCluster", spec, &IMPATIENT);
    site.follows_commits(
        "spec.bastion.spec.image.filter.name",
        (LOAD_BALANCER, json!({"enabled": true, "allowedCIDRs": ["192.0.2.0/24"]})),
    );
    site.set("spec.bastion.floatingIP", "198.51.100.7");
    site.commit("Pin an address", Effect::recreates_bastion());
    site.s.capx(&["status", &site.s.name]).says("198.51.100.7");
    site.removes_the_block();
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn azure_is_refused_before_any_write() {
    let spec = json!({"location": "westeurope", "bastionSpec": {"azureBastion": {"name": "jump"}}});
    let site =
        Site::start(BastionProvider::Azure, "infrastructure.cluster.x-k8s.io/v1beta1", "AzureCluster", spec, &[]);
    site.set("spec.additionalTags.team", "platform");
    site.commit("Change something else", Effect::nothing());
    let writes = site.s.cluster_writes();
    for (path, value) in [("spec.bastionSpec.azureBastion.sku", json!("Standard")), ("spec.bastionSpec", Value::Null)] {
        site.set(path, value);
        site.s.repo.edit("Cluster", &site.s.name, |cluster| cluster.set_label("harmless", "one"));
        site.s.repo.commit("Change the bastion");
        assert!(site.s.wait_for_state("Refused").contains("refuses every change to an existing bastion"));
    }
    assert_eq!((site.s.cluster_writes(), site.instances().len()), (writes, 1));
}
