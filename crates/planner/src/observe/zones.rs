//! Warnings on where a control plane's machines are.

use capx_manifest::Object;

use super::progress::Progress;
use super::rebalance;
use crate::model::keys;
use crate::model::notice::{Notice, NoticeKind};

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
