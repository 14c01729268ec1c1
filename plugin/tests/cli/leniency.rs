//! What cannot reach a machine stops no plan, and what could is never counted as nothing.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use capx_sandbox::Program;

use crate::flux_repositories::{BLUEPRINT, FLEET};
use crate::support::{Workspace, manifest, run, shipped};

#[test]
fn clutter_is_named_and_stops_nothing_but_what_writes() {
    let repository = Workspace::repository("flux");
    repository.write("talos/node.yaml", "apiVersion: v1alpha1\nkind: HostnameConfig\nhostname: a\n");
    repository.write("ansible/hosts.yaml", "{% for host in hosts %}\n- {{ host }}\n{% endfor %}\n");
    repository.write("attic/kustomization.yaml", "resources: [gone.yaml]\n");
    repository.edit(FLEET, "m6i.large", "m6i.xlarge");
    repository.counts_exactly(6).says("not readable as manifests: ansible/hosts.yaml, attic, talos/node.yaml");
    repository.capx("check -f .").exits(0).says("Left out, not readable as manifests: ansible/hosts.yaml");
    repository.capx("wrap -f .").exits(2);
}

#[test]
fn a_mistake_in_a_cluster_is_an_error_and_its_fix_gets_a_plan() {
    for (file, old, new) in [(BLUEPRINT, "replicas: 3", "replicas: [3"), (FLEET, "prune: true", "prune: [")] {
        let repository = Workspace::repository("flux");
        repository.edit(file, old, new);
        repository.plan_all("").fails_with(file);
        repository.capx("check -f .").fails_with(file);
        repository.commit();
        repository.edit(file, new, old);
        assert_eq!(repository.plan_all("-o json").bounds().1, None);
        repository.plan_all("").says("cannot be read in the base");
    }
}

#[test]
fn only_what_the_commit_touches_is_built_and_no_other_remote_base_is_fetched() {
    let (repository, server) = (Workspace::repository("flux"), TcpListener::bind("127.0.0.1:0").unwrap());
    repository.remove(".capxignore");
    repository.write(
        "apps/far/kustomization.yaml",
        format!("resources: ['http://{}/a.yaml']\n", server.local_addr().unwrap()),
    );
    repository.commit();
    repository.edit(FLEET, "m6i.large", "m6i.xlarge");

    let (spy, real) = (Workspace::new(), Program::Kubectl.dir().unwrap());
    spy.write(
        "kustomize",
        format!(
            "#!/bin/sh\necho \"${{2##*/}}\" >>{}\nexec {}/kustomize \"$@\"\n",
            spy.path("log").display(),
            real.display()
        ),
    );
    std::fs::set_permissions(spy.path("kustomize"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut plan = repository.command(crate::support::CAPX);
    run(plan.args(["plan", "-f", ".", "--base", "HEAD"]).env("PATH", spy.path("")), "").says("6 machines replaced");
    assert_eq!(Vec::from_iter(spy.read("log").lines()), ["flux-system", "aws"]);
    repository.capx("check -f .").exits(0);
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[test]
fn a_touched_remote_base_that_cannot_be_fetched_is_not_counted_as_nothing() {
    let repository = Workspace::repository("plain");
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    repository.write("far/kustomization.yaml", format!("resources: ['http://{closed}/v1.yaml']\n"));
    repository.commit();
    repository.edit("far/kustomization.yaml", "v1", "v2");
    repository.counts(0, None).says("far: it cannot be read");
}

#[test]
fn a_cluster_that_nothing_applies_may_or_may_not_roll() {
    let repository = Workspace::repository("flux");
    ["by-hand", "blueprints/aws/retired"].iter().for_each(|it| repository.copy(&shipped("examples/plain"), it));
    repository.commit();
    repository.edit("blueprints/aws/retired/workers.yaml", "t3.large", "t3.xlarge");
    repository.counts_exactly(0).says("listed by no kustomization: blueprints/aws/retired/workers.yaml");
    repository.edit("by-hand/workers.yaml", "t3.large", "t3.xlarge");
    repository.counts(0, Some(2)).says("replace 0 to 2 machines").says("nothing in this repository applies");
    repository.capx("plan -f by-hand --base HEAD").says(" 2 machines replaced");
}

#[test]
fn copies_of_a_cluster_in_other_folders_are_other_clusters_unless_the_commit_makes_the_clash() {
    let repository = Workspace::new();
    ["a", "b"].iter().for_each(|it| repository.copy(&shipped("examples/plain"), it));
    repository.commit();
    repository.capx("check -f .").exits(0);
    repository.capx("wrap -f .").exits(0).never_says("refused");
    repository.edit("b/workers.yaml", "replicas: 2", "replicas: 5");
    repository.plan_all("").says("duplicate-object");
    repository.commit();
    repository.edit("b/workers.yaml", "t3.large", "t3.xlarge");
    repository.counts_exactly(5).says("from b/cluster.yaml");
}

#[test]
fn a_class_or_a_pool_whose_clusters_are_elsewhere_is_not_counted_as_nothing() {
    let repository = Workspace::repository("clusterclass");
    repository.remove("cluster.yaml");
    repository.commit();
    repository.edit("templates.yaml", "ami-1e749f67", "ami-2");
    repository.counts(0, None).says("none of its Clusters");

    let repository = Workspace::repository("plain");
    ["cluster.yaml", "control-plane.yaml"].iter().for_each(|file| repository.remove(file));
    repository.commit();
    repository.edit("workers.yaml", "t3.large", "t3.xlarge");
    repository.counts(0, None).says("its Cluster is not in these files");
}

#[test]
fn a_class_edit_reaches_clusters_in_kustomizations_that_the_commit_does_not_touch() {
    let repository = Workspace::repository("clusterclass");
    for name in ["one", "two"] {
        repository.write(&format!("{name}/cluster.yaml"), repository.read("cluster.yaml").replace("demo", name));
        repository.write(&format!("{name}/kustomization.yaml"), "resources: [cluster.yaml]\n");
    }
    repository.commit();
    repository.write("templates.yaml", repository.read("templates.yaml").replace("ami-1e749f67", "ami-2"));
    repository.counts_exactly(3 * 2);
}

#[test]
fn secrets_that_a_checkout_lacks_or_has_make_no_difference() {
    let repository = Workspace::new();
    repository.copy(&shipped("examples/kustomize/base"), ".");
    repository.write("decrypt.yaml", manifest("viaduct.ai/v1", "ksops", "name: a", "files: [a.enc]"));
    repository.append(
        "kustomization.yaml",
        "generators: [decrypt.yaml]\nsecretGenerator: [{name: cloud, envs: [cloud.env]}]\n",
    );
    repository.write(".gitignore", "*.env\nout/\n");
    repository.commit();
    repository.write("cloud.env", "KEY=hunter2\n");
    repository.copy(&shipped("examples/plain"), "out");
    repository.plan_all("").exits(0);
    repository.edit("workers.yaml", "t3.large", "t3.xlarge");
    repository.counts_exactly(1).says("secrets that capx lacks: cloud.env, the ksops generator");
    repository.capx("wrap -f .").exits(2);
}

#[test]
fn a_cluster_that_moves_into_the_path_is_not_new() {
    let repository = Workspace::new();
    repository.copy(&shipped("examples/plain"), "trial/demo");
    repository.write("live/note.yaml", manifest("v1", "ConfigMap", "name: a", ""));
    repository.commit();
    repository.run("git", "mv trial/demo live/demo").exits(0);
    repository.edit("live/demo/workers.yaml", "t3.large", "t3.xlarge");
    assert_eq!(repository.capx("plan -f live --base HEAD -o json").bounds(), (2, Some(2)));
    repository.capx("plan -f trial/demo --base HEAD").exits(1).says("as an orphan");
    repository.capx("plan -f trail --base HEAD").fails_with("trail: no such file");
}

#[test]
fn what_writes_builds_files_above_and_local_dependencies_within_the_repository() {
    let (repository, outside) = (Workspace::repository("argocd"), Workspace::new());
    let dependency =
        "dependencies: [{name: workload-cluster, version: 1.0.0, repository: 'file://../charts/workload-cluster'}]";
    repository.write("edge/Chart.yaml", format!("apiVersion: v2\nname: edge\nversion: 1.0.0\n{dependency}\n"));
    repository.capx("wrap -f edge --helm-release edge").exits(0).says("name: edge-workers");

    repository.write("shared/note.yaml", manifest("v1", "ConfigMap", "name: above", ""));
    repository.write("app/kustomization.yaml", "resources: [../shared/note.yaml]\n");
    repository.capx("render -f app").exits(0).says("name: above");
    outside.write("note.yaml", manifest("v1", "ConfigMap", "name: outside", ""));
    repository.write("app/kustomization.yaml", format!("resources: [{}]\n", outside.path("note.yaml").display()));
    repository.capx("render -f app").fails_with("kustomize failed");
}

#[test]
fn a_broken_kustomization_matters_only_if_it_may_make_machines_from_what_the_commit_edits() {
    let repository = Workspace::repository("clusterclass");
    repository.write("broken/cluster.yaml", repository.read("cluster.yaml").replace("demo", "other"));
    repository.copy(&shipped("examples/flux/apps/cert-manager/release.yaml"), "broken/release.yaml");
    repository.write("broken/kustomization.yaml", "resources: [cluster.yaml, release.yaml, gone.yaml]\n");
    repository.commit();
    repository.edit("cluster.yaml", "v1.33.4", "v1.33.5");
    repository.counts_exactly(2);
    repository.commit();
    repository.write("templates.yaml", repository.read("templates.yaml").replace("ami-1e749f67", "ami-2"));
    repository.counts(2, None).says("broken: it cannot be read");

    repository.write("broken/kustomization.yaml", "resources: [release.yaml, gone.yaml]\n");
    repository.commit();
    repository.edit("broken/release.yaml", "1.18.2", "1.19.0");
    repository.counts(0, None);
}
