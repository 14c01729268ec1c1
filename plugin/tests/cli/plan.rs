use serde_json::json;

use crate::support::{Workspace, manifest};

const WORKERS: &str = "replace 2 machines of MachineDeployment demo-workers";

fn with_larger_workers() -> Workspace {
    let workspace = Workspace::with_example("plain");
    workspace.edit("new/workers.yaml", "t3.large", "t3.xlarge");
    workspace
}

#[test]
fn it_shows_ordered_steps_with_their_causes() {
    let workspace = with_larger_workers();
    workspace.edit("new/cluster.yaml", "t3.micro", "t3.small");
    workspace.edit("new/control-plane.yaml", "v1.33.4", "v1.33.5");
    workspace.remove("new/batch.yaml");
    insta::assert_snapshot!(workspace.plan("").exits(1).stdout, @"
    Cluster default/demo
      1. recreate the bastion of AWSCluster demo
           spec.bastion.instanceType: t3.micro → t3.small
      2. replace 1 machine of KubeadmControlPlane demo-control-plane
           spec.version: v1.33.4 → v1.33.5
      3. replace 2 machines of MachineDeployment demo-workers (waits for the control plane)
           AWSMachineTemplate demo-workers spec.template.spec.instanceType: t3.large → t3.xlarge
      4. delete MachineDeployment demo-batch with 1 machine (waits for the rest of the change to be ready)

    Plan: 1 cluster changed, 3 machines replaced, 1 machine removed, 1 bastion recreated.
    ");
}

#[test]
fn its_json_is_public_and_its_yaml_says_the_same() {
    let workspace = with_larger_workers();
    let expected = json!({
        "summary": {
            "changed": true, "machinesReplaced": 2, "machinesRemoved": 0, "removedAtLeast": false, "atLeast": false, "unknownCounts": 0, "bastionsRecreated": 0,
            "atMost": 2, "removedAtMost": 0, "bastionsAtMost": 0,
            "clustersChanged": 1, "clustersOrphaned": 0, "clustersDeleted": 0, "refusals": 0,
        },
        "classes": [],
        "clusters": [{
            "namespace": "default", "group": "cluster.x-k8s.io", "kind": "Cluster", "name": "demo", "fate": "Changed",
            "file": "new/cluster.yaml", "line": workspace.line_of("new/cluster.yaml", "apiVersion"),
            "steps": [{
                "kind": "ReplaceMachines",
                "object": {"namespace": "default", "group": "cluster.x-k8s.io", "kind": "MachineDeployment", "name": "demo-workers"},
                "description": WORKERS,
                "machines": {"count": 2, "certainty": "exact", "atMost": 2},
                "changes": [{
                    "object": "AWSMachineTemplate demo-workers", "path": "spec.template.spec.instanceType",
                    "old": "t3.large", "new": "t3.xlarge",
                }],
            }],
            "notices": [], "refusals": [],
        }],
        "passThrough": [], "refusals": [], "unresolvedVariables": [],
    });
    assert_eq!(workspace.plan("-o json").json(), expected);
    assert_eq!(capx_manifest::read_value("", workspace.plan("-o yaml").stdout.as_bytes()).unwrap(), expected);
}

#[test]
fn comments_moves_and_a_renamed_template_are_no_change() {
    let workspace = Workspace::with_example("plain");
    let renamed = workspace
        .read("new/workers.yaml")
        .replace("AWSMachineTemplate\n        name: demo-workers", "AWSMachineTemplate\n        name: big");
    let renamed = renamed
        .replace("AWSMachineTemplate\nmetadata:\n  name: demo-workers", "AWSMachineTemplate\nmetadata:\n  name: big");
    assert_eq!(renamed.matches("name: big").count(), 2);
    workspace.write("new/pools/moved.yaml", format!("# A comment\n{renamed}"));
    workspace.remove("new/workers.yaml");
    assert_eq!(workspace.plan("").exits(0).stdout, "No changes.\n");
}

#[test]
fn a_revision_is_read_without_touching_the_work_tree() {
    let workspace = Workspace::with_example("kustomize");
    workspace.commit();
    workspace.capx("plan -f new/overlays/production --base HEAD").exits(0);
    workspace.edit("new/base/control-plane.yaml", "t3.large", "t3.xlarge");
    workspace.commit();
    let ran = workspace.capx("plan -f new/overlays/production --base HEAD~1 -o json").exits(1);
    assert_eq!(ran.json()["summary"]["clustersChanged"], 1);
    assert_eq!(workspace.run("git", "status --porcelain").stdout, "");

    workspace
        .capx("plan -f new/base --base nowhere")
        .fails_with("is not a directory, and the repository has no commit");
    workspace.run("git", "branch old").exits(0);
    workspace.capx("plan -f new/base --base old").fails_with("both a path and a Git revision");
    workspace.capx("plan -f new/base --base old~0").exits(0);
}

#[test]
fn the_limit_lets_small_changes_through() {
    let workspace = with_larger_workers();
    assert_eq!(workspace.plan("--max-replacements 2").exits(0).stderr, "");
    workspace.plan("--max-replacements 1").exits(1).says("replaces 2 machines, above --max-replacements 1");
}

#[test]
fn an_autoscaled_pool_counts_from_its_minimum_to_its_maximum() {
    let workspace = with_larger_workers();
    let key = "cluster.x-k8s.io/cluster-api-autoscaler-node-group";
    let autoscaled =
        format!("  annotations: {{{key}-min-size: '3', {key}-max-size: '9'}}\nspec:\n  clusterName: demo\n");
    workspace.edit_both("workers.yaml", "spec:\n  clusterName: demo\n  replicas: 2\n", &autoscaled);
    workspace.plan("--max-replacements 3").exits(0).says("3 to 9 machines replaced").says("lower bound");
    workspace.plan("--max-replacements 9").exits(0).never_says("lower bound");
}

#[test]
fn a_refusal_has_its_place_counts_nothing_and_fails_any_limit() {
    let workspace = Workspace::with_example("plain");
    workspace.edit("new/workers.yaml", "v1.33.4", "v1.34.0");
    let line = workspace.line_of("new/workers.yaml", "v1.34.0");
    workspace
        .plan("--max-replacements 99")
        .exits(1)
        .says(&format!("refused: new/workers.yaml:{line}: "))
        .says("[version-skew]");

    workspace.edit("new/control-plane.yaml", "v1.33.4", "v1.35.0");
    let report = workspace.plan("--max-replacements 99 -o json").exits(1).json();
    let refusal = &report["clusters"][0]["refusals"][0];
    assert_eq!((&refusal["kind"], &refusal["file"]), (&json!("SkippedMinor"), &json!("new/control-plane.yaml")));
    assert_eq!(report["summary"]["machinesReplaced"], 0);
}

#[test]
fn a_cluster_that_leaves_is_orphaned_unless_it_allows_deletion() {
    let workspace = Workspace::with_example("clusterclass");
    workspace.remove("new/cluster.yaml");
    workspace.plan("").exits(1).says("keeps running").says("1 cluster orphaned");
    workspace.edit("old/cluster.yaml", "metadata:\n", "metadata:\n  annotations: {capx.dev/allow-delete: 'true'}\n");
    workspace.plan("").exits(1).says("DELETED").says("1 cluster deleted");
}

#[test]
fn a_class_edit_lists_the_clusters_that_it_reaches() {
    let workspace = Workspace::with_example("clusterclass");
    let second = workspace.read("old/cluster.yaml").replace("name: demo", "name: canary\n  labels: {tier: canary}");
    ["old/canary.yaml", "new/canary.yaml"].iter().for_each(|file| workspace.write(file, &second));
    workspace.edit("new/templates.yaml", "t3.large", "t3.xlarge");
    workspace.plan("").exits(1).says("reaches 2 clusters: default/canary, default/demo").says("2 machines replaced");
    assert_eq!(workspace.plan("-l tier=canary -o json").steps(), ["replace 1 machine of KubeadmControlPlane canary"]);
}

#[test]
fn a_class_edit_that_replaces_nothing_still_shows_its_fields() {
    let workspace = Workspace::with_example("clusterclass");
    workspace.edit("new/templates.yaml", "sshKeyName: operators", "sshKeyName: admins");
    let ran = workspace.plan("").exits(1).says("1 cluster changed, 0 machines replaced");
    ran.says("AWSClusterTemplate standard spec.template.spec.sshKeyName: operators → admins");
}

#[test]
fn a_pool_without_its_cluster_is_not_taken_for_harmless() {
    let workspace = Workspace::with_example("plain");
    workspace.edit("new/workers.yaml", "v1.33.4", "v1.33.5");
    let ran = workspace.capx("plan -f new/workers.yaml --base old/workers.yaml --max-replacements 9 --fail-on-unknown");
    ran.exits(1).says("update MachineDeployment default/demo-workers, which may replace machines");
}

#[test]
fn secrets_and_inline_files_are_named_but_never_shown() {
    let workspace = Workspace::with_example("plain");
    let secret = |name: &str, value: &str| {
        manifest("v1", "Secret", &format!("name: {name}"), &format!("stringData: {{key: {value}}}"))
    };
    workspace.write("old/secrets.yaml", secret("rotated", "hunter1") + &secret("dropped", "hunter2"));
    workspace.write("new/secrets.yaml", secret("rotated", "hunter3") + &secret("added", "hunter4"));
    workspace.edit(
        "new/workers.yaml",
        "      preKubeadm",
        "      files: [{path: /etc/key, content: hunter5}]\n      preKubeadm",
    );
    for format in ["", "-o json", "-o yaml", "-o markdown"] {
        workspace.plan(format).exits(1).says(WORKERS).says("/etc/key").never_says("hunter");
    }
    let ran = workspace.plan("").says("create Secret default/added").says("update Secret default/rotated");
    ran.says("Secret default/dropped leaves Git");
}

#[test]
fn a_file_that_does_not_parse_stops_it_in_the_head_and_leaves_it_inexact_in_the_base() {
    let workspace = Workspace::with_example("plain");
    workspace.write("old/broken.yaml", "kind: [Cluster\n");
    workspace.plan("").exits(1).says("in the base: old/broken.yaml").says("an unknown number of machines");
    workspace.capx("plan -f old --base new").fails_with("error: old/broken.yaml");
}

#[test]
fn a_failed_export_is_not_taken_for_a_harmless_removal() {
    let workspace = Workspace::with_example("plain");
    workspace.write("export.yaml", "");
    workspace
        .capx("plan -f export.yaml --base old --max-replacements 0")
        .fails_with("no Kubernetes objects in export.yaml");
}

#[test]
fn the_ci_example_gates_a_commit_and_writes_its_comment() {
    let workspace = Workspace::with_example("plain");
    workspace.commit();
    workspace.edit("new/workers.yaml", "t3.large", "t3.xlarge");
    workspace.commit();
    let script = crate::support::shipped("examples/ci/plan.sh");
    workspace.run(script.to_str().unwrap(), "new HEAD~1 2").exits(0);
    workspace.run(script.to_str().unwrap(), "new HEAD~1 1").exits(1);
    assert!(workspace.read("plan.md").contains(WORKERS));
}
