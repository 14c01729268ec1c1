//! Wall-clock times of commands.

use std::fmt;
use std::fs::File;
use std::io::{self, Seek};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub const MOST_RUNS: usize = 9;
/// No further run of a command starts once its runs have taken this long.
const BUDGET: Duration = Duration::from_secs(8);

/// The times of one or more runs.
#[derive(Clone)]
pub struct Times(Vec<Duration>);

impl Times {
    pub fn new(runs: impl IntoIterator<Item = Duration>) -> Self {
        let mut runs = Vec::from_iter(runs);
        runs.sort();
        Self(runs)
    }

    pub fn median(&self) -> Duration {
        (self.0[(self.0.len() - 1) / 2] + self.0[self.0.len() / 2]) / 2
    }

    /// How many times as long these took as `other`.
    pub fn over(&self, other: &Self) -> f64 {
        self.median().div_duration_f64(other.median())
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let median = self.median().as_secs_f64();
        let (scale, unit, decimals) = match median {
            ..1.0 => (1000.0, "ms", usize::from(median < 0.1)),
            ..10.0 => (1.0, "s", 2),
            _ => (1.0, "s", 1),
        };
        write!(f, "{:.decimals$} {unit}", median * scale)?;
        if let [first, .., last] = self.0[..] {
            let [first, last] = [first, last].map(|time| time.as_secs_f64() * scale);
            write!(f, " ({first:.decimals$}–{last:.decimals$}, n={})", self.0.len())?;
        }
        Ok(())
    }
}

/// Runs a command once. It must exit with `code`, and its output must pass `check`.
pub fn once(command: &mut Command, code: i32, check: impl Fn(&str) -> Result<()>) -> Result<Times> {
    at_most(1, command, code, check)
}

/// As [`once`], as often as the budget allows.
pub fn repeatedly(command: &mut Command, code: i32, check: impl Fn(&str) -> Result<()>) -> Result<Times> {
    at_most(MOST_RUNS, command, code, check)
}

fn at_most(count: usize, command: &mut Command, code: i32, check: impl Fn(&str) -> Result<()>) -> Result<Times> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let (mut runs, mut checked) = (Vec::new(), None);
    while runs.len() < count && runs.iter().sum::<Duration>() < BUDGET {
        // Files, so that no reader takes a core from the command.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let started = Instant::now();
        let status = command.status().with_context(|| format!("starting `{line}`"))?;
        runs.push(started.elapsed());

        let (stdout, stderr) = (contents(stdout)?, contents(stderr)?);
        let said = || format!("{stdout:.2000}\n{stderr:.2000}");
        ensure!(status.code() == Some(code), "`{line}` ended with {status}, not {code}:\n{}", said());
        if checked.as_ref() != Some(&stdout) {
            check(&stdout).with_context(|| format!("`{line}` did not do its work:\n{}", said()))?;
            checked = Some(stdout);
        }
    }
    Ok(Times::new(runs))
}

fn contents(mut file: File) -> io::Result<String> {
    file.rewind()?;
    io::read_to_string(file)
}

pub fn expect_count(what: &str, found: usize, expected: usize) -> Result<()> {
    ensure!(found == expected, "expected {expected} {what}, and found {found}");
    Ok(())
}

pub fn expect_lines(output: &str, expected: usize, holding: &[&str]) -> Result<()> {
    let found = output.lines().filter(|line| holding.iter().all(|text| line.contains(text))).count();
    expect_count(&format!("lines with {holding:?}"), found, expected)
}
