//! The fleet: one row for each cluster, wave by wave, and in each wave trouble first.

use std::collections::BTreeMap;

use capx_controller::summary::Tally;
use capx_planner::model::rollout::CLASS_SUFFIX;
use capx_planner::model::text::elapsed;

use super::cells::{self, View};
use super::report::{Entry, ManagedBy, Report};
use super::{advice, headline};
use crate::live::describe;
use crate::live::text::{GAP, Text, table};
use crate::ui::Tone;

const COLUMNS: [&str; 9] =
    ["NAMESPACE", "NAME", "STATE", "FOR", "VERSION", "CONTROL PLANE", "WORKERS", "BASTION", "COMMIT"];
/// The columns that a narrow terminal loses, in that order.
const SPARE: [&str; 5] = ["BASTION", "VERSION", "COMMIT", "CONTROL PLANE", "WORKERS"];
const LONGEST_DETAIL: usize = 140;
/// With less room than this beside a row, its detail goes under it.
const SHORTEST_DETAIL: usize = 50;

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Wave(i64),
    NoWave,
    Classes,
}

pub fn render(report: &Report, shows_namespace: bool, view: View) -> Vec<Text> {
    let mut sections: BTreeMap<Section, Vec<&Entry>> = BTreeMap::new();
    let clusters = report.clusters.iter().map(|entry| (entry.wave.map_or(Section::NoWave, Section::Wave), entry));
    for (section, entry) in clusters.chain(report.classes.iter().map(|entry| (Section::Classes, entry))) {
        sections.entry(section).or_default().push(entry);
    }
    sections
        .values_mut()
        .for_each(|it| it.sort_by_key(|entry| (!entry.needs_action(), headline::urgency(entry.state))));
    let headline = (!sections.is_empty()).then(|| headline::of_fleet(report, view).wrap(view.width));
    let sources = report.sources.iter().flat_map(|source| cells::source(source).lines_within(view.width)).collect();
    let rest = [body(&sections, shows_namespace, view), sources, advice::render(report, view, true)];
    Vec::from_iter(headline.into_iter().chain(rest).filter(|lines| !lines.is_empty())).join(&Text::default())
}

fn body(sections: &BTreeMap<Section, Vec<&Entry>>, shows_namespace: bool, view: View) -> Vec<Text> {
    let suffix = |section: Section| if section == Section::Classes { CLASS_SUFFIX } else { "" };
    let rows = sections.iter().flat_map(|(section, entries)| entries.iter().map(|it| row(it, suffix(*section), view)));
    let titles = Vec::from(COLUMNS.map(|title| Text::new(Tone::Heading, title)));
    let mut rows = fitted([titles].into_iter().chain(rows).collect(), shows_namespace, view).into_iter();
    let start = rows.as_slice().iter().map(Text::width).max().unwrap_or(0) + GAP;
    let room = view.width.map_or(LONGEST_DETAIL, |width| width.saturating_sub(start));
    let beside = |row: Text, detail: Text| {
        let padding = " ".repeat(if detail.width() == 0 { 0 } else { start - row.width() });
        row.then(Tone::Plain, padding).append(if view.is_wide { detail } else { detail.cut(room) })
    };
    let Some(titles) = rows.next().filter(|_| !sections.is_empty()) else { return Vec::new() };
    let is_roomy = view.is_wide || room >= SHORTEST_DETAIL;
    let mut lines = vec![if is_roomy { beside(titles, Text::new(Tone::Heading, "DETAIL")) } else { titles }];
    let has_waves = sections.keys().filter(|it| matches!(it, Section::Wave(_))).count() > 1;
    for (section, entries) in sections {
        lines.extend(has_waves.then(|| heading(*section, entries).wrap(view.width)).into_iter().flatten());
        for (detail, row) in entries.iter().map(|entry| detail(entry, view)).zip(&mut rows) {
            if is_roomy || detail.width() == 0 {
                lines.push(beside(row, detail));
            } else {
                lines.push(row);
                lines.extend(Text::plain("  ").append(detail.cut(LONGEST_DETAIL)).wrap(view.width));
            }
        }
    }
    lines
}

fn heading(section: Section, entries: &[&Entry]) -> Text {
    let name = match section {
        Section::Wave(wave) => format!("Wave {wave}"),
        Section::NoWave => "In no wave".to_owned(),
        Section::Classes => return Text::new(Tone::Heading, "── ClusterClasses"),
    };
    Text::new(Tone::Heading, format!("── {name}, ")).append(headline::tally(entries.iter().copied()))
}

fn fitted(rows: Vec<Vec<Text>>, shows_namespace: bool, view: View) -> Vec<Text> {
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0) + GAP;
    let mut shown = Vec::from_iter(usize::from(!shows_namespace)..COLUMNS.len());
    for spare in SPARE.iter().filter(|_| !view.is_wide) {
        if view.width.is_some_and(|width| shown.iter().copied().map(widest).sum::<usize>() > width + GAP) {
            shown.retain(|column| COLUMNS[*column] != *spare);
        }
    }
    table(rows.iter().map(|row| shown.iter().map(|column| row[*column].clone()).collect()).collect())
}

fn row(entry: &Entry, suffix: &str, view: View) -> Vec<Text> {
    let nothing = || Text::new(Tone::Quiet, "-");
    let commit = match (entry.managed_by, describe::attribution_cell(&entry.change.attribution)) {
        (_, Some(cell)) => cell,
        (ManagedBy::Apply, _) => Text::new(Tone::Quiet, "(apply)"),
        (ManagedBy::None, _) if entry.source.is_none() => Text::new(Tone::Quiet, "(unmanaged)"),
        _ => nothing(),
    };
    let brake = match &entry.suspension {
        Some(_) if entry.paused => ",Paused",
        Some(_) if !entry.halted_pools.is_empty() => ",Halted",
        _ => "",
    };
    let running = entry.running();
    vec![
        Text::plain(&entry.namespace),
        Text::plain(format!("{}{suffix}", entry.name)),
        cells::standing(entry.state).then(Tone::Bad, brake),
        entry.since.map_or_else(nothing, |since| Text::plain(elapsed(since, view.now))),
        running.versions.map_or_else(nothing, Text::plain),
        running.control_plane.map_or_else(nothing, machines),
        running.workers.map_or_else(nothing, machines),
        running.bastion.map_or_else(nothing, cells::bastion),
        commit,
    ]
}

fn machines(tally: Tally) -> Text {
    Text::new(if tally.done { Tone::Plain } else { Tone::Warning }, tally)
}

fn detail(entry: &Entry, view: View) -> Text {
    let message = view.wording(&entry.message, entry.needs_action());
    let remark = entry.notices.first().or(entry.recent.first().map(|recent| &recent.notice));
    let (tone, text) = match remark {
        _ if entry.predicted => (Tone::Plain, format!("{}; {message}", cells::PREDICTED)),
        _ if !entry.is_ready() => (Tone::Plain, message),
        Some(it) => (Tone::Warning, format!("{} {}: {}", it.object.kind, it.object.name, it.message)),
        None => return Text::default(),
    };
    Text::new(tone, text)
}
