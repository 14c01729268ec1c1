//! The provider table, as `plan` shows it. The example has 1 control-plane machine, and pools of 2 and 1.

use crate::support::{Workspace, manifest};

/// The example with another kind in the place of one of its own.
fn with_kind(file: &str, own: &str, other: &str) -> Workspace {
    let workspace = Workspace::with_example("plain");
    for file in ["old", "new"].iter().flat_map(|side| ["cluster.yaml", file].map(|it| format!("{side}/{it}"))) {
        workspace.write(&file, workspace.read(&file).replace(own, other));
    }
    workspace
}

fn with_control_plane(kind: &str, fields: [&str; 2]) -> Workspace {
    let workspace = with_kind("control-plane.yaml", "KubeadmControlPlane", kind);
    for (side, fields) in ["old", "new"].iter().zip(fields) {
        workspace.edit(&format!("{side}/control-plane.yaml"), "\nspec:\n", &format!("\nspec:\n  {fields}\n"));
    }
    workspace
}

#[test]
fn each_control_plane_has_its_own_replacing_fields() {
    for (kind, old, new, machines) in [
        ("K0sControlPlane", "k0sConfigSpec: {k0s: {a: 1}}", "k0sConfigSpec: {k0s: {a: 2}}", 0),
        ("K0sControlPlane", "k0sConfigSpec: {args: [a]}", "k0sConfigSpec: {args: [b]}", 1),
        ("KThreesControlPlane", "", "rolloutAfter: '2020-01-01T00:00:00Z'", 1),
        ("RKE2ControlPlane", "serverConfig: {cni: calico}", "serverConfig: {cni: cilium}", 1),
        ("RKE2ControlPlane", "rolloutStrategy: {type: a}", "rolloutStrategy: {type: b}", 0),
        ("TalosControlPlane", "controlPlaneConfig: {init: {a: 1}}", "controlPlaneConfig: {init: {a: 2}}", 0),
    ] {
        with_control_plane(kind, [old, new]).replaces(machines);
    }
}

#[test]
fn an_unknown_control_plane_has_bounds_until_a_row_describes_it() {
    let workspace = with_control_plane("ExampleControlPlane", ["motd: one", "motd: two"]);
    assert_eq!(workspace.bounds(), (0, Some(1)));
    for (row, machines) in [("replacing: [spec.motd]", 1), ("replacing: [spec.image]", 0)] {
        workspace.write("capx.yaml", format!("kinds: [{{kind: ExampleControlPlane, {row}}}]"));
        assert_eq!(workspace.plan("--config capx.yaml -o json").bounds(), (machines, Some(machines)));
    }
    workspace.write("capx.yaml", "kinds: [{kind: ExampleControlPlane, immutable: [spec.motd]}]");
    workspace.plan("--config capx.yaml").says("spec.motd cannot be changed (one → two)");
    for (row, text) in [("inplace: [spec.motd]", "inPlace"), ("immutable: [motd]", "start it with `spec.`")] {
        workspace.write("capx.yaml", format!("kinds: [{{kind: ExampleControlPlane, {row}}}]"));
        workspace.plan("--config capx.yaml").fails_with("capx.yaml").says(text);
    }
}

#[test]
fn a_field_that_is_changed_in_place_rotates_no_template() {
    let workspace = with_kind("workers.yaml", "AWSMachineTemplate", "Metal3MachineTemplate");
    workspace.edit(
        "new/workers.yaml",
        "      instanceType",
        "      automatedCleaningMode: disabled\n      instanceType",
    );
    workspace.replaces(0).exits(1).says("automatedCleaningMode");
    workspace.edit("new/workers.yaml", "t3.large", "t3.xlarge");
    workspace.replaces(2);
}

#[test]
fn an_empty_list_of_taints_is_an_edit() {
    let workspace = Workspace::with_example("plain");
    let registration = "{nodeRegistration: {name: a}}";
    let config =
        format!("  kubeadmConfigSpec:\n    initConfiguration: {registration}\n    joinConfiguration: {registration}\n");
    workspace.edit_both("control-plane.yaml", "  kubeadmConfigSpec:\n", &config);
    let edited = workspace.read("new/control-plane.yaml").replace("{name: a}", "{name: a, taints: []}");
    workspace.write("new/control-plane.yaml", edited);
    workspace.replaces(1).says("taints");
}

#[test]
fn an_extension_that_updates_in_place_makes_counts_upper_bounds() {
    let workspace = Workspace::with_example("plain");
    workspace.edit("new/workers.yaml", "t3.large", "t3.xlarge");
    workspace.write("capx.yaml", "inPlaceUpdates: true");
    assert_eq!(workspace.plan("--config capx.yaml -o json").bounds(), (0, Some(2)));
}

#[test]
fn offline_a_lower_minor_is_a_condition_and_no_refusal() {
    let workspace = Workspace::with_example("plain");
    for file in ["control-plane.yaml", "workers.yaml", "batch.yaml"].map(|it| format!("new/{it}")) {
        workspace.write(&file, workspace.read(&file).replace("v1.33.4", "v1.32.9"));
    }
    assert_eq!(workspace.bounds(), (0, Some(4)));
    workspace.plan("").says("note: ").says("v1.33").never_says("refused: ");
}

#[test]
fn an_add_on_that_is_applied_once_says_that_its_edit_is_lost() {
    for (strategy, is_lost) in [("", true), (", strategy: Reconcile", false)] {
        let workspace = Workspace::with_example("plain");
        let spec = format!(
            "spec: {{clusterSelector: {{matchLabels: {{a: b}}}}, resources: [{{kind: ConfigMap, name: cni}}]{strategy}}}"
        );
        let set = manifest("addons.cluster.x-k8s.io/v1beta2", "ClusterResourceSet", "name: cni", &spec);
        for side in ["old", "new"] {
            let content = manifest("v1", "ConfigMap", "name: cni", &format!("data: {{cni: {side}}}"));
            workspace.write(&format!("{side}/cni.yaml"), format!("{set}{content}"));
        }
        assert_eq!(workspace.replaces(0).stdout.contains("ApplyOnce"), is_lost);
    }
}
