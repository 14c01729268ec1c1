//! Versions of ClusterClass clusters. Each has 3 control-plane machines, and pools of 4 and 2.

use crate::classes::class_cluster;
use crate::support::Workspace;

fn upgrading(from: &str, to: &str) -> Workspace {
    let workspace = class_cluster();
    workspace.edit("old/cluster.yaml", "v1.33.4", from);
    workspace.edit("new/cluster.yaml", "v1.33.4", to);
    workspace
}

fn chained(from: &str, to: &str) -> Workspace {
    let workspace = upgrading(from, to);
    let versions = "spec:\n  kubernetesVersions: [v1.30.0, v1.31.0, v1.31.5, v1.32.0, v1.33.0, v1.34.0]\n";
    workspace.edit_both("class.yaml", "spec:\n", versions);
    workspace
}

fn hold(workspace: &Workspace, side: &str, annotation: &str) {
    let pool = "          name: workers\n";
    let held = format!("{pool}          metadata: {{annotations: {{topology.cluster.x-k8s.io/{annotation}: ''}}}}\n");
    workspace.edit(&format!("{side}/cluster.yaml"), pool, &held);
}

#[test]
fn a_chain_counts_machines_times_steps() {
    // Workers stop at every third minor, and at the target.
    for (to, plane_steps, worker_steps) in [("v1.31.5", 1, 1), ("v1.33.0", 3, 1), ("v1.34.0", 4, 2)] {
        chained("v1.30.0", to).replaces(3 * plane_steps + 6 * worker_steps);
    }
}

#[test]
fn a_template_edit_joins_the_first_step() {
    let workspace = chained("v1.30.0", "v1.32.0");
    workspace.edit("new/cluster.yaml", "value: 110", "value: 120");
    workspace.replaces(3 * 2 + 6);
}

#[test]
fn a_held_pool_is_not_counted() {
    for (annotation, machines) in [("defer-upgrade", 3 + 2), ("hold-upgrade-sequence", 3)] {
        let workspace = upgrading("v1.33.4", "v1.34.1");
        hold(&workspace, "new", annotation);
        workspace.replaces(machines).says("note: MachineDeployment demo-workers");
    }
}

#[test]
fn a_released_pool_may_or_may_not_be_behind() {
    let workspace = class_cluster();
    hold(&workspace, "old", "defer-upgrade");
    assert_eq!(workspace.bounds(), (0, Some(4)));
}

#[test]
fn an_extension_that_plans_the_steps_leaves_the_count_open() {
    let workspace = upgrading("v1.31.0", "v1.33.0");
    workspace.edit_both(
        "class.yaml",
        "spec:\n",
        "spec:\n  upgrade: {external: {generateUpgradePlanExtension: steps}}\n",
    );
    assert_eq!(workspace.bounds(), (3 * 2 + 6, None));
}

#[test]
fn what_cluster_api_refuses_is_told_with_its_way_out() {
    let way_out = "unsafe.topology.cluster.x-k8s.io/disable-update-version-check";
    upgrading("v1.33.4", "v1.34.1").replaces(9).says("allows no revert").says(way_out);
    upgrading("v1.33.4", "v1.33.2").plan("").says("refused: ").says("never lowers").says(way_out);
    upgrading("v1.32.0", "v1.34.1").plan("").says("refused: ");
    chained("v1.30.0", "v1.31.2").refuses("", "is not among the kubernetesVersions");
}
