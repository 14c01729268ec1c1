//! One cluster: each control plane, pool and bastion, with what it does, why, and what it waits for.

use capx_manifest::Key;
use capx_planner::model::machine_group::Role;
use capx_planner::model::step::{Step, StepKind, StepStatus};
use capx_planner::model::{capi, keys};
use capx_planner::observe::bastion::Bastion;
use capx_planner::observe::progress::Machine;
use capx_planner::output::GroupStatus;

use super::cells;
use super::report::{Entry, ManagedBy, Report, Source};
use crate::live::describe;
use crate::live::text::{Node, Text};
use crate::ui::Tone;

const BAR: usize = 10;
const MOST_MACHINES: usize = 8;

pub fn render(report: &Report) -> Vec<Text> {
    let clusters = report.clusters.iter().map(|entry| tree(capi::CLUSTER, entry, &report.sources));
    let classes = report.classes.iter().map(|entry| tree(capi::CLASS, entry, &report.sources));
    let trees = clusters.chain(classes).chain(report.sources.iter().map(cells::source));
    trees.map(Node::lines).collect::<Vec<_>>().join(&Text::default())
}

fn tree(kind: &str, entry: &Entry, sources: &[Source]) -> Node {
    let key = Key::new(capi::CORE, kind, &entry.namespace, &entry.name);
    let title = Text::new(Tone::Heading, key).then(Tone::Plain, "  ").append(cells::standing(entry.state));
    let is_shown_below = describe::is_repeated(&entry.message, &entry.steps, &entry.refusals, &entry.notices)
        || entry.groups().filter_map(|it| it.progress.pending.as_ref()).any(|it| entry.message.ends_with(it));
    let unseen = format!("{}, so its steps are predicted, without the server's defaults", cells::PREDICTED);

    let is_placed = |step: &&Step| match is_about_bastion(step) {
        true => entry.bastion.is_some(),
        false => entry.groups().any(|group| group.progress.object == step.object),
    };
    Node::from(title)
        .with((!is_shown_below).then(|| Text::plain(&entry.message)))
        .with(entry.predicted.then(|| Text::new(Tone::Warning, unseen)))
        .with(origin(entry, sources))
        .with(entry.refusals.iter().map(describe::refusal))
        .with(entry.class.as_ref().map(|class| Text::new(Tone::Heading, format!("ClusterClass {class}"))))
        .with(entry.groups().map(|it| group(it, entry)))
        .with(entry.bastion.as_ref().map(|it| bastion(it, entry)))
        .with(entry.steps.iter().filter(|step| !is_placed(step)).map(describe::step))
        .with(entry.notices.iter().map(describe::notice))
        .with(entry.recent.iter().map(describe::recent))
}

fn origin(entry: &Entry, sources: &[Source]) -> Option<Text> {
    let Some(revision) = &entry.revision else {
        let text = match (entry.managed_by, &entry.source) {
            (ManagedBy::None, None) => "unmanaged: capx has no manifests to compare it with".to_owned(),
            (ManagedBy::None, Some(_)) => return None,
            (ManagedBy::Apply, _) => "managed by `kubectl capx apply`; `plan` compares it with your files".to_owned(),
            (ManagedBy::Rollout, _) => "managed through its ClusterRollout".to_owned(),
        };
        return Some(Text::new(Tone::Quiet, text));
    };
    let synced = sources.iter().find(|source| source.record.revision.as_ref() == Some(revision));
    let summary = synced.and_then(|source| source.record.summary.as_ref()).map(|summary| format!(" ({summary})"));
    let commit = Text::new(Tone::Heading, format!("Commit {}", cells::commit(revision)));
    Some(commit.then(Tone::Plain, summary.unwrap_or_default()))
}

fn is_about_bastion(step: &Step) -> bool {
    matches!(step.kind, StepKind::CreateBastion | StepKind::RecreateBastion | StepKind::RemoveBastion)
}

fn group(group: &GroupStatus, entry: &Entry) -> Node {
    let progress = &group.progress;
    let (finished, wanted) = cells::count(progress);
    let tone = match group.stalled {
        true => Tone::Bad,
        false if progress.is_done() => Tone::Good,
        false => Tone::Warning,
    };
    let filled = (finished * BAR).checked_div(wanted).unwrap_or(BAR);
    let title = Text::new(Tone::Heading, format!("{} {}  ", progress.object.kind, progress.object.name))
        .then(tone, "█".repeat(filled))
        .then(Tone::Quiet, "░".repeat(BAR - filled))
        .then(tone, format!(" {finished}/{wanted}"))
        .then(Tone::Plain, cells::versions(progress).map(|versions| format!("  {versions}")).unwrap_or_default())
        .then(Tone::Quiet, if progress.autoscaled { "  autoscaled" } else { "" })
        .then(Tone::Warning, if entry.is_halted(&progress.object) { "  halted" } else { "" });

    let steps = entry.steps.iter().filter(|step| step.object == progress.object && !is_about_bastion(step));
    // A step under way reports this same work, but as of the controller's last look.
    let is_stale = |step: &Step| matches!(step.status, StepStatus::Running { .. }) && step.kind != StepKind::Delete;
    let stall = steps.clone().find(|step| matches!(step.status, StepStatus::Stalled { .. }));
    let work = progress.pending.as_ref().map(|pending| {
        let doing = match progress.rolling {
            _ if entry.paused => "stopped by the pause: ",
            true if entry.is_halted(&progress.object) => "its rollout is halted: ",
            true => "replacing machines: ",
            false => "",
        };
        let status = stall.map_or_else(
            || Text::new(if group.stalled { Tone::Bad } else { Tone::Plain }, pending),
            |step| describe::step_status(&step.status),
        );
        Node::from(Text::plain(doing).append(status)).with(describe::changes(&group.causes))
    });
    let coming = steps.filter(|step| work.is_none() || !(is_stale(step) || Some(*step) == stall));
    let coming: Vec<Node> = coming.map(|step| own_step(step, progress.role, entry)).collect();
    let spread = entry.spread.as_ref().filter(|_| progress.role == Role::ControlPlane);
    Node::from(title)
        .with(work)
        .with(machines(&progress.machines))
        .with(coming)
        .with(spread.map(|spread| Text::plain(format!("zones: {spread}"))))
}

/// A step under its own control plane or pool.
fn own_step(step: &Step, role: Role, entry: &Entry) -> Node {
    let object = format!(" of {} {}", step.object.kind, step.object.name);
    let action = Text::plain(format!("{}: ", step.to_string().replace(&object, "")));
    // The topology controller orders the pools of a class.
    let can_hurry = role != Role::ControlPlane
        && entry.class.is_none()
        && matches!(&step.status, StepStatus::Waiting { wait } if wait.yields_to_urgent());
    let hurry = format!("to skip the queue, commit {}: \"true\" in this pool's metadata.annotations", keys::URGENT);
    Node { text: action.append(describe::step_status(&step.status)), ..describe::step(step) }
        .with(can_hurry.then(|| Text::new(Tone::Quiet, hurry)))
}

/// The machines that are not finished, those on the move first.
fn machines(machines: &[Machine]) -> Vec<Text> {
    let mut unfinished: Vec<&Machine> = machines.iter().filter(|machine| !cells::is_finished(machine)).collect();
    unfinished.sort_by_key(|machine| machine.ready && !machine.deleting);
    let line = |machine: &&Machine| {
        let state = match (machine.deleting, machine.joined, machine.ready) {
            (true, ..) => "deleting",
            (_, false, _) => "no Node yet",
            (_, _, false) => "not ready",
            _ => "running",
        };
        let age = if machine.up_to_date { "up to date" } else { "outdated" };
        let facts = [Some(age), Some(state), machine.version.as_deref(), machine.failure_domain.as_deref()];
        let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        Text::plain(format!("Machine {}  ", machine.name)).then(Tone::Quiet, facts)
    };
    let shown = unfinished.iter().take(MOST_MACHINES).map(line);
    shown.chain(describe::more(unfinished.len(), MOST_MACHINES, "machines")).collect()
}

fn bastion(bastion: &Bastion, entry: &Entry) -> Node {
    let facts: String =
        [&bastion.instance, &bastion.address].into_iter().flatten().map(|it| format!("  {it}")).collect();
    let title = Text::new(Tone::Heading, "Bastion  ").append(cells::bastion_phase(bastion)).then(Tone::Plain, facts);
    let steps: Vec<Node> = entry.steps.iter().filter(|step| is_about_bastion(step)).map(describe::step).collect();
    let message = bastion.message.as_ref().filter(|_| steps.is_empty());
    Node::from(title).with(message.map(Text::plain)).with(steps)
}
