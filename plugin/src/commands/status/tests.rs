//! How reports read, and what a report says where a ClusterRollout and the machines disagree.

use capx_controller::rollout_status::Recent;
use capx_controller::source_record::SourceRecord;
use capx_manifest::{Key, Object};
use capx_planner::gate::fleet::ALONE;
use capx_planner::model::capi;
use capx_planner::model::count::Count;
use capx_planner::model::machine_group::Role;
use capx_planner::model::notice::{Notice, NoticeKind, Refusal, RefusalKind};
use capx_planner::model::placement::Spread;
use capx_planner::model::settings::Settings;
use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepKind, StepStatus};
use capx_planner::model::value::diff::{FieldChange, within};
use capx_planner::model::wait::Wait;
use capx_planner::observe::bastion::{Bastion, Phase};
use capx_planner::observe::progress::{Machine, Progress};
use capx_planner::observe::snapshot::Snapshot;
use capx_planner::output::GroupStatus;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::assess::{Assessor, concerns};
use super::report::{Entry, ManagedBy, Report, Source, Standing};
use super::{table, tree};
use crate::live::text::Text;

const COMMIT: &str = "4f2a9c1d0b7e6a5f4e3d2c1b0a9f8e7d6c5b4a39";
const GIT: &str = "https://git.example/fleet";
const OLD: &str = "v1.33.4";
const NEW: &str = "v1.34.1";

fn plain(lines: Vec<Text>) -> String {
    lines.iter().map(Text::to_string).collect::<Vec<_>>().join("\n")
}

fn key(kind: &str, name: &str) -> Key {
    Key::new(capi::CORE, kind, "fleet", name)
}

fn idle(role: Role, name: &str, replicas: u32) -> GroupStatus {
    let machine = |index| Machine {
        name: format!("{name}-{index}"),
        version: Some(OLD.into()),
        failure_domain: None,
        created: None,
        up_to_date: true,
        joined: true,
        ready: true,
        deleting: false,
        marked: false,
        message: None,
    };
    let progress = Progress {
        object: key(if role == Role::ControlPlane { "KubeadmControlPlane" } else { capi::DEPLOYMENT }, name),
        role,
        version: Some(OLD.into()),
        replicas: Some(replicas),
        autoscaled: false,
        machines: (0..replicas).map(machine).collect(),
        pending: None,
        rolling: false,
        last_progress: None,
    };
    GroupStatus { progress, causes: Vec::new(), stalled: false }
}

fn ready(name: &str) -> Entry {
    Entry {
        message: "what runs matches Git".into(),
        managed_by: ManagedBy::Rollout,
        source: Some(GIT.into()),
        revision: Some(COMMIT.into()),
        control_plane: Some(idle(Role::ControlPlane, "control-plane", 3)),
        pools: vec![idle(Role::Deployment, "workers", 2)],
        ..Entry::new("fleet", name)
    }
}

fn upgrading() -> Entry {
    let mut plane = idle(Role::ControlPlane, "control-plane", 4);
    let pending = "Machine control-plane-3 has no Node yet";
    let progress = &mut plane.progress;
    (progress.version, progress.replicas) = (Some(NEW.into()), Some(3));
    (progress.rolling, progress.pending) = (true, Some(pending.into()));
    progress.machines[..2].iter_mut().for_each(|machine| machine.up_to_date = false);
    progress.machines[2..].iter_mut().for_each(|machine| machine.version = Some(NEW.into()));
    (progress.machines[3].joined, progress.machines[3].ready) = (false, false);
    plane.causes = vec![FieldChange::new("spec.version", &OLD.into(), &NEW.into())];

    let running = |message: &str| StepStatus::Running { message: message.into() };
    let image = FieldChange::new("spec.template.spec.ami.id", &"ami-1".into(), &"ami-2".into());
    let pool = Step::new(
        StepKind::ReplaceMachines,
        key(capi::DEPLOYMENT, "workers"),
        StepStatus::held_by(Some(Wait::ControlPlane)),
    );
    let steps = vec![
        Step::new(StepKind::ReplaceMachines, plane.progress.object.clone(), running(pending)),
        pool.with_machines(Count::exact(2)).with_changes(within("AWSMachineTemplate", "workers", vec![image])),
        Step::new(StepKind::RecreateBastion, key("AWSCluster", "prod"), running("waiting for i-0abc to go")),
        Step::new(StepKind::Delete, key(capi::HEALTH_CHECK, "old"), StepStatus::held_by(Some(Wait::RestOfRollout))),
    ];
    let bastion = Bastion {
        holder: key("AWSCluster", "prod"),
        phase: Phase::Stopping,
        instance: Some("i-0abc".into()),
        address: Some("192.0.2.7".into()),
        recreating: true,
        differs: Vec::new(),
        message: None,
    };
    Entry {
        state: Standing::Is(State::Progressing),
        message: format!("replace 2 machines of KubeadmControlPlane control-plane: {pending}"),
        control_plane: Some(plane),
        spread: Some(Spread::of(&["a", "b", "c"].map(String::from), ["a", "b", "c", "a"].map(Some))),
        bastion: Some(bastion),
        steps,
        ..ready("prod")
    }
}

fn refused() -> Entry {
    let (message, fix) = ("1.35 skips a minor: machines still run 1.33", "Upgrade to 1.34 first.");
    let plane = key("KubeadmControlPlane", "control-plane");
    let refusal = Refusal::new(RefusalKind::SkippedMinor, plane, message.into(), fix.into());
    let (message, fix) = ("changed outside Git, and set back (spec.replicas: 5 → 2)", "Commit the change to keep it.");
    let notice = Notice::new(NoticeKind::Drift, key(capi::DEPLOYMENT, "workers"), message.into(), fix.into());
    Entry {
        state: Standing::Is(State::Refused),
        message: refusal.to_string(),
        refusals: vec![refusal],
        recent: vec![Recent::new(Timestamp::UNIX_EPOCH, notice)],
        ..ready("staging")
    }
}

fn source(error: Option<&str>) -> Source {
    let record = SourceRecord {
        source: GIT.into(),
        revision: Some(COMMIT.into()),
        summary: Some("Upgrade".into()),
        attempted_revision: error.map(|_| format!("main@sha1:{}", "7".repeat(40))),
        error: error.map(str::to_owned),
        rollouts: vec!["fleet/prod".into()],
        ..SourceRecord::default()
    };
    Source { namespace: "capx-system".into(), name: "git".into(), record }
}

#[test]
fn the_fleet() {
    let unmanaged = Entry { managed_by: ManagedBy::None, source: None, revision: None, ..ready("legacy") };
    let orphan =
        Entry { state: Standing::Orphaned, message: "orphaned".into(), source: Some(GIT.into()), ..unmanaged.clone() };
    let new = Entry {
        predicted: true,
        state: Standing::Is(State::Progressing),
        message: "create Cluster new: starting".into(),
        ..Entry::new("fleet", "new")
    };
    let report = Report {
        clusters: vec![
            ready("dev"),
            unmanaged,
            Entry { name: "left".into(), ..orphan },
            Entry { managed_by: ManagedBy::Rollout, ..new },
            upgrading(),
            refused(),
        ],
        classes: vec![Entry { control_plane: None, pools: Vec::new(), ..ready("standard") }],
        sources: vec![source(Some("prod/workers.yaml:12: a key is repeated"))],
        warnings: Vec::new(),
    };
    insta::assert_snapshot!(plain(table::render(&report, true)));
}

#[test]
fn a_cluster_in_mid_upgrade() {
    let report = Report { clusters: vec![upgrading()], sources: vec![source(None)], ..Report::default() };
    insta::assert_snapshot!(plain(tree::render(&report)));
}

#[test]
fn the_step_that_keeps_a_finished_cluster_from_ready_is_shown() {
    let lagging = Entry { control_plane: Some(idle(Role::ControlPlane, "control-plane", 3)), ..upgrading() };
    let shown = plain(tree::render(&Report { clusters: vec![lagging], ..Report::default() }));
    assert!(shown.contains("has no Node yet"), "{shown}");
}

#[test]
fn a_refused_cluster_that_drifted() {
    insta::assert_snapshot!(plain(tree::render(&Report { clusters: vec![refused()], ..Report::default() })));
}

#[test]
fn a_source_is_shown_where_it_has_clusters_or_may_be_why_there_are_none() {
    let synced = source(Some("broken"));
    assert!(concerns(&synced, &[], Some("fleet")) && concerns(&synced, &[&ready("prod")], None));
    assert!(!concerns(&synced, &[], Some("other")));

    let never_synced = Source { record: SourceRecord { rollouts: Vec::new(), ..synced.record.clone() }, ..synced };
    assert!(concerns(&never_synced, &[], Some("other")));
    assert!(!concerns(&never_synced, &[&Entry::new("other", "legacy")], Some("other")));
}

/// The entry of a ClusterRollout that says Ready, given the spec of its live Cluster.
fn assess_ready_rollout(cluster: Option<Value>) -> Entry {
    let object = |api_version: &str, kind: &str, spec: &Value| {
        Object(
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "fleet", "name": "prod"}, "spec": spec}),
        )
    };
    let live = |spec: &Value| object("cluster.x-k8s.io/v1beta2", capi::CLUSTER, spec);
    let mut rollout =
        object("capx.dev/v1alpha1", "ClusterRollout", &json!({"source": GIT, "objects": [live(&json!({}))]}));
    rollout.set("status", json!({"observedGeneration": 1, "state": "Ready", "message": "", "clusterUID": "1"}));
    let mut snapshot = Snapshot::default();
    cluster.iter().map(live).chain([rollout]).for_each(|object| snapshot.insert(object));
    let assessor =
        Assessor { settings: &Settings::default(), now: Timestamp::UNIX_EPOCH, fleet: ALONE, sees_rollouts: true };
    assessor.assess(&key(capi::CLUSTER, "prod"), &snapshot)
}

#[test]
fn a_stale_ready_is_not_believed() {
    let plane =
        json!({"controlPlaneRef": {"apiGroup": capi::CONTROL_PLANE, "kind": "KubeadmControlPlane", "name": "gone"}});
    let cases = [
        (Some(json!({})), "Ready"),
        (Some(plane), "Progressing"),
        (Some(json!({"paused": true})), "Paused"),
        (None, "Vanished"),
    ];
    for (cluster, state) in cases {
        assert_eq!(json!(assess_ready_rollout(cluster))["state"], state);
    }
}
