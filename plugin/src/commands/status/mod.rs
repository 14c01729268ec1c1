//! `status`: what is rolling, what waits and why, and what has drifted.

mod assess;
mod cells;
mod fleet_reader;
mod gather;
mod report;
mod table;
#[cfg(test)]
mod tests;
mod tree;

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use capx_planner::model::settings::Settings;
use clap::Args;

use crate::error::{Outcome, Result};
use crate::input::Selection;
use crate::live::connection::Management;
use crate::live::scope::{self, Scope};
use crate::live::text::{self, Text};
use crate::output::Format;
use crate::settings::SettingsArgs;
use crate::ui::Ui;
pub use gather::gather;
pub use report::Entry;
use report::Report;

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// A watch spends at most a fifth of its time reading, whatever the size of the fleet.
const PAUSE_PER_READING: u32 = 4;

#[derive(Debug, Args)]
pub struct Status {
    /// The Cluster to show in full, or NAME.class for a ClusterClass
    #[arg(value_name = "CLUSTER", conflicts_with = "selector")]
    name: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    scope: Scope,
    /// Keep showing it as it changes, until Ctrl-C
    #[arg(short, long)]
    watch: bool,
    /// Print it as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    settings: SettingsArgs,
}

impl Status {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let settings = self.settings.load()?;
        let namespace = self.scope.namespace(&management);
        let report = gather(&management, namespace, self.name.as_deref(), &self.selection, &settings).await?;
        // A source's error may be why the cluster is not there.
        if let Some(name) = self.name.as_ref().filter(|_| report.entries().next().is_none() && report.is_ready()) {
            return Err(scope::no_such_cluster(name, namespace));
        }
        if self.watch {
            return self.follow(report, &management, &settings, ui).await;
        }
        self.show(&report, namespace, ui)?;
        Ok(Outcome::attention_if(!report.is_ready()))
    }

    fn lines(&self, report: &Report) -> Vec<Text> {
        if self.name.is_some() { tree::render(report) } else { table::render(report, self.scope.all_namespaces) }
    }

    fn show(&self, report: &Report, namespace: Option<&str>, ui: &Ui) -> Result<()> {
        report.warnings.iter().for_each(|warning| ui.warning(format!("this may be incomplete: {warning}")));
        if let Some(format) = self.output {
            return format.print(ui, report);
        }
        if report.entries().next().is_none() {
            let name = self.name.as_ref().map(|name| format!(" {name}")).unwrap_or(self.selection.wording());
            ui.note(Text::plain(format!("There is no Cluster{name} {}.", scope::place(namespace))).into());
        }
        text::print(ui, self.lines(report))
    }

    /// Ends only by a signal, or when the output is closed.
    async fn follow(&self, first: Report, management: &Management, settings: &Settings, ui: &Ui) -> Result<Outcome> {
        let namespace = self.scope.namespace(management);
        let redraws = self.output.is_none() && io::stdout().is_terminal();
        let (mut latest, mut shown, mut pause) = (Some(first), None, SHORTEST_PAUSE);
        let mut is_failing = false;
        loop {
            let is_new = |report: &Report| match (&shown, self.output) {
                (None, _) => true,
                (Some(shown), Some(_)) => shown != report,
                (Some(shown), None) => self.lines(shown) != self.lines(report),
            };
            if let Some(report) = latest.take().filter(is_new) {
                ui.data(match self.output {
                    None if redraws => CLEAR_SCREEN,
                    None if shown.is_some() => "\n",
                    Some(Format::Yaml) => "---\n",
                    _ => "",
                })?;
                self.show(&report, namespace, ui)?;
                shown = Some(report);
            }
            tokio::time::sleep(pause).await;
            let started = Instant::now();
            // A provider, or capx itself, may have been installed since.
            if management.api.refresh_catalog().await.is_ok() {
                latest = gather(management, namespace, self.name.as_deref(), &self.selection, settings).await.ok();
            }
            if latest.is_some() {
                pause = SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_READING);
            } else if !is_failing {
                ui.warning("cannot read the management cluster, so this is out of date; trying again");
                shown = None;
            }
            is_failing = latest.is_none();
        }
    }
}
