//! How the commands that need no server grow: with the fleet, with one cluster's pools, and with the waves.

use anyhow::Result;

use crate::fleet;
use crate::footprint::Footprint;
use crate::offline::{Checkout, NAMESPACE, SCALE};
use crate::product;
use crate::table::Table;
use crate::timing::expect_lines;

impl Checkout {
    fn footprint(&self, args: &[&str], code: i32, (lines, holding): (usize, &str)) -> Result<Footprint> {
        Footprint::of(&self.command(product::plugin()?, args), code, |output| expect_lines(output, lines, &[holding]))
    }

    fn plan(&self, holding: &str) -> Result<Footprint> {
        self.footprint(&["plan", "--base", "HEAD~1"], 1, (1, holding))
    }
}

pub fn with_clusters(clusters: usize, table: &mut Table) -> Result<()> {
    let (checkout, clusters) = (Checkout::new()?, clusters * SCALE);
    fleet::commit(&checkout.repo, NAMESPACE, clusters);
    for (command, expected) in [
        ("render", (clusters * fleet::TEMPLATES, "capx.dev/spec-hash:")),
        ("check", (1, &format!("Checked {} objects: 0 errors", clusters * fleet::OBJECTS))),
        ("wrap", (clusters, "kind: ClusterRollout")),
    ] {
        let used = checkout.footprint(&[command], 0, expected)?;
        table.add(used.row(&format!("`{command}` of {clusters} clusters"), None, 200.0));
    }
    fleet::commit_new_images(&checkout.repo, clusters);
    let used = checkout.plan(&format!("{} machines replaced", clusters * fleet::WORKERS))?;
    table.add(used.row(&format!("`plan` of an edit to all {clusters}"), Some(8.0), 500.0));
    Ok(())
}

pub fn with_pools(table: &mut Table) -> Result<()> {
    let plan = |pools: usize, holding: &str| {
        let checkout = Checkout::new()?;
        fleet::commit_of_pools(&checkout.repo, NAMESPACE, pools);
        fleet::commit_new_images(&checkout.repo, 1);
        Footprint::median(|| checkout.plan(holding))
    };
    let replaced = |pools: usize| plan(pools, &format!("{} machines replaced", pools * fleet::WORKERS / 2));
    let (few, many) = (replaced(50)?, replaced(500)?);
    table.add(many.linear_row("`plan` of one cluster with 500 pools", ("50 pools", few), 10.0));
    let refused = plan(1000, "rollout-too-large")?;
    table.add(refused.linear_row("`plan` refusing one with 1,000 pools", ("500 pools", many), 2.0));
    Ok(())
}

pub fn with_waves(table: &mut Table) -> Result<()> {
    let wrap = |waves: usize| {
        let checkout = Checkout::new()?;
        fleet::write_in_waves(&checkout.repo, NAMESPACE, waves);
        Footprint::median(|| checkout.footprint(&["wrap"], 0, (waves, "kind: ClusterRollout")))
    };
    let (few, many) = (wrap(500)?, wrap(2000)?);
    table.add(many.linear_row("`wrap` of 2,000 waves", ("500 waves", few), 4.0));
    Ok(())
}
