//! Version changes that are refused for what is running, which Cluster API's webhooks do not look at.

use capx_manifest::{Key, Object};

use super::draft::Draft;
use super::proposal::Proposal;
use crate::intent::validate::uses_kubeadm;
use crate::model::machine_group::Role;
use crate::model::notice::RefusalKind;
use crate::model::step::Count;
use crate::model::version::{MAX_SKEW, Minor};
use crate::observe::members::Members;
use crate::observe::progress::Progress;

/// The minors that run. Without Machines to ask, the one that is reported or else stated.
fn running(progress: &Progress, holder: &Object) -> Vec<Minor> {
    if !progress.machines.is_empty() {
        return progress.running_minors().collect();
    }
    holder.str("status.version").or(progress.version.as_deref()).and_then(Minor::of).into_iter().collect()
}

/// A control plane's move from one version to another.
pub struct Upgrade<'a> {
    pub object: Key,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
    pub plane: Option<(&'a Object, &'a Progress)>,
    /// Whether a ClusterClass walks through the minors between by itself.
    pub is_chained: bool,
}

pub fn check_control_plane(draft: &mut Draft<'_>, members: &Members<'_>, upgrade: &Upgrade<'_>) {
    let stated = upgrade.from.and_then(Minor::of);
    let Some(target) = upgrade.to.and_then(Minor::of).filter(|target| Some(*target) != stated) else { return };
    let minors = upgrade.plane.map_or_else(|| Vec::from_iter(stated), |(plane, progress)| running(progress, plane));
    let (Some(&lowest), Some(&highest)) = (minors.iter().min(), minors.iter().max()) else { return };
    let object = upgrade.object.clone();

    if target < highest {
        let message = format!("{target} is a downgrade: machines already run {highest}");
        let fix = format!("Kubernetes cannot go back a minor. Stay on {highest}, and fix forward.");
        return draft.refuse(RefusalKind::Downgrade, object, message, fix);
    }
    if upgrade.is_chained {
        return;
    }
    if target.ahead_of(lowest) > 1 {
        let fix = match stated.filter(|stated| *stated > lowest) {
            Some(stated) => format!(
                "Finish the upgrade to {stated} first: go back to it in Git, and commit {target} once that is Ready."
            ),
            None => format!("Upgrade to {} first.", lowest.next()),
        };
        return draft.refuse(
            RefusalKind::SkippedMinor,
            object,
            format!("{target} skips a minor: machines still run {lowest}"),
            fix,
        );
    }
    for pool in members.pools() {
        let Some(role) = Role::of(&pool) else { continue };
        let oldest = running(&Progress::of(members, &pool, role, draft.context.now), &pool).into_iter().min();
        if let Some(oldest) = oldest.filter(|oldest| target.ahead_of(*oldest) > MAX_SKEW) {
            let message = format!("its machines run {oldest}, more than {MAX_SKEW} minors behind {target}");
            draft.refuse(
                RefusalKind::VersionSkew,
                pool.key(),
                message,
                "Upgrade this pool before the control plane.".into(),
            );
        }
    }
}

/// `plane` is the version that the control plane will have.
pub fn check_pool(draft: &mut Draft<'_>, pool: &Proposal, plane: Option<&str>) {
    let Some((own, plane)) = pool.version_after().and_then(Minor::of).zip(plane.and_then(Minor::of)) else { return };
    let replaces = pool.replacement.as_ref().is_some_and(|replacement| replacement.machines != Count::exact(0));
    if own > plane && (pool.replacement.is_some() || pool.live.is_none()) {
        let message = format!("its version {own} is newer than the control plane's {plane}");
        draft.refuse(RefusalKind::VersionSkew, pool.key(), message, "Upgrade the control plane first.".into());
    } else if own != plane && replaces && uses_kubeadm(&pool.after) {
        let message = format!(
            "this edit replaces its machines, and kubeadm cannot join {own} machines to a {plane} control plane"
        );
        draft.refuse(
            RefusalKind::PinnedMinor,
            pool.key(),
            message,
            format!("Move the pool to {plane} in the same commit."),
        );
    }
}
