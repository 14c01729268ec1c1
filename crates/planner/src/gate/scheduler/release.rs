//! Finding the clusters for which the fleet's answer has changed.

use std::mem::take;

use capx_manifest::Key;

use super::Scheduler;
use crate::gate::fleet::{Asked, Peer};
use crate::model::wait::FleetWait;

/// With more waiting than this, a status is not rewritten just because other names now stand before it.
const MOST_RENAMED: usize = 50;

impl Scheduler {
    /// The clusters that should plan again. Those that may go get their turn here, and no more than may.
    pub fn release(&mut self) -> Vec<Key> {
        if !take(&mut self.is_changed) {
            return Vec::new();
        }
        let is_small =
            self.rows.values().filter(|row| row.peer.is_some() && row.asked.is_some()).count() <= MOST_RENAMED;
        let mut released = Vec::new();
        for (key, peer, asked) in self.take_affected(is_small) {
            let is_alike = self.answers_alike(&key, &peer, &asked, is_small);
            let is_quiet = is_small || self.earlier(&peer).all(|(_, wave)| wave.unplanned.is_empty());
            if !is_alike || (is_quiet && self.news_for(&peer) > asked.news) {
                self.update(&key, |row| row.asked = None);
                released.push(key);
            }
        }
        released
    }

    /// An answer rests on earlier waves and on free turns. Asking for every cluster would take quadratic time.
    fn take_affected(&mut self, is_small: bool) -> Vec<(Key, Peer, Asked)> {
        let affects_all = is_small || self.limit.is_some_and(|limit| self.turns.len() <= limit);
        let first_changed = self.first_changed.take().unwrap_or(i64::MAX);
        let affected = self.rows.iter_mut().filter_map(|(key, row)| {
            let (is_changed, peer, asked) = (take(&mut row.is_changed), row.peer.as_ref()?, row.asked.as_ref()?);
            (affects_all || is_changed || peer.wave > first_changed).then(|| (key.clone(), peer.clone(), asked.clone()))
        });
        affected.collect()
    }

    /// Also gives the cluster its turn, if it waits for nothing else.
    fn answers_alike(&mut self, key: &Key, peer: &Peer, asked: &Asked, is_small: bool) -> bool {
        if self.soaking(peer) != asked.soaking {
            return false;
        }
        let wait = match asked.wants_turn {
            true if asked.wait.is_some() => self.take_turn(key).err(),
            true => None,
            false => self.wait(peer),
        };
        match (&wait, &asked.wait) {
            (None | Some(FleetWait::RollingLimit { .. }), None | Some(FleetWait::RollingLimit { .. }))
                if !asked.wants_turn =>
            {
                true
            }
            (Some(FleetWait::EarlierWave { wave, .. }), Some(FleetWait::EarlierWave { wave: before, .. }))
                if !is_small =>
            {
                wave == before
            }
            (Some(FleetWait::RollingLimit { .. }), Some(FleetWait::RollingLimit { .. })) if !is_small => true,
            _ => wait == asked.wait,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::model::state::Activity;

    const CLUSTERS: usize = MOST_RENAMED + 20;

    /// One cluster is planned, as the controller would record it. The first few are in the early waves.
    fn plan(fleet: &mut Scheduler, cluster: usize, activity: Option<Activity>, wants_turn: bool) {
        let (key, wave) = (Key::default().named(&format!("{cluster:02}")), (cluster as i64 / 2).min(2));
        let peer = Peer { key: key.clone(), source: String::new(), wave, waves: Vec::new(), activity };
        let asked = Asked { wait: fleet.wait(&peer), soaking: None, news: fleet.news_for(&peer), wants_turn };
        fleet.rows.entry(key.clone()).or_default();
        fleet.update(&key, |row| {
            (row.peer, row.is_planned) = (Some(peer), activity.is_some());
            row.asked = (activity == Some(Activity::Pending)).then_some(asked);
        });
    }

    proptest! {
        #[test]
        fn a_large_fleet_releases_the_same_clusters_as_if_every_one_were_asked(
            limit in proptest::option::of(1..4_usize),
            plans in vec((prop_oneof![0..6_usize, 0..CLUSTERS], 0..6_usize, any::<bool>()), 1..60),
        ) {
            let mut fleet = Scheduler::new(limit);
            (0..CLUSTERS).for_each(|cluster| plan(&mut fleet, cluster, Some(Activity::Pending), true));
            for (cluster, activity, wants_turn) in plans {
                let activity = [None, Some(Activity::Pending), Some(Activity::Rolling)].get(activity).copied();
                plan(&mut fleet, cluster, activity.unwrap_or(Some(Activity::Idle)), wants_turn);

                let mut thorough = fleet.clone();
                thorough.rows.values_mut().for_each(|row| row.is_changed = true);
                let released = fleet.release();
                prop_assert_eq!(&released, &thorough.release());
                prop_assert_eq!(&fleet.turns, &thorough.turns);
                for key in released {
                    let activity = fleet.rows[&key].activity();
                    plan(&mut fleet, key.name.parse().unwrap(), activity, true);
                }
            }
        }
    }
}
