//! What a source asks for, kept up to date at a cost that follows the size of a commit.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use capx_controller::packed::Packer;
use capx_manifest::{Document, Key, Origin};
use capx_planner::intent::grouping::{BundleOptions, Documents, Grouping, goes_with_cluster};
use capx_planner::intent::validate;
use capx_planner::model::finding::Finding;
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::seal::content_hash;
use capx_source::{Cache, Update};

use super::desired::{Desired, Stage, WantedObject, WantedRollout};
use crate::source::{Compile, Mark, Outlines, Scope};

pub struct Index {
    scope: Scope,
    files: Outlines,
    /// Of the outlines of `files`, in order. Most commits change none of them.
    grouping: Option<(Grouping, Arc<HashSet<Key>>)>,
    /// By the marks of their inputs.
    rollouts: HashMap<Vec<Mark>, Arc<WantedRollout>>,
    objects: HashMap<Mark, Arc<WantedObject>>,
    packer: Packer,
}

impl Index {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            files: Outlines::default(),
            grouping: None,
            rollouts: HashMap::new(),
            objects: HashMap::new(),
            packer: Packer::default(),
        }
    }

    fn rebuild(&mut self, files: &Cache, update: Update, options: &BundleOptions<'_>) -> anyhow::Result<Desired> {
        let mut contents = self.files.absorb(files, update, options);
        let (grouping, cluster_parts) = self.grouping.take().filter(|_| !contents.is_reshaped).unwrap_or_else(|| {
            let outlines = &contents.outlines;
            let keys = outlines.iter().map(|it| &it.key).filter(|key| goes_with_cluster(key));
            (Grouping::of(outlines), Arc::new(keys.cloned().collect()))
        });
        let (parts, groups) = (&grouping.parts, 0..grouping.parts.groups.len());
        let signatures = contents.signatures(&grouping);

        let stale: Vec<usize> = groups.filter(|group| !self.rollouts.contains_key(&signatures[*group])).collect();
        let stale_objects =
            parts.pass_through.iter().copied().filter(|at| !self.objects.contains_key(&contents.marks[*at]));
        let needed: Vec<usize> = (stale.iter().flat_map(|group| grouping.inputs(*group)))
            .chain(stale_objects)
            .chain(grouping.slip_positions())
            .collect();
        contents.load(needed)?;
        let (marks, outlines) = (&contents.marks, &contents.outlines);
        let document = |at: usize| contents.document(at);

        let mut known = std::mem::take(&mut self.rollouts);
        // One at a time: a whole fleet's rollouts would be held parsed a second time.
        for (group, rollout) in stale.into_iter().flat_map(|group| grouping.rollouts([group], &document, options)) {
            known.insert(
                signatures[group].clone(),
                Arc::new(Self::wanted(&self.scope, &self.packer, &grouping, group, &rollout, &document)),
            );
        }
        let rollouts: Vec<_> = signatures.iter().filter_map(|signature| known.remove_entry(signature)).collect();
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
            rollouts: rollouts.iter().map(|(_, wanted)| wanted.clone()).collect(),
            pass_through: objects.iter().map(|(_, wanted)| wanted.clone()).collect(),
            unselected: unselected.filter(|key| rollout::is_subject(key)).map(rollout::key_for).collect(),
            slips: grouping.slips(&document).iter().map(Finding::to_string).collect(),
            traces: traces.map(|(cluster, slip)| (rollout::key_for(&cluster), slip.to_string())).collect(),
            parts: cluster_parts.clone(),
            foreign_files: contents.foreign_files().map(ToString::to_string).collect(),
        };
        (self.rollouts, self.objects) = (rollouts.into_iter().collect(), objects.into_iter().collect());
        self.grouping = Some((grouping, cluster_parts));
        Ok(desired)
    }

    fn wanted(
        scope: &Scope,
        packer: &Packer,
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
            json: obstacle.is_none().then(|| packer.pack(&manifest.0.to_string())),
            hash: content_hash(&manifest),
            token: rollout.token(),
            stop: None,
            files: grouping.files(group, document),
            problems: findings.map(|finding| finding.to_string()).chain(obstacle).collect(),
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
    use std::collections::BTreeMap;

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

    /// Also checks the result against a reading from nothing.
    fn commit(index: &mut Index, cache: &mut Cache, files: &BTreeMap<&str, String>) -> Desired {
        let listing = Archive::pack(files).unwrap().unpack("r").unwrap().list(".", &Options::default()).unwrap();
        let update = cache.update(&listing).unwrap();
        let desired = index.compile(cache, update).unwrap();

        let documents = listing.read().unwrap().into_documents();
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
        assert!(desired.rollouts[0].json.is_none());
        assert!(desired.rollouts[0].problems[0].starts_with("huge.yaml:1: "));
    }
}
