//! What Git wants in each field that machines and bastions are built from.

use capx_manifest::{Key, Object, digest};
use serde_json::{Value, json};

use super::class::{Blueprint, Evaluation, Patched};
use crate::model::edit::{self, Edit};
use crate::model::kinds::Kinds;
use crate::model::machine_group::{self, REPLICAS};
use crate::model::observed::Observed;
use crate::model::refs::{self, Target};
use crate::model::rollout::{self, Rollout};
use crate::model::topology::{self, Topology};
use crate::model::value::diff::child_path;
use crate::model::value::meaning;
use crate::model::{capi, keys};

/// The fields of one object and of the templates that it names. Several templates may have the same field.
#[derive(Default)]
pub struct Recipe {
    kind: String,
    name: String,
    fields: Vec<(String, Value)>,
}

impl Recipe {
    /// Empty for an object that the rollout lacks. `None` while a Cluster's class is not the one it was committed with.
    pub fn of(rollout: &Rollout, kind: &str, name: &str, observed: &dyn Observed) -> Option<Self> {
        let mut recipe = Self { kind: kind.to_owned(), name: name.to_owned(), fields: Vec::new() };
        // Values serve to tell an edit from an earlier one, and a base revision has none under way.
        let objects = if observed.is_assumed_finished() { &[] } else { &rollout.spec.objects[..] };
        match objects.iter().find(|object| object.name() == name && object.kind() == kind) {
            Some(cluster) if kind == capi::CLUSTER => recipe.add_cluster(rollout, cluster, observed)?,
            Some(stated) => recipe.add_with_templates(rollout, stated),
            None => {}
        }
        Some(recipe)
    }

    pub fn edit(&self, field: &str) -> Edit {
        let values: Vec<_> = self.fields.iter().filter(|(own, _)| edit::overlaps(own, field)).collect();
        // Short enough that it is no use for guessing a secret in an inline file.
        let value = digest(&json!(values))[..6].to_owned();
        Edit { kind: self.kind.clone(), name: self.name.clone(), field: field.to_owned(), value }
    }

    fn add_with_templates(&mut self, rollout: &Rollout, stated: &Object) {
        let mut own =
            Object(json!({"apiVersion": stated.api_version(), "kind": stated.kind(), "spec": stated.get("spec")}));
        own.remove(REPLICAS);
        machine_group::fill_version(&mut own, rollout.subject().and_then(|cluster| cluster.annotation(keys::VERSION)));
        self.add("spec", &meaning::of_config(&own.0["spec"]));
        let shapes_machines = |target| matches!(target, Target::Template | Target::PoolReferent);
        for reference in refs::references(stated, "").into_iter().filter(|it| shapes_machines(it.target)) {
            let Key { group, kind, name, .. } = &reference.key;
            let template = rollout.spec.objects.iter().find(|object| object.name() == name && object.is(group, kind));
            template.inspect(|template| self.add("spec", &meaning::of_template(template)));
        }
    }

    fn add_cluster(&mut self, rollout: &Rollout, cluster: &Object, observed: &dyn Observed) -> Option<()> {
        let topology = Topology(cluster);
        let plain = rollout.spec.objects.iter().filter(|object| capi::is_pool(&object.key())).map(Object::name);
        self.add(edit::POOLS, &plain.chain(topology.workers().map(|worker| worker.name())).collect());
        let Some(class) = capi::class_of(cluster, &rollout.namespace) else { return Some(()) };

        self.add("version", &topology.version().or(cluster.annotation(keys::VERSION)).into());
        self.add("classRef.name", &class.name.as_str().into());
        self.add_variables(cluster.items("spec.topology.variables"));
        for entry in [topology.control_plane()].into_iter().chain(topology.workers().map(|worker| worker.entry)) {
            self.add_variables(entry["variables"]["overrides"].as_array().map_or(&[], Vec::as_slice));
            ["class", "rollout"].into_iter().for_each(|field| self.add(field, &entry[field]));
        }
        let blueprint = match &rollout.spec.class_hash {
            Some(committed) => {
                let stored = rollout::of_class(&class, committed, observed)?;
                let class = stored.subject().filter(|_| stored.spec.class_hash.as_ref() == Some(committed))?;
                Some(Blueprint::stated(class, stored.spec.objects.iter()))
            }
            None => observed.get(&class, None).map(|class| Blueprint::observed(class, observed)),
        };
        blueprint.iter().for_each(|it| self.add("patches", &it.class.0["spec"]["patches"]));
        let mut cluster = cluster.clone();
        cluster.set(topology::VERSION, topology.version().or(cluster.annotation(keys::VERSION)).map(str::to_owned));
        for (_, desired) in Evaluation::new(cluster, blueprint).all(Kinds::built_in()) {
            ["failureDomain", "failureDomains"].into_iter().for_each(|it| self.add(it, &desired.group.0["spec"][it]));
            desired.templates.iter().for_each(|template| self.add_patched(template));
        }
        Some(())
    }

    /// A new pool that is like an old one changes nothing.
    fn add_patched(&mut self, template: &Patched) {
        let mut own = Self::default();
        own.add("spec", &template.object.0["spec"]);
        template.opaque.iter().for_each(|it| own.add(&it.field, &it.inputs));
        own.fields.retain(|field| !self.fields.contains(field));
        self.fields.extend(own.fields);
    }

    fn add_variables(&mut self, variables: &[Value]) {
        for variable in variables {
            self.add(&format!("variables.{}", variable["name"].as_str().unwrap_or_default()), &variable["value"]);
        }
    }

    fn add(&mut self, path: &str, value: &Value) {
        match value {
            Value::Object(map) if !map.is_empty() => {
                map.iter().for_each(|(key, child)| self.add(&child_path(path, key), child));
            }
            Value::Null => {}
            _ => self.fields.push((edit::field_at(path), value.clone())),
        }
    }
}
