//! What Git asks of one control plane or pool, before any ordering.

use std::sync::Arc;

use capx_manifest::{Key, Object};

use super::draft::{Draft, Edit};
use super::templates;
use super::templates::Choice;
use crate::model::copies::DerivedNames;
use crate::model::machine_group::{self, Build, REPLICAS, Role, RolloutMark};
use crate::model::refs::{self, Reference, Target};
use crate::model::step::Count;
use crate::model::value::diff::{self, FieldChange};
use crate::model::value::{arguments, fields};
use crate::model::{capi, keys, providers, version};
use crate::observe::built::ConfigDigest;
use crate::observe::cluster_state::template_changes;
use crate::observe::members::Members;
use crate::observe::progress::{self, Progress};
use crate::observe::rebalance::Record;

const KUBEADM_CONFIG: &str = "spec.kubeadmConfigSpec";

pub struct Replacement {
    pub causes: Vec<FieldChange>,
    pub machines: Count,
}

pub struct Proposal {
    pub role: Role,
    /// Git's object, with its version filled in and its references on the chosen templates.
    pub manifest: Object,
    pub live: Option<Arc<Object>>,
    pub progress: Option<Progress>,
    pub choices: Vec<Choice>,
    /// The writes to a MachinePool's referents, which go with the pool's own.
    pub referents: Vec<Edit>,
    /// The holder once all of Git's edit is in.
    pub after: Arc<Object>,
    pub replacement: Option<Replacement>,
}

impl Proposal {
    pub fn new(draft: &Draft<'_>, members: &Members<'_>, stated: &Object, role: Role, version: Option<&str>) -> Self {
        let mut manifest = draft.manifest(stated);
        machine_group::fill_version(&mut manifest, version);
        let live = draft.live(stated);
        let progress = live.as_ref().map(|live| Progress::of(members, live, role, draft.context.now));
        let after = live.clone().unwrap_or_else(|| Arc::new(manifest.clone()));
        Self { role, manifest, live, progress, choices: Vec::new(), referents: Vec::new(), after, replacement: None }
    }

    pub fn key(&self) -> Key {
        self.manifest.key()
    }

    pub fn mark(&self) -> Option<RolloutMark> {
        RolloutMark::of(self.live.as_ref()?)
    }

    pub fn is_rolling(&self) -> bool {
        self.progress.as_ref().is_some_and(|progress| progress.rolling)
    }

    /// Narrower than rolling: a pool that has had its turn keeps its mark while it merely scales or heals.
    pub fn is_replacing(&self) -> bool {
        let has_outdated = self.progress.as_ref().is_some_and(|progress| progress.outdated() > 0);
        self.is_rolling() && (has_outdated || self.role == Role::MachinePool)
    }

    pub fn is_done(&self) -> bool {
        // Progress is that of the live object, which knows nothing yet of a new size.
        let keeps_size = |progress: &Progress| progress.replicas == machine_group::replicas(&self.after);
        self.replacement.is_none() && self.progress.as_ref().is_some_and(|it| it.is_done() && keeps_size(it))
    }

    pub fn version_after(&self) -> Option<&str> {
        self.after.str(self.role.version_path())
    }

    /// Points one slot at the template that stands for Git's, and notes the names that follow it.
    pub fn choose(&mut self, draft: &Draft<'_>, members: &Members<'_>, slot: &str, derived: &mut DerivedNames) {
        let references = refs::references(&self.manifest, &draft.rollout.namespace);
        for reference in references.iter().filter(|it| it.slot == slot && it.target == Target::Template) {
            let Some(mut stated) = draft.stated(&reference.key).cloned() else { continue };
            derived.rewrite(&mut stated);
            let choice = templates::choose(draft, stated, &self.in_use(members, reference), self.live.as_deref());
            reference.point_at(&mut self.manifest, &choice.key.name);
            derived.insert(&reference.key, &choice.key.name);
            self.choices.push(choice);
        }
    }

    /// The holder's own template first, then those of its MachineSets and machines: a revert finds the original there.
    fn in_use(&self, members: &Members<'_>, reference: &Reference) -> Vec<Key> {
        let Some(live) = &self.live else { return Vec::new() };
        let holders = std::iter::once(live.as_ref()).chain(members.sets_of(live));
        let mut keys: Vec<Key> = holders.filter_map(|holder| refs::referent(holder, &reference.slot)).collect();
        if self.role == Role::ControlPlane {
            keys.extend(
                members.machines_of(live, self.role).into_iter().filter_map(|machine| members.cloned_from(machine)),
            );
        }
        keys.dedup();
        keys
    }

    /// Works out what Git's edit as a whole does, trying it on the server.
    pub fn assess(&mut self, draft: &mut Draft<'_>, members: &Members<'_>, derived: &DerivedNames) {
        derived.rewrite(&mut self.manifest);
        if !self.choices.is_empty() {
            self.manifest
                .set_annotation(keys::TEMPLATES, self.choices.iter().map(Choice::record).collect::<Vec<_>>().join(","));
        }
        for reference in refs::references(&self.manifest, &draft.rollout.namespace) {
            let Some(stated) = draft.stated(&reference.key).filter(|_| reference.target == Target::PoolReferent) else {
                continue;
            };
            let mut manifest = draft.manifest(stated);
            derived.rewrite(&mut manifest);
            self.referents.extend(draft.edit(manifest, draft.live(stated).as_ref(), |_| {}));
        }
        if let Some(edit) = self.edit(draft, members, self.manifest.clone(), self.mark().as_ref()) {
            self.after = edit.after;
        }
        self.replacement = self.live.clone().and_then(|live| self.replacement(draft, members, &live));
    }

    /// The write of `manifest`, with the live values that must not be disturbed.
    pub fn edit(
        &self,
        draft: &mut Draft<'_>,
        members: &Members<'_>,
        mut manifest: Object,
        mark: Option<&RolloutMark>,
    ) -> Option<Edit> {
        mark.inspect(|mark| mark.put(&mut manifest));
        let is_autoscaled = capi::is_autoscaled(&manifest) || self.live.as_deref().is_some_and(capi::is_autoscaled);
        let first_size = if is_autoscaled { manifest.remove(REPLICAS) } else { None };
        draft.edit(manifest, self.live.as_ref(), |manifest| match &self.live {
            Some(live) => self.keep_live_values(members, manifest, live),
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

    fn replacement(&self, draft: &Draft<'_>, members: &Members<'_>, live: &Object) -> Option<Replacement> {
        let (old, new) = (Build::of(live, self.role), Build::of(&self.after, self.role));
        let mut is_certain = true;
        let mut causes = old.changes(&new, |old, new| match self.choices.iter().find(|choice| choice.key == *new) {
            Some(choice) => templates::explain(draft, old, choice).unwrap_or_else(|| {
                is_certain = false;
                Vec::new()
            }),
            None => {
                let [old, new] = [old, new].map(|key| draft.observed.get(key, None));
                old.zip(new).map(|(old, new)| template_changes(&old, &new)).unwrap_or_default()
            }
        });
        // Without a server to convert, a field that an API version moved looks like an edit.
        is_certain &= live.api_version() == self.after.api_version() || !causes.iter().all(FieldChange::is_one_sided);
        is_certain |= !old.runs(new.version.as_deref());

        let restart = machine_group::rollout_after(&self.after).filter(|after| *after <= draft.context.now);
        let machines = members.machines_of(live, self.role);
        let predates = |machine: &&Object| !progress::is_built_from(members, machine, self.role, &old, restart);
        if restart.is_some()
            && restart != machine_group::rollout_after(live)
            && (machines.is_empty() || machines.iter().any(predates))
        {
            let path = machine_group::rollout_after_path(&self.after);
            let [old, new] = [live, &self.after].map(|it| it.get(path).cloned().unwrap_or_default());
            causes.push(FieldChange::new(path, &old, &new));
        }
        for edit in &self.referents {
            let changes = edit.changes().into_iter().filter(|change| change.path.starts_with("spec")).collect();
            causes.extend(diff::within(edit.manifest.kind(), edit.manifest.name(), changes));
        }
        let machines =
            if is_certain { self.count(members, live, (&old, &new), restart, causes.len()) } else { Count::UNKNOWN };
        (!causes.is_empty()).then_some(Replacement { causes, machines })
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
                None if capi::is_autoscaled(&self.after) => size(&self.after),
                None => Count::exact(machine_group::replicas(live).unwrap_or(1).min(wanted)),
            };
        }
        let changes_config = self.role == Role::ControlPlane && !old.field_changes(new).is_empty();
        if changes_config && self.progress.as_ref().is_some_and(|progress| progress.outdated() > 0) {
            return Count::UNKNOWN;
        }
        let stays =
            |machine: &&&Object| !changes_config && progress::is_built_from(members, machine, self.role, new, restart);
        let kept = machines.iter().filter(stays).count() as u32;
        Count::exact((machines.len() as u32 - kept).min(wanted.saturating_sub(kept)))
    }
}

/// The machines of a holder, by its manifest.
pub fn size(holder: &Object) -> Count {
    match capi::is_autoscaled(holder) {
        true => Count::at_least(
            holder.annotation(capi::AUTOSCALER_MIN).and_then(|min| min.trim().parse().ok()).unwrap_or(0),
        ),
        false => Count::exact(machine_group::replicas(holder).unwrap_or(1)),
    }
}
