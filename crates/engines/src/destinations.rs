//! Which objects meet in one management cluster.
//!
//! A repository does not say that. Objects are taken to be together unless they cannot be: two engines that apply a
//! Cluster of one name run in two management clusters.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use capx_manifest::{DocumentRef, Key, Packed};
use capx_planner::model::capi;
use capx_planner::model::count::BlindSpot;
use capx_planner::output::Unit;

use crate::comparison::Applied;
use crate::scent::is_cluster_api;

type Name<'a> = (&'a str, &'a str, &'a str, &'a str);
type Held<'a> = (&'a Packed, &'a Applied);

/// Parts with the same one are surely applied to the same cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Company {
    /// An engine's, with its target cluster, and with the unit where variables hide the Clusters' names.
    Engine(PathBuf, String, Option<Key>),
    /// Plain files of one directory, or all under the paths that the user named.
    Files(PathBuf),
    /// A loose kustomization or chart, or files that nothing applies.
    Alone(PathBuf),
}

impl Company {
    fn path(&self) -> &Path {
        let (Self::Engine(path, ..) | Self::Files(path) | Self::Alone(path)) = self;
        path
    }
}

/// The objects of one management cluster: in the base, and in the head.
#[derive(Default)]
pub struct Destination<'a> {
    held: [Vec<Held<'a>>; 2],
    by_name: [HashMap<Name<'a>, Held<'a>>; 2],
    latest: PathBuf,
    namespace: &'a str,
}

fn name<'a>(object: &'a Packed, default: &'a str) -> Name<'a> {
    (
        object.group(),
        object.kind(),
        Some(object.namespace()).filter(|it| !it.is_empty()).unwrap_or(default),
        object.name(),
    )
}

impl<'a> Destination<'a> {
    pub fn base(&self) -> Vec<DocumentRef<'a>> {
        self.held[0].iter().map(|(document, _)| DocumentRef::Packed(document)).collect()
    }

    pub fn head(&self) -> Vec<DocumentRef<'a>> {
        self.held[1].iter().map(|(document, _)| DocumentRef::Packed(document)).collect()
    }

    pub fn is_touched(&self) -> bool {
        self.held.iter().flatten().any(|(_, applied)| applied.is_touched)
    }

    /// The head's first.
    fn sources_of(&self, key: &Key) -> impl Iterator<Item = &'a Applied> + use<'a> {
        let name = (key.group.as_str(), key.kind.as_str(), key.namespace.as_str(), key.name.as_str());
        let sides: &[HashMap<Name<'_>, Held<'a>>; 2] = &self.by_name;
        [1, 0].map(|at| sides[at].get(&name).map(|(_, applied)| *applied)).into_iter().flatten()
    }

    /// What applies the object. With `names_files`, a loose one's piece stands for that.
    pub fn unit_of(&self, key: &Key, names_files: bool) -> Option<Unit> {
        let applied = self.sources_of(key).next()?;
        applied.unit.clone().or_else(|| names_files.then(|| Unit::new(None, applied.name.to_string())))
    }

    /// Why an edit of the object may reach no cluster.
    pub fn doubt_of(&self, key: &Key) -> Option<BlindSpot> {
        self.sources_of(key).find_map(|applied| applied.doubt.clone())
    }

    /// Whether Flux fills in its variables before anything else sees them.
    pub fn is_substituted(&self, key: &Key) -> bool {
        let namespace = if key.namespace.is_empty() { self.namespace } else { &key.namespace };
        self.sources_of(&Key::new(&key.group, &key.kind, namespace, &key.name)).any(|it| it.is_substituted)
    }

    /// How well the objects fit in; `None` where they cannot be here.
    fn fit(&self, company: &Company, sides: &[Vec<Held<'a>>; 2]) -> Option<(usize, usize)> {
        let mut likeness = 0;
        for (at, (object, _)) in sides.iter().enumerate().flat_map(|(at, side)| side.iter().map(move |it| (at, it))) {
            let name = name(object, self.namespace);
            if !is_cluster_api(object) {
                continue;
            }
            if let Some((rival, applied)) = self.by_name[at].get(&name) {
                // A cluster that is also applied to itself has been pivoted, and is still one cluster.
                let is_other_engine =
                    |it: &Company| matches!(it, Company::Engine(_, target, _) if !target.contains(object.name()));
                let are_engines = is_other_engine(company) && is_other_engine(&applied.company);
                // Between plain files, a second definition that is new is a mistake, which the planner refuses.
                let is_mistake =
                    at == 1 && matches!((company, &applied.company), (Company::Files(_), Company::Files(_)));
                if !rival.equals(object) && !is_mistake || are_engines && object.kind() == capi::CLUSTER {
                    return None;
                }
            } else if let Some((other, _)) = self.by_name[1 - at].get(&name) {
                likeness += 1 + usize::from(other.equals(object));
            }
        }
        Some((likeness, self.latest.iter().zip(company.path()).take_while(|(left, right)| left == right).count()))
    }

    /// Other applications' objects may clash, which is no matter for machines: the first stands.
    fn take(&mut self, company: &Company, sides: [Vec<Held<'a>>; 2]) {
        company.path().clone_into(&mut self.latest);
        for (at, side) in sides.into_iter().enumerate() {
            for held @ (document, applied) in side {
                let (first, of_first) = *self.by_name[at].entry(name(document, self.namespace)).or_insert(held);
                let is_one_source = matches!(company, Company::Files(_)) && of_first.company == applied.company;
                let is_clash = !first.equals(document) && (is_one_source || is_cluster_api(document));
                let is_first = std::ptr::eq(first, document) && std::ptr::eq(of_first, applied);
                self.held[at].extend((is_first || is_clash).then_some(held));
            }
        }
    }
}

pub fn sort<'a>(sides: &'a [Vec<Applied>; 2], namespace: &'a str) -> Vec<Destination<'a>> {
    let mut companies: BTreeMap<&Company, [Vec<Held<'a>>; 2]> = BTreeMap::new();
    for (at, applied) in sides.iter().enumerate().flat_map(|(at, side)| side.iter().map(move |it| (at, it))) {
        companies.entry(&applied.company).or_default()[at]
            .extend(applied.file.documents.iter().map(|it| (it, applied)));
    }
    // What has moved is paired last, when all that it could pair with is placed.
    let mut companies = Vec::from_iter(companies);
    companies.sort_by_key(|(_, [base, head])| (base.is_empty(), head.is_empty()));

    let mut all: Vec<Destination<'a>> = Vec::new();
    for (company, sides) in companies {
        let fitting = all.iter().enumerate().rev().filter_map(|(at, it)| Some((it.fit(company, &sides)?, at)));
        let best = fitting.max_by_key(|(fit, _)| *fit).map_or(all.len(), |(_, at)| at);
        all.resize_with(all.len().max(best + 1), || Destination { namespace, ..Destination::default() });
        all[best].take(company, sides);
    }
    all
}
