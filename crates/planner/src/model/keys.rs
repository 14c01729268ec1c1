//! The annotations under `capx.dev/`. They are stored in users' clusters: never rename one.

pub const SPEC_HASH: &str = "capx.dev/spec-hash";
pub const SOURCE_NAME: &str = "capx.dev/source-name";
/// On a copy: further hashes, comma-separated, that proved to mean the same content.
pub const EQUIVALENT_HASHES: &str = "capx.dev/equivalent-hashes";
/// The source that manages an object.
pub const SOURCE: &str = "capx.dev/source";
/// Hash of the manifest that capx last applied; it tells an edit in Git from drift.
pub const APPLIED_HASH: &str = "capx.dev/applied-hash";
/// On a machine group, while a rollout that capx started is under way: its start and its causes.
pub const ROLLOUT: &str = "capx.dev/rollout";
/// On a machine group: `name=hash` for each of its templates, so that a deleted one is made again under its name.
pub const TEMPLATES: &str = "capx.dev/templates";
pub const BASTION_HASH: &str = "capx.dev/bastion-hash";
/// On the object that has the bastion, while it is recreated: the phase, its start and the old instance.
pub const BASTION_CYCLE: &str = "capx.dev/bastion-cycle";
/// On a Cluster whose class has the bastion: an edit of it is written, and its recreation not yet asked for.
pub const BASTION_DUE: &str = "capx.dev/bastion-due";
/// On a control plane: the last rebalance.
pub const REBALANCED: &str = "capx.dev/rebalanced";
/// On a ClusterRollout: the commit that last changed its objects, or the source's revision when they changed.
pub const REVISION: &str = "capx.dev/revision";
/// On a ClusterRollout: the commits that made its last change, where a sidecar could tell them.
pub const COMMITS: &str = "capx.dev/commits";
/// On a RolloutSource: the revisions before the synced one, and what of it has not been written.
pub const DELIVERY: &str = "capx.dev/delivery";
/// The start of the keys, on ClusterRollouts and RolloutSources, that say what each receiver has been told.
pub const TOLD: &str = "capx.dev/told-";
/// Set by `resume`, on the ClusterRollout: who ran it, and when.
pub const RESUMED_BY: &str = "capx.dev/resumed-by";
/// On a ClusterRollout that was deleted by hand and made again: its Cluster, if gone too, waits for `resume`.
pub const EXISTED: &str = "capx.dev/existed";
/// Set by `suspend`, on the Cluster and on its ClusterRollout.
pub const SUSPENDED: &str = "capx.dev/suspended";
/// Set by `suspend --halt`, on each MachineDeployment whose `spec.paused` it set.
pub const HALTED: &str = "capx.dev/halted";
/// Set by `resume`: the token of what the user agreed to.
pub const RESUMED: &str = "capx.dev/resumed";
/// On a Cluster: the last question of `resume`'s that was acted on. It makes the same question a new one next time.
pub const ANSWERED: &str = "capx.dev/answered";
/// Beside [`ROLLOUT`]: the changes, comma-separated, that the fleet admitted when the rollout began.
pub const ADMITTED: &str = "capx.dev/admitted";
/// On a Cluster that waits for earlier waves: its own edits, and theirs of the same fields.
pub const QUEUED: &str = "capx.dev/queued";
/// Set by `approve`, on the Cluster: who agreed to which change, and when.
pub const APPROVED: &str = "capx.dev/approved";
/// On a Cluster with [`SOAK`]: since when it has had nothing to replace.
pub const DONE_SINCE: &str = "capx.dev/done-since";
/// On a Cluster with [`ROLL_ON_CONTENT`]: keyed hashes of what its machines read, and when each changed.
pub const CONTENT: &str = "capx.dev/content";
/// On a machine group: the `rollout.after` that capx set for changed content.
pub const RESTARTED: &str = "capx.dev/restarted";
/// On a ClusterRollout: what in its source could be one of its pools with a slip in it.
pub const SUSPECTS: &str = "capx.dev/suspects";
/// On a ClusterRollout that holds an earlier commit, so that no minor is skipped: the commits that follow.
pub const UPGRADE_PATH: &str = "capx.dev/upgrade-path";
/// On a ClusterRollout that a sidecar wrote: tells its content from an edit by hand.
pub const SEAL: &str = "capx.dev/seal";
/// On a sealed ClusterRollout: its sidecar deletes it because it left the source at this revision.
pub const LEFT_SOURCE: &str = "capx.dev/left-source";
/// On a sealed ClusterRollout: another sidecar asks whether the one that sealed it still runs.
pub const CLAIM: &str = "capx.dev/claim";

pub const VERSION: &str = "capx.dev/version";
pub const REBALANCE: &str = "capx.dev/rebalance";
pub const WAVE: &str = "capx.dev/wave";
pub const ALLOW_DELETE: &str = "capx.dev/allow-delete";
pub const URGENT: &str = "capx.dev/urgent";
/// On a pool: lower numbers roll first.
pub const ORDER: &str = "capx.dev/order";
/// On a Cluster: how many of its pools roll at once.
pub const POOL_CONCURRENCY: &str = "capx.dev/pool-concurrency";
/// On a Cluster: how long a rollout may make no progress.
pub const STALL_AFTER: &str = "capx.dev/stall-after";
/// On a Cluster: whether a change in a Secret or ConfigMap replaces the machines that read it.
pub const ROLL_ON_CONTENT: &str = "capx.dev/roll-on-content";
pub const WINDOW: &str = "capx.dev/window";
pub const FREEZE: &str = "capx.dev/freeze";
/// On a Cluster: how long later waves wait once it is done.
pub const SOAK: &str = "capx.dev/soak";
/// On a Cluster: how many machines a change may take away without `approve`.
pub const APPROVE_ABOVE: &str = "capx.dev/approve-above";

/// On a ClusterRollout, while its live Cluster allows its own deletion.
pub const FINALIZER: &str = "capx.dev/delete-cluster";

/// The value of [`RESUMED`] that agrees to whatever capx finds when it first sees the Cluster.
pub const RESUMED_ANY: &str = "first-sight";
/// The value of [`BASTION_HASH`] that asks for a new bastion.
pub const RECREATE: &str = "recreate";

/// What capx writes for itself. A manifest exported from a cluster may carry these; they are not intent.
pub const BOOKKEEPING: [&str; 21] = [
    SPEC_HASH,
    SOURCE_NAME,
    EQUIVALENT_HASHES,
    SOURCE,
    APPLIED_HASH,
    ROLLOUT,
    TEMPLATES,
    BASTION_HASH,
    BASTION_CYCLE,
    REBALANCED,
    SUSPENDED,
    RESUMED,
    ANSWERED,
    ADMITTED,
    QUEUED,
    APPROVED,
    DONE_SINCE,
    HALTED,
    CONTENT,
    RESTARTED,
    BASTION_DUE,
];

/// The field manager of every server-side apply. Flux absorbs managers whose names start with `kubectl`.
pub const MANAGER: &str = "capx";
