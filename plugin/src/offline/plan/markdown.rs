//! A report as a pull-request comment. Users' text stands only in code blocks, where it can mention and link nothing.

use capx_planner::report::Report;

use super::text::{Section, sections, totals};
use crate::offline::counted;
use crate::ui::printable;

/// GitHub takes 65,536 characters.
const LONGEST: usize = 60_000;

pub fn comment(report: &Report) -> String {
    let mut comment = format!("### capx plan\n\n**{}**\n", totals(&report.summary));
    let mut left_out = 0;
    for block in sections(report).iter().map(block) {
        if comment.len() + block.len() <= LONGEST { comment.push_str(&block) } else { left_out += 1 }
    }
    if left_out > 0 {
        comment.push_str(&format!("\n{} did not fit; `kubectl capx plan` prints all.\n", counted(left_out, "section")));
    }
    comment
}

fn block(Section { heading, rows }: &Section) -> String {
    let rows: String = rows.iter().map(|(_, text)| format!("  {}\n", printable(text))).collect();
    let body = format!("{}\n{rows}", printable(heading));
    let longest_run = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("\n{fence}text\n{body}{fence}\n")
}
