//! What a fleet's table shows of one running cluster. A ClusterRollout's status has it, which spares a reader the Machines.

use std::collections::BTreeSet;
use std::fmt;

use capx_manifest::{Object, digest};
use capx_planner::model::machine_group::Role;
use capx_planner::model::notice::Notice;
use capx_planner::model::observed::Observed;
use capx_planner::model::state::State;
use capx_planner::model::version::{self, Minor};
use capx_planner::model::{capi, keys};
use capx_planner::observe::bastion::{Bastion, Phase};
use capx_planner::observe::progress::Progress;
use capx_planner::output::{ClusterStatus, GroupStatus};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// Stands for the Cluster as it was seen.
    cluster: String,
    /// By the cluster's own specs, whatever Git says.
    pub state: State,
    /// The first that those specs give rise to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<Notice>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub halted_pools: Vec<String>,
    #[serde(flatten)]
    pub running: Running,
}

impl Summary {
    pub fn of(cluster: &Object, found: &ClusterStatus, observed: &dyn Observed) -> Self {
        Self {
            cluster: fingerprint(cluster),
            state: found.state,
            notice: found.notices.first().cloned(),
            halted_pools: halted_pools(&found.pools, observed),
            running: Running::of(found.control_plane.as_ref(), &found.pools, found.bastion.as_ref()),
        }
    }

    /// False once the Cluster has been edited, paused, suspended, deleted or made anew.
    pub fn is_about(&self, cluster: &Object) -> bool {
        self.cluster == fingerprint(cluster)
    }
}

fn fingerprint(cluster: &Object) -> String {
    let (generation, suspension) = (cluster.int("metadata.generation"), cluster.annotation(keys::SUSPENDED));
    digest(&json!([cluster.uid(), generation, cluster.is_deleting(), capi::is_paused(cluster), suspension]))[..16]
        .into()
}

/// The pools whose `spec.paused` stops their rollout.
pub fn halted_pools(pools: &[GroupStatus], observed: &dyn Observed) -> Vec<String> {
    let keys = pools.iter().map(|pool| &pool.progress.object);
    let halted = keys.filter(|key| observed.get(key, None).is_some_and(|pool| pool.bool("spec.paused") == Some(true)));
    halted.map(|key| key.name.clone()).collect()
}

/// A cluster's machines and bastion, counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Running {
    /// The [`versions`] of the control plane, or else of the first pool that has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub versions: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_plane: Option<Tally>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workers: Option<Tally>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bastion: Option<BastionState>,
    /// Whether a control-plane machine has joined at a newer minor than others run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spans_minors: bool,
}

impl Running {
    pub fn of(plane: Option<&GroupStatus>, pools: &[GroupStatus], bastion: Option<&Bastion>) -> Self {
        let (plane, pools) = (plane.map(|it| &it.progress), Vec::from_iter(pools.iter().map(|it| &it.progress)));
        let groups = || plane.iter().chain(&pools).copied();
        let mut minors = groups().flat_map(|it| &it.machines).filter_map(|it| Minor::of(it.version.as_deref()?));
        let joined = plane.and_then(|plane| {
            Minor::of(plane.version.as_deref()?).filter(|wanted| plane.running_minors().any(|it| it == *wanted))
        });
        Self {
            versions: groups().find_map(versions),
            control_plane: plane.map(|plane| Tally::of(&[plane])),
            workers: (!pools.is_empty()).then(|| Tally::of(&pools)),
            bastion: bastion.map(BastionState::of),
            spans_minors: joined.is_some_and(|joined| minors.any(|minor| minor < joined)),
        }
    }
}

/// `1/3`: how many machines are up to date and ready, of those that should be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// `None` where a provider keeps its machines to itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished: Option<usize>,
    pub wanted: usize,
    pub done: bool,
}

impl Tally {
    pub fn of(groups: &[&Progress]) -> Self {
        let wanted = |it: &Progress| it.replicas.map_or(it.machines.len(), |replicas| replicas as usize);
        let finished = |group: &&Progress| {
            let good = group.machines.iter().filter(|it| it.up_to_date && it.ready && !it.deleting);
            match group.role {
                // A finished pool need have no Machines.
                _ if group.is_done() => Some(wanted(group)),
                Role::MachinePool if group.machines.is_empty() => None,
                _ => Some(good.count().min(wanted(group))),
            }
        };
        Self {
            finished: groups.iter().map(finished).sum(),
            wanted: groups.iter().copied().map(wanted).sum(),
            done: groups.iter().all(|group| group.is_done()),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.finished {
            Some(finished) => write!(f, "{finished}/{}", self.wanted),
            None => write!(f, "?/{}", self.wanted),
        }
    }
}

/// The version, after those that machines still run.
pub fn versions(progress: &Progress) -> Option<String> {
    let wanted = progress.version.as_deref()?;
    let outdated = progress.machines.iter().filter(|it| !it.up_to_date || progress.role != Role::MachinePool);
    let running = outdated.filter_map(|machine| machine.version.as_deref());
    let old = Vec::from_iter(running.filter(|it| !version::same(it, wanted)).collect::<BTreeSet<_>>());
    Some(if old.is_empty() { wanted.to_owned() } else { format!("{} → {wanted}", old.join(", ")) })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum BastionState {
    Running,
    /// It runs, and differs from its spec.
    Outdated,
    /// Its provider reports no instance.
    Enabled,
    Off,
    Starting,
    Stopping,
}

impl BastionState {
    pub fn of(bastion: &Bastion) -> Self {
        match bastion.phase {
            Phase::Running if bastion.differs.is_empty() => Self::Running,
            Phase::Running => Self::Outdated,
            Phase::Unreported => Self::Enabled,
            Phase::Off => Self::Off,
            Phase::Starting => Self::Starting,
            Phase::Stopping => Self::Stopping,
        }
    }
}

impl fmt::Display for BastionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
