//! A Cluster and its class, before and after one write.

use std::sync::Arc;

use capx_manifest::{Key, Object};

use super::last_applied;
use crate::change::{Basis, Change};
use crate::intent::class::{Blueprint, Desired, Evaluation, Flaw, FlawKind, Part, Running, variables};
use crate::model::capi;
use crate::model::notice::{Refusal, RefusalKind};
use crate::model::refs::{self, BOOTSTRAP, INFRASTRUCTURE};
use crate::model::topology::{Topology, Worker};
use crate::model::value::fields::without_owners;
use crate::observe::MachineGroup;

pub struct Rebase<'a> {
    pub basis: Basis<'a>,
    pub old: Evaluation,
    pub new: Evaluation,
}

/// One part that is on both sides.
pub struct Pair<'a> {
    pub part: Part<'a>,
    pub key: Key,
    pub group: Option<&'a MachineGroup>,
    pub running: Running,
    pub old: Desired,
    pub new: Desired,
}

fn evaluation(basis: Basis<'_>, cluster: Object, class: Option<Arc<Object>>) -> Evaluation {
    Evaluation::new(cluster, class.map(|class| Blueprint::observed(class, basis.state.observed)))
}

impl<'a> Rebase<'a> {
    /// `is_stored` tells whether `after` comes from the server, with the variables that it keeps and adds.
    pub fn of_write(basis: Basis<'a>, live: &Object, after: &Object, is_stored: bool) -> Self {
        let old = evaluation(basis, without_owners(live), basis.state.class_of(live));
        let mut after = without_owners(after);
        if !is_stored {
            variables::keep_stored(&mut after, &old.cluster, last_applied(live).as_ref());
        }
        let class = basis.state.class_of(&after);
        Self { basis, new: evaluation(basis, after, class), old }
    }

    pub fn between(basis: Basis<'a>, cluster: &Object, classes: [Arc<Object>; 2]) -> Self {
        let [old, new] = classes.map(|class| evaluation(basis, cluster.clone(), Some(class)));
        Self { basis, old, new }
    }

    pub fn is_offline(&self) -> bool {
        self.basis.state.observed.is_assumed_finished()
    }

    pub fn group(&self, part: Part<'_>) -> Option<&'a MachineGroup> {
        match part {
            Part::Infrastructure => None,
            Part::ControlPlane => self.basis.state.control_plane.as_ref(),
            Part::Worker(worker) => self.basis.state.pool_of(worker),
        }
    }

    /// The version that it has been given, which a held pool keeps.
    pub fn version(&self, part: Part<'_>) -> &str {
        let own = self.group(part).and_then(|group| group.progress.version.as_deref());
        own.or(self.old.topology().version()).unwrap_or_default()
    }

    pub fn pool_key(&self, worker: Worker<'_>) -> Key {
        let cluster = &self.new.cluster;
        let assumed = || {
            Key::new(
                capi::CORE,
                worker.list.kind,
                cluster.namespace(),
                &format!("{}-{}", cluster.name(), worker.name()),
            )
        };
        self.group(Part::Worker(worker)).map_or_else(assumed, |pool| pool.live.key())
    }

    /// `None` for a new pool. `version` is the one that the part gets.
    pub fn pair<'p>(&'p self, part: Part<'p>, version: &str) -> Option<Pair<'p>> {
        let before = match part {
            Part::Worker(worker) => Part::Worker(self.old.topology().worker(worker)?),
            _ => part,
        };
        let (group, kinds, cluster) = (self.group(part), self.basis.state.settings.kinds(), &self.new.cluster);
        let mut running = Running { version: self.version(part).to_owned(), ..Running::assumed(cluster, part) };
        if let Some(MachineGroup { live, .. }) = group {
            let name = |slot: &str| refs::referent(live, slot).map(|key| key.name).unwrap_or_default();
            (running.name, running.infrastructure, running.bootstrap) =
                (live.name().into(), name(INFRASTRUCTURE), name(BOOTSTRAP));
        }
        let old = self.old.desired(before, &running, kinds);
        running.version = version.to_owned();
        let new = self.new.desired(part, &running, kinds);
        let made = |slot: &str, group: &str, kind: &str| {
            let own =
                new.templates.first().map(|it| (it.object.group(), it.object.kind().trim_end_matches("Template")));
            let (group, kind) = own.unwrap_or((group, kind));
            refs::referent(&self.old.cluster, slot)
                .unwrap_or_else(|| Key::new(group, kind, cluster.namespace(), cluster.name()))
        };
        let key = match part {
            Part::Infrastructure => made(INFRASTRUCTURE, capi::INFRASTRUCTURE, "InfrastructureCluster"),
            Part::ControlPlane => made(refs::CLASS_CONTROL_PLANE, capi::CONTROL_PLANE, "ControlPlane"),
            Part::Worker(worker) => self.pool_key(worker),
        };
        Some(Pair { part, key, group, running, old, new })
    }

    /// What the Cluster webhook refuses. A flaw that was there before was admitted once, whatever capx makes of it.
    pub fn refusals(&self) -> Change {
        let mut flaws = self.new.flaws(Some(&self.old));
        if !flaws.is_empty() {
            let known = self.old.flaws(None);
            flaws.retain(|flaw| known.iter().all(|it| it.message != flaw.message));
        }
        refusing(&self.new.cluster, flaws)
    }
}

pub fn refusing(cluster: &Object, flaws: impl IntoIterator<Item = Flaw>) -> Change {
    let refusal = |Flaw { kind, message, fix, .. }: Flaw| {
        let kind = match kind {
            FlawKind::Variable => RefusalKind::InvalidVariable,
            FlawKind::Patch => RefusalKind::FailingPatch,
            FlawKind::Version => RefusalKind::TopologyVersion,
            FlawKind::WorkerClass => RefusalKind::MissingReference,
        };
        Refusal::new(kind, cluster.key(), message, fix)
    };
    Change { refusals: flaws.into_iter().map(refusal).collect(), ..Change::default() }
}

/// What is refused of a Cluster that does not exist yet.
pub fn check_creation(basis: Basis<'_>, manifest: &Object) -> Change {
    let Some(class) =
        basis.state.class_of(manifest).filter(|_| basis.intent.is_judged && Topology::of(manifest).is_some())
    else {
        return Change::default();
    };
    refusing(manifest, evaluation(basis, manifest.clone(), Some(class)).first_flaws(basis.state.settings.kinds()))
}
