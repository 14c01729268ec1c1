//! The short forms that the table and the tree share.

use capx_controller::history::short;
use capx_controller::summary::BastionState;
use capx_planner::model::text::{ONLY_DELETING, UPSTREAM_SAYS, with_elapsed};
use jiff::Timestamp;

use super::report::{Source, Standing};
use crate::live::describe;
use crate::live::text::{Node, Text};
use crate::ui::Tone;

const MOST_PROBLEMS: usize = 20;

pub const PREDICTED: &str = "no controller has seen this ClusterRollout yet";

pub fn standing(state: Standing) -> Text {
    let tone = match state {
        Standing::Orphaned => Tone::Warning,
        Standing::Is(state) => describe::tone(state),
    };
    Text::new(tone, state)
}

/// How a report is to be shown.
#[derive(Clone, Copy)]
pub struct View {
    pub now: Timestamp,
    pub width: Option<usize>,
    /// With every machine, and all of upstream's own words.
    pub is_wide: bool,
}

impl View {
    /// A message as it reads now. Upstream's words stay only on request, or where they are why something is stuck.
    pub fn wording(self, message: &str, is_stuck: bool) -> String {
        let own = message.split_once(UPSTREAM_SAYS).filter(|_| !self.is_wide && !is_stuck).map_or(message, |it| it.0);
        with_elapsed(own.split_once(ONLY_DELETING).map_or(own, |it| it.0), self.now)
    }
}

pub fn bastion(state: BastionState) -> Text {
    let is_well = matches!(state, BastionState::Running | BastionState::Enabled);
    Text::new(if is_well { Tone::Plain } else { Tone::Warning }, state)
}

pub fn source(Source { record, .. }: &Source) -> Node {
    let synced = match (&record.revision, &record.summary) {
        (Some(revision), Some(summary)) => format!("  at {} ({summary})", short(revision)),
        (Some(revision), None) => format!("  at {}", short(revision)),
        (None, _) => "  never synced".to_owned(),
    };
    let error = record.error.as_ref().map(|error| {
        let attempted = record.attempted_revision.as_deref().map(short);
        let label = attempted.map_or("error: ".to_owned(), |commit| format!("error: nothing of {commit} is applied: "));
        passage(Text::new(Tone::Bad, label), error)
    });
    let problems = record.problems.iter().take(MOST_PROBLEMS);
    Node::from(Text::new(Tone::Heading, format!("Source {}", record.source)).then(Tone::Plain, synced))
        .with(error)
        .with(problems.map(|problem| passage(Text::new(Tone::Warning, "problem: "), problem)))
        .with(describe::more(record.problems.len(), MOST_PROBLEMS, "problems"))
}

/// A message of several lines, the later ones under the first.
fn passage(label: Text, message: &str) -> Node {
    let mut lines = message.lines();
    Node::from(label.then(Tone::Plain, lines.next().unwrap_or_default())).with(lines.map(Text::plain))
}
