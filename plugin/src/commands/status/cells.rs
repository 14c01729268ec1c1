//! The short forms that the table and the tree share.

use std::collections::BTreeSet;

use capx_planner::model::machine_group::Role;
use capx_planner::model::version;
use capx_planner::observe::bastion::{Bastion, Phase};
use capx_planner::observe::progress::{Machine, Progress};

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

/// A revision with its commit id or digest cut as Git cuts it.
pub fn commit(revision: &str) -> &str {
    let id = revision.rsplit([':', '@', '/']).next().unwrap_or(revision);
    id.get(..7).filter(|_| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).unwrap_or(revision)
}

pub fn is_finished(machine: &Machine) -> bool {
    machine.up_to_date && machine.ready && !machine.deleting
}

/// How many machines are up to date and ready, and how many should be. A finished pool need have no Machines.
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
        (Some(revision), Some(summary)) => format!("  at {} ({summary})", commit(revision)),
        (Some(revision), None) => format!("  at {}", commit(revision)),
        (None, _) => "  never synced".to_owned(),
    };
    let error = record.error.as_ref().map(|error| {
        let attempted = record.attempted_revision.as_deref().map(commit);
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
