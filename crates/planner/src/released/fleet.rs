use std::fmt;

use serde::{Deserialize, Serialize};

use super::recast;
use super::rollout::Rollout;
pub use crate::gate::fleet::Peer;
use crate::gate::scheduler::Scheduler;
use crate::model::{rollout, wait};

impl Peer {
    #[doc(hidden)]
    pub fn of(rollout: &Rollout) -> Self {
        Self::from(&rollout::Rollout::from(rollout))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "reason")]
pub enum FleetWait {
    EarlierWave { wave: i64, clusters: Vec<String> },
    WaveNotArrived { wave: i64 },
    RollingLimit { limit: usize, clusters: Vec<String> },
}

impl fmt::Display for FleetWait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        recast::<wait::FleetWait>(self).ok_or(fmt::Error)?.fmt(f)
    }
}

pub fn wait<'a>(
    cluster: &Peer,
    fleet: impl Iterator<Item = &'a Peer> + Clone,
    limit: Option<usize>,
) -> Option<FleetWait> {
    let mut scheduler = Scheduler::new(limit);
    fleet.for_each(|peer| scheduler.add(peer.clone(), &crate::model::state::Activity::Idle.into()));
    recast(&scheduler.wait(cluster)?)
}
