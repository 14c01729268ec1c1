//! How many machines an edit replaces, by the rules that plain clusters and topologies share.

use capx_manifest::{Key, Object};
use serde_json::{Value, json};

use crate::model::count::{BlindSpot, Count, Estimate};
use crate::model::kinds::Kinds;
use crate::model::machine_group::{self, Role};
use crate::model::providers::KUBEADM_CONTROL_PLANE;
use crate::model::step::Step;
use crate::model::value::diff::{FieldChange, is_under};

const INIT: &str = "spec.kubeadmConfigSpec.initConfiguration";
const JOIN: &str = "spec.kubeadmConfigSpec.joinConfiguration";

#[derive(Clone)]
pub struct Replacement {
    pub causes: Vec<FieldChange>,
    pub machines: Estimate,
}

impl Replacement {
    /// `None` without a cause.
    pub fn of(causes: Vec<FieldChange>, machines: impl Into<Estimate>) -> Option<Self> {
        (!causes.is_empty()).then(|| Self { causes, machines: machines.into() })
    }

    /// Several edits that reach a group in one write.
    pub fn together(parts: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        parts.into_iter().flatten().reduce(|mut all, next| {
            all.causes.extend(Vec::from_iter(next.causes.into_iter().filter(|cause| !all.causes.contains(cause))));
            Self { causes: all.causes, machines: all.machines.or(next.machines) }
        })
    }

    pub fn doubted(self, why: Option<BlindSpot>) -> Self {
        Self { machines: why.into_iter().fold(self.machines, Estimate::doubted), ..self }
    }

    /// Outdated machines are not always replaced. `group` is the control plane or pool after the edit.
    pub fn by_strategy(self, kinds: &Kinds, group: &Object, role: Role) -> Self {
        let is_updatable = role == Role::Deployment || group.kind() == KUBEADM_CONTROL_PLANE;
        self.doubted((role == Role::MachinePool).then_some(BlindSpot::MachinePool))
            .doubted(kinds.of(group).on_delete.holds(group).then_some(BlindSpot::OnDelete))
            .doubted((kinds.in_place_updates && is_updatable).then_some(BlindSpot::InPlaceUpdates))
    }

    pub fn step(&self, group: Key) -> Step {
        Step::replacing(group, self.causes.clone(), self.machines.clone())
    }
}

/// What an edit of a control plane's own fields replaces, of `all` its machines.
pub fn of_control_plane(
    kinds: &Kinds,
    [old, new]: [&Object; 2],
    meaning: fn(&Value) -> Value,
    all: Count,
) -> Option<Replacement> {
    let kind = kinds.of(new);
    if old.get("spec") == new.get("spec") {
        return None;
    }
    let [old_fields, new_fields] = [old, new].map(|plane| kind.machine_fields(plane, meaning));
    let mut changes = machine_group::field_changes(&old_fields, &new_fields);
    // Without a server to convert, a field that an API version moved looks like an edit.
    let is_converted = old.api_version() != new.api_version() && changes.iter().all(FieldChange::is_one_sided);
    let machines = match old_fields.get("spec.kubeadmConfigSpec").zip(new_fields.get("spec.kubeadmConfigSpec")) {
        Some((old, wanted)) if new.kind() == KUBEADM_CONTROL_PLANE && !is_converted => {
            by_first_machine(old, wanted, &mut changes, all)
        }
        _ => all.into(),
    };
    let unknown = kind.replacing.is_none().then(|| BlindSpot::UnknownProvider { kind: new.kind().to_owned() });
    let own = Replacement::of(changes, machines)
        .map(|it| it.doubted(unknown).doubted(is_converted.then_some(BlindSpot::Conversion)));
    let renewal = Replacement::of(Vec::from_iter(kind.earlier_renewal(old, new)), all);
    Replacement::together([own, renewal.map(|it| it.doubted(Some(BlindSpot::CertificateAge)))])
}

/// Machines that joined are compared without `initConfiguration`. The first is current if it matches either.
fn by_first_machine(old: &Value, new: &Value, changes: &mut Vec<FieldChange>, all: Count) -> Estimate {
    let edits = |part: &str| changes.iter().any(|change| is_under(&change.path, part));
    if changes.iter().any(|change| !is_under(&change.path, INIT) && !is_under(&change.path, JOIN)) {
        return all.into();
    }
    let (init, join) = (&old["initConfiguration"], &new["joinConfiguration"]);
    let shared = |it: &Value| json!(["timeouts", "patches", "skipPhases", "nodeRegistration"].map(|field| &it[field]));
    let is_like_joined =
        shared(init) == shared(join) && init["localAPIEndpoint"] == join["controlPlane"]["localAPIEndpoint"];
    let count = match (edits(JOIN), edits(INIT) && !is_like_joined) {
        (true, true) => all,
        (true, false) => Count::between(all.less(1).count, all.at_most),
        (false, true) => all.at_most(Count::exact(1)).or_none(),
        (false, false) => {
            changes.clear();
            Count::exact(0)
        }
    };
    if count == all { all.into() } else { Estimate::from(all).widened(count, BlindSpot::FirstMachine) }
}
