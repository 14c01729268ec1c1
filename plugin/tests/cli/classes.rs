//! Edits that pass through a ClusterClass's variables and patches.

use crate::support::Workspace;

const VARIABLES: &str = "    variables:\n";
const POOL: &str = "          name: workers\n";

/// The example, with 3 control-plane machines and the pools `workers` of 4 and `batch` of 2.
pub fn class_cluster() -> Workspace {
    let workspace = Workspace::with_example("clusterclass");
    workspace.edit_both("cluster.yaml", "      replicas: 1\n", "      replicas: 3\n");
    let pools = "          replicas: 4\n        - class: worker\n          name: batch\n          replicas: 2\n";
    workspace.edit_both("cluster.yaml", "          replicas: 1\n", pools);
    workspace
}

fn set(workspace: &Workspace, side: &str, name: &str, value: &str) {
    let item = format!("{VARIABLES}      - {{name: {name}, value: {value}}}\n");
    workspace.edit(&format!("{side}/cluster.yaml"), VARIABLES, &item);
}

fn define(workspace: &Workspace, name: &str, schema: &str) {
    let item =
        format!("\n  variables:\n    - {{name: {name}, required: false, schema: {{openAPIV3Schema: {schema}}}}}\n");
    workspace.edit_both("class.yaml", "\n  variables:\n", &item);
}

/// A patch of the workers' bootstrap templates.
fn patch(operation: &str) -> String {
    let selector = "{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, \
                    matchResources: {machineDeploymentClass: {names: [worker]}}}";
    format!("    - name: extra\n      definitions: [{{selector: {selector}, jsonPatches: [{operation}]}}]\n")
}

fn command(template: &str) -> String {
    patch(&format!(
        "{{op: add, path: /spec/template/spec/preKubeadmCommands/-, valueFrom: {{template: '{template}'}}}}"
    ))
}

fn add_to_both(workspace: &Workspace, patch: &str) {
    ["old/class.yaml", "new/class.yaml"].iter().for_each(|file| workspace.append(file, patch));
}

#[test]
fn a_cause_reads_from_the_variable_to_the_field() {
    let workspace = class_cluster();
    set(&workspace, "new", "workerType", "t3.xlarge");
    workspace
        .replaces(6)
        .says("variable workerType → AWSMachineTemplate spec.template.spec.instanceType: t3.large → t3.xlarge");
}

#[test]
fn an_override_reaches_its_own_pool_and_shields_it() {
    let overridden = format!("{POOL}          variables: {{overrides: [{{name: maxPods, value: 50}}]}}\n");
    let workspace = class_cluster();
    workspace.edit("new/cluster.yaml", POOL, &overridden);
    workspace.replaces(4).says("demo-workers").never_says("demo-batch");

    workspace.edit("old/cluster.yaml", POOL, &overridden);
    workspace.edit("new/cluster.yaml", "value: 110", "value: 120");
    workspace.replaces(2).says("demo-batch");
}

#[test]
fn a_template_edit_that_a_patch_overwrites_replaces_nothing() {
    let workspace = class_cluster();
    ["old", "new"].iter().for_each(|side| set(&workspace, side, "workerType", "t3.medium"));
    let workers = "name: standard-workers\n  namespace: default\nspec:\n  template:\n    spec:\n      instanceType: ";
    workspace.edit("new/templates.yaml", &format!("{workers}t3.large"), &format!("{workers}m5.large"));
    workspace.replaces(0);
}

#[test]
fn a_stored_default_outlives_its_class_and_a_first_one_arrives() {
    let workspace = class_cluster();
    workspace.edit_both("cluster.yaml", "      - name: maxPods\n        value: 110\n", "");
    workspace.edit("new/class.yaml", "default: 110", "default: 120");
    workspace.replaces(0);
    workspace.edit("new/class.yaml", "          enum:", "          default: t3.medium\n          enum:");
    workspace.replaces(6);
}

#[test]
fn a_builtin_lets_a_label_replace_machines() {
    let workspace = class_cluster();
    workspace.edit_both("cluster.yaml", "metadata:\n", "metadata:\n  labels: {team: red, tier: one}\n");
    add_to_both(&workspace, &command("echo {{ .builtin.cluster.metadata.labels.team }}"));
    workspace.edit("new/cluster.yaml", "tier: one", "tier: two");
    workspace.replaces(0);
    workspace.edit("new/cluster.yaml", "team: red", "team: blue");
    workspace.replaces(6).says("variable builtin.cluster.metadata.labels.team →");
}

#[test]
fn metadata_in_a_machine_template_replaces_machines() {
    let workspace = class_cluster();
    let spec = "    spec:\n      instanceType";
    workspace.edit("new/templates.yaml", spec, &format!("    metadata: {{labels: {{team: red}}}}\n{spec}"));
    workspace.replaces(3).says("spec.template.metadata");
}

#[test]
fn a_value_that_breaks_its_schema_is_refused() {
    for (name, value, text) in [
        ("workerType", "t3.xlarg", "variable workerType"),
        ("workertype", "t3.xlarge", "Did you mean workerType?"),
        ("maxPods", "20", "is set twice"),
    ] {
        let workspace = class_cluster();
        set(&workspace, "new", name, value);
        workspace.refuses("", text);
    }
    let workspace = class_cluster();
    workspace.edit("new/cluster.yaml", "      - name: region\n        value: eu-west-1\n", "");
    workspace.refuses("", "variable region is required");
}

#[test]
fn a_patch_that_cannot_apply_is_refused() {
    for (operation, text) in [
        ("{op: replace, path: /spec/template/spec/format, value: ignition}", "it cannot replace"),
        ("{op: add, path: /spec/template/spec/format, valueFrom: {variable: workerType}}", "workerType has no value"),
        ("{op: add, path: /spec/template/spec/format, valueFrom: {template: '{{ if }}'}}", "not a valid template"),
        ("{op: add, path: /spec/template/spec/format, valueFrom: {variable: builtin.cluster.nam}}", "Did you mean"),
    ] {
        let workspace = class_cluster();
        workspace.append("new/class.yaml", &patch(operation));
        workspace.refuses("", text);
    }
}

#[test]
fn a_path_that_a_provider_may_fill_in_gives_bounds() {
    let workspace = class_cluster();
    set(&workspace, "new", "workerType", "t3.xlarge");
    workspace.edit_both("class.yaml", "/spec/template/spec/instanceType", "/spec/template/spec/tenancy");
    assert_eq!(workspace.bounds(), (0, Some(6)));
    workspace.plan("").says("needs /spec/template/spec/tenancy, and fails unless the provider fills that in");
}

#[test]
fn an_external_patch_gives_bounds_and_is_named() {
    let workspace = class_cluster();
    add_to_both(&workspace, "    - {name: tuning, external: {generatePatchesExtension: tune.site}}\n");
    workspace.plan("").exits(0);
    workspace.edit("new/cluster.yaml", "value: 110", "value: 120");
    assert_eq!(workspace.bounds(), (0, Some(9)));
    workspace.plan("").says("0 to 9 machines replaced").says("tune.site").never_says("at least 0");
    workspace.plan("--max-replacements 9 --fail-on-unknown").exits(0);
    workspace.plan("--max-replacements 8 --fail-on-unknown").exits(1);
}

#[test]
fn a_function_that_capx_lacks_blurs_only_what_it_reads() {
    let workspace = class_cluster();
    define(&workspace, "note", "{type: string}");
    add_to_both(&workspace, &command("echo {{ .note | swapcase }}"));
    set(&workspace, "old", "note", "one");
    set(&workspace, "new", "note", "one");
    workspace.edit("new/templates.yaml", "t3.large", "t3.xlarge");
    workspace.replaces(3);
    workspace.edit("new/cluster.yaml", "value: one", "value: two");
    assert_eq!(workspace.bounds(), (3, Some(9)));
    workspace.plan("").says("patch extra uses swapcase");
}

#[test]
fn a_secret_variable_stays_hidden_where_a_patch_puts_it() {
    let workspace = class_cluster();
    define(&workspace, "registryPassword", "{type: string}");
    add_to_both(&workspace, &command("login {{ .registryPassword }}"));
    set(&workspace, "old", "registryPassword", "hunter1");
    set(&workspace, "new", "registryPassword", "hunter2");
    workspace.replaces(6).says("variable registryPassword").never_says("hunter");
    workspace.plan("-o json").never_says("hunter");
}

#[test]
fn a_bastion_that_a_variable_shapes_is_counted() {
    let workspace = class_cluster();
    for (file, old, new) in [
        ("class.yaml", "AWSClusterTemplate", "OpenStackClusterTemplate"),
        ("class.yaml", "kind: AWSClusterTemplate", "kind: OpenStackClusterTemplate"),
        ("class.yaml", "/spec/template/spec/region", "/spec/template/spec/bastion/spec/flavor"),
        ("templates.yaml", "AWSClusterTemplate", "OpenStackClusterTemplate"),
        ("templates.yaml", "region: eu-west-1", "bastion: {enabled: true, spec: {flavor: small}}"),
    ] {
        workspace.edit_both(file, old, new);
    }
    workspace.edit("new/cluster.yaml", "eu-west-1", "eu-west-2");
    workspace.replaces(0).says("1 bastion recreated").says("variable region → OpenStackClusterTemplate");
}
