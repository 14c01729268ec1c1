use crate::support::Workspace;

#[test]
fn a_removal_a_smaller_pool_and_a_smaller_control_plane_are_counted() {
    let workspace = Workspace::with_example("plain");
    workspace.edit("old/control-plane.yaml", "replicas: 1", "replicas: 3");
    workspace.edit("new/workers.yaml", "replicas: 2", "replicas: 1");
    workspace.remove("new/batch.yaml");
    let summary = &workspace.plan("-o json").json()["summary"];
    assert_eq!([&summary["machinesRemoved"], &summary["machinesReplaced"]], [4, 0]);
    workspace.plan("--max-removals 4").exits(0).says("4 machines removed").never_says("last workers");
    workspace.plan("--max-removals 3 --max-replacements 0").exits(1).says("removes 4 machines, above --max-removals 3");
    workspace.plan("--max-replacements 0").exits(0);
    workspace.plan("--fail-on-unknown").exits(2);

    workspace.edit("new/workers.yaml", "replicas: 1", "replicas: 0");
    workspace.plan("").says("5 machines removed").says("last workers");
}

#[test]
fn a_shortened_comment_keeps_every_deletion_and_refusal() {
    let workspace = Workspace::with_example("clusterclass");
    let cluster = workspace.read("old/cluster.yaml");
    crate::support::relabel_many(&workspace, 400);
    let doomed = cluster.replace("demo", "zz-doomed");
    workspace.write(
        "old/doomed.yaml",
        doomed.replacen("metadata:\n", "metadata:\n  annotations: {capx.dev/allow-delete: 'true'}\n", 1),
    );
    workspace.write("old/last.yaml", cluster.replace("demo", "zz-refused"));
    workspace.write("new/last.yaml", cluster.replace("demo", "zz-refused").replace("v1.33.4", "v1.36.0"));
    let ran = workspace.plan("-o markdown").says("sections did not fit").says("DELETED").says("refused: ");
    assert!(ran.stdout.len() < 65_536 && ran.stdout.contains("zz-doomed") && ran.stdout.contains("zz-refused"));
}

#[test]
fn a_file_that_now_holds_something_else_removes_no_pool() {
    let workspace = Workspace::with_example("plain");
    workspace.commit();
    workspace.write("new/batch.yaml", "replicas: 3\n");
    workspace.capx("plan -f new --base HEAD --max-removals 9").exits(1).says("new/batch.yaml:1: this file held");
    workspace.plan("--max-removals 9").exits(1).says("new/batch.yaml:1: this file held manifests");
    workspace.write("new/batch.yaml", "# Removed.\n");
    workspace.plan("--max-removals 9").exits(0).says("delete MachineDeployment demo-batch");
}

#[test]
fn a_plain_pool_beside_a_topology_waits_for_the_control_plane() {
    let (workspace, plain) = (Workspace::with_example("clusterclass"), Workspace::with_example("plain"));
    let pool = plain.read("old/batch.yaml");
    workspace.write("old/batch.yaml", &pool);
    workspace.write("new/batch.yaml", pool.replace("v1.33.4", "v1.33.5"));
    workspace.edit("new/cluster.yaml", "v1.33.4", "v1.33.5");
    workspace.plan("").says("MachineDeployment demo-batch (waits for the control plane)");
}

#[test]
fn a_slip_in_a_renamed_pool_keeps_the_old_one() {
    let workspace = Workspace::with_example("plain");
    workspace.edit("new/batch.yaml", "name: demo-batch", "name: demo-jobs");
    workspace.plan("--max-removals 9").exits(0).says("delete MachineDeployment demo-batch");
    workspace.edit("new/batch.yaml", "kind: MachineDeployment", "kind: MachineDeplyment");
    let report = workspace.plan("--max-removals 9 -o json").exits(1).json();
    assert_eq!(report["clusters"][0]["refusals"][0]["object"]["name"], "demo-batch");
    assert_eq!(report["summary"]["machinesRemoved"], 0);
}
