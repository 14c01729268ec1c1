//! Hash-named templates and rewritten references from the files alone, for use without the controller.

use std::collections::{BTreeMap, HashMap, HashSet};

use capx_manifest::{Key, Object};
use rayon::prelude::*;

use crate::cluster::holder;
use crate::copies::{self, DerivedNames};
use crate::partition::{Outline, partition};
use crate::refs::{self, Reference, Target};
use crate::{capi, keys};

/// The objects in their order, each template that a holder uses replaced by its copies. Classes keep their names.
///
/// `namespace` is where objects that state none will land; it is not written. Rendering twice changes nothing.
pub fn render(mut objects: Vec<Object>, namespace: &str) -> Vec<Object> {
    let outlines: Vec<Outline> = objects.par_iter().map(|object| Outline::of(object, namespace)).collect();
    let parts = partition(&outlines.iter().collect::<Vec<_>>());
    let positions = outlines.iter().enumerate().map(|(index, outline)| (&outline.key, index)).collect();
    let mut renderer = Renderer { outlines: &outlines, positions, copies: BTreeMap::new(), pinned: HashSet::new() };

    for group in &parts.groups {
        let cluster_version = objects[group.subject].annotation(keys::VERSION).map(str::to_owned);
        group.members.iter().for_each(|member| holder::fill_version(&mut objects[*member], cluster_version.as_deref()));
        renderer.rotate(&mut objects, &group.members);
    }
    // A pool's Cluster may be applied from elsewhere.
    renderer.rotate(&mut objects, &parts.pass_through);

    let mut rendered = Vec::with_capacity(objects.len());
    for (index, object) in objects.into_iter().enumerate() {
        let copies = renderer.copies.remove(&index);
        if copies.is_none() || renderer.pinned.contains(&outlines[index].key) {
            rendered.push(object);
        }
        rendered.extend(copies.into_iter().flatten());
    }
    rendered
}

struct Renderer<'a> {
    outlines: &'a [Outline],
    positions: HashMap<&'a Key, usize>,
    copies: BTreeMap<usize, Vec<Object>>,
    /// Templates that something which capx does not rewrite needs under their own name.
    pinned: HashSet<Key>,
}

impl Renderer<'_> {
    fn rotate(&mut self, objects: &mut [Object], members: &[usize]) {
        let mut holders: Vec<(usize, Vec<Reference>)> = Vec::new();
        for &member in members {
            let (object, namespace) = (&objects[member], &self.outlines[member].key.namespace);
            if object.is(capi::CORE, capi::CLASS) || holder::Role::of(object).is_some() {
                let found = refs::references(object, namespace).into_iter();
                holders.push((member, found.filter(|it| it.target == Target::Template).collect()));
            } else if !object.kind().ends_with("Template") {
                let mut named = Vec::new();
                refs::anything_referenced(&object.0["spec"], namespace, &mut named);
                self.pinned.extend(named);
            }
        }
        // Infrastructure first: bootstrap content may name a Secret that is named after it.
        let mut derived = DerivedNames::default();
        for is_infrastructure in [true, false] {
            for (member, references) in &holders {
                for reference in
                    references.iter().filter(|it| it.slot.ends_with(refs::INFRASTRUCTURE) == is_infrastructure)
                {
                    let Some(name) = self.copy(objects, &reference.key, &derived) else { continue };
                    reference.point_at(&mut objects[*member], &name);
                    if objects[*member].kind() != capi::CLASS {
                        derived.insert(&reference.key, &name);
                    }
                }
            }
        }
        let is_consumer = |object: &Object| refs::is_control_plane(object) || object.kind().ends_with("Config");
        members.iter().for_each(|member| {
            if is_consumer(&objects[*member]) {
                derived.rewrite(&mut objects[*member]);
            }
        });
    }

    fn copy(&mut self, objects: &[Object], key: &Key, derived: &DerivedNames) -> Option<String> {
        let position = *self.positions.get(key)?;
        let mut template = objects[position].clone();
        derived.rewrite(&mut template);
        let hash = copies::spec_hash(&template);
        let name = copies::copy_name(&key.kind, copies::source_name(&template), &hash);
        if name == key.name {
            return Some(name);
        }
        let name = copies::copy_name(&key.kind, &key.name, &hash);
        let made = self.copies.entry(position).or_default();
        if !made.iter().any(|copy| copy.name() == name) {
            template.set_annotation(keys::SPEC_HASH, hash);
            template.set_annotation(keys::SOURCE_NAME, &key.name);
            template.set("metadata.name", name.as_str());
            made.push(template);
        }
        Some(name)
    }
}
