//! What a management cluster would refuse, told without one: Cluster API's own rules, and those of any CRDs at hand.

mod class;
mod objects;

use capx_manifest::{Key, Object};

use super::kinds::{Kinds, version_of};
use super::notice::{Refusal, RefusalKind};
use super::schema::{Fault, Schemas};
use super::value::meaning::drop_nulls;
use super::{capi, providers};

/// Required by their CRDs, and filled in by a webhook before the server asks.
const DEFAULTED: [(&str, &str); 1] = [(capi::DEPLOYMENT, "spec.selector")];

/// An object from Git with its CRD's defaults.
pub fn as_stored(stated: &Object, schemas: &Schemas) -> Object {
    let mut object = stated.clone();
    drop_nulls(&mut object.0);
    schemas.fill_defaults(&mut object);
    object
}

/// The faults of an object that has its CRD's defaults, by itself.
pub fn faults(object: &Object, schemas: Option<&Schemas>) -> Vec<Fault> {
    judge(object, None, schemas)
}

/// What an edit brings. The faults that `old` has too were admitted once, whatever capx makes of them.
pub fn refusals(
    object: &Object,
    old: Option<&Object>,
    blamed: &Key,
    kinds: &Kinds,
    schemas: Option<&Schemas>,
) -> Vec<Refusal> {
    let (mut invalid, mut fixed) = (judge(object, old, schemas), Vec::new());
    if let Some(old) = old {
        let known = if invalid.is_empty() { Vec::new() } else { faults(old, schemas) };
        fixed.extend(immutable(object, old, kinds).into_iter().chain(objects::of_update(object, old)));
        invalid.retain(|fault| !known.contains(fault) && fixed.iter().all(|it| it.path != fault.path));
    }
    let refusal = |kind, fault: Fault| Refusal::new(kind, blamed.clone(), fault.to_string(), fault.fix);
    let fixed = fixed.into_iter().map(|fault| refusal(RefusalKind::ImmutableField, fault));
    fixed.chain(invalid.into_iter().map(|fault| refusal(RefusalKind::InvalidField, fault))).collect()
}

fn immutable(object: &Object, old: &Object, kinds: &Kinds) -> Vec<Fault> {
    let changes = kinds.of(object).refused_changes(old, object).into_iter();
    let fault = |change: super::value::diff::FieldChange| {
        let [old, new] = [change.old, change.new].map(|side| side.unwrap_or_else(|| "(none)".to_owned()));
        let fix = format!("Put it back. Another value needs a new {} under a new name.", object.kind());
        Fault::new(&change.path, format!("cannot be changed ({old} → {new})"), fix)
    };
    changes.map(fault).collect()
}

fn judge(object: &Object, old: Option<&Object>, schemas: Option<&Schemas>) -> Vec<Fault> {
    let is_core = object.group() == capi::CORE || object.is(capi::CONTROL_PLANE, providers::KUBEADM_CONTROL_PLANE);
    let mut found = Vec::new();
    if is_core && ["v1beta1", "v1beta2"].contains(&version_of(object.api_version())) {
        found.extend(objects::faults(object));
        found.extend((object.kind() == capi::CLASS).then(|| class::faults(object)).into_iter().flatten());
    }
    let mut by_schema = schemas.map(|schemas| schemas.faults(object, old)).unwrap_or_default();
    by_schema.retain(|fault| {
        let is_defaulted =
            DEFAULTED.iter().any(|(kind, path)| *kind == object.kind() && *fault == Fault::missing(path));
        let holder = fault.path.rsplit_once('.').map_or("", |(holder, _)| holder);
        let is_told = |told: &Fault| told.path == fault.path || told.path == holder;
        !is_defaulted && !found.iter().any(is_told)
    });
    found.extend(by_schema);
    found
}
