//! `examples/flux` has two clusters of 3 control-plane machines: staging with 2 workers, and production with 6.

use crate::support::{Workspace, manifest};

pub const FLEET: &str = "clusters/management/fleet.yaml";
pub const BLUEPRINT: &str = "blueprints/aws/cluster.yaml";
const SETTINGS: &str = "clusters/management/settings.yaml";
const SYNC: &str = "clusters/management/flux-system/gotk-sync.yaml";

fn flux() -> Workspace {
    Workspace::repository("flux")
}

#[test]
fn a_value_reaches_the_clusters_that_use_it() {
    let repository = flux();
    repository.plan_all("").exits(0).says("No changes.");
    repository.edit(FLEET, "m6i.large", "m6i.xlarge");
    repository
        .counts_exactly(6)
        .says(&format!("Cluster fleet/production, from Kustomization production in {FLEET}"))
        .never_says("staging");
    repository.edit(SETTINGS, "v1.33.4", "v1.33.5");
    repository.counts_exactly(3 + 2 + 3 + 6);
    repository.capx("check -f .").exits(0).says("0 errors, 0 warnings");
}

#[test]
fn a_moved_folder_is_no_new_cluster() {
    let repository = flux();
    repository.run("git", "mv blueprints templates").exits(0);
    repository.write(FLEET, repository.read(FLEET).replace("./blueprints", "templates"));
    repository.counts_exactly(0).never_says("Cluster ");
    repository.edit("templates/aws/cluster.yaml", "swapoff -a", "swapoff --all");
    repository.counts_exactly(8);
}

#[test]
fn a_parent_patches_its_children_before_they_are_built() {
    let repository = flux();
    let patch = "- {op: replace, path: /spec/postBuild/substitute/worker_type, value: c6i.large}";
    repository.append(SYNC, &format!("  patches: [{{target: {{name: staging}}, patch: '{patch}'}}]\n"));
    repository.counts_exactly(2).says("t3.large → c6i.large");
}

#[test]
fn each_management_cluster_is_planned_by_itself() {
    let repository = flux();
    repository.copy(&repository.path("clusters/management"), "clusters/second");
    repository.edit("clusters/second/flux-system/gotk-sync.yaml", "clusters/management", "clusters/second");
    repository.edit("clusters/second/fleet.yaml", "workers: \"6\"", "workers: \"10\"");
    repository.commit();
    repository.edit(BLUEPRINT, "swapoff -a", "swapoff --all");
    repository.counts_exactly(2 + 6 + 2 + 10);
    repository.capx("check -f .").exits(0);
    repository.capx("plan -f clusters/second --base HEAD").says("12 machines replaced");
}

#[test]
fn two_units_of_one_flux_that_disagree_are_refused() {
    let repository = flux();
    repository.edit(FLEET, "cluster: staging", "cluster: production");
    repository.plan_all("").exits(1).says("duplicate-object");
}

#[test]
fn a_default_does_not_stand_in_for_a_secret_that_capx_cannot_see() {
    let repository = flux();
    repository.write(
        FLEET,
        repository.read(FLEET).replace("    substitute:", "      - {kind: Secret, name: elsewhere}\n    substitute:"),
    );
    repository.edit(BLUEPRINT, "t3.medium", "${plane_type:=t3.medium}");
    repository.commit();
    repository.edit(BLUEPRINT, ":=t3.medium", ":=t3.small");
    repository.counts(0, Some(6)).says("plane_type");
    repository.plan_all("--var plane_type=m5.large").says("No changes.");
}

#[test]
fn a_pinned_source_changes_only_with_its_pin() {
    let repository = flux();
    let source = "spec: {url: 'ssh://git@git.example.com/platform/fleet', ref: {tag: one}}";
    repository.append(
        SETTINGS,
        &manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "name: pinned, namespace: flux-system", source),
    );
    repository.edit(FLEET, "    name: flux-system", "    name: pinned");
    repository.commit();
    repository.run("git", "tag one").exits(0);
    repository.edit(BLUEPRINT, "swapoff -a", "swapoff --all");
    repository.counts_exactly(6);
    repository.commit();
    repository.run("git", "tag two").exits(0);
    repository.edit(SETTINGS, "tag: one", "tag: two");
    repository.counts_exactly(2);
    repository.edit(SETTINGS, "tag: two", "tag: not-fetched");
    repository.counts(0, None).says("which this checkout does not hold");
}

#[test]
fn a_changed_remote_chart_is_not_counted_as_nothing() {
    let repository = flux();
    let release = "apps/cert-manager/release.yaml";
    repository.remove(".capxignore");
    repository.edit(release, "interval: 1h\n  target", "interval: 2h\n  target");
    repository.counts_exactly(0).says("from elsewhere: HelmRelease flux-system/cert-manager");
    repository.edit(release, "1.18.2", "1.19.0");
    repository.counts(0, None).says("remote chart cert-manager").says(".capxignore");
    repository.plan_all("--max-replacements 0 --fail-on-unknown").exits(1);
    for pattern in ["apps", "release.yaml", "apps/**"] {
        repository.plan_all(&format!("--exclude {pattern}")).says("No changes.");
    }
    repository.plan_all("--exclude [").fails_with("--exclude: ");
    repository.run("git", "rm -rfq apps/cert-manager").exits(0);
    assert_eq!(repository.plan_all("-o json").json()["summary"]["removedAtLeast"], true);
}

fn with_local_chart(strategy: &str) -> Workspace {
    let repository = flux();
    repository.copy(&crate::support::shipped("examples/argocd/charts"), "charts");
    let chart = format!(
        "{{chart: ./charts/workload-cluster, reconcileStrategy: {strategy}, sourceRef: {{kind: GitRepository, name: flux-system}}}}"
    );
    let patch = "{target: {kind: KubeadmControlPlane}, patch: '- {op: add, path: /spec/replicas, value: 5}'}";
    let spec = format!(
        "spec: {{chart: {{spec: {chart}}}, values: {{workers: {{replicas: 4}}}}, valuesFrom: [{{kind: ConfigMap, name: edge}}], \
         postRenderers: [{{kustomize: {{patches: [{patch}]}}}}]}}"
    );
    let metadata = "name: edge, namespace: flux-system";
    let values = "data: {values.yaml: 'workers: {replicas: 9, instanceType: c6i.large}'}";
    let objects = [
        manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", metadata, &spec),
        manifest("v1", "ConfigMap", metadata, values),
    ];
    repository.write("clusters/management/edge.yaml", objects.concat());
    repository.commit();
    repository
}

#[test]
fn a_release_lays_its_values_over_those_of_its_config_maps() {
    let repository = with_local_chart("Revision");
    repository.edit("clusters/management/edge.yaml", "c6i.large", "c6i.xlarge");
    repository.counts_exactly(4).says("from HelmRelease edge");
    repository.edit("charts/workload-cluster/values.yaml", "v1.33.4", "v1.33.5");
    repository.counts_exactly(5 + 4);
}

#[test]
fn an_edit_of_a_chart_may_wait_for_its_next_version() {
    let repository = with_local_chart("ChartVersion");
    repository.edit("charts/workload-cluster/templates/cluster.yaml", "swapoff -a", "swapoff --all");
    repository.counts(0, Some(4)).says("reconcileStrategy");
    repository.edit("charts/workload-cluster/Chart.yaml", "1.0.0", "1.0.1");
    repository.counts_exactly(4);
}

#[test]
fn an_object_that_flux_leaves_alone_is_left_alone() {
    let workspace = Workspace::with_example("plain");
    for (policy, new_pools) in [("ssa: IfNotPresent", 1), ("ssa: ignore", 0), ("reconcile: disabled", 0)] {
        let annotation = format!("kustomize.toolkit.fluxcd.io/{policy}");
        let pool = workspace.read("old/workers.yaml").replacen(
            "  namespace: default\n",
            &format!("  namespace: default\n  annotations: {{{annotation}}}\n"),
            1,
        );
        workspace.write("new/workers.yaml", pool.replace("t3.large", "t3.xlarge"));
        workspace.write("new/more.yaml", pool.replace("demo-workers", "demo-more"));
        let plan = workspace.replaces(0).says("no edit of it or of its templates is applied");
        assert_eq!(plan.stdout.matches("create MachineDeployment").count(), new_pools, "{}", plan.stdout);
    }
}
