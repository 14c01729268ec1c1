//! Evening out a control plane's zones, which upstream never does.
//!
//! `rollout.after` just past the oldest machines makes it surge for each, so etcd never shrinks.

use std::sync::Arc;

use capx_manifest::Object;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::progress::Progress;
use crate::model::action::Action;
use crate::model::placement::{self, Placed, Spread};
use crate::model::{keys, machine_group, providers};

const MAX_SURGE: [&str; 2] =
    ["spec.rollout.strategy.rollingUpdate.maxSurge", "spec.rolloutStrategy.rollingUpdate.maxSurge"];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoRebalance {
    #[error("its machines are already spread evenly")]
    Even,
    #[error("the Cluster offers its control plane no failure domains")]
    NoDomains,
    #[error("capx knows where only a KubeadmControlPlane places machines")]
    UnknownPlacement,
    #[error("it is not healthy and idle: {0}")]
    Busy(String),
    #[error("with maxSurge 0 each replacement would shrink etcd; set it to 1")]
    NoSurge,
    #[error("a rollout is already set for {0}, and will even it out")]
    Scheduled(Timestamp),
    #[error("no replacement of its oldest machines is sure to even it out")]
    NoImprovement,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rebalance {
    pub after: Timestamp,
    /// The machines that go, oldest first.
    pub machines: Vec<String>,
    pub from: Spread,
    /// One of the spreads that it can end in; all are even.
    pub to: Spread,
}

/// The value of [`keys::REBALANCED`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub after: Timestamp,
    /// The domains and replicas that it was tried with, until it is seen to have worked. It is not tried twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unconfirmed: Option<String>,
}

impl Record {
    pub fn of(control_plane: &Object) -> Option<Self> {
        serde_json::from_str(control_plane.annotation(keys::REBALANCED)?).ok()
    }

    pub fn put(&self, patch: &mut Object) {
        patch.set_annotation(keys::REBALANCED, json!(self).to_string());
    }
}

pub fn max_surge(control_plane: &Object) -> usize {
    usize::from(!MAX_SURGE.iter().filter_map(|path| control_plane.get(path)).any(|surge| surge == 0 || surge == "0"))
}

pub fn spread(cluster: &Object, progress: &Progress) -> Spread {
    let staying = progress.machines.iter().filter(|machine| !machine.deleting);
    Spread::of(&placement::domains(cluster), staying.map(|machine| machine.failure_domain.as_deref()))
}

/// What a rebalance depends on.
pub fn circumstances(cluster: &Object, progress: &Progress) -> String {
    format!("{} in {}", progress.replicas.unwrap_or(1), placement::domains(cluster).join(","))
}

/// Finds the fewest oldest machines whose replacement is sure to even the spread.
pub fn propose(
    cluster: &Object,
    control_plane: &Object,
    progress: &Progress,
    now: Timestamp,
) -> Result<Rebalance, NoRebalance> {
    let domains = placement::domains(cluster);
    let from = spread(cluster, progress);
    let scheduled = machine_group::rollout_after(control_plane).filter(|after| *after > now);
    match (&progress.pending, scheduled) {
        _ if domains.is_empty() => return Err(NoRebalance::NoDomains),
        (Some(pending), _) => return Err(NoRebalance::Busy(pending.clone())),
        _ if from.is_even() => return Err(NoRebalance::Even),
        _ if control_plane.kind() != providers::KUBEADM_CONTROL_PLANE => {
            return Err(NoRebalance::UnknownPlacement);
        }
        (_, Some(after)) => return Err(NoRebalance::Scheduled(after)),
        _ if max_surge(control_plane) == 0 => return Err(NoRebalance::NoSurge),
        _ => {}
    }
    let cutoffs =
        progress.machines.iter().filter_map(|machine| machine.created?.checked_add(SignedDuration::from_secs(1)).ok());
    for after in cutoffs {
        let is_replaced = |created: Option<Timestamp>| created.is_some_and(|created| created < after);
        let placed = progress
            .machines
            .iter()
            .map(|it| Placed { domain: it.failure_domain.as_deref(), outdated: is_replaced(it.created) });
        let ends = placement::outcomes(&domains, &placed.collect::<Vec<_>>(), progress.replicas.unwrap_or(1));
        if let Some(to) = ends.first().filter(|_| ends.iter().all(Spread::is_even)) {
            let machines = progress.machines.iter().filter(|it| is_replaced(it.created)).map(|it| it.name.clone());
            return Ok(Rebalance { after, machines: machines.collect(), from, to: to.clone() });
        }
    }
    Err(NoRebalance::NoImprovement)
}

impl Rebalance {
    /// A patch, not an apply: the field must outlast every sync, since dropping it stops the roll.
    pub fn action(&self, cluster: &Object, control_plane: &Arc<Object>, progress: &Progress) -> Action {
        let mut patch = Object::default();
        patch.set(machine_group::rollout_after_path(control_plane), self.after.to_string());
        Record { after: self.after, unconfirmed: Some(circumstances(cluster, progress)) }.put(&mut patch);
        Action::Patch { live: control_plane.clone(), patch: patch.0 }
    }
}
