//! What a source asks for, kept up to date at a cost that follows the size of a commit.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use capx_manifest::{Compressor, Document, Key, Origin};
use capx_planner::intent::grouping::{BundleOptions, Documents, Grouping, goes_with_cluster};
use capx_planner::intent::validate;
use capx_planner::model::finding::Finding;
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::seal::content_hash;
use capx_source::{Cache, Update};

use super::desired::{Desired, Stage, WantedObject, WantedRollout};
use crate::source::{Compile, Groups, Mark, Outlines, Scope};

#[derive(Default)]
pub struct Index {
    scope: Scope,
    files: Outlines,
    rollouts: Option<Groups<Arc<WantedRollout>>>,
    objects: HashMap<Mark, Arc<WantedObject>>,
    /// The objects that a Cluster would take with it.
    cluster_parts: Arc<HashSet<Key>>,
    compressor: Compressor,
}

impl Index {
    pub fn new(scope: Scope) -> Self {
        Self { scope, ..Self::default() }
    }

    fn rebuild(&mut self, files: &Cache, update: Update, options: &BundleOptions<'_>) -> anyhow::Result<Desired> {
        let mut contents = self.files.absorb(files, update, options);
        if contents.is_reshaped {
            let keys = contents.outlines.iter().map(|it| &it.key).filter(|key| goes_with_cluster(key));
            self.cluster_parts = Arc::new(keys.cloned().collect());
        }
        let (grouping, mut known) = Groups::carry_over(self.rollouts.take(), &contents);
        let parts = &grouping.parts;

        let stale: Vec<usize> = (0..known.len()).filter(|group| known[*group].is_none()).collect();
        let stale_objects =
            parts.pass_through.iter().copied().filter(|at| !self.objects.contains_key(&contents.marks[*at]));
        let needed: Vec<usize> = (stale.iter().flat_map(|group| grouping.inputs(*group)))
            .chain(stale_objects)
            .chain(grouping.fault_positions())
            .collect();
        contents.load(needed)?;
        let (marks, outlines) = (&contents.marks, &contents.outlines);
        let document = |at: usize| contents.document(at);

        // One at a time: a whole fleet's rollouts would be held parsed a second time.
        for (group, rollout) in stale.into_iter().flat_map(|group| grouping.rollouts([group], &document, options)) {
            known[group] =
                Some(Self::wanted(&self.scope, &self.compressor, &grouping, group, &rollout, &document).into());
        }
        let rollouts = Vec::from_iter(known.into_iter().flatten());
        let object = |at: &usize| {
            let wanted = self.objects.remove(&marks[*at]).unwrap_or_else(|| {
                let Document { object, origin } = document(*at);
                let (key, json) = (outlines[*at].key.clone(), object.0.to_string().into());
                Arc::new(WantedObject { key, origin: origin.without_text(), json })
            });
            (marks[*at], wanted)
        };
        let objects: Vec<_> = parts.pass_through.iter().map(object).collect();

        let unselected = parts.unselected.iter().map(|index| &outlines[*index].key);
        let traces = grouping.traces(&document).into_iter();
        let desired = Desired {
            rollouts: without_namesakes(&rollouts, grouping.namesakes(&document)),
            pass_through: objects.iter().map(|(_, wanted)| wanted.clone()).collect(),
            unselected: unselected.filter(|key| rollout::is_subject(key)).map(rollout::key_for).collect(),
            slips: grouping.slips(&document).iter().map(Finding::to_string).collect(),
            traces: traces.map(|(cluster, slip)| (rollout::key_for(&cluster), slip.to_string())).collect(),
            parts: self.cluster_parts.clone(),
            foreign_files: contents.foreign_files().map(ToString::to_string).collect(),
        };
        self.objects = objects.into_iter().collect();
        self.rollouts = Some(Groups::new(grouping, contents, rollouts));
        Ok(desired)
    }

    fn wanted(
        scope: &Scope,
        compressor: &Compressor,
        grouping: &Grouping,
        group: usize,
        rollout: &Rollout,
        document: Documents,
    ) -> WantedRollout {
        let subject = document(grouping.parts.groups[group].subject);
        let findings = grouping.findings(group, &rollout.namespace, document).into_iter().filter(Finding::is_error);
        let outside = scope.only_namespace.as_ref().filter(|only| **only != rollout.namespace);
        let obstacle = match outside {
            Some(only) => Some(outside_namespace(&subject.origin, &subject.object.key(), only)),
            None => validate::size(rollout, subject).map(|finding| finding.to_string()),
        };
        let manifest = rollout.to_object();
        WantedRollout {
            key: rollout.key(),
            origin: subject.origin.without_text(),
            stage: if rollout.is_of_cluster() { Stage::Wave(rollout.wave()) } else { Stage::Classes },
            minor: rollout.minor(),
            json: obstacle.is_none().then(|| compressor.compress(manifest.0.to_string())),
            hash: content_hash(&manifest),
            token: rollout.token(),
            stop: None,
            files: grouping.files(group, document),
            problems: findings.map(|finding| finding.to_string()).chain(obstacle).collect(),
        }
    }
}

/// Of two rollouts that would overwrite each other, neither is written.
fn without_namesakes(rollouts: &[Arc<WantedRollout>], namesakes: Vec<(Key, Finding)>) -> Vec<Arc<WantedRollout>> {
    let mut distinct = rollouts.to_vec();
    for (key, error) in namesakes {
        let of_cluster = rollouts.iter().find(|it| it.key == key && it.stage != Stage::Classes);
        let problems = vec![error.to_string()];
        distinct.retain(|it| it.key != key);
        distinct.extend(of_cluster.map(|it| WantedRollout { json: None, problems, ..WantedRollout::clone(it) }.into()));
    }
    distinct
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
    use std::collections::BTreeMap;

    use capx_manifest::read;
    use capx_planner::intent::bundle::bundle;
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

    fn compile(index: &mut Index, cache: &mut Cache, files: &BTreeMap<&str, String>) -> Desired {
        let listing = Archive::pack(files).unwrap().unpack("r").unwrap().list(".", &Options::default()).unwrap();
        let update = cache.update(&listing).unwrap();
        index.compile(cache, update).unwrap()
    }

    /// Also checks the result against a reading from nothing.
    fn commit(index: &mut Index, cache: &mut Cache, files: &BTreeMap<&str, String>) -> Desired {
        let desired = compile(index, cache, files);
        let documents = Vec::from_iter(files.iter().flat_map(|(path, text)| read(path, text.as_bytes()).unwrap()));
        let whole = index.scope.with_options(|options| bundle(&documents, &options));
        let expected: BTreeMap<_, _> =
            whole.rollouts.iter().map(|it| (it.key(), content_hash(&it.to_object()))).collect();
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
            // Its pool is left without a Cluster, and could be any other's.
            ("b.yaml", None, vec!["a", "c"]),
            // Whose that pool may be is judged again whenever an object comes or goes.
            ("class.yaml", None, vec!["a", "c"]),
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
    fn a_slip_is_judged_again_when_another_cluster_arrives() {
        let (mut index, mut cache) = (Index::new(Scope::default()), Cache::default());
        let mut files = BTreeMap::from([("a.yaml", cluster("a", "{}")), ("pool.yaml", pool("stagign"))]);
        let advice = |desired: Desired| desired.rollouts[0].manifest().unwrap().0.to_string();
        assert!(advice(commit(&mut index, &mut cache, &files)).contains("no Cluster of these files holds it"));
        files.insert("staging.yaml", cluster("staging", "{}"));
        assert!(advice(commit(&mut index, &mut cache, &files)).contains("seems to belong to Cluster staging"));
    }

    #[test]
    fn a_cluster_and_a_class_that_need_the_same_rollout_are_reported_and_not_written() {
        let files = BTreeMap::from([("a.yaml", cluster("shared.class", "{}")), ("class.yaml", class("one"))]);
        let desired = compile(&mut Index::new(Scope::default()), &mut Cache::default(), &files);
        let [only] = &desired.rollouts[..] else { panic!("one rollout stands for both") };
        assert!(only.json.is_none());
        assert!(only.problems[0].starts_with("a.yaml:3: "));
        assert!(only.problems[0].contains("it and a ClusterClass both need the ClusterRollout shared.class"));
    }

    #[test]
    fn an_oversized_rollout_is_reported_and_not_written() {
        let huge = cluster("huge", &format!("{{note: {}}}", "x".repeat(rollout::MAX_BYTES)));
        let files = BTreeMap::from([("huge.yaml", huge)]);
        let desired = commit(&mut Index::new(Scope::default()), &mut Cache::default(), &files);
        assert!(desired.rollouts[0].json.is_none());
        assert!(desired.rollouts[0].problems[0].starts_with("huge.yaml:1: "));
    }
}
