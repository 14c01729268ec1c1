//! Keys that a map repeats. The last one wins, as with kubectl, unless that would lose an object or a pool.

use crate::Problem;
use crate::error::Fault;

pub const ADVICE: [&str; 2] = ["start each entry of the list with `- `", "put all the entries under one"];

const KIND: u16 = 1;
const METADATA: u16 = 1 << 1;
const NAME: u16 = 1 << 2;
const CLASS: u16 = 1 << 3;
/// The bits from here on are those of lists of objects.
const ITEMS: u16 = 1 << 6;

fn bit(key: &str) -> u16 {
    match key {
        "kind" => KIND,
        "metadata" => METADATA,
        "name" => NAME,
        "class" => CLASS,
        "apiVersion" => 1 << 4,
        "spec" => 1 << 5,
        "items" => ITEMS,
        "workers" => ITEMS << 1,
        "machineDeployments" => ITEMS << 2,
        "machinePools" => ITEMS << 3,
        _ => 0,
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Repeats {
    seen: u16,
    repeated: u16,
    /// The line of the first key that stands twice.
    first: Option<usize>,
}

impl Repeats {
    pub fn add(&mut self, key: &str, line: usize, is_top: bool) -> Result<(), Fault> {
        let bit = bit(key);
        if self.seen & bit == 0 {
            self.seen |= bit;
            return Ok(());
        }
        self.repeated |= bit;
        let (first, has) = (*self.first.get_or_insert(line), |bits: u16| self.repeated & bits == bits);
        if has(KIND | METADATA) && is_top {
            Err(Problem::MissingSeparator.at(first))
        } else if has(KIND | METADATA) || has(NAME | CLASS) {
            let cause = "a second entry starts without `- `, and would replace the one above it".to_owned();
            Err(Problem::Yaml { cause, advice: ADVICE[0] }.at(first))
        } else if bit >= ITEMS {
            let cause = format!("`{key}` stands twice, and the second would replace the first");
            Err(Problem::Yaml { cause, advice: ADVICE[1] }.at(line))
        } else {
            Ok(())
        }
    }
}
