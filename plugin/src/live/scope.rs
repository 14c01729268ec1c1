//! Which namespaces a command looks at, and the live objects that its arguments name.

use capx_controller::{Error as ApiError, Resource};
use capx_manifest::Object;
use capx_planner::model::capi;
use capx_planner::model::rollout::Rollout;
use clap::Args;

use super::connection::Management;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Args)]
pub struct Scope {
    /// Look in every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
}

impl Scope {
    /// `None` is every namespace.
    pub fn namespace(self, management: &Management) -> Option<&str> {
        (!self.all_namespaces).then_some(&management.namespace)
    }
}

/// The one namespace that holds the rollouts and their classes, so that rights in it are enough.
pub fn shared_namespace(rollouts: &[Rollout]) -> Option<String> {
    let class = |rollout: &Rollout| capi::class_of(rollout.subject()?, &rollout.namespace);
    let own = rollouts.iter().map(|rollout| rollout.namespace.clone());
    let mut all = own.chain(rollouts.iter().filter_map(class).map(|class| class.namespace));
    let first = all.next()?;
    all.all(|namespace| namespace == first).then_some(first)
}

/// `in namespace NAME`, or `in any namespace`.
pub fn place(namespace: Option<&str>) -> String {
    namespace.map_or("in any namespace".into(), |namespace| format!("in namespace {namespace}"))
}

pub fn no_such_cluster(name: &str, namespace: Option<&str>) -> Error {
    Error::new(format!("there is no Cluster {name} {}", place(namespace)))
        .hint("`kubectl capx status -A` lists the clusters; choose a namespace with -n")
}

impl Management {
    pub fn clusters(&self) -> Result<Resource> {
        self.api.catalog().find(capi::CORE, capi::CLUSTER, None).cloned().ok_or_else(|| {
            Error::new("this cluster does not serve Cluster API")
                .hint("choose the management cluster with --context or --kubeconfig")
        })
    }

    /// `None` where capx's CRDs are not installed.
    pub fn rollouts(&self) -> Option<Resource> {
        let rollouts = Resource::rollouts();
        self.api.catalog().versions(&rollouts.group, &rollouts.kind).contains(&rollouts).then_some(rollouts)
    }

    /// The Cluster of this name in the namespace, which must be there.
    pub async fn cluster(&self, name: &str) -> Result<Object> {
        let found = self.api.get(&self.clusters()?, &self.namespace, name).await?;
        found.ok_or_else(|| no_such_cluster(name, Some(&self.namespace)))
    }

    pub async fn stored_rollout(&self, name: &str) -> Result<Option<Object>, ApiError> {
        match self.rollouts() {
            Some(rollouts) => self.api.get(&rollouts, &self.namespace, name).await,
            None => Ok(None),
        }
    }
}
