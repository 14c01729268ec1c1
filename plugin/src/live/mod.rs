//! The commands that talk to a management cluster.

use clap::{Args, Subcommand};

use crate::error::{Outcome, Result};
use crate::ui::Ui;

#[derive(Debug, Subcommand)]
pub enum Command {}

#[derive(Clone, Debug, Args)]
pub struct Connection {
    /// The namespace of objects that state none
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
}

pub fn run(command: Command, _connection: &Connection, _ui: &Ui) -> Result<Outcome> {
    match command {}
}
