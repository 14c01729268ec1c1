//! How the planner's states, steps and remarks read, alike in every live command.

use capx_controller::history::{Attribution, Commit, short};
use capx_controller::rollout_status::{Recent, RolloutStatus};
use capx_manifest::Key;
use capx_planner::model::notice::{Notice, Refusal};
use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepKind, StepStatus};
use capx_planner::model::text::with_elapsed;
use capx_planner::model::value::diff::FieldChange;
use capx_planner::model::{capi, rollout};
use jiff::Timestamp;

use super::text::{Node, Text};
use crate::ui::Tone;

const MOST_CHANGES: usize = 10;

pub fn tone(state: State) -> Tone {
    match state {
        State::Ready => Tone::Good,
        _ if state.is_stalled() => Tone::Bad,
        _ => Tone::Warning,
    }
}

/// The Cluster or ClusterClass that a ClusterRollout holds.
pub fn subject(rollout: &Key) -> Key {
    match rollout.name.strip_suffix(rollout::CLASS_SUFFIX) {
        Some(name) => Key::new(capi::CORE, capi::CLASS, &rollout.namespace, name),
        None => capi::cluster_key(&rollout.namespace, &rollout.name),
    }
}

pub fn commit(label: &str, commit: &Commit) -> Text {
    Text::new(Tone::Heading, format!("{label} {}", short(&commit.id)))
        .then(Tone::Plain, format!(" \"{}\"", commit.subject))
        .then(Tone::Quiet, format!(" by {}", commit.author))
}

/// Each commit of a change, or else the revision that it came with.
pub fn attribution(Attribution { revision, commits, .. }: &Attribution) -> Vec<Text> {
    let only = revision.iter().filter(|_| commits.is_empty()).map(|revision| {
        Text::new(Tone::Heading, format!("Source revision {}", short(revision)))
            .then(Tone::Quiet, ": the change came with this commit or an earlier one")
    });
    let shown = commits.iter().take(MOST_CHANGES).map(|it| commit("Commit", it));
    shown.chain(more(commits.len(), MOST_CHANGES, "commits")).chain(only).collect()
}

/// The newest commit of a change, for a table.
pub fn attribution_cell(change: &Attribution) -> Option<Text> {
    let id = Text::plain(short(change.ids().next()?));
    Some(match change.commits.len() {
        0 => id.then(Tone::Quiet, "(source)"),
        1 => id,
        count => id.then(Tone::Quiet, format!("+{}", count - 1)),
    })
}

pub fn changes(changes: &[FieldChange]) -> Vec<Text> {
    let change = |change: &FieldChange| {
        let [old, new] = [&change.old, &change.new].map(|side| side.as_deref().unwrap_or("(none)"));
        let object = change.object.as_ref().map(|object| format!("{object} ")).unwrap_or_default();
        let field = Text::new(Tone::Quiet, object).then(Tone::Plain, format!("{}: {old} → ", change.path));
        field.then(Tone::Heading, new)
    };
    let mut lines: Vec<Text> = changes.iter().take(MOST_CHANGES).map(change).collect();
    lines.extend(more(changes.len(), MOST_CHANGES, "fields"));
    lines
}

/// The line that stands for what a list leaves out.
pub fn more(total: usize, shown: usize, noun: &str) -> Option<Text> {
    (total > shown).then(|| Text::new(Tone::Quiet, format!("and {} more {noun}", total - shown)))
}

pub fn step_tone(status: &StepStatus) -> Tone {
    match status {
        StepStatus::Stalled { .. } => Tone::Bad,
        StepStatus::Waiting { .. } => Tone::Warning,
        StepStatus::Ready | StepStatus::Running { .. } => Tone::Plain,
    }
}

pub fn step_status(status: &StepStatus) -> Text {
    Text::new(step_tone(status), with_elapsed(&status.to_string(), Timestamp::now()))
}

pub fn step(step: &Step) -> Node {
    let action = Text::new(if step.kind.is_disruptive() { Tone::Heading } else { Tone::Plain }, step);
    let text = match step.status {
        StepStatus::Ready if step.kind != StepKind::Settle => action,
        _ => action.then(Tone::Plain, ": ").append(step_status(&step.status)),
    };
    let zones = step.placement.as_ref().map(|spread| Text::plain(format!("zones afterwards: {spread}")));
    Node::from(text).with(changes(&step.changes)).with(zones)
}

fn remark(label: Text, object: &Key, message: &str, fix: &str) -> Node {
    let text = label.then(Tone::Plain, format!("{} {}: {message}", object.kind, object.name));
    Node::from(text).with((!fix.is_empty()).then(|| Text::new(Tone::Quiet, fix)))
}

pub fn refusal(refusal: &Refusal) -> Node {
    remark(Text::new(Tone::Bad, "refused: "), &refusal.object, &refusal.message, &refusal.fix)
}

pub fn notice(notice: &Notice) -> Node {
    remark(Text::new(Tone::Warning, "warning: "), &notice.object, &notice.message, &notice.fix)
}

pub fn recent(Recent { at, notice, .. }: &Recent) -> Node {
    remark(Text::new(Tone::Warning, format!("at {at}: ")), &notice.object, &notice.message, &notice.fix)
}

/// Whether `message` only repeats one of the steps or remarks that are shown with it.
pub fn is_repeated(message: &str, steps: &[Step], refusals: &[Refusal], notices: &[Notice]) -> bool {
    refusals.iter().any(|refusal| refusal.to_string() == message)
        || notices.iter().any(|notice| notice.to_string() == message)
        || steps.iter().any(|step| message.strip_suffix(&step.status.to_string()).is_some_and(|it| it.ends_with(": ")))
}

/// A rollout's state, with all that is left to do and to know.
pub fn rollout(key: &Key, status: &RolloutStatus) -> Node {
    let title = Text::new(Tone::Heading, subject(key)).then(Tone::Plain, "  ").then(tone(status.state), status.state);
    let is_news =
        status.state != State::Ready && !is_repeated(&status.message, &status.steps, &status.refusals, &status.notices);
    Node::from(title)
        .with(is_news.then(|| Text::plain(&status.message)))
        .with(status.refusals.iter().map(refusal))
        .with(status.steps.iter().map(step))
        .with(status.notices.iter().map(notice))
        .with(status.recent.iter().map(recent))
}
