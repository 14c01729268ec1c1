//! How reports read, and what a report says where a ClusterRollout and the machines disagree.

use capx_controller::history::{Attribution, Commit};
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
use capx_planner::model::wait::{FleetWait, Wait};
use capx_planner::observe::bastion::{Bastion, Phase};
use capx_planner::observe::progress::{Machine, Progress};
use capx_planner::observe::snapshot::Snapshot;
use capx_planner::output::GroupStatus;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::assess::{Assessor, concerns};
use super::cells::View;
use super::report::{Change, Entry, ManagedBy, Report, Source, Standing};
use super::{table, tree};
use crate::live::text::Text;

const COMMIT: &str = "4f2a9c1d0b7e6a5f4e3d2c1b0a9f8e7d6c5b4a39";
const GIT: &str = "https://git.example/fleet";
const OLD: &str = "v1.33.4";
const NEW: &str = "v1.34.1";

fn plain(lines: Vec<Text>) -> String {
    lines.iter().map(Text::to_string).collect::<Vec<_>>().join("\n")
}

fn ago(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 - seconds).unwrap()
}

fn view(width: usize) -> View {
    View { now: ago(0), width: Some(width), is_wide: false }
}

/// Also checks that all but a command to copy fits.
fn shown(entry: Entry, view: View) -> String {
    let lines = tree::render(&Report { clusters: vec![entry], ..Report::default() }, view);
    assert!(lines.iter().all(|it| Some(it.width()) <= view.width || it.to_string().starts_with("  kubectl")));
    plain(lines)
}

fn change(subject: &str, rolling_since: Option<Timestamp>) -> Change {
    let attribution = Attribution::new(vec![Commit::new(COMMIT, subject, "Operator", false)], COMMIT);
    Change { attribution, is_revertible: true, rolling_since, is_over: false, is_first: false }
}

fn key(kind: &str, name: &str) -> Key {
    Key::new(capi::CORE, kind, "fleet", name)
}

fn idle(role: Role, name: &str, replicas: u32) -> GroupStatus {
    let machine = |index| Machine {
        name: format!("{name}-{index}"),
        version: Some(OLD.into()),
        failure_domain: None,
        created: Some(ago(260_000)),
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
        change: change("Upgrade", None),
        since: Some(ago(260_000)),
        wave: Some(1),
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
    (progress.machines[2].created, progress.machines[3].created) = (Some(ago(250)), Some(ago(50)));
    (progress.machines[3].message, progress.last_progress) = (Some("Waiting for a Node".into()), Some(ago(65)));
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
        change: change("Upgrade", Some(ago(252))),
        since: Some(ago(252)),
        ..ready("prod")
    }
}

/// A pool's first new machine never joins, and a harmless commit has followed.
fn stalled() -> Entry {
    let mut pool = idle(Role::Deployment, "workers", 3);
    let pending = "Machine workers-2 has no Node yet; Cluster API says: Waiting for a Node";
    let progress = &mut pool.progress;
    (progress.replicas, progress.rolling, progress.last_progress) = (Some(2), true, Some(ago(2700)));
    progress.pending = Some(pending.into());
    progress.machines[..2].iter_mut().for_each(|machine| machine.up_to_date = false);
    let new = &mut progress.machines[2];
    (new.joined, new.ready, new.created, new.message) =
        (false, false, Some(ago(2690)), Some("Waiting for a Node".into()));
    let image = FieldChange::new("spec.template.spec.ami.id", &"ami-1".into(), &"ami-2".into());
    pool.causes = within("AWSMachineTemplate", "workers", vec![image]);
    let status = StepStatus::Stalled { message: format!("no progress since {}: {pending}", ago(2700)) };
    let step =
        Step::new(StepKind::ReplaceMachines, pool.progress.object.clone(), status).with_machines(Count::exact(2));
    Entry {
        state: Standing::Is(State::Stalled),
        message: format!("{step}: {}", step.status),
        steps: vec![step],
        pools: vec![pool],
        change: change("Change the image", Some(ago(2700))),
        later_commits: vec![Commit::new(&"9".repeat(40), "Add a label", "Operator", false)],
        since: Some(ago(2700)),
        wave: Some(0),
        ..ready("canary")
    }
}

fn waiting(name: &str, wait: Wait) -> Entry {
    let step = Step::new(StepKind::ReplaceMachines, key(capi::DEPLOYMENT, "workers"), StepStatus::held_by(Some(wait)));
    let step = step.with_machines(Count::exact(2));
    let message = format!("{step}: {}", step.status);
    Entry { state: Standing::Is(State::Waiting), message, steps: vec![step], since: Some(ago(2700)), ..ready(name) }
}

fn in_state(state: State) -> Entry {
    let halted = |message: &str| Entry { state: Standing::Is(state), message: message.into(), ..ready("prod") };
    let asking = |message: &str| Entry { steps: waiting("prod", Wait::Resume).steps, ..halted(message) };
    match state {
        State::Ready => ready("prod"),
        State::Progressing => upgrading(),
        State::Waiting => waiting("prod", Wait::Approval { machines: Count::exact(2), above: 1 }),
        State::Outdated => {
            let (message, fix) =
                ("the running bastion differs from its spec", "Run `kubectl capx recreate bastion prod`.");
            let notice =
                Notice::new(NoticeKind::OutdatedBastion, key("AWSCluster", "prod"), message.into(), fix.into());
            Entry { notices: vec![notice.clone()], ..halted(&notice.to_string()) }
        }
        State::Suspended => asking("suspended by admin (incident 7)"),
        State::Paused => Entry {
            paused: true,
            change: Change { is_over: true, ..change("Upgrade", None) },
            ..halted("the Cluster is paused")
        },
        State::Deleting => halted("the Cluster is being deleted"),
        State::NeedsResume => asking("at first sight, Git would replace machines"),
        State::Vanished => {
            Entry { control_plane: None, pools: Vec::new(), ..halted("the Cluster was deleted or moved") }
        }
        State::Refused => refused(),
        State::Stalled => stalled(),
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
    let Entry { control_plane, pools, .. } = ready("legacy");
    let unmanaged = Entry { control_plane, pools, ..Entry::new("fleet", "legacy") };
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
            Entry { managed_by: ManagedBy::Rollout, wave: Some(2), ..new },
            waiting(
                "later",
                Wait::Fleet { fleet: FleetWait::EarlierWave { wave: 0, clusters: vec!["fleet/canary".into()] } },
            ),
            stalled(),
            upgrading(),
            refused(),
        ],
        classes: vec![Entry { control_plane: None, pools: Vec::new(), ..ready("standard") }],
        sources: vec![source(Some("prod/workers.yaml:12: a key is repeated"))],
        ..Report::default()
    };
    for width in [180, 80] {
        let lines = table::render(&report, true, view(width));
        assert!(lines.iter().all(|line| line.width() <= width));
        insta::assert_snapshot!(format!("the_fleet_in_{width}_columns"), plain(lines));
    }
}

#[test]
fn a_cluster_in_every_state() {
    for state in State::ALL {
        insta::assert_snapshot!(state.to_string(), shown(in_state(state), view(100)));
    }
    let orphan = Entry { state: Standing::Orphaned, source: Some(GIT.into()), ..Entry::new("fleet", "left") };
    insta::assert_snapshot!("Orphaned", shown(orphan, view(100)));
    insta::assert_snapshot!("narrow", shown(stalled(), view(50)));
}

#[test]
fn each_machine_appears_once_and_upstreams_words_only_on_request_or_in_trouble() {
    let wide = View { is_wide: true, ..view(200) };
    for (entry, view, has_words) in
        [(upgrading(), view(200), false), (upgrading(), wide, true), (stalled(), view(200), true)]
    {
        let rolling = entry.groups().find(|it| it.progress.rolling).unwrap().progress.machines.clone();
        let text = shown(entry, view);
        assert!(rolling.iter().all(|machine| text.matches(&machine.name).count() == 1), "{text}");
        assert_eq!(text.matches("Waiting for a Node").count(), usize::from(has_words), "{text}");
    }
}

#[test]
fn a_revert_is_advised_only_where_it_helps() {
    let last = |entry: Entry| shown(entry, view(200)).lines().last().unwrap().trim().to_owned();
    let with = |edit: fn(&mut Entry)| {
        let mut entry = stalled();
        edit(&mut entry);
        last(entry)
    };
    assert_eq!(with(|_| {}), "git revert 4f2a9c1");
    assert_eq!(with(|it| it.change.attribution.commits[0].merge = true), "git revert -m 1 4f2a9c1");
    assert_eq!(with(|it| it.change.attribution.commits.clear()), "git log --stat 4f2a9c1");
    assert!(with(|it| it.change.is_revertible = false).starts_with("kubectl describe"));
    // Control-plane machines have joined at the new minor, and a downgrade would be refused.
    assert!(with(|it| it.control_plane = upgrading().control_plane).starts_with("kubectl describe"));
    assert!(with(|it| it.change.attribution = Attribution::new(Vec::new(), "v1; rm")).starts_with("kubectl describe"));
    let blocked =
        |it: &mut Entry| it.message += ". Only deleting it frees the control plane: `kubectl delete machine m`. Risky.";
    assert!(with(|it| it.steps.extend(in_state(State::Waiting).steps)).starts_with("kubectl capx approve"));
    assert_eq!(with(blocked), "kubectl delete machine m");
}

#[test]
fn the_step_that_keeps_a_finished_cluster_from_ready_is_shown() {
    let lagging = Entry { control_plane: Some(idle(Role::ControlPlane, "control-plane", 3)), ..upgrading() };
    let text = shown(lagging, view(200));
    assert!(text.contains("has no Node yet"), "{text}");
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
