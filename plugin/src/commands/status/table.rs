//! The fleet: one row for each cluster.

use std::collections::BTreeMap;

use capx_planner::model::rollout::CLASS_SUFFIX;
use capx_planner::model::value::diff::shorten;
use capx_planner::output::GroupStatus;

use super::cells;
use super::report::{Entry, ManagedBy, Report};
use crate::live::text::{Text, table};
use crate::ui::Tone;

const COLUMNS: [&str; 9] =
    ["NAMESPACE", "NAME", "STATE", "VERSION", "CONTROL PLANE", "WORKERS", "BASTION", "COMMIT", "DETAIL"];
const LONGEST_DETAIL: usize = 140;

pub fn render(report: &Report, shows_namespace: bool) -> Vec<Text> {
    let mut rows = vec![Vec::from(COLUMNS.map(|title| Text::new(Tone::Heading, title)))];
    rows.extend(report.clusters.iter().map(|entry| row(entry, "")));
    rows.extend(report.classes.iter().map(|entry| row(entry, CLASS_SUFFIX)));
    if !shows_namespace {
        rows.iter_mut().for_each(|row| drop(row.remove(0)));
    }
    let mut lines = if rows.len() > 1 { table(rows) } else { Vec::new() };
    let sources = report.sources.iter().flat_map(|source| cells::source(source).lines());
    let footer: Vec<Text> = tally(&report.clusters).into_iter().chain(sources).collect();
    if !lines.is_empty() && !footer.is_empty() {
        lines.push(Text::default());
    }
    lines.extend(footer);
    lines
}

fn row(entry: &Entry, suffix: &str) -> Vec<Text> {
    let nothing = || Text::new(Tone::Quiet, "-");
    let commit = match (entry.managed_by, &entry.revision) {
        (_, Some(revision)) => Text::plain(cells::commit(revision)),
        (ManagedBy::Apply, _) => Text::new(Tone::Quiet, "(apply)"),
        (ManagedBy::None, _) if entry.source.is_none() => Text::new(Tone::Quiet, "(unmanaged)"),
        _ => nothing(),
    };
    let brake = match &entry.suspension {
        Some(_) if entry.paused => ",Paused",
        Some(_) if !entry.halted_pools.is_empty() => ",Halted",
        _ => "",
    };
    vec![
        Text::plain(&entry.namespace),
        Text::plain(format!("{}{suffix}", entry.name)),
        cells::standing(entry.state).then(Tone::Bad, brake),
        entry.groups().find_map(|group| cells::versions(&group.progress)).map_or_else(nothing, Text::plain),
        machines(entry.control_plane.as_slice()).unwrap_or_else(nothing),
        machines(&entry.pools).unwrap_or_else(nothing),
        entry.bastion.as_ref().map_or_else(nothing, cells::bastion_phase),
        commit,
        detail(entry),
    ]
}

fn machines(groups: &[GroupStatus]) -> Option<Text> {
    let counts = groups.iter().map(|group| cells::count(&group.progress));
    let (finished, wanted) = counts.reduce(|sum, count| (sum.0 + count.0, sum.1 + count.1))?;
    let is_done = groups.iter().all(|group| group.progress.is_done());
    Some(Text::new(if is_done { Tone::Plain } else { Tone::Warning }, format!("{finished}/{wanted}")))
}

fn detail(entry: &Entry) -> Text {
    let remark = entry.notices.first().or(entry.recent.first().map(|recent| &recent.notice));
    let (tone, text) = match remark {
        _ if entry.predicted => (Tone::Plain, format!("{}; {}", cells::PREDICTED, entry.message)),
        _ if !entry.is_ready() => (Tone::Plain, entry.message.clone()),
        Some(it) => (Tone::Warning, format!("{} {}: {}", it.object.kind, it.object.name, it.message)),
        None => return Text::default(),
    };
    Text::new(tone, shorten(text, LONGEST_DETAIL))
}

/// `12 clusters: 10 Ready, 2 Progressing`.
fn tally(clusters: &[Entry]) -> Option<Text> {
    let mut counts = BTreeMap::new();
    clusters.iter().for_each(|entry| *counts.entry(entry.state).or_insert(0_usize) += 1);
    let start = Text::plain(format!("{} clusters:", clusters.len()));
    let line = counts.into_iter().enumerate().fold(start, |line, (index, (state, count))| {
        let comma = if index == 0 { "" } else { "," };
        line.then(Tone::Plain, format!("{comma} {count} ")).append(cells::standing(state))
    });
    (clusters.len() > 1).then_some(line)
}
