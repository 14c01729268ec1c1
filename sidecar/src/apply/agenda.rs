//! The rollouts that a pass must look at, so that a commit costs what it changes and not what the fleet holds.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use capx_manifest::Key;

use super::desired::{Desired, Stage, WantedRollout};

pub type Stages = BTreeMap<Stage, Vec<Arc<WantedRollout>>>;

/// A key stays open until a pass finds nothing left to do for it. A change on either side opens it again.
#[derive(Default)]
pub struct Agenda {
    wanted: HashMap<Key, Arc<WantedRollout>>,
    foreign_files: BTreeSet<String>,
    open: BTreeSet<Key>,
}

impl Agenda {
    /// Opens each key whose rollout is new, changed or gone. An unchanged rollout keeps its address between commits.
    pub fn follow(&mut self, desired: &Desired) {
        let mut former: HashSet<*const WantedRollout> = self.wanted.values().map(Arc::as_ptr).collect();
        let changed = Vec::from_iter(desired.rollouts.iter().filter(|it| !former.remove(&Arc::as_ptr(it))));
        self.open.extend(self.wanted.extract_if(|_, it| former.contains(&Arc::as_ptr(it))).map(|(key, _)| key));
        self.open.extend(changed.iter().map(|it| it.key.clone()));
        self.wanted.extend(changed.into_iter().map(|it| (it.key.clone(), it.clone())));
        if self.foreign_files != desired.foreign_files {
            self.foreign_files.clone_from(&desired.foreign_files);
            self.open.extend(self.wanted.keys().cloned());
        }
    }

    pub fn open(&mut self, keys: impl IntoIterator<Item = Key>) {
        self.open.extend(keys);
    }

    pub fn open_after(&mut self, stage: Stage) {
        self.open.extend(self.wanted.values().filter(|it| it.stage > stage).map(|it| it.key.clone()));
    }

    pub fn close(&mut self, key: &Key) {
        self.open.remove(key);
    }

    pub fn wants(&self, key: &Key) -> bool {
        self.wanted.contains_key(key)
    }

    /// The open keys that the source has a rollout for.
    pub fn due(&self) -> impl Iterator<Item = &Arc<WantedRollout>> {
        self.open.iter().filter_map(|key| self.wanted.get(key))
    }

    /// The other open keys.
    pub fn unwanted(&self) -> impl Iterator<Item = &Key> {
        self.open.iter().filter(|key| !self.wants(key))
    }

    /// Those of [`Agenda::due`] that come after a stage, or all of them.
    pub fn stages(&self, after: Option<Stage>) -> Stages {
        let mut stages = Stages::new();
        self.due()
            .filter(|it| Some(it.stage) > after)
            .for_each(|it| stages.entry(it.stage).or_default().push(it.clone()));
        stages
    }
}

#[cfg(test)]
mod tests {
    use capx_manifest::Origin;

    use super::*;

    fn rollout(name: &str, wave: i64) -> Arc<WantedRollout> {
        Arc::new(WantedRollout {
            key: Key::default().named(name),
            origin: Origin::default(),
            stage: Stage::Wave(wave),
            minor: None,
            json: None,
            hash: String::new(),
            token: String::new(),
            stop: None,
            files: BTreeSet::new(),
            problems: Vec::new(),
        })
    }

    fn source(rollouts: &[&Arc<WantedRollout>]) -> Desired {
        Desired { rollouts: rollouts.iter().copied().cloned().collect(), ..Desired::default() }
    }

    fn settled(desired: &Desired) -> Agenda {
        let mut agenda = Agenda::default();
        agenda.follow(desired);
        desired.rollouts.iter().for_each(|it| agenda.close(&it.key));
        agenda
    }

    fn due(agenda: &Agenda) -> Vec<&str> {
        agenda.due().map(|it| it.key.name.as_str()).collect()
    }

    #[test]
    fn a_commit_opens_what_it_adds_changes_and_removes_until_a_pass_closes_it() {
        let [same, edited, removed] = ["same", "edited", "removed"].map(|name| rollout(name, 0));
        let mut agenda = settled(&source(&[&same, &edited, &removed]));
        let next = source(&[&rollout("added", 0), &same, &rollout("edited", 1)]);
        for _ in 0..2 {
            agenda.follow(&next);
            assert_eq!(due(&agenda), ["added", "edited"]);
            assert_eq!(Vec::from_iter(agenda.unwanted()), [&removed.key]);
        }
        assert_eq!(Vec::from_iter(agenda.stages(None).into_keys()), [Stage::Wave(0), Stage::Wave(1)]);
    }

    #[test]
    fn a_file_that_stops_or_starts_holding_manifests_opens_every_rollout() {
        let clean = source(&[&rollout("a", 0), &rollout("b", 0)]);
        let overwritten = Desired { foreign_files: ["pools.yaml".to_owned()].into(), ..clean.clone() };
        for (before, after) in [(&clean, &overwritten), (&overwritten, &clean)] {
            let mut agenda = settled(before);
            agenda.follow(after);
            assert_eq!(due(&agenda), ["a", "b"]);
        }
    }

    #[test]
    fn only_later_waves_are_opened_after_a_stage() {
        let mut agenda = settled(&source(&[&rollout("a", 0), &rollout("b", 1), &rollout("c", 2)]));
        agenda.open_after(Stage::Wave(0));
        assert_eq!(due(&agenda), ["b", "c"]);
        assert_eq!(Vec::from_iter(agenda.stages(Some(Stage::Wave(1))).into_keys()), [Stage::Wave(2)]);
    }
}
