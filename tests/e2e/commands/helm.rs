//! What the real Helm deletes, and what capx keeps from it.

use super::*;

const HELMS: [(&str, Program); 2] = [("three", Program::Helm3), ("four", Program::Helm4)];
const MANIFESTS: &str = "templates/cluster.yaml";

/// Makes the repository a chart of one cluster.
fn write_chart(s: &Scenario) {
    s.repo.write("Chart.yaml", "{apiVersion: v2, name: cluster, version: 1.0.0}");
    s.repo.write(".helmignore", ".git");
    s.repo.write_objects(MANIFESTS, &s.plain_cluster().build());
}

#[track_caller]
fn helm(s: &Scenario, program: Program, args: &[&str]) {
    Run::of(s.command(program.path().unwrap()).args(args)).succeeds();
}

fn chart_server(topic: &str) -> Scenario {
    let s = Scenario::bare(topic, &[Crds::ClusterApi, Crds::Aws]);
    write_chart(&s);
    s
}

#[test]
fn an_adopted_cluster_outlives_its_release_on_the_way_that_adopt_names() {
    let s = chart_server("helmadopt");
    let stated = s.plain_cluster().build();
    let live = || stated.iter().filter(|it| s.find(it.kind(), it.name()).is_some()).count();
    for (release, program) in HELMS {
        let adopt = || s.capx(&["adopt", "-f", "."]).succeeds().says(&format!("`helm uninstall {release}`"));
        write_chart(&s);

        // Why it warns: an uninstall goes by the stored manifest, and not by the live annotation.
        helm(&s, program, &["install", release, "."]);
        adopt();
        helm(&s, program, &["uninstall", release]);
        assert_eq!(live(), 0, "Helm {release}");

        helm(&s, program, &["install", release, "."]);
        adopt();
        s.repo.remove_file(MANIFESTS);
        helm(&s, program, &["upgrade", release, "."]);
        helm(&s, program, &["uninstall", release]);
        assert_eq!(live(), stated.len(), "Helm {release}");
        stated.iter().for_each(|it| s.api().delete(it.kind(), &s.name, it.name()).unwrap());
    }
}

#[test]
fn an_upgrade_through_the_post_renderer_leaves_the_old_copy_to_gc() {
    let s = chart_server("helmrender");
    let upgrade = || {
        let rendered = ["--post-renderer", "kubectl-capx", "--post-renderer-args", "render"];
        helm(&s, Program::Helm3, &[&["upgrade", "--install", "edge", "."][..], &rendered].concat());
    };
    upgrade();
    s.finish_rollouts();
    let old = worker_template(&s);

    s.repo.replace(MANIFESTS, IMAGES[0], IMAGES[1]);
    upgrade();
    assert_ne!(worker_template(&s), old);
    s.capx(&["gc"]).succeeds();
    assert!(s.find("AWSMachineTemplate", &old).is_some());

    s.finish_rollouts();
    eventually("gc to collect the old copy", PATIENCE, || {
        s.capx(&["gc"]).succeeds();
        s.find("AWSMachineTemplate", &old).is_none()
    });
}
