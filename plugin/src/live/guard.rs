//! Why a command that changes a cluster leaves it alone.

use std::fmt::Display;

use capx_manifest::Object;
use capx_planner::model::capi;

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
