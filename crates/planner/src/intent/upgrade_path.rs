//! Finding the commits that take a cluster through each minor, where the newest commit alone would skip one.

use std::collections::BTreeSet;

use capx_manifest::Object;
use serde_json::Value;

use super::class::upgrade::is_chained;
use crate::model::machine_group::{REPLICAS, Role};
use crate::model::rollout::{self, Rollout, Stop};
use crate::model::topology::{CONTROL_PLANE_REPLICAS, Topology, WORKER_LISTS};
use crate::model::version::Minor;
use crate::model::{capi, keys};

/// How far back a search looks.
pub const MOST_COMMITS: usize = 1000;

/// A Cluster's rollout as one commit has it, with that of its class.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Committed {
    pub rollout: Rollout,
    pub class: Option<Rollout>,
}

impl Committed {
    pub fn new(rollout: Rollout, class: Option<Rollout>, revision: Option<&str>) -> Self {
        let at = |rollout: Rollout| Rollout { revision: revision.map(str::to_owned), ..rollout };
        Self { rollout: at(rollout), class: class.map(at) }
    }
}

/// What a commit has of the cluster that is searched for.
#[non_exhaustive]
pub enum Found {
    Valid(Box<Committed>),
    /// The commit, or the cluster in it, has an error.
    Broken,
    Absent,
}

/// It is shown commits newest first, and none before its children.
pub struct Search {
    head: Committed,
    running: Minor,
    wanted: Minor,
    /// The pools that run and that stay, which no stop may lack.
    kept: BTreeSet<String>,
    /// The commits that may be the next stop, or lead to it.
    frontier: BTreeSet<String>,
    /// The newest first.
    stops: Vec<Committed>,
}

impl Search {
    /// `None` where `head` needs no stop. `present` is what the cluster has now, and `from` the commit to look at first.
    pub fn new(head: Committed, present: &Rollout, running: Minor, from: &str) -> Option<Self> {
        let target = head.rollout.minor().filter(|it| it.major == running.major && it.ahead_of(running) > 1)?;
        let walks = head.class.as_ref().and_then(Rollout::subject).is_some_and(is_chained);
        let kept = &pools(&head.rollout) & &pools(present);
        let frontier = BTreeSet::from([from.to_owned()]);
        (!walks).then(|| Self { head, running, wanted: target.previous(), kept, frontier, stops: Vec::new() })
    }

    pub fn wants(&self, commit: &str) -> bool {
        self.wanted > self.running && self.frontier.contains(commit)
    }

    /// A commit at an earlier minor ends the search behind it: what lies there is an attempt that was taken back.
    pub fn visit(&mut self, commit: &str, parents: &[String], found: Found) {
        self.frontier.remove(commit);
        match found {
            Found::Absent => return,
            Found::Valid(it) if it.rollout.minor() < Some(self.wanted) => return,
            Found::Valid(it) if it.rollout.minor() == Some(self.wanted) && self.kept.is_subset(&pools(&it.rollout)) => {
                self.stops.push(*it);
                self.frontier.clear();
                self.wanted = self.wanted.previous();
            }
            Found::Valid(_) | Found::Broken => {}
        }
        self.frontier.extend(parents.iter().cloned());
    }

    /// The commits to roll out in turn, the newest last; `None` if some minor has none.
    pub fn finish(self) -> Option<Vec<Committed>> {
        let mut path = vec![self.head.clone()];
        for mut stop in self.stops {
            stop.rollout.upgrade_path = path.iter().rev().filter_map(|later| later.rollout.stop()).collect();
            keep_up(&mut stop.rollout, &self.head.rollout);
            if let Some(class) = &mut stop.class
                && let Some((subject, hash)) = class.subject().zip(class.spec.class_hash.as_ref())
            {
                class.name = rollout::key_for_earlier(&class.key_of(subject), hash).name;
            }
            path.push(stop);
        }
        path.reverse();
        (self.wanted == self.running).then_some(path)
    }
}

pub fn describe(path: &[Stop]) -> String {
    format!("it is upgraded one commit at a time: {}", Vec::from_iter(path.iter().map(Stop::to_string)).join(" → "))
}

fn pools(rollout: &Rollout) -> BTreeSet<String> {
    let plain = rollout.spec.objects.iter().filter(|object| capi::is_pool(&object.key())).map(Object::name);
    let workers = rollout.subject().into_iter().flat_map(|cluster| Topology(cluster).workers().map(|it| it.name()));
    plain.chain(workers).map(str::to_owned).collect()
}

/// Sizes, pauses and capx's own settings are the newest commit's from the start.
fn keep_up(stop: &mut Rollout, head: &Rollout) {
    stop.suspects.extend(head.suspects.iter().filter(|it| !stop.suspects.contains(it)).cloned().collect::<Vec<_>>());
    for object in stop.spec.objects.iter_mut().filter(|it| it.kind() == capi::CLUSTER || Role::of(it).is_some()) {
        let Some(newest) = head.spec.objects.iter().find(|it| it.name() == object.name() && it.kind() == object.kind())
        else {
            continue;
        };
        for path in [REPLICAS, CONTROL_PLANE_REPLICAS, "spec.paused"] {
            match newest.get(path) {
                Some(value) => object.set(path, value.clone()),
                None => drop(object.remove(path)),
            }
        }
        copy_annotations(&mut object.0, &newest.0);
        for list in WORKER_LISTS {
            for entry in object.get_mut(list.path).and_then(Value::as_array_mut).into_iter().flatten() {
                let Some(newest) = newest.items(list.path).iter().find(|it| it["name"] == entry["name"]) else {
                    continue;
                };
                copy_annotations(entry, newest);
                if let Some(entry) = entry.as_object_mut() {
                    entry.remove("replicas");
                    entry.extend(newest.get("replicas").map(|size| ("replicas".to_owned(), size.clone())));
                }
            }
        }
    }
}

fn copy_annotations(to: &mut Value, from: &Value) {
    let is_copied = |key: &str| {
        (key.starts_with("capx.dev/") && key != keys::VERSION)
            || [capi::PAUSED, capi::AUTOSCALER_MIN, capi::AUTOSCALER_MAX].contains(&key)
    };
    let all = |it: &Value| it["metadata"]["annotations"].as_object().cloned().unwrap_or_default().into_iter();
    let mut object = Object(to.take());
    let old = all(&object.0).filter(|(key, _)| !is_copied(key));
    let annotations: serde_json::Map<String, Value> = old.chain(all(from).filter(|(key, _)| is_copied(key))).collect();
    object.remove("metadata.annotations");
    if !annotations.is_empty() {
        object.set("metadata.annotations", annotations);
    } else if object.get("metadata").is_some_and(|it| it.as_object().is_some_and(|it| it.is_empty())) {
        object.remove("metadata");
    }
    *to = object.0;
}
