//! The last lines: the command to run next.

use capx_controller::history::{Attribution, short};
use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepStatus};
use capx_planner::model::text::ONLY_DELETING;
use capx_planner::model::{capi, rollout};

use super::cells::View;
use super::report::{Entry, Report, Standing};
use crate::live::text::Text;
use crate::ui::Tone;

/// How many pieces of advice a fleet ends with.
const MOST: usize = 3;

struct Advice {
    purpose: String,
    /// Holds only ids and the names of objects, which need no quoting.
    command: String,
}

/// Commands stay whole, to be copied.
pub fn render(report: &Report, view: View, is_fleet: bool) -> Vec<Text> {
    let clusters = report.clusters.iter().map(|entry| (entry, entry.name.clone()));
    let classes = report.classes.iter().map(|entry| (entry, format!("{}{}", entry.name, rollout::CLASS_SUFFIX)));
    let mut entries = Vec::from_iter(clusters.chain(classes).filter(|(it, _)| !is_fleet || it.needs_action()));
    entries.sort_by_key(|(entry, _)| (super::headline::urgency(entry.state), entry.wave));
    let mut all: Vec<Advice> = of_sources(report).into_iter().collect();
    for advice in entries.iter().filter_map(|(entry, name)| of_entry(entry, name)) {
        if all.len() < MOST && all.iter().all(|it| it.command != advice.command) {
            all.push(advice);
        }
    }
    let lines = |Advice { purpose, command }| {
        let words = Text::new(Tone::Heading, "Next: ").then(Tone::Plain, format!("{purpose}:"));
        words.wrap(view.width).into_iter().chain([Text::new(Tone::Heading, format!("  {command}"))])
    };
    all.into_iter().flat_map(lines).collect()
}

fn of_sources(report: &Report) -> Option<Advice> {
    report.sources.iter().find(|it| it.record.error.is_some() && it.record.attempted_revision.is_some())?;
    let purpose = "find the source's error in a checkout, and commit a fix".into();
    Some(Advice { purpose, command: "kubectl capx check -f .".into() })
}

fn of_entry(entry: &Entry, name: &str) -> Option<Advice> {
    let target = format!("{name} -n {}", entry.namespace);
    let capx = |purpose: &str, command: String| {
        Some(Advice { purpose: purpose.replace("NAME", name), command: format!("kubectl capx {command}") })
    };
    let Standing::Is(state) = entry.state else {
        let purpose = "put NAME back in Git, delete its Cluster, or keep it without capx";
        return capx(purpose, format!("release {target} --finish"));
    };
    match state {
        // In a stalled cluster, the change that waits may be the way out.
        State::Stalled | State::Waiting | State::Progressing if entry.steps.iter().any(Step::needs_approval) => {
            capx("agree to the change of NAME", format!("approve {target}"))
        }
        State::Stalled => Some(unblock(entry).or_else(|| revert(entry, name)).unwrap_or_else(|| describe(entry))),
        State::Refused => revert(entry, name).or_else(|| capx("try a fix of NAME in a checkout", "plan -f .".into())),
        State::NeedsResume | State::Vanished => {
            capx("see what NAME would do, and run it without --dry-run to agree", format!("resume {target} --dry-run"))
        }
        State::Suspended => capx("to let NAME go on", format!("resume {target}")),
        State::Paused if entry.paused => {
            let command = format!("kubectl describe clusters.{} {target}", capi::CORE);
            Some(Advice { purpose: format!("see what has paused {name}"), command })
        }
        _ => None,
    }
}

fn describe(Entry { name, namespace, .. }: &Entry) -> Advice {
    Advice {
        purpose: format!("no revert helps {name}; find why it is stuck, and commit a fix"),
        command: format!("kubectl describe machines.{} -n {namespace} -l {}={name}", capi::CORE, capi::CLUSTER_NAME),
    }
}

/// A control plane that waits for one Machine takes no revert either.
fn unblock(entry: &Entry) -> Option<Advice> {
    let stalls = entry.steps.iter().filter_map(|step| match &step.status {
        StepStatus::Stalled { message } => Some(message),
        _ => None,
    });
    let (_, advice) = stalls.chain([&entry.message]).find_map(|message| message.split_once(ONLY_DELETING))?;
    let (command, risk) = advice.trim_start_matches('`').split_once("`. ")?;
    let purpose = format!("only deleting the Machine without a Node frees the control plane. {risk} To delete it");
    Some(Advice { purpose, command: command.to_owned() })
}

fn revert(entry: &Entry, name: &str) -> Option<Advice> {
    let change = &entry.change;
    if !change.is_revertible || (entry.is(State::Stalled) && is_past_return(entry)) {
        return None;
    }
    let Attribution { revision, commits, .. } = &change.attribution;
    let ids = Vec::from_iter(change.attribution.ids().map(short));
    ids.iter().all(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(revision.as_ref()?)?;
    if commits.is_empty() {
        let purpose = format!("find the commit that changed {name}, and revert it or commit a fix");
        return Some(Advice { purpose, command: format!("git log --stat {}", ids.join(" ")) });
    }
    let mainline = if commits.iter().any(|commit| commit.merge) { "-m 1 " } else { "" };
    let purpose = format!("commit a fix for {name}, or undo its change and push");
    Some(Advice { purpose, command: format!("git revert {mainline}{}", ids.join(" ")) })
}

/// Whether an upgrade has gone too far to be taken back: a topology's has begun, or a newer minor has joined.
fn is_past_return(entry: &Entry) -> bool {
    let mut steps = entry.steps.iter().filter(|step| !step.status.is_pending());
    let is_upgrading = steps.any(|step| step.changes.iter().any(|it| it.path.ends_with("version")));
    let running = entry.running();
    running.spans_minors || (is_upgrading && entry.class.is_some() && running.control_plane.is_some())
}
