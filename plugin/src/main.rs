//! `kubectl capx`: arguments and presentation.

mod cli;
mod commands;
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
use commands::completion;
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
    let namespace = connection.namespace.as_deref();
    match command {
        Command::Plan(args) => commands::plan::run(&args, &connection, ui),
        Command::Check(args) => commands::check::run(&args, namespace, ui),
        Command::Render(args) => commands::render::run(&args, namespace, ui),
        Command::Wrap(args) => commands::wrap::run(args, namespace, ui),
        Command::Completion(args) => completion::print_script(&args, ui),
        Command::Install(command) => command.run(namespace, ui),
        Command::Status(command) => connection.run(|management| command.run(management, ui)),
        Command::History(command) => connection.run(|management| command.run(management, ui)),
        Command::Apply(command) => connection.run(|management| command.run(management, ui)),
        Command::Approve(command) => connection.run(|management| command.run(management, ui)),
        Command::Suspend(command) => connection.run(|management| command.run(management, ui)),
        Command::Resume(command) => connection.run(|management| command.run(management, ui)),
        Command::Adopt(command) => connection.run(|management| command.run(management, ui)),
        Command::Release(command) => connection.run(|management| command.run(management, ui)),
        Command::Gc(command) => connection.run(|management| command.run(management, ui)),
        Command::Rebalance(command) => connection.run(|management| command.run(management, ui)),
        Command::Recreate(command) => connection.run(|management| command.run(management, ui)),
    }
}
