//! Which commit a stored ClusterRollout comes from.

use capx_controller::delivery::{Applied, engine_of};
use capx_controller::history::id_of;
use capx_manifest::Object;
use capx_planner::model::keys;
use capx_planner::model::rollout::Rollout;

use super::connection::Management;
use crate::error::Result;

const SHORTEST_ID: usize = 7;

/// Revisions at which the source said just what the rollout does, the commit that made it so first.
/// Empty where that is not known, as while an engine applies.
pub async fn of(management: &Management, stored: &Object) -> Result<Vec<String>> {
    if let Some(engine) = engine_of(stored) {
        let applied = Applied::read(&management.api, &engine).await?;
        return Ok(applied.revisions.into_iter().take(applied.is_whole.into()).collect());
    }
    let newest = Rollout::from_object(stored).ok().and_then(|it| it.upgrade_path.last()?.revision.clone());
    let Some(own) = newest.or(stored.annotation(keys::REVISION).map(str::to_owned)) else { return Ok(Vec::new()) };
    let sources = management.sources().await;
    let source = sources.iter().find(|it| Some(&*it.record.source) == stored.str("spec.source"));
    let source = source.filter(|it| it.delivery.undelivered.is_empty() && !it.delivery.retrying);
    let lineage = Vec::from_iter(source.iter().flat_map(|it| it.lineage()));
    // Without its own commit among them, the rollout may be newer than the record.
    let since = lineage.iter().position(|it| **it == own).unwrap_or(0);
    Ok([own.clone()].into_iter().chain(lineage.into_iter().take(since).cloned()).collect())
}

pub fn commit_id(text: &str) -> Result<String, &'static str> {
    let id = id_of(text.trim()).to_lowercase();
    let is_id = id.len() >= SHORTEST_ID && id.bytes().all(|it| it.is_ascii_hexdigit());
    is_id.then_some(id).ok_or("write at least 7 characters of a commit's id, as `git rev-parse HEAD` prints it")
}
