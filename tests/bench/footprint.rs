//! The processor time and the peak memory of one command.
//!
//! Linux counts a parent's peak towards that of its child, so the command is started by a fresh copy of this program.

use std::ffi::OsString;
use std::fmt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use wait4::Wait4;

use crate::table::Row;
use crate::timing::{self, MOST_RUNS};

#[derive(Clone, Copy)]
pub struct Footprint {
    pub cpu_seconds: f64,
    pub mib: f64,
}

impl Footprint {
    /// The command must exit with `code`, and its output and its errors together must pass `check`.
    pub fn of(command: &Command, code: i32, check: impl Fn(&str) -> Result<()>) -> Result<Self> {
        let figures = tempfile::NamedTempFile::new()?;
        let mut gauge = Command::new(std::env::current_exe()?);
        gauge.arg("--").arg(figures.path()).arg(command.get_program()).args(command.get_args());
        gauge.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        gauge.current_dir(command.get_current_dir().context("a command without a directory")?);
        timing::once(&mut gauge, code, check)?;
        let (cpu_seconds, mib) = serde_json::from_reader(figures)?;
        Ok(Self { cpu_seconds, mib })
    }

    /// The run with the median time. One short run is too noisy to divide by.
    pub fn median(measure: impl Fn() -> Result<Self>) -> Result<Self> {
        let mut runs: Vec<Self> = (0..MOST_RUNS).map(|_| measure()).collect::<Result<_>>()?;
        runs.sort_by(|left, right| left.cpu_seconds.total_cmp(&right.cpu_seconds));
        Ok(runs[MOST_RUNS / 2])
    }

    /// `cpu_seconds` is `None` where only memory has a target.
    pub fn row(self, work: &str, cpu_seconds: Option<f64>, mib: f64) -> Row {
        let seconds = cpu_seconds.map(|most| format!("{most} CPU s, ")).unwrap_or_default();
        Row {
            work: work.into(),
            capx: self.to_string(),
            peer: String::new(),
            ratio: String::new(),
            target: format!("{seconds}{mib:.0} MiB"),
            is_met: self.mib <= mib && cpu_seconds.is_none_or(|most| self.cpu_seconds <= most),
        }
    }

    /// For `factor` times the input of `smaller`. A quarter more than that still counts as linear.
    pub fn linear_row(self, work: &str, (name, smaller): (&str, Self), factor: f64) -> Row {
        let (time, memory, most) = (self.cpu_seconds / smaller.cpu_seconds, self.mib / smaller.mib, factor * 1.25);
        Row {
            work: work.into(),
            capx: self.to_string(),
            peer: format!("{name}: {smaller}"),
            ratio: format!("{time:.1}× the time, {memory:.1}× the memory"),
            target: format!("at most {most}×"),
            is_met: time <= most && memory <= most,
        }
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} CPU s, {:.0} MiB", self.cpu_seconds, self.mib)
    }
}

/// Runs `command` with its errors on standard output, writes its figures to `file`, and exits as it did.
pub fn gauge(file: &OsString, program: &OsString, args: &[OsString]) -> Result<ExitCode> {
    let used = Command::new(program).args(args).stderr(std::io::stdout()).spawn()?.wait4()?;
    let cpu_seconds = (used.rusage.utime + used.rusage.stime).as_secs_f64();
    std::fs::write(file, serde_json::to_vec(&(cpu_seconds, used.rusage.maxrss as f64 / f64::from(1 << 20)))?)?;
    Ok(ExitCode::from(used.status.code().map_or(u8::MAX, |code| code as u8)))
}
