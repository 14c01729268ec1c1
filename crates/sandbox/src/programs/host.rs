//! What a machine may have already. Its own is used where it will do, and conda-forge's otherwise.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use super::conda;

/// The major and minor version that the pinned modules ask for.
const OLDEST_GO: [u32; 2] = [1, 26];

/// Debian ships `venv` without `ensurepip`, which leaves it unable to make an environment.
const PYTHON_PROBE: &str = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 10))";

/// The first of `names` that is on `PATH`.
pub(super) fn find(names: &[&str]) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    names.iter().find_map(|name| env::split_paths(&path).map(|dir| dir.join(name)).find(|file| file.is_file()))
}

pub(super) fn go() -> Result<Command> {
    if output("go", &["env", "GOVERSION"]).is_some_and(|version| is_recent_go(&version)) {
        return Ok(Command::new("go"));
    }
    let mut go = Command::new(conda::GO.prefix()?.join("bin/go"));
    // GOROOT would name the machine's older Go, and cgo would look for conda's own C compiler.
    go.env_remove("GOROOT").env("CGO_ENABLED", "0");
    Ok(go)
}

pub(super) fn python() -> Result<Command> {
    Ok(match output("python3", &["-c", PYTHON_PROBE]) {
        Some(_) => Command::new("python3"),
        None => Command::new(conda::PYTHON.prefix()?.join("bin/python3")),
    })
}

/// The variables that let Cargo build against OpenSSL. There are none if it finds the machine's own.
pub fn openssl_variables() -> Result<Vec<(&'static str, OsString)>> {
    let is_chosen = ["OPENSSL_DIR", "OPENSSL_LIB_DIR"].iter().any(|name| env::var_os(name).is_some());
    if is_chosen || output("pkg-config", &["--exists", "openssl"]).is_some() {
        return Ok(Vec::new());
    }
    // Linked in, because tests run the binaries with an empty environment, where no loader would find the library.
    Ok(vec![("OPENSSL_DIR", conda::OPENSSL.prefix()?.into()), ("OPENSSL_STATIC", "1".into())])
}

/// The directories that hold what tests call by name and the machine lacks.
pub(super) fn missing_from_path() -> Result<Vec<PathBuf>> {
    let has = |name| find(&[name]).is_some();
    // Only root has sshd's usual place on PATH.
    let has_openssh = has("ssh-keygen") && (has("sshd") || Path::new("/usr/sbin/sshd").is_file());
    let lacking = [(has_openssh, conda::OPENSSH), (has("curl"), conda::CURL)].into_iter().filter(|(has, _)| !has);
    lacking.map(|(_, environment)| Ok(environment.prefix()?.join("bin"))).collect()
}

fn is_recent_go(version: &str) -> bool {
    let numbers = version.split(|it: char| !it.is_ascii_digit()).filter_map(|number| number.parse::<u32>().ok());
    numbers.take(2).ge(OLDEST_GO)
}

/// What a program prints, if it is there and succeeds.
fn output(program: &str, args: &[&str]) -> Option<String> {
    let output = Command::new(program).args(args).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn go_versions_compare_as_numbers() {
        let versions = ["", "go1.9.7", "go1.25.12", "go1.26.0\n", "go1.27rc1", "go1.100.1", "go2.0"];
        assert_eq!(versions.map(is_recent_go), [false, false, false, true, true, true, true]);
    }
}
