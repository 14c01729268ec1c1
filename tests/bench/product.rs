//! The binaries that are measured: always the release builds, however this program was built.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

pub fn plugin() -> Result<PathBuf> {
    release("kubectl-capx")
}

pub fn sidecar() -> Result<PathBuf> {
    release("capx-sidecar")
}

fn release(name: &str) -> Result<PathBuf> {
    let own = std::env::current_exe()?;
    let path = own.ancestors().nth(2).context("not run from a target directory")?.join("release").join(name);
    ensure!(path.is_file(), "{} is missing: run `make bench`", path.display());
    Ok(path)
}
