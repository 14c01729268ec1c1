//! The public items of release 0.1.0 that have moved or grown, as they were. Nothing else in the crate uses them.

pub mod status;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use capx_manifest::Key;
use capx_planner::model::step;
use capx_planner::plan::Step;
use capx_planner::rollout::Rollout;
use tokio_util::sync::CancellationToken;

pub use crate::engine::Options;
use crate::{Api, Error, engine, rollout_status};
use status::RolloutStatus;

pub mod execute {
    use capx_manifest::Object;
    use capx_planner::plan::Action;

    use crate::{Api, Error, executor};

    pub async fn perform(api: &Api, action: &Action) -> Result<Option<Object>, Error> {
        executor::perform(api, action).await
    }

    pub async fn apply_over(api: &Api, manifest: &Object, live: Object) -> Result<Object, Error> {
        executor::apply_over(api, manifest, live).await
    }
}

pub trait Observer: Send + Sync {
    fn started(&self) {}
    fn reconciled(&self, _rollout: &Key, _status: &RolloutStatus, _took: Duration) {}
    fn acted(&self, _rollout: &Key, _step: &Step) {}
    fn collected(&self, _copy: &Key) {}
    fn removed(&self, _rollout: &Key) {}
}

struct Relay(Arc<dyn Observer>);

impl engine::Observer for Relay {
    fn started(&self) {
        self.0.started();
    }

    fn reconciled(&self, rollout: &Key, status: &rollout_status::RolloutStatus, took: Duration) {
        self.0.reconciled(rollout, &status.clone().into(), took);
    }

    fn acted(&self, rollout: &Key, step: &step::Step) {
        self.0.acted(rollout, &step.clone().into());
    }

    fn collected(&self, copy: &Key) {
        self.0.collected(copy);
    }

    fn removed(&self, rollout: &Key) {
        self.0.removed(rollout);
    }
}

pub struct Controller(engine::Controller);

impl Controller {
    pub fn new(api: Api, options: Options, observer: Arc<dyn Observer>) -> Self {
        Self(engine::Controller::new(api, options, Arc::new(Relay(observer))))
    }

    pub async fn run(self, stop: CancellationToken) {
        self.0.run(stop).await;
    }

    pub async fn apply(self, rollouts: &[Rollout]) -> Result<BTreeMap<Key, RolloutStatus>, Error> {
        let statuses = self.0.apply(&Vec::from_iter(rollouts.iter().map(Into::into))).await?;
        Ok(statuses.into_iter().map(|(key, status)| (key, status.into())).collect())
    }
}
