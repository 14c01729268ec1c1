//! The live Cluster that a command is about, with all that the gate needs to answer it.

use std::sync::Arc;

use capx_controller::{Previews, Reader};
use capx_manifest::Object;
use capx_planner::Context;
use capx_planner::gate::scheduler::Scheduler;
use capx_planner::model::observed::Observed;
use capx_planner::model::rollout::Rollout;
use capx_planner::model::settings::Settings;
use capx_planner::request::Request;
use jiff::Timestamp;

use super::connection::Management;
use super::fleet;
use crate::error::{Error, Result};

pub struct Subject<'a> {
    pub cluster: Arc<Object>,
    pub stored: Option<Object>,
    rollout: Option<Rollout>,
    fleet: Scheduler,
    reader: Reader,
    settings: &'a Settings,
}

impl<'a> Subject<'a> {
    /// Without `asks_fleet` it waits for no other cluster, as suits work that has already begun.
    pub async fn read(management: &Management, name: &str, settings: &'a Settings, asks_fleet: bool) -> Result<Self> {
        let (cluster, stored) = (Arc::new(management.cluster(name).await?), management.stored_rollout(name).await?);
        let rollout = stored.as_ref().map(Rollout::from_object).transpose();
        let rollout =
            rollout.map_err(|error| Error::new(format!("the ClusterRollout of {name} cannot be read: {error}")))?;
        let fleet = fleet::before(&management.api, if asks_fleet { rollout.as_slice() } else { &[] }, settings).await?;
        let reader = Reader::new(management.api.clone(), Some(&management.namespace));
        Ok(Self { cluster, stored, rollout, fleet, reader, settings })
    }

    /// Gives the answer, or why the Cluster must be left alone.
    pub async fn ask<T>(&self, question: impl Fn(Request<'_>, &dyn Observed) -> T) -> Result<Result<T, String>> {
        let now = Timestamp::now();
        let look = |observed: &dyn Observed| {
            let context = Context::new(observed, self.settings, now, &self.fleet);
            let request = Request::new(&self.cluster, self.rollout.as_ref(), context);
            match request.halt() {
                Some(why) => Err(format!("{} {why}", self.cluster.key())),
                None => Ok(question(request, observed)),
            }
        };
        Ok(self.reader.read(Previews::Predicted, look).await?)
    }
}
