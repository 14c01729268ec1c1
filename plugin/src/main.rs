//! `kubectl capx`: arguments and presentation.

mod cli;
mod completion;
mod error;
mod input;
mod live;
mod offline;
mod output;
mod settings;
mod ui;

use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, Command};
use error::{Outcome, Result};
use ui::Ui;

/// A fleet is millions of small allocations, made on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let ui = Ui::new();
    let result = match completion::kubectl_request() {
        Some(words) => completion::answer_kubectl(words, &ui),
        None => run(Cli::parse(), &ui),
    };
    error::exit_code(result, &ui)
}

fn run(Cli { command, connection }: Cli, ui: &Ui) -> Result<Outcome> {
    match command {
        Command::Plan(args) => offline::plan::run(&args, &connection, ui),
        Command::Check(args) => offline::check::run(&args, connection.namespace.as_deref(), ui),
        Command::Render(args) => offline::render::run(&args, connection.namespace.as_deref(), ui),
        Command::Wrap(args) => offline::wrap::run(args, connection.namespace.as_deref(), ui),
        Command::Completion(args) => completion::print_script(&args, ui),
        Command::Live(command) => live::run(command, &connection, ui),
    }
}
