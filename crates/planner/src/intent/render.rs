//! Hash-named templates and rewritten references from the files alone, for use without the controller.

use std::borrow::Cow;
use std::collections::HashMap;

use capx_manifest::{Document, Key, Object};
use rayon::prelude::*;

use super::layout::{Layout, Members};
use crate::model::copies::{self, DerivedNames};
use crate::model::refs::{self, Reference, Target};
use crate::model::{capi, keys, machine_group};

/// The objects in their order, each template that a referrer uses replaced by its copies. Classes keep their names.
///
/// `namespace` is where objects that state none will land; it is not written. Rendering twice changes nothing.
pub fn render(objects: Vec<Object>, namespace: &str) -> Vec<Object> {
    let documents = Vec::from_iter(objects.into_iter().map(Document::from));
    let layout = Layout::of(&documents, namespace);
    let edits = layout.groups().into_par_iter().map(|group| Edits::of(&layout.members(group))).collect();
    let rendering = Rendering::new(layout, edits);
    (0..rendering.count()).into_par_iter().flat_map_iter(|position| rendering.objects(position)).collect()
}

/// As [`render`], with each object made only when it is asked for.
pub struct Rendering<'a> {
    layout: Layout<'a>,
    edits: Vec<Edits>,
    /// For each edit, in order: the position of its document, and where it stands in `edits`.
    index: Vec<(usize, usize, usize)>,
}

impl<'a> Rendering<'a> {
    /// `edits` are those of each group.
    pub(crate) fn new(layout: Layout<'a>, mut edits: Vec<Edits>) -> Self {
        // A pool's Cluster may be applied from elsewhere.
        let loose = Vec::from_iter(layout.parts.pass_through.iter().map(|at| (*at, layout.documents[*at].unpack())));
        edits.push(Edits(rotate(&layout, &Vec::from_iter(loose.iter().map(|(at, it)| (*at, &**it)))).into()));
        let numbered = edits.iter().enumerate().flat_map(|(group, own)| {
            own.0.iter().enumerate().map(move |(number, (position, _))| (*position, group, number))
        });
        let mut index = Vec::from_iter(numbered);
        index.sort_unstable();
        Self { layout, edits, index }
    }

    /// Of the documents.
    pub fn count(&self) -> usize {
        self.layout.documents.len()
    }

    /// What stands in place of one document.
    pub fn objects(&self, position: usize) -> Vec<Object> {
        let own =
            self.index[self.index.partition_point(|it| it.0 < position)..].iter().take_while(|it| it.0 == position);
        let edits = own.map(|(_, group, number)| &self.edits[*group].0[*number].1);
        edited(self.layout.documents[position].unpack().into_owned().object, edits)
    }
}

/// Those that one group asks for, each with the position of the object that it is for.
pub(crate) struct Edits(Box<[(usize, Edit)]>);

impl Edits {
    pub fn of(members: &Members<'_, '_>) -> Self {
        let all = Vec::from_iter(members.iter());
        let version = members.subject().object.annotation(keys::VERSION);
        let fill = |(position, _): &(usize, &Document)| (*position, Edit::FillVersion(version.map(str::to_owned)));
        let versioned = all.iter().filter(|(_, it)| !it.object.kind().ends_with("Template"));
        Self(versioned.map(fill).chain(rotate(members.layout, &all)).collect())
    }
}

/// Edits are found before any is made, so that clusters can be worked on side by side.
enum Edit {
    FillVersion(Option<String>),
    /// A reference's pointer, and the group and name to give it.
    Point(Box<[Box<str>; 3]>),
    Rewrite(DerivedNames),
    Copy(Box<NamedCopy>),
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

fn edited<'e>(mut object: Object, edits: impl Iterator<Item = &'e Edit>) -> Vec<Object> {
    let (mut copies, mut is_kept): (Vec<&NamedCopy>, _) = (Vec::new(), false);
    for edit in edits {
        match edit {
            Edit::FillVersion(version) => machine_group::fill_version(&mut object, version.as_deref()),
            Edit::Point(to) => refs::point(&mut object, &to[0], &to[1], &to[2]),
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

/// Each edit comes with the position of the object that it is for.
fn rotate(layout: &Layout<'_>, members: &[(usize, &Document)]) -> Vec<(usize, Edit)> {
    let own: HashMap<&Key, (usize, &Document)> = members.iter().map(|it| (layout.key(it.0), *it)).collect();
    let position = |key: &Key| own.get(key).map(|it| it.0).or_else(|| layout.position(key));
    let mut edits = Vec::new();
    let mut held: Vec<(usize, Reference)> = Vec::new();
    for &(member, Document { object, .. }) in members {
        let namespace = &layout.key(member).namespace;
        if object.is(capi::CORE, capi::CLASS) || machine_group::Role::of(object).is_some() {
            let found = refs::references(object, namespace).into_iter();
            held.extend(found.filter(|it| it.target == Target::Template).map(|it| (member, it)));
        } else if !object.kind().ends_with("Template") {
            let mut named = Vec::new();
            refs::anything_referenced(&object.0["spec"], namespace, &mut named);
            edits.extend(named.iter().filter_map(|key| Some((position(key)?, Edit::Keep))));
        }
    }
    // Infrastructure first: bootstrap content may name a Secret that is named after it.
    held.sort_by_key(|(_, reference)| !reference.slot.ends_with(refs::INFRASTRUCTURE));
    let (mut derived, mut names) = (DerivedNames::default(), HashMap::<usize, String>::new());
    for (member, reference) in held {
        let Some(at) = position(&reference.key) else { continue };
        // Pools often share a template. Its copy can differ between them only by derived names.
        let name = names.get(&at).filter(|_| derived.is_empty()).cloned().unwrap_or_else(|| {
            let template = own.get(&reference.key).map_or_else(|| layout.documents[at].open(), |it| it.1);
            let copy = copy_of(&template.object, &derived);
            let name = copy.as_ref().map_or(&reference.key.name, |copy| &copy.name).clone();
            edits.extend(copy.map(|copy| (at, Edit::Copy(copy.into()))));
            names.insert(at, name.clone());
            name
        });
        if layout.key(member).kind != capi::CLASS {
            derived.insert(&reference.key, &name);
        }
        edits.push((member, Edit::Point([reference.pointer, reference.key.group, name].map(Box::from).into())));
    }
    let is_consumer = |object: &Object| refs::is_control_plane(object) || object.kind().ends_with("Config");
    let consumers = members.iter().filter(|(_, it)| !derived.is_empty() && is_consumer(&it.object));
    edits.extend(consumers.map(|(member, _)| (*member, Edit::Rewrite(derived.clone()))));
    edits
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
