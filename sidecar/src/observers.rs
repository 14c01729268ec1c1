//! Passing on what the controller does, to the metrics and the notifications.

use std::sync::Arc;
use std::time::Duration;

use capx_controller::engine::Observer;
use capx_controller::rollout_status::RolloutStatus;
use capx_manifest::Key;
use capx_planner::model::step::Step;
use tokio::sync::watch;

use crate::metrics::Metrics;

pub struct Observers {
    pub metrics: Arc<Metrics>,
    /// Says that there may be something to tell.
    pub stir: watch::Sender<()>,
}

impl Observer for Observers {
    fn started(&self) {
        self.metrics.set_ready(true);
    }

    fn reconciled(&self, rollout: &Key, status: &RolloutStatus, took: Duration) {
        self.metrics.reconciled(rollout, status.state, took);
    }

    fn reported(&self, _: &Key, status: &RolloutStatus, before: Option<&RolloutStatus>) {
        let gist = |it: &RolloutStatus| {
            let newest = it.history.records().next().map(|it| (it.number, it.rolling_since, it.outcome));
            (it.observed_generation, it.state, it.needs_approval(), newest)
        };
        if before.map(gist) != Some(gist(status)) {
            self.stir.send_replace(());
        }
    }

    fn acted(&self, _: &Key, step: &Step) {
        self.metrics.acted(step);
    }

    fn collected(&self, _: &Key) {
        self.metrics.collected();
    }

    fn removed(&self, rollout: &Key) {
        self.metrics.removed(rollout);
        self.stir.send_replace(());
    }

    fn orphaned(&self, clusters: &[Key]) {
        self.metrics.set_orphans(clusters);
    }
}
