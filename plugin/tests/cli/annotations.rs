//! `-o github` and `-o gitlab`, and the CI examples.

use std::process::Command;

use crate::support::{CAPX, Workspace, manifest, run, shipped};

#[test]
fn a_finding_stands_at_its_line_from_the_top_of_the_repository() {
    let workspace = Workspace::with_example("plain");
    workspace.commit();
    workspace.edit("new/workers.yaml", "replicas: 2", "replicas: '2'");
    let line = workspace.line_of("new/workers.yaml", "replicas: '2'");
    let check = |format: &str| {
        run(workspace.command(CAPX).args(["check", "-f", ".", "-o", format]).current_dir(workspace.path("new")), "")
    };
    check("github").says(&format!("::warning file=new/workers.yaml,line={line},title=capx non-numeric-replicas::"));
    let issues = check("gitlab").json();
    let issue = issues.as_array().unwrap().iter().find(|it| it["check_name"] == "non-numeric-replicas").unwrap();
    assert_eq!(issue["location"], serde_json::json!({"path": "new/workers.yaml", "lines": {"begin": line}}));
    assert_eq!(issue["severity"], "minor");
}

#[test]
fn a_name_cannot_start_a_command_of_its_own() {
    let workspace = Workspace::new();
    let name = r#"name: "a%0A\n::stop-commands::x ##[error]y""#;
    workspace.write("a,b:c.yaml", manifest("infrastructure.cluster.x-k8s.io/v1beta2", "AWSMachineTemplate", name, ""));
    let output =
        workspace.capx("check -f . -o github").says("file=a%2Cb%3Ac.yaml,").says("a%250A").never_says("##[").stdout;
    assert!(output.lines().all(|line| line.starts_with("::warning ") || line.starts_with("::error ")), "{output}");
}

#[test]
fn the_scripts_install_a_release_and_report_to_each_host() {
    let (repository, release) = (Workspace::repository("flux"), Workspace::new());
    release.write("kubectl-capx", "the plugin");
    release.run("tar", "-czf capx-linux-amd64.tar.gz kubectl-capx").exits(0);
    release.write("checksums.txt", release.run("sha256sum", "capx-linux-amd64.tar.gz").stdout);
    let script = |name: &str| -> Command { repository.command(shipped("examples/ci").join(name)) };
    let install =
        || run(script("install.sh").arg(format!("file://{}", release.path("").display())).arg(release.path("bin")), "");
    install().exits(0);
    assert_eq!(release.read("bin/kubectl-capx"), "the plugin");
    release.write("capx-linux-amd64.tar.gz", "damaged");
    install().exits(1);

    repository.edit("clusters/management/fleet.yaml", "m6i.large", "m6i.xlarge");
    let plan = |format: &str, limit: &str| run(script("plan.sh").args([".", "HEAD", limit]).env("FORMAT", format), "");
    plan("github", "6").exits(0).says("::warning file=blueprints/aws/cluster.yaml,").says("replace 6 machines");
    plan("gitlab", "5").exits(1);
    assert!(
        repository.read("capx-plan.json").contains("replace 6 machines")
            && repository.read("capx-check.json") == "[]\n"
    );
}
