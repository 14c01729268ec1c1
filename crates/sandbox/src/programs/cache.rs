//! The cache outside the checkout: one directory per program and set of pins.

use std::env;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::process::spawn_tied;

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
    let root = root()?;
    let dir = root.join(format!("{name}-{}", hex::encode(&Sha256::digest(pins.join("\n"))[..5])));
    let complete = dir.join(".complete");
    if complete.exists() {
        return Ok(dir);
    }
    fs::create_dir_all(&root).with_context(|| format!("creating {}", root.display()))?;
    let lock = File::create(dir.with_extension("lock"))?;
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        eprintln!("sandbox: waiting for another process to install {name}");
    }
    lock.lock()?;
    if !complete.exists() {
        eprintln!("sandbox: {progress}");
        let start = Instant::now();
        // Conda prefixes and virtual environments cannot be moved, so they are made in place.
        if dir.exists() {
            fs::remove_dir_all(&dir)?;
        }
        install(&dir).with_context(|| format!("installing {name}"))?;
        File::create(&complete)?;
        eprintln!("sandbox: {name} is ready after {} s, in {}", start.elapsed().as_secs(), dir.display());
    }
    Ok(dir)
}

/// The first of `names` that is on `PATH`.
pub(super) fn prerequisite(names: &[&str], description: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    names
        .iter()
        .find_map(|name| env::split_paths(&path).map(|dir| dir.join(name)).find(|file| file.is_file()))
        .with_context(|| format!("the sandbox needs {description}, and found no {} on PATH", names.join(" or ")))
}

/// Runs an installer in the user's environment, which may name their proxies and mirrors, and gives its output.
pub(super) fn run(mut command: Command) -> Result<String> {
    let description = format!("{command:?}");
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    let output = spawn_tied(command).with_context(|| description.clone())?.wait_with_output()?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "{description} ended with {}\n{stdout}", output.status);
    Ok(stdout)
}
