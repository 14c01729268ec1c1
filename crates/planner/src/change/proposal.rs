//! What Git asks of one control plane or pool, before any ordering.

use std::sync::Arc;

use capx_manifest::{Key, Object};

use super::apply::Apply;
use super::references::lost_template;
use super::templates;
use super::templates::Choice;
use super::{Basis, Change};
use crate::model::copies::DerivedNames;
use crate::model::machine_group::{self, Build, REPLICAS, Role, RolloutMark};
use crate::model::refs::{self, Reference, Target};
use crate::model::step::Count;
use crate::model::value::diff::{self, FieldChange};
use crate::model::value::{arguments, fields};
use crate::model::{capi, keys, providers, version};
use crate::observe::built::ConfigDigest;
use crate::observe::causes::template_changes;
use crate::observe::members::Members;
use crate::observe::rebalance::Record;
use crate::observe::{MachineGroup, progress};

const KUBEADM_CONFIG: &str = "spec.kubeadmConfigSpec";

pub struct Replacement {
    pub causes: Vec<FieldChange>,
    pub machines: Count,
}

pub struct Proposal<'a> {
    pub role: Role,
    /// Git's object, with its version filled in and its references on the chosen templates.
    pub manifest: Object,
    pub group: Option<&'a MachineGroup>,
    pub choices: Vec<Choice>,
    /// The writes to a MachinePool's referents, which go with the pool's own.
    pub referents: Vec<Apply>,
    /// The group once all of Git's edit is in.
    pub after: Arc<Object>,
    pub replacement: Option<Replacement>,
    /// The replacement that a new `rollout.after` brings when its time comes.
    pub schedule: Option<Replacement>,
    /// What is refused, whichever part of the edit is written first.
    pub checks: Change,
}

impl<'a> Proposal<'a> {
    pub fn new(basis: Basis<'a>, stated: &Object, role: Role, version: Option<&str>) -> Self {
        let mut manifest = basis.intent.manifest(stated);
        machine_group::fill_version(&mut manifest, version);
        let group = basis.state.group(&manifest.key());
        let after = group.map_or_else(|| Arc::new(manifest.clone()), |group| group.live.clone());
        let (choices, referents) = (Vec::new(), Vec::new());
        Self {
            role,
            manifest,
            group,
            choices,
            referents,
            after,
            replacement: None,
            schedule: None,
            checks: Change::default(),
        }
    }

    pub fn key(&self) -> Key {
        self.manifest.key()
    }

    pub fn live(&self) -> Option<&'a Arc<Object>> {
        self.group.map(|group| &group.live)
    }

    pub fn mark(&self) -> Option<RolloutMark> {
        self.group?.mark()
    }

    pub fn is_rolling(&self) -> bool {
        self.group.is_some_and(|group| group.progress.rolling)
    }

    /// Whether Git's edit gives Cluster API work to do now.
    pub fn is_disturbed(&self) -> bool {
        let keeps_size = |group: &MachineGroup| group.progress.replicas == machine_group::replicas(&self.after);
        self.replacement.is_some() || !self.group.is_some_and(keeps_size)
    }

    pub fn is_done(&self) -> bool {
        !self.is_disturbed() && self.group.is_some_and(|group| group.progress.is_done())
    }

    pub fn version_after(&self) -> Option<&str> {
        self.after.str(self.role.version_path())
    }

    /// Points one slot at the template that stands for Git's, and notes the names that follow it.
    pub fn choose(&mut self, basis: Basis<'_>, slot: &str, derived: &mut DerivedNames) {
        let references = refs::references(&self.manifest, basis.intent.namespace());
        for reference in references.iter().filter(|it| it.slot == slot && it.target == Target::Template) {
            let Some(mut stated) = basis.intent.stated(&reference.key).cloned() else {
                let in_use = self.live().and_then(|live| refs::referent(live, slot));
                self.checks.refusals.extend(lost_template(basis, self.key(), reference, in_use).refusals);
                continue;
            };
            derived.rewrite(&mut stated);
            let choice = templates::choose(
                basis,
                stated,
                &self.in_use(&basis.state.members, reference),
                self.live().map(Arc::as_ref),
            );
            reference.point_at(&mut self.manifest, &choice.key.name);
            derived.insert(&reference.key, &choice.key.name);
            self.choices.push(choice);
        }
    }

    /// The group's own template first, then those of its MachineSets and machines: a revert finds the original there.
    fn in_use(&self, members: &Members<'_>, reference: &Reference) -> Vec<Key> {
        let Some(live) = self.live() else { return Vec::new() };
        let groups = std::iter::once(live.as_ref()).chain(members.sets_of(live));
        let mut keys: Vec<Key> = groups.filter_map(|group| refs::referent(group, &reference.slot)).collect();
        if self.role == Role::ControlPlane {
            keys.extend(
                members.machines_of(live, self.role).into_iter().filter_map(|machine| members.cloned_from(machine)),
            );
        }
        keys.dedup();
        keys
    }

    /// Works out what Git's edit as a whole does, trying it on the server.
    pub fn assess(&mut self, basis: Basis<'_>, derived: &DerivedNames) {
        derived.rewrite(&mut self.manifest);
        if !self.choices.is_empty() {
            self.manifest
                .set_annotation(keys::TEMPLATES, self.choices.iter().map(Choice::record).collect::<Vec<_>>().join(","));
        }
        for reference in refs::references(&self.manifest, basis.intent.namespace()) {
            let Some(stated) = basis.intent.stated(&reference.key).filter(|_| reference.target == Target::PoolReferent)
            else {
                continue;
            };
            let mut manifest = basis.intent.manifest(stated);
            derived.rewrite(&mut manifest);
            self.referents.extend(basis.apply(manifest, basis.state.live(stated).as_ref(), |_| {}));
        }
        if let Some(apply) = self.apply(basis, self.manifest.clone(), self.mark().as_ref()) {
            self.after = apply.after;
            self.checks.refusals.extend(apply.refusal);
        }
        self.replacement = self.live().and_then(|live| self.replacement(basis, live));
        self.schedule = self.live().and_then(|live| self.schedule(basis, live));
    }

    /// The write of `manifest`, with the live values that must not be disturbed.
    pub fn apply(&self, basis: Basis<'_>, mut manifest: Object, mark: Option<&RolloutMark>) -> Option<Apply> {
        mark.inspect(|mark| mark.put(&mut manifest));
        let is_autoscaled = capi::is_autoscaled(&manifest) || self.live().is_some_and(|live| capi::is_autoscaled(live));
        let first_size = if is_autoscaled { manifest.remove(REPLICAS) } else { None };
        basis.apply(manifest, self.live(), |manifest| match self.live() {
            Some(live) => self.keep_live_values(&basis.state.members, manifest, live),
            None => first_size.into_iter().for_each(|size| manifest.set(REPLICAS, size)),
        })
    }

    fn keep_live_values(&self, members: &Members<'_>, manifest: &mut Object, live: &Object) {
        // Dropped by its only owner, `replicas` falls back to 1.
        if let Some(replicas) =
            live.get(REPLICAS).filter(|_| manifest.get(REPLICAS).is_none() && fields::owns(live, REPLICAS))
        {
            manifest.set(REPLICAS, replicas.clone());
        }
        let path = self.role.version_path();
        if let Some(spelling) =
            live.str(path).filter(|live| manifest.str(path).is_some_and(|stated| version::same(stated, live)))
        {
            manifest.set(path, spelling);
        }
        let rebalanced = Record::of(live)
            .map(|record| record.after)
            .filter(|after| machine_group::rollout_after(live) == Some(*after));
        if let Some(after) =
            rebalanced.filter(|after| machine_group::rollout_after(manifest).is_some_and(|stated| stated < *after))
        {
            manifest.set(machine_group::rollout_after_path(manifest), after.to_string());
        }
        if let Some(config) = manifest.get_mut(KUBEADM_CONFIG) {
            let stated = arguments::orders(config);
            let mut known = vec![live.get(KUBEADM_CONFIG).map(arguments::orders).unwrap_or_default()];
            // A revert that brings an argument back must find the order that the machines have.
            if stated != known[0] {
                let configs = members
                    .machines_of(live, self.role)
                    .into_iter()
                    .filter_map(|it| members.part(it, refs::BOOTSTRAP, None));
                known.extend(configs.map(|config| ConfigDigest::of(&config).arguments));
            }
            arguments::align(config, &known);
        }
    }

    fn replacement(&self, basis: Basis<'_>, live: &Object) -> Option<Replacement> {
        let members = &basis.state.members;
        let (old, new) = (Build::of(live, self.role), Build::of(&self.after, self.role));
        let mut is_certain = true;
        let mut causes = old.changes(&new, |old, new| match self.choices.iter().find(|choice| choice.key == *new) {
            Some(choice) => templates::explain(basis, old, choice).unwrap_or_else(|| {
                is_certain = false;
                Vec::new()
            }),
            None => {
                let [old, new] = [old, new].map(|key| basis.state.observed.get(key, None));
                old.zip(new).map(|(old, new)| template_changes(&old, &new)).unwrap_or_default()
            }
        });
        // Without a server to convert, a field that an API version moved looks like an edit.
        is_certain &= live.api_version() == self.after.api_version() || !causes.iter().all(FieldChange::is_one_sided);
        is_certain |= !old.runs(new.version.as_deref());

        let restart = machine_group::rollout_after(&self.after).filter(|after| *after <= basis.state.now);
        let machines = members.machines_of(live, self.role);
        let predates = |machine: &&Object| !progress::is_built_from(members, machine, self.role, &old, restart);
        if restart.is_some()
            && restart != machine_group::rollout_after(live)
            && (machines.is_empty() || machines.iter().any(predates))
        {
            causes.push(self.restart_cause(live));
        }
        for referent in &self.referents {
            let changes = referent.changes().into_iter().filter(|change| change.path.starts_with("spec")).collect();
            causes.extend(diff::within(referent.manifest.kind(), referent.manifest.name(), changes));
        }
        let machines =
            if is_certain { self.count(members, live, (&old, &new), restart, causes.len()) } else { Count::UNKNOWN };
        (!causes.is_empty()).then_some(Replacement { causes, machines })
    }

    fn restart_cause(&self, live: &Object) -> FieldChange {
        let path = machine_group::rollout_after_path(&self.after);
        let [old, new] = [live, &self.after].map(|it| it.get(path).cloned().unwrap_or_default());
        FieldChange::new(path, &old, &new)
    }

    /// Every machine that there is by then goes, one that this same commit builds too.
    fn schedule(&self, basis: Basis<'_>, live: &Object) -> Option<Replacement> {
        let after = machine_group::scheduled_rollout(&self.after, basis.state.now);
        let is_new = after.is_some() && after != machine_group::rollout_after(live);
        is_new
            .then(|| Replacement { causes: vec![self.restart_cause(live)], machines: machine_group::size(&self.after) })
    }

    fn count(
        &self,
        members: &Members<'_>,
        live: &Object,
        (old, new): (&Build, &Build),
        restart: Option<jiff::Timestamp>,
        causes: usize,
    ) -> Count {
        let row = providers::control_plane(live.kind());
        let is_version_only = causes == 1 && !old.runs(new.version.as_deref());
        let is_in_place = row
            .upgrades_in_place
            .is_some_and(|(path, values)| values.contains(&self.after.str(path).unwrap_or_default()));
        if self.role == Role::MachinePool {
            return Count::UNKNOWN;
        }
        if new.infrastructure.is_none() || (is_version_only && is_in_place) {
            return Count::exact(0);
        }
        let mut machines = members.machines_of(live, self.role);
        machines.retain(|machine| !machine.is_deleting());
        let wanted = machine_group::replicas(&self.after).unwrap_or(1);
        if machines.is_empty() {
            let reported = live
                .get("status")
                .map(|status| status["replicas"].as_u64().and_then(|it| u32::try_from(it).ok()).unwrap_or(0));
            return match reported {
                Some(reported) => Count::exact(reported.min(wanted)),
                None if capi::is_autoscaled(&self.after) => machine_group::size(&self.after),
                None => Count::exact(machine_group::replicas(live).unwrap_or(1).min(wanted)),
            };
        }
        let changes_config = self.role == Role::ControlPlane && !old.field_changes(new).is_empty();
        if changes_config && self.group.is_some_and(|group| group.progress.outdated() > 0) {
            return Count::UNKNOWN;
        }
        let stays =
            |machine: &&&Object| !changes_config && progress::is_built_from(members, machine, self.role, new, restart);
        let kept = machines.iter().filter(stays).count() as u32;
        Count::exact((machines.len() as u32 - kept).min(wanted.saturating_sub(kept)))
    }
}
