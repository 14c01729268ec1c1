//! Running a program to its end.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// A binary of this workspace, which cargo has built next to the test binary.
pub fn binary(name: &str) -> PathBuf {
    let path = binary_dir().join(name);
    assert!(path.is_file(), "{} is missing: run `cargo build -p {name}`, or `make test`", path.display());
    path
}

pub(crate) fn binary_dir() -> PathBuf {
    let executable = std::env::current_exe().unwrap();
    let dir = executable.parent().unwrap();
    if dir.ends_with("deps") { dir.parent().unwrap() } else { dir }.into()
}

/// A finished command.
#[derive(Clone, Debug)]
pub struct Run {
    command: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, "")
    }

    pub fn with_input(command: &mut Command, input: &str) -> Self {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
        command.stdin(stdin).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let description = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        capx_sandbox::die_with_spawning_thread(command);
        let status = command.status().unwrap_or_else(|error| panic!("{description}: {error}"));
        Self { command: description, code: status.code(), stdout: contents(stdout), stderr: contents(stderr) }
    }

    /// Asserts this exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit code {code} from {self}");
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Asserts that either output stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.contains(text), "expected {text:?} from {self}");
        self
    }

    /// Whether either output stream holds `text`.
    pub fn contains(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    /// For [`eventually`](crate::eventually), which then shows the last run if it times out.
    pub fn check(self, holds: impl FnOnce(&Self) -> bool) -> Result<Self, Self> {
        if holds(&self) { Ok(self) } else { Err(self) }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in the output of {self}"))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(f, "`{command}`\n--- exit code: {code:?}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}

fn contents(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}
