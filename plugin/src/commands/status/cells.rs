//! The short forms that the table and the tree share.

use std::collections::BTreeSet;

use capx_controller::history::short;
use capx_planner::model::machine_group::Role;
use capx_planner::model::text::{ONLY_DELETING, UPSTREAM_SAYS, with_elapsed};
use capx_planner::model::version;
use capx_planner::observe::bastion::{Bastion, Phase};
use capx_planner::observe::progress::{Machine, Progress};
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

pub fn is_finished(machine: &Machine) -> bool {
    machine.up_to_date && machine.ready && !machine.deleting
}

/// `1/3`: how many machines are up to date and ready, of those that should be.
pub fn fraction<'a>(groups: impl Iterator<Item = &'a Progress> + Clone) -> String {
    let (finished, wanted) = groups.clone().map(count).fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
    // Some providers keep their machines to themselves.
    let is_hidden = |it: &Progress| it.role == Role::MachinePool && it.machines.is_empty() && !it.is_done();
    if groups.into_iter().any(is_hidden) { format!("?/{wanted}") } else { format!("{finished}/{wanted}") }
}

/// The two sides of a [`fraction`]. A finished pool need have no Machines.
pub fn count(progress: &Progress) -> (usize, usize) {
    let wanted = progress.replicas.map_or(progress.machines.len(), |replicas| replicas as usize);
    let finished = progress.machines.iter().filter(|machine| is_finished(machine)).count();
    (if progress.is_done() { wanted } else { finished.min(wanted) }, wanted)
}

/// The version, after those that machines still run.
pub fn versions(progress: &Progress) -> Option<String> {
    let wanted = progress.version.as_deref()?;
    let outdated = progress.machines.iter().filter(|it| !it.up_to_date || progress.role != Role::MachinePool);
    let running = outdated.filter_map(|machine| machine.version.as_deref());
    let old = Vec::from_iter(running.filter(|it| !version::same(it, wanted)).collect::<BTreeSet<_>>());
    Some(if old.is_empty() { wanted.to_owned() } else { format!("{} → {wanted}", old.join(", ")) })
}

pub fn bastion_phase(bastion: &Bastion) -> Text {
    match bastion.phase {
        Phase::Running if bastion.differs.is_empty() => Text::plain("Running"),
        Phase::Running => Text::new(Tone::Warning, "Outdated"),
        Phase::Unreported => Text::plain("Enabled"),
        Phase::Off => Text::new(Tone::Warning, "Off"),
        Phase::Starting => Text::new(Tone::Warning, "Starting"),
        Phase::Stopping => Text::new(Tone::Warning, "Stopping"),
    }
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
