//! Windows, approvals, queued upgrades and changed Secrets, as `plan` and `check` tell them.

use std::fs;

use crate::support::*;

fn plan_at(workspace: &Workspace, time: &str) -> Ran {
    run(workspace.command("kubectl-capx").args(["plan", "-f", ".", "--base", "HEAD", "--at", time]), "")
}

#[test]
fn the_page_shows_its_example_and_what_plan_prints_for_it() {
    let (workspace, page) =
        (Workspace::repository("change-control"), fs::read_to_string(shipped("docs/change-control.md")).unwrap());
    let annotations = ["canary.yaml", "production.yaml"].map(|file| workspace.read(file)).concat();
    assert!(annotations.lines().filter(|line| line.contains("capx.dev/")).all(|line| page.contains(line)));
    workspace.write("templates.yaml", workspace.read("templates.yaml").replace("ami-1e749f67", "ami-785db401"));
    let printed = plan_at(&workspace, "2027-01-06 12:00 Europe/Berlin").exits(1).stdout;
    let shown = page.split("--at \"2027-01-06 12:00 Europe/Berlin\"\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(shown.split("…\n").all(|part| printed.contains(part)), "{printed}");
}

#[test]
fn plan_answers_for_the_time_that_it_is_given() {
    let workspace = Workspace::repository("change-control");
    workspace.edit("production.yaml", "value: eu-west-1\n", "value: eu-west-1\n      - {name: maxPods, value: 50}\n");
    for (time, expected) in [
        ("2026-12-26T02:00:00Z", "waits for the end of a freeze; it may start Sat 2027-01-09 02:00 Europe/Berlin"),
        ("2027-01-10 06:00 Europe/Berlin", "waits for its window, which opens Sat 2027-01-16 02:00 Europe/Berlin"),
        ("2027-01-10 05:59 Europe/Berlin", "may start until Sun 2027-01-10 06:00 Europe/Berlin"),
    ] {
        plan_at(&workspace, time).says(expected).says("2 machines replaced");
    }
    plan_at(&workspace, "2027-01-10 05:59 Europe/Berlin").never_says("waits for");
    plan_at(&workspace, "Saturday").exits(2).says("2027-01-02 02:30 Europe/Berlin");
}

#[test]
fn only_approval_counts_a_scale_down() {
    let workspace = Workspace::repository("change-control");
    workspace.edit("production.yaml", "replicas: 2", "replicas: 5");
    workspace.plan_all("").never_says("waits for");
    workspace.commit();
    workspace.edit("production.yaml", "replicas: 5", "replicas: 3");
    workspace.plan_all("").never_says("waits for");
    workspace.edit("production.yaml", "replicas: 3", "replicas: 2");
    workspace.plan_all("").says("the change takes 3 machines").says("3 machines removed");
}

#[test]
fn a_setting_that_cannot_be_read_is_an_error_with_an_example() {
    for (file, old, new, cause, example) in [
        ("production.yaml", "06:00 Europe/Berlin", "06:00", "names no time zone", "Sat,Sun 02:00-06:00 Europe/Berlin"),
        ("production.yaml", "04 Europe/Berlin", "04 CEST", "CEST is not a time zone", "2026-12-20..2027-01-04"),
        ("production.yaml", "above: \"2\"", "above: 10%", "not a number of machines", "\"10\""),
        ("canary.yaml", "soak: 2h", "soak: \"2\"", "not a length of time", "\"3d\""),
    ] {
        let workspace = Workspace::repository("change-control");
        workspace.edit(file, old, new);
        let place = format!("{file}:{}", workspace.line_of(file, new));
        workspace.capx("check -f .").exits(1).says(cause).says(example).says(&place);
        workspace.plan_all("").exits(1).says("refused: ").says(cause);
    }
}

#[test]
fn each_commit_of_an_upgrade_is_counted_and_a_squash_is_refused() {
    let workspace = Workspace::repository("change-control");
    workspace.run("git", "branch base").exits(0);
    for (old, new) in [("v1.33.4", "v1.34.1"), ("v1.34.1", "v1.35.0")] {
        workspace.edit("canary.yaml", old, new);
        workspace.commit();
    }
    workspace.edit("canary.yaml", "v1.35.0", "v1.36.2");
    let plan = workspace.capx("plan -f . --base base --max-replacements 6").exits(0);
    plan.says("6 machines replaced").says("a squash would lose").says("waits for the upgrade to v1.35.0 to end");

    workspace.run("git", "reset --soft base").exits(0);
    workspace.commit();
    workspace.capx("plan -f . --base base").exits(1).says("refused: ").says("Upgrade to v1.34 first");
}

#[test]
fn an_edit_of_a_key_that_machines_read_is_counted_once_they_roll_on_it() {
    let workspace = Workspace::with_example("plain");
    let files =
        "      files: [{path: /etc/a, contentFrom: {secret: {name: files, key: read}}}]\n      preKubeadmCommands:";
    workspace.edit_both("workers.yaml", "      preKubeadmCommands:", files);
    let secret = |body: &str| manifest("v1", "Secret", "name: files, namespace: default", body);
    workspace.write("old/secret.yaml", secret("stringData: {read: one, other: one}"));
    workspace.write("new/secret.yaml", secret("stringData: {read: two, other: one}"));
    workspace.replaces(0).says("only new machines get this edit");

    workspace.edit_both(
        "cluster.yaml",
        "metadata:\n",
        "metadata:\n  annotations: {capx.dev/roll-on-content: 'true'}\n",
    );
    workspace.replaces(2).says("Secret files data.read").never_says("two");
    workspace.write("new/secret.yaml", secret("data: {read: b25l, other: dHdv}"));
    workspace.replaces(0);
    workspace.write("new/secret.yaml", secret("data: {read: 'ENC[AES256_GCM,data:a]'}\nsops: {version: 3.9.0}"));
    assert_eq!(workspace.bounds(), (0, Some(2)));
}
