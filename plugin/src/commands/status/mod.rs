//! `status`: what is rolling, what waits and why, and what has drifted.

mod advice;
mod assess;
mod cells;
mod extent;
mod fleet_reader;
mod gather;
mod group;
mod headline;
mod live;
mod report;
mod screen;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod wait;

use capx_controller::delivery::{Fate, Verdict};
use capx_planner::model::policy;
use clap::{Args, ValueEnum};
use jiff::SignedDuration;
use tokio::time::Instant;

use crate::error::{Error, Outcome, Result};
use crate::input::Selection;
use crate::live::connection::Management;
use crate::live::revision;
use crate::live::scope::{self, Scope};
use crate::live::text::Text;
use crate::output::Format;
use crate::settings::SettingsArgs;
use crate::ui::{Tone, Ui};
use gather::gather_for_table;
pub use gather::{Query, gather};
use live::Live;
pub use report::Entry;
use report::Report;
use screen::Screen;
use wait::Inquiry;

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
    /// Wait until all is Ready; exit 1 as soon as something is Stalled or Refused
    #[arg(long)]
    wait: bool,
    /// With --wait, wait for this commit to arrive and be rolled out
    #[arg(long, value_name = "SHA", value_parser = revision::commit_id, requires = "wait")]
    revision: Option<String>,
    /// With --wait, exit 1 after this long, such as 45m [default: no limit]
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "wait")]
    timeout: Option<SignedDuration>,
    /// Print it as data, or with every machine and Cluster API's own words
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Output>,
    #[command(flatten)]
    settings: SettingsArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Output {
    Json,
    Yaml,
    Wide,
}

pub fn duration(text: &str) -> Result<SignedDuration, &'static str> {
    policy::duration(text).map_err(|_| "write a length of time with its unit, such as 90s, 45m, 12h or 7d")
}

impl Status {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let (settings, namespace) = (&self.settings.load()?, self.scope.namespace(&management));
        let (name, selection) = (self.name.as_deref(), &self.selection);
        let query = Query { management: &management, namespace, name, selection, settings };
        let format = match self.output {
            Some(Output::Json) => Some(Format::Json),
            Some(Output::Yaml) => Some(Format::Yaml),
            Some(Output::Wide) | None => None,
        };
        let screen = Screen::new(query, ui, format, self.output == Some(Output::Wide));
        if self.watch || self.wait {
            return self.follow(query, screen, ui).await;
        }
        // A summary has only what the plain table shows, and only by the controller's own settings.
        let is_plain_table = name.is_none() && self.output.is_none() && !self.settings.are_given();
        let report = found(query, if is_plain_table { gather_for_table(query).await } else { gather(query).await }?)?;
        screen.print(&report)?;
        Ok(Outcome::attention_if(!report.is_ready()))
    }

    /// Without --wait, it ends only by a signal, or when the output is closed.
    async fn follow(&self, query: Query<'_>, mut screen: Screen<'_>, ui: &Ui) -> Result<Outcome> {
        let (mut live, began) = (Live::new(query), Instant::now());
        let mut inquiry = self.revision.as_deref().map(|id| Inquiry::new(query, id));
        if inquiry.is_some() && query.management.rollouts().is_none() {
            return Err(
                Error::new("capx's CRDs are not installed here, so no commit is known").hint("leave out --revision")
            );
        }
        // The commit may be the one that adds the cluster.
        let mut report = if inquiry.is_some() { live.first().await? } else { found(query, live.first().await?)? };
        let (mut news, mut told) = (Some(report.clone()), None::<Verdict>);
        loop {
            match news.take() {
                _ if live.is_failing() => screen.hold(),
                news if self.watch => screen.update(news)?,
                _ => {}
            }
            if self.wait {
                let verdict = match &mut inquiry {
                    None if !live.is_failing() => Some(wait::of_report(&report)),
                    None => None,
                    Some(inquiry) if told.is_none() => Some(inquiry.verdict(&report).await?),
                    // An outage does not end a wait that has begun.
                    Some(inquiry) => inquiry.verdict(&report).await.ok(),
                };
                let is_late = self.timeout.is_some_and(|timeout| began.elapsed() >= timeout.unsigned_abs());
                if is_late || verdict.as_ref().is_some_and(|it| it.fate != Fate::Pending) {
                    return self.end(query, screen, verdict.or(told), ui).await;
                }
                if let Some(verdict) = verdict.filter(|it| Some(it) != told.as_ref()) {
                    if !self.watch {
                        ui.note(Text::new(Tone::Quiet, &verdict.summary).into());
                    }
                    told = Some(verdict);
                }
            }
            news = live.next(ui).await;
            news.iter().for_each(|news| report.clone_from(news));
        }
    }

    async fn end(
        &self,
        query: Query<'_>,
        mut screen: Screen<'_>,
        verdict: Option<Verdict>,
        ui: &Ui,
    ) -> Result<Outcome> {
        let Verdict { fate, summary, .. } = verdict.unwrap_or(Verdict::new(Fate::Pending, "nothing is known"));
        let report = match gather(query).await {
            Err(_) if fate != Fate::Success => None,
            read => Some(read?),
        };
        // A pipeline must not pass for having looked in the wrong place.
        if fate == Fate::Success && report.iter().flat_map(Report::entries).next().is_none() {
            return Err(scope::no_such_cluster(query.name.unwrap_or("to wait for"), query.namespace));
        }
        if let Some(report) = report {
            if self.watch { screen.update(Some(report))? } else { screen.print(&report)? }
        }
        match fate {
            Fate::Success => ui.note(Text::new(Tone::Good, summary).into()),
            Fate::Failure => ui.error(summary),
            Fate::Pending => ui.error(format!("--timeout has passed: {summary}")),
        }
        Ok(Outcome::attention_if(fate != Fate::Success))
    }
}

/// A source's error may be why a cluster is not there.
fn found(query: Query<'_>, report: Report) -> Result<Report> {
    match query.name.filter(|_| report.entries().next().is_none() && report.is_ready()) {
        Some(name) => Err(scope::no_such_cluster(name, query.namespace)),
        None => Ok(report),
    }
}
