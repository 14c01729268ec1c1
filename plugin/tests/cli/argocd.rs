//! The shipped files, used as Argo CD's documentation says that it uses them.

use capx_planner::plan::State;
use serde_json::{Value, json};

use crate::support::{Ran, Workspace, find, manifest, run, shipped, shipped_yaml};

fn generate(workspace: &Workspace, directory: &str, parameters: Value) -> Ran {
    let generate = &shipped_yaml("deploy/argocd/plugin.yaml")["spec"]["generate"];
    let mut words =
        ["command", "args"].iter().flat_map(|list| generate[list].as_array().unwrap()).map(|it| it.as_str().unwrap());
    let mut command = workspace.command(words.next().unwrap());
    command.args(words).current_dir(workspace.path(directory)).envs([
        ("ARGOCD_APP_NAME", "team_clusters"),
        ("ARGOCD_APP_NAMESPACE", "fleet"),
        ("ARGOCD_APP_REVISION", "0123456789abcdef0123456789abcdef01234567"),
        ("ARGOCD_APP_SOURCE_PATH", directory),
        ("ARGOCD_APP_PARAMETERS", &parameters.to_string()),
    ]);
    run(&mut command, "")
}

#[test]
fn it_wraps_plain_files_and_kustomizations() {
    for (example, directory) in [("plain", "new"), ("kustomize", "new/overlays/production")] {
        let objects = generate(&Workspace::with_example(example), directory, Value::Null).objects();
        assert_eq!(objects.iter().map(|it| it.kind()).collect::<Vec<_>>(), ["ClusterRollout"]);
        assert_eq!(objects[0].str("spec.source"), Some("argocd:team_clusters"));
    }
}

#[test]
fn it_wraps_a_chart_with_every_announced_parameter() {
    let workspace = Workspace::new();
    workspace.write("chart/Chart.yaml", "apiVersion: v2\nname: cluster\nversion: 1.0.0\n");
    workspace.write("chart/canary.yaml", "tier: canary\n");
    let metadata = "name: '{{ .Release.Name }}', labels: {tier: '{{ .Values.tier }}', zone: '{{ .Values.zone }}'}";
    workspace.write("chart/templates/cluster.yaml", manifest("cluster.x-k8s.io/v1beta2", "Cluster", metadata, ""));
    assert_eq!(
        find(&generate(&workspace, "chart", json!([])).objects(), "ClusterRollout", "clusters").namespace(),
        "fleet"
    );

    let parameters = json!([
        {"name": "selector", "string": "tier=canary,zone=a"},
        {"name": "source", "string": "mine"},
        {"name": "take-over", "string": "true"},
        {"name": "recurse", "string": "false"},
        {"name": "helm-release", "string": "edge"},
        {"name": "helm-values", "array": ["canary.yaml"]},
        {"name": "helm-set", "array": ["zone=a"]},
    ]);
    let names = |list: &Value| list.as_array().unwrap().iter().map(|it| it["name"].clone()).collect::<Vec<_>>();
    assert_eq!(names(&parameters), names(&shipped_yaml("deploy/argocd/plugin.yaml")["spec"]["parameters"]["static"]));
    let objects = generate(&workspace, "chart", parameters).objects();
    let rollout = find(&objects, "ClusterRollout", "edge");
    assert_eq!((rollout.str("spec.source"), rollout.bool("spec.takeOver")), (Some("mine"), Some(true)));
}

#[test]
fn the_example_applications_parameters_are_understood_and_a_misspelt_one_is_not() {
    let workspace = Workspace::with_example("plain");
    let parameters = shipped_yaml("deploy/argocd/application.yaml")["spec"]["source"]["plugin"]["parameters"].clone();
    generate(&workspace, "new", parameters).exits(0).never_says("kind: ClusterRollout");
    generate(&workspace, "new", json!([{"name": "selecter", "string": "a=b"}])).fails_with("parameter selecter");
}

#[test]
fn it_fails_rather_than_invite_pruning() {
    let workspace = Workspace::with_example("plain");
    workspace.write("empty/README.md", "Moved.\n");
    generate(&workspace, "empty", Value::Null).fails_with("no Kubernetes objects");
    workspace.edit("new/workers.yaml", "  replicas: 2", "<<<<<<< HEAD\n  replicas: 2");
    generate(&workspace, "new", Value::Null).fails_with("workers.yaml:9");
}

#[test]
fn the_health_check_follows_the_state_of_the_current_generation() {
    let patch = shipped_yaml("deploy/argocd/health-patch.yaml");
    let script = patch["data"]["resource.customizations.health.capx.dev_ClusterRollout"].as_str().unwrap();
    let workspace = Workspace::new();
    let health = |status: &str| {
        // Argo CD opens no library, so the script gets no global but `obj`.
        let program = format!(
            "local check = setfenv(assert(loadstring([==[{script}]==])), {{obj = {{metadata = {{generation = 2}}, status = {status}}}}})
             local health = check()
             io.write(health.status, ': ', health.message)"
        );
        run(workspace.command("lua").arg("-"), &program).exits(0).stdout
    };
    for unseen in ["nil", "{observedGeneration = -1}", "{observedGeneration = 1, state = 'Ready'}"] {
        assert_eq!(health(unseen), "Progressing: Waiting for capx to see this revision");
    }
    for state in State::ALL {
        let expected = match state {
            State::Ready | State::Suspended | State::Paused => "Healthy",
            _ if state.is_stalled() || state == State::Outdated => "Degraded",
            _ => "Progressing",
        };
        assert_eq!(
            health(&format!("{{observedGeneration = 2, state = '{state}', message = 'why'}}")),
            format!("{expected}: why")
        );
    }
    for (wait, expected) in [("Window", "Healthy"), ("Approval", "Healthy"), ("Class", "Progressing")] {
        let steps = format!("{{{{status = {{state = 'Ready'}}}}, {{status = {{wait = {{['for'] = '{wait}'}}}}}}}}");
        let status = format!("{{observedGeneration = 2, state = 'Waiting', message = 'why', steps = {steps}}}");
        assert_eq!(health(&status), format!("{expected}: why"));
    }
}

#[test]
fn the_component_adds_the_sidecar_and_keeps_the_repo_server() {
    let workspace = Workspace::new();
    workspace.copy(&shipped("deploy/argocd"), "capx");
    let pod = "spec: {template: {spec: {containers: [{name: argocd-repo-server}], volumes: [{name: var-files}, {name: plugins}]}}}";
    let installed = [
        manifest("apps/v1", "Deployment", "name: argocd-repo-server", pod),
        manifest("v1", "ConfigMap", "name: argocd-cm", ""),
    ];
    workspace.write("argocd.yaml", installed.concat());
    workspace.write("kustomization.yaml", "resources: [argocd.yaml]\ncomponents: [capx]\n");
    let objects = workspace.run("kustomize", "build .").says("health.capx.dev_ClusterRollout").objects();

    let server = find(&objects, "Deployment", "argocd-repo-server");
    let [containers, volumes] =
        ["containers", "volumes"].map(|list| server.items(&format!("spec.template.spec.{list}")));
    assert_eq!(containers.len(), 2);
    let mounts = containers.iter().find(|it| it["name"] == "capx").unwrap()["volumeMounts"].as_array().unwrap();
    assert!(mounts.iter().all(|mount| volumes.iter().any(|volume| volume["name"] == mount["name"])));
    let config = volumes.iter().find_map(|volume| volume["configMap"]["name"].as_str()).unwrap();
    assert!(find(&objects, "ConfigMap", config).0["data"]["plugin.yaml"].is_string());
}

#[test]
fn a_directory_is_wrapped_as_argo_cd_would_have_read_it() {
    let workspace = Workspace::with_example("plain");
    workspace.write("new/retired/note.yaml", manifest("v1", "ConfigMap", "name: dormant", ""));
    generate(&workspace, "new", Value::Null).fails_with("retired/note.yaml lies in a subdirectory");
    let recurse = |value: &str| generate(&workspace, "new", json!([{"name": "recurse", "string": value}]));
    recurse("true").exits(0).says("dormant");
    recurse("false").exits(0).says("ClusterRollout").never_says("dormant");
    workspace.write("new/pools.jsonnet", "[]");
    recurse("false").fails_with("pools.jsonnet: capx does not evaluate Jsonnet");
}

#[test]
fn the_example_repository_is_wrapped_as_it_is_planned() {
    let parameters = json!([{"name": "helm-values", "array": ["../../clusters/production/values.yaml"]}]);
    generate(&Workspace::repository("argocd"), "charts/workload-cluster", parameters).exits(0).says("m6i.large");
}
