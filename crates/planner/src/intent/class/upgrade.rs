//! The versions that the topology controller takes a control plane and its pools through.

use capx_manifest::Object;
use serde_json::Value;

use crate::model::topology::Topology;
use crate::model::version::{self, MAX_SKEW, Minor};

/// No class lists more versions.
const MOST_STEPS: u64 = 100;

/// Where a control plane or pool comes to rest, and after how many upgrades.
#[derive(Clone, Debug, PartialEq)]
pub struct Course {
    pub version: String,
    pub steps: u32,
}

impl Course {
    fn from(version: &str) -> Self {
        Self { version: version.to_owned(), steps: 0 }
    }

    fn step(&mut self, version: &str) {
        *self = Self { version: version.to_owned(), steps: self.steps + 1 };
    }
}

pub struct Courses {
    pub plane: Course,
    /// In the topology's order. `None` for a pool that does not exist yet.
    pub pools: Vec<Option<Course>>,
}

pub fn extension(class: &Object) -> Option<&str> {
    class.str("spec.upgrade.external.generateUpgradePlanExtension")
}

pub fn listed(class: &Object) -> impl DoubleEndedIterator<Item = &str> {
    class.items("spec.kubernetesVersions").iter().filter_map(Value::as_str)
}

/// Whether the class lets a Cluster move up several minors in one write.
pub fn is_chained(class: &Object) -> bool {
    extension(class).is_some() || listed(class).next().is_some()
}

/// From the versions that they have now. Without a list in the class, these are the fewest steps that can do.
pub fn courses<'a>(
    topology: Topology<'_>,
    class: Option<&Object>,
    plane: &str,
    pools: impl Iterator<Item = Option<&'a str>>,
) -> Courses {
    let target = topology.version().unwrap_or(plane);
    let (mut plane, mut pools) = (Course::from(plane), Vec::from_iter(pools.map(|it| it.map(Course::from))));
    loop {
        let oldest = pools.iter().flatten().filter_map(|pool| Minor::of(&pool.version)).min();
        let own = Minor::of(&plane.version).filter(|own| Some(*own) != Minor::of(target));
        let is_at_limit = own.zip(oldest).is_some_and(|(own, oldest)| own.ahead_of(oldest) >= MAX_SKEW);
        if !is_at_limit && !version::same(&plane.version, target) {
            plane.step(&next_version(&plane.version, target, class));
            continue;
        }
        let free = pools.iter_mut().zip(topology.workers()).filter(|(_, worker)| !topology.holds(*worker));
        let is_behind =
            |pool: &&mut Course| [&plane.version, target].iter().all(|it| !version::same(&pool.version, it));
        let behind = Vec::from_iter(free.filter_map(|(pool, _)| pool.as_mut()).filter(is_behind));
        if behind.is_empty() {
            return Courses { plane, pools };
        }
        behind.into_iter().for_each(|pool| pool.step(&plane.version));
    }
}

fn next_version(from: &str, target: &str, class: Option<&Object>) -> String {
    let minors = Minor::of(from).zip(Minor::of(target));
    let Some((from, _)) = minors.filter(|(from, to)| (2..MOST_STEPS).contains(&to.ahead_of(*from))) else {
        return target.to_owned();
    };
    let last = class.and_then(|class| listed(class).rfind(|it| Minor::of(it) == Some(from.next())));
    last.map_or_else(|| format!("{}.0", from.next()), str::to_owned)
}
