//! Recreating a bastion that a ClusterClass owns.
//!
//! The topology controller would undo a switch on the provider's object. So the cycle is recorded there as for any
//! bastion, and the switch is made by moving the Cluster to a twin of its class's copy, and back.

use std::sync::Arc;

use capx_manifest::{Object, digest};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::change::bastion_request::{self, Next};
use crate::change::{Basis, Change};
use crate::model::action::Action;
use crate::model::bastions::{Row, Strategy};
use crate::model::policy::whole_seconds;
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::{capi, copies, keys};
use crate::observe::bastion::{self, CyclePhase, Site};
use crate::observe::{ClusterState, topology};

/// Once the topology controller has seen a Cluster, this is the time for its write to show in capx's cache.
const ARRIVAL: SignedDuration = SignedDuration::from_secs(30);

/// The value of [`keys::BASTION_DUE`].
#[derive(Serialize, Deserialize)]
struct Due {
    since: Timestamp,
    /// The hash of the bastion's spec before the edit.
    from: String,
}

impl Due {
    fn of(cluster: &Object) -> Option<Self> {
        serde_json::from_str(cluster.annotation(keys::BASTION_DUE)?).ok()
    }
}

/// An extension is told the class's name, and may make other machines for the twin.
pub fn is_possible(class: &Object, row: &Row) -> bool {
    row.strategy == Strategy::Cycle
        && class.annotation(keys::SPEC_HASH).is_some()
        && copies::without_bastion(class.name()).is_some()
        && class.items("spec.patches").iter().all(|patch| patch["external"].is_null())
}

fn site<'a>(state: &ClusterState<'a>, cluster: &Object) -> Option<Site<'a>> {
    bastion::find(cluster, state.observed, &state.settings.bastions).filter(|site| site.row.strategy == Strategy::Cycle)
}

/// What the write of a Cluster that edits its bastion records.
pub fn due(state: &ClusterState<'_>, live: &Object) -> Option<String> {
    let site = site(state, live)?;
    let from = Due::of(live).map_or_else(|| site.row.hash(&site.live), |earlier| earlier.from);
    Some(json!(Due { since: whole_seconds(state.now), from }).to_string())
}

/// The Cluster on its own class, while it is on the twin or about to be.
pub fn as_if_on(state: &ClusterState<'_>, live: &Object) -> Option<Arc<Object>> {
    let path = capi::class_name_path(live)?;
    let (own, mut restored) = (copies::with_bastion(live.str(path)?), live.clone());
    own.inspect(|own| restored.set(path, *own));
    (own.is_some() || site(state, live).is_some_and(|site| is_stopping(&site))).then(|| Arc::new(restored))
}

fn is_stopping(site: &Site<'_>) -> bool {
    site.cycle().is_some_and(|cycle| cycle.phase == CyclePhase::Stopping)
}

pub fn change(basis: Basis<'_>) -> Option<Change> {
    let (state, live) =
        (basis.state, basis.state.subject.as_ref().filter(|_| !basis.state.observed.is_assumed_finished())?);
    let (site, path) = (site(state, live), capi::class_name_path(live)?);
    let mut change = match (site.as_ref().filter(|site| is_stopping(site)), copies::with_bastion(live.str(path)?)) {
        (Some(site), None) => switch_off(basis, live, site)?,
        (None, Some(own)) => rebase(live, own)?,
        _ => {
            let own = site.as_ref().and_then(|site| follow(state, live, site));
            match own.as_ref().is_some_and(|it| !it.writes.is_empty()) {
                true => own?,
                false => own.into_iter().chain(request(state, live, site.as_ref())).reduce(Change::and)?,
            }
        }
    };
    if let Some(site) = site.filter(|_| change.steps.is_empty()) {
        let status = StepStatus::Running { message: "waiting for the topology controller".into() };
        change.steps.push(Step::new(StepKind::RecreateBastion, site.live.key(), status));
    }
    Some(Change { has_started: true, is_underway: true, ..change })
}

fn rebase(live: &Arc<Object>, class: &str) -> Option<Change> {
    let mut patch = Object::default();
    patch.set(capi::class_name_path(live)?, class);
    Some(Change::writing(Action::Patch { live: live.clone(), patch: patch.0 }))
}

fn switch_off(basis: Basis<'_>, live: &Arc<Object>, site: &Site<'_>) -> Option<Change> {
    let class = basis.state.class_of(live)?;
    let name = copies::without_bastion(class.name())?;
    match basis.state.observed.get(&class.key().named(&name), None) {
        Some(twin) if capi::is_observed(&twin) == Some(true) && !twin.is_deleting() => rebase(live, &name),
        Some(_) => Some(Change::default()),
        None => Some(Change::writing(Action::Apply { manifest: twin(&class, &name, site)?, live: None })),
    }
}

/// The same templates and patches, so no machine differs, and a last patch that sets the switch.
fn twin(class: &Object, name: &str, site: &Site<'_>) -> Option<Object> {
    let (holder, reference) = match site.live.group() {
        capi::CONTROL_PLANE => ("controlPlane", &class.0["spec"]["controlPlane"]),
        _ => ("infrastructureCluster", &class.0["spec"]["infrastructure"]),
    };
    let template = reference.get("templateRef").or(reference.get("ref"))?;
    let selector =
        json!({"apiVersion": template["apiVersion"], "kind": template["kind"], "matchResources": {holder: true}});
    let path = format!("/spec/template/{}", site.row.switch.as_ref()?.replace('.', "/"));
    let definition = json!({"selector": selector, "jsonPatches": [{"op": "add", "path": path, "value": false}]});
    let off = json!({"name": "capx-no-bastion", "definitions": [definition]});

    let metadata = json!({"name": name, "namespace": class.namespace()});
    let mut twin = Object(
        json!({"apiVersion": class.api_version(), "kind": class.kind(), "metadata": metadata, "spec": class.get("spec")}),
    );
    twin.set("spec.patches", class.items("spec.patches").iter().cloned().chain([off]).collect::<Value>());
    twin.set_annotation(keys::SPEC_HASH, digest(&twin.0["spec"]));
    twin.set_annotation(keys::SOURCE_NAME, copies::source_name(class));
    Some(twin)
}

/// The cycle's next move, once the switch is where its phase has put it.
fn follow(state: &ClusterState<'_>, live: &Object, site: &Site<'_>) -> Option<Change> {
    let cycle = site.cycle();
    let is_possible = || state.class_of(live).is_some_and(|class| is_possible(&class, site.row));
    if cycle.is_none() && !(site.is_requested() && is_possible()) {
        return None;
    }
    if let Some(cycle) = cycle.filter(|_| site.row.is_on(&site.live) == is_stopping(site)) {
        // A later commit has switched it off for good.
        let end = || annotate(&site.live, keys::BASTION_CYCLE, None);
        return Some(if is_stopping(site) { Change::default() } else { once_arrived(state, live, cycle.since, end) });
    }
    Some(match bastion_request::next_step(site, state.now, state.stall_after) {
        Next::Write(Action::Patch { live, mut patch }) => {
            patch.as_object_mut()?.remove("spec");
            Change::writing(Action::Patch { live, patch })
        }
        Next::Follow(status, recheck_at) => {
            Change { recheck_at, ..Change::showing(Step::new(StepKind::RecreateBastion, site.live.key(), status)) }
        }
        Next::Write(_) | Next::Done => return None,
    })
}

/// Asks for a new bastion once the edit has reached its spec. One that was reverted before that costs nothing.
fn request(state: &ClusterState<'_>, live: &Arc<Object>, site: Option<&Site<'_>>) -> Option<Change> {
    live.annotation(keys::BASTION_DUE)?;
    let settled = || annotate(live, keys::BASTION_DUE, None);
    let Some((due, site)) = Due::of(live).zip(site) else { return Some(settled()) };
    let hash = site.row.hash(&site.live);
    if hash == due.from {
        return Some(once_arrived(state, live, due.since, settled));
    }
    let is_known = is_stopping(site) || site.is_requested() || site.live.annotation(keys::BASTION_HASH) == Some(&hash);
    let asking = (!is_known).then(|| annotate(&site.live, keys::BASTION_HASH, Some(keys::RECREATE)));
    Some(asking.unwrap_or_default().and(settled()))
}

fn once_arrived(state: &ClusterState<'_>, cluster: &Object, since: Timestamp, change: impl Fn() -> Change) -> Change {
    let recheck_at = since.checked_add(ARRIVAL).ok().filter(|at| *at > state.now);
    if recheck_at.is_none() && topology::has_seen(cluster) {
        change()
    } else {
        Change { recheck_at, ..Change::default() }
    }
}

fn annotate(live: &Arc<Object>, key: &str, value: Option<&str>) -> Change {
    Change::writing(Action::Patch { live: live.clone(), patch: json!({"metadata": {"annotations": {key: value}}}) })
}
