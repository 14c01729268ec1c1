//! What a source asks for, kept up to date at a cost that follows the size of a commit.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use capx_manifest::{Document, Key, Origin, digest};
use capx_planner::bundle::BundleOptions;
use capx_planner::finding::Finding;
use capx_planner::partition::{Outline, Partition, partition};
use capx_planner::rollout::{self, Rollout, RolloutSpec};
use capx_planner::{capi, validate};
use capx_source::{Cache, Update};
use serde_json::json;

use crate::source::{Compile, Scope};

/// One revision. Objects are kept as JSON text, a tenth of their parsed size.
#[derive(Default)]
pub struct Desired {
    pub rollouts: Vec<Arc<WantedRollout>>,
    pub pass_through: Vec<Arc<WantedObject>>,
    /// The keys that the rollouts of the Clusters and ClusterClasses outside the selector would have.
    pub unselected: HashSet<Key>,
}

pub struct WantedRollout {
    pub key: Key,
    pub origin: Origin,
    pub stage: Stage,
    /// `None` if it must not be written.
    pub spec: Option<Box<str>>,
    pub hash: String,
    pub problems: Vec<String>,
    class_hash: Option<String>,
}

/// In the order of writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Classes,
    Wave(i64),
}

pub struct WantedObject {
    pub key: Key,
    pub origin: Origin,
    pub json: Arc<str>,
}

/// A document, for as long as its file is unchanged: the file's serial number and the position in it.
type Mark = (u64, usize);

struct IndexedFile {
    serial: u64,
    outlines: Vec<Outline>,
}

pub struct Index {
    scope: Scope,
    files: BTreeMap<Arc<str>, IndexedFile>,
    next_serial: u64,
    /// Of the outlines of `files`, in order. Most commits change none of them.
    parts: Option<Partition>,
    /// By the marks of their members, and then those of their class's.
    rollouts: HashMap<Vec<Mark>, Arc<WantedRollout>>,
    objects: HashMap<Mark, Arc<WantedObject>>,
}

impl Index {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            files: BTreeMap::new(),
            next_serial: 0,
            parts: None,
            rollouts: HashMap::new(),
            objects: HashMap::new(),
        }
    }

    /// Gives the documents of the changed files, by serial number.
    fn absorb(&mut self, files: &Cache, update: Update, options: &BundleOptions<'_>) -> HashMap<u64, Vec<Document>> {
        let present: HashSet<&Arc<str>> = files.paths().collect();
        if self.files.extract_if(.., |path, _| !present.contains(path)).count() > 0 {
            self.parts = None;
        }
        let mut parsed = HashMap::new();
        for file in update.changed {
            file.skipped.iter().for_each(|it| tracing::info!(file = %it.origin, "skipped: {}", it.reason));
            let outlines: Vec<Outline> = file.documents.iter().map(|it| options.outline(&it.object)).collect();
            if self.files.get(&file.path).is_none_or(|known| known.outlines != outlines) {
                self.parts = None;
            }
            self.next_serial += 1;
            self.files.insert(file.path, IndexedFile { serial: self.next_serial, outlines });
            parsed.insert(self.next_serial, file.documents);
        }
        parsed
    }

    fn rebuild(&mut self, files: &Cache, update: Update, options: &BundleOptions<'_>) -> anyhow::Result<Desired> {
        let mut parsed = self.absorb(files, update, options);
        let (marks, outlines): (Vec<Mark>, Vec<&Outline>) = self
            .files
            .values()
            .flat_map(|file| file.outlines.iter().enumerate().map(|(at, outline)| ((file.serial, at), outline)))
            .unzip();
        let parts = self.parts.take().unwrap_or_else(|| partition(&outlines));
        let signatures: Vec<Vec<Mark>> = (parts.groups.iter())
            .map(|group| group.members.iter().chain(group.class.iter().flat_map(|it| &parts.groups[*it].members)))
            .map(|members| members.map(|member| marks[*member]).collect())
            .collect();

        let stale_members = signatures.iter().filter(|it| !self.rollouts.contains_key(*it)).flatten().copied();
        let stale_objects = parts.pass_through.iter().map(|it| marks[*it]).filter(|it| !self.objects.contains_key(it));
        let unread: BTreeSet<u64> =
            stale_members.chain(stale_objects).map(|mark| mark.0).filter(|it| !parsed.contains_key(it)).collect();
        let serial = |path: &str| self.files.get(path).map_or(0, |file| file.serial);
        let reread = files.read_where(|path| unread.contains(&serial(path)))?.files;
        parsed.extend(reread.into_iter().map(|file| (serial(&file.path), file.documents)));
        let document = |index: &usize| {
            let (serial, at) = marks[*index];
            let found = parsed.get(&serial).and_then(|documents| documents.get(at));
            found.ok_or_else(|| anyhow::anyhow!("{} was not found again in its file", outlines[*index].key))
        };

        let mut order: Vec<usize> = (0..parts.groups.len()).collect();
        order.sort_by_key(|index| parts.groups[*index].class.is_some());
        let mut rollouts: HashMap<Vec<Mark>, Arc<WantedRollout>> = HashMap::with_capacity(order.len());
        for index in order {
            let (group, signature) = (&parts.groups[index], &signatures[index]);
            let wanted = match self.rollouts.remove(signature) {
                Some(unchanged) => unchanged,
                None => {
                    let members = group.members.iter().map(document).collect::<Result<Vec<_>, _>>()?;
                    let class = group.class.and_then(|class| rollouts.get(&signatures[class]));
                    let class_hash = class.and_then(|class| class.class_hash.clone());
                    Arc::new(self.wanted_rollout(&members, class_hash, options))
                }
            };
            rollouts.insert(signature.clone(), wanted);
        }
        let mut objects = HashMap::with_capacity(parts.pass_through.len());
        for index in &parts.pass_through {
            let wanted = match self.objects.remove(&marks[*index]) {
                Some(unchanged) => unchanged,
                None => {
                    let Document { object, origin } = document(index)?;
                    let (key, json) = (outlines[*index].key.clone(), object.0.to_string().into());
                    Arc::new(WantedObject { key, origin: origin.without_text(), json })
                }
            };
            objects.insert(marks[*index], wanted);
        }

        let unselected = parts.unselected.iter().map(|index| &outlines[*index].key);
        let desired = Desired {
            rollouts: signatures.iter().filter_map(|signature| rollouts.get(signature).cloned()).collect(),
            pass_through: parts.pass_through.iter().filter_map(|it| objects.get(&marks[*it]).cloned()).collect(),
            unselected: unselected.filter(|key| rollout::is_subject(key)).map(rollout::key_for).collect(),
        };
        (self.parts, self.rollouts, self.objects) = (Some(parts), rollouts, objects);
        Ok(desired)
    }

    /// `members` starts with the subject.
    fn wanted_rollout(
        &self,
        members: &[&Document],
        class_hash: Option<String>,
        options: &BundleOptions<'_>,
    ) -> WantedRollout {
        let class = Rollout { spec: RolloutSpec { class_hash, ..RolloutSpec::default() }, ..Rollout::default() };
        let (rollout, subject) = (options.rollout(members, Some(&class)), members[0]);
        let findings = validate::members(members, &rollout.namespace).into_iter().filter(Finding::is_error);
        let outside = self.scope.only_namespace.as_ref().filter(|only| **only != rollout.namespace);
        let obstacle = match outside {
            Some(only) => Some(outside_namespace(&subject.origin, &subject.object.key(), only)),
            None => validate::size(&rollout, subject).map(|finding| finding.to_string()),
        };
        let spec = json!(rollout.spec);
        WantedRollout {
            key: rollout.key(),
            origin: subject.origin.without_text(),
            stage: if subject.object.kind() == capi::CLASS { Stage::Classes } else { Stage::Wave(rollout.wave()) },
            spec: obstacle.is_none().then(|| spec.to_string().into()),
            hash: digest(&spec),
            problems: findings.map(|finding| finding.to_string()).chain(obstacle).collect(),
            class_hash: rollout.spec.class_hash,
        }
    }
}

pub fn outside_namespace(origin: &Origin, key: &Key, only: &str) -> String {
    format!("{origin}: {key}: it lies outside --namespace {only}. Move it there, or run without that flag.")
}

impl Compile for Index {
    type Output = Desired;

    fn compile(&mut self, files: &Cache, update: Update) -> anyhow::Result<Desired> {
        self.scope.clone().with_options(|options| self.rebuild(files, update, &options))
    }
}

#[cfg(test)]
mod tests {
    use capx_planner::bundle::bundle;
    use capx_source::{Archive, Options};

    use super::*;

    const API: &str = "apiVersion: cluster.x-k8s.io/v1beta2";

    fn cluster(name: &str, spec: &str) -> String {
        format!("{API}\nkind: Cluster\nmetadata: {{name: {name}}}\nspec: {spec}\n")
    }

    fn class(note: &str) -> String {
        format!("{API}\nkind: ClusterClass\nmetadata: {{name: shared}}\nspec: {{variables: [{{name: {note}}}]}}\n")
    }

    fn pool(cluster: &str) -> String {
        format!("{API}\nkind: MachineDeployment\nmetadata: {{name: pool}}\nspec: {{clusterName: {cluster}}}\n")
    }

    /// Also checks the result against a reading from nothing.
    fn commit(index: &mut Index, cache: &mut Cache, files: &BTreeMap<&str, String>) -> Desired {
        let listing = Archive::pack(files).unwrap().unpack("r").unwrap().list(".", &Options::default()).unwrap();
        let update = cache.update(&listing).unwrap();
        let desired = index.compile(cache, update).unwrap();

        let documents = listing.read().unwrap().into_documents();
        let whole = index.scope.with_options(|options| bundle(&documents, &options));
        let expected: BTreeMap<_, _> = whole.rollouts.iter().map(|it| (it.key(), digest(&json!(it.spec)))).collect();
        assert_eq!(expected, desired.rollouts.iter().map(|it| (it.key.clone(), it.hash.clone())).collect());
        let passed: Vec<String> = whole.pass_through.iter().map(|it| it.object.0.to_string()).collect();
        assert_eq!(passed, desired.pass_through.iter().map(|it| &*it.json).collect::<Vec<_>>());
        desired
    }

    #[test]
    fn a_commit_rebuilds_only_the_rollouts_that_it_touches() {
        let (mut index, mut cache) = (Index::new(Scope::default()), Cache::default());
        let mut files = BTreeMap::from([
            ("a.yaml", cluster("a", "{}")),
            ("b.yaml", cluster("b", "{}")),
            ("c.yaml", cluster("c", "{topology: {classRef: {name: shared}, version: v1.33.0}}")),
            ("class.yaml", class("one")),
            ("pool.yaml", pool("a")),
        ]);
        let mut before = commit(&mut index, &mut cache, &files);
        let edits = [
            ("b.yaml", Some(cluster("b", "{paused: true}")), vec!["b"]),
            ("class.yaml", Some(class("two")), vec!["c", "shared.class"]),
            ("pool.yaml", Some(pool("b")), vec!["a", "b"]),
            ("b.yaml", None, vec![]),
            ("class.yaml", None, vec!["c"]),
        ];
        for (path, content, expected) in edits {
            match content {
                Some(content) => files.insert(path, content),
                None => files.remove(path),
            };
            let after = commit(&mut index, &mut cache, &files);
            let rebuilt = after.rollouts.iter().filter(|it| !before.rollouts.iter().any(|old| Arc::ptr_eq(old, it)));
            assert_eq!(rebuilt.map(|it| it.key.name.as_str()).collect::<Vec<_>>(), expected, "{path}");
            before = after;
        }
    }

    #[test]
    fn an_oversized_rollout_is_reported_and_not_written() {
        let huge = cluster("huge", &format!("{{note: {}}}", "x".repeat(rollout::MAX_BYTES)));
        let files = BTreeMap::from([("huge.yaml", huge)]);
        let desired = commit(&mut Index::new(Scope::default()), &mut Cache::default(), &files);
        assert!(desired.rollouts[0].spec.is_none());
        assert!(desired.rollouts[0].problems[0].starts_with("huge.yaml:1: "));
    }
}
