//! Which copies nothing refers to any more.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use capx_manifest::{Key, Object};

use crate::model::capi::{self, CORE};
use crate::model::observed::{Observed, Selector};
use crate::model::rollout::{self, Rollout};
use crate::model::{copies, keys, providers, refs};

const REFERRERS: [&str; 6] =
    [capi::CLUSTER, capi::CLASS, capi::DEPLOYMENT, capi::MACHINE_SET, capi::MACHINE_POOL, capi::HEALTH_CHECK];

/// The copies in `namespace` that can go. A class's templates follow once the class is gone.
///
/// Objects are read one at a time and dropped, since a namespace can hold a whole fleet.
pub fn unused_copies(namespace: &str, observed: &dyn Observed) -> Vec<Arc<Object>> {
    let here = Selector::Namespace(namespace.to_owned());
    let mut uses = Uses::default();
    let mut groups = BTreeSet::from([capi::INFRASTRUCTURE, capi::BOOTSTRAP, capi::CONTROL_PLANE].map(str::to_owned));
    let mut candidates = Vec::new();

    for kind in REFERRERS {
        observed.visit(CORE, kind, &here, &mut |referrer| {
            uses.note(referrer);
            let is_class_copy = kind == capi::CLASS && referrer.annotation(keys::SPEC_HASH).is_some();
            if is_class_copy && observed.select(CORE, capi::CLUSTER, &Selector::class(&referrer.key())).is_empty() {
                candidates.push(referrer.clone());
            }
        });
    }
    // A control plane counts even before its Cluster exists.
    let mut planes: BTreeSet<(String, String)> = uses.control_plane_kinds.clone();
    let served = observed.kinds(capi::CONTROL_PLANE).into_iter().filter(|kind| !kind.ends_with("Template"));
    planes.extend(served.map(|kind| (capi::CONTROL_PLANE.to_owned(), kind)));
    planes.iter().for_each(|(group, kind)| observed.visit(group, kind, &here, &mut |plane| uses.note(plane)));
    groups.extend(uses.named.iter().filter(|key| key.kind.ends_with("Template")).map(|key| key.group.clone()));

    for group in &groups {
        for kind in observed.kinds(group).into_iter().filter(|kind| kind.ends_with("Template")) {
            observed.visit(group, &kind, &here, &mut |template| {
                if uses.named.contains(&template.key()) {
                    refs::secrets_named(&template.0["spec"], &mut uses.secrets);
                }
                if capi::is_topology_owned(template) {
                    uses.note_clone(template, &kind);
                } else if template.annotation(keys::SPEC_HASH).is_some() && !uses.named.contains(&template.key()) {
                    candidates.push(template.clone());
                }
            });
        }
    }
    let cloned_kinds: BTreeSet<(String, String)> =
        candidates.iter().map(|it| (it.group().to_owned(), it.kind().to_owned())).collect();
    for (group, kind) in &cloned_kinds {
        if let Some(clone_kind) = kind.strip_suffix("Template") {
            observed.visit(group, clone_kind, &here, &mut |clone| uses.note_clone(clone, kind));
        }
    }
    candidates.retain(|copy| !copy.is_deleting() && !uses.holds(copy) && !is_frozen(copy, observed));
    if !candidates.is_empty() {
        observed.visit(rollout::GROUP, rollout::KIND, &here, &mut |stored| match Rollout::from_object(stored) {
            Ok(rollout) => candidates.retain(|copy| !is_desired(copy, &rollout)),
            // What it wants cannot be told, so keep everything.
            Err(_) => candidates.clear(),
        });
    }
    candidates
}

#[derive(Default)]
struct Uses {
    named: HashSet<Key>,
    secrets: HashSet<String>,
    control_plane_kinds: BTreeSet<(String, String)>,
}

impl Uses {
    fn note(&mut self, referrer: &Object) {
        for reference in refs::references(referrer, referrer.namespace()) {
            if reference.target == refs::Target::ControlPlane {
                self.control_plane_kinds.insert((reference.key.group.clone(), reference.key.kind.clone()));
            }
            self.named.insert(reference.key);
        }
        if let Some(twin) = capi::class_of(referrer, referrer.namespace()) {
            self.named.extend(copies::with_bastion(&twin.name).map(|name| twin.named(name)));
        }
        if refs::is_control_plane(referrer) {
            refs::secrets_named(&referrer.0["spec"], &mut self.secrets);
        }
    }

    fn note_clone(&mut self, clone: &Object, template_kind: &str) {
        let name = clone.annotation(capi::CLONED_FROM);
        self.named.extend(name.map(|name| Key::new(clone.group(), template_kind, clone.namespace(), name)));
    }

    /// A Secret that is named after a template goes with it.
    fn holds(&self, copy: &Object) -> bool {
        let secret = providers::derived_suffix(copy.kind()).map(|suffix| format!("{}{suffix}", copy.name()));
        self.named.contains(&copy.key()) || secret.is_some_and(|secret| self.secrets.contains(&secret))
    }
}

/// Whether a Cluster that used the copy is paused, suspended or being deleted, so that capx may not write to it.
fn is_frozen(copy: &Object, observed: &dyn Observed) -> bool {
    let mut owners = capi::owners(copy, capi::CLUSTER)
        .filter_map(|name| observed.get(&capi::cluster_key(copy.namespace(), name), None));
    capi::is_paused(copy)
        || owners.any(|it| capi::is_paused(&it) || it.is_deleting() || it.annotation(keys::SUSPENDED).is_some())
}

fn is_desired(copy: &Object, rollout: &Rollout) -> bool {
    let objects = &rollout.spec.objects;
    let key = copy.key();
    let wants_content = objects.iter().filter(|it| it.is(copy.group(), copy.kind())).any(|stated| {
        let is_its_source = stated.name() == copies::source_name(copy);
        let stands_for = |hash: String| {
            // After a rename and its revert, the copy has the right name and another source.
            copy.name() == copies::copy_name(stated.kind(), stated.name(), &hash)
                || (is_its_source && copies::hashes(copy).any(|it| it == hash))
        };
        (is_its_source && rollout.suspended.is_some())
            || copies::possible_hashes(stated, objects, copy).into_iter().any(stands_for)
    });
    // A reference to a template that Git does not hold means the live one of that name.
    let is_held = objects.iter().any(|stated| rollout.key_of(stated) == key);
    let names_it = |stated: &Object| {
        refs::references(stated, &rollout.namespace).iter().any(|it| it.key == key)
            || capi::class_of(stated, &rollout.namespace).as_ref() == Some(&key)
    };
    wants_content || (!is_held && objects.iter().any(names_it))
}
