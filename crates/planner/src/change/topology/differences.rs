//! What the topology controller makes of a difference between two patched templates.

use capx_manifest::Object;
use serde_json::Value;

use super::causes::explain;
use super::rebase::{Pair, Rebase};
use crate::change::counting::{self, Replacement};
use crate::intent::class::{Part, Patched};
use crate::model::count::{BlindSpot, Count, Estimate};
use crate::model::notice::{Refusal, RefusalKind};
use crate::model::refs::{self, BOOTSTRAP, CLASS_CONTROL_PLANE, INFRASTRUCTURE};
use crate::model::value::diff::{FieldChange, diff, is_secret_variable, scrub};
use crate::model::value::meaning;
use crate::model::value::strings::strings;
use crate::model::{capi, providers};

const TRIAL_NAME: &str = "capx-trial";

/// One template of a part, on both sides.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    rebase: &'a Rebase<'a>,
    pair: &'a Pair<'a>,
    pub old: &'a Patched,
    pub new: &'a Patched,
}

impl<'a> Comparison<'a> {
    /// Of those that may differ.
    pub fn all(rebase: &'a Rebase<'a>, pair: &'a Pair<'a>) -> impl Iterator<Item = Self> {
        let templates = pair.old.templates.iter().zip(&pair.new.templates);
        let edited = templates
            .filter(|(old, new)| new.failure.is_none() && (old.object != new.object || old.opaque != new.opaque));
        edited.map(move |(old, new)| Self { rebase, pair, old, new })
    }

    /// What it replaces of `all` the part's machines, and what the server would refuse.
    pub fn outcome(self, all: Count) -> (Option<Replacement>, Vec<Refusal>) {
        let kinds = self.rebase.basis.state.settings.kinds();
        let (known, mut refusals) = match self.new.slot.as_str() {
            slot if refs::is_rotated(slot) => self.rotation(all),
            INFRASTRUCTURE => (None, self.refusals_in_place()),
            CLASS_CONTROL_PLANE => {
                let planes = [&self.pair.old.group, &self.pair.new.group];
                let own = counting::of_control_plane(kinds, planes, meaning::of_ordered_config, all);
                (own.map(|it| Replacement { causes: in_template(it.causes), ..it }), self.refusals_in_place())
            }
            _ => {
                let [old, new] = [self.old, self.new].map(Patched::made);
                let mut changes = diff("spec", &old.0["spec"], &new.0["spec"]);
                changes.retain(|change| !kinds.of(&new).spares_machines(change));
                (Replacement::of(in_template(changes), all), self.refusals_in_place())
            }
        };
        refusals.extend(self.swapped_kind());
        let hidden = self.hidden().filter(|_| self.pair.part.role().is_some());
        let hidden = hidden.and_then(|(causes, why)| Some(Replacement::of(causes, all)?.doubted(Some(why))));
        (Replacement::together([known.map(|it| self.explained(it)), hidden]), refusals)
    }

    pub fn explained(self, mut replacement: Replacement) -> Replacement {
        explain(self.rebase, self.pair, [self.old, self.new], &mut replacement.causes);
        let doubt = self.doubt(&replacement.causes);
        replacement.doubted(doubt)
    }

    /// Why it may be that none of `changes` happens.
    pub fn doubt(self, changes: &[FieldChange]) -> Option<BlindSpot> {
        let hider = |change: &FieldChange| self.new.hides(&change.path).or(self.old.hides(&change.path));
        changes.iter().map(hider).collect::<Option<Vec<_>>>()?.first().copied().cloned()
    }

    /// The fields that capx cannot compute, and whose inputs differ.
    pub fn hidden(self) -> Option<(Vec<FieldChange>, BlindSpot)> {
        let (old, new) = (&self.old.opaque, &self.new.opaque);
        let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let differing = new[same..]
            .iter()
            .filter(|it| !old[same..].contains(it))
            .chain(old[same..].iter().filter(|it| !new.contains(it)));
        let mut differing = Vec::from_iter(differing);
        // Only their order differs.
        differing.extend(new.get(same).or(old.get(same)).filter(|_| differing.is_empty()));
        let mut causes = Vec::from_iter(
            differing.iter().map(|it| FieldChange::new(&it.field, &"as it is".into(), &"not known".into())),
        );
        causes.dedup();
        explain(self.rebase, self.pair, [self.old, self.new], &mut causes);
        Some((causes, differing.first()?.why.clone()))
    }

    /// Any difference under `spec` that outlasts a dry run gives the template a new name.
    fn rotation(self, all: Count) -> (Option<Replacement>, Vec<Refusal>) {
        let is_converted = self.old.object.api_version() != self.new.object.api_version();
        let running = self.running_template().filter(|_| is_converted);
        let (old, known) = self.as_stored(running.as_ref().unwrap_or(&self.old.object));
        let (new, mut refusals) = self.as_stored(&self.new.object);
        refusals.retain(|refusal| !known.contains(refusal) && self.new.opaque.is_empty());
        let mut changes = diff("spec", &old, &new);
        changes.extend(diff("kind", &self.old.object.0["kind"], &self.new.object.0["kind"]));
        let is_unsure = is_converted && running.is_none() && changes.iter().all(FieldChange::is_one_sided);

        let own_name = if self.new.slot.ends_with(BOOTSTRAP) {
            &self.pair.running.bootstrap
        } else {
            &self.pair.running.infrastructure
        };
        let mut machines = Estimate::from(all);
        if !own_name.is_empty() && strings("", &new).iter().any(|(_, text)| text.contains(own_name)) {
            machines = machines.widened(Count::between(all.count, None), BlindSpot::OwnName);
        }
        (Replacement::of(changes, machines).map(|it| it.doubted(is_unsure.then_some(BlindSpot::Conversion))), refusals)
    }

    /// The topology controller's own copy, which the server converts to the new API version.
    fn running_template(self) -> Option<Object> {
        let slot = if self.new.slot.ends_with(BOOTSTRAP) { BOOTSTRAP } else { INFRASTRUCTURE };
        let key = refs::referent(&self.pair.group?.live, slot)?;
        let live = self.rebase.basis.state.observed.get(&key, Some(self.new.object.api_version()))?;
        let mut template = self.new.object.clone();
        template.set("spec", live.get("spec")?.clone());
        Some(template)
    }

    fn as_stored(self, template: &Object) -> (Value, Vec<Refusal>) {
        let (basis, mut trial) = (self.rebase.basis, template.clone());
        trial.set("metadata.name", TRIAL_NAME);
        trial.set("metadata.namespace", basis.intent.namespace());
        let (stored, refusals) = basis.dry_run(&trial, None, basis.state.key.clone());
        let mut stored = Object(Value::from_iter([("spec", stored.0["spec"].clone())]));
        providers::generated_fields(template.kind())
            .filter(|it| template.str(it).is_none_or(str::is_empty))
            .for_each(|it| drop(stored.remove(it)));
        let mut spec = stored.0["spec"].take();
        if template.is(capi::BOOTSTRAP, "KubeadmConfigTemplate") {
            match basis.state.settings.kinds().of(template).has_no_defaults(template.api_version()) {
                true => meaning::drop_former_defaults(&mut spec),
                false => spec = meaning::of_ordered_config(&spec),
            }
        }
        (spec, self.blaming(refusals))
    }

    /// Of an object that is made from the template, and then edited where it stands.
    fn refusals_in_place(self) -> Vec<Refusal> {
        let (basis, [old, new]) = (self.rebase.basis, [self.old, self.new].map(Patched::made));
        let is_known = self.new.opaque.is_empty() && self.old.opaque.is_empty() && self.old.failure.is_none();
        if !is_known || self.rebase.new.blueprint.as_ref().is_some_and(|it| it.external_patch().is_some()) {
            return Vec::new();
        }
        let refusals = basis.admit(&new, Some(&old), &basis.state.key);
        self.blaming(if refusals.is_empty() { self.try_in_place(&old, &new).unwrap_or_default() } else { refusals })
    }

    /// capx owns none of the live object's fields, so its dry run can show only what is added or changed.
    fn try_in_place(self, old: &Object, new: &Object) -> Option<Vec<Refusal>> {
        let (basis, changes) = (self.rebase.basis, diff("spec", &old.0["spec"], &new.0["spec"]));
        if matches!(self.pair.part, Part::Worker(_))
            || old.api_version() != new.api_version()
            || changes.iter().any(|it| it.new.is_none())
        {
            return None;
        }
        let live = basis.state.observed.get(&self.pair.key, Some(new.api_version()))?;
        let mut trial = new.clone();
        trial.set("metadata.name", live.name());
        trial.set("metadata.namespace", live.namespace());
        // The topology controller sets these itself, and the provider fills in what a template leaves empty.
        trial.get_mut("spec")?.as_object_mut()?.retain(|key, value| {
            !["version", "replicas", "machineTemplate"].contains(&key.as_str()) && old.0["spec"][key] != *value
        });
        let is_try =
            self.pair.group.is_none_or(|group| group.progress.version.as_ref() == Some(&self.pair.running.version));
        is_try.then(|| basis.dry_run(&trial, Some(&live), basis.state.key.clone()).1)
    }

    fn swapped_kind(self) -> Option<Refusal> {
        let (old, new) = (self.old.object.kind(), self.new.object.kind());
        let message =
            format!("{} would go from {old} to {new}, which Cluster API does not allow", self.pair.part.name());
        let fix = "Keep the kind. For a pool, add a new one of another worker class.".to_owned();
        (old != new && !self.new.slot.ends_with(BOOTSTRAP))
            .then(|| Refusal::new(RefusalKind::ImmutableField, self.rebase.basis.state.key.clone(), message, fix))
    }

    fn blaming(self, mut refusals: Vec<Refusal>) -> Vec<Refusal> {
        if refusals.is_empty() {
            return refusals;
        }
        let variables = self.pair.new.variables.as_object().into_iter().flatten();
        let secrets =
            Value::from_iter(variables.filter(|(name, it)| is_secret_variable(name, it)).map(|(_, it)| it.clone()));
        let secrets = Value::from_iter([("password", secrets)]);
        for Refusal { message, .. } in &mut refusals {
            let (kind, name, part) = (self.new.object.kind(), &self.new.name, self.pair.part.name());
            *message = format!("{kind} {name}, as patched for {part}: {}", scrub(message, &secrets));
        }
        refusals
    }
}

/// From the paths of an object to those of its template.
pub fn in_template(mut changes: Vec<FieldChange>) -> Vec<FieldChange> {
    changes.iter_mut().for_each(|change| change.path.insert_str(0, "spec.template."));
    changes
}
