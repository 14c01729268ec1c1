//! The first line: what is happening, for how long, and whether the reader must act.

use std::collections::BTreeMap;

use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepKind, StepStatus};
use capx_planner::model::text::{counted, elapsed, list_names};

use super::cells::{self, View};
use super::report::{Entry, Report, Standing};
use crate::live::text::Text;
use crate::ui::Tone;

const BROKEN_SOURCE: &str = "Action needed: a source has an error.";

/// What follows the cluster's name.
pub fn of_entry(entry: &Entry, report: &Report, view: View) -> Text {
    let lasted = entry.since.map(|since| format!(" for {}", elapsed(since, view.now))).unwrap_or_default();
    let (tone, action) = match entry.state {
        _ if entry.needs_action() => (Tone::Bad, "Action needed."),
        _ if has_source_error(report) => (Tone::Bad, BROKEN_SOURCE),
        Standing::Is(State::Suspended | State::Paused) => (Tone::Warning, "It stays so until you act."),
        _ if entry.predicted => (Tone::Warning, "If this lasts, check that capx runs."),
        Standing::Is(State::Waiting) => (Tone::Good, "No action needed here."),
        _ => (Tone::Good, "No action needed."),
    };
    cells::standing(entry.state).then(Tone::Plain, format!("{lasted}: {}. ", happening(entry))).then(tone, action)
}

fn happening(entry: &Entry) -> String {
    let Standing::Is(state) = entry.state else { return "it has left Git, and keeps running".into() };
    let first = |wanted: fn(&Step) -> bool| entry.steps.iter().find(|step| wanted(step));
    match state {
        State::Ready => &entry.message,
        State::Progressing if entry.change.is_first && entry.change.rolling_since.is_some() => "it is being created",
        State::Progressing if entry.groups().any(|it| it.progress.rolling) => "machines are being replaced",
        State::Progressing if first(|it| it.kind == StepKind::RecreateBastion).is_some() => {
            "its bastion is being recreated"
        }
        State::Progressing if entry.predicted || entry.steps.iter().any(|it| it.status == StepStatus::Ready) => {
            "a change is about to be made"
        }
        State::Progressing if entry.groups().any(|it| !it.progress.is_done()) => "it is scaling or healing",
        State::Progressing => "a change is being made",
        State::Waiting => {
            let waiting = first(Step::needs_approval).or(first(|it| matches!(it.status, StepStatus::Waiting { .. })));
            return waiting.map_or("its change cannot start yet".into(), |step| format!("it {}", step.status));
        }
        State::Stalled => {
            let step = first(|it| matches!(it.status, StepStatus::Stalled { .. })).map(|step| &step.object);
            let object = step.or(entry.groups().find(|it| it.stalled).map(|it| &it.progress.object));
            let object = object.map_or("its rollout".into(), |it| format!("{} {}", it.kind, it.name));
            return format!("{object} has stopped moving");
        }
        State::Refused => "capx does not make its change",
        State::NeedsResume => "capx asks before it goes on",
        State::Vanished => "its Cluster is gone, and capx asks before it makes a new one",
        State::Outdated => "what runs is older than its spec",
        State::Suspended => "capx writes nothing to it",
        State::Paused => "Cluster API and capx leave it alone",
        State::Deleting => "it is being deleted",
    }
    .to_owned()
}

pub fn of_fleet(report: &Report, view: View) -> Text {
    let began = report.entries().filter_map(|entry| entry.change.rolling_since).min();
    let lasted = began.map(|since| format!(" The oldest rollout began {} ago.", elapsed(since, view.now)));
    let mut troubled = Vec::from_iter(report.entries().filter(|it| it.needs_action()));
    troubled.sort_by_key(|it| (urgency(it.state), it.wave));
    let troubled = Vec::from_iter(troubled.into_iter().map(|it| &it.name));
    let (tone, action) = match troubled.is_empty() {
        false => (Tone::Bad, format!("Action needed on {}.", list_names(&troubled))),
        true if has_source_error(report) => (Tone::Bad, BROKEN_SOURCE.to_owned()),
        true => (Tone::Good, "No action needed.".to_owned()),
    };
    tally(report.clusters.iter()).then(Tone::Plain, format!(".{} ", lasted.unwrap_or_default())).then(tone, action)
}

/// `12 clusters: 1 Stalled, 11 Ready`, the worst first.
pub fn tally<'a>(clusters: impl Iterator<Item = &'a Entry>) -> Text {
    let mut counts = BTreeMap::new();
    clusters.for_each(|entry| *counts.entry((urgency(entry.state), entry.state)).or_insert(0_usize) += 1);
    let start = Text::plain(counted(counts.values().sum(), "cluster"));
    counts.into_iter().enumerate().fold(start, |line, (index, ((_, state), count))| {
        line.then(Tone::Plain, format!("{} {count} ", if index == 0 { ":" } else { "," }))
            .append(cells::standing(state))
    })
}

/// Lower is read first.
pub fn urgency(state: Standing) -> u8 {
    match state {
        Standing::Is(state) if state.is_stalled() => 0,
        Standing::Orphaned | Standing::Is(State::Outdated) => 1,
        Standing::Is(State::Progressing) => 3,
        Standing::Is(State::Waiting) => 4,
        Standing::Is(State::Ready) => 5,
        Standing::Is(_) => 2,
    }
}

fn has_source_error(report: &Report) -> bool {
    report.sources.iter().any(|source| source.record.error.is_some())
}
