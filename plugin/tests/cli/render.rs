use capx_manifest::Object;
use capx_sandbox::Program;

use crate::support::{CAPX, Workspace, children, find, run, shipped, upstream};

const SPEC_HASH: &str = "capx.dev/spec-hash";

fn workers_template(objects: &[Object]) -> &Object {
    let pool = find(objects, "MachineDeployment", "demo-workers");
    find(objects, "AWSMachineTemplate", pool.str("spec.template.spec.infrastructureRef.name").unwrap())
}

/// The pool points at the copy that `render -f` makes, and no engine may prune that.
#[track_caller]
fn assert_rendered(workspace: &Workspace, objects: &[Object]) {
    let copy = workers_template(objects);
    assert_eq!(copy.name(), format!("demo-workers-{}", &copy.annotation(SPEC_HASH).unwrap()[..10]));
    assert_eq!(copy.name(), workers_template(&workspace.capx("render -f old").objects()).name());
    assert_eq!(copy.annotation("helm.sh/resource-policy"), Some("keep"));
    assert_eq!(copy.annotation("kustomize.toolkit.fluxcd.io/prune"), Some("disabled"));
    assert_eq!(copy.annotation("argocd.argoproj.io/sync-options"), Some("Prune=false,Delete=false"));
    assert_eq!(objects.len(), 11);
}

#[test]
fn it_is_a_filter_that_changes_nothing_the_second_time() {
    let workspace = Workspace::with_example("plain");
    let first = workspace.capx("render -f new").exits(0).stdout;
    let second = run(workspace.command(CAPX).arg("render"), &first);
    assert_eq!(second.stdout, first);
    assert_rendered(&workspace, &second.objects());

    let list = workspace.capx("render -f new -o json");
    assert_eq!(list.json()["kind"], "List");
    assert_rendered(&workspace, &list.objects());
}

#[test]
fn it_prints_nothing_rather_than_something_wrong() {
    let cases = [
        ("t3.large", "${SIZE}", "variable-in-hash"),
        ("sysctl -w fs.inotify.max_user_watches=524288", "ENC[data]\nsops: {}", "sops-in-hash"),
        ("v1.33.4", "v1.34.0", "version-skew"),
    ];
    for (old, new, code) in cases {
        let workspace = Workspace::with_example("plain");
        workspace.edit("new/workers.yaml", old, new);
        workspace.capx("render -f new").fails_with(code).says("new/workers.yaml:");
    }
    run(Workspace::new().command(CAPX).arg("render"), "# Source: empty.yaml\n---\n")
        .fails_with("no Kubernetes objects in standard input");
}

fn with_chart() -> Workspace {
    let workspace = Workspace::with_example("plain");
    workspace.copy(&workspace.path("old"), "chart/templates");
    workspace.write("chart/Chart.yaml", "apiVersion: v2\nname: cluster\nversion: 1.0.0\n");
    workspace
}

#[test]
fn helm_3_runs_it_as_a_post_renderer() {
    let (workspace, helm) = (with_chart(), Program::Helm3.path().unwrap());
    let ran = workspace
        .run(helm.to_str().unwrap(), "template chart --post-renderer kubectl-capx --post-renderer-args render");
    assert_rendered(&workspace, &ran.objects());
}

#[test]
fn helm_4_runs_the_shipped_plugin() {
    let workspace = with_chart();
    workspace.copy(&shipped("deploy/helm/capx"), "capx");
    workspace.run("helm", "plugin install ./capx").exits(0);
    assert_rendered(&workspace, &workspace.run("helm", "template chart --post-renderer capx").objects());
}

#[test]
fn kustomize_runs_the_shipped_function() {
    let workspace = Workspace::with_example("plain");
    workspace.copy(&shipped("deploy/kustomize/capx-render.yaml"), "new/capx-render.yaml");
    let resources = "[batch.yaml, cluster.yaml, control-plane.yaml, health-check.yaml, workers.yaml]";
    workspace.write("new/kustomization.yaml", format!("resources: {resources}\ntransformers: [capx-render.yaml]\n"));
    let build = || workspace.run("kustomize", "build --enable-alpha-plugins --enable-exec new");
    assert_rendered(&workspace, &build().never_says("config.kubernetes.io").objects());

    workspace.edit("new/workers.yaml", "t3.large", "${SIZE}");
    build().exits(1).says("variable-in-hash");
}

/// As clusterctl does, in the text.
fn fill_in(template: &str) -> String {
    let mut text = template.to_owned();
    while let Some(start) = text.rfind("${") {
        let end = start + text[start..].find('}').unwrap();
        let expression = &text[start + 2..end];
        let value = match expression.split_once(['=', '-']) {
            Some((_, default)) => default.to_owned(),
            None if expression.contains("VERSION") => "v1.33.4".into(),
            None if expression.ends_with("COUNT") => "3".into(),
            None => expression.to_lowercase().replace('_', "-"),
        };
        text.replace_range(start..=end, &value);
    }
    text
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn every_provider_template_renders_to_the_same_machines() {
    let templates: Vec<_> = children(&upstream("templates")).iter().flat_map(|provider| children(provider)).collect();
    assert!(templates.len() > 10);
    for template in templates {
        println!("{}", template.display());
        let workspace = Workspace::new();
        let text = fill_in(&std::fs::read_to_string(&template).unwrap());
        workspace.write("new/all.yaml", &text);
        let rendered = workspace.capx("render -f new").exits(0);
        assert_eq!(rendered.stdout.contains(SPEC_HASH), text.contains("MachineTemplate"));
        workspace.write("old/all.yaml", rendered.stdout);
        let dangling = |side| workspace.capx(&format!("check -f {side}")).exits(0).stdout.matches("[dangling-").count();
        assert_eq!(dangling("old"), dangling("new"));
        assert_eq!(workspace.plan("-o json").json()["summary"]["machinesReplaced"], 0);
    }
}
