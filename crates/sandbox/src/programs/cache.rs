//! The cache outside the checkout: one directory per program and set of pins.

use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::process::spawn_tied;

const LINES_SHOWN: usize = 40;

fn root() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let root = variable("CAPX_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("capx")))
        .or_else(|| Some(variable("HOME")?.join(".cache/capx")))
        .context("set CAPX_CACHE or HOME, to say where the sandbox may keep its programs")?;
    Ok(std::path::absolute(root)?)
}

/// The directory that `install` makes for these `pins`. It runs at most once, whatever the number of processes.
pub(super) fn entry(
    name: &str,
    pins: &[&str],
    progress: &str,
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let entry = format!("{name}-{}", hex::encode(&Sha256::digest(pins.join("\n"))[..5]));
    let dir = root()?.join(&entry);
    let complete = dir.join(".complete");
    if complete.exists() {
        return Ok(dir);
    }
    let _lock = lock(&entry, &format!("install {name}"))?;
    if !complete.exists() {
        eprintln!("sandbox: {progress}");
        let start = Instant::now();
        // Conda prefixes and virtual environments cannot be moved, so they are made in place.
        if dir.exists() {
            fs::remove_dir_all(&dir)?;
        }
        install(&dir).with_context(|| format!("installing {name}"))?;
        File::create(&complete)?;
        eprintln!("sandbox: {name} is ready after {} s", start.elapsed().as_secs());
    }
    Ok(dir)
}

/// Keeps every other thread and process from taking the lock `name`, until the file is dropped.
pub(super) fn lock(name: &str, purpose: &str) -> Result<File> {
    let root = root()?;
    fs::create_dir_all(&root).with_context(|| format!("creating {}", root.display()))?;
    let lock = File::create(root.join(format!("{name}.lock")))?;
    if lock.try_lock().is_err() {
        eprintln!("sandbox: waiting for another job to {purpose}");
        lock.lock()?;
    }
    Ok(lock)
}

/// Runs an installer in the user's environment, which may name their proxies and mirrors, and gives its output.
pub(super) fn run(command: Command) -> Result<String> {
    run_watching(command, |_| {})
}

/// The same, with each line of its standard error given to `watch`. Those lines are shown only if it fails.
pub(super) fn run_watching(mut command: Command, mut watch: impl FnMut(&str)) -> Result<String> {
    let description = format!("{command:?}");
    let stdout = tempfile::NamedTempFile::new()?;
    command.stdin(Stdio::null()).stdout(stdout.reopen()?).stderr(Stdio::piped());
    let mut child = spawn_tied(command).with_context(|| description.clone())?;
    let mut stderr = Vec::new();
    for line in BufReader::new(child.stderr.take().expect("it is piped")).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        watch(&line);
        stderr.push(line);
    }
    let status = child.wait()?;
    let stdout = String::from_utf8_lossy(&fs::read(stdout)?).into_owned();
    let last = &stderr[stderr.len().saturating_sub(LINES_SHOWN)..];
    ensure!(status.success(), "{description} ended with {status}\n{stdout}{}", last.join("\n"));
    Ok(stdout)
}
