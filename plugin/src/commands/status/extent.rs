//! How much of a kind to list, so that reading a few clusters does not cost a fleet's time.

use std::collections::BTreeSet;

use capx_controller::{Filter, Resource};
use capx_manifest::Key;
use capx_planner::model::capi;

/// More objects of one kind than this are the parts of Machines, which one list by label finds.
const FEW: usize = 2;
/// For more than this, requests by name cost more than the kind's whole list may.
const MANY: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Whole,
    /// `None` is every namespace.
    Named {
        namespace: Option<String>,
        name: String,
    },
    /// Those with the label by which Cluster API itself finds a Cluster's objects.
    Labelled {
        namespace: String,
        cluster: String,
    },
    /// Those without it. People write pools, and only Cluster API's webhook labels them.
    Unlabelled {
        namespace: String,
    },
}

pub type Need = (Resource, Extent);

impl Extent {
    /// Together, these hold all the objects of a kind that belong to one Cluster.
    pub fn of_cluster(resource: &Resource, namespace: &str, cluster: &str) -> impl Iterator<Item = Self> {
        let is_stated = capi::is_dependent(&Key::new(&resource.group, &resource.kind, namespace, ""));
        let unlabelled = is_stated.then(|| Self::Unlabelled { namespace: namespace.into() });
        [Self::Labelled { namespace: namespace.into(), cluster: cluster.into() }].into_iter().chain(unlabelled)
    }

    /// The namespace and the filter of its list; `None` for the whole kind.
    pub fn request(&self) -> Option<(Option<&str>, Filter)> {
        let label = capi::CLUSTER_NAME;
        match self {
            Self::Whole => None,
            Self::Named { namespace, name } => Some((namespace.as_deref(), Filter::Name(name.clone()))),
            Self::Labelled { namespace, cluster } => {
                Some((Some(namespace), Filter::Labels(format!("{label}={cluster}"))))
            }
            Self::Unlabelled { namespace } => Some((Some(namespace), Filter::Labels(format!("!{label}")))),
        }
    }
}

/// The lists to make next for what one question about `subject` has lacked.
pub fn to_list(lacking: &BTreeSet<Need>, subject: &Key, loaded: &BTreeSet<Need>) -> BTreeSet<Need> {
    let labelled = Extent::Labelled { namespace: subject.namespace.clone(), cluster: subject.name.clone() };
    let widen = |(resource, extent): &Need| {
        let alike = lacking.iter().filter(|(other, _)| other == resource);
        let extent = match alike.clone().take(MANY + 1).count() {
            _ if alike.clone().next().is_some_and(|(_, first)| *first == Extent::Whole) => &Extent::Whole,
            count if count <= FEW => extent,
            _ if !loaded.contains(&(resource.clone(), labelled.clone())) => &labelled,
            count if count <= MANY => extent,
            _ => &Extent::Whole,
        };
        (resource.clone(), extent.clone())
    };
    lacking.iter().map(widen).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_parts_are_sought_by_label_and_those_that_lack_it_by_name_or_whole() {
        let need = |extent| (Resource::new("infrastructure.cluster.x-k8s.io/v1beta2", "AWSMachine", "", true), extent);
        let named = |count: usize| -> BTreeSet<Need> {
            (0..count).map(|it| need(Extent::Named { namespace: Some("ns".into()), name: it.to_string() })).collect()
        };
        let by_label = BTreeSet::from([need(Extent::Labelled { namespace: "ns".into(), cluster: "prod".into() })]);
        let next = |count, loaded| to_list(&named(count), &capi::cluster_key("ns", "prod"), loaded);
        let nothing = BTreeSet::new();
        assert_eq!(next(1, &nothing), named(1));
        assert_eq!(next(500, &nothing), by_label);
        assert_eq!(next(5, &by_label), named(5));
        assert_eq!(next(500, &by_label), BTreeSet::from([need(Extent::Whole)]));
    }
}
