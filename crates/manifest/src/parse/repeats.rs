//! Keys that a map repeats. The last one wins, as with kubectl, unless that would lose an object or a pool.

use crate::Problem;

const LISTS_OF_OBJECTS: [&str; 4] = ["items", "workers", "machineDeployments", "machinePools"];
pub const ADVICE: [&str; 2] = ["start each entry of the list with `- `", "put all the entries under one"];

#[derive(Default)]
pub(super) struct Repeats {
    keys: Vec<String>,
    /// Where the first one stands in the document, in bytes.
    pub start: usize,
}

impl Repeats {
    pub fn add(&mut self, key: &str, offset: usize, is_top: bool) -> Result<(), Problem> {
        if self.keys.is_empty() {
            self.start = offset;
        }
        let is_telling = ["kind", "metadata", "name", "class"].contains(&key);
        if (is_telling || self.keys.is_empty()) && !self.has(key) {
            self.keys.push(key.to_owned());
        }
        let is_second_object = self.has("kind") && self.has("metadata");
        if is_second_object && is_top {
            Err(Problem::MissingSeparator)
        } else if is_second_object || (self.has("name") && self.has("class")) {
            let cause = "a second entry starts without `- `, and would replace the one above it".to_owned();
            Err(Problem::Yaml { cause, advice: ADVICE[0] })
        } else if LISTS_OF_OBJECTS.contains(&key) {
            self.start = offset;
            let cause = format!("`{key}` stands twice, and the second would replace the first");
            Err(Problem::Yaml { cause, advice: ADVICE[1] })
        } else {
            Ok(())
        }
    }

    fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|repeated| repeated == key)
    }
}
