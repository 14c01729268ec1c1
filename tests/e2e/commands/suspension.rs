use super::*;

#[test]
fn a_suspension_survives_syncs_and_resume_shows_what_follows() {
    let s = bare("suspend");
    s.repo.commit("Add a cluster");
    let _sidecar = s.sidecar(&[]);
    sync_to(&s, "Ready");
    let first = worker_template(&s);

    s.capx(&["suspend", "--all"]).succeeds().says("is suspended");
    change_image(&s);
    s.repo.commit("Change the image");
    sync_to(&s, "Suspended");
    s.capx(&["status", &s.name]).exits(1).says("waits for `kubectl capx resume`").says(IMAGES[1]);
    s.capx(&["recreate", "bastion", &s.name]).exits(1).says("is suspended");
    s.capx(&["resume", &s.name, "--dry-run"]).succeeds().says("replace 1 machine").says(IMAGES[1]);
    assert!(s.get("ClusterRollout", &s.name).annotation(SUSPENDED).is_some());
    assert_eq!(worker_template(&s), first);

    s.capx(&["resume", "--all"]).succeeds();
    eventually("the rollout", PATIENCE, || worker_template(&s) != first);
    assert_eq!(s.get("ClusterRollout", &s.name).annotation("capx.dev/resumed"), None);
    s.capx(&["suspend", &s.name]).succeeds().says("Cluster API keeps rolling MachineDeployment").says("--pause");
}

#[test]
fn resume_all_agrees_to_no_replacement() {
    let s = unmanaged("agree");
    change_image(&s);
    s.repo.commit("Add a cluster that differs");
    let _sidecar = s.sidecar(&[]);
    sync_to(&s, "NeedsResume");
    s.capx(&["resume", "--all"]).succeeds().says(&format!("kubectl capx resume {}", s.name));
    assert_eq!(s.get("ClusterRollout", &s.name).annotation("capx.dev/resumed"), None);
    s.capx(&["resume", &s.name]).succeeds();
    sync_to(&s, "Ready");
    assert_ne!(worker_template(&s), s.named("workers"));
}

#[test]
fn resume_unpauses_only_what_suspend_paused() {
    let s = unmanaged("pause");
    let is_paused = || s.get("Cluster", &s.name).bool("spec.paused") == Some(true);
    s.capx(&["suspend", &s.name, "--pause"]).succeeds();
    s.capx(&["suspend", &s.name]).succeeds();
    assert!(is_paused());
    s.capx(&["apply", "-f", "."]).exits(1).says("Suspended");
    s.capx(&["resume", &s.name]).succeeds();
    assert!(!is_paused());

    s.api().patch("Cluster", &s.name, &s.name, json!({"spec": {"paused": true}})).unwrap();
    s.capx(&["suspend", &s.name, "--pause"]).succeeds();
    s.capx(&["resume", &s.name]).succeeds().says("stays paused");
    assert!(is_paused());
    assert_eq!(s.get("Cluster", &s.name).annotation(SUSPENDED), None);
    s.capx(&["rebalance", &s.name]).exits(1).says("is paused");
}
