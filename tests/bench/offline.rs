//! `render`, `check` and `plan --base`, which need no server.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use capx_sandbox::{Program, isolated};
use capx_tests::Repo;
use serde_json::Value;
use tempfile::TempDir;

use crate::fleet::{self, DIRECTORY};
use crate::product;
use crate::table::{Row, Table};
use crate::timing::{self, Times, expect_count, expect_lines};

pub const NAMESPACE: &str = "fleet";
pub const SCALE: usize = 10;

pub struct Checkout {
    pub repo: Repo,
    home: TempDir,
}

impl Checkout {
    pub fn new() -> Result<Self> {
        let home = tempfile::Builder::new().prefix("capx-bench-").tempdir()?;
        Ok(Self { repo: Repo::init(home.path().join("repo")), home })
    }

    pub fn command(&self, program: PathBuf, args: &[&str]) -> Command {
        let mut command = isolated(program, self.home.path());
        command.current_dir(self.repo.path()).args(args).args(["-f", DIRECTORY]);
        command
    }

    fn render(&self, clusters: usize) -> Result<Times> {
        fleet::write(&self.repo, NAMESPACE, clusters);
        timing::repeatedly(&mut self.command(product::plugin()?, &["render"]), 0, |output| {
            let objects = output.lines().filter(|line| line.starts_with("kind: ")).count();
            expect_count("objects", objects, clusters * fleet::OBJECTS)?;
            expect_lines(output, clusters * fleet::TEMPLATES, &["capx.dev/spec-hash:"])
        })
    }
}

pub fn render(clusters: usize, table: &mut Table) -> Result<()> {
    let checkout = Checkout::new()?;
    let capx = checkout.render(clusters)?;
    let mut label = checkout.command(Program::Kubectl.path()?, &["label", "--local", "-o", "yaml", "seen=once"]);
    let peer =
        timing::repeatedly(&mut label, 0, |output| expect_lines(output, clusters * fleet::OBJECTS, &["seen: once"]))?;
    table.add(Row::faster("`render`", &capx, ("`kubectl label --local`", &peer), 20.0));

    let large = checkout.render(clusters * SCALE)?;
    let (work, peer) = (format!("`render` of {} clusters", clusters * SCALE), format!("capx at {clusters}"));
    table.add(Row::within(&work, &large, (&peer, &capx), 12.0));
    Ok(())
}

pub fn plan(clusters: usize) -> Result<Times> {
    let (checkout, changed) = (Checkout::new()?, clusters / 2);
    fleet::commit(&checkout.repo, NAMESPACE, clusters);
    fleet::commit_new_image(&checkout.repo, changed);
    let mut plan = checkout.command(product::plugin()?, &["plan", "--base", "HEAD~1", "-o", "json"]);
    timing::repeatedly(&mut plan, 1, |output| {
        let report: Value = serde_json::from_str(output)?;
        let count = |field: &str| report["summary"][field].as_u64().unwrap_or_default() as usize;
        expect_count("changed clusters", count("clustersChanged"), 1)?;
        expect_count("replaced machines", count("machinesReplaced"), fleet::WORKERS)
    })
}

/// Every Cluster of the example's class gets a new image for its one worker.
pub fn class_edit(clusters: usize, table: &mut Table) -> Result<()> {
    let checkout = Checkout::new()?;
    fleet::commit_of_class(&checkout.repo, NAMESPACE, clusters);
    checkout.repo.set("AWSMachineTemplate", "standard-workers", "spec.template.spec.ami.id", fleet::NEW_IMAGE);
    checkout.repo.commit("Change the image of the class's workers");
    let mut plan = checkout.command(product::plugin()?, &["plan", "--base", "HEAD~1"]);
    let plan = timing::repeatedly(&mut plan, 1, |output| {
        expect_lines(output, 1, &[&format!("{clusters} machines replaced")])
    })?;
    let mut check = checkout.command(product::plugin()?, &["check"]);
    let check = timing::repeatedly(&mut check, 0, |output| expect_lines(output, 1, &["0 errors"]))?;
    table.add(Row::within("`plan` of a class edit that reaches every cluster", &plan, ("`check`", &check), 3.0));
    Ok(())
}
