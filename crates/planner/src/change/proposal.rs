//! What Git asks of one control plane or pool, before any ordering.

use std::sync::Arc;

use capx_manifest::{Key, Object};

use super::apply::Apply;
use super::counting::Replacement;
use super::references::lost_template;
use super::templates::{self, Choice, User};
use super::{Basis, Change, outdating};
use crate::model::copies::DerivedNames;
use crate::model::kinds::Kind;
use crate::model::machine_group::{self, REPLICAS, Role, RolloutMark};
use crate::model::refs::{self, Reference, Target};
use crate::model::value::{arguments, fields};
use crate::model::{capi, keys, version};
use crate::observe::MachineGroup;
use crate::observe::built::ConfigDigest;
use crate::observe::members::Members;
use crate::observe::rebalance::Record;

const KUBEADM_CONFIG: &str = "spec.kubeadmConfigSpec";

pub struct Proposal<'a> {
    pub role: Role,
    pub kind: &'a Kind,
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
        let kind = basis.state.settings.kinds().of(stated);
        kind.fill_version(&mut manifest, version);
        for (older, newer) in &kind.moved_to {
            let value = manifest.get(older).filter(|_| manifest.get(newer).is_none()).cloned();
            value.into_iter().for_each(|value| manifest.set(newer, value));
        }
        let group = basis.state.group(&manifest.key());
        let after = group.map_or_else(|| Arc::new(manifest.clone()), |group| group.live.clone());
        let (choices, referents) = (Vec::new(), Vec::new());
        Self {
            role,
            kind,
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
        self.after.str(self.kind.version_path(&self.after, self.role))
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
                User::Group(self.role, self.live().map(Arc::as_ref)),
            );
            reference.point_at(&mut self.manifest, &choice.key.name);
            derived.insert(&reference.key, &choice.key.name);
            self.choices.retain(|earlier| earlier.key != choice.key);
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
            if basis.is_left_alone(stated) {
                continue;
            }
            let mut manifest = basis.intent.manifest(stated);
            derived.rewrite(&mut manifest);
            self.referents.extend(basis.apply(manifest, basis.state.live(stated).as_ref(), |_| {}));
        }
        if let Some(apply) = self.apply(basis, self.manifest.clone(), self.mark().as_ref()) {
            self.after = apply.after;
            self.checks.refusals.extend(apply.refusals);
        }
        let by_strategy = |it: Replacement| it.by_strategy(basis.state.settings.kinds(), &self.after, self.role);
        let [replacement, schedule] =
            [outdating::replacement(basis, self), outdating::schedule(basis, self)].map(|it| it.map(by_strategy));
        (self.replacement, self.schedule) = (replacement, schedule);
    }

    /// What has an edit that release 0.1.0 lost.
    pub fn lost_edit(&self) -> Option<String> {
        let (live, name) = (self.live()?, |key: &Key| format!("{} {}", key.kind, key.name));
        let is_unmoved = |(older, newer): (&String, &String)| {
            let [older, newer] = [older, newer].map(|path| live.str(&format!("{path}.name")));
            older.is_some() && newer.is_some() && older != newer
        };
        let is_lost = |choice: &&Choice| choice.brings_lost_edit || self.kind.moved_to.iter().any(is_unmoved);
        self.choices.iter().find(is_lost).map(|choice| name(&choice.source()))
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
        let path = self.kind.version_path(manifest, self.role);
        if let Some(spelling) =
            live.str(path).filter(|live| manifest.str(path).is_some_and(|stated| version::same(stated, live)))
        {
            manifest.set(path, spelling);
        }
        let own_times = [Record::of(live).map(|record| record.after), self.group.and_then(MachineGroup::restarted)];
        let own = machine_group::rollout_after(live).filter(|after| own_times.contains(&Some(*after)));
        if let Some(after) =
            own.filter(|after| machine_group::rollout_after(manifest).is_some_and(|stated| stated < *after))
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
}
