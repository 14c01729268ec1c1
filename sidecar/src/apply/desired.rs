//! What one revision of a source asks for. Objects are kept as JSON text, and rollouts compressed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use capx_manifest::{Compressed, Key, Object, Origin};
use capx_planner::model::rollout::{Rollout, Suspect, WaveStamp};
use capx_planner::model::seal::{Seal, content_hash};
use capx_planner::model::version::Minor;

#[derive(Clone, Default)]
pub struct Desired {
    pub rollouts: Vec<Arc<WantedRollout>>,
    pub pass_through: Vec<Arc<WantedObject>>,
    /// The keys that the rollouts of the Clusters and ClusterClasses outside the selector would have.
    pub unselected: HashSet<Key>,
    /// The likely slips, each with file and line.
    pub slips: Vec<String>,
    /// The rollouts whose Cluster a likely slip is or names, each with that slip.
    pub traces: HashMap<Key, String>,
    /// The objects that a Cluster would take with it.
    pub parts: Arc<HashSet<Key>>,
    /// The files that hold something other than manifests.
    pub foreign_files: BTreeSet<String>,
}

impl Desired {
    /// Those of a stored rollout's files that now hold something else.
    pub fn overwritten<'a>(&self, seal: Option<&'a Seal>) -> Vec<&'a String> {
        seal.into_iter().flat_map(|seal| &seal.files).filter(|file| self.foreign_files.contains(*file)).collect()
    }
}

#[derive(Clone)]
pub struct WantedRollout {
    pub key: Key,
    pub origin: Origin,
    pub stage: Stage,
    pub minor: Option<Minor>,
    /// `None` if it must not be written.
    pub json: Option<Compressed>,
    pub hash: String,
    /// Stands for its objects alone, which another wave's edit does not change.
    pub token: String,
    /// The earlier commit that it holds, on a way through several minors.
    pub stop: Option<String>,
    pub files: BTreeSet<String>,
    pub problems: Vec<String>,
}

impl WantedRollout {
    pub fn manifest(&self) -> Option<Object> {
        self.json.as_ref()?.parse()
    }

    /// The same rollout, in which any pool may have been lost with one of `files`.
    pub fn suspecting(&self, files: &[&String]) -> Self {
        let mut wanted =
            self.changed(|rollout| rollout.suspects.extend(files.iter().map(|file| Suspect::overwritten(file))));
        wanted.files.extend(files.iter().copied().cloned());
        wanted
    }

    /// The same rollout, waiting for a wave that could not be written.
    pub fn behind(&self, wave: i64) -> Self {
        self.changed(|rollout| rollout.spec.waves.push(WaveStamp::unwritten(wave)))
    }

    fn changed(&self, change: impl FnOnce(&mut Rollout)) -> Self {
        let Some(mut rollout) = self.manifest().and_then(|it| Rollout::from_object(&it).ok()) else {
            return Self { json: None, ..self.clone() };
        };
        change(&mut rollout);
        self.holding(&rollout)
    }

    /// In the same place among the files and the waves, with other content.
    pub fn holding(&self, rollout: &Rollout) -> Self {
        let manifest = rollout.to_object();
        Self {
            key: rollout.key(),
            json: Some(Compressed::alone(manifest.0.to_string())),
            hash: content_hash(&manifest),
            token: rollout.token(),
            stop: rollout.revision.clone(),
            ..self.clone()
        }
    }
}

/// In the order of writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Classes,
    Wave(i64),
}

impl Stage {
    pub fn wave(self) -> Option<i64> {
        if let Self::Wave(wave) = self { Some(wave) } else { None }
    }
}

pub struct WantedObject {
    pub key: Key,
    pub origin: Origin,
    pub json: Arc<str>,
}
