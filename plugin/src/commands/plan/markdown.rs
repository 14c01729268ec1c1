//! A report as a pull-request comment. Users' text stands only in code blocks, where it can mention and link nothing.

use capx_planner::model::value::diff::shorten;
use capx_planner::output::Report;

use super::text::{Section, sections, totals};
use crate::offline::counted;
use crate::ui::{Tone, printable};

/// GitHub takes 65,536 characters.
const LONGEST: usize = 60_000;
/// Of a row in a shortened section, in characters.
const LONGEST_ROW: usize = 300;

/// What does not fit gives way to the deletions and refusals.
pub fn comment(report: &Report) -> String {
    let sections = sections(report);
    let mut blocks: Vec<String> = sections.iter().map(gravest).collect();
    let mut comment = format!("### capx plan\n\n**{}**\n", totals(&report.summary));
    let (mut length, mut shortened) = (comment.len() + blocks.iter().map(String::len).sum::<usize>(), 0);
    for (Section { heading, rows }, kept) in sections.iter().zip(&mut blocks) {
        let whole = block(heading, rows.iter().map(|(_, text)| text.clone()));
        if length - kept.len() + whole.len() <= LONGEST {
            length = length - kept.len() + whole.len();
            *kept = whole;
        } else {
            shortened += 1;
        }
    }
    let mut lost = 0;
    for block in blocks {
        if comment.len() + block.len() <= LONGEST { comment.push_str(&block) } else { lost += 1 }
    }
    if shortened > 0 {
        let rest = match lost {
            0 => "every deletion and refusal is above".to_owned(),
            lost => format!("**{lost} of them hold deletions or refusals that are not shown**"),
        };
        comment.push_str(&format!(
            "\n{} did not fit, and {rest}; `kubectl capx plan` prints all.\n",
            counted(shortened, "section")
        ));
    }
    comment
}

/// A section's deletions and refusals alone; nothing if it has none.
fn gravest(Section { heading, rows }: &Section) -> String {
    let grave: Vec<String> = rows
        .iter()
        .filter(|(tone, _)| *tone == Tone::Bad)
        .map(|(_, text)| shorten(text.clone(), LONGEST_ROW))
        .collect();
    if grave.is_empty() { String::new() } else { block(heading, grave.into_iter()) }
}

fn block(heading: &str, rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.map(|text| format!("  {}\n", printable(&text))).collect();
    let body = format!("{}\n{rows}", printable(heading));
    let longest_run = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("\n{fence}text\n{body}{fence}\n")
}
