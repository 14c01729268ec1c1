//! `--max-replacements` and `--max-removals`: what a change may do and still exit 0.

use capx_planner::output::Summary;
use clap::{ArgGroup, Args};

use super::text::machines;
use crate::error::Outcome;
use crate::offline::counted;
use crate::ui::Ui;

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("limit").multiple(true)))]
pub struct Limits {
    /// Exit 0 for a change that replaces at most this many machines
    #[arg(long, value_name = "N", group = "limit")]
    max_replacements: Option<u64>,
    /// Exit 0 for a change that removes at most this many machines: with their pool or Cluster, or by a smaller size
    #[arg(long, value_name = "N", group = "limit")]
    max_removals: Option<u64>,
    /// Also fail those limits for a count that cannot be known
    #[arg(long, requires = "limit")]
    fail_on_unknown: bool,
}

struct Limit {
    flag: &'static str,
    /// `replace` or `remove`.
    verb: &'static str,
    most: u64,
    count: u64,
    is_lower_bound: bool,
    /// What may take any number of machines.
    unknown: Option<String>,
}

impl Limits {
    pub fn judge(&self, summary: &Summary, ui: &Ui) -> Outcome {
        let replacements = self.max_replacements.map(|most| Limit {
            flag: "--max-replacements",
            verb: "replace",
            most,
            count: summary.machines_replaced,
            is_lower_bound: summary.at_least,
            unknown: (summary.unknown_counts > 0).then(|| counted(summary.unknown_counts, "step")),
        });
        let removals = self.max_removals.map(|most| Limit {
            flag: "--max-removals",
            verb: "remove",
            most,
            count: summary.machines_removed,
            is_lower_bound: summary.removed_at_least,
            unknown: summary.removed_at_least.then(|| "a step".to_owned()),
        });
        let limits: Vec<Limit> = replacements.into_iter().chain(removals).collect();
        if limits.is_empty() {
            return Outcome::attention_if(summary.changed);
        }
        if summary.refusals > 0 {
            ui.error("the change would be refused");
            return Outcome::Attention;
        }
        Outcome::attention_if(limits.iter().filter(|limit| limit.is_broken(self.fail_on_unknown, ui)).count() > 0)
    }
}

impl Limit {
    fn is_broken(&self, fail_on_unknown: bool, ui: &Ui) -> bool {
        let Self { flag, verb, most, count, .. } = self;
        if count > most {
            ui.error(format!("the change {verb}s {}, above {flag} {most}", machines(*count, self.is_lower_bound)));
            return true;
        }
        if let Some(unknown) = self.unknown.as_ref().filter(|_| fail_on_unknown) {
            ui.error(format!("{unknown} may {verb} any number of machines, so the change may exceed {flag}"));
            return true;
        }
        if self.is_lower_bound {
            ui.warning(format!("{count} is a lower bound: more than {most} machines may be {verb}d"));
        }
        if self.unknown.is_some() {
            ui.hint("--fail-on-unknown stops a change whose count cannot be known");
        }
        false
    }
}
