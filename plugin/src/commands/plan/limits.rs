//! `--max-replacements` and `--max-removals`: what a change may do and still exit 0.

use capx_planner::model::count::{BlindSpot, machines};
use capx_planner::output::Report;
use clap::{ArgGroup, Args};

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
    /// Also fail where a count that cannot be known may be above those limits, or hangs on a variable without a value
    #[arg(long, requires = "limit")]
    fail_on_unknown: bool,
}

struct Limit {
    flag: &'static str,
    /// `replace` or `remove`.
    verb: &'static str,
    most: u64,
    count: u64,
    at_most: Option<u64>,
    /// What has a count that capx cannot know.
    unknown: Option<String>,
}

impl Limits {
    pub fn judge(&self, report: &Report, ui: &Ui) -> Outcome {
        let (summary, mut steps) = (&report.summary, report.clusters.iter().flat_map(|cluster| &cluster.steps));
        let lacks_values = steps.any(|step| step.blind_spots.contains(&BlindSpot::UnresolvedVariable));
        let replacements = self.max_replacements.map(|most| Limit {
            flag: "--max-replacements",
            verb: "replace",
            most,
            count: summary.machines_replaced,
            at_most: summary.at_most,
            unknown: (summary.unknown_counts > 0).then(|| counted(summary.unknown_counts, "step")),
        });
        let removals = self.max_removals.map(|most| Limit {
            flag: "--max-removals",
            verb: "remove",
            most,
            count: summary.machines_removed,
            at_most: summary.removed_at_most,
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
        if self.fail_on_unknown && lacks_values {
            ui.error("a variable has no value, so the change may do anything");
            return Outcome::Attention;
        }
        Outcome::attention_if(limits.iter().filter(|limit| limit.is_broken(self.fail_on_unknown, ui)).count() > 0)
    }
}

impl Limit {
    fn is_broken(&self, fail_on_unknown: bool, ui: &Ui) -> bool {
        let Self { flag, verb, most, count, at_most, .. } = self;
        let machines = machines(*count, *at_most);
        if count > most {
            ui.error(format!("the change {verb}s {machines}, above {flag} {most}"));
            return true;
        }
        if at_most.is_some_and(|at_most| at_most <= *most) {
            return false;
        }
        if let Some(unknown) = self.unknown.as_ref().filter(|_| fail_on_unknown) {
            ui.error(format!(
                "the change {verb}s {machines}, as {unknown} cannot be counted, and may exceed {flag} {most}"
            ));
            return true;
        }
        ui.warning(format!("{count} is a lower bound: the change {verb}s {machines}, and may exceed {flag} {most}"));
        if self.unknown.is_some() {
            ui.hint("--fail-on-unknown stops a change whose count cannot be known");
        }
        false
    }
}
