//! A ClusterClass with its templates.

use std::sync::Arc;

use capx_manifest::{Key, Object};
use serde_json::Value;

use crate::model::count::BlindSpot;
use crate::model::go_template::{Path, Template};
use crate::model::memo::derived;
use crate::model::observed::Observed;
use crate::model::refs::{self, Reference, Target};
use crate::model::selection::selects;
use crate::model::value::diff::child_path;

#[derive(Clone)]
pub struct Blueprint {
    pub class: Arc<Object>,
    slots: Arc<[Slot]>,
    /// Whether the templates come from an API server, and so have their provider's defaults.
    pub(super) has_defaults: bool,
}

pub(super) struct Slot {
    pub name: String,
    pub key: Key,
    pub api_version: String,
    pub template: Option<Arc<Object>>,
}

/// One JSON patch operation, with the patch that holds it.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub patch: &'a Value,
    pub body: &'a Value,
}

impl Blueprint {
    pub fn observed(class: Arc<Object>, observed: &dyn Observed) -> Self {
        let (namespace, name) = (class.namespace(), class.name());
        derived(observed.derived(), &[namespace, name], || Self {
            has_defaults: observed.versions(class.group(), class.kind()).is_some(),
            ..Self::new(class.clone(), namespace, |key, version| observed.get(key, Some(version)))
        })
    }

    pub fn has_slot(&self, name: &str) -> bool {
        self.slot(name).is_some()
    }

    /// From the class's own manifests.
    pub fn stated<'a>(class: &Object, objects: impl Iterator<Item = &'a Object> + Clone) -> Self {
        Self::new(Arc::new(class.clone()), "", |key, _| {
            objects.clone().find(|it| it.name() == key.name && it.is(&key.group, &key.kind)).cloned().map(Arc::new)
        })
    }

    fn new(class: Arc<Object>, namespace: &str, get: impl Fn(&Key, &str) -> Option<Arc<Object>>) -> Self {
        let slot = |Reference { key, pointer, slot, .. }: Reference| {
            let stated = class.0.pointer(&pointer).and_then(|reference| reference["apiVersion"].as_str());
            let api_version = stated.unwrap_or_default().to_owned();
            Slot { name: slot, template: get(&key, &api_version), key, api_version }
        };
        let references = refs::references(&class, namespace).into_iter();
        let slots = references.filter(|it| it.target == Target::Template).map(slot).collect();
        Self { class, slots, has_defaults: false }
    }

    pub(super) fn slot(&self, name: &str) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.name == name)
    }

    pub fn template(&self, slot: &str) -> Option<&Object> {
        self.slot(slot)?.template.as_deref()
    }

    /// Those that select the template in `slot`, in the order in which they run.
    pub fn operations(&self, slot: &str) -> Vec<Operation<'_>> {
        let Some(slot) = self.slot(slot) else { return Vec::new() };
        let mut found = Vec::new();
        for patch in self.class.items("spec.patches") {
            let definitions = patch["definitions"].as_array().into_iter().flatten();
            let selected =
                definitions.filter(|it| selects(&it["selector"], &slot.api_version, &slot.key.kind, &slot.name));
            let bodies = selected.filter_map(|definition| definition["jsonPatches"].as_array()).flatten();
            found.extend(bodies.map(|body| Operation { patch, body }));
        }
        found
    }

    /// The first patch that an extension generates.
    pub fn external_patch(&self) -> Option<BlindSpot> {
        self.class.items("spec.patches").iter().find_map(|patch| {
            let external = &patch["external"];
            let extension = external["generatePatchesExtension"].as_str().or(external["generateExtension"].as_str())?;
            Some(BlindSpot::ExternalPatch {
                patch: patch["name"].as_str()?.to_owned(),
                extension: extension.to_owned(),
            })
        })
    }
}

impl<'a> Operation<'a> {
    pub fn patch_name(self) -> &'a str {
        self.patch["name"].as_str().unwrap_or_default()
    }

    pub fn pointer(self) -> &'a str {
        self.body["path"].as_str().unwrap_or_default()
    }

    pub fn condition(self) -> Option<&'a str> {
        self.patch["enabledIf"].as_str().filter(|text| !text.is_empty())
    }

    /// The field that it writes. For an item, that is the whole list.
    pub fn field(self) -> String {
        let keys = self.pointer().split('/').skip(1).take_while(|key| !is_list_end(key));
        keys.fold(String::new(), |path, key| child_path(&path, &unescaped(key)))
    }

    /// The variables that decide whether it runs, and what it writes.
    pub fn reads(self) -> Vec<Path> {
        let templates = self.condition().into_iter().chain(self.body["valueFrom"]["template"].as_str());
        let mut reads: Vec<Path> = templates.flat_map(|text| Template::parse(text).reads.clone()).collect();
        let variable = self.body["valueFrom"]["variable"].as_str().and_then(|path| path.split('[').next());
        reads.extend(variable.map(|path| path.split('.').map(str::to_owned).collect()));
        reads
    }
}

/// Cluster API lets a patch reach into a list only at its ends.
pub(super) fn is_list_end(key: &str) -> bool {
    key == "-" || key == "0"
}

pub(super) fn unescaped(key: &str) -> String {
    key.replace("~1", "/").replace("~0", "~")
}
