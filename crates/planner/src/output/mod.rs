//! What a commit will do, as `plan` tells it. The JSON of these types is public.

mod base;
mod entry;
mod live;
mod steps;

use std::collections::BTreeSet;

use capx_manifest::{Key, Object};
use jiff::Timestamp;
use serde::Serialize;

pub use base::against_base;
pub use entry::{Entry, Fate, Located};
pub use live::{Tried, Verdict, against_live, leaving_live, pass_through_live};
pub use steps::PlannedStep;

use crate::forecast::forecast;
use crate::intent::bundle::BundleOptions;
use crate::intent::layout::Layout;
use crate::intent::partition::Group;
use crate::intent::validate;
use crate::model::capi;
use crate::model::notice::RefusalKind;
use crate::model::observed::Observed;
use crate::model::rollout::Rollout;
use crate::model::settings::Settings;
use crate::model::step::{Certainty, StepKind};
use crate::model::value::strings::{is_script, strings};
use crate::model::variables::{self, Secrets};

/// The forecast takes on the source that manages each cluster, so this one never shows.
const SOURCE: &str = "plan";

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// That of objects that state none.
    pub namespace: &'a str,
    /// Chooses among Clusters and ClusterClasses. A chosen Cluster brings its class.
    pub selector: &'a (dyn Fn(&Object) -> bool + Sync),
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub secrets: &'a Secrets,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub summary: Summary,
    /// Only those that there is something to say about.
    pub classes: Vec<Entry>,
    /// By wave, then by name.
    pub clusters: Vec<Entry>,
    pub pass_through: Vec<PassThrough>,
    /// Of objects that belong to no Cluster and no ClusterClass.
    pub refusals: Vec<Located<RefusalKind>>,
    pub unresolved_variables: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// Whether the commit does anything, or is refused.
    pub changed: bool,
    pub machines_replaced: u64,
    /// Whether more machines or bastions may be replaced than are counted.
    pub at_least: bool,
    /// How many control planes and pools replace a number of machines that cannot be known.
    pub unknown_counts: usize,
    pub bastions_recreated: usize,
    pub clusters_changed: usize,
    pub clusters_orphaned: usize,
    pub clusters_deleted: usize,
    pub refusals: usize,
}

/// An object that is applied as it is. Only its name is told: it may be a Secret.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PassThrough {
    pub object: Key,
    pub fate: Fate,
    /// A control plane or pool without its Cluster, whose edit capx neither orders nor counts.
    pub may_replace_machines: bool,
}

/// The keys of a group's subject and of its class.
fn with_class<'a>(layout: &'a Layout<'_>, group: &'a Group) -> impl Iterator<Item = &'a Key> {
    let class = group.class.map(|class| &layout.parts.groups[class]);
    class.into_iter().chain([group]).map(|group| layout.key(group.subject))
}

/// The wanted groups with their rollouts: classes first, then Clusters by wave.
fn rollouts<'a>(layout: &'a Layout<'_>, wanted: &BTreeSet<&Key>) -> (Vec<&'a Group>, Vec<Rollout>) {
    let options = BundleOptions { source: SOURCE, namespace: Some(layout.namespace), ..BundleOptions::default() };
    let of_kind = |kind: &'static str| {
        let groups = layout.parts.groups.iter().enumerate();
        groups.filter(move |(_, it)| layout.key(it.subject).kind == kind && wanted.contains(layout.key(it.subject)))
    };
    let rollout = |group: &Group, class| options.rollout(&layout.pick(&group.members), class);
    let classes: Vec<_> = of_kind(capi::CLASS).map(|(index, group)| (index, group, rollout(group, None))).collect();
    let class_of = |group: &Group| classes.iter().find(|class| Some(class.0) == group.class).map(|class| &class.2);
    let mut clusters: Vec<_> = of_kind(capi::CLUSTER).map(|(_, it)| (it, rollout(it, class_of(it)))).collect();
    clusters.sort_by_key(|(_, rollout)| rollout.wave());
    classes.into_iter().map(|(_, group, rollout)| (group, rollout)).chain(clusters).unzip()
}

impl Report {
    fn of(head: &Layout<'_>, wanted: &BTreeSet<&Key>, observed: &dyn Observed, options: &Options<'_>) -> Self {
        let (groups, rollouts) = rollouts(head, wanted);
        let plans = forecast(&rollouts, observed, options.settings, options.now);
        let mut report = Self::default();
        for ((group, rollout), plan) in groups.into_iter().zip(&rollouts).zip(plans) {
            let class_key = group.class.map(|class| head.key(head.parts.groups[class].subject));
            let edited_class = report.classes.iter_mut().find(|it| Some(&it.key) == class_key && !it.steps.is_empty());
            let entry = Entry::planned(head, group, rollout, plan, observed, edited_class.is_some());
            if let Some(class) = edited_class {
                class.reaches.push(entry.key.clone());
            }
            if entry.is_silent() {
                continue;
            }
            report.unresolved_variables.extend(rollout.spec.objects.iter().flat_map(unresolved));
            if entry.key.kind == capi::CLASS { report.classes.push(entry) } else { report.clusters.push(entry) }
        }
        let duplicates = validate::duplicates(&head.pick(&head.parts.pass_through), head.namespace);
        report.refusals = duplicates.into_iter().map(Located::from).collect();
        report
    }

    /// Joins the reports of two parts of one commit.
    pub fn and(mut self, other: Self) -> Self {
        self.classes.extend(other.classes);
        self.clusters.extend(other.clusters);
        self.pass_through.extend(other.pass_through);
        self.refusals.extend(other.refusals);
        self.unresolved_variables.extend(other.unresolved_variables);
        self.summary = self.summarize();
        self
    }

    fn finish(mut self, secrets: &Secrets) -> Self {
        self.summary = self.summarize();
        self.classes.iter_mut().chain(&mut self.clusters).for_each(|entry| entry.mask(secrets));
        self.refusals.iter_mut().for_each(|refusal| refusal.mask(secrets));
        self.pass_through.iter_mut().for_each(|it| entry::mask_key(&mut it.object, secrets));
        self
    }

    fn summarize(&self) -> Summary {
        let entries = || self.classes.iter().chain(&self.clusters);
        let clusters = |fate: Fate| self.clusters.iter().filter(|entry| entry.fate == fate).count();
        // A refused change writes nothing.
        let steps = || entries().filter(|entry| entry.fate != Fate::Refused).flat_map(|entry| &entry.steps);
        let counts = || steps().filter(|step| step.kind.is_disruptive()).filter_map(|step| step.machines);
        let bastions = || steps().filter(|step| step.kind == StepKind::RecreateBastion);
        let unknown_counts = counts().filter(|count| count.certainty == Certainty::Unknown).count()
            + self.pass_through.iter().filter(|object| object.may_replace_machines).count();
        let refusals = self.refusals.len() + entries().map(|entry| entry.refusals.len()).sum::<usize>();
        Summary {
            changed: refusals > 0 || !self.pass_through.is_empty() || entries().any(|it| it.fate != Fate::Unchanged),
            machines_replaced: counts().map(|count| u64::from(count.count)).sum(),
            at_least: unknown_counts > 0
                || counts().any(|count| count.certainty != Certainty::Exact)
                || bastions().any(|step| step.possible),
            unknown_counts,
            bastions_recreated: bastions().filter(|step| !step.possible).count(),
            clusters_changed: clusters(Fate::Created) + clusters(Fate::Changed) + clusters(Fate::Deleted),
            clusters_orphaned: clusters(Fate::Orphaned),
            clusters_deleted: clusters(Fate::Deleted),
            refusals,
        }
    }
}

fn unresolved(object: &Object) -> Vec<String> {
    if variables::is_exempt(object) || !variables::is_affected(&object.0) {
        return Vec::new();
    }
    let fields = strings("", &object.0).into_iter().filter(|(path, _)| !is_script(path));
    fields.flat_map(|(_, text)| variables::names(text)).map(str::to_owned).collect()
}
