//! The results, as Markdown.

use std::fmt;
use std::time::Instant;

use crate::timing::Times;

pub struct Row {
    pub work: String,
    pub capx: String,
    pub peer: String,
    pub ratio: String,
    pub target: String,
    pub is_met: bool,
}

impl Row {
    /// capx must be `factor` times as fast as the peer.
    pub fn faster(work: &str, capx: &Times, (name, peer): (&str, &Times), factor: f64) -> Self {
        let ratio = peer.over(capx);
        Self {
            work: work.into(),
            capx: capx.to_string(),
            peer: format!("{name}: {peer}"),
            ratio: format!("{ratio:.1}× faster"),
            target: format!("{factor}× faster"),
            is_met: ratio >= factor,
        }
    }

    /// capx may take `factor` times as long as the peer.
    pub fn within(work: &str, capx: &Times, (name, peer): (&str, &Times), factor: f64) -> Self {
        let ratio = capx.over(peer);
        Self {
            work: work.into(),
            capx: capx.to_string(),
            peer: format!("{name}: {peer}"),
            ratio: format!("{ratio:.2}× the time"),
            target: format!("at most {factor}×"),
            is_met: ratio <= factor,
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work, capx, peer, ratio, target, is_met } = self;
        let result = if *is_met { "met" } else { "**missed**" };
        write!(f, "| {work} | {capx} | {peer} | {ratio} | {target} | {result} |")
    }
}

/// Also tells each result on standard error as it comes, so that a run that fails late is not lost.
pub struct Table {
    clusters: usize,
    started: Instant,
    rows: Vec<Row>,
    notes: Vec<String>,
}

impl Table {
    pub fn new(clusters: usize) -> Self {
        Self { clusters, started: Instant::now(), rows: Vec::new(), notes: Vec::new() }
    }

    pub fn progress(&self, message: impl fmt::Display) {
        eprintln!("[{:>4} s] {message}", self.started.elapsed().as_secs());
    }

    pub fn add(&mut self, row: Row) {
        self.progress(&row);
        self.rows.push(row);
    }

    pub fn note(&mut self, note: String) {
        self.progress(&note);
        self.notes.push(note);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work, at {} clusters | capx | Peer | Ratio | Target | Result |", self.clusters)?;
        writeln!(f, "|---|---|---|---|---|---|")?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))?;
        writeln!(f)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "- {note}"))?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        writeln!(f, "- The run took {} s on {cores} cores.", self.started.elapsed().as_secs())
    }
}
