//! The history of a production cluster: one control-plane machine, one infra machine and an autoscaled pool.

use serde_json::json;

use crate::support::{Workspace, children, upstream};

const UPDATE: &str = "update OpenStackCluster prow";
const BASTION: &str = "recreate the bastion of OpenStackCluster prow";
const PLANE: &str = "replace 1 machine of KubeadmControlPlane prow-control-plane";
const INFRA: &str = "replace 1 machine of MachineDeployment infra-0";
const ONE_WORKER: &str = "replace 1 to 5 machines of MachineDeployment prow-md-0";
const TWO_WORKERS: &str = "replace 2 to 5 machines of MachineDeployment prow-md-0";
const ALL: &[&str] = &[PLANE, INFRA, TWO_WORKERS];

/// From 02 on: the steps, the machines that they replace, and a value that the plan must name as a cause.
const EXPECTED: [(&[&str], u32, &str); 16] = [
    (&[BASTION], 0, "Ubuntu 22.04 Jammy Jellyfish x86_64"),
    // Another cloud: a new external network, and new flavors and keys under new template names.
    (&[UPDATE, BASTION, PLANE, INFRA, ONE_WORKER], 3, "c8m16avx2"),
    // The bootstrap templates were edited in place, which rolled no worker at the time.
    (&[PLANE, INFRA, ONE_WORKER], 3, "{{ v1.local_hostname }}"),
    (&[PLANE, "update MachineDeployment infra-0", INFRA, ONE_WORKER], 3, "v1.30.6"),
    // The autoscaler's minimum goes from 1 to 2.
    (&["update MachineDeployment prow-md-0"], 0, "2"),
    (ALL, 4, "c8m24-est"),
    (&[UPDATE], 0, "true"),
    (ALL, 4, "v1.31.6"),
    (&[UPDATE, BASTION], 0, "c1m2-est"),
    // A new SSH key everywhere.
    (&[BASTION, PLANE, INFRA, TWO_WORKERS], 4, "prow"),
    (ALL, 4, "v1.32.5"),
    (ALL, 4, "v1.33.5"),
    // An ExternalSecret takes the place of the generated Secret.
    (&[], 0, "ExternalSecret"),
    (ALL, 4, "v1.34.3"),
    (ALL, 4, "ubuntu-2404-node-k8s-v1.35.4"),
    (&[UPDATE], 0, "1.1.1.1"),
];

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn every_commit_plans_as_its_diff_reads() {
    let workspace = Workspace::new();
    let states = children(&upstream("history/metal3-prow"));
    assert_eq!(states.len(), EXPECTED.len() + 1);
    for (state, number) in states.iter().zip(1..) {
        workspace.copy(state, &format!("{number}"));
        workspace.write(&format!("{number}/clouds.yaml"), "clouds: {}\n");
        workspace.capx(&format!("check -f {number}")).exits(0).never_says("[image-version]");
    }
    for ((steps, machines, cause), number) in EXPECTED.into_iter().zip(2..) {
        let ran = workspace.capx(&format!("plan -f {number} --base {} -o json", number - 1));
        let ran = ran.exits(1).says(&json!(cause).to_string());
        assert_eq!(ran.steps(), steps, "commit {number}");
        let summary = &ran.json()["summary"];
        let actual =
            ["machinesReplaced", "atLeast", "bastionsRecreated", "clustersChanged", "refusals"].map(|it| &summary[it]);
        let expected =
            json!([machines, machines > 0, u8::from(steps.contains(&BASTION)), u8::from(!steps.is_empty()), 0]);
        assert_eq!(json!(actual), expected, "commit {number}");
    }
}
