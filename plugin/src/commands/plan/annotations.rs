//! A report as remarks on lines of a pull request.

use capx_planner::output::{Entry, Located, Report};

use super::text::{step_rows, totals};
use crate::offline::annotations::{Annotation, Level};
use crate::ui::Tone;

/// The gravest first, since GitHub shows only ten of each level.
pub fn of(report: &Report) -> Vec<Annotation> {
    let entries = || report.classes.iter().chain(&report.clusters);
    let summary = Annotation {
        level: Level::Notice,
        code: "plan".into(),
        file: String::new(),
        line: 0,
        lines: vec![totals(&report.summary)],
    };
    let refusals =
        entries().flat_map(|it| &it.refusals).chain(&report.refusals).map(|it| remark(Level::Error, "refusal", it));
    let unseen = report.unseen.iter().map(|it| Annotation {
        level: Level::Warning,
        code: "unseen".into(),
        file: it.file.clone().unwrap_or_default(),
        line: it.line.unwrap_or(0),
        lines: vec![format!("{}: {}.", it.name, it.cause), it.fix.clone()],
    });
    let notices =
        entries().flat_map(|it| &it.notices).chain(&report.notices).map(|it| remark(Level::Notice, "notice", it));
    refusals.chain(unseen).chain(entries().filter_map(steps)).chain([summary]).chain(notices).collect()
}

fn remark<Kind>(level: Level, code: &str, it: &Located<Kind>) -> Annotation {
    let lines = vec![format!("{}: {}.", it.object, it.message.trim_end_matches('.')), it.fix.clone()];
    Annotation {
        level,
        code: code.into(),
        file: it.file.clone().unwrap_or_default(),
        line: it.line.unwrap_or(0),
        lines,
    }
}

/// Of a cluster that loses or replaces something, at its Cluster.
fn steps(entry: &Entry) -> Option<Annotation> {
    let rows = step_rows(entry);
    rows.iter().find(|(tone, _)| matches!(tone, Tone::Bad | Tone::Warning))?;
    let lines = [format!("{}:", entry.key)].into_iter().chain(rows.into_iter().map(|(_, text)| text)).collect();
    let (file, line) = (entry.file.clone().unwrap_or_default(), entry.line.unwrap_or(0));
    Some(Annotation { level: Level::Warning, code: "rollout".into(), file, line, lines })
}
