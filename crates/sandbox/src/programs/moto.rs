//! moto from PyPI, in a virtual environment.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::{cache, host};

/// The `server` extra would pull in the dependencies of every AWS service; EC2 and ELB need only these.
const PACKAGES: &[&str] = &["moto[ec2]==5.2.7", "flask==3.1.3", "flask-cors==6.0.5"];

pub(super) fn venv() -> Result<PathBuf> {
    cache::entry("moto", PACKAGES, "fetching moto from PyPI", |venv| {
        let mut create = host::python()?;
        create.args(["-m", "venv"]).arg(venv);
        cache::run(create)?;
        let mut install = Command::new(venv.join("bin/python"));
        install.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]).args(PACKAGES);
        cache::run(install).map(drop)
    })
}
