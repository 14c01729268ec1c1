//! `kubectl capx`: arguments and presentation.

mod cli;
mod error;
mod input;
mod live;
mod output;
mod settings;
mod ui;

use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, Command};
use error::{Outcome, Result};
use ui::Ui;

fn main() -> ExitCode {
    let ui = Ui::new();
    error::exit_code(run(Cli::parse(), &ui), &ui)
}

fn run(Cli { command, connection }: Cli, ui: &Ui) -> Result<Outcome> {
    match command {
        Command::Live(command) => live::run(command, &connection, ui),
    }
}
