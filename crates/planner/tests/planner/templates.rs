//! Which edits replace machines, and which do not.

use capx_planner::capi;
use capx_planner::plan::{NoticeKind, State};
use serde_json::json;

use crate::fixture::*;

#[test]
fn an_edit_replaces_only_the_machines_that_it_changes() {
    let cases: [(Edit, &[&str]); 10] = [
        (|git| git.set("a-machine", IMAGE, "two"), &["a", "a"]),
        (|git| git.set("b-boot", COMMANDS, json!(["two"])), &["b", "b"]),
        (|git| git.set("plane-machine", IMAGE, "two"), &["plane", "plane", "plane"]),
        (|git| git.set("a-machine", "spec.template.spec.spotMarketOptions", json!({})), &["a", "a"]),
        (|git| git.set("a", REPLICAS, 3), &["a"]),
        (|git| git.set("a-machine", "spec.template.metadata.labels.team", "x"), &[]),
        (|git| git.replace("a-machine", "renamed").replace("plane-machine", "also-renamed"), &[]),
        (|git| git.set("a", POOL_MACHINE, "b-machine"), &[]),
        (|git| git.set("a-boot", "spec.template.spec.format", "cloud-config"), &[]),
        (|git| git.version("1.30.0"), &[]),
    ];
    let world = World::standard();
    for (index, (edit, built)) in cases.into_iter().enumerate() {
        assert_eq!(world.clone().commit(edit).converge(), built, "case {index}");
    }
}

#[test]
fn the_cause_names_the_field_in_git() {
    let plan = World::standard().commit(|git| git.set("a-machine", IMAGE, "two")).plan();
    assert_eq!(written(&plan), ["a-machine-20db598279", "a"]);
    let cause = plan.steps.last().unwrap().changes[0].to_string();
    assert_eq!(cause, "AWSMachineTemplate a-machine spec.template.spec.image: one → two");
}

#[test]
fn a_shared_template_has_one_copy_and_rolls_its_pools_in_turn() {
    let mut git = Git::cluster();
    git.set("b", POOL_MACHINE, "a-machine");
    let mut world = World::running(git);
    assert_eq!(world.commit(|git| git.set("a-machine", IMAGE, "two")).converge(), ["a", "a", "b", "b"]);
    assert_eq!(world.field("b", POOL_MACHINE), "a-machine-20db598279");
}

#[test]
fn a_deleted_template_comes_back_under_its_name() {
    let mut world = World::unmanaged(Git::cluster(), None);
    world.converge();
    assert_eq!(written(&world.delete("a-machine").sync()), ["a-machine"]);
    assert_eq!(world.converge(), NOTHING);
}

#[test]
fn templates_whose_name_carries_state_are_edited_in_place_with_a_notice() {
    let mut git = Git::cluster();
    let reboot = template(INFRA, "Metal3RemediationTemplate", "reboot", json!({"retries": 1}));
    let spec = json!({"clusterName": "prod", "remediation": {"templateRef": reference(&reboot)}});
    git.0.extend([object(CORE, "MachineHealthCheck", "check", spec), reboot]);
    git.0.push(object(INFRA, "Metal3DataTemplate", "data", json!({"size": 1})));
    git.replace("AWSMachineTemplate", "Metal3MachineTemplate");
    git.set("a-machine", "spec.template.spec.dataTemplate.name", "data");
    let mut world = World::running(git);
    for name in ["reboot", "data"] {
        let plan = world.commit(|git| git.set(name, "spec.size", 2)).sync();
        assert_eq!((written(&plan), notices(&plan)), (vec![name.to_owned()], vec![NoticeKind::NoEffect]));
    }
}

#[test]
fn drift_is_shown_and_set_back() {
    let mut world = World::standard();
    let plan = world.edit_by_hand("a", REPLICAS, 5).sync();
    assert_eq!(
        steps(&plan),
        [
            "revert drift of MachineDeployment a: starting",
            "wait for MachineDeployment a: its controller has not seen the latest change"
        ]
    );
    assert_eq!(notices(&plan), [NoticeKind::Drift]);
    assert_eq!(world.field("a", REPLICAS), 2);

    world.edit_by_hand("a-boot-e7e6a0e9d4", COMMANDS, json!(["by hand"]));
    assert_eq!(world.converge(), NOTHING);
    assert_eq!(world.field("a-boot-e7e6a0e9d4", COMMANDS), json!(["one"]));
}

#[test]
fn replicas_are_never_taken_from_an_autoscaler() {
    let mut git = Git::cluster();
    git.annotate("a", capi::AUTOSCALER_MIN, "1").annotate("a", capi::AUTOSCALER_MAX, "9");
    let mut world = World::running(git);
    assert_eq!(world.edit_by_hand("a", REPLICAS, 3).converge(), ["a"]);
    assert_eq!(world.commit(|git| git.set("a-machine", IMAGE, "two")).converge(), ["a", "a", "a"]);
    assert_eq!(world.field("a", REPLICAS), 3);
}

#[test]
fn replicas_that_leave_git_keep_their_value() {
    let mut world = World::standard();
    world.commit(|git| git.set("a", REPLICAS, json!(null))).converge();
    assert_eq!(world.field("a", REPLICAS), 2);
}

#[test]
fn the_order_of_arguments_means_nothing_even_on_a_revert() {
    fn arguments<'a>(git: &'a mut Git, names: &[&str]) -> &'a mut Git {
        let list: Vec<_> = names.iter().map(|name| json!({"name": name, "value": "1"})).collect();
        git.set("plane", "spec.kubeadmConfigSpec.clusterConfiguration.apiServer.extraArgs", list.clone());
        git.set("a-boot", "spec.template.spec.joinConfiguration.nodeRegistration.kubeletExtraArgs", list)
    }
    let mut world = World::running(arguments(&mut Git::cluster(), &["x", "y"]).clone());
    assert_eq!(world.commit(|git| arguments(git, &["y", "x"])).converge(), NOTHING);
    assert_eq!(world.commit(|git| arguments(git, &["y"])).sync().state, State::Progressing);
    assert_eq!(world.commit(|git| arguments(git, &["y", "x"])).converge(), NOTHING);
}
