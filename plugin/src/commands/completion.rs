//! Completion, for shells and for kubectl.

use std::ffi::OsString;
use std::path::Path;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::cli::Cli;
use crate::error::{Outcome, Result};
use crate::ui::Ui;

const PROGRAM: &str = "kubectl-capx";
/// kubectl runs the program of this name with the words typed so far; a symlink to the plugin will do.
const KUBECTL_HELPER: &str = "kubectl_complete-capx";

#[derive(Debug, Args)]
pub struct CompletionArgs {
    shell: Shell,
}

pub fn print_script(args: &CompletionArgs, ui: &Ui) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), PROGRAM, &mut script);
    ui.data(&String::from_utf8_lossy(&script))?;
    Ok(Outcome::Success)
}

/// The words to complete, if this process runs as kubectl's helper.
pub fn kubectl_request() -> Option<Vec<OsString>> {
    let mut words = std::env::args_os();
    (Path::new(&words.next()?).file_stem()? == KUBECTL_HELPER).then(|| words.collect())
}

pub fn answer_kubectl(mut words: Vec<OsString>, ui: &Ui) -> Result<Outcome> {
    // Cobra's directives.
    const NO_SPACE: u8 = 2;
    const NO_FILES: u8 = 4;
    if words.is_empty() {
        words.push(OsString::new());
    }
    words.insert(0, PROGRAM.into());
    let (last, directory) = (words.len() - 1, std::env::current_dir().ok());
    let found = clap_complete::engine::complete(&mut Cli::command(), words, last, directory.as_deref());
    let found = found.unwrap_or_default();
    let values = found.iter().filter_map(|candidate| candidate.get_value().to_str());
    let values: Vec<&str> = values.filter(|value| !value.contains(char::is_control)).collect();
    let goes_on = matches!(values[..], [only] if only.ends_with('/'));
    let lines: String = values.iter().map(|value| format!("{value}\n")).collect();
    ui.data(&format!("{lines}:{}\n", if goes_on { NO_FILES | NO_SPACE } else { NO_FILES }))?;
    Ok(Outcome::Success)
}
