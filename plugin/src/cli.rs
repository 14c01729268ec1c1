//! The command line.

use clap::{Parser, Subcommand};

use crate::commands::{
    adopt, apply, approve, check, completion, gc, history, install, plan, rebalance, recreate, release, render, resume,
    status, suspend, wrap,
};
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
    /// Show which machines and bastions a change replaces
    ///
    /// Compares with the live cluster, or offline with --base. Exits 1 when anything changes; with
    /// --max-replacements or --max-removals, only above that number or on a refusal. A number that cannot be known
    /// passes with a warning, unless --fail-on-unknown is given.
    Plan(plan::PlanArgs),
    /// Find edits and patches that would be refused or silently ignored
    ///
    /// Works offline. Exits 1 when there is an error; warnings alone exit 0.
    Check(check::CheckArgs),
    /// Print the manifests with hash-named templates, for use without the controller
    ///
    /// Also works as a Helm post-renderer and as a kustomize KRM function.
    Render(render::RenderArgs),
    /// Print ClusterRollouts and the pass-through objects, for Argo CD or Flux to apply
    Wrap(wrap::WrapArgs),
    /// Show what is rolling, what waits and why, and what has drifted
    ///
    /// It only reads, and works on clusters that capx does not manage. Exits 1 when a cluster is not Ready, or a
    /// source cannot be synced.
    Status(status::Status),
    /// List past rollouts: their commits, times, causes, machines and outcome, and who agreed to them
    ///
    /// The controller keeps the last 20 of each cluster. Times are in UTC.
    History(history::History),
    /// Roll out manifests until what runs matches them; needs nothing installed
    ///
    /// It can be interrupted at any point and run again. Exits 1 when something is refused, stalls or is left waiting.
    Apply(apply::Apply),
    /// Show the change that waits in a cluster, and agree to it
    ///
    /// The approval records who gave it, and holds for this change only. Exits 1, and approves nothing, when a change is
    /// refused or does not come from --revision.
    Approve(approve::Approve),
    /// Stop capx's writes to a cluster, until `resume`
    ///
    /// It outlasts syncs and restarts. Cluster API carries on with what it has been given, unless --halt or --pause
    /// stops it.
    Suspend(suspend::Suspend),
    /// Show what a suspended or waiting cluster is about to do, and let it go ahead
    ///
    /// For a named cluster it also agrees to the replacements that capx found at first sight, to an edit that an
    /// earlier wave gave up, or to creating anew what has vanished. --all and -l only lift suspensions.
    Resume(resume::Resume),
    /// Protect running clusters from being pruned, and report whether capx would roll anything
    ///
    /// Run it before Flux, Argo CD or Helm stops seeing the objects. Exits 1 when something would roll or be refused.
    Adopt(adopt::Adopt),
    /// Hand a cluster back to a plain engine, without rolling it
    ///
    /// Suspends the cluster, and prints its manifests with the names and versions that are live. Commit those, let
    /// the ClusterRollout go, then run it with --finish. Exits 1 in mid-rollout.
    Release(release::Release),
    /// Delete the copies of templates and classes that nothing refers to
    Gc(gc::Gc),
    /// Even out a control plane's zones by replacing the fewest of its oldest machines
    ///
    /// Exits 1 when the control plane is not healthy and idle, or cannot be evened out.
    Rebalance(rebalance::Rebalance),
    /// Replace something that no edit would
    #[command(subcommand)]
    Recreate(recreate::Recreate),
    /// Print the manifests that install the sidecar, in namespace capx-system or that of -n
    Install(install::Install),
    /// Print a shell's completion script for kubectl-capx
    Completion(completion::CompletionArgs),
}
