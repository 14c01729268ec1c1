//! One cluster: each control plane, pool and bastion, with what it does, why, and what it waits for.

use capx_controller::summary::BastionState;
use capx_manifest::Key;
use capx_planner::model::capi;
use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepKind, StepStatus};
use capx_planner::observe::bastion::Bastion;

use super::cells::{self, View};
use super::report::{Entry, ManagedBy, Report, Standing};
use super::{advice, group, headline};
use crate::live::describe;
use crate::live::text::{Node, Text};
use crate::ui::Tone;

pub fn render(report: &Report, view: View) -> Vec<Text> {
    let clusters = report.clusters.iter().map(|entry| tree(capi::CLUSTER, entry, report, view));
    let classes = report.classes.iter().map(|entry| tree(capi::CLASS, entry, report, view));
    let trees = clusters.chain(classes).chain(report.sources.iter().map(cells::source));
    let parts = trees.map(|tree| tree.lines_within(view.width)).chain([advice::render(report, view, false)]);
    Vec::from_iter(parts.filter(|lines| !lines.is_empty())).join(&Text::default())
}

fn tree(kind: &str, entry: &Entry, report: &Report, view: View) -> Node {
    let key = Key::new(capi::CORE, kind, &entry.namespace, &entry.name);
    let title = Text::new(Tone::Heading, key).then(Tone::Plain, "  ").append(headline::of_entry(entry, report, view));
    let is_shown_elsewhere = matches!(entry.state, Standing::Orphaned | Standing::Is(State::Ready))
        || describe::is_repeated(&entry.message, &entry.steps, &entry.refusals, &entry.notices)
        || entry.groups().filter_map(|it| it.progress.pending.as_ref()).any(|it| entry.message.contains(it));
    let unseen = format!("{}, so its steps are predicted, without the server's defaults", cells::PREDICTED);

    let is_placed = |step: &&Step| match is_about_bastion(step) {
        true => entry.bastion.is_some(),
        false => entry.groups().any(|group| group.progress.object == step.object),
    };
    Node::from(title)
        .with((!is_shown_elsewhere).then(|| Text::plain(view.wording(&entry.message, entry.needs_action()))))
        .with(entry.predicted.then(|| Text::new(Tone::Warning, unseen)))
        .with(origin(entry))
        .with(entry.refusals.iter().map(describe::refusal))
        .with(entry.class.as_ref().map(|class| Text::new(Tone::Heading, format!("ClusterClass {class}"))))
        .with(entry.groups().map(|it| group::render(it, entry, view)))
        .with(entry.bastion.as_ref().map(|it| bastion(it, entry, view)))
        .with(entry.steps.iter().filter(|it| !is_placed(it)).map(|it| step(it, view)))
        .with(entry.notices.iter().map(describe::notice))
        .with(entry.recent.iter().map(describe::recent))
}

fn origin(entry: &Entry) -> Vec<Node> {
    let later = entry.later_commits.iter().map(|commit| describe::commit("Later commit", commit));
    let commits = Vec::from_iter(describe::attribution(&entry.change.attribution).into_iter().chain(later));
    let text = match (entry.managed_by, &entry.source) {
        _ if !commits.is_empty() && entry.change.is_over && !entry.is_ready() => {
            return vec![Node::from(Text::new(Tone::Quiet, "its last change had finished before this")).with(commits)];
        }
        _ if !commits.is_empty() => return commits.into_iter().map(Node::from).collect(),
        (ManagedBy::None, None) => "unmanaged: capx has no manifests to compare it with".to_owned(),
        (ManagedBy::None, Some(source)) => format!("its source was {source}"),
        (ManagedBy::Apply, _) => "managed by `kubectl capx apply`; `plan` compares it with your files".to_owned(),
        (ManagedBy::Rollout, _) => "managed through its ClusterRollout".to_owned(),
    };
    vec![Text::new(Tone::Quiet, text).into()]
}

pub fn is_about_bastion(step: &Step) -> bool {
    matches!(step.kind, StepKind::CreateBastion | StepKind::RecreateBastion | StepKind::RemoveBastion)
}

fn step(step: &Step, view: View) -> Node {
    let action = Text::new(if step.kind.is_disruptive() { Tone::Heading } else { Tone::Plain }, step);
    Node { text: step_line(action, step, view), ..describe::step(step) }
}

pub fn step_line(action: Text, Step { status, .. }: &Step, view: View) -> Text {
    let words = view.wording(&status.to_string(), matches!(status, StepStatus::Stalled { .. }));
    action.then(Tone::Plain, ": ").then(describe::step_tone(status), words)
}

fn bastion(bastion: &Bastion, entry: &Entry, view: View) -> Node {
    let facts: String =
        [&bastion.instance, &bastion.address].into_iter().flatten().map(|it| format!("  {it}")).collect();
    let title = Text::new(Tone::Heading, "Bastion  ")
        .append(cells::bastion(BastionState::of(bastion)))
        .then(Tone::Plain, facts);
    let steps: Vec<Node> = entry.steps.iter().filter(|it| is_about_bastion(it)).map(|it| step(it, view)).collect();
    let message = bastion.message.as_ref().filter(|_| steps.is_empty());
    Node::from(title).with(message.map(Text::plain)).with(steps)
}
