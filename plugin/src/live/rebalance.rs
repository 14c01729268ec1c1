//! `rebalance`: evening out a control plane's zones, once.

use capx_controller::{Previews, Reader, execute};
use capx_planner::cluster::holder::Role;
use capx_planner::cluster::members::Members;
use capx_planner::cluster::progress::Progress;
use capx_planner::cluster::rebalance::{self, NoRebalance};
use capx_planner::observed::Observed;
use capx_planner::refs;
use clap::Args;
use jiff::Timestamp;

use super::connection::Management;
use super::guard::{self, refuse};
use super::text::{self, Node, Text};
use crate::error::{Outcome, Result};
use crate::ui::{Tone, Ui};

#[derive(Debug, Args)]
pub struct Rebalance {
    /// The Cluster whose control plane is to be evened out
    #[arg(value_name = "CLUSTER")]
    name: String,
    /// Only show which machines would be replaced
    #[arg(long)]
    dry_run: bool,
}

impl Rebalance {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let cluster = management.cluster(&self.name).await?;
        if let Some(why) = guard::held(&cluster, management.stored_rollout(&self.name).await?.as_ref()) {
            return refuse(ui, why);
        }
        let now = Timestamp::now();
        let look = |observed: &dyn Observed| {
            let members = Members::load(observed, &cluster.key());
            let plane = observed.get(&refs::control_plane_of(&cluster)?, None)?;
            Some((Progress::of(&members, &plane, Role::ControlPlane, now), plane))
        };
        let reader = Reader::new(management.api.clone(), Some(&management.namespace));
        let Some((progress, plane)) = reader.read(Previews::Predicted, look).await? else {
            return refuse(ui, format!("{} has no control plane", cluster.key()));
        };
        let proposal = match rebalance::propose(&cluster, &plane, &progress, now) {
            Ok(proposal) => proposal,
            Err(even @ NoRebalance::Even) => {
                let spread = rebalance::spread(&cluster, &progress);
                text::print(ui, [Text::plain(format!("{}: {even}: {spread}", plane.key()))])?;
                return Ok(Outcome::Success);
            }
            Err(why) => return refuse(ui, format!("cannot rebalance {}: {why}", plane.key())),
        };
        let replaced = proposal.machines.iter().map(|machine| Text::plain(format!("replace Machine {machine}")));
        let zones = Text::plain(format!("zones: {} → {}", proposal.from, proposal.to));
        text::print(ui, Node::from(Text::new(Tone::Heading, plane.key())).with([zones]).with(replaced).lines())?;
        if self.dry_run {
            ui.note(Text::plain("Dry run: nothing is replaced.").into());
        } else {
            execute::perform(&management.api, &proposal.action(&cluster, &plane, &progress)).await?;
            let command = format!("kubectl capx status {} -n {} -w", self.name, management.namespace);
            ui.note(Text::plain(format!("Started. Follow it with `{command}`.")).into());
        }
        Ok(Outcome::Success)
    }
}
