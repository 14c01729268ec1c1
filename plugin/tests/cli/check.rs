use serde_json::json;

use crate::support::{Workspace, children, manifest, shipped};

const AUTOSCALED: &str = "annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '1', \
                          cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '3'}";

/// The first line of `file` that holds `text` has a finding with this code, and that decides the exit code.
#[track_caller]
fn assert_finds(workspace: &Workspace, severity: &str, code: &str, file: &str, text: &str) {
    let file = format!("new/{file}");
    let report = workspace.capx("check -f new -o json").exits(i32::from(severity == "error")).json();
    let expected = json!([severity, code, file, workspace.line_of(&file, text)]);
    let mut findings = report["findings"].as_array().unwrap().iter();
    let found = findings.find(|it| json!([it["severity"], it["code"], it["file"], it["line"]]) == expected);
    assert_ne!(found.unwrap_or_else(|| panic!("no {expected} in {report:#}"))["fix"], "");
}

fn edited(example: &str, file: &str, old: &str, new: &str) -> Workspace {
    let workspace = Workspace::with_example(example);
    workspace.edit(&format!("new/{file}"), old, new);
    workspace
}

#[track_caller]
fn assert_clean(workspace: &Workspace) {
    workspace.capx("check -f new").exits(0).says("0 errors, 0 warnings");
}

#[test]
fn every_example_is_clean_and_renders() {
    let examples = children(&shipped("examples"))
        .into_iter()
        .filter(|path| path.is_dir() && !["ci", "flux", "argocd"].iter().any(|it| path.ends_with(it)));
    let roots =
        examples.flat_map(|it| if it.join("overlays").is_dir() { children(&it.join("overlays")) } else { vec![it] });
    let roots: Vec<_> = roots.collect();
    assert!(roots.len() >= 3);
    for root in roots {
        let workspace = Workspace::new();
        let run = |verb| crate::support::run(workspace.command(crate::support::CAPX).args([verb, "-f"]).arg(&root), "");
        run("check").exits(0).says("0 errors, 0 warnings");
        run("render").exits(0).says("capx.dev/spec-hash");
        run("wrap").exits(0).says("kind: ClusterRollout").never_says("warning");
    }
}

#[test]
fn a_finding_reads_as_a_compiler_message() {
    let workspace = edited("plain", "workers.yaml", "v1.33.4", "1.30");
    insta::assert_snapshot!(workspace.capx("check -f new").exits(1).stdout, @"
    new/workers.yaml:15: error[numeric-version]: MachineDeployment default/demo-workers: spec.template.spec.version is read as the number 1.3
      Write the whole version with its v, such as v1.30.2.

    Checked 11 objects: 1 error, 0 warnings.
    ");
}

#[test]
fn one_edit_gives_one_code_at_its_line() {
    let version = "  annotations: {capx.dev/version: v1.33.5}\nspec:\n";
    let cases = [
        ("error", "version-skew", "workers.yaml", "v1.33.4", "v1.34.0"),
        ("error", "invalid-annotation", "cluster.yaml", "spec:\n", "  annotations: {capx.dev/wave: first}\nspec:\n"),
        ("warning", "pinned-minor", "workers.yaml", "v1.33.4", "v1.32.0"),
        ("error", "likely-slip", "workers.yaml", "clusterName: demo", "clusterName: dmeo"),
        ("warning", "image-version", "workers.yaml", "id: ami-1e749f67", "name: ubuntu-22.04.1-kube-v1.32.9"),
        ("warning", "image-version", "workers.yaml", "id: ami-1e749f67", "name: node-v1-33-2"),
        ("warning", "variable-in-hash", "workers.yaml", "t3.large", "${SIZE}"),
        (
            "warning",
            "sops-in-hash",
            "workers.yaml",
            "sysctl -w fs.inotify.max_user_watches=524288",
            "ENC[data]\nsops: {}",
        ),
    ];
    for (severity, code, file, old, new) in cases {
        assert_finds(&edited("plain", file, old, new), severity, code, file, new.lines().next().unwrap());
    }
    let conflict = edited("plain", "cluster.yaml", "spec:\n", version);
    assert_finds(&conflict, "error", "version-conflict", "control-plane.yaml", "version: v1.33.4");
}

#[test]
fn ordinary_content_is_no_finding() {
    let cases = [
        ("workers.yaml", "id: ami-1e749f67", "name: ubuntu-22.04.1-kube-v1.33.4"),
        ("workers.yaml", "id: ami-1e749f67", "name: bottlerocket-k8s-1.33-v1.45.0"),
        ("workers.yaml", "id: ami-1e749f67", "name: talos-v1.11.2"),
        ("workers.yaml", "sysctl", "echo ${HOSTNAME} && sysctl"),
        ("workers.yaml", "      preKubeadm", "      files: [{path: /run.sh, content: 'cd ${HOME}'}]\n      preKubeadm"),
        ("workers.yaml", "t3.large", "$${ESCAPED}"),
        // Its etcd is external.
        ("control-plane.yaml", "replicas: 1", "replicas: 2"),
    ];
    cases.into_iter().for_each(|(file, old, new)| assert_clean(&edited("plain", file, old, new)));
}

#[test]
fn a_misspelt_reference_dangles_and_leaves_its_template_unused() {
    let workspace = edited("plain", "control-plane.yaml", "        name: demo-control-plane", "        name: typo");
    assert_finds(&workspace, "warning", "dangling-reference", "control-plane.yaml", "infrastructureRef");
    assert_finds(&workspace, "warning", "unused-template", "control-plane.yaml", "apiVersion: infrastructure");
    let workspace = edited("clusterclass", "cluster.yaml", "name: standard", "name: typo");
    assert_finds(&workspace, "warning", "dangling-reference", "cluster.yaml", "typo");
}

#[test]
fn duplicates_are_errors_inside_a_cluster_and_beside_it() {
    for twice in
        [Workspace::with_example("plain").read("old/health-check.yaml"), manifest("v1", "Secret", "name: a", "")]
    {
        let workspace = Workspace::with_example("plain");
        ["new/health-check.yaml", "new/second.yaml"].iter().for_each(|file| workspace.write(file, &twice));
        workspace.capx("check -f new").exits(0);
        workspace.append("new/second.yaml", "status: {}\n");
        assert_finds(&workspace, "error", "duplicate-object", "second.yaml", "apiVersion");
    }
}

#[test]
fn a_cluster_may_not_take_the_name_of_a_classs_rollout() {
    let workspace = edited("clusterclass", "cluster.yaml", "name: demo", "name: standard.class");
    let error = "it and a ClusterClass both need the ClusterRollout standard.class";
    assert_finds(&workspace, "error", "duplicate-object", "cluster.yaml", "name: standard.class");
    workspace.refuses("", error);
    workspace.capx("wrap -f new").fails_with(error);
    workspace.capx("render -f new").exits(0);

    workspace.edit("new/cluster.yaml", "standard.class", "other.class");
    workspace.capx("check -f new").exits(0);
    workspace.capx("wrap -f new").exits(0);
}

#[test]
fn replicas_are_checked_with_and_without_a_class() {
    let workspace = edited("plain", "workers.yaml", "spec:\n", &format!("  {AUTOSCALED}\nspec:\n"));
    assert_finds(&workspace, "warning", "autoscaled-replicas", "workers.yaml", "replicas: 2");
    workspace.edit("new/control-plane.yaml", "replicas: 1", "replicas: 4");
    workspace.edit("new/control-plane.yaml", "external:", "local:");
    assert_finds(&workspace, "warning", "even-etcd", "control-plane.yaml", "replicas: 4");

    let worker = format!("          metadata: {{{AUTOSCALED}}}\n          replicas: 3");
    let workspace = edited("clusterclass", "cluster.yaml", "          replicas: 1", &worker);
    assert_finds(&workspace, "error", "autoscaled-replicas", "cluster.yaml", "replicas: 3");
    let workspace = edited("clusterclass", "cluster.yaml", "replicas: 1", "replicas: 2");
    workspace.edit("new/templates.yaml", "external:", "local:");
    assert_finds(&workspace, "warning", "even-etcd", "cluster.yaml", "replicas: 2");
}

#[test]
fn replicas_in_quotes_are_flagged_unless_they_are_a_variable() {
    let workspace = edited("plain", "workers.yaml", "replicas: 2", "replicas: '2'");
    assert_finds(&workspace, "warning", "non-numeric-replicas", "workers.yaml", "replicas: '2'");
    workspace.plan("").exits(1).says("spec.replicas: 2 → \"2\"");
    assert_clean(&edited("plain", "workers.yaml", "replicas: 2", "replicas: ${WORKERS}"));
    let workspace = edited("clusterclass", "cluster.yaml", "          replicas: 1", "          replicas: '2'");
    assert_finds(&workspace, "warning", "non-numeric-replicas", "cluster.yaml", "replicas: '2'");
}

#[test]
fn a_setting_that_capx_would_not_read_is_flagged() {
    let with = |file: &str, entry: &str| edited("plain", file, "metadata:\n", &format!("metadata:\n  {entry}\n"));
    for (file, entry) in [
        ("cluster.yaml", "annotations: {capx.dev/pool-concurency: '2'}"),
        ("cluster.yaml", "annotations: {capx.dev/urgent: 'true'}"),
        ("cluster.yaml", "labels: {capx.dev/wave: '1'}"),
        ("workers.yaml", "annotations: {capx.dev/wave: '1'}"),
    ] {
        assert_finds(&with(file, entry), "warning", "ignored-setting", file, entry);
    }
    let workspace = edited("plain", "control-plane.yaml", "annotations:\n", "annotations:\n    capx.dev/order: '1'\n");
    assert_finds(&workspace, "warning", "ignored-setting", "control-plane.yaml", "capx.dev/order");
    assert_clean(&with("cluster.yaml", "annotations: {capx.dev/wave: '1', capx.dev/source: exported}"));
    let urgent = "annotations: {capx.dev/urgent: 'true'}";
    assert_finds(&with("workers.yaml", urgent), "warning", "urgent-pool", "workers.yaml", urgent);
}

#[test]
fn a_patch_is_flagged_only_where_topology_overwrites_it() {
    let patched = |field: &str| {
        let workspace = Workspace::with_example("clusterclass");
        let patch = format!(
            "    - name: mine
      definitions:
        - selector: {{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, matchResources: {{controlPlane: true}}}}
          jsonPatches:
            - op: add
              path: /spec/template/spec/{field}
              value: x
"
        );
        workspace.write("new/class.yaml", workspace.read("old/class.yaml") + &patch);
        let parents =
            "      machineTemplate: {metadata: {labels: {b: c}}, spec: {deletion: {}}}\n      kubeadmConfigSpec:";
        workspace.edit("new/templates.yaml", "      kubeadmConfigSpec:", parents);
        workspace
    };
    for field in ["version", "replicas", "machineTemplate/metadata/labels/a"] {
        assert_finds(&patched(field), "warning", "ignored-patch", "class.yaml", &format!("spec/{field}"));
    }
    patched("version").capx("check -f new").says("set spec.topology.version");
    // Neither the class nor its Cluster states taints.
    ["kubeadmConfigSpec/files", "machineTemplate/spec/taints"].iter().for_each(|field| assert_clean(&patched(field)));
}

#[test]
fn a_cluster_that_no_clusterrollout_can_hold_is_an_error() {
    let workspace = edited("plain", "workers.yaml", "sysctl", &"x".repeat(1 << 20));
    assert_finds(&workspace, "error", "rollout-too-large", "cluster.yaml", "apiVersion");
}
