//! Why Cluster API would refuse a Cluster for its class, or admit it and then stop.

use serde_json::Value;

use super::{Desired, Evaluation, Part, variables};
use crate::model::kinds::Kinds;
use crate::model::refs::INFRASTRUCTURE;
use crate::model::text::{list_names, nearest};
use crate::model::topology::{VERSION, Worker};
use crate::model::{copies, version};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FlawKind {
    Variable,
    Patch,
    Version,
    WorkerClass,
}

#[derive(Clone, Debug)]
pub struct Flaw {
    pub kind: FlawKind,
    /// In the Cluster.
    pub field: String,
    pub message: String,
    pub fix: String,
}

impl Evaluation {
    /// What the Cluster webhook refuses, on creation or in place of `old`.
    pub fn flaws(&self, old: Option<&Self>) -> Vec<Flaw> {
        let Some(class) = self.class() else { return Vec::new() };
        let mut found = variables::flaws(&self.cluster, class, old.map(|old| &old.cluster));
        found.extend(self.topology().workers().filter_map(|worker| self.unknown_worker_class(worker)));
        found.extend(self.unlisted_version());
        found
    }

    /// Of a new Cluster: those, or else the first patch that fails.
    pub fn first_flaws(&self, kinds: &Kinds) -> Vec<Flaw> {
        let mut found = self.flaws(None);
        if found.is_empty() {
            found.extend(self.all(kinds).find_map(|(part, desired)| desired.flaw(part)));
        }
        found
    }

    fn unknown_worker_class(&self, worker: Worker<'_>) -> Option<Flaw> {
        let blueprint = self.blueprint.as_ref().filter(|it| it.slot(&worker.slot(INFRASTRUCTURE)).is_none())?;
        let classes = blueprint.class.items(&format!("spec.workers.{}", worker.list.name));
        let near = nearest(worker.class(), classes.iter().filter_map(|it| it["class"].as_str()));
        let (pool, class) = (worker.name(), copies::source_name(&blueprint.class));
        (!worker.class().contains("${")).then(|| Flaw {
            kind: FlawKind::WorkerClass,
            field: format!("{}.class", worker.field()),
            message: format!("pool {pool} has the worker class {}, which ClusterClass {class} lacks", worker.class()),
            fix: near.map_or("Add it to the class.".to_owned(), |near| format!("Did you mean {near}?")),
        })
    }

    fn unlisted_version(&self) -> Option<Flaw> {
        let (class, stated) = (self.class()?, self.topology().version().filter(|it| !it.contains("${"))?);
        let listed = Vec::from_iter(class.items("spec.kubernetesVersions").iter().rev().filter_map(Value::as_str));
        let is_listed = listed.is_empty() || listed.iter().any(|it| it.contains("${") || version::same(it, stated));
        (!is_listed).then(|| Flaw {
            kind: FlawKind::Version,
            field: VERSION.to_owned(),
            message: format!(
                "{stated} is not among the kubernetesVersions of ClusterClass {}",
                copies::source_name(class)
            ),
            fix: format!("Add it there, or take one of {}.", list_names(&listed)),
        })
    }
}

impl Desired {
    /// The first patch that cannot be applied. It stops the whole topology.
    pub fn flaw(&self, part: Part<'_>) -> Option<Flaw> {
        let (template, failure) = self.templates.iter().find_map(|it| Some((it, it.failure.as_ref()?)))?;
        let target = format!("{} {} of {}", template.object.kind(), template.name, part.name());
        Some(Flaw {
            kind: FlawKind::Patch,
            field: "spec.topology".to_owned(),
            message: format!("patch {} fails on {target}: {}", failure.patch, failure.problem),
            fix: failure.fix.to_owned(),
        })
    }
}
