//! Following a commit to its end, and holding `plan` to what then happened.

use std::collections::{BTreeMap, BTreeSet};

use capx_sandbox::{Instance, MachineRecord, Object};
use serde_json::Value;

use crate::eventually::{PATIENCE, eventually};
use crate::scenario::Scenario;

/// What a commit does, or is to do.
#[derive(Debug, Default, PartialEq)]
pub struct Effect {
    /// Each control plane and pool that has machines replaced, with their number, in the order of its turn.
    pub replaced: Vec<(String, usize)>,
    pub bastions_recreated: usize,
}

impl Effect {
    pub fn nothing() -> Self {
        Self::default()
    }

    pub fn replaces(holders: &[(&str, usize)]) -> Self {
        Self { replaced: holders.iter().map(|(name, count)| ((*name).to_owned(), *count)).collect(), ..Self::default() }
    }

    pub fn recreates_bastion() -> Self {
        Self { bastions_recreated: 1, ..Self::default() }
    }

    fn planned(plan: &Value) -> Self {
        let steps =
            plan["clusters"].as_array().unwrap().iter().flat_map(|cluster| cluster["steps"].as_array().unwrap());
        let replacing = steps.filter(|step| step["kind"] == "ReplaceMachines" || step["kind"] == "Rebalance");
        let replaced = replacing.map(|step| {
            assert_eq!(step["machines"]["certainty"], "exact", "{step}");
            (step["object"]["name"].as_str().unwrap().to_owned(), step["machines"]["count"].as_u64().unwrap() as usize)
        });
        let replaced: Vec<_> = replaced.filter(|(_, count)| *count > 0).collect();
        assert_eq!(
            plan["summary"]["machinesReplaced"],
            replaced.iter().map(|(_, count)| count).sum::<usize>(),
            "{plan}"
        );
        Self { replaced, bastions_recreated: plan["summary"]["bastionsRecreated"].as_u64().unwrap() as usize }
    }

    /// A machine counts as replaced when it goes and its holder gets a new one. One replaced twice counts twice.
    fn observed(before: &[MachineRecord], after: &[MachineRecord], bastions: [Vec<Instance>; 2]) -> Self {
        let known: BTreeMap<&str, &MachineRecord> =
            before.iter().map(|machine| (machine.uid.as_str(), machine)).collect();
        let is_new = |machine: &&MachineRecord| !known.contains_key(machine.uid.as_str());
        let went = |machine: &&MachineRecord| {
            machine.deleted.is_some() && known.get(machine.uid.as_str()).is_none_or(|known| known.deleted.is_none())
        };
        let mut seen = BTreeSet::new();
        let owners = after.iter().filter(is_new).map(|machine| &machine.owner).filter(|owner| seen.insert(*owner));
        let replaced = owners.map(|owner| {
            let own = || after.iter().filter(|machine| machine.owner == *owner);
            (owner.clone(), own().filter(is_new).count().min(own().filter(went).count()))
        });
        let [before, after] = bastions;
        let gone = |instances: &[Instance]| instances.iter().filter(|instance| !instance.is_running()).count();
        Self {
            replaced: replaced.filter(|(_, count)| *count > 0).collect(),
            bastions_recreated: (after.len() - before.len()).min(gone(&after) - gone(&before)),
        }
    }
}

impl Scenario {
    /// Waits until a sidecar has synced HEAD.
    #[track_caller]
    pub fn wait_for_sync(&self) {
        let head = self.repo.head();
        eventually("the sidecar to sync HEAD", PATIENCE, || {
            let sources = self.list("RolloutSource");
            let is_synced =
                sources.iter().any(|source| source.str("status.revision").is_some_and(|it| it.ends_with(&head)));
            if is_synced { Ok(()) } else { Err(format!("{sources:?}")) }
        });
    }

    /// The ClusterRollout `name`, if its status is about its latest spec and says `state`.
    pub fn rollout_in(&self, name: &str, state: &str) -> Result<Object, String> {
        let rollout = self.find("ClusterRollout", name).ok_or("no ClusterRollout")?;
        let is_current = rollout.int("status.observedGeneration") == rollout.int("metadata.generation");
        if is_current && rollout.str("status.state") == Some(state) {
            Ok(rollout)
        } else {
            Err(rollout.0["status"].to_string())
        }
    }

    /// Waits until HEAD is synced and the first cluster's rollout is in `state`; gives its message.
    #[track_caller]
    pub fn wait_for_state(&self, state: &str) -> String {
        self.wait_for_sync();
        let rollout = eventually(state, PATIENCE, || self.rollout_in(&self.name, state));
        rollout.str("status.message").unwrap_or_default().to_owned()
    }

    /// Waits until HEAD is synced and a rollout is in `state`, with `text` somewhere in its status.
    #[track_caller]
    pub fn wait_for(&self, rollout: &str, state: &str, text: &str) {
        self.wait_for_sync();
        eventually(text, PATIENCE, || {
            let status = self.rollout_in(rollout, state)?.0["status"].to_string();
            if status.contains(text) { Ok(()) } else { Err(status) }
        });
    }

    /// Waits until HEAD is synced and every rollout is Ready. On the way no MachineSet may lose a template.
    #[track_caller]
    pub fn wait_until_ready(&self) {
        self.wait_for_sync();
        eventually("every rollout to be Ready", PATIENCE, || {
            self.assert_sets_have_templates();
            for rollout in self.list("ClusterRollout") {
                if let Ok(refused) = self.rollout_in(rollout.name(), "Refused") {
                    panic!("refused: {}", refused.0["status"]["message"]);
                }
                self.rollout_in(rollout.name(), "Ready")?;
            }
            Ok::<(), String>(())
        });
    }

    fn assert_sets_have_templates(&self) {
        for set in self.list("MachineSet").iter().filter(|set| set.label("topology.cluster.x-k8s.io/owned").is_none()) {
            for path in ["spec.template.spec.infrastructureRef", "spec.template.spec.bootstrap.configRef"] {
                let [kind, name] = ["kind", "name"].map(|field| set.str(&format!("{path}.{field}")).unwrap());
                let is_lost = self.find(kind, name).is_none() && self.find("MachineSet", set.name()).is_some();
                assert!(!is_lost, "{kind} {name} went before MachineSet {}", set.name());
            }
        }
    }

    /// What `plan` says of the working tree: against the live cluster, or with `--base HEAD`.
    #[track_caller]
    pub fn planned(&self, extra: &[&str]) -> Effect {
        let run = self.capx(&[&["plan", "-f", ".", "-o", "json"], extra].concat());
        assert!(matches!(run.code, Some(0 | 1)), "{run}");
        Effect::planned(&run.json())
    }

    /// Commits the working tree and follows it to Ready on the real controllers, [as planned](Self::as_planned).
    #[track_caller]
    pub fn commit_as_planned(&self, message: &str, expected: Effect) {
        self.as_planned(expected, || self.commit_until_ready(message));
    }

    #[track_caller]
    pub fn commit_until_ready(&self, message: &str) {
        self.repo.commit(message);
        self.wait_until_ready();
    }

    /// Plans the working tree, which `roll_out` then brings to its end. What happens must be `expected`, and so must
    /// the plan: the same machines for each holder, the same bastions, the same order.
    #[track_caller]
    pub fn as_planned(&self, expected: Effect, roll_out: impl FnOnce()) {
        self.as_planned_in((|| self.machines(), || self.bastions()), expected, roll_out);
    }

    /// As [`Scenario::as_planned`], with the records of a stand-in.
    #[track_caller]
    pub fn as_planned_in(
        &self,
        (machines, bastions): (impl Fn() -> Vec<MachineRecord>, impl Fn() -> Vec<Instance>),
        expected: Effect,
        roll_out: impl FnOnce(),
    ) {
        assert_eq!(self.planned(&[]), expected, "the live plan");
        let before = (machines(), bastions());
        roll_out();
        // The records are kept by a watch of their own, which may be a moment behind capx.
        eventually("the records", PATIENCE, || {
            machines().iter().filter(|it| it.deleted.is_none()).count() == self.recorded(&before.0)
        });
        assert_eq!(Effect::observed(&before.0, &machines(), [before.1, bastions()]), expected, "what happened");
    }

    fn recorded(&self, records: &[MachineRecord]) -> usize {
        if records.is_empty() { 0 } else { self.list("Machine").len() }
    }

    /// The names of the live objects of a kind.
    pub fn names(&self, kind: &str) -> Vec<String> {
        self.list(kind).iter().map(|object| object.name().to_owned()).collect()
    }

    /// How many writes capx has made to Cluster API's objects.
    pub fn cluster_writes(&self) -> usize {
        let own = ["clusterrollouts", "rolloutsources", "events", "leases"];
        self.requests().iter().filter(|request| request.is_write() && !own.contains(&request.resource.as_str())).count()
    }
}
