use serde_json::json;

use crate::support::{Workspace, manifest};

const WORKERS: &str = "replace 2 machines of MachineDeployment demo-workers";

#[test]
fn a_variable_without_a_value_is_unknown() {
    let workspace = Workspace::with_example("plain");
    workspace.edit("new/workers.yaml", "t3.large", "${SIZE}");
    let report = workspace.plan("--max-replacements 99 --fail-on-unknown -o json").exits(1).json();
    assert_eq!(report["clusters"][0]["steps"][0]["machines"]["certainty"], "unknown");
    assert_eq!(report["unresolvedVariables"], json!(["SIZE"]));

    workspace.plan("--var SIZE=t3.large").exits(0);
    assert_eq!(workspace.plan("--var SIZE=t3.xlarge -o json").steps(), [WORKERS]);
}

#[test]
fn a_size_from_a_variable_is_a_number_or_unknown() {
    let workspace = Workspace::with_example("plain");
    workspace.edit_both("workers.yaml", "replicas: 2", "replicas: ${COUNT}");
    workspace.edit("new/workers.yaml", "t3.large", "t3.xlarge");
    workspace.plan("").says("replace an unknown number of machines").says("COUNT: give values");
    workspace.plan("--var COUNT=7").says("7 machines replaced");
}

#[test]
fn a_commit_that_changes_only_a_value_replaces_machines() {
    let workspace = Workspace::with_example("plain");
    workspace.edit_both("workers.yaml", "t3.large", "${SIZE}");
    let values = |size: &str| manifest("v1", "ConfigMap", "name: values", &format!("data: {{SIZE: {size}}}"));
    ["old/values.yaml", "new/values.yaml"].iter().for_each(|file| workspace.write(file, values("t3.large")));
    workspace.commit();
    workspace.write("new/values.yaml", values("t3.xlarge"));
    for base in ["old", "HEAD"] {
        let plan = format!("plan -f new --base {base} --vars-from new/values.yaml -o json");
        assert_eq!(workspace.capx(&plan).steps(), [WORKERS]);
        assert!(workspace.capx(&format!("{plan} --var SIZE=t3.nano")).steps().is_empty());
    }
}

#[test]
fn values_from_a_secret_are_never_printed() {
    let workspace = Workspace::with_example("plain");
    let long = "x".repeat(190);
    let commands = format!("- login ${{KEY}}\n        - shout ${{KEY^^}}\n        - {long} ${{KEY}}\n        - sysctl");
    workspace.edit("new/workers.yaml", "- sysctl", &commands);
    // hunter2-and-more
    workspace.write("values.yaml", manifest("v1", "Secret", "name: values", "data: {KEY: aHVudGVyMi1hbmQtbW9yZQ==}"));
    for format in ["", " -o json", " -o yaml", " -o markdown"] {
        let ran = workspace.plan(&format!("--vars-from values.yaml{format}")).exits(1);
        ran.says(WORKERS).never_says("hunter").never_says("HUNTER").never_says("aHVudGVy");
    }
}

#[test]
fn an_encrypted_value_that_changes_may_replace_machines() {
    let workspace = Workspace::with_example("plain");
    workspace.edit_both("workers.yaml", "t3.large", "${SIZE:=t3.large}");
    for side in ["old", "new"] {
        let data = format!("data: {{SIZE: 'ENC[AES256_GCM,data:{side}]'}}");
        workspace.write(&format!("{side}/values.yaml"), manifest("v1", "Secret", "name: values", &data));
    }
    workspace.plan("--vars-from new/values.yaml").says("possibly replace 0 to 2 machines");
}

#[test]
fn a_file_without_usable_values_is_an_error() {
    let workspace = Workspace::with_example("plain");
    workspace.plan("--vars-from new/workers.yaml").fails_with("no ConfigMap or Secret");
    workspace.write("values.yaml", manifest("v1", "Secret", "name: values", "data: {KEY: hunter2!}"));
    workspace.plan("--vars-from values.yaml").fails_with("values.yaml:5: data.KEY is not base64").never_says("hunter");
    workspace.plan("--var SIZE").fails_with("NAME=VALUE");
}
