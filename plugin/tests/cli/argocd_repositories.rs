//! `examples/argocd` has two clusters of 3 control-plane machines: staging with 2 workers, and production with 6.

use crate::support::{Workspace, manifest, shipped};

const SET: &str = "applications/clusters.yaml";
const URL: &str = "repoURL: 'https://git.example.com/platform/fleet.git'";
const TEMPLATE: &str = "charts/workload-cluster/templates/cluster.yaml";

fn argocd() -> Workspace {
    Workspace::repository("argocd")
}

fn application(name: &str, sources: &str) -> String {
    let spec = format!("spec: {{destination: {{namespace: {name}}}, sources: [{sources}]}}");
    manifest("argoproj.io/v1alpha1", "Application", &format!("name: {name}"), &spec)
}

#[test]
fn each_directory_is_an_application() {
    let repository = argocd();
    repository.edit("clusters/staging/values.yaml", "v1.33.4", "v1.33.5");
    repository
        .counts_exactly(3 + 2)
        .says("Cluster fleet/staging, from Application staging")
        .never_says("fleet/production");
    repository.write("clusters/new/values.yaml", "workers: {replicas: 4}\n");
    repository.counts_exactly(3 + 2).says("create Cluster new");
    repository.run("git", "rm -rq clusters/production").exits(0);
    repository.plan_all("").says("fleet/production").says("as an orphan");
    repository.capx("check -f .").exits(0).says("0 errors, 0 warnings");
}

#[test]
fn lists_files_matrices_and_merges_are_expanded() {
    let repository = argocd();
    repository.write("sites/north/site.json", r#"{"size": {"workers": 7}}"#);
    repository.write("sites/south/site.json", r#"{"size": {"workers": 20}}"#);
    let tiers = "{merge: {mergeKeys: [tier], generators: [{list: {elements: [{tier: a, type: t3.large}, {tier: b, type: t3.large}]}}, \
                 {list: {elements: [{tier: b, type: c6i.large}]}}]}}";
    let files = format!(
        "{{git: {{{URL}, files: [{{path: 'sites/**/site.json'}}, {{path: 'sites/south/*', exclude: true}}]}}}}"
    );
    let parameters =
        "[{name: workers.replicas, value: '{{size.workers}}'}, {name: workers.instanceType, value: '{{ type }}'}]";
    let template = format!(
        "{{metadata: {{name: '{{{{path.basename}}}}-{{{{tier}}}}'}}, spec: {{source: {{{URL}, path: charts/workload-cluster, helm: {{parameters: {parameters}}}}}}}}}"
    );
    let spec = format!("spec: {{generators: [{{matrix: {{generators: [{files}, {tiers}]}}}}], template: {template}}}");
    repository.write(SET, manifest("argoproj.io/v1alpha1", "ApplicationSet", "name: sites", &spec));
    repository.commit();
    repository.edit(SET, "c6i.large", "c6i.xlarge");
    repository.counts_exactly(7).says("north-b");
    repository.edit(TEMPLATE, "swapoff -a", "swapoff --all");
    repository.counts_exactly(14);
}

#[test]
fn a_set_that_needs_argo_cd_is_not_counted_as_nothing() {
    let repository = argocd();
    let set = repository.read(SET);
    let (start, end) = (set.find("    - git:").unwrap(), set.find("  template:").unwrap());
    repository.write(SET, format!("{}    - clusters: {{}}\n{}", &set[..start], &set[end..]));
    repository.commit();
    repository.edit("clusters/staging/values.yaml", "v1.33.4", "v1.33.5");
    repository.counts(0, None).says("clusters/staging/values.yaml may hold its values");
    repository.commit();
    repository.edit(SET, "namespace: fleet", "namespace: other");
    repository.counts(0, None).says("the clusters generator needs Argo CD");
}

#[test]
fn a_remote_chart_changes_with_its_values_file() {
    let repository = argocd();
    let chart = "{repoURL: 'https://charts.example.com', chart: cluster, targetRevision: 1.0.0, helm: {valueFiles: [$own/edge.yaml]}}";
    repository.write("applications/edge.yaml", application("edge", &format!("{chart}, {{{URL}, ref: own}}")));
    repository.write("edge.yaml", "size: small\n");
    repository.counts_exactly(0);
    repository.commit();
    repository.append("edge.yaml", "# A comment\n");
    repository.counts_exactly(0);
    repository.edit("edge.yaml", "small", "large");
    repository.counts(0, None).says("Application argocd/edge").says("remote chart cluster");
}

#[test]
fn a_directory_is_read_with_its_subdirectories_only_on_request() {
    let repository = argocd();
    repository.copy(&shipped("examples/plain"), "plain");
    repository.write("plain/pools/workers.yaml", repository.read("plain/workers.yaml"));
    repository.remove("plain/workers.yaml");
    repository.write(
        "applications/plain.yaml",
        application("plain", &format!("{{{URL}, path: plain, directory: {{recurse: true}}}}")),
    );
    repository.commit();
    repository.edit("plain/pools/workers.yaml", "t3.large", "t3.xlarge");
    repository.counts_exactly(2);
    repository.commit();
    repository.edit("applications/plain.yaml", "recurse: true", "recurse: false");
    assert_eq!(repository.plan_all("-o json").json()["summary"]["machinesRemoved"], 2);
}

#[test]
fn an_application_edits_its_kustomization() {
    let repository = argocd();
    repository.copy(&shipped("examples/kustomize/base"), "base");
    let patch = "{target: {name: demo-workers, kind: AWSMachineTemplate}, patch: '- {op: add, path: /spec/template/spec/instanceType, value: c5.large}'}";
    repository.write(
        "applications/demo.yaml",
        application("demo", &format!("{{{URL}, path: base, kustomize: {{patches: [{patch}]}}}}")),
    );
    repository.commit();
    repository.edit("base/workers.yaml", "t3.large", "t3.xlarge");
    repository.counts_exactly(0);
    repository.edit("applications/demo.yaml", "c5.large", "c6i.large");
    repository.counts_exactly(1);
}
