//! One control plane or pool in the tree: what it does, why, and each of its machines once.

use capx_controller::summary::{Tally, versions};
use capx_planner::model::keys;
use capx_planner::model::machine_group::Role;
use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepKind, StepStatus};
use capx_planner::model::text::elapsed;
use capx_planner::observe::progress::{Machine, Progress};
use capx_planner::output::GroupStatus;

use super::cells::View;
use super::report::Entry;
use super::tree::{is_about_bastion, step_line};
use crate::live::describe;
use crate::live::text::{Node, Text};
use crate::ui::Tone;

const BAR: usize = 10;
const MOST_MACHINES: usize = 10;

pub fn render(group: &GroupStatus, entry: &Entry, view: View) -> Node {
    let progress = &group.progress;
    let steps = entry.steps.iter().filter(|step| step.object == progress.object && !is_about_bastion(step));
    // The controller may allow more time than this command does.
    let is_stalled = steps.clone().any(|step| matches!(step.status, StepStatus::Stalled { .. }))
        || (group.stalled && entry.is(State::Stalled));
    let work = work(group, entry, is_stalled, view);
    // A step under way reports this same work, but as of the controller's last look.
    let coming = steps.filter(|step| work.is_none() || step.status.is_pending() || step.kind == StepKind::Delete);
    let coming: Vec<Node> = coming.map(|step| own_step(step, progress.role, entry, view)).collect();
    let spread = entry.spread.as_ref().filter(|_| progress.role == Role::ControlPlane);
    Node::from(title(progress, entry, is_stalled))
        .with(work)
        .with(machines(progress, entry, is_stalled, view))
        .with(coming)
        .with(spread.map(|spread| Text::plain(format!("zones: {spread}"))))
}

fn title(progress: &Progress, entry: &Entry, is_stalled: bool) -> Text {
    let tally = Tally::of(&[progress]);
    let tone = match is_stalled {
        true => Tone::Bad,
        false if progress.is_done() => Tone::Good,
        false => Tone::Warning,
    };
    let filled = (tally.finished.unwrap_or(0) * BAR).checked_div(tally.wanted).unwrap_or(BAR);
    Text::new(Tone::Heading, format!("{} {}  ", progress.object.kind, progress.object.name))
        .then(tone, "█".repeat(filled))
        .then(Tone::Quiet, "░".repeat(BAR - filled))
        .then(tone, format!(" {tally}"))
        .then(Tone::Plain, versions(progress).map(|versions| format!("  {versions}")).unwrap_or_default())
        .then(Tone::Quiet, if progress.autoscaled { "  autoscaled" } else { "" })
        .then(Tone::Warning, if entry.is_halted(&progress.object) { "  halted" } else { "" })
}

fn work(group: &GroupStatus, entry: &Entry, is_stalled: bool, view: View) -> Option<Node> {
    let progress = &group.progress;
    let pending = progress.pending.as_ref()?;
    let is_held = entry.paused || (progress.rolling && entry.is_halted(&progress.object));
    let doing = match progress.rolling {
        _ if entry.paused => Some("stopped by the pause"),
        true if is_held => Some("its rollout is halted"),
        true if progress.outdated() == 0 => Some("finishing its rollout"),
        true => Some("replacing machines"),
        false => None,
    };
    // That machine has a line of its own.
    let detail = Some(view.wording(pending, is_stalled)).filter(|_| !pending.starts_with("Machine "));
    let words = Vec::from_iter(doing.map(str::to_owned).into_iter().chain(detail));
    let words = if words.is_empty() { "waiting for its machines".to_owned() } else { words.join(": ") };
    let idle = progress.last_progress.filter(|_| !is_held).map(|last| elapsed(last, view.now));
    let timing = match idle {
        Some(idle) if is_stalled => Text::new(Tone::Bad, format!("; no progress for {idle}")),
        Some(idle) => Text::new(Tone::Quiet, format!("; last progress {idle} ago")),
        None => Text::default(),
    };
    Some(Node::from(Text::plain(words).append(timing)).with(describe::changes(&group.causes)))
}

/// A step under its own control plane or pool.
fn own_step(step: &Step, role: Role, entry: &Entry, view: View) -> Node {
    let action = step.to_string().replace(&format!(" of {} {}", step.object.kind, step.object.name), "");
    // The topology controller orders the pools of a class.
    let can_hurry = role != Role::ControlPlane
        && entry.class.is_none()
        && matches!(&step.status, StepStatus::Waiting { wait } if wait.yields_to_urgent());
    let hurry = format!("to skip the queue, commit {}: \"true\" in this pool's metadata.annotations", keys::URGENT);
    Node { text: step_line(Text::plain(action), step, view), ..describe::step(step) }
        .with(can_hurry.then(|| Text::new(Tone::Quiet, hurry)))
}

/// Those in trouble first, then the new ones, which are the suspects in an incident.
fn machines(progress: &Progress, entry: &Entry, is_stalled: bool, view: View) -> Vec<Node> {
    let is_new = |machine: &Machine| match entry.change.rolling_since {
        Some(since) => machine.up_to_date && machine.created >= Some(since),
        None => machine.up_to_date && progress.rolling,
    };
    let is_shown = view.is_wide || !progress.is_done() || progress.machines.iter().any(is_new);
    let mut machines = Vec::from_iter(progress.machines.iter().filter(|_| is_shown));
    machines.sort_by_key(|machine| (machine.ready && !machine.deleting, !is_new(machine)));
    let line = |machine: &&Machine| {
        let (tone, state) = match (machine.deleting, machine.joined, machine.ready) {
            (true, ..) => (Tone::Warning, "deleting"),
            (_, false, _) => (Tone::Warning, "no Node yet"),
            (_, _, false) => (Tone::Warning, "not ready"),
            _ => (Tone::Plain, "ready"),
        };
        let build = match machine.up_to_date {
            true if is_new(machine) => "new",
            true => "up to date",
            false => "outdated",
        };
        let age = machine.created.map(|created| format!("{} old", elapsed(created, view.now)));
        let facts = [&age, &machine.version, &machine.failure_domain].into_iter().flatten();
        let text = Text::plain(format!("Machine {}  {build}, ", machine.name))
            .then(tone, state)
            .then(Tone::Quiet, String::from_iter(facts.map(|fact| format!(", {fact}"))));
        let said = machine.message.as_ref().filter(|_| is_stalled || view.is_wide);
        Node::from(text).with(said.map(|said| Text::plain(format!("Cluster API says: {said}"))))
    };
    let most = if view.is_wide { usize::MAX } else { MOST_MACHINES };
    let more = describe::more(machines.len(), most, "machines; -o wide shows all").map(Node::from);
    machines.iter().take(most).map(line).chain(more).collect()
}
