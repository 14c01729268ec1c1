//! `suspend`.

use std::time::Duration;

use capx_planner::model::settings::Settings;
use clap::Args;
use futures::{StreamExt, stream};
use tokio::time::timeout;

use super::status;
use super::status::Entry;
use crate::error::{Error, Outcome, Result};
use crate::input::Selection;
use crate::live::connection::Management;
use crate::live::describe;
use crate::live::suspension::{self, Brake};
use crate::live::target::{AT_ONCE, Choice, Target};
use crate::live::text::{self, Node, Text};
use crate::ui::{Tone, Ui};

/// The brake does not wait longer to learn who pulls it.
const NAMING: Duration = Duration::from_secs(2);

#[derive(Debug, Args)]
pub struct Suspend {
    #[command(flatten)]
    choice: Choice,
    /// Why, for `status` to show
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Also stop the MachineDeployments' rollouts; scaling and remediation go on, and a control plane finishes
    #[arg(long)]
    halt: bool,
    /// Also set spec.paused, which stops Cluster API too: no rollout, no scaling and no remediation
    #[arg(long)]
    pause: bool,
}

impl Suspend {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let (api, namespace) = (&management.api, self.choice.namespace(&management));
        let (targets, user) = tokio::join!(self.choice.targets(&management), timeout(NAMING, management.user()));
        let (targets, pools) = (targets?, suspension::list_pools(api, namespace, self.halt).await?);
        let brake =
            Brake { by: user.ok().and_then(Result::ok), reason: self.reason, pause: self.pause, halt: self.halt };
        let writes = stream::iter(&targets).map(|target| brake.apply(api, target, &pools));
        let outcomes: Vec<_> = writes.buffered(AT_ONCE).collect().await;

        // The brake comes first, and holds whether or not the rest can be read.
        let name = self.choice.name.as_deref();
        let (selection, settings) = (&Selection::default(), &Settings::default());
        let running =
            status::gather(status::Query { management: &management, namespace, name, selection, settings }).await;
        if running.is_err() {
            ui.warning("cannot tell what is still rolling; try `kubectl capx status`");
        }
        let entries = running.map(|report| report.clusters).unwrap_or_default();
        let (mut failures, mut keeps_rolling) = (0, false);
        for (target, outcome) in targets.iter().zip(outcomes) {
            if let Err(error) = outcome {
                ui.error(format!("{} is not suspended: {error}", target.subject));
                failures += 1;
                continue;
            }
            let is_own = |entry: &&Entry| {
                target.cluster.as_ref().is_some_and(|it| it.name() == entry.name && it.namespace() == entry.namespace)
            };
            let is_paused = self.pause && target.cluster.as_ref().is_some_and(|cluster| !cluster.is_deleting());
            let entry = entries.iter().find(is_own);
            let moves = |it: &Entry| {
                it.groups().any(|group| !group.progress.is_done() && !it.is_halted(&group.progress.object))
            };
            keeps_rolling |= !is_paused && entry.is_some_and(moves);
            text::print(ui, describe_target(target, entry, is_paused).lines())?;
        }
        if keeps_rolling {
            ui.hint("to stop Cluster API too, run the same command with --pause");
            if !self.halt {
                ui.hint("--halt stops only the pools' rollouts, and leaves scaling and remediation working");
            }
        }
        match failures {
            0 => Ok(Outcome::Success),
            _ => {
                Err(Error::new(format!("{failures} of {} could not be suspended", targets.len())).hint("run it again"))
            }
        }
    }
}

fn describe_target(target: &Target, entry: Option<&Entry>, is_paused: bool) -> Node {
    let state = if is_paused { " is suspended and paused" } else { " is suspended" };
    let title = Text::new(Tone::Heading, &target.subject).then(Tone::Warning, state);
    let Some(entry) = entry else { return title.into() };
    let unfinished = entry.groups().map(|group| &group.progress).filter_map(|progress| {
        let doing = match (is_paused, progress.rolling) {
            (true, _) => "stopped",
            (false, true) if entry.is_halted(&progress.object) => "halted",
            (false, true) => "Cluster API keeps rolling",
            (false, false) => "Cluster API keeps working on",
        };
        let object = &progress.object;
        Some(Text::plain(format!("{doing} {} {}: {}", object.kind, object.name, progress.pending.as_ref()?)))
    });
    let is_rolling = !is_paused && entry.halted_pools.is_empty() && entry.groups().any(|group| group.progress.rolling);
    let topology = entry.class.as_ref().filter(|_| is_rolling);
    let bastion = entry.bastion.as_ref().filter(|bastion| bastion.recreating);
    let interrupted = "its bastion is being recreated: if it is off now, it stays off until `kubectl capx resume`";
    Node::from(title)
        .with(unfinished)
        .with(topology.map(|_| Text::plain("Cluster API then goes on to the other pools of its topology")))
        .with(bastion.map(|_| Text::new(Tone::Warning, interrupted)))
        .with(entry.refusals.iter().map(describe::refusal))
}
