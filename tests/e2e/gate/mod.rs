//! No slip, edit by hand or exemption costs a machine.

mod accidents;
mod waves;

use capx_tests::*;

const TYPE: &str = "spec.template.spec.instanceType";

/// Whatever would change if one of the cluster's groups were replaced, resized or removed.
fn specs(s: &Scenario, cluster: &str) -> Vec<(String, serde_json::Value)> {
    let groups = ["KubeadmControlPlane", "MachineDeployment"].into_iter().flat_map(|kind| s.list(kind));
    let own = groups.filter(|it| it.name().starts_with(cluster) && !it.is_deleting());
    own.map(|it| (it.uid().unwrap().to_owned(), it.0["spec"].clone())).collect()
}
