//! The changes to a Cluster without a ClusterClass, and to the pools that Git states beside a topology.

use capx_manifest::Object;

use super::bastion::{self, BastionMove};
use super::proposal::Proposal;
use super::versions::{self, Upgrade};
use super::{Basis, Change, Question, QuestionKind, control_plane, group};
use crate::model::copies::DerivedNames;
use crate::model::machine_group::Role;
use crate::model::notice::RefusalKind;
use crate::model::refs::{self, BOOTSTRAP, INFRASTRUCTURE, Reference};
use crate::model::topology::Topology;
use crate::model::value::fields;
use crate::model::{capi, keys};

pub fn changes(basis: Basis<'_>, cluster: &Object) -> Vec<Change> {
    let (manifest, live) = (basis.intent.manifest(cluster), basis.state.subject.as_ref());
    let mut changes = Vec::from_iter(live.map(|live| foundations(basis, &manifest, live)));
    let infrastructure = refs::referent(&manifest, INFRASTRUCTURE).and_then(|key| basis.intent.stated(&key));
    changes.extend(
        infrastructure
            .filter(|stated| !basis.is_left_alone(stated))
            .map(|stated| bastion::of_infrastructure(basis, stated)),
    );

    // A new Cluster goes before its pools, which need it. An existing one goes last: its source marks it as adopted.
    let mut own = Some(basis.sync(manifest, live));
    let [plane, rest] = machine_groups(basis, cluster);
    changes.extend(plane.into_iter().chain(own.take_if(|_| live.is_none())).chain(rest));
    changes.extend(health_checks(basis).into_iter().chain(own));
    changes
}

pub fn health_checks(basis: Basis<'_>) -> Vec<Change> {
    let checks = basis.intent.objects().iter().filter(|object| object.is(capi::CORE, capi::HEALTH_CHECK));
    checks
        .filter(|check| !basis.is_left_alone(check))
        .map(|check| basis.sync(basis.intent.manifest(check), basis.state.live(check).as_ref()))
        .collect()
}

/// A second control plane would join the live load balancer, and a second network would strand every machine.
fn foundations(basis: Basis<'_>, manifest: &Object, live: &Object) -> Change {
    let is_provisioned = ["status.infrastructureReady", "status.initialization.infrastructureProvisioned"];
    let is_provisioned = is_provisioned.iter().any(|path| live.bool(path) == Some(true));
    let judge = |old: Reference| {
        let new = refs::referent(manifest, &old.slot);
        let exists = basis.state.observed.get(&old.key, None).is_some();
        let (field, name) = (old.field(), format!("{} {}", old.key.kind, old.key.name));
        if exists && new.as_ref() != Some(&old.key) && (new.is_some() || fields::owns(live, &field)) {
            let fix = "Cluster API cannot rename or swap it: keep its name.".to_owned();
            let message = format!("{field} would no longer name the running {name}");
            return Change::refusing(RefusalKind::SwappedReference, live.key(), message, fix);
        }
        let text = format!("{name} of this running Cluster is gone, and Git would create it anew");
        let is_gone = !exists && is_provisioned && new.as_ref() == Some(&old.key);
        let question = Question { kind: QuestionKind::Recreation, object: old.key, uid: None, text };
        Change::asking(is_gone.then_some(question))
    };
    refs::references(live, live.namespace()).into_iter().map(judge).collect()
}

/// The changes to the control plane that Git states, and those that come after it.
pub fn machine_groups(basis: Basis<'_>, cluster: &Object) -> [Vec<Change>; 2] {
    let (proposals, bastion) = propose(basis, cluster);
    let plane = proposals.iter().find(|proposal| proposal.role == Role::ControlPlane);
    // The marks stay until the last group is done, so that the cluster keeps its turn between two pools.
    let is_over = proposals.iter().all(|proposal| proposal.replacement.is_none() && !proposal.is_rolling());

    let mut first = version_checks(basis, cluster, &proposals);
    first.extend(plane.map(|plane| group::change(basis, plane, &bastion, is_over)));
    let pools = proposals.iter().filter(|proposal| proposal.role != Role::ControlPlane);
    let mut rest: Vec<Change> =
        pools.map(|pool| group::change(basis, pool, &BastionMove::default(), is_over)).collect();
    if let Some(live) = plane.filter(|plane| plane.replacement.is_none()).and_then(|plane| plane.group) {
        let is_written =
            first.iter().flat_map(|change| &change.writes).any(|write| write.key() == live.progress.object);
        rest.extend(control_plane::repairs(
            basis,
            cluster,
            live,
            !is_written && proposals.iter().all(Proposal::is_done),
        ));
    }
    [first, rest]
}

fn version_checks(basis: Basis<'_>, cluster: &Object, proposals: &[Proposal<'_>]) -> Vec<Change> {
    let plane = proposals.iter().find(|proposal| proposal.role == Role::ControlPlane);
    let running = basis.state.control_plane.as_ref().and_then(|plane| plane.progress.version.as_deref());
    let upgrade = plane.filter(|plane| plane.group.is_some()).and_then(|plane| {
        let (to, skips_minors) = (plane.version_after(), plane.kind.version.skips_minors);
        let upgrade = Upgrade { object: plane.key(), from: running, to, skips_minors, takes_pools_along: false };
        versions::check_control_plane(basis, &upgrade)
    });
    let version = plane.map_or_else(|| Topology(cluster).version().or(running), Proposal::version_after);
    let pools = proposals.iter().filter(|proposal| proposal.role != Role::ControlPlane);
    upgrade.into_iter().chain(pools.filter_map(|pool| versions::check_pool(basis, pool, version))).collect()
}

/// The control plane, then the pools by `capx.dev/order` and name; and what happens to the control plane's bastion.
fn propose<'a>(basis: Basis<'a>, cluster: &Object) -> (Vec<Proposal<'a>>, BastionMove<'a>) {
    let version = cluster.annotation(keys::VERSION);
    let groups = basis.intent.objects().iter().filter_map(|object| Some((object, Role::of(object)?)));
    let groups = groups.filter(|(stated, _)| !basis.is_left_alone(stated));
    let mut proposals: Vec<Proposal<'a>> =
        groups.map(|(stated, role)| Proposal::new(basis, stated, role, version)).collect();
    proposals.sort_by_cached_key(|proposal| {
        let order: i64 = proposal.manifest.annotation(keys::ORDER).and_then(|it| it.trim().parse().ok()).unwrap_or(0);
        (proposal.role != Role::ControlPlane, order, proposal.manifest.name().to_owned())
    });

    let mut own_names = Vec::new();
    let mut all_names = DerivedNames::default();
    for proposal in proposals.iter_mut().rev() {
        let mut names = DerivedNames::default();
        proposal.choose(basis, INFRASTRUCTURE, &mut names);
        all_names.extend(&names);
        own_names.push(names);
    }
    let mut bastion = BastionMove::default();
    for (proposal, own) in proposals.iter_mut().zip(own_names.iter().rev()) {
        let mut names = all_names.clone();
        names.extend(own);
        proposal.choose(basis, BOOTSTRAP, &mut names);
        if proposal.role == Role::ControlPlane {
            bastion = BastionMove::shape(basis, &mut proposal.manifest);
        }
        proposal.assess(basis, &names);
    }
    (proposals, bastion)
}
