//! The sidecar's memory and writes while nothing changes.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use capx_sandbox::AuditMark;

use crate::fleet;
use crate::managed::Managed;
use crate::table::{Row, Table};
use crate::usage;

/// For the last statuses to be written, and freed memory to be given back.
const SETTLING: Duration = Duration::from_secs(6);
const WINDOW: Duration = Duration::from_secs(15);
const MOST_MIB: f64 = 64.0;

pub fn measure(managed: &mut Managed, table: &mut Table) -> Result<()> {
    sleep(SETTLING);
    let work = format!("At rest, with {} Machines", managed.clusters * fleet::MACHINES);
    observe(&work, managed, managed.scenario.server().audit_mark()?, table)?;

    // Every write of the new process counts, from its start.
    let (mark, started) = (managed.scenario.server().audit_mark()?, Instant::now());
    managed.restart()?;
    table.note(format!("A restart took {:.1} s to find every cluster Ready.", started.elapsed().as_secs_f64()));
    sleep(SETTLING);
    observe("At rest, after a restart", managed, mark, table)
}

/// Counts the requests `since` a moment, and watches the memory from now.
fn observe(work: &str, managed: &mut Managed, since: AuditMark, table: &mut Table) -> Result<()> {
    let (process, started) = (managed.sidecar.id(), Instant::now());
    let (cpu_before, mut resident) = (usage::cpu_time(process)?, 0.0);
    while started.elapsed() < WINDOW {
        resident = usage::resident_mib(process)?.max(resident);
        sleep(Duration::from_millis(250));
    }
    let cpu = usage::cpu_time(process)? - cpu_before;
    managed.wait_until_ready()?;

    let requests = managed.scenario.server().requests_since(&managed.scenario.name, since)?;
    let (lease, others): (Vec<_>, Vec<_>) = requests.iter().partition(|request| request.resource == "leases");
    ensure!(lease.iter().any(|request| request.is_write()), "the audit log shows no renewal of the Lease");
    let writes = others.iter().filter(|request| request.is_write()).count();
    table.add(Row {
        work: work.into(),
        capx: format!("{resident:.1} MiB, {writes} writes"),
        peer: "none".into(),
        ratio: format!("{:.2}× the limit", resident / MOST_MIB),
        target: format!("at most {MOST_MIB} MiB; no writes but the Lease"),
        is_met: resident <= MOST_MIB && writes == 0,
    });
    table.note(format!(
        "{work}: {} requests besides the Lease's, {} of them dry runs; {} ms of CPU in {} s; a peak of {:.1} MiB since \
         the process started.",
        others.len(),
        others.iter().filter(|request| request.dry_run).count(),
        cpu.as_millis(),
        WINDOW.as_secs(),
        usage::peak_mib(process)?,
    ));
    Ok(())
}
