//! The objects of an archive, named as in Git: a namespace may be missing, and any name may hold a variable.

use std::collections::BTreeSet;

use capx_manifest::{Key, Object};
use capx_planner::model::rollout::{self, Rollout};
use capx_source::{Archive, Options};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    /// Inside ClusterRollouts, where Flux does not see them.
    pub wrapped: BTreeSet<Key>,
    pub plain: BTreeSet<Key>,
    /// The container images that wrapped objects name.
    pub images: BTreeSet<String>,
}

/// What one object of an archive adds to its inventory.
#[derive(PartialEq, Eq)]
pub enum Entry {
    Plain(Key),
    Rollout { held: Vec<Key>, images: Vec<String> },
}

impl Entry {
    pub fn of(object: &Object) -> Self {
        match object.is(rollout::GROUP, rollout::KIND).then(|| Rollout::from_object(object).ok()).flatten() {
            Some(rollout) => {
                let mut images = Vec::new();
                rollout.spec.objects.iter().for_each(|object| add_images(&object.0, &mut images));
                Self::Rollout { held: rollout.spec.objects.iter().map(Object::key).collect(), images }
            }
            None => Self::Plain(object.key()),
        }
    }
}

fn add_images(value: &Value, images: &mut Vec<String>) {
    let containers = ["containers", "initContainers"].into_iter().filter_map(|list| value[list].as_array()).flatten();
    images.extend(containers.filter_map(|it| it["image"].as_str().map(str::to_owned)));
    let children = value.as_object().into_iter().flat_map(|map| map.values());
    children.chain(value.as_array().into_iter().flatten()).for_each(|child| add_images(child, images));
}

impl Inventory {
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut inventory = Self::default();
        for entry in entries {
            match entry {
                Entry::Plain(key) => drop(inventory.plain.insert(key.clone())),
                Entry::Rollout { held, images } => {
                    inventory.wrapped.extend(held.iter().cloned());
                    inventory.images.extend(images.iter().cloned());
                }
            }
        }
        inventory
    }

    pub fn of_archive(archive: &Archive) -> Option<Self> {
        let snapshot = archive.unpack("").ok()?.list(".", &Options::default()).ok()?.read().ok()?;
        Some(Self::of(&Vec::from_iter(snapshot.documents().map(|document| Entry::of(&document.object)))))
    }
}
