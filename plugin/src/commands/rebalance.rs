//! `rebalance`: evening out a control plane's zones, once.

use capx_controller::executor;
use capx_planner::model::settings::Settings;
use capx_planner::observe::rebalance::NoRebalance;
use capx_planner::request::Rebalancing;
use clap::Args;

use crate::error::{Outcome, Result};
use crate::live::connection::Management;
use crate::live::guard::refuse;
use crate::live::subject::Subject;
use crate::live::text::{self, Node, Text};
use crate::ui::{Tone, Ui};

#[derive(Debug, Args)]
pub struct Rebalance {
    /// The Cluster whose control plane is to be evened out
    #[arg(value_name = "CLUSTER")]
    name: String,
    /// Start outside the Cluster's window, in a freeze and before earlier waves have soaked
    #[arg(long)]
    now: bool,
    /// Only show which machines would be replaced
    #[arg(long)]
    dry_run: bool,
}

impl Rebalance {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let settings = Settings::default();
        let subject = Subject::read(&management, &self.name, &settings, true).await?;
        let Rebalancing { control_plane, spread, proposal, .. } =
            match subject.ask(|it, _| it.immediate(self.now).rebalance()).await? {
                Ok(Some(rebalancing)) => rebalancing,
                Ok(None) => return refuse(ui, format!("{} has no control plane", subject.cluster.key())),
                Err(why) => return refuse(ui, why),
            };
        let (proposal, answer) = match proposal {
            Ok(proposal) => proposal,
            Err(even @ NoRebalance::Even) => {
                text::print(ui, [Text::plain(format!("{control_plane}: {even}: {spread}"))])?;
                return Ok(Outcome::Success);
            }
            Err(why) => return refuse(ui, format!("cannot rebalance {control_plane}: {why}")),
        };
        let replaced = proposal.machines.iter().map(|machine| Text::plain(format!("replace Machine {machine}")));
        let zones = Text::plain(format!("zones: {} → {}", proposal.from, proposal.to));
        text::print(ui, Node::from(Text::new(Tone::Heading, &control_plane)).with([zones]).with(replaced).lines())?;
        let permit = match answer {
            Ok(permit) => permit,
            Err(why) => return refuse(ui, format!("cannot rebalance yet: {why}")),
        };
        if self.dry_run {
            ui.note(Text::plain("Dry run: nothing is replaced.").into());
        } else {
            executor::execute(&management.api, &permit).await?;
            let command = format!("kubectl capx status {} -n {} -w", self.name, management.namespace);
            ui.note(Text::plain(format!("Started. Follow it with `{command}`.")).into());
        }
        Ok(Outcome::Success)
    }
}
