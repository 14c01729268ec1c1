//! What a plan says beside its steps: warnings and refusals, each with its way out.

use std::fmt;

use capx_manifest::Key;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum NoticeKind {
    /// An edit that is applied, but replaces nothing.
    NoEffect,
    Drift,
    OutdatedMachines,
    OutdatedBastion,
    BastionOff,
    AddressChanges,
    PinnedMinor,
    ZoneSkew,
    ZoneGone,
    QuorumRisk,
    NotRebalanced,
    /// A pool or health check that Git lacks, but that this source may not delete.
    Leftover,
    /// A pool whose edits skip the queue, for as long as Git says so.
    UrgentPool,
    /// The change leaves the cluster without workers.
    LastWorkers,
    /// A `rollout.after` that is written, and still to come.
    ScheduledRollout,
    /// A pool that an annotation keeps behind its Cluster's version.
    HeldUpgrade,
    /// What Cluster API will refuse later, or refuses under a condition that the files do not show.
    Condition,
    /// When the Cluster's window and freezes let its steps start.
    Window,
    /// How long later waves wait for this cluster once it is done.
    Soak,
    /// Who agreed to the change, or how to.
    Approval,
    /// The commits that the cluster goes through, one for each minor.
    UpgradePath,
}

impl NoticeKind {
    /// Whether only the plan that makes the write has it, so that a status must keep it for it to be seen.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::NoEffect | Self::Drift)
    }

    /// Whether what runs does not match its spec.
    pub fn is_outdated(self) -> bool {
        matches!(self, Self::OutdatedMachines | Self::OutdatedBastion)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RefusalKind {
    /// An error that `check` finds too.
    Invalid,
    OtherSource,
    KindNotServed,
    MissingReference,
    /// The Cluster would point at another control plane or infrastructure cluster.
    SwappedReference,
    SkippedMinor,
    Downgrade,
    VersionSkew,
    PinnedMinor,
    ImmutableBastion,
    /// The API server refused the dry run.
    Server,
    /// A pool would be deleted, though Git seems to hold it with a slip in it.
    LikelySlip,
    /// The planned writes broke one of capx's own rules.
    Bug,
    /// A variable breaks its ClusterClass's schema.
    InvalidVariable,
    /// A ClusterClass's patch cannot be applied to this Cluster.
    FailingPatch,
    /// A topology's version is one that Cluster API does not accept now.
    TopologyVersion,
    ImmutableField,
    /// A CRD's schema, or one of Cluster API's own rules, forbids it.
    InvalidField,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark<Kind> {
    pub kind: Kind,
    pub object: Key,
    pub message: String,
    pub fix: String,
}

pub type Notice = Remark<NoticeKind>;
pub type Refusal = Remark<RefusalKind>;

impl<Kind> Remark<Kind> {
    pub fn new(kind: Kind, object: Key, message: String, fix: String) -> Self {
        Self { kind, object, message, fix }
    }
}

impl<Kind> fmt::Display for Remark<Kind> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}. {}", self.object.kind, self.object.name, self.message.trim_end_matches('.'), self.fix)
    }
}
