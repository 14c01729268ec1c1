//! The command line.

use clap::{Parser, Subcommand};

use crate::{completion, live, offline};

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
    /// Show which machines and bastions a change replaces
    ///
    /// Compares with the live cluster, or offline with --base. Exits 1 when anything changes; with
    /// --max-replacements, only above that number, on an unknown number, or on a refusal.
    Plan(offline::plan::PlanArgs),
    /// Find edits and patches that would be refused or silently ignored
    ///
    /// Works offline. Exits 1 when there is an error; warnings alone exit 0.
    Check(offline::check::CheckArgs),
    /// Print the manifests with hash-named templates, for use without the controller
    ///
    /// Also works as a Helm post-renderer and as a kustomize KRM function.
    Render(offline::render::RenderArgs),
    /// Print ClusterRollouts and the pass-through objects, for Argo CD or Flux to apply
    Wrap(offline::wrap::WrapArgs),
    #[command(flatten)]
    Live(live::Command),
    /// Print a shell's completion script for kubectl-capx
    Completion(completion::CompletionArgs),
}
