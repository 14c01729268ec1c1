use serde_json::Value;

use crate::support::{Workspace, manifest};

#[test]
fn every_command_refuses_files_that_pass_a_limit_together() {
    let workspace = Workspace::with_example("plain");
    // Each grows by 5 MB through its aliases, so the fourth passes 16 MiB.
    let data = format!("a: &a {}\nb: [{}]", "x".repeat(10_000), "*a,".repeat(520));
    for index in 1..=9 {
        workspace.write(&format!("new/{index}.yaml"), manifest("v1", "ConfigMap", &format!("name: c{index}"), &data));
    }
    for command in ["render -f new", "wrap -f new", "check -f new", "plan -f new --base old"] {
        workspace.capx(command).fails_with("4.yaml: with this file, the source as a whole has aliases that expand");
    }
}

#[test]
fn a_cluster_that_is_too_large_to_store_is_refused_without_being_planned() {
    let workspace = Workspace::with_example("plain");
    let large = format!("sshKeyName: {}", "x".repeat(1 << 20));
    workspace.edit("new/cluster.yaml", "sshKeyName: operators", &large);
    let report = workspace.plan("-o json").exits(1).json();
    let cluster = &report["clusters"][0];
    assert_eq!((&cluster["fate"], &cluster["steps"]), (&"Refused".into(), &Value::Array(Vec::new())));
    assert!(cluster["refusals"][0]["message"].as_str().unwrap().ends_with("[rollout-too-large]"), "{cluster}");
}

#[test]
fn a_long_output_keeps_its_order_and_its_format() {
    let (workspace, names) = (Workspace::new(), Vec::from_iter((0..1300).map(|index| format!("c{index}"))));
    let map = |name: &String| manifest("v1", "ConfigMap", &format!("name: {name}"), "data: {a: \"1\\n2\"}");
    workspace.write("maps.yaml", String::from_iter(names.iter().map(map)));
    for command in ["render", "wrap"] {
        let objects = workspace.capx(&format!("{command} -f maps.yaml")).objects();
        assert!(objects.iter().map(|it| it.name()).eq(&names));
        let list = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": objects});
        assert_eq!(workspace.capx(&format!("{command} -f maps.yaml -o json")).stdout, format!("{list:#}\n"));
    }
}
