//! `plan` from the top of a Flux repository, in which a cluster is one application among many.

use anyhow::Result;
use capx_sandbox::{Program, isolated};
use capx_tests::Repo;

use crate::table::{Row, Table};
use crate::timing::{self, expect_lines};
use crate::{fleet, product};

const APPLICATIONS: usize = 200;
const APPLICATION: &str = include_str!("application.yaml");

fn unit(name: &str, path: &str) -> String {
    let source = "sourceRef: {kind: GitRepository, name: flux-system}";
    let head = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization";
    format!("---\n{head}\nmetadata: {{name: {name}, namespace: flux-system}}\nspec: {{{source}, path: {path}}}\n")
}

pub fn measure(table: &mut Table) -> Result<()> {
    let home = tempfile::Builder::new().prefix("capx-bench-").tempdir()?;
    let repo = Repo::init(home.path().join("repo"));
    repo.write("management/flux-system.yaml", unit("flux-system", "management") + &unit("fleet", fleet::DIRECTORY));
    for name in (0..APPLICATIONS).map(|index| format!("app-{index}")) {
        repo.write(&format!("management/{name}.yaml"), unit(&name, &format!("apps/{name}")));
        repo.write(&format!("apps/{name}/kustomization.yaml"), format!("namespace: {name}\nresources: [all.yaml]\n"));
        repo.write(&format!("apps/{name}/all.yaml"), APPLICATION.replace("NAME", &name));
    }
    repo.write(&format!("{}/kustomization.yaml", fleet::DIRECTORY), format!("resources: [{}.yaml]\n", fleet::name(0)));
    fleet::commit(&repo, "fleet", 1);
    fleet::commit_new_image(&repo, 0);

    let programs = Program::Kubectl.dir()?;
    let mut plan = isolated(product::plugin()?, home.path());
    plan.current_dir(repo.path()).args(["plan", "-f", ".", "--base", "HEAD~1"]).env("PATH", &programs);
    let replaced = format!("changed, {} machines replaced", fleet::WORKERS);
    let plan = timing::repeatedly(&mut plan, 1, |output| expect_lines(output, 1, &[&replaced]))?;
    let mut builds = isolated("/bin/sh", home.path());
    let script = format!("set -e; for unit in apps/* {}; do kustomize build $unit; done", fleet::DIRECTORY);
    builds.current_dir(repo.path()).args(["-c", &script]).env("PATH", &programs);
    let builds =
        timing::repeatedly(&mut builds, 0, |output| expect_lines(output, APPLICATIONS, &["kind: Deployment"]))?;
    let work = format!("`plan` of one cluster among {APPLICATIONS} Flux applications");
    table.add(Row::faster(&work, &plan, ("`kustomize build` of each", &builds), 10.0));
    Ok(())
}
