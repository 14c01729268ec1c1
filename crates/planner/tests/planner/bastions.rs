//! One recreation for an edit, in the way that each provider needs.

use std::path::Path;

use capx_planner::bastion::{Manual, Table, find, next_manual_step, request_recreation};
use capx_planner::bundle::{BundleOptions, bundle};
use capx_planner::forecast::{forecast, settle};
use capx_planner::plan::{NoticeKind, RefusalKind, Settings, State};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::fixture::*;

const ENABLED: &str = "spec.bastion.enabled";
const FLAVOR: &str = "spec.bastion.spec.flavor";

/// A cluster of one object, whose provider the test plays.
fn alone(api_version: &str, kind: &str, spec: Value, status: Value) -> World {
    let holder = object(api_version, kind, "infra", spec);
    let slot = if api_version == PLANE { "controlPlaneRef" } else { "infrastructureRef" };
    let mut world = World::empty(Git(vec![object(CORE, "Cluster", "prod", json!({slot: reference(&holder)})), holder]));
    world.sync();
    world.edit_by_hand("infra", "status", status).converge();
    world
}

fn active(id: &str) -> Value {
    json!({"bastion": {"id": id, "state": "ACTIVE", "floatingIP": "192.0.2.1"}})
}

fn openstack(version: &str, has_servers: bool) -> World {
    let spec = json!({"bastion": {"enabled": true, "spec": {"flavor": "small"}}});
    let mut world = alone(&INFRA.replace("v1beta2", version), "OpenStackCluster", spec, active("old"));
    let served =
        world.git.0.iter().map(|it| {
            ((it.group().into(), it.kind().into()), vec![it.api_version().rsplit('/').next().unwrap().into()])
        });
    let server = (("infrastructure.cluster.x-k8s.io".into(), "OpenStackServer".into()), vec!["v1alpha1".into()]);
    world.api.served = Some(served.chain(has_servers.then_some(server)).collect());
    world.commit(|git| git.set("infra", FLAVOR, "large"));
    world
}

#[test]
fn aws_recreates_for_what_needs_a_new_machine() {
    let cases: [(Edit, &[&str]); 4] = [
        (|git| git.set("infra", AMI, "ami-2"), &["bastion"]),
        (|git| git.set("infra", "spec.sshKeyName", "ops"), &["bastion"]),
        (|git| git.set("infra", "spec.bastion.instanceType", "large"), &["bastion"]),
        (|git| git.set("infra", "spec.bastion.allowedCIDRBlocks", json!(["10.1.0.0/16"])), &[]),
    ];
    for (edit, built) in cases {
        assert_eq!(World::standard().commit(edit).converge(), built);
    }
}

#[test]
fn the_old_spec_is_switched_off_and_a_newer_commit_wins() {
    let mut world = World::standard();
    let plan = world.commit(|git| git.set("infra", AMI, "ami-2")).sync();
    assert_eq!(notices(&plan), [NoticeKind::AddressChanges]);
    let off = json!({"enabled": false, "ami": "ami-1", "allowedCIDRBlocks": ["10.0.0.0/8"]});
    assert_eq!(world.field("infra", "spec.bastion"), off);
    assert_eq!(world.commit(|git| git.set("infra", AMI, "ami-3")).converge(), ["bastion"]);
    assert_eq!(world.field("infra", "status.bastion.imageId"), "ami-3");
}

#[test]
fn aws_is_switched_off_only_once_its_status_has_the_present_allow_list() {
    const RULES: &str = "status.networkStatus.securityGroups.bastion.ingressRule";
    let commit: Edit =
        |git| git.set("infra", AMI, "ami-2").set("infra", "spec.bastion.allowedCIDRBlocks", json!(["10.1.0.0/16"]));
    for catches_up in [true, false] {
        let mut world = World::standard();
        world.edit_by_hand("infra", RULES, json!([{"cidrBlocks": ["10.0.0.0/8"]}])).commit(commit).sync();
        let on = json!({"enabled": true, "ami": "ami-1", "allowedCIDRBlocks": ["10.1.0.0/16"]});
        assert_eq!((world.field("infra", "spec.bastion"), world.plan().actions), (on.clone(), vec![]));
        world.now = world.plan().recheck_at.unwrap();
        assert_eq!((written(&world.sync()), world.field("infra", "spec.bastion")), (vec!["infra".to_owned()], on));
        match catches_up {
            true => world.edit_by_hand("infra", RULES, json!([{"cidrBlocks": ["10.1.0.0/16"]}])),
            false => world.wait(2),
        }
        .sync();
        assert_eq!(world.field("infra", ENABLED), false);
        assert_eq!(world.converge(), ["bastion"]);
    }
}

#[test]
fn a_stale_status_cannot_hang_the_cycle() {
    let mut world = World::standard();
    world.commit(|git| git.set("infra", AMI, "ami-2")).sync();
    let plan = world.plan();
    assert_eq!(plan.actions, []);
    world.now = plan.recheck_at.unwrap();
    world.sync();
    assert_eq!(world.field("infra", ENABLED), true);
    assert_eq!(world.plan().state, State::Progressing);
}

#[test]
fn an_image_that_never_boots_stalls_without_blocking_machines_and_a_revert_restores() {
    let mut world = World::standard();
    world.commit(|git| git.set("infra", AMI, "bad").set("a-machine", IMAGE, "two")).run(8);
    let plan = world.wait(3).plan();
    assert!(plan.state == State::Stalled && plan.message.contains("no such image"), "{}", plan.message);
    assert_eq!(world.commit(|git| git.set("infra", AMI, "ami-1")).converge(), ["a", "a", "bastion"]);
}

#[test]
fn a_block_that_leaves_git_is_switched_off_before_it_is_removed() {
    let mut world = World::standard();
    world.commit(|git| git.set("infra", "spec", json!({"region": "x"}))).sync();
    assert_eq!(world.field("infra", "spec.bastion.allowedCIDRBlocks"), json!(["10.0.0.0/8"]));
    assert_eq!(world.field("infra", ENABLED), false);
    assert_eq!(world.converge(), NOTHING);
    assert_eq!(world.field("infra", "spec"), json!({"region": "x"}));
}

#[test]
fn eks_cycles_on_its_control_plane() {
    let status = json!({"ready": true, "bastion": {"id": "i-1", "instanceState": "running"}});
    let mut world =
        alone(PLANE, "AWSManagedControlPlane", json!({"bastion": {"enabled": true, "ami": "ami-1"}}), status);
    let plan = world.commit(|git| git.set("infra", AMI, "ami-2")).sync();
    assert_eq!(disruptions(&plan), ["recreate the bastion of AWSManagedControlPlane infra: starting"]);
    assert_eq!(world.field("infra", "spec.bastion"), json!({"enabled": false, "ami": "ami-1"}));
}

#[test]
fn the_openstack_release_is_told_from_its_crds() {
    for (version, has_servers, is_on, flavor) in [
        ("v1beta1", true, true, "large"),
        ("v1beta1", false, false, "small"),
        ("v1alpha6", false, true, "large"),
        ("v1alpha5", false, false, "small"),
        ("v1alpha4", false, true, "small"),
    ] {
        let mut world = openstack(version, has_servers);
        world.sync();
        assert_eq!(
            world.field("infra", "spec.bastion"),
            json!({"enabled": is_on, "spec": {"flavor": flavor}}),
            "{version}"
        );
        assert_eq!(world.sync().state == State::Stalled, version == "v1alpha4");
    }
}

#[test]
fn a_provider_that_recreates_by_itself_is_followed_to_the_end() {
    let mut world = openstack("v1beta1", true);
    world.sync();
    for status in [active("old"), json!({})] {
        let plan = world.edit_by_hand("infra", "status", status).sync();
        assert_eq!((plan.state, plan.actions.len()), (State::Progressing, 0));
    }
    assert_eq!(world.edit_by_hand("infra", "status", active("new")).run(1).state, State::Ready);
}

#[test]
fn azure_refuses_every_change_to_a_bastion() {
    let block = "spec.bastionSpec.azureBastion";
    let world = alone(INFRA, "AzureCluster", json!({"bastionSpec": {"azureBastion": {"sku": "Basic"}}}), json!({}));
    for edited in [json!({"sku": "Standard"}), json!(null)] {
        let plan = world.clone().commit(|git| git.set("infra", block, edited)).plan();
        assert_eq!(refusals(&plan), [RefusalKind::ImmutableBastion]);
    }
}

#[test]
fn a_config_file_names_a_release_or_adds_a_provider() {
    let mut world = openstack("v1alpha4", false);
    world.settings.bastions = Table::with_config(&json!({"use": ["openstack-0.6"]})).unwrap();
    world.sync();
    assert_eq!(world.field("infra", ENABLED), false);

    let row = json!({
        "name": "rack", "group": "metal.example.com", "kind": "Rack", "strategy": "cycle",
        "block": "spec.jump", "switch": "spec.jump.on", "fields": ["spec.jump.image"],
        "status": {"id": "status.id", "state": "status.state", "running": "up"},
    });
    let spec = json!({"jump": {"on": true, "image": "one"}});
    let mut world = alone("metal.example.com/v1", "Rack", spec, json!({"id": "1", "state": "up"}));
    world.settings.bastions = Table::with_config(&json!({"bastions": [row]})).unwrap();
    world.commit(|git| git.set("infra", "spec.jump.image", "two")).sync();
    assert_eq!(world.field("infra", "spec.jump"), json!({"on": false, "image": "one"}));

    let incomplete = json!({"name": "x", "group": "x", "kind": "X", "strategy": "cycle", "block": "spec.x"});
    for config in [json!({"use": ["none"]}), json!({"bastion": []}), json!({"bastions": [incomplete]})] {
        assert!(Table::with_config(&config).is_err(), "{config}");
    }
}

#[test]
fn a_bastion_that_differs_at_adoption_is_reported_and_replaced_on_request() {
    let mut world = World::unmanaged(Git::cluster(), None);
    world.edit_by_hand("infra", "status.bastion.imageId", "ami-0");
    let mut unmanaged = world.clone();
    let plan = world.run(3);
    assert_eq!((plan.state, notices(&plan)), (State::Outdated, vec![NoticeKind::OutdatedBastion]));

    let table = Table::default();
    let site = |world: &World| find(&world.live("prod"), world, &table).unwrap();
    for world in [&mut world, &mut unmanaged] {
        world.api.perform(&request_recreation(&site(world)).unwrap()).unwrap();
    }
    assert_eq!(world.converge(), ["bastion"]);
    for _ in 0..6 {
        if let Manual::Write(action) = next_manual_step(&site(&unmanaged), unmanaged.now, SignedDuration::from_mins(30))
        {
            unmanaged.api.perform(&action).unwrap();
        }
        unmanaged.tick();
    }
    assert_eq!(unmanaged.built, ["bastion"]);
    assert_eq!(unmanaged.field("infra", "status.bastion.imageId"), "ami-1");
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn a_real_bastion_commit_gives_one_recreation_and_no_rollout() {
    let history = Path::new(&std::env::var("CAPX_UPSTREAM").unwrap()).join("history/metal3-prow");
    let [base, edited] = ["09-62ac7ac", "10-a7818fc"].map(|revision| {
        let files = history.join(revision).read_dir().unwrap().map(|entry| entry.unwrap().path());
        let manifests = files.filter(|path| !path.ends_with("kustomization.yaml"));
        let read = |path| capx_manifest::read(revision, &std::fs::read(path).unwrap()).unwrap();
        let options = BundleOptions { source: "git", namespace: Some(NAMESPACE), ..Default::default() };
        bundle(&manifests.flat_map(read).collect::<Vec<_>>(), &options).rollouts
    });
    let (settings, now) = (Settings::default(), Timestamp::UNIX_EPOCH);
    let plans = forecast(&edited, &settle(&base, &settings, now), &settings, now);
    assert_eq!(disruptions(&plans[0]), ["recreate the bastion of OpenStackCluster prow: starting"]);
}
