use capx_tests::*;

use super::{AMI, annotate};

const VERSIONS: [&str; 4] = ["v1.31.4", "v1.32.1", VERSION, "v1.34.1"];

/// A plain canary, and a class's cluster in the next wave. Each minor has an image of its own.
#[test]
fn three_commits_in_one_push_take_two_waves_through_each_minor() {
    let s = Scenario::new("minors");
    let later = format!("later-{}", s.name);
    let mut follower = class_cluster(&s.name, &later);
    follower.remove("spec.topology.workers");
    s.repo.write_objects("canary.yaml", &s.plain_cluster().build());
    s.repo.write_objects("later.yaml", &[cluster_class(&s.name), vec![follower]].concat());
    annotate(&s, &later, "wave", "1");
    s.repo.edit("KubeadmControlPlane", &s.named("control-plane"), |it| drop(it.remove("spec.version")));
    s.repo.edit("MachineDeployment", &s.named("workers"), |it| drop(it.remove("spec.template.spec.version")));
    let commit = |step: usize| {
        annotate(&s, &s.name, "version", VERSIONS[step]);
        s.repo.set("Cluster", &later, "spec.topology.version", VERSIONS[step]);
        for template in [s.named("control-plane"), s.named("workers"), "standard-control-plane".into()] {
            s.repo.set("AWSMachineTemplate", &template, AMI, IMAGES[step]);
        }
        s.repo.commit(VERSIONS[step])
    };
    commit(0);
    let sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    sidecar.kill();

    let commits = [1, 2, 3].map(commit);
    s.capx(&["plan", "-f", ".", "--base", "HEAD~3"]).exits(1).says("9 machines replaced").says("a squash would lose");
    let _sidecar = s.sidecar(&[]);
    s.wait_for(&later, "Waiting", "wave 0 to finish");
    let path =
        Vec::from_iter(commits.iter().zip(&VERSIONS[1..]).map(|(id, version)| format!("{version} ({})", &id[..7])));
    s.capx(&["status", &later]).says(&path.join(" → "));
    for cluster in [&s.name, &later] {
        for version in &VERSIONS[1..] {
            eventually(version, PATIENCE, || {
                s.machines().iter().any(|it| it.cluster == *cluster && it.version == *version)
            });
        }
    }
    s.wait_until_ready();

    let machines = s.machines();
    for owner in [s.names("KubeadmControlPlane"), s.names("MachineDeployment")].concat() {
        let had = Vec::from_iter(machines.iter().filter(|it| it.owner == owner).map(|it| (&*it.version, &*it.image)));
        assert_eq!(had, Vec::from_iter(VERSIONS.into_iter().zip(IMAGES)), "{owner}");
    }
    let upgraded = machines.iter().filter(|it| it.version != VERSIONS[0]).map(|it| it.cluster == later);
    assert!(Vec::from_iter(upgraded).is_sorted(), "{machines:?}");
    eventually("the earlier classes to go", PATIENCE, || s.names("ClusterRollout").len() == 3);
}
