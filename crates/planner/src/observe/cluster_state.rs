//! A cluster as it runs, read from Cluster API's objects alone: what `status` shows.

use std::sync::Arc;

use capx_manifest::{Key, Object};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::bastion::Bastion;
use super::members::{Members, size_of_set};
use super::progress::Progress;
use super::{bastion, built, rebalance};
use crate::model::machine_group::{Build, Role, RolloutMark};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::observed::Observed;
use crate::model::placement::Spread;
use crate::model::settings::Settings;
use crate::model::value::diff::{self, FieldChange};
use crate::model::value::meaning;
use crate::model::{capi, copies, keys, refs};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MachineGroup {
    #[serde(flatten)]
    pub progress: Progress,
    /// The fields that its outdated machines are being replaced for.
    pub causes: Vec<FieldChange>,
    pub stalled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterState {
    pub control_plane: Option<MachineGroup>,
    pub pools: Vec<MachineGroup>,
    /// The control plane's machines by zone, where the Cluster has zones.
    pub spread: Option<Spread>,
    pub bastion: Option<Bastion>,
    pub notices: Vec<Notice>,
}

impl ClusterState {
    pub fn holders(&self) -> impl Iterator<Item = &MachineGroup> {
        self.control_plane.iter().chain(&self.pools)
    }
}

pub fn survey(cluster: &Object, observed: &dyn Observed, settings: &Settings, now: Timestamp) -> ClusterState {
    let members = Members::load(observed, &cluster.key());
    let patience = settings.patience(cluster);
    let read = |holder: &Object, role: Role| {
        let progress = Progress::of(&members, holder, role, now);
        let causes = if progress.rolling { causes(&members, holder, role) } else { Vec::new() };
        MachineGroup { stalled: progress.deadline(patience).is_some_and(|deadline| deadline <= now), progress, causes }
    };
    let plane = refs::control_plane_of(cluster).and_then(|key| observed.get(&key, None));
    let control_plane = plane.as_ref().map(|plane| read(plane, Role::ControlPlane));
    let pools = members.pools();

    let mut notices: Vec<Notice> =
        pools.iter().filter_map(|pool| built::before_in_place_edit(&members, pool)).collect();
    if let Some((plane, holder)) = plane.as_ref().zip(control_plane.as_ref()) {
        notices.extend(zone_notices(cluster, plane, &holder.progress));
    }
    let bastion = bastion::find(cluster, observed, &settings.bastions).map(|site| {
        notices.extend(site.notices(cluster.name()));
        site.describe()
    });
    ClusterState {
        spread: control_plane
            .as_ref()
            .map(|it| rebalance::spread(cluster, &it.progress))
            .filter(|it| !it.domains.is_empty()),
        control_plane,
        pools: pools.iter().filter_map(|pool| Some(read(pool, Role::of(pool)?))).collect(),
        bastion,
        notices,
    }
}

/// Warnings on a control plane's spread. In mid-rollout the spread says nothing.
pub fn zone_notices(cluster: &Object, control_plane: &Object, progress: &Progress) -> Vec<Notice> {
    let spread = rebalance::spread(cluster, progress);
    if spread.domains.is_empty() || progress.rolling || progress.replicas != u32::try_from(progress.machines.len()).ok()
    {
        return Vec::new();
    }
    let fix = format!(
        "Run `kubectl capx rebalance {} -n {}`, or set {}: \"true\" on the Cluster.",
        cluster.name(),
        cluster.namespace(),
        keys::REBALANCE
    );
    let has_stacked_etcd = control_plane.get("spec.kubeadmConfigSpec.clusterConfiguration.etcd.external").is_none();
    let risk = spread.avoidable_quorum_risk().filter(|_| has_stacked_etcd);
    let found = [
        spread.is_skewed().then(|| (NoticeKind::ZoneSkew, format!("its machines are spread unevenly: {spread}"))),
        (!spread.gone.is_empty()).then(|| {
            (NoticeKind::ZoneGone, format!("it has machines outside the Cluster's failure domains: {spread}"))
        }),
        risk.map(|zone| {
            (NoticeKind::QuorumRisk, format!("losing {zone} would lose etcd's quorum, which an even spread would keep"))
        }),
    ];
    found
        .into_iter()
        .flatten()
        .map(|(kind, message)| Notice::new(kind, control_plane.key(), message, fix.clone()))
        .collect()
}

fn causes(members: &Members<'_>, holder: &Object, role: Role) -> Vec<FieldChange> {
    if let Some(mark) = RolloutMark::of(holder).filter(|mark| !mark.causes.is_empty()) {
        return mark.causes;
    }
    let build = Build::of(holder, role);
    let sets = members.sets_of(holder).into_iter().filter(|set| size_of_set(set) > 0).map(|set| Build::of(set, role));
    let machines = members.machines_of(holder, role).into_iter().filter(|_| role != Role::Deployment).map(|machine| {
        let mut old = build.clone();
        old.version = machine.str("spec.version").map(str::to_owned);
        old.infrastructure = members.cloned_from(machine).or(old.infrastructure);
        old
    });
    let explain = |old: &Key, new: &Key| {
        let [old, new] = [old, new].map(|key| members.observed.get(key, None));
        old.zip(new).map(|(old, new)| template_changes(&old, &new)).unwrap_or_default()
    };
    let old = sets.chain(machines).find(|old| !old.matches(&build));
    old.map(|old| old.changes(&build, explain)).unwrap_or_default()
}

/// How two live templates differ.
pub fn template_changes(old: &Arc<Object>, new: &Arc<Object>) -> Vec<FieldChange> {
    let changes = diff::diff("spec", &meaning::of_template(old), &meaning::of_template(new));
    let name = new.annotation(capi::CLONED_FROM).filter(|_| new.annotation(keys::SOURCE_NAME).is_none());
    diff::within(new.kind(), name.unwrap_or(copies::source_name(new)), changes)
}
