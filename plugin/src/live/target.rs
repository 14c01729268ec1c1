//! What `suspend`, `resume` and `approve` act on: a Cluster, its ClusterRollout, or both.

use std::collections::BTreeMap;

use capx_manifest::{Key, Object};
use capx_planner::model::keys;
use capx_planner::model::rollout;
use clap::Args;

use crate::error::{Error, Result};
use crate::input::Selection;
use crate::live::connection::Management;
use crate::live::describe;
use crate::live::scope::{no_such_cluster, place};

pub const AT_ONCE: usize = 16;

#[derive(Debug, Args)]
pub struct Choice {
    /// The Cluster, or NAME.class for a ClusterClass
    #[arg(value_name = "CLUSTER", required_unless_present_any = ["all", "selector"], conflicts_with_all = ["all", "selector", "all_namespaces"])]
    pub name: Option<String>,
    /// Every Cluster and ClusterClass of the namespace
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selection: Selection,
    /// With --all or -l, those of every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
}

#[derive(Debug, Default)]
pub struct Target {
    /// The Cluster or ClusterClass, which need not be there.
    pub subject: Key,
    pub cluster: Option<Object>,
    pub rollout: Option<Object>,
}

impl Choice {
    pub fn new(name: Option<String>, selection: Selection, all_namespaces: bool) -> Self {
        Self { name, all: false, selection, all_namespaces }
    }

    pub fn namespace<'a>(&self, management: &'a Management) -> Option<&'a str> {
        (!self.all_namespaces).then_some(&management.namespace)
    }

    /// At least one.
    pub async fn targets(&self, management: &Management) -> Result<Vec<Target>> {
        let (api, namespace) = (&management.api, self.namespace(management));
        let mut found: Vec<Object> = Vec::new();
        for resource in [management.clusters()?].into_iter().chain(management.rollouts()) {
            match &self.name {
                Some(name) => found.extend(api.get(&resource, &management.namespace, name).await?),
                None => found.extend(api.list(&resource, namespace).await?),
            }
        }
        let mut targets: BTreeMap<Key, Target> = BTreeMap::new();
        for object in found {
            let is_rollout = object.kind() == rollout::KIND;
            let subject = if is_rollout { describe::subject(&object.key()) } else { object.key() };
            let target = targets.entry(subject.clone()).or_insert_with(|| Target { subject, ..Target::default() });
            *(if is_rollout { &mut target.rollout } else { &mut target.cluster }) = Some(object);
        }
        targets.retain(|_, target| self.selection.selects_cluster(target.cluster.as_ref(), target.rollout.as_ref()));
        match &self.name {
            _ if !targets.is_empty() => Ok(targets.into_values().collect()),
            Some(name) => Err(no_such_cluster(name, namespace)),
            None => Err(Error::new(format!("there is no Cluster{} {}", self.selection.wording(), place(namespace)))
                .hint("choose a namespace with -n, or all of them with -A")),
        }
    }
}

impl Target {
    pub fn is_suspended(&self) -> bool {
        self.cluster.iter().chain(&self.rollout).any(|it| it.annotation(keys::SUSPENDED).is_some())
    }
}
