//! A window and an approval hold a change that Flux has applied.

use super::*;

#[test]
fn a_change_from_flux_waits_for_its_approval_and_its_window() {
    let s = Scenario::new("fluxwindow");
    let (sources, _flux) = (Sources::start(&s), Flux::start(s.server(), &s.name).unwrap());
    let set = |key: &str, value: &str| s.repo.edit("Cluster", &s.name, |it| it.set_annotation(key, value));
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().build());
    set("capx.dev/window", &closed_window());
    set("capx.dev/approve-above", "0");
    let first = sources.commit("GitRepository", "Add a cluster");
    let _sidecar = publisher(&s, &free_address(), &[]);
    let mut unit = kustomization(&s, "ExternalArtifact", WRAPPED);
    unit.set("spec.wait", false);
    s.api().apply("operator", &unit).unwrap();
    s.wait_for(&s.name, "Ready", "");

    let workers = s.named("workers");
    s.repo.set("AWSMachineTemplate", &workers, "spec.template.spec.ami.id", IMAGES[1]);
    let revision = sources.commit("GitRepository", "Change the image");
    s.wait_for(&s.name, "Waiting", "kubectl capx approve");
    let id = &revision["main@sha1:".len()..][..7];
    s.capx(&["status", &s.name]).says(&format!("Source revision {id}"));
    s.capx(&["status", "--wait", "--revision", id, "--timeout", "2s"]).exits(1).says("0 of 1 cluster done");
    s.capx(&["approve", &s.name, "--revision", &first]).exits(1);
    eventually("the approval", PATIENCE, || {
        s.capx(&["approve", &s.name, "--revision", &revision]).check(|it| it.code == Some(0))
    });
    s.wait_for(&s.name, "Waiting", "its window, which opens");
    assert_eq!(s.machines().len(), 2);

    set("capx.dev/window", &window_in(-60).0);
    let opened = sources.commit("GitRepository", "Open the window");
    s.capx(&["status", "--wait", "--revision", &opened, "--timeout", "7m"]).succeeds();
    s.capx(&["history", &s.name]).says(&format!("approved by {}", s.name)).says(&format!("Source revision {id}"));
    assert_eq!(Vec::from_iter(s.machines_of(&workers).into_iter().map(|it| it.image)), IMAGES[..2]);
    assert_eq!(s.machines().len(), 3);
}
