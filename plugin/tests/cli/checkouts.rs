//! Checkouts as CI makes them. Where a message gives a command, the test runs it.

use crate::support::{Ran, Workspace, shipped};

const PLAN: &str = "plan -f . --base";
const RESULT: &str = "2 machines replaced";

/// Its branch `edit` is one commit ahead of `trunk`.
fn origin() -> Workspace {
    let origin = Workspace::repository("plain");
    for words in ["branch -m trunk", "checkout -qb edit", "config uploadpack.allowFilter true"] {
        origin.run("git", words).exits(0);
    }
    origin.edit("workers.yaml", "t3.large", "t3.xlarge");
    origin.commit();
    origin
}

fn cloned(origin: &Workspace, flag: &str) -> Workspace {
    let clone = Workspace::new();
    clone.run("git", &format!("clone -q {flag} file://{} .", origin.path("").display())).exits(0);
    clone
}

fn advice(ran: Ran) -> String {
    ran.stderr.split('`').find_map(|it| it.strip_prefix("git ")).unwrap_or_else(|| panic!("{ran:?}")).to_owned()
}

#[test]
fn a_branch_that_only_origin_has_is_found() {
    cloned(&origin(), "--no-tags").capx(&format!("{PLAN} trunk")).says(RESULT);
}

#[test]
fn a_shallow_or_blobless_clone_is_told_what_to_fetch() {
    let origin = origin();
    for (flag, base, cause) in [
        ("--depth=1", "trunk", "shallow"),
        ("--depth=1", "origin/trunk", "shallow"),
        ("--depth=1", "HEAD~1", "shallow"),
        ("--filter=blob:none", "HEAD~1", "partial clone"),
        ("--filter=tree:0", "HEAD~1", "partial clone"),
    ] {
        let clone = cloned(&origin, flag);
        let command = advice(clone.capx(&format!("{PLAN} {base}")).fails_with(cause));
        clone.run("git", &command.replace("BASE", base)).exits(0);
        clone.capx(&format!("{PLAN} {base}")).says(RESULT);
    }
}

#[test]
fn a_sha256_repository_is_compared_with_a_second_work_tree() {
    let workspace = Workspace::new();
    workspace.copy(&shipped("examples/flux"), "head");
    for words in ["init -q --object-format=sha256", "add -A", "-c user.name=a -c user.email=a@example.com commit -qm a"]
    {
        workspace.run("git", &format!("-C head {words}")).exits(0);
    }
    workspace.edit("head/clusters/management/fleet.yaml", "t3.large", "t3.xlarge");
    workspace.capx("check -f head").exits(0);
    let command = advice(workspace.capx("plan -f head --base HEAD").fails_with("SHA-256"));
    workspace.run("git", &format!("-C head {}", command.replace("BASE", "HEAD"))).exits(0);
    workspace.capx("plan -f head --base base").says(RESULT);
}

// The Git of the tests may be too old to make one, so this only marks the repository as one.
#[test]
fn a_reftable_repository_is_named() {
    let repository = Workspace::repository("plain");
    repository.edit(".git/config", "repositoryformatversion = 0", "repositoryformatversion = 1");
    repository.append(".git/config", "[extensions]\nrefStorage = reftable\n");
    repository.plan_all("").fails_with("git refs migrate --ref-format=files");
}
