//! For each rule that `verify` can judge: a plan that keeps it, and one change that breaks it.

use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::model::rollout::{RolloutSpec, Suspect};
use crate::model::value::diff::FieldChange;
use crate::model::wait::FleetWait;
use crate::observe::snapshot::Snapshot;

const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

fn object(group: &str, kind: &str, name: &str, spec: Value) -> Object {
    let metadata = json!({"name": name, "namespace": "fleet", "annotations": {keys::SOURCE: "git"}});
    Object(json!({"apiVersion": format!("{group}/v1beta2"), "kind": kind, "metadata": metadata, "spec": spec}))
}

fn pool(name: &str, template: &str) -> Object {
    let machine = json!({"version": "v1.33.0", "infrastructureRef": {"kind": "AWSMachineTemplate", "name": template}});
    object(CORE, "MachineDeployment", name, json!({"replicas": 2, "template": {"spec": machine}}))
}

fn template(name: &str, hash: &str) -> Object {
    let mut template = object(INFRASTRUCTURE, "AWSMachineTemplate", name, json!({}));
    template.set_annotation(keys::SPEC_HASH, hash.repeat(64));
    template
}

fn replacing(object: Key, status: StepStatus) -> Step {
    let cause = FieldChange::new("spec.template.spec.image", &"one".into(), &"two".into());
    Step::new(StepKind::ReplaceMachines, object, status).with_changes(vec![cause])
}

/// A sound plan: pool `kept` rolls to a new template, and pool `left` goes.
struct Case {
    rollout: Rollout,
    cluster: Object,
    copy: Object,
    live: Object,
    manifest: Object,
    deleted: Object,
    more: Vec<Action>,
    steps: Vec<Step>,
    is_refused: bool,
}

impl Case {
    fn sound() -> Self {
        let (cluster, live, deleted) =
            (object(CORE, "Cluster", "prod", json!({})), pool("kept", "old"), pool("left", "old"));
        let spec = RolloutSpec { objects: vec![cluster.clone(), pool("kept", "stated")], ..RolloutSpec::default() };
        Self {
            rollout: Rollout { namespace: "fleet".into(), name: "prod".into(), spec, ..Rollout::default() },
            steps: vec![
                replacing(live.key(), StepStatus::Ready),
                Step::new(StepKind::Delete, deleted.key(), StepStatus::Ready),
            ],
            copy: template("new", "2"),
            manifest: pool("kept", "new"),
            more: Vec::new(),
            is_refused: false,
            cluster,
            live,
            deleted,
        }
    }

    fn broken_rule(self) -> Option<Rule> {
        let mut observed = Snapshot::default();
        [self.cluster, template("old", "1")].into_iter().for_each(|live| observed.insert(live));
        let own = [
            Action::Apply { manifest: self.copy, live: None },
            Action::Apply { manifest: self.manifest, live: Some(Arc::new(self.live)) },
            Action::Delete { live: Arc::new(self.deleted) },
        ];
        let writes = &Vec::from_iter(own.iter().chain(&self.more));
        let (rollout, steps) = (&self.rollout, &self.steps);
        let claim =
            Claim { rollout, observed: &observed, writes, steps, is_refused: self.is_refused, is_resumed: false };
        verify(&claim).err().map(|objection| objection.rule)
    }
}

#[track_caller]
fn assert_breaks(rule: Rule, spoil: impl FnOnce(&mut Case)) {
    let mut case = Case::sound();
    spoil(&mut case);
    assert_eq!(case.broken_rule(), Some(rule));
}

#[test]
fn the_sound_plan_is_accepted() {
    assert_eq!(Case::sound().broken_rule(), None);
}

#[test]
fn a_move_to_an_equal_template_is_a_surprise_rollout() {
    assert_breaks(Rule::NoSurpriseRollouts, |it| it.copy = template("new", "1"));
}

#[test]
fn a_template_without_its_version_or_a_second_write_would_roll_twice() {
    assert_breaks(Rule::OneRollPerCommit, |it| it.rollout.spec.objects[1].set("spec.template.spec.version", "v1.34.0"));
    assert_breaks(Rule::OneRollPerCommit, |it| it.more.push(Action::Apply { manifest: it.copy.clone(), live: None }));
}

#[test]
fn a_pool_may_not_roll_beside_its_control_plane() {
    let plane = Key::new("controlplane.cluster.x-k8s.io", "KubeadmControlPlane", "fleet", "plane");
    assert_breaks(Rule::ControlPlaneFirst, |it| it.steps.push(replacing(plane, StepStatus::Ready)));
}

#[test]
fn a_refused_plan_may_not_write() {
    assert_breaks(Rule::RefuseWhole, |it| it.is_refused = true);
}

#[test]
fn only_a_managed_pool_that_has_surely_left_git_may_go() {
    assert_breaks(Rule::DeleteLittle, |it| it.rollout.spec.objects.push(pool("left", "stated")));
    assert_breaks(Rule::DeleteLittle, |it| it.rollout.suspects.push(Suspect::overwritten("pools.yaml")));
    assert_breaks(Rule::DeleteLittle, |it| drop(it.deleted.remove_annotation(keys::SOURCE)));
    assert_breaks(Rule::DeleteLittle, |it| it.deleted.set("kind", "Machine"));
}

#[test]
fn a_paused_suspended_or_vanished_cluster_gets_no_write() {
    assert_breaks(Rule::NeverResurrect, |it| it.cluster.set("spec.paused", true));
    assert_breaks(Rule::NeverResurrect, |it| it.cluster.set_annotation(keys::SUSPENDED, "true"));
    assert_breaks(Rule::NeverResurrect, |it| {
        it.cluster.set("metadata.name", "another");
        it.rollout.cluster_uid = Some("gone".into());
    });
}

#[test]
fn an_autoscalers_size_and_other_namespaces_are_not_capxs() {
    assert_breaks(Rule::OwnOnlyWhatGitStates, |it| {
        ["min", "max"].iter().for_each(|end| {
            it.live.set_annotation(&format!("{CORE}/cluster-api-autoscaler-node-group-{end}-size"), "2");
        });
        it.manifest.set("spec.replicas", 5);
    });
    assert_breaks(Rule::OwnOnlyWhatGitStates, |it| it.copy.set("metadata.namespace", "other"));
}

#[test]
fn a_patch_that_changes_nothing_is_noise() {
    let patch = json!({"metadata": {"annotations": {keys::SOURCE: "git"}}});
    assert_breaks(Rule::SilentAtRest, |it| it.more.push(Action::Patch { live: Arc::new(it.cluster.clone()), patch }));
}

#[test]
fn a_replacement_or_deletion_needs_a_step_that_goes_ahead() {
    assert_breaks(Rule::OneGate, |it| drop(it.steps.remove(0)));
    assert_breaks(Rule::OneGate, |it| it.steps[1].status = StepStatus::Waiting { wait: Wait::RestOfRollout });
}

#[test]
fn a_pool_that_capx_has_never_managed_rolls_only_on_resume() {
    assert_breaks(Rule::Consent, |it| drop(it.live.remove_annotation(keys::SOURCE)));
}

#[test]
fn a_write_may_not_carry_what_waits_for_another_cluster() {
    let given_up = Wait::GivenUp { cluster: "fleet/canary".into(), field: "image".into() };
    for wait in [given_up, Wait::Fleet { fleet: FleetWait::WaveNotArrived { wave: 0 } }] {
        assert_breaks(Rule::WaveVouches, |it| it.steps.push(replacing(it.live.key(), StepStatus::Waiting { wait })));
    }
}
