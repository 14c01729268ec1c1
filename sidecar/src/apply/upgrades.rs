//! Holding a cluster at an earlier commit, where the newest one would skip a minor.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use capx_controller::{Api, Resource};
use capx_manifest::Key;
use capx_planner::intent::upgrade_path::{Committed, Found, Search};
use capx_planner::model::capi;
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::version::Minor;
use capx_source::{Ancestor, Revision};

use super::desired::{Desired, Stage, WantedRollout};
use super::history::History;
use super::retries::Retries;
use super::stored::Store;
use crate::lock;

/// Blocks.
fn search(history: &mut History, head: &Revision, searches: &mut BTreeMap<Key, Search>) -> anyhow::Result<()> {
    if searches.is_empty() {
        return Ok(());
    }
    let (ancestors, mut replay) = history.fetch(head)?;
    for Ancestor { revision, parents, .. } in ancestors {
        if !searches.values().any(|search| search.wants(&revision.id)) {
            continue;
        }
        let desired = replay.at(&revision);
        let by_key = desired.as_ref().map(by_key);
        for (key, search) in searches.iter_mut().filter(|(_, search)| search.wants(&revision.id)) {
            search.visit(&revision.id, &parents, by_key.as_ref().map_or(Found::Broken, |it| find(it, key, &revision)));
        }
    }
    Ok(())
}

type ByKey<'a> = HashMap<&'a Key, &'a WantedRollout>;

fn by_key(desired: &Desired) -> ByKey<'_> {
    desired.rollouts.iter().map(|wanted| (&wanted.key, &**wanted)).collect()
}

fn find(all: &ByKey<'_>, key: &Key, revision: &Revision) -> Found {
    let Some(wanted) = all.get(key) else { return Found::Absent };
    let read =
        |wanted: &WantedRollout| Rollout::from_object(&wanted.manifest()?).ok().filter(|_| wanted.problems.is_empty());
    let valid = || {
        let rollout = read(wanted)?;
        let class = rollout.subject().and_then(|it| capi::class_of(it, &rollout.namespace));
        let class = match class.and_then(|class| all.get(&rollout::key_for(&class))) {
            Some(class) => Some(read(class)?),
            None => None,
        };
        Some(Box::new(Committed::new(rollout, class, Some(&revision.id))))
    };
    valid().map_or(Found::Broken, Found::Valid)
}

/// Where each cluster that is more than a minor behind stops next.
pub struct Upgrades {
    history: Option<Arc<Mutex<History>>>,
    revision: String,
    /// By the minor that a cluster runs: its rollout, and its class's if that is not the newest. Empty without a way.
    stops: BTreeMap<(Key, Minor), Vec<Arc<WantedRollout>>>,
    pub retries: Retries,
}

impl Upgrades {
    pub fn new(history: Option<Arc<Mutex<History>>>) -> Self {
        Self { history, revision: String::new(), stops: BTreeMap::new(), retries: Retries::default() }
    }

    /// `desired` with those clusters at their stops; `None` if there are none.
    pub async fn route(&mut self, api: &Api, store: &Store, revision: &Revision, desired: &Desired) -> Option<Desired> {
        let history = self.history.clone()?;
        let behind: Vec<(Key, Minor)> = {
            let stored = store.rollouts();
            let running = |wanted: &Arc<WantedRollout>| {
                let running = stored.as_ref()?.present.get(&wanted.key)?.running_minor?;
                (wanted.minor?.ahead_of(running) > 1).then(|| (wanted.key.clone(), running))
            };
            desired.rollouts.iter().filter_map(running).collect()
        };
        if self.revision != revision.id {
            (self.revision, self.stops) = (revision.id.clone(), BTreeMap::new());
        }
        self.retries.retain(|key| behind.iter().any(|(own, _)| own == key));
        let unknown =
            Vec::from_iter(behind.iter().filter(|it| !self.stops.contains_key(it) && self.retries.may_try(&it.0)));
        if !unknown.is_empty()
            && let Err(error) = self.look_up(api, history, &unknown, revision, desired).await
        {
            for (key, _) in unknown {
                self.retries.fail(key, format!("{key}: cannot look for the commits between its minors: {error}"), true);
            }
        }
        let stops = behind.iter().filter_map(|it| self.stops.get(it)).flatten();
        let mut stops: BTreeMap<&Key, Arc<WantedRollout>> = stops.map(|stop| (&stop.key, stop.clone())).collect();
        if stops.is_empty() {
            return None;
        }
        let mut rollouts =
            Vec::from_iter(desired.rollouts.iter().map(|it| stops.remove(&it.key).unwrap_or_else(|| it.clone())));
        rollouts.extend(stops.into_values());
        Some(Desired { rollouts, ..desired.clone() })
    }

    async fn look_up(
        &mut self,
        api: &Api,
        history: Arc<Mutex<History>>,
        clusters: &[&(Key, Minor)],
        revision: &Revision,
        desired: &Desired,
    ) -> anyhow::Result<()> {
        let (all, mut searches) = (by_key(desired), BTreeMap::new());
        for (key, running) in clusters {
            let stored = api.get(&Resource::rollouts(), &key.namespace, &key.name).await?;
            let present = stored.and_then(|it| Rollout::from_object(&it).ok()).unwrap_or_default();
            if let Found::Valid(head) = find(&all, key, revision) {
                searches
                    .extend(Search::new(*head, &present, *running, &revision.id).map(|search| (key.clone(), search)));
            }
        }
        let head = revision.clone();
        let searching = move || search(&mut lock(&history), &head, &mut searches).map(|()| searches);
        let mut searches = tokio::task::spawn_blocking(searching).await??;
        for (key, running) in clusters {
            let path = searches.remove(key).and_then(Search::finish).unwrap_or_default();
            let stop = all.get(key).zip(path.first().zip(path.last())).map(|(newest, (stop, head))| {
                let hash = |it: &Committed| it.class.as_ref().map(|class| class.spec.class_hash.clone());
                let class = stop.class.as_ref().filter(|_| hash(stop) != hash(head)).map(|class| WantedRollout {
                    stage: Stage::Classes,
                    files: Default::default(),
                    ..newest.holding(class)
                });
                class.into_iter().chain([newest.holding(&stop.rollout)]).map(Arc::new).collect()
            });
            self.stops.insert((key.clone(), *running), stop.unwrap_or_default());
            self.retries.clear(key);
        }
        Ok(())
    }
}
