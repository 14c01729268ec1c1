//! The one way from manifests to rollouts, for every command and for the sidecar.
//!
//! It works on outlines, and asks for the documents of only those rollouts that are wanted.

use std::collections::{BTreeSet, HashMap};

use capx_manifest::{Document, Key, Object};

use super::partition::{Outline, Partition, partition};
use super::slips::{self, Slip};
use super::validate;
use crate::model::finding::{Code, Finding};
use crate::model::rollout::{self, Rollout, RolloutSpec, Suspect};
use crate::model::{capi, copies, keys};

/// An annotation holds them. Past this, any pool may be among those left out.
const MOST_SUSPECTS: usize = 50;

/// Which objects capx takes, and in whose name.
#[derive(Clone, Default)]
pub struct BundleOptions<'a> {
    pub source: &'a str,
    /// For objects that state no namespace. Without one they match those in `default`, and rollouts state none.
    pub namespace: Option<&'a str>,
    pub take_over: bool,
    pub revision: Option<&'a str>,
    /// Chooses among Clusters and ClusterClasses. A chosen Cluster brings its class.
    pub selector: Option<&'a (dyn Fn(&Object) -> bool + Sync)>,
}

impl BundleOptions<'_> {
    pub fn outline(&self, object: &Object) -> Outline {
        let mut outline = Outline::of(object, self.namespace.unwrap_or("default"));
        outline.selected = self.selector.is_none_or(|selects| !rollout::is_subject(&outline.key) || selects(object));
        outline
    }

    /// `members` starts with the subject. `class_hash` is that of a Cluster's class.
    pub(crate) fn rollout_of(&self, members: &[&Document], class_hash: Option<String>) -> Rollout {
        let objects: Vec<Object> = members.iter().map(|member| member.object.clone()).collect();
        let mut subject = objects.first().map(Object::key).unwrap_or_default();
        if subject.namespace.is_empty() {
            subject.namespace = self.namespace.unwrap_or_default().to_owned();
        }
        let class_hash = match objects.first() {
            Some(own) if subject.kind == capi::CLASS => {
                Some(copies::ClassHashes::of(own, &objects).committed().to_owned())
            }
            _ => class_hash,
        };
        let key = rollout::key_for(&subject);
        let (source, take_over) = (self.source.to_owned(), self.take_over);
        Rollout {
            namespace: key.namespace,
            name: key.name,
            spec: RolloutSpec { source, take_over, class_hash, waves: Vec::new(), objects },
            revision: self.revision.map(str::to_owned),
            ..Rollout::default()
        }
    }
}

/// The document at a position in the list of outlines.
pub type Documents<'d, 'f> = &'f dyn Fn(usize) -> &'d Document;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Grouping {
    pub parts: Partition,
    slips: Vec<Slip>,
    /// For each group that has any, its slips.
    suspected: HashMap<usize, Vec<usize>>,
    /// Each Cluster `a.class` beside a ClusterClass `a`: the rollout that both need, and the Cluster's position.
    namesakes: Vec<(Key, usize)>,
}

impl Grouping {
    pub fn of(outlines: &[&Outline]) -> Self {
        let parts = partition(outlines);
        let slips = slips::find(outlines, &parts);
        let mut suspected: HashMap<usize, Vec<usize>> = HashMap::new();
        for (index, slip) in slips.iter().enumerate() {
            slip.groups.iter().for_each(|group| suspected.entry(*group).or_default().push(index));
        }
        Self { namesakes: namesakes(outlines, &parts), parts, slips, suspected }
    }

    fn slips_of(&self, group: usize) -> impl Iterator<Item = &Slip> {
        self.suspected.get(&group).into_iter().flatten().map(|slip| &self.slips[*slip])
    }

    /// Whether some object outside a group may belong to it.
    pub fn has_slips(&self, group: usize) -> bool {
        self.suspected.contains_key(&group)
    }

    /// The positions of all the documents that a group's rollout is made from.
    pub fn inputs(&self, group: usize) -> impl Iterator<Item = usize> {
        let own = &self.parts.groups[group];
        let of_class = own.class.into_iter().flat_map(|class| &self.parts.groups[class].members);
        own.members.iter().chain(of_class).copied().chain(self.slips_of(group).map(|slip| slip.position))
    }

    /// The positions of the documents that [`Grouping::slips`], [`Grouping::traces`] and [`Grouping::namesakes`] read.
    pub fn fault_positions(&self) -> impl Iterator<Item = usize> {
        self.slips.iter().map(|slip| slip.position).chain(self.namesakes.iter().map(|(_, cluster)| *cluster))
    }

    pub fn members<'d>(&self, group: usize, document: Documents<'d, '_>) -> Vec<&'d Document> {
        let all = self.parts.groups[group].members.iter().map(|member| document(*member));
        let mut members: Vec<&Document> = Vec::new();
        for member in all {
            let is_known = [members.first(), members.last()].into_iter().flatten().any(|it| is_copy(it, member));
            members.extend((!is_known).then_some(member));
        }
        members
    }

    /// The rollouts of the wanted groups, in the order in which to apply them: classes, then Clusters by wave.
    pub fn rollouts(
        &self,
        wanted: impl IntoIterator<Item = usize>,
        document: Documents<'_, '_>,
        options: &BundleOptions<'_>,
    ) -> Vec<(usize, Rollout)> {
        let mut class_hashes: HashMap<usize, Option<String>> = HashMap::new();
        let mut build = |group: usize| {
            let class_hash = self.parts.groups[group].class.and_then(|class| {
                let hash = || options.rollout_of(&self.members(class, document), None).spec.class_hash;
                class_hashes.entry(class).or_insert_with(hash).clone()
            });
            (group, self.rollout(group, document, options, class_hash))
        };
        let mut rollouts: Vec<(usize, Rollout)> = wanted.into_iter().map(&mut build).collect();
        rollouts.sort_by_cached_key(|(_, rollout)| rollout.is_of_cluster().then(|| rollout.wave()));
        rollouts
    }

    pub(super) fn rollout(
        &self,
        group: usize,
        document: Documents<'_, '_>,
        options: &BundleOptions<'_>,
        class_hash: Option<String>,
    ) -> Rollout {
        let suspects = self.suspects(group, document);
        Rollout { suspects, ..options.rollout_of(&self.members(group, document), class_hash) }
    }

    fn suspects(&self, group: usize, document: Documents<'_, '_>) -> Vec<Suspect> {
        let cluster = || document(self.parts.groups[group].subject).object.name();
        let all = self.slips_of(group).map(|slip| slip.suspect(document(slip.position), cluster()));
        let mut suspects: Vec<Suspect> = all.take(MOST_SUSPECTS + 1).collect();
        suspects.iter_mut().skip(MOST_SUSPECTS).for_each(|last| last.name = None);
        suspects
    }

    /// The errors and warnings of one group by itself.
    pub fn findings(&self, group: usize, namespace: &str, document: Documents<'_, '_>) -> Vec<Finding> {
        validate::members(&self.members(group, document), namespace)
    }

    /// The files that hold a group's Cluster, pools and health checks.
    pub fn files(&self, group: usize, document: Documents<'_, '_>) -> BTreeSet<String> {
        let members = self.members(group, document).into_iter();
        let deletable = members.filter(|it| it.object.group() == capi::CORE && it.object.kind() != capi::CLASS);
        deletable.map(|it| it.origin.file.to_string()).collect()
    }

    /// An error for each object that can hardly be anything but a slip.
    pub fn slips(&self, document: Documents<'_, '_>) -> Vec<Finding> {
        self.slips.iter().filter(|slip| slip.is_likely).map(|slip| slip.finding(document(slip.position))).collect()
    }

    /// The rollouts that a Cluster and a ClusterClass would overwrite for each other, with an error for each.
    /// The error cannot give the key, as its object may state no namespace.
    pub fn namesakes(&self, document: Documents<'_, '_>) -> Vec<(Key, Finding)> {
        let error = |(rollout, cluster): &(Key, usize)| {
            let message = format!("it and a ClusterClass both need the ClusterRollout {}", rollout.name);
            let fix = "Rename the ClusterClass.".to_owned();
            (rollout.clone(), Finding::error(Code::DuplicateObject, document(*cluster), "metadata.name", message, fix))
        };
        self.namesakes.iter().map(error).collect()
    }

    /// For each Cluster that a likely slip is or names, that slip. Such a Cluster has not left on purpose.
    pub fn traces(&self, document: Documents<'_, '_>) -> HashMap<Key, Finding> {
        let mut likely: Vec<&Slip> = self.slips.iter().filter(|slip| slip.is_likely).collect();
        // A Cluster with a slip in it explains its stray pools, so it goes last and stands.
        likely.sort_by_key(|slip| slip.kind == capi::CLUSTER);
        let traces = |slip: &Slip| {
            Vec::from_iter(slip.clusters.iter().map(|it| (it.clone(), slip.finding(document(slip.position)))))
        };
        likely.into_iter().flat_map(traces).collect()
    }

    /// The slips that could take a whole Cluster out of its source, and so have an engine prune it.
    pub fn threats_to_clusters(&self, document: Documents<'_, '_>) -> Vec<Finding> {
        // A slip in a Cluster's name or namespace leaves it without pools, and them without a Cluster.
        let may_be_misnamed = |group: &usize| {
            let members = self.members(*group, document);
            capi::is_enabled(&members[0].object, keys::ALLOW_DELETE)
                && members[0].object.get("spec.topology").is_none()
                && !members.iter().any(|it| capi::is_pool(&it.object.key()))
        };
        let is_threat = |slip: &&Slip| match slip.kind {
            capi::CLUSTER => slip.is_likely,
            _ => {
                !slip.is_of_type()
                    && self.parts.pass_through.contains(&slip.position)
                    && slip.groups.iter().any(may_be_misnamed)
            }
        };
        self.slips.iter().filter(is_threat).map(|slip| slip.finding(document(slip.position))).collect()
    }
}

fn namesakes(outlines: &[&Outline], parts: &Partition) -> Vec<(Key, usize)> {
    let subjects = || parts.groups.iter().map(|group| (&outlines[group.subject].key, group.subject));
    let of_classes: BTreeSet<Key> =
        subjects().filter(|(key, _)| key.kind == capi::CLASS).map(|(key, _)| rollout::key_for(key)).collect();
    let clusters = subjects().filter(|(key, _)| key.kind == capi::CLUSTER && key.name.ends_with(rollout::CLASS_SUFFIX));
    clusters.map(|(key, at)| (rollout::key_for(key), at)).filter(|(key, _)| of_classes.contains(key)).collect()
}

fn is_copy(left: &Document, right: &Document) -> bool {
    left.object.name() == right.object.name() && left.object == right.object
}

/// Whether an object is one that a Cluster takes with it. While a source still has one, that Cluster is not deleted.
pub fn goes_with_cluster(key: &Key) -> bool {
    !rollout::is_subject(key) && !key.kind.ends_with("Template")
}

/// Why a Cluster that allows its deletion is kept, and the way out.
pub fn remnant_remark(remnant: &Key) -> (String, String) {
    let message =
        format!("it has left Git and allows its deletion, but Git still has its {} {}", remnant.kind, remnant.name);
    (message, "Check the Cluster's kind, name and namespace. To delete it, remove all its objects.".to_owned())
}
