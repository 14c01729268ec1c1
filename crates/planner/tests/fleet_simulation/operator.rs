//! What people do: commits, with slips and reverts, and commands and edits by hand.

use capx_manifest::Object;

use crate::Simulation;
use crate::capx::ROLLOUT;
use crate::controllers::group;
use crate::delivery::RESUMED;
use crate::git::{CLUSTERS, PLANE, Slip, Spec};
use crate::rules::Verdict;

const SUSPENDED: &str = "capx.dev/suspended";
const SLIPS: [Slip; 7] = [
    Slip::ClusterName,
    Slip::OtherClustersName,
    Slip::NoClusterName,
    Slip::Kind,
    Slip::Group,
    Slip::Namespace,
    Slip::LostTemplate,
];

impl Simulation {
    /// Most edits are made to the whole fleet, and most fleets soon have a canary that is stuck.
    pub fn edit(&mut self) {
        let random = &mut self.random;
        let (one, pool, slot) = (random.below(3), random.pick(&["a", "b"]), random.pick(&[0, 1, 1, 2]));
        let (serial, size, slip) = (self.history.len(), 1 + random.below(2), random.pick(&SLIPS));
        let earlier = &self.history[serial - 1 - random.below(serial.min(2))];
        let kind = if serial == 1 { random.below(12) } else { random.below(30) };
        let reach = match kind {
            9..=12 => 0..1,
            _ if random.below(4) == 0 => one..one + 1,
            _ => 0..3,
        };
        for (spec, before) in self.git[reach.clone()].iter_mut().zip(&earlier[reach]) {
            match kind {
                0..=4 => spec.images[slot] = format!("bad{serial}"),
                5..=7 => spec.images[slot] = format!("good{serial}"),
                8 => spec.patch += 1,
                9..=11 | 13 => *spec = Spec { patch: spec.patch, ..before.clone() },
                12 => spec.is_oversized = !spec.is_oversized,
                14..=16 => spec.pools.values_mut().for_each(|replicas| *replicas = size),
                17..=19 => {
                    let other = if pool == "a" { "a2" } else { "b2" };
                    let (old, new) = if spec.pools.contains_key(pool) { (pool, other) } else { (other, pool) };
                    spec.pools.remove(old);
                    spec.pools.insert(new, size);
                }
                20 | 21 if spec.pools.len() > 1 => drop(spec.pools.remove(pool)),
                20 | 21 => drop(spec.pools.insert(pool, size)),
                22..=24 => spec.urgent = spec.urgent.xor(Some(pool)).filter(|_| spec.wave > 0),
                25 | 26 => spec.is_scheduled = !spec.is_scheduled,
                _ => spec.slip = spec.slip.xor(Some((pool, slip))).filter(|_| spec.name == CLUSTERS[one]),
            }
            spec.slip = spec.slip.filter(|(pool, _)| spec.pools.contains_key(pool) && !spec.has_topology);
        }
    }

    pub fn commit(&mut self) {
        self.history.push(self.git.clone());
        self.trace(|| format!("commit {}", self.git.iter().map(|it| format!("\n  {it:?}")).collect::<String>()));
        self.fetch();
    }

    pub fn edit_live(&mut self, cluster: usize, kind: &str, edit: impl FnOnce(&mut Object)) {
        let api = &mut self.server.namespaces[cluster];
        let Some(live) = api.get(kind, CLUSTERS[cluster]).cloned() else { return };
        api.update(&live, edit);
        if kind == ROLLOUT { self.rollout_changed(&live.key()) } else { self.wake(cluster, true) }
    }

    pub fn suspend(&mut self, cluster: usize) {
        self.trace(|| format!("suspend {}", CLUSTERS[cluster]));
        self.edit_live(cluster, "Cluster", |it| it.set_annotation(SUSPENDED, "true"));
    }

    /// Lifts a suspension, and agrees to what the cluster's status asks.
    pub fn resume(&mut self, cluster: usize) {
        let mut statuses = self.controller.statuses.iter().filter(|(key, _)| key.name == CLUSTERS[cluster]);
        if let Some(token) = statuses.next().and_then(|(_, status)| status.resume_token.clone()) {
            self.trace(|| format!("resume {}", CLUSTERS[cluster]));
            self.judge.records[cluster].resume();
            self.edit_live(cluster, ROLLOUT, |it| it.set_annotation(RESUMED, token));
        }
        if self.server.namespaces[cluster]
            .get("Cluster", CLUSTERS[cluster])
            .is_some_and(|it| it.annotation(SUSPENDED).is_some())
        {
            self.trace(|| format!("unsuspend {}", CLUSTERS[cluster]));
            self.edit_live(cluster, "Cluster", |it| drop(it.remove_annotation(SUSPENDED)));
        }
    }

    pub fn delete_control_plane(&mut self, cluster: usize) {
        let api = &mut self.server.namespaces[cluster];
        let Some(plane) = group(api, PLANE).filter(|_| !self.git[cluster].has_topology).cloned() else { return };
        api.delete(&plane.key());
        self.trace(|| format!("delete {}", plane.key()));
        self.judge.records[cluster].lose_control_plane();
        self.judge.look(&self.server.namespaces);
        self.catch_up(cluster);
    }

    /// Under an engine, what is stored is what is meant, so only a sidecar's rollouts are touched.
    pub fn tamper(&mut self, cluster: usize) -> Verdict {
        let stored = self.server.namespaces[cluster].get(ROLLOUT, CLUSTERS[cluster]).cloned();
        let Some(stored) = stored.filter(|_| !self.has_engine && !self.git[cluster].is_oversized) else {
            return Ok(());
        };
        if self.random.below(2) == 0 {
            self.trace(|| format!("delete {}", stored.key()));
            self.retire(&stored)?;
            self.server.namespaces[cluster].delete(&stored.key());
            self.rollout_changed(&stored.key());
        } else {
            self.trace(|| format!("patch the pools out of {}", stored.key()));
            self.edit_live(cluster, ROLLOUT, |it| {
                let objects = it.0["spec"]["objects"].as_array_mut().unwrap();
                objects.retain(|object| object["kind"] != "MachineDeployment");
                objects[0]["spec"].get_mut("topology").into_iter().for_each(|it| it["workers"] = serde_json::json!({}));
            });
        }
        self.compare();
        // The controller may be quicker than the sidecar.
        (0..self.random.below(4)).try_for_each(|_| self.reconcile_next(usize::MAX).map(drop))
    }
}
