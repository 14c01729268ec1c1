//! Version changes that are refused for what is running, which Cluster API's webhooks do not look at.

use capx_manifest::Key;

use super::proposal::Proposal;
use super::{Basis, Change};
use crate::intent::class::upgrade::is_chained;
use crate::intent::validate::{skips_kubeadm_skew, uses_kubeadm};
use crate::model::count::Count;
use crate::model::notice::{Notice, NoticeKind, RefusalKind};
use crate::model::version::{MAX_SKEW, Minor};
use crate::observe::{ClusterState, MachineGroup};

/// The minors that run. Without Machines to ask, the one that is reported or else stated.
fn running(state: &ClusterState<'_>, MachineGroup { live, progress, .. }: &MachineGroup) -> Vec<Minor> {
    if !progress.machines.is_empty() {
        return progress.running_minors().collect();
    }
    state
        .settings
        .kinds()
        .of(live)
        .running_version(live)
        .or(progress.version.as_deref())
        .and_then(Minor::of)
        .into_iter()
        .collect()
}

/// The minor that the next upgrade starts from; `None` where a ClusterClass or a provider walks through minors itself.
pub fn running_minor(state: &ClusterState<'_>) -> Option<Minor> {
    let plane = state.control_plane.as_ref()?;
    let walks = match state.class_of(state.subject.as_ref()?) {
        Some(class) => is_chained(&class),
        None => state.settings.kinds().of(&plane.live).version.skips_minors,
    };
    running(state, plane).into_iter().min().filter(|_| !walks)
}

/// A control plane's move from one version to another.
pub struct Upgrade<'a> {
    pub object: Key,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
    /// Whether its provider or its ClusterClass walks through the minors between by itself.
    pub skips_minors: bool,
    /// Whether a ClusterClass upgrades the pools on the way.
    pub takes_pools_along: bool,
}

/// Whether `to` is an earlier minor than a base revision's, which may well never have run.
pub fn may_not_run(basis: Basis<'_>, from: Option<&str>, to: Option<&str>) -> bool {
    let minors = from.and_then(Minor::of).zip(to.and_then(Minor::of));
    basis.state.observed.is_assumed_finished() && minors.is_some_and(|(from, to)| to < from)
}

pub fn check_control_plane(basis: Basis<'_>, upgrade: &Upgrade<'_>) -> Option<Change> {
    let stated = upgrade.from.and_then(Minor::of);
    let target = upgrade.to.and_then(Minor::of).filter(|target| Some(*target) != stated)?;
    let minors =
        basis.state.control_plane.as_ref().map_or_else(|| Vec::from_iter(stated), |it| running(basis.state, it));
    let (lowest, highest) = (*minors.iter().min()?, *minors.iter().max()?);
    let object = upgrade.object.clone();

    if may_not_run(basis, upgrade.from, upgrade.to) {
        let message = format!(
            "{target} is lower than the base's {highest}: this revert is refused once a {highest} machine has joined"
        );
        let fix = "`kubectl capx status` shows what runs, and a plan without --base goes by that.".to_owned();
        return Some(Change::noting([Notice::new(NoticeKind::Condition, object, message, fix)]));
    }
    if target < highest {
        let message = format!("{target} is a downgrade: machines already run {highest}");
        let fix = format!("Kubernetes cannot go back a minor. Stay on {highest}, and commit a fix for what fails.");
        return Some(Change::refusing(RefusalKind::Downgrade, object, message, fix));
    }
    if upgrade.takes_pools_along {
        return None;
    }
    if target.ahead_of(lowest) > 1 && !upgrade.skips_minors {
        let fix = match stated.filter(|stated| *stated > lowest) {
            Some(stated) => format!(
                "Finish the upgrade to {stated} first: go back to it in Git, and commit {target} once that is Ready."
            ),
            None => format!(
                "Upgrade to {} first. With a commit for each minor, a sidecar that follows Git takes them in turn.",
                lowest.next()
            ),
        };
        let message = format!("{target} skips a minor: machines still run {lowest}");
        return Some(Change::refusing(RefusalKind::SkippedMinor, object, message, fix));
    }
    let left_behind = |pool: &MachineGroup| {
        let oldest = running(basis.state, pool)
            .into_iter()
            .min()
            .filter(|it| it.major == target.major && target.ahead_of(*it) > MAX_SKEW)?;
        let message = format!("its machines run {oldest}, more than {MAX_SKEW} minors behind {target}");
        let fix = "Upgrade this pool before the control plane.".into();
        Some(Change::refusing(RefusalKind::VersionSkew, pool.live.key(), message, fix))
    };
    Some(basis.state.pools.values().filter_map(left_behind).collect())
}

/// `plane` is the version that the control plane will have.
pub fn check_pool(basis: Basis<'_>, pool: &Proposal<'_>, plane: Option<&str>) -> Option<Change> {
    let (own, plane) = pool
        .version_after()
        .and_then(Minor::of)
        .zip(plane.and_then(Minor::of))
        .filter(|(own, plane)| own.major == plane.major)?;
    let templates = pool.choices.iter().filter_map(|choice| basis.intent.stated(&choice.source()));
    let is_checked = uses_kubeadm(&pool.after) && !templates.chain([&*pool.after]).any(skips_kubeadm_skew);
    let replaces = pool.replacement.iter().chain(&pool.schedule).any(|it| it.machines.count != Count::exact(0));
    let (kind, message, fix) = if own > plane && (pool.replacement.is_some() || pool.group.is_none()) {
        let message = format!("its version {own} is newer than the control plane's {plane}");
        (RefusalKind::VersionSkew, message, "Upgrade the control plane first.".into())
    } else if own != plane && replaces && is_checked {
        let message = format!(
            "this edit replaces its machines, and kubeadm cannot join {own} machines to a {plane} control plane"
        );
        (RefusalKind::PinnedMinor, message, format!("Move the pool to {plane} in the same commit."))
    } else {
        return None;
    };
    Some(Change::refusing(kind, pool.key(), message, fix))
}
