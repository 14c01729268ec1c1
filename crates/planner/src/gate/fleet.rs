//! A bad commit must not take the fleet: waves, and a bound on the clusters that roll at once.

use capx_manifest::Key;

use crate::model::rollout::{Rollout, WaveStamp};
use crate::model::state::Activity;
use crate::model::step::FleetWait;

/// What other clusters need to know of one. It is derived anew from the objects after a restart.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub key: Key,
    pub source: String,
    pub wave: i64,
    pub waves: Vec<WaveStamp>,
    /// `None` until its latest spec has been planned.
    pub activity: Option<Activity>,
}

impl Peer {
    pub fn of(rollout: &Rollout) -> Self {
        let (source, waves) = (rollout.spec.source.clone(), rollout.spec.waves.clone());
        Self { key: rollout.key(), source, wave: rollout.wave(), waves, activity: None }
    }
}

/// Enough to show who is waited for, and few enough that a fleet's statuses stay small.
const MOST_NAMED: usize = 5;

/// Why `cluster` may not start to replace machines or a bastion yet. Waves order the clusters of one source.
pub fn wait<'a>(
    cluster: &Peer,
    fleet: impl Iterator<Item = &'a Peer> + Clone,
    limit: Option<usize>,
) -> Option<FleetWait> {
    let others = fleet.filter(|peer| peer.key != cluster.key);
    let earlier = others.clone().filter(|peer| peer.source == cluster.source && peer.wave < cluster.wave);
    let name = |peer: &Peer| format!("{}/{}", peer.key.namespace, peer.key.name);

    let unfinished = earlier.clone().filter(|peer| peer.activity != Some(Activity::Idle));
    if let Some(wave) = unfinished.clone().map(|peer| peer.wave).min() {
        let clusters = unfinished.filter(|peer| peer.wave == wave).take(MOST_NAMED).map(name).collect();
        return Some(FleetWait::EarlierWave { wave, clusters });
    }
    let has_arrived = |stamp: &WaveStamp| {
        earlier.clone().filter(|peer| peer.wave == stamp.wave && peer.waves.contains(stamp)).count() >= stamp.clusters
    };
    if let Some(stamp) = cluster.waves.iter().find(|stamp| stamp.wave < cluster.wave && !has_arrived(stamp)) {
        return Some(FleetWait::WaveNotArrived { wave: stamp.wave });
    }
    // One that is not planned yet may turn out to be rolling.
    let rolling = others.filter(|peer| matches!(peer.activity, None | Some(Activity::Rolling)));
    let limit = limit.filter(|limit| rolling.clone().count() >= *limit)?;
    Some(FleetWait::RollingLimit { limit, clusters: rolling.take(MOST_NAMED).map(name).collect() })
}
