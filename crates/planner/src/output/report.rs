//! What a commit will do, as `plan` tells it. The JSON of these types is public.

use std::collections::BTreeSet;

use capx_manifest::Key;
use serde::Serialize;

use super::entry::{self, Entry, Fate, Located};
use super::{LeftOut, Unseen};
use crate::model::count::{Certainty, Count};
use crate::model::notice::{NoticeKind, RefusalKind};
use crate::model::step::StepKind;
use crate::model::variables::Secrets;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    pub summary: Summary,
    /// Only those that there is something to say about.
    pub classes: Vec<Entry>,
    /// By wave, then by name.
    pub clusters: Vec<Entry>,
    pub pass_through: Vec<PassThrough>,
    /// Of objects that belong to no Cluster and no ClusterClass.
    pub refusals: Vec<Located<RefusalKind>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Located<NoticeKind>>,
    pub unresolved_variables: BTreeSet<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unseen: Vec<Unseen>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// Whether the commit does anything, or is refused.
    pub changed: bool,
    /// The lower bound.
    pub machines_replaced: u64,
    /// The upper bound; `None` where nothing limits it.
    pub at_most: Option<u64>,
    /// Whether more machines or bastions may be replaced than are counted.
    pub at_least: bool,
    /// How many control planes and pools replace a number of machines that cannot be known.
    pub unknown_counts: usize,
    /// Machines that go and are not replaced: with their pool or Cluster, or by a smaller size.
    pub machines_removed: u64,
    /// Whether more may be removed than are counted, as from a pool that an autoscaler sizes.
    pub removed_at_least: bool,
    pub removed_at_most: Option<u64>,
    pub bastions_recreated: usize,
    pub bastions_at_most: usize,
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

impl Report {
    /// Joins the reports of two parts of one commit.
    pub fn and(mut self, other: Self) -> Self {
        self.classes.extend(other.classes);
        self.clusters.extend(other.clusters);
        self.pass_through.extend(other.pass_through);
        self.refusals.extend(other.refusals);
        self.notices.extend(other.notices);
        self.unresolved_variables.extend(other.unresolved_variables);
        self.unseen.extend(other.unseen);
        self.left_out.extend(other.left_out);
        self.summary = self.summarize();
        self
    }

    /// Works out the totals, and hides what came from Secrets.
    pub fn finish(mut self, secrets: &Secrets) -> Self {
        self.summary = self.summarize();
        self.classes.iter_mut().chain(&mut self.clusters).for_each(|entry| entry.mask(secrets));
        self.refusals.iter_mut().for_each(|refusal| refusal.mask(secrets));
        self.notices.iter_mut().for_each(|notice| notice.mask(secrets));
        let unseen = self.unseen.iter_mut().flat_map(|it| [&mut it.name, &mut it.cause]);
        unseen.chain(self.left_out.iter_mut().map(|it| &mut it.name)).for_each(|text| *text = secrets.mask(text));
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
        let uncounted = self.pass_through.iter().filter(|object| object.may_replace_machines).count()
            + self.unseen.iter().filter(|it| !it.only_removes).count();
        let may_remove = self.unseen.iter().any(|it| it.only_removes);
        let unknown_counts = counts().filter(|count| count.certainty == Certainty::Unknown).count() + uncounted;
        let removals =
            || steps().filter_map(|step| step.removes).chain(self.clusters.iter().filter_map(|it| it.removes));
        let refusals = self.refusals.len() + entries().map(|entry| entry.refusals.len()).sum::<usize>();
        Summary {
            changed: refusals > 0
                || !self.unseen.is_empty()
                || !self.pass_through.is_empty()
                || entries().any(|it| it.fate != Fate::Unchanged),
            machines_replaced: counts().map(|count| u64::from(count.count)).sum(),
            at_most: most(counts()).filter(|_| uncounted == 0),
            at_least: unknown_counts > 0
                || counts().any(|count| count.certainty != Certainty::Exact)
                || bastions().any(|step| step.possible),
            unknown_counts,
            machines_removed: removals().map(|count| u64::from(count.count)).sum(),
            removed_at_least: may_remove || removals().any(|count| count.certainty != Certainty::Exact),
            removed_at_most: most(removals()).filter(|_| !may_remove),
            bastions_at_most: bastions().count(),
            bastions_recreated: bastions().filter(|step| !step.possible).count(),
            clusters_changed: clusters(Fate::Created) + clusters(Fate::Changed) + clusters(Fate::Deleted),
            clusters_orphaned: clusters(Fate::Orphaned),
            clusters_deleted: clusters(Fate::Deleted),
            refusals,
        }
    }
}

fn most(counts: impl Iterator<Item = Count>) -> Option<u64> {
    counts.map(|count| count.at_most.map(u64::from)).sum()
}
