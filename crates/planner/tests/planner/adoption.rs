//! Taking over a running cluster.

use capx_manifest::Object;
use capx_planner::keys;
use capx_planner::plan::{NoticeKind, State};
use capx_planner::value::takeover::sole_ownership;
use serde_json::json;

use crate::fixture::*;
use crate::references::azure;

/// Azure's webhook: a default, and a key that differs for every object.
fn azure_defaults(object: &mut Object) -> Result<(), String> {
    if object.kind() == "AzureMachineTemplate" {
        let key = format!("ssh-rsa {}", object.name());
        for (path, value) in [("spec.template.spec.sshPublicKey", &*key), ("spec.template.spec.identity", "None")] {
            if object.get(path).is_none() {
                object.set(path, value);
            }
        }
    }
    Ok(())
}

#[test]
fn defaults_and_random_keys_replace_nothing() {
    let mut world = World::unmanaged(azure(), Some(azure_defaults));
    assert_eq!(disruptions(&world.plan()), NOTHING);
    assert_eq!(world.converge(), NOTHING);
    assert_eq!(world.field("a", POOL_MACHINE), "a-machine");
    assert_eq!(world.field("a-machine", "spec.template.spec.sshPublicKey"), "ssh-rsa a-machine");
    assert_eq!(world.commit(|git| git.set("a-machine", "spec.template.spec.identity", "None")).converge(), NOTHING);
    assert_eq!(world.commit(|git| git.set("a-machine", "spec.template.spec.identity", "VM")).converge(), ["a", "a"]);
}

#[test]
fn a_reverted_bad_edit_leaves_the_original_machines() {
    let mut world = World::unmanaged(azure(), Some(azure_defaults));
    world.converge();
    let original = world.all("Machine").iter().map(|it| it.key()).collect::<Vec<_>>();
    for template in ["a-machine", "plane-machine"] {
        world.commit(|git| git.set(template, IMAGE, "bad")).run(4);
        world.commit(|git| git.set(template, IMAGE, "one")).converge();
        assert_eq!(world.all("Machine").iter().map(|it| it.key()).collect::<Vec<_>>(), original);
    }
}

#[test]
fn at_first_sight_a_loss_of_machines_waits_for_resume() {
    let cases: [(Edit, &[&str]); 3] = [
        (|git| git.set("a-machine", IMAGE, "two"), &["a", "a"]),
        (|git| git.set("a", REPLICAS, 1), &[]),
        (|git| git.set("infra", AMI, "ami-2"), &["bastion"]),
    ];
    for (edit, built) in cases {
        let mut world = World::unmanaged(Git::cluster(), None);
        let plan = world.commit(edit).sync();
        assert_eq!((plan.state, plan.actions.len()), (State::NeedsResume, 0));
        world.rollout.resumed = plan.resume_token;
        assert_eq!(world.converge(), built);
    }
}

#[test]
fn a_resume_does_not_agree_to_a_later_commit() {
    let mut world = World::unmanaged(Git::cluster(), None);
    let token = world.commit(|git| git.set("a-machine", IMAGE, "two")).plan().resume_token;
    world.commit(|git| git.set("b-machine", IMAGE, "two")).rollout.resumed = token;
    assert_eq!(world.plan().state, State::NeedsResume);
}

#[test]
fn machines_built_before_an_in_place_edit_are_reported_and_kept() {
    let mut world = World::unmanaged(Git::cluster(), None);
    world.edit_by_hand("a-boot", COMMANDS, json!(["two"]));
    let plan = world.commit(|git| git.set("a-boot", COMMANDS, json!(["two"]))).run(3);
    assert_eq!((plan.state, notices(&plan)), (State::Outdated, vec![NoticeKind::OutdatedMachines]));
    assert!(plan.message.contains("2 machines were built before an in-place edit"), "{}", plan.message);
    assert_eq!(world.built, NOTHING);
}

#[test]
fn only_the_fields_that_git_states_are_taken_from_an_earlier_applier() {
    let entry = |manager: &str, spec| json!({"manager": manager, "operation": "Apply", "apiVersion": CORE, "fieldsV1": {"f:spec": spec}});
    let next = object(CORE, "MachineDeployment", "a", json!({"clusterName": "prod"}));
    let (mut live, ours) = (next.clone(), entry(keys::MANAGER, json!({"f:clusterName": {}})));
    let theirs = entry("kubectl", json!({"f:clusterName": {}, "f:replicas": {}}));
    live.set("metadata.managedFields", json!([theirs, ours]));
    let taken = sole_ownership(&live, &next).unwrap();
    assert_eq!(taken, json!([entry("kubectl", json!({"f:replicas": {}})), ours]));
    live.set("metadata.managedFields", taken);
    assert_eq!(sole_ownership(&live, &next), None);
}

#[test]
fn what_an_engine_would_prune_is_protected_before_anything_else() {
    let mut world = World::unmanaged(Git::cluster(), None);
    for name in ["a", "prod"] {
        world.update(name, |it| it.set_label("kustomize.toolkit.fluxcd.io/name", "fleet"));
    }
    world.commit(|git| git.annotate("a", "argocd.argoproj.io/sync-options", "Validate=false"));
    assert_eq!(written(&world.sync()), ["prod", "a"]);
    assert_eq!(world.converge(), NOTHING);
    let options = "Validate=false,Prune=false,Delete=false";
    assert_eq!(world.live("a").annotation("argocd.argoproj.io/sync-options"), Some(options));
}
