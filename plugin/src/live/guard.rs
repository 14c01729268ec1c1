//! Why a command that changes a cluster leaves it alone.

use std::fmt::Display;

use capx_manifest::Object;
use capx_planner::{capi, keys};

use crate::error::{Outcome, Result};
use crate::ui::Ui;

/// The command ran, and its answer is no.
pub fn refuse(ui: &Ui, why: impl Display) -> Result<Outcome> {
    ui.error(why);
    Ok(Outcome::Attention)
}

/// A Cluster that is paused may be in the middle of a move.
pub fn untouchable(cluster: &Object) -> Option<String> {
    if cluster.is_deleting() {
        return Some(format!("{} is being deleted", cluster.key()));
    }
    capi::is_paused(cluster).then(|| format!("{} is paused; unpause it first", cluster.key()))
}

/// As [`untouchable`], and for a suspension.
pub fn held(cluster: &Object, rollout: Option<&Object>) -> Option<String> {
    let is_suspended = rollout.into_iter().chain([cluster]).any(|it| it.annotation(keys::SUSPENDED).is_some());
    let (key, name, namespace) = (cluster.key(), cluster.name(), cluster.namespace());
    let suspended = || format!("{key} is suspended; run `kubectl capx resume {name} -n {namespace}` first");
    (is_suspended && !cluster.is_deleting()).then(suspended).or_else(|| untouchable(cluster))
}
