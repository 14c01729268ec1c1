//! `status -A` beside `kubectl get` of the kinds that it shows, and `status CLUSTER` in a large fleet and a small one.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::Result;
use capx_sandbox::{Program, Request};
use capx_tests::{PATIENCE, eventually};

use crate::fleet;
use crate::managed::Managed;
use crate::product;
use crate::table::{Row, Table};
use crate::timing::{self, MOST_RUNS, Times, expect_count, expect_lines};

/// Nobody else has this name, so the audit log tells its requests from the sidecar's.
const USER: &str = "viewer";
const PEER: &str = "`kubectl get -o json`";

pub fn measure(large: &Managed, small: &Managed, table: &mut Table) -> Result<()> {
    let [in_large, in_small] = one_cluster([large, small])?;
    table.add(Row::within("`status CLUSTER`", &in_large, (&format!("capx at {}", small.clusters), &in_small), 1.5));

    let summarised = as_table(large)?;
    let ((in_full, many), (_, few)) = (as_json(large)?, as_json(small)?);
    let listed: BTreeSet<&str> = many.iter().filter(|it| it.verb == "list").map(|it| it.resource.as_str()).collect();
    let kinds = Vec::from_iter(listed).join(",");
    let mut get = large.scenario.command(Program::Kubectl.path()?);
    get.args(["get", &kinds, "-A", "-o", "json"]);
    let peer = timing::repeatedly(&mut get, 0, |output| {
        let machines = output.matches("\n            \"kind\": \"Machine\",").count();
        expect_count("Machines", machines, large.clusters * fleet::MACHINES)
    })?;

    table.add(Row::faster("`status -A`, with a controller running", &summarised, (PEER, &peer), 20.0));
    table.add(Row::faster("`status -A -o json`, which reads every Machine", &in_full, (PEER, &peer), 2.0));
    table.add(Row {
        work: "Requests of `status -A -o json`".into(),
        capx: many.len().to_string(),
        peer: format!("capx at {}: {}", small.clusters, few.len()),
        ratio: format!("{:.2}×", many.len() as f64 / few.len() as f64),
        target: "no growth".into(),
        is_met: many.len() <= few.len(),
    });
    table.note(format!("`status -A -o json` and its peer list {}.", kinds.replace(',', ", ")));
    Ok(())
}

/// The fleets take turns, so that a busy moment slows both.
fn one_cluster(fleets: [&Managed; 2]) -> Result<[Times; 2]> {
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..MOST_RUNS {
        for (managed, runs) in fleets.into_iter().zip(&mut runs) {
            let mut command = status(managed, &[&fleet::name(managed.clusters / 2)])?;
            runs.push(timing::once(&mut command, 0, |output| expect_lines(output, 3, &[" 3/3 "]))?.median());
        }
    }
    Ok(runs.map(Times::new))
}

fn as_table(managed: &Managed) -> Result<Times> {
    let has_caught_up = || managed.scenario.get("Lease", "capx").annotation("capx.dev/heartbeat").is_some();
    eventually("the sidecar to say that it has caught up", PATIENCE, has_caught_up);
    let row = [fleet::NAME_PREFIX, " Ready ", " v1.33.4 ", " 3/3 ", " 6/6 ", " Running "];
    timing::repeatedly(&mut status(managed, &["-A"])?, 0, |output| expect_lines(output, managed.clusters, &row))
}

fn as_json(managed: &Managed) -> Result<(Times, Vec<Request>)> {
    let mark = managed.scenario.server().audit_mark()?;
    let took = timing::once(&mut status(managed, &["-A", "-o", "json"])?, 0, |output| {
        expect_lines(output, managed.clusters * fleet::MACHINES, &["\"upToDate\": true"])
    })?;
    Ok((took, managed.scenario.server().requests_since(USER, mark)?))
}

fn status(Managed { scenario, .. }: &Managed, args: &[&str]) -> Result<Command> {
    let kubeconfig = scenario.server().kubeconfig_for_user(USER, Some("system:masters"), &scenario.name)?;
    let mut command = scenario.command(product::plugin()?);
    command.env("KUBECONFIG", kubeconfig).arg("status").args(args);
    Ok(command)
}
