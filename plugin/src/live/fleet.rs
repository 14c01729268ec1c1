//! The fleet that a command's clusters wait for, read from the stored ClusterRollouts.

use capx_controller::{Api, Error as ApiError, Previews, Reader};
use capx_planner::gate::scheduler::Scheduler;
use capx_planner::model::observed::Observed;
use capx_planner::model::rollout::Rollout;
use capx_planner::model::settings::Settings;
use capx_planner::predict::earlier_waves;
use jiff::Timestamp;

use super::scope;
use crate::error::Result;

/// Earlier waves may lie in any namespace. A user who may read only the clusters' own sees only those.
pub async fn before(api: &Api, rollouts: &[Rollout], settings: &Settings) -> Result<Scheduler> {
    if rollouts.is_empty() {
        return Ok(Scheduler::default());
    }
    let question = |observed: &dyn Observed| earlier_waves(rollouts, observed, settings, Timestamp::now());
    match Reader::new(api.clone(), None).read(Previews::Predicted, question).await {
        Err(ApiError::Forbidden { .. }) => {
            let narrow = Reader::new(api.clone(), scope::shared_namespace(rollouts).as_deref());
            Ok(narrow.read(Previews::Predicted, question).await?)
        }
        fleet => Ok(fleet?),
    }
}
