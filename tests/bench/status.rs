//! `status -A`, beside `kubectl get` of the kinds that it reads.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::Result;
use capx_sandbox::{Program, Request};

use crate::fleet;
use crate::managed::Managed;
use crate::product;
use crate::table::{Row, Table};
use crate::timing::{self, expect_count, expect_lines};

/// Nobody else has this name, so the audit log tells its requests from the sidecar's.
const USER: &str = "viewer";

pub fn measure(large: &Managed, small: &Managed, table: &mut Table) -> Result<()> {
    let (many, few) = (requests(large)?, requests(small)?);
    let capx = timing::repeatedly(&mut status(large)?, 0, |output| expect_ready(large, output))?;

    let listed: BTreeSet<&str> = many.iter().filter(|it| it.verb == "list").map(|it| it.resource.as_str()).collect();
    let kinds = Vec::from_iter(listed).join(",");
    let mut get = large.scenario.command(Program::Kubectl.path()?);
    get.args(["get", &kinds, "-A", "-o", "json"]);
    let peer = timing::repeatedly(&mut get, 0, |output| {
        let machines = output.matches("\n            \"kind\": \"Machine\",").count();
        expect_count("Machines", machines, large.clusters * fleet::MACHINES)
    })?;

    table.add(Row::faster("`status -A`", &capx, ("`kubectl get -o json`", &peer), 2.0));
    table.add(Row {
        work: "Requests of `status -A`".into(),
        capx: many.len().to_string(),
        peer: format!("capx at {}: {}", small.clusters, few.len()),
        ratio: format!("{:.2}×", many.len() as f64 / few.len() as f64),
        target: "no growth".into(),
        is_met: many.len() <= few.len(),
    });
    table.note(format!("`status -A` and its peer list {}.", kinds.replace(',', ", ")));
    Ok(())
}

fn requests(managed: &Managed) -> Result<Vec<Request>> {
    let mark = managed.scenario.server().audit_mark()?;
    timing::once(&mut status(managed)?, 0, |output| expect_ready(managed, output))?;
    managed.scenario.server().requests_since(USER, mark)
}

fn status(Managed { scenario, .. }: &Managed) -> Result<Command> {
    let kubeconfig = scenario.server().kubeconfig_for_user(USER, Some("system:masters"), &scenario.name)?;
    let mut command = scenario.command(product::plugin()?);
    command.env("KUBECONFIG", kubeconfig).args(["status", "-A"]);
    Ok(command)
}

fn expect_ready(managed: &Managed, output: &str) -> Result<()> {
    expect_lines(output, managed.clusters, &[fleet::NAME_PREFIX, " Ready"])
}
