//! Kubernetes Events on a ClusterRollout. One that cannot be written stops nothing.

use std::time::Duration;

use capx_manifest::Object;
use capx_planner::model::notice::Notice;
use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepKind};
use capx_planner::model::text::list_names;
use capx_planner::model::value::diff::shorten;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder, Reporter};

use crate::history::Attribution;
use crate::rollout_status::RolloutStatus;

/// The API takes 1,024 bytes.
const LONGEST_NOTE: usize = 1000;
const DEADLINE: Duration = Duration::from_secs(5);

pub struct Events {
    client: kube::Client,
}

impl Events {
    pub fn new(client: kube::Client) -> Self {
        Self { client }
    }

    pub async fn acted(&self, rollout: &Object, change: &Attribution, steps: &[Step], notices: &[Notice]) {
        for kind in [StepKind::Create, StepKind::Adopt] {
            let names: Vec<String> = steps
                .iter()
                .filter(|step| step.kind == kind)
                .map(|step| format!("{} {}", step.object.kind, step.object.name))
                .collect();
            if !names.is_empty() {
                self.publish(rollout, EventType::Normal, &format!("{kind:?}"), with(change, list_names(&names))).await;
            }
        }
        let is_told = |step: &&Step| {
            !matches!(step.kind, StepKind::Create | StepKind::Adopt | StepKind::CreateBastion | StepKind::RevertDrift)
        };
        for step in steps.iter().filter(is_told) {
            let changes: Vec<String> = step.changes.iter().map(ToString::to_string).collect();
            let note = if changes.is_empty() { step.to_string() } else { format!("{step}: {}", list_names(&changes)) };
            self.publish(rollout, EventType::Normal, &format!("{:?}", step.kind), with(change, note)).await;
        }
        for notice in notices {
            self.publish(rollout, EventType::Warning, &format!("{:?}", notice.kind), notice.to_string()).await;
        }
    }

    pub async fn entered(&self, rollout: &Object, change: &Attribution, status: &RolloutStatus) {
        if !status.state.is_reconciling() {
            let kind = if status.state.is_stalled() || status.state == State::Outdated {
                EventType::Warning
            } else {
                EventType::Normal
            };
            self.publish(rollout, kind, &status.state.to_string(), with(change, status.message.clone())).await;
        }
    }

    pub async fn publish(&self, rollout: &Object, kind: EventType, reason: &str, mut note: String) {
        if note.len() > LONGEST_NOTE {
            let characters = note[..note.floor_char_boundary(LONGEST_NOTE)].chars().count();
            note = shorten(note, characters);
        }
        let regarding = ObjectReference {
            api_version: Some(rollout.api_version().into()),
            kind: Some(rollout.kind().into()),
            namespace: Some(rollout.namespace().into()),
            name: Some(rollout.name().into()),
            uid: rollout.uid().map(str::to_owned),
            ..ObjectReference::default()
        };
        let event =
            Event { type_: kind, reason: reason.into(), note: Some(note), action: "Reconcile".into(), secondary: None };
        // A lasting recorder would fold events with one reason into the first, and lose their notes.
        let recorder = Recorder::new(self.client.clone(), Reporter { controller: "capx".into(), instance: None });
        if let Ok(Err(error)) = tokio::time::timeout(DEADLINE, recorder.publish(&event, &regarding)).await {
            tracing::debug!(rollout = %rollout.key(), "cannot record an Event: {error}");
        }
    }
}

/// The commit goes first, as a long note loses its end.
fn with(change: &Attribution, note: String) -> String {
    change.label().map(|label| format!("[{label}] {note}")).unwrap_or(note)
}
