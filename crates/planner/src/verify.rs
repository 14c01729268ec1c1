//! An independent check of a plan's final writes against the design's rules.
//!
//! It reads raw JSON, and shares no logic with `change` or `gate`: a fault in those must not be able to hide here too.

use std::collections::BTreeSet;
use std::fmt;

use capx_manifest::{Key, Object};
use serde_json::Value;

use crate::model::action::Action;
use crate::model::keys;
use crate::model::observed::Observed;
use crate::model::rollout::Rollout;
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::wait::Wait;

const CORE: &str = "cluster.x-k8s.io";
const VERSIONS: [&str; 3] = ["spec.version", "spec.template.spec.version", "spec.topology.version"];
const TEMPLATE_NAMES: [&str; 4] = [
    "spec.template.spec.infrastructureRef",
    "spec.template.spec.bootstrap.configRef",
    "spec.machineTemplate.spec.infrastructureRef",
    "spec.machineTemplate.infrastructureRef",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    NoSurpriseRollouts = 1,
    OneRollPerCommit = 3,
    ControlPlaneFirst = 4,
    RefuseWhole = 6,
    DeleteLittle = 7,
    NeverResurrect = 8,
    OwnOnlyWhatGitStates = 9,
    SilentAtRest = 10,
    OneGate = 12,
    Consent = 13,
    WaveVouches = 14,
}

#[derive(Debug, PartialEq)]
pub struct Objection {
    pub rule: Rule,
    pub object: Key,
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "capx has a bug: its next write to this object would break its rule {} ({:?})",
            self.rule as u8, self.rule
        )
    }
}

/// A plan, and what it was made from.
pub struct Claim<'a> {
    pub rollout: &'a Rollout,
    pub observed: &'a dyn Observed,
    pub writes: &'a [&'a Action],
    pub steps: &'a [Step],
    pub is_refused: bool,
    /// Whether the command line says to go ahead.
    pub is_resumed: bool,
}

pub fn verify(claim: &Claim<'_>) -> Result<(), Objection> {
    let mut written = BTreeSet::new();
    for write in claim.writes {
        let is_only_write = written.insert(write.key());
        let rules = [
            (Rule::OneRollPerCommit, is_only_write && claim.carries_version(write)),
            (Rule::SilentAtRest, !changes_nothing(write)),
            (Rule::RefuseWhole, !claim.is_refused || only_protects(write)),
            (Rule::NeverResurrect, only_protects(write) || claim.may_touch(write)),
            (Rule::DeleteLittle, claim.deletes_little(write)),
            (Rule::OwnOnlyWhatGitStates, claim.keeps_to_its_own(write)),
            (Rule::NoSurpriseRollouts, !claim.swaps_equal_templates(write)),
            (Rule::ControlPlaneFirst, claim.follows_control_plane(write)),
            (Rule::Consent, claim.has_consent(write)),
            (Rule::WaveVouches, !claim.passes_a_held_step(write)),
            (Rule::OneGate, claim.is_announced(write)),
        ];
        if let Some((rule, _)) = rules.into_iter().find(|(_, holds)| !holds) {
            return Err(Objection { rule, object: write.key() });
        }
    }
    Ok(())
}

fn is_pool(object: &Object) -> bool {
    object.is(CORE, "MachineDeployment") || object.is(CORE, "MachinePool")
}

fn is_control_plane(object: &Object) -> bool {
    object.kind().ends_with("ControlPlane")
}

/// The object before and after an apply, where the two have one shape.
fn sides(write: &Action) -> Option<(&Object, &Object)> {
    let Action::Apply { manifest, live: Some(live) } = write else { return None };
    (live.api_version() == manifest.api_version()).then_some((live, manifest))
}

fn version(object: &Object) -> Option<&str> {
    let version = VERSIONS.iter().find_map(|path| object.str(path))?;
    version.trim_start_matches('v').split(['+', '-']).next()
}

/// The templates that a write turns a control plane or pool from, and to.
fn repointed(write: &Action) -> Vec<[&Value; 2]> {
    let Some((live, manifest)) = sides(write).filter(|(it, _)| is_pool(it) || is_control_plane(it)) else {
        return Vec::new();
    };
    let pairs = TEMPLATE_NAMES.iter().filter_map(|path| Some([live.get(path)?, manifest.get(path)?]));
    pairs.filter(|[old, new]| old["name"] != new["name"]).collect()
}

/// Whether Cluster API is sure to act on a write by replacing machines.
fn rolls(write: &Action) -> bool {
    let has_machines = |it: &Object| is_pool(it) || is_control_plane(it) || it.is(CORE, "Cluster");
    let versions = sides(write)
        .filter(|(it, _)| has_machines(it))
        .and_then(|(live, manifest)| version(live).zip(version(manifest)));
    versions.is_some_and(|(old, new)| old != new) || !repointed(write).is_empty()
}

/// A `rollout.after` may lie in the future, and then holds nothing up.
fn replaces_now(step: &Step) -> bool {
    let is_time = |path: &str| path.ends_with("rollout.after") || path.ends_with("After");
    step.kind == StepKind::ReplaceMachines && step.changes.iter().any(|change| !is_time(&change.path))
}

fn patched(write: &Action) -> Option<(&Object, Value)> {
    let Action::Patch { live, patch } = write else { return None };
    let mut after = live.0.clone();
    json_patch::merge(&mut after, patch);
    Some((live, after))
}

fn changes_nothing(write: &Action) -> bool {
    patched(write).is_some_and(|(live, after)| live.0 == after)
}

/// Whether it sets nothing but the annotations by which engines spare an object.
fn only_protects(write: &Action) -> bool {
    let Action::Patch { patch, .. } = write else { return false };
    let is_engines =
        |key: &String| ["fluxcd.io/", "argoproj.io/", "helm.sh/"].iter().any(|engine| key.contains(engine));
    patch.get("spec").is_none()
        && patch["metadata"]["annotations"].as_object().is_some_and(|it| it.keys().all(is_engines))
}

impl Claim<'_> {
    fn stated(&self, object: &Object) -> Option<&Object> {
        self.rollout.spec.objects.iter().find(|it| it.name() == object.name() && it.is(object.group(), object.kind()))
    }

    fn cluster(&self) -> Option<&Object> {
        self.rollout.spec.objects.iter().find(|object| object.is(CORE, "Cluster"))
    }

    fn live(&self, stated: &Object) -> Option<std::sync::Arc<Object>> {
        let key = Key::new(stated.group(), stated.kind(), &self.rollout.namespace, stated.name());
        self.observed.get(&key, Some(stated.api_version()))
    }

    fn steps_of<'s>(&'s self, write: &'s Action) -> impl Iterator<Item = &'s Step> {
        // The one write of a topology sets off the steps of its control plane and pools.
        let is_topology = write.target().get("spec.topology").is_some();
        self.steps.iter().filter(move |step| step.object == write.key() || is_topology)
    }

    fn carries_version(&self, write: &Action) -> bool {
        let annotated = || self.cluster()?.annotation(keys::VERSION)?.trim_start_matches('v').split(['+', '-']).next();
        let wanted = self.stated(write.target()).and_then(|stated| version(stated).or_else(annotated));
        repointed(write).is_empty() || wanted.is_none() || version(write.target()) == wanted
    }

    fn may_touch(&self, write: &Action) -> bool {
        let Some(stated) = self.cluster() else { return true };
        let Some(live) = self.live(stated) else {
            return self.rollout.cluster_uid.is_none() || self.rollout.resumed.is_some();
        };
        let is_paused = |it: &Value| {
            it["spec"]["paused"] == true || !it["metadata"]["annotations"]["cluster.x-k8s.io/paused"].is_null()
        };
        let unpauses = patched(write).is_some_and(|(before, after)| before.key() == live.key() && !is_paused(&after));
        let is_suspended = live.annotation(keys::SUSPENDED).is_some() || self.rollout.suspended.is_some();
        !live.is_deleting() && !is_suspended && (!is_paused(&live.0) || unpauses)
    }

    fn deletes_little(&self, write: &Action) -> bool {
        let target = write.target();
        let Action::Delete { .. } = write else {
            return !matches!(write, Action::Apply { .. }) || target.items("metadata.ownerReferences").is_empty();
        };
        let is_suspected =
            self.rollout.suspects.iter().any(|it| it.name.as_deref().is_none_or(|name| name == target.name()));
        (is_pool(target) || target.is(CORE, "MachineHealthCheck"))
            && target.annotation(keys::SOURCE).is_some()
            && self.stated(target).is_none()
            && !is_suspected
    }

    fn keeps_to_its_own(&self, write: &Action) -> bool {
        let is_autoscaled = |it: &Object| {
            ["min", "max"]
                .iter()
                .all(|end| it.annotation(&format!("{CORE}/cluster-api-autoscaler-node-group-{end}-size")).is_some())
        };
        let resizes = sides(write).is_some_and(|(live, manifest)| {
            is_pool(live)
                && is_autoscaled(live)
                && manifest.get("spec.replicas").is_some_and(|it| Some(it) != live.get("spec.replicas"))
        });
        write.target().namespace() == self.rollout.namespace && !resizes
    }

    fn swaps_equal_templates(&self, write: &Action) -> bool {
        let is_equal = |[old, new]: [&Value; 2]| {
            let is_it = |it: &&Object| old["kind"] == it.kind() && new["kind"] == it.kind() && new["name"] == it.name();
            let made = self.writes.iter().filter(|it| it.basis().is_none()).map(|it| it.target()).find(is_it)?;
            let running = self.observed.get(&made.key().named(old["name"].as_str()?), Some(made.api_version()))?;
            let hash = made.annotation(keys::SPEC_HASH).filter(|it| running.annotation(keys::SPEC_HASH) == Some(it))?;
            // Release 0.1.0 gave an adopted template Git's hash even where an empty value told the two apart.
            Some(running.name().ends_with(hash.get(..10)?) || !self.is_answered())
        };
        repointed(write).into_iter().any(|pair| is_equal(pair) == Some(true))
    }

    /// Whatever takes something away must stand in the plan as a step that goes ahead.
    fn is_announced(&self, write: &Action) -> bool {
        let goes_ahead = |kinds: &[StepKind]| {
            self.steps_of(write)
                .any(|step| kinds.contains(&step.kind) && !matches!(step.status, StepStatus::Waiting { .. }))
        };
        let switch = |it: &Object| it.bool("spec.bastion.enabled");
        let stops_bastion = sides(write).is_some_and(|(live, manifest)| {
            switch(live) == Some(true) && switch(manifest) == Some(false) && live.get("status.bastion").is_some()
        });
        let restarts = patched(write).is_some_and(|(live, after)| {
            ["rollout", "rolloutAfter"].iter().any(|it| live.0["spec"][it] != after["spec"][it])
        });
        (!rolls(write) || goes_ahead(&[StepKind::ReplaceMachines]))
            && (!stops_bastion || goes_ahead(&[StepKind::RecreateBastion, StepKind::RemoveBastion]))
            && (!restarts || goes_ahead(&[StepKind::Rebalance, StepKind::ReplaceMachines]))
            && (!matches!(write, Action::Delete { .. }) || goes_ahead(&[StepKind::Delete]))
    }

    fn follows_control_plane(&self, write: &Action) -> bool {
        let pool = write.target();
        let is_ahead = |other: &&Action| !is_pool(other.target()) && rolls(other);
        let is_waiting = |step: &Step| replaces_now(step) && step.object.kind.ends_with("ControlPlane");
        !is_pool(pool)
            || !rolls(write)
            || pool.annotation(keys::URGENT) == Some("true")
            || !(self.writes.iter().any(is_ahead) || self.steps.iter().any(is_waiting))
    }

    fn is_answered(&self) -> bool {
        let cluster = self.cluster().and_then(|stated| self.live(stated));
        self.is_resumed
            || self.rollout.resumed.is_some()
            || cluster.is_some_and(|it| it.annotation(keys::RESUMED).is_some())
    }

    fn has_consent(&self, write: &Action) -> bool {
        !rolls(write) || write.basis().is_some_and(|live| live.annotation(keys::SOURCE).is_some()) || self.is_answered()
    }

    /// Whether it replaces machines for a step that waits for another cluster.
    fn passes_a_held_step(&self, write: &Action) -> bool {
        let waits = |step: &Step| {
            let StepStatus::Waiting { wait } = &step.status else { return false };
            matches!(wait, Wait::Fleet { .. } | Wait::GivenUp { .. } | Wait::Soak { .. })
        };
        rolls(write) && self.steps.iter().any(|it| it.object == write.key() && replaces_now(it) && waits(it))
    }
}

#[cfg(test)]
#[path = "../tests/verify/bad_plans.rs"]
mod tests;
