use capx_sandbox::Process;

use super::*;

#[test]
fn apply_creates_and_rotates_with_nothing_installed() {
    let s = bare("apply");
    s.repo.write("settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}");
    apply(&s, &["-f", "."]).succeeds().says("created ConfigMap").says("Ready");
    let first = worker_template(&s);
    assert_eq!(status(&s)["managedBy"], "apply");

    let writes = s.cluster_writes();
    s.capx(&["apply", "-f", "."]).succeeds();
    assert_eq!(s.cluster_writes(), writes);

    change_image(&s);
    s.capx(&["apply", "-f", ".", "--timeout", "5s"]).exits(1).says("timed out").says("again to carry on");
    apply(&s, &["-f", "."]).succeeds();
    assert_eq!(s.get("AWSMachineTemplate", &worker_template(&s)).str(AMI), Some(IMAGES[1]));
    assert!(s.find("AWSMachineTemplate", &first).is_none());
}

#[test]
fn apply_shows_the_differences_at_first_sight_and_goes_ahead_once_resumed() {
    let agreements: [fn(&Scenario) -> Run; 2] = [
        |s| apply(s, &["-f", ".", "--resume"]),
        |s| {
            s.capx(&["resume", "--all"]).succeeds();
            s.capx(&["apply", "-f", "."]).exits(1);
            s.capx(&["resume", &s.name]).succeeds();
            apply(s, &["-f", "."])
        },
    ];
    for agree in agreements {
        let s = unmanaged("sight");
        change_image(&s);
        s.capx(&["apply", "-f", "."]).exits(1).says("NeedsResume").says(IMAGES[1]).says("--resume");
        assert_eq!(s.cluster_writes(), 0);
        agree(&s).succeeds();
        assert_ne!(worker_template(&s), s.named("workers"));
    }
}

#[test]
fn apply_deletes_the_pool_of_other_paths_only_with_prune() {
    let s = bare("prune");
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().pool("batch", 1).build());
    apply(&s, &["-f", "."]).succeeds();
    for kind in ["MachineDeployment", "AWSMachineTemplate", "KubeadmConfigTemplate"] {
        s.repo.remove(kind, &s.named("batch"));
    }
    apply(&s, &["-f", "cluster.yaml"]).succeeds().says("Apply with --prune");
    assert_eq!(s.list("MachineDeployment").len(), 2);
    apply(&s, &["-f", "cluster.yaml", "--prune"]).succeeds();
    assert_eq!(s.names("MachineDeployment"), [s.named("workers")]);
}

#[test]
fn apply_takes_a_cluster_from_another_source_only_when_told_and_survives_ctrl_c() {
    let s = unmanaged("takeover");
    s.kubectl(&["annotate", "cluster", &s.name, "capx.dev/source=elsewhere"]).succeeds();
    s.capx(&["apply", "-f", "."]).exits(1).says("managed from elsewhere");
    apply(&s, &["-f", ".", "--take-over"]).succeeds();

    change_image(&s);
    let mut command = s.command(binary("kubectl-capx"));
    command.args(["apply", "-f", "."]);
    let mut applying = Process::spawn(command, &s.home().join("apply.log")).unwrap();
    eventually("the rollout to start", PATIENCE, || applying.log().contains(IMAGES[1]));
    applying.signal(libc::SIGINT).unwrap();
    let exit = eventually("apply to end", PATIENCE, || applying.exit_status().unwrap());
    assert!(exit.code() == Some(2) && applying.log().contains("again to carry on"), "{}", applying.log());
    let ending = apply(&s, &["-f", ".", "-o", "json"]).succeeds().json();
    assert_eq!(ending["rollouts"][0]["state"], "Ready");
}

#[test]
fn apply_names_the_file_and_line_of_what_it_refuses() {
    let s = bare("refuse");
    s.repo.set("MachineDeployment", &s.named("workers"), "spec.template.spec.version", "v1.35.0");
    let line = s.repo.read("cluster.yaml").lines().position(|line| line.contains("v1.35.0")).unwrap() + 1;
    s.capx(&["apply", "-f", "."]).exits(1).says(&format!("cluster.yaml:{line}:")).says("Refused");
    s.capx(&["apply", "-f", "missing"]).exits(2).says("missing");
    assert_eq!(s.cluster_writes(), 0);
}

#[test]
fn apply_writes_nothing_if_a_cluster_and_a_class_need_the_same_rollout() {
    let s = bare("namesake");
    let object =
        |kind, name| format!("{{apiVersion: cluster.x-k8s.io/v1beta2, kind: {kind}, metadata: {{name: {name}}}}}");
    s.repo.write("class.yaml", object("ClusterClass", "shared"));
    s.repo.write("namesake.yaml", object("Cluster", "shared.class"));
    s.repo.write("settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}");
    s.capx(&["apply", "-f", "."]).exits(2).says("namesake.yaml:1:").says("nothing was applied");
    assert_eq!(s.cluster_writes(), 0);
}
