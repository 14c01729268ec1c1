//! A report in words.

use capx_planner::model::count::machines;
use capx_planner::model::step::StepKind;
use capx_planner::model::text::list_names;
use capx_planner::output::{Entry, Fate, Located, PassThrough, PlannedStep, Report, Summary};

use super::likeness::grouped;
use crate::offline::repository::left_out_lines;
use crate::offline::{counted, place};
use crate::ui::{Line, Tone};

const MOST_CHANGES: usize = 20;

/// Deletions, removals and refusals have the tone `Bad`.
pub type Row = (Tone, String);

/// A heading, and what there is to say under it. Both may hold users' text.
pub struct Section {
    pub heading: String,
    pub rows: Vec<Row>,
}

pub fn lines(report: &Report) -> Vec<Line> {
    let mut lines = Vec::new();
    for Section { heading, rows } in sections(report) {
        lines.push(Line::new(Tone::Heading, heading));
        lines.extend(rows.into_iter().map(|(tone, text)| Line::plain("  ").then(tone, text)));
        lines.push(Line::default());
    }
    lines.push(Line::new(Tone::Heading, totals(&report.summary)));
    lines
}

pub fn sections(report: &Report) -> Vec<Section> {
    let names = Vec::from_iter(&report.unresolved_variables);
    let unresolved = (!names.is_empty())
        .then(|| (Tone::Warning, format!("{}: give values with --var or --vars-from", list_names(&names))));
    let refusals = report.refusals.iter().flat_map(|refusal| remark(Tone::Bad, "refused", refusal));
    let notices = report.notices.iter().flat_map(|notice| remark(Tone::Warning, "note", notice));
    let unseen = report.unseen.iter().flat_map(|it| {
        let place = place(it.file.as_deref().unwrap_or_default(), it.line.unwrap_or(0));
        [(Tone::Warning, format!("{place}{}: {}", it.name, it.cause)), (Tone::Plain, format!("  {}", it.fix))]
    });
    let others = [
        ("Not counted, and may reach machines", unseen.collect()),
        ("Other objects", refusals.chain(report.pass_through.iter().map(pass_through)).chain(notices).collect()),
        ("Variables without a value", Vec::from_iter(unresolved)),
        ("Left out", left_out_lines(&report.left_out).into_iter().map(|text| (Tone::Quiet, text)).collect()),
    ];
    let others = others.into_iter().map(|(heading, rows)| Section { heading: heading.into(), rows });
    let clusters = grouped(report.clusters.iter().map(|it| (it, entry(it))).collect());
    report.classes.iter().map(entry).chain(clusters).chain(others.filter(|it| !it.rows.is_empty())).collect()
}

/// Holds none of the users' text.
pub fn totals(summary: &Summary) -> String {
    if !summary.changed {
        return "No changes.".into();
    }
    let mut parts = vec![
        format!("{} changed", counted(summary.clusters_changed, "cluster")),
        format!("{} replaced", machines(summary.machines_replaced, summary.at_most)),
    ];
    if summary.machines_removed > 0 || summary.removed_at_least {
        parts.push(format!("{} removed", machines(summary.machines_removed, summary.removed_at_most)));
    }
    parts.push(match (summary.bastions_recreated, summary.bastions_at_most) {
        (least, most) if least < most => format!("{least} to {most} bastions recreated"),
        (count, _) => format!("{} recreated", counted(count, "bastion")),
    });
    let rare = [
        (summary.clusters_deleted, "cluster", " deleted"),
        (summary.clusters_orphaned, "cluster", " orphaned"),
        (summary.refusals, "refusal", ""),
    ];
    parts.extend(rare.into_iter().filter(|it| it.0 > 0).map(|(count, noun, verb)| counted(count, noun) + verb));
    format!("Plan: {}.", parts.join(", "))
}

/// Its fate and its steps.
pub fn step_rows(entry: &Entry) -> Vec<Row> {
    let fate = match entry.fate {
        Fate::Orphaned => Some((Tone::Warning, "leaves Git and keeps running, as an orphan")),
        Fate::Deleted => {
            Some((Tone::Bad, "leaves Git and is DELETED with all its machines: it has capx.dev/allow-delete"))
        }
        Fate::LeftBehind => Some((Tone::Warning, "leaves Git and stays in the cluster")),
        Fate::Refused if !entry.steps.is_empty() => {
            Some((Tone::Bad, "none of these steps is taken until that is fixed:"))
        }
        _ => None,
    };
    let mut rows = Vec::from_iter(fate.map(|(tone, text)| (tone, text.to_owned())));
    rows.extend(entry.held.iter().map(|why| (Tone::Warning, format!("held: {why}"))));
    rows.extend(entry.steps.iter().zip(1..).flat_map(|(it, number)| step(number, it, entry.fate)));
    rows
}

fn entry(entry: &Entry) -> Section {
    let mut rows: Vec<Row> = entry.refusals.iter().flat_map(|refusal| remark(Tone::Bad, "refused", refusal)).collect();
    rows.extend(step_rows(entry));
    if !entry.reaches.is_empty() {
        let names: Vec<String> = entry.reaches.iter().map(|key| format!("{}/{}", key.namespace, key.name)).collect();
        rows.push((Tone::Plain, format!("reaches {}: {}", counted(names.len(), "cluster"), list_names(&names))));
    }
    rows.extend(entry.notices.iter().flat_map(|notice| remark(Tone::Warning, "note", notice)));
    let unit = entry.unit.as_ref().map(|unit| format!(", from {unit}"));
    Section { heading: format!("{}{}", entry.key, unit.unwrap_or_default()), rows }
}

fn step(number: usize, step: &PlannedStep, fate: Fate) -> Vec<Row> {
    let tone = match step.kind {
        StepKind::Delete => Tone::Bad,
        _ if step.removes.is_some() => Tone::Bad,
        StepKind::Create | StepKind::CreateBastion => Tone::Good,
        kind if kind.is_disruptive() => Tone::Warning,
        _ => Tone::Plain,
    };
    let wait = step.wait.as_ref().filter(|_| fate != Fate::Refused).map(|wait| format!(" (waits for {wait})"));
    let mut details: Vec<String> = step.changes.iter().take(MOST_CHANGES).map(ToString::to_string).collect();
    if step.changes.len() > MOST_CHANGES {
        details.push(format!("and {} more; -o json lists all", step.changes.len() - MOST_CHANGES));
    }
    details.extend(step.blind_spots.iter().map(|why| format!("not certain: {why}")));
    details.extend(step.placement.iter().map(|spread| format!("zones afterwards: {spread}")));
    let removes =
        step.removes.filter(|_| step.kind != StepKind::Delete).map(|count| format!(", which removes {count}"));
    let headline = format!("{number}. {}{}{}", step.description, removes.unwrap_or_default(), wait.unwrap_or_default());
    let headline = (tone, headline);
    [headline].into_iter().chain(details.into_iter().map(|text| (Tone::Plain, format!("     {text}")))).collect()
}

fn remark<Kind>(tone: Tone, label: &str, it: &Located<Kind>) -> [Row; 2] {
    let place = place(it.file.as_deref().unwrap_or_default(), it.line.unwrap_or(0));
    let headline = format!("{label}: {place}{} {}: {}", it.object.kind, it.object.name, it.message);
    [(tone, headline), (Tone::Plain, format!("  {}", it.fix))]
}

fn pass_through(it: &PassThrough) -> Row {
    match it.fate {
        Fate::Created => (Tone::Good, format!("create {}", it.object)),
        Fate::LeftBehind => (Tone::Plain, format!("{} leaves Git; capx does not delete it", it.object)),
        _ if it.may_replace_machines => (
            Tone::Warning,
            format!(
                "update {}, which may replace machines: its Cluster is not in these files; add that with -f",
                it.object
            ),
        ),
        _ => (Tone::Plain, format!("update {}", it.object)),
    }
}
