//! The command line.

use clap::{Parser, Subcommand};

use crate::live;

/// Roll out Cluster API changes from plain manifests
#[derive(Debug, Parser)]
#[command(name = "kubectl-capx", bin_name = "kubectl capx", version, disable_help_subcommand = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub connection: live::Connection,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    #[command(flatten)]
    Live(live::Command),
}
