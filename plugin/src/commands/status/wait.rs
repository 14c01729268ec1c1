//! `status --wait`: whether it is over, and how it ended.

use std::time::Duration;

use capx_controller::delivery::{Fate, Survey, Verdict};
use capx_planner::model::text::list_names;
use tokio::time::Instant;

use super::gather::Query;
use super::report::{Entry, Report, Standing};
use crate::error::Result;

/// An engine's progress is not watched.
const ASK_AGAIN: Duration = Duration::from_secs(10);

/// Without a commit: by what the report shows.
pub fn of_report(report: &Report) -> Verdict {
    let is_stuck = |entry: &&Entry| match entry.state {
        Standing::Is(state) => state.is_stalled() && !entry.predicted,
        Standing::Orphaned => true,
    };
    let name = |entry: &Entry| format!("{}/{} is {}", entry.namespace, entry.name, entry.state);
    let stuck = Vec::from_iter(report.entries().filter(is_stuck).map(name));
    let open = Vec::from_iter(report.entries().filter(|it| !it.is_ready() || it.predicted).map(name));
    if report.sources.iter().any(|it| it.record.error.is_some() && it.record.attempted_revision.is_some()) {
        Verdict::new(Fate::Failure, "Refused: nothing of the newest commit is applied")
    } else if !stuck.is_empty() {
        Verdict::new(Fate::Failure, list_names(&stuck))
    } else if !open.is_empty() {
        Verdict::new(Fate::Pending, list_names(&open))
    } else if report.is_ready() {
        Verdict::new(Fate::Success, "All is Ready")
    } else {
        Verdict::new(Fate::Pending, "A source cannot be read")
    }
}

/// Asks after one commit. Watches of two kinds come in no order, so each answer is from lists of its own.
pub struct Inquiry<'a> {
    query: Query<'a>,
    id: &'a str,
    /// What the report said at the last answer.
    last: Option<(String, Instant, Verdict)>,
}

impl<'a> Inquiry<'a> {
    pub fn new(query: Query<'a>, id: &'a str) -> Self {
        Self { query, id, last: None }
    }

    pub async fn verdict(&mut self, report: &Report) -> Result<Verdict> {
        let states = Vec::from_iter(report.entries().map(|it| (it.state, it.predicted, &it.revision)));
        let gist = format!("{states:?}{:?}", report.sources);
        if let Some((.., verdict)) = self.last.as_ref().filter(|last| last.0 == gist && last.1.elapsed() < ASK_AGAIN) {
            return Ok(verdict.clone());
        }
        let Query { management, namespace, name, .. } = self.query;
        let mut survey = Survey::read(&management.api, namespace, management.sources().await).await?;
        survey.retain(|own_namespace, own| {
            namespace.is_none_or(|it| it == own_namespace)
                && name.is_none_or(|it| it == own)
                && !report.unselected.iter().any(|it| it.name == own && it.namespace == own_namespace)
        });
        Ok(self.last.insert((gist, Instant::now(), survey.verdict(self.id))).2.clone())
    }
}
