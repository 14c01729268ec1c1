//! capx-bench: measures the release binaries beside kubectl. `docs/performance.md` gives the method.

mod commit;
mod fleet;
mod footprint;
mod growth;
mod limits;
mod managed;
mod offline;
mod peer;
mod product;
mod publish;
mod repository;
mod rest;
mod scale;
mod status;
mod table;
mod timing;
mod usage;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};

use managed::Managed;
use peer::Peer;
use table::{Row, Table};
use timing::Times;

/// The fleet that shows whether a cost grows with the fleet.
const SMALL_FLEET: usize = 10;

/// Measure capx beside kubectl, and print a Markdown table. A missed target is no error; work left undone is.
#[derive(Parser)]
struct Args {
    /// Size of the fleet. The targets are for the default
    #[arg(long, default_value_t = 1000, value_parser = RangedU64ValueParser::<usize>::from(SMALL_FLEET as u64..=5000))]
    clusters: usize,
    /// What to measure [default: everything]
    #[arg(long, value_delimiter = ',')]
    rows: Vec<Work>,
    /// A file for the figures, and the command to take them of
    #[arg(last = true, hide = true)]
    gauged: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Work {
    Limits,
    Memory,
    Pools,
    Waves,
    Render,
    Plan,
    Class,
    Repository,
    Sync,
    Rest,
    Status,
    Commit,
    Publish,
    Scale,
}

impl Args {
    fn wants(&self, any: &[Work]) -> bool {
        self.rows.is_empty() || any.iter().any(|work| self.rows.contains(work))
    }
}

/// kubectl's times, where their rows are wanted.
#[derive(Default)]
struct Applies {
    first: Option<Times>,
    change: Option<Times>,
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    match &args.gauged[..] {
        [file, program, rest @ ..] => footprint::gauge(file, program, rest),
        _ => measure(args).map(|()| ExitCode::SUCCESS),
    }
}

fn measure(args: Args) -> Result<()> {
    let mut table = Table::new(args.clusters);
    if args.wants(&[Work::Limits]) {
        limits::measure(&mut table)?;
    }
    if args.wants(&[Work::Memory]) {
        growth::with_clusters(args.clusters, &mut table)?;
    }
    if args.wants(&[Work::Pools]) {
        growth::with_pools(&mut table)?;
    }
    if args.wants(&[Work::Waves]) {
        growth::with_waves(&mut table)?;
    }
    if args.wants(&[Work::Render]) {
        offline::render(args.clusters, &mut table)?;
    }
    if args.wants(&[Work::Class]) {
        offline::class_edit(args.clusters, &mut table)?;
    }
    if args.wants(&[Work::Repository]) {
        repository::measure(&mut table)?;
    }
    let applies = measure_peer(&args, &mut table)?;
    measure_sidecar(&args, applies, &mut table)?;
    if args.wants(&[Work::Publish]) {
        publish::measure(args.clusters, &mut table)?;
    }
    if args.wants(&[Work::Scale]) {
        scale::measure(args.clusters, &mut table)?;
    }
    print!("{table}");
    Ok(())
}

/// Its server is gone before capx's starts, so that neither slows the other.
fn measure_peer(args: &Args, table: &mut Table) -> Result<Applies> {
    if !args.wants(&[Work::Plan, Work::Sync, Work::Commit]) {
        return Ok(Applies::default());
    }
    let plan = args.wants(&[Work::Plan]).then(|| offline::plan(args.clusters)).transpose()?;
    table.progress("kubectl applies the fleet");
    let (peer, first) = Peer::first_apply(args.clusters, table)?;
    if let Some(plan) = plan {
        table.progress("kubectl diffs the fleet");
        table.add(Row::faster("`plan --base HEAD~1`, one changed cluster", &plan, (peer::DIFF, &peer.diff()?), 200.0));
    }
    let change = args.wants(&[Work::Commit]).then(|| {
        table.progress("kubectl applies the fleet again");
        peer.apply_change()
    });
    Ok(Applies { first: args.wants(&[Work::Sync]).then_some(first), change: change.transpose()? })
}

fn measure_sidecar(args: &Args, applies: Applies, table: &mut Table) -> Result<()> {
    if !args.wants(&[Work::Sync, Work::Rest, Work::Status, Work::Commit]) {
        return Ok(());
    }
    table.progress("capx syncs the fleet");
    let (mut large, sync) = Managed::first_sync(args.clusters)?;
    if let Some(peer) = &applies.first {
        table.add(Row::within("First sync", &sync.took, (peer::APPLY, peer), 0.8));
        table.note(sync.account);
    }
    if !args.wants(&[Work::Rest, Work::Status, Work::Commit]) {
        return Ok(());
    }
    table.progress("seeding Machines and status");
    large.seed()?;
    if args.wants(&[Work::Rest]) {
        table.progress("watching the sidecar at rest");
        rest::measure(&mut large, table)?;
    }
    if !args.wants(&[Work::Status, Work::Commit]) {
        return Ok(());
    }
    table.progress("setting up the small fleet");
    let (mut small, _) = Managed::first_sync(SMALL_FLEET)?;
    small.seed()?;
    if args.wants(&[Work::Status]) {
        status::measure(&large, &small, table)?;
    }
    // Last, because it leaves clusters rolling.
    if let Some(peer) = &applies.change {
        let [in_large, in_small] = commit::latencies([&large, &small])?;
        table.add(Row::faster("One-cluster commit, webhook to pool", &in_large, (peer::APPLY, peer), 200.0));
        table.add(Row::within("The same commit", &in_large, (&format!("capx at {SMALL_FLEET}"), &in_small), 1.5));
    }
    Ok(())
}
