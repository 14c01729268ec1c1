//! Hash-named templates and rewritten references from the files alone, for use without the controller.

use std::borrow::Cow;
use std::collections::HashMap;

use capx_manifest::{Key, Object};
use rayon::prelude::*;

use super::partition::{Outline, partition};
use crate::model::copies::{self, DerivedNames};
use crate::model::refs::{self, Reference, Target};
use crate::model::{capi, keys, machine_group};

/// The objects in their order, each template that a referrer uses replaced by its copies. Classes keep their names.
///
/// `namespace` is where objects that state none will land; it is not written. Rendering twice changes nothing.
pub fn render(objects: Vec<Object>, namespace: &str) -> Vec<Object> {
    let outlines: Vec<Outline> = objects.par_iter().map(|object| Outline::of(object, namespace)).collect();
    let (parts, positions) = rayon::join(
        || partition(&outlines.iter().collect::<Vec<_>>()),
        || outlines.iter().enumerate().map(|(index, outline)| (&outline.key, index)).collect(),
    );
    let files = Files { objects: &objects, outlines: &outlines, positions };
    let mut found: Vec<Vec<(usize, Edit)>> = (parts.groups.par_iter())
        .map(|group| {
            let version = objects[group.subject].annotation(keys::VERSION);
            let versions = group.members.iter().map(|it| (*it, Edit::FillVersion(version.map(str::to_owned))));
            versions.chain(files.rotate(&group.members)).collect()
        })
        .collect();
    // A pool's Cluster may be applied from elsewhere.
    found.push(files.rotate(&parts.pass_through));

    let mut edits: Vec<Vec<&Edit>> = vec![Vec::new(); objects.len()];
    found.iter().flatten().for_each(|(position, edit)| edits[*position].push(edit));
    objects.into_par_iter().zip(edits).flat_map_iter(|(object, edits)| edited(object, &edits)).collect()
}

/// Edits are found before any is made, so that clusters can be worked on side by side.
enum Edit {
    FillVersion(Option<String>),
    Point {
        reference: Reference,
        name: String,
    },
    Rewrite(DerivedNames),
    Copy(NamedCopy),
    /// Something that capx does not rewrite needs the template under its own name.
    Keep,
}

struct NamedCopy {
    name: String,
    hash: String,
    derived: DerivedNames,
}

impl NamedCopy {
    fn made_from(&self, mut template: Object) -> Object {
        self.derived.rewrite(&mut template);
        template.set_annotation(keys::SPEC_HASH, &self.hash);
        template.set_annotation(keys::SOURCE_NAME, template.name().to_owned());
        template.set("metadata.name", self.name.as_str());
        template
    }
}

fn edited(mut object: Object, edits: &[&Edit]) -> Vec<Object> {
    let (mut copies, mut is_kept): (Vec<&NamedCopy>, _) = (Vec::new(), false);
    for edit in edits {
        match edit {
            Edit::FillVersion(version) => machine_group::fill_version(&mut object, version.as_deref()),
            Edit::Point { reference, name } => reference.point_at(&mut object, name),
            Edit::Rewrite(derived) => derived.rewrite(&mut object),
            Edit::Copy(copy) if copies.iter().any(|known| known.name == copy.name) => {}
            Edit::Copy(copy) => copies.push(copy),
            Edit::Keep => is_kept = true,
        }
    }
    // The last copy takes the place of a template that goes, which saves cloning it.
    let replacement = if is_kept { None } else { copies.pop() };
    let mut made: Vec<Object> = copies.iter().map(|copy| copy.made_from(object.clone())).collect();
    match replacement {
        Some(copy) => made.push(copy.made_from(object)),
        None => made.insert(0, object),
    }
    made
}

struct Files<'a> {
    objects: &'a [Object],
    outlines: &'a [Outline],
    positions: HashMap<&'a Key, usize>,
}

impl Files<'_> {
    /// Each edit comes with the position of the object that it is for.
    fn rotate(&self, members: &[usize]) -> Vec<(usize, Edit)> {
        let mut edits = Vec::new();
        let mut held: Vec<(usize, Reference)> = Vec::new();
        for &member in members {
            let (object, namespace) = (&self.objects[member], &self.outlines[member].key.namespace);
            if object.is(capi::CORE, capi::CLASS) || machine_group::Role::of(object).is_some() {
                let found = refs::references(object, namespace).into_iter();
                held.extend(found.filter(|it| it.target == Target::Template).map(|it| (member, it)));
            } else if !object.kind().ends_with("Template") {
                let mut named = Vec::new();
                refs::anything_referenced(&object.0["spec"], namespace, &mut named);
                edits.extend(named.iter().filter_map(|key| Some((*self.positions.get(key)?, Edit::Keep))));
            }
        }
        // Infrastructure first: bootstrap content may name a Secret that is named after it.
        held.sort_by_key(|(_, reference)| !reference.slot.ends_with(refs::INFRASTRUCTURE));
        let mut derived = DerivedNames::default();
        for (member, reference) in held {
            let Some(&position) = self.positions.get(&reference.key) else { continue };
            let copy = copy_of(&self.objects[position], &derived);
            let name = copy.as_ref().map_or(&reference.key.name, |copy| &copy.name).clone();
            edits.extend(copy.map(|copy| (position, Edit::Copy(copy))));
            if self.objects[member].kind() != capi::CLASS {
                derived.insert(&reference.key, &name);
            }
            edits.push((member, Edit::Point { reference, name }));
        }
        let is_consumer = |object: &Object| refs::is_control_plane(object) || object.kind().ends_with("Config");
        let consumers = members.iter().filter(|member| !derived.is_empty() && is_consumer(&self.objects[**member]));
        edits.extend(consumers.map(|member| (*member, Edit::Rewrite(derived.clone()))));
        edits
    }
}

/// `None` for a template that already is the right copy.
fn copy_of(stated: &Object, derived: &DerivedNames) -> Option<NamedCopy> {
    let mut template = Cow::Borrowed(stated);
    if !derived.is_empty() {
        derived.rewrite(template.to_mut());
    }
    let hash = copies::spec_hash(&template);
    let named = |name: &str| copies::copy_name(stated.kind(), name, &hash);
    let name = (named(copies::source_name(stated)) != stated.name()).then(|| named(stated.name()))?;
    Some(NamedCopy { name, hash, derived: derived.clone() })
}
