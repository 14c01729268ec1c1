//! `history`: the rollouts that the controller has kept in each ClusterRollout's status.

use capx_controller::delivery::Brief;
use capx_controller::history::{Consent, Outcome as Ending, Record};
use capx_planner::model::rollout::CLASS_SUFFIX;
use capx_planner::model::text::elapsed;
use clap::Args;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::json;

use super::status::duration;
use crate::error::{Error, Outcome, Result};
use crate::live::connection::Management;
use crate::live::describe;
use crate::live::scope::{self, Scope};
use crate::live::text::{self, Node, Text};
use crate::output::Format;
use crate::ui::{Tone, Ui};

const COLUMNS: [&str; 10] =
    ["NAMESPACE", "CLUSTER", "STARTED", "TOOK", "OUTCOME", "REPLACED", "REMOVED", "BASTIONS", "COMMIT", "SUBJECT"];

#[derive(Debug, Args)]
pub struct History {
    /// The Cluster whose rollouts to show in full, or NAME.class for a ClusterClass
    #[arg(value_name = "CLUSTER")]
    name: Option<String>,
    #[command(flatten)]
    scope: Scope,
    /// Only those that were under way in this last stretch of time, such as 12h or 7d
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    since: Option<SignedDuration>,
    /// Print it as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Serialize)]
struct Rollout<'a> {
    namespace: &'a str,
    name: &'a str,
    #[serde(flatten)]
    record: &'a Record,
}

impl History {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let (namespace, now) = (self.scope.namespace(&management), Timestamp::now());
        if management.rollouts().is_none() {
            return Err(Error::new("capx's controller keeps the history, and it is not installed here")
                .hint("`kubectl capx install` prints its manifests; `kubectl capx apply` keeps no history"));
        }
        let mut stored = Brief::list(&management.api, namespace).await?;
        let is_wanted = |own: &str| self.name.as_ref().map_or(!own.ends_with(CLASS_SUFFIX), |name| name == own);
        stored.retain(|it| is_wanted(it.object.name()));
        if let Some(name) = self.name.as_ref().filter(|_| stored.is_empty()) {
            return Err(Error::new(format!("there is no ClusterRollout {name} {}", scope::place(namespace)))
                .hint("only the clusters that capx's controller manages have a history; choose a namespace with -n"));
        }
        let mut rollouts = Vec::from_iter(stored.iter().flat_map(|Brief { object, status, .. }| {
            let records = status.iter().flat_map(|status| status.history.records());
            records.map(|record| Rollout { namespace: object.namespace(), name: object.name(), record })
        }));
        let is_recent = |end: Timestamp| self.since.is_none_or(|since| now.duration_since(end) <= since);
        rollouts.retain(|it| it.record.end.is_none_or(is_recent));
        rollouts.sort_by_key(|it| std::cmp::Reverse((it.record.start, it.record.number)));
        match self.output {
            Some(format) => format.print(ui, &json!({"rollouts": rollouts}))?,
            None if rollouts.is_empty() => {
                let when = self.since.map(|since| format!(" in the last {since:#}")).unwrap_or_default();
                ui.note(Text::plain(format!("No rollout is on record {}{when}.", scope::place(namespace))).into());
            }
            None if self.name.is_some() => {
                let trees = Vec::from_iter(rollouts.iter().map(|it| tree(it, now).lines_within(ui.width())));
                text::print(ui, trees.join(&Text::default()))?;
            }
            None => text::print(ui, table(&rollouts, namespace.is_none(), now, ui.width()))?,
        }
        Ok(Outcome::Success)
    }
}

fn ending(record: &Record) -> Text {
    match record.outcome {
        Some(Ending::Finished) => Text::new(Tone::Good, Ending::Finished),
        Some(other) => Text::new(Tone::Warning, other),
        None => Text::plain("under way"),
    }
}

fn table(rollouts: &[Rollout<'_>], shows_namespace: bool, now: Timestamp, width: Option<usize>) -> Vec<Text> {
    let row = |Rollout { namespace, name, record }: &Rollout<'_>| {
        let subject = record.attribution.commits.first().map(|commit| &commit.subject);
        vec![
            Text::plain(namespace),
            Text::plain(name),
            Text::plain(record.start.strftime("%F %RZ")),
            Text::plain(elapsed(record.start, record.end.unwrap_or(now))),
            ending(record),
            Text::plain(record.machines_replaced),
            Text::plain(record.machines_removed),
            Text::plain(record.bastions_recreated),
            describe::attribution_cell(&record.attribution).unwrap_or(Text::new(Tone::Quiet, "-")),
            subject.or(record.causes.first()).map(Text::plain).unwrap_or_default(),
        ]
    };
    let titles = Vec::from(COLUMNS.map(|title| Text::new(Tone::Heading, title)));
    let rows = [titles].into_iter().chain(rollouts.iter().map(row));
    let lines = text::table(rows.map(|mut row| row.split_off(usize::from(!shows_namespace))).collect());
    lines.into_iter().map(|line| line.cut(width.unwrap_or(usize::MAX))).collect()
}

fn tree(Rollout { namespace, name, record }: &Rollout<'_>, now: Timestamp) -> Node {
    let end = record.end.map(|end| format!(" to {end}")).unwrap_or_default();
    let title = Text::new(Tone::Heading, format!("Rollout {} of {namespace}/{name}  ", record.number))
        .append(ending(record))
        .then(Tone::Plain, format!(": {}", record.tally()));
    let consents = |verb: &str, all: &[Consent]| {
        Vec::from_iter(all.iter().map(|it| Text::plain(format!("{verb} by {} at {}", it.by, it.at))))
    };
    Node::from(title)
        .with([Text::plain(format!(
            "from {}{end} ({})",
            record.start,
            elapsed(record.start, record.end.unwrap_or(now))
        ))])
        .with(describe::attribution(&record.attribution))
        .with(record.later_commits.iter().map(|commit| describe::commit("Later commit", commit)))
        .with(record.causes.iter().map(Text::plain))
        .with(consents("approved", &record.approved))
        .with(consents("resumed", &record.resumed))
}
