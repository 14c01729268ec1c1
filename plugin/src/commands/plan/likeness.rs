//! Clusters that get the same change are told once.

use std::collections::HashMap;

use capx_planner::model::text::list_names;
use capx_planner::output::Entry;

use super::text::Section;
use crate::offline::counted;
use crate::ui::Tone;

/// Two are read as quickly as a line that says that they are alike.
const FEWEST: usize = 3;

/// Each cluster that loses something, or is refused, keeps its own section.
pub fn grouped(sections: Vec<(&Entry, Section)>) -> Vec<Section> {
    let (mut groups, mut positions) = (Vec::<Vec<(&Entry, Section)>>::new(), HashMap::new());
    for (entry, section) in sections {
        let is_grave = section.rows.iter().any(|(tone, _)| *tone == Tone::Bad);
        let rows = Vec::from_iter(section.rows.iter().map(|(_, text)| without_name(text, entry)));
        let counts = Vec::from_iter(entry.steps.iter().map(|step| step.machines.map(|it| (it.count, it.at_most))));
        let position = if is_grave { groups.len() } else { *positions.entry((rows, counts)).or_insert(groups.len()) };
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push((entry, section));
    }
    for group in groups.iter_mut().filter(|group| group.len() >= FEWEST) {
        let names =
            Vec::from_iter(group.drain(1..).map(|(entry, _)| format!("{}/{}", entry.key.namespace, entry.key.name)));
        let row = format!("the same in {}: {}", counted(names.len(), "more cluster"), list_names(&names));
        group[0].1.rows.push((Tone::Heading, row));
    }
    groups.into_iter().flatten().map(|(_, section)| section).collect()
}

/// The values stay: a cluster named for its region may get another region.
fn without_name(row: &str, entry: &Entry) -> String {
    let (subject, values) = row.split_once(": ").filter(|(_, values)| values.contains(" → ")).unwrap_or((row, ""));
    format!("{}{values}", subject.replace(&entry.key.name, "\0"))
}
