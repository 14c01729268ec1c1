//! The one-cluster commit in a fleet five times as large.

use anyhow::Result;

use crate::managed::Managed;
use crate::table::{Row, Table};
use crate::{SMALL_FLEET, commit, fleet, usage};

const FACTOR: usize = 5;
const MOST_CLUSTERS: usize = 5000;

/// Both fleets start as ten clusters with Machines, and those get the commits. The sidecar then syncs the rest of the
/// large one, which gets no Machines: seeding them would take several times as long, and more memory.
pub fn measure(clusters: usize, table: &mut Table) -> Result<()> {
    let clusters = (clusters * FACTOR).min(MOST_CLUSTERS);
    table.progress(format!("capx syncs {clusters} clusters"));
    let seeded = || {
        let (mut managed, _) = Managed::first_sync(SMALL_FLEET)?;
        managed.seed().map(|()| managed)
    };
    let (mut large, small) = (seeded()?, seeded()?);
    fleet::commit(&large.scenario.repo, &large.scenario.name, clusters);
    large.clusters = clusters;
    large.call_webhook()?;
    large.wait_for_rollouts("capx_rollouts{")?;

    let [in_large, in_small] = commit::latencies_among([(&large, SMALL_FLEET), (&small, SMALL_FLEET)])?;
    let work = format!("One-cluster commit among {clusters} clusters, {SMALL_FLEET} of them with Machines");
    table.add(Row::within(&work, &in_large, (&format!("capx at {SMALL_FLEET}"), &in_small), 1.5));
    let process = large.sidecar.id();
    let (resident, peak) = (usage::resident_mib(process)?, usage::peak_mib(process)?);
    table
        .note(format!("With those {clusters} clusters the sidecar held {resident:.0} MiB, and {peak:.0} MiB at most."));
    Ok(())
}
