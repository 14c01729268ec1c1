//! Which items of two lists are the same item.

use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Aligning takes time in the product of the lengths.
const LONGEST: usize = 2000;

/// The items that differ, as their position and both sides. An item that is gone has its old position.
pub fn differing<'a>(old: &'a [Value], new: &'a [Value]) -> Vec<(usize, &'a Value, &'a Value)> {
    let [before, after] = [old, new].map(|side| Vec::from_iter(side.iter().map(identity)));
    let runs = match old.len().max(new.len()) > LONGEST {
        true => vec![(DiffTag::Replace, 0..old.len(), 0..new.len())],
        false => capture_diff_slices(Algorithm::Myers, &before, &after).iter().map(|run| run.as_tag_tuple()).collect(),
    };
    let mut pairs = Vec::new();
    for (_, mut from, mut to) in runs {
        for _ in 0..from.len().max(to.len()) {
            let (from, to) = (from.next(), to.next());
            let item = |side: &'a [Value], at: Option<usize>| at.and_then(|at| side.get(at)).unwrap_or(&Value::Null);
            pairs.push((to.or(from).unwrap_or_default(), item(old, from), item(new, to)));
        }
    }
    pairs.retain(|(_, old, new)| old != new);
    pairs
}

/// An argument, a variable or a file is the same one while it keeps its name.
fn identity(item: &Value) -> String {
    ["name", "path"].into_iter().find_map(|key| item.get(key)).unwrap_or(item).to_string()
}
