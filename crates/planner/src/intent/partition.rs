//! Which objects belong to which Cluster or ClusterClass.
//!
//! It works on outlines, so that a caller can keep those and read only the objects of the groups that changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use capx_manifest::{Key, Object};

use super::likeness::Likeness;
use crate::model::capi::{self, CORE};
use crate::model::{refs, rollout};

/// All that partitioning needs to know of an object.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    pub key: Key,
    /// Whether the user's selector takes this Cluster or ClusterClass.
    pub selected: bool,
    /// The Cluster of a pool or health check, or the ClusterClass of a Cluster.
    pub(super) parent: Option<Key>,
    references: Box<[Key]>,
    pub(super) likeness: Option<Box<Likeness>>,
}

impl Outline {
    /// `namespace` is that of an object that states none.
    pub fn of(object: &Object, namespace: &str) -> Self {
        let mut key = object.key();
        if key.namespace.is_empty() {
            key.namespace = namespace.to_owned();
        }
        let parent = if capi::is_dependent(&key) {
            capi::cluster_name(object).map(|name| capi::cluster_key(&key.namespace, name))
        } else {
            capi::class_of(object, &key.namespace).filter(|_| object.is(CORE, capi::CLUSTER))
        };
        let mut references: Vec<Key> = refs::references(object, &key.namespace).into_iter().map(|it| it.key).collect();
        if references.is_empty() && !key.kind.ends_with("Template") && key.group != rollout::GROUP {
            refs::anything_referenced(&object.0["spec"], &key.namespace, &mut references);
            references.retain(|key| key.kind.ends_with("Template"));
        }
        Self {
            key,
            selected: true,
            parent,
            references: references.into(),
            likeness: Likeness::of(object).map(Box::new),
        }
    }
}

/// Positions in the list of outlines.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub subject: usize,
    /// The subject too, in the order of their keys: moving objects between files changes nothing.
    pub members: Vec<usize>,
    /// The group of the Cluster's class, where the same source holds it.
    pub class: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partition {
    pub groups: Vec<Group>,
    /// Objects that no rollout holds, and templates that such an object needs under their name in Git.
    pub pass_through: Vec<usize>,
    /// The objects of the Clusters and ClusterClasses that the selector leaves out.
    pub unselected: Vec<usize>,
}

/// Whether a reference may bring an object into a rollout. Credentials and built-in kinds never come.
pub fn may_be_held(key: &Key) -> bool {
    let group = key.group.as_str();
    let is_built_in = !group.contains('.') || group.ends_with(".k8s.io");
    !(is_built_in || group == CORE || group == rollout::GROUP || key.kind.ends_with("Identity"))
}

pub fn partition(outlines: &[&Outline]) -> Partition {
    let mut by_key: HashMap<&Key, Vec<usize>> = HashMap::with_capacity(outlines.len());
    let mut roots: BTreeMap<&Key, Vec<usize>> = BTreeMap::new();
    for (index, outline) in outlines.iter().enumerate() {
        by_key.entry(&outline.key).or_default().push(index);
        if rollout::is_subject(&outline.key) {
            roots.entry(&outline.key).or_default().push(index);
        }
    }
    for (index, outline) in outlines.iter().enumerate().filter(|(_, it)| capi::is_dependent(&it.key)) {
        if let Some(members) = outline.parent.as_ref().and_then(|cluster| roots.get_mut(cluster)) {
            members.push(index);
        }
    }
    let reach = |start: Vec<usize>| {
        let mut reached: BTreeSet<usize> = start.iter().copied().collect();
        let mut queue = start;
        while let Some(index) = queue.pop() {
            let targets = outlines[index].references.iter().filter(|key| may_be_held(key));
            queue.extend(targets.filter_map(|key| by_key.get(key)).flatten().filter(|found| reached.insert(**found)));
        }
        reached
    };

    let chosen_clusters = roots.values().map(|members| outlines[members[0]]).filter(|subject| subject.selected);
    let needed_classes: BTreeSet<&Key> = chosen_clusters.filter_map(|cluster| cluster.parent.as_ref()).collect();
    let mut result = Partition::default();
    let mut placed = vec![false; outlines.len()];
    let mut unselected = BTreeSet::new();
    let mut group_of: HashMap<&Key, usize> = HashMap::new();
    for (key, start) in roots {
        let subject = start[0];
        let mut members: Vec<usize> = reach(start).into_iter().collect();
        members.iter().for_each(|member| placed[*member] = true);
        if outlines[subject].selected || needed_classes.contains(key) {
            members.sort_by_key(|member| (*member != subject, &outlines[*member].key));
            group_of.insert(key, result.groups.len());
            result.groups.push(Group { subject, members, class: None });
        } else {
            unselected.extend(members);
        }
    }
    for group in &mut result.groups {
        group.class = outlines[group.subject].parent.as_ref().and_then(|class| group_of.get(class).copied());
    }

    // An unused template does not drag the templates that it names out of their rollouts.
    let (unused, others): (Vec<usize>, Vec<usize>) = (0..outlines.len())
        .filter(|index| !placed[*index])
        .partition(|it| outlines[*it].key.kind.ends_with("Template"));
    let mut pass_through = reach(others);
    pass_through.extend(unused);
    result.unselected = unselected.difference(&pass_through).copied().collect();
    result.pass_through = pass_through.into_iter().collect();
    result
}
