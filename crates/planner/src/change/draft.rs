//! A plan in the making, and the one path by which a manifest becomes a write.

use std::collections::BTreeSet;
use std::sync::Arc;

use capx_manifest::{Key, Object, digest};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{Context, Plan};
use crate::model::action::Action;
use crate::model::manifest::prepare;
use crate::model::notice::{Notice, NoticeKind, Refusal, RefusalKind};
use crate::model::observed::{DryRun, Observed, Preview};
use crate::model::rollout::{self, Rollout};
use crate::model::state::{Activity, State};
use crate::model::step::{Step, StepKind, StepStatus, Wait};
use crate::model::value::diff::{self, FieldChange};
use crate::model::value::{fields, meaning};
use crate::model::{keys, protect};

const LONGEST_MESSAGE: usize = 600;
/// A write that is needed, and what the object will be after it.
#[derive(Clone)]
pub struct Edit {
    pub manifest: Object,
    pub live: Option<Arc<Object>>,
    pub after: Arc<Object>,
    /// Not empty when Git is unchanged and the live object is not.
    pub drift: Vec<FieldChange>,
}

impl Edit {
    pub fn changes(&self) -> Vec<FieldChange> {
        let Some(live) = &self.live else { return Vec::new() };
        let [old, new] = [live, &self.after].map(|object| {
            let mut object = Object::clone(object);
            keys::BOOKKEEPING.iter().for_each(|key| drop(object.remove_annotation(key)));
            object
        });
        let at = |path: &str| {
            let [old, new] =
                [&old, &new].map(|it| it.get(path).filter(|value| !meaning::is_empty(value)).unwrap_or(&Value::Null));
            diff::diff(path, old, new)
        };
        let mut changes: Vec<FieldChange> =
            ["metadata.labels", "metadata.annotations"].into_iter().flat_map(at).collect();
        if live.api_version() == self.after.api_version() {
            changes.extend(at("spec"));
        } else {
            // Only without a server, which would convert: the two shapes cannot be compared.
            changes.push(FieldChange::new("apiVersion", &old.0["apiVersion"], &new.0["apiVersion"]));
        }
        changes
    }
}

/// Why nothing may be written.
pub struct Halt {
    pub state: State,
    pub message: String,
}

pub struct Draft<'a> {
    pub rollout: &'a Rollout,
    pub context: Context<'a>,
    pub observed: &'a dyn Observed,
    pub patience: SignedDuration,
    /// The live Cluster or ClusterClass.
    pub subject: Option<Arc<Object>>,
    pub steps: Vec<Step>,
    pub actions: Vec<Action>,
    pub refusals: Vec<Refusal>,
    pub notices: Vec<Notice>,
    pub halt: Option<Halt>,
    pub resume_token: Option<String>,
    pub needs_turn: bool,
    /// Whether a rollout that capx started is under way.
    pub underway: bool,
    /// Live templates that this plan has dealt with.
    pub claimed: BTreeSet<Key>,
    recheck_at: Option<Timestamp>,
}

impl<'a> Draft<'a> {
    pub fn new(rollout: &'a Rollout, context: Context<'a>) -> Self {
        Self {
            rollout,
            context,
            observed: context.observed,
            patience: rollout
                .subject()
                .map_or(context.settings.stall_after, |subject| context.settings.patience(subject)),
            subject: None,
            steps: Vec::new(),
            actions: Vec::new(),
            refusals: Vec::new(),
            notices: Vec::new(),
            halt: None,
            resume_token: None,
            needs_turn: false,
            underway: false,
            claimed: BTreeSet::new(),
            recheck_at: None,
        }
    }

    pub fn source(&self) -> &'a str {
        if self.rollout.spec.source.is_empty() { rollout::KIND } else { &self.rollout.spec.source }
    }

    pub fn key_in_namespace(&self, key: &Key) -> Key {
        let namespace = if key.namespace.is_empty() { &self.rollout.namespace } else { &key.namespace };
        Key::new(&key.group, &key.kind, namespace, &key.name)
    }

    pub fn stated(&self, key: &Key) -> Option<&'a Object> {
        self.rollout.spec.objects.iter().find(|object| object.name() == key.name && object.is(&key.group, &key.kind))
    }

    /// The live counterpart of an object from Git, in Git's API version.
    pub fn live(&self, stated: &Object) -> Option<Arc<Object>> {
        self.observed.get(&self.rollout.key_of(stated), Some(stated.api_version()))
    }

    pub fn manifest(&self, stated: &Object) -> Object {
        let mut manifest = prepare(stated, &self.rollout.namespace);
        manifest.set_annotation(keys::SOURCE, self.source());
        manifest
    }

    pub fn manages(&self, live: &Object) -> bool {
        live.annotation(keys::SOURCE).is_some_and(|source| rollout::same_owner(source, self.source()))
    }

    pub fn refuse(&mut self, kind: RefusalKind, object: Key, message: String, fix: String) {
        let refusal = Refusal::new(kind, object, message, fix);
        if !self.refusals.contains(&refusal) {
            self.refusals.push(refusal);
        }
    }

    pub fn recheck(&mut self, at: Option<Timestamp>) {
        self.recheck_at = self.recheck_at.into_iter().chain(at.filter(|at| *at > self.context.now)).min();
    }

    /// `Running`, or `Stalled` once nothing has moved since `since` for too long.
    pub fn status_since(&mut self, since: Option<Timestamp>, message: String) -> StepStatus {
        let deadline = since.and_then(|since| since.checked_add(self.patience).ok());
        self.recheck(deadline);
        match deadline.is_some_and(|deadline| deadline <= self.context.now) {
            true => StepStatus::Stalled { message: format!("no progress for {:#}: {message}", self.patience) },
            false => StepStatus::Running { message },
        }
    }

    pub fn preview(&self, manifest: &Object, live: Option<&Object>) -> Preview {
        let trial = DryRun::new(manifest, live);
        self.observed.preview(&trial).unwrap_or_else(|| Ok(Arc::new(fields::predict(manifest, live))))
    }

    /// The result of a dry run; its failure refuses the whole plan.
    pub fn try_out(&mut self, manifest: &Object, live: Option<&Object>, blamed: Key) -> Arc<Object> {
        self.preview(manifest, live).unwrap_or_else(|message| {
            let message = diff::shorten(diff::scrub(&message, &manifest.0), LONGEST_MESSAGE);
            self.refuse(RefusalKind::Server, blamed, message, "Nothing was written; fix it in Git, or revert.".into());
            Arc::new(fields::predict(manifest, live))
        })
    }

    /// `None` when the live object is as `manifest` says.
    ///
    /// `adjust` puts in live values that must be sent along, but whose change is no reason to write.
    pub fn edit(
        &mut self,
        mut manifest: Object,
        live: Option<&Arc<Object>>,
        adjust: impl FnOnce(&mut Object),
    ) -> Option<Edit> {
        let hash = digest(&manifest.0)[..16].to_owned();
        let unchanged = live.filter(|live| live.annotation(keys::APPLIED_HASH) == Some(&hash));
        manifest.set_annotation(keys::APPLIED_HASH, hash);
        adjust(&mut manifest);
        live.inspect(|live| protect::carry(&mut manifest, live));
        let drift = unchanged.map(|live| fields::drift(&manifest, live));
        if drift.as_ref().is_some_and(Vec::is_empty) || live.is_some_and(|live| live.is_deleting()) {
            return None;
        }
        let blamed = manifest.key().named(crate::model::copies::source_name(&manifest));
        let after = self.try_out(&manifest, live.map(Arc::as_ref), blamed);
        Some(Edit { manifest, live: live.cloned(), after, drift: drift.unwrap_or_default() })
    }

    /// Queues the write, with a step for `changes` where there is something to tell.
    pub fn write(&mut self, edit: Edit, changes: Vec<FieldChange>) {
        let key = edit.manifest.key();
        let kind = match &edit.live {
            None => Some(StepKind::Create),
            Some(_) if !edit.drift.is_empty() => Some(StepKind::RevertDrift),
            Some(_) if !changes.is_empty() => Some(StepKind::Update),
            Some(live) => live.annotation(keys::APPLIED_HASH).is_none().then_some(StepKind::Adopt),
        };
        if !edit.drift.is_empty() {
            let fields: Vec<String> = edit.drift.iter().map(FieldChange::to_string).collect();
            let message = format!("changed outside Git, and set back ({})", crate::model::text::list_names(&fields));
            let fix = "Commit the change to keep it, or run `kubectl capx suspend` before editing by hand.".to_owned();
            self.notices.push(Notice::new(NoticeKind::Drift, key.clone(), message, fix));
        }
        let changes = if edit.drift.is_empty() { changes } else { edit.drift };
        self.steps.extend(kind.map(|kind| Step::new(kind, key, StepStatus::Ready).with_changes(changes)));
        self.actions.push(Action::Apply { manifest: edit.manifest, live: edit.live });
    }

    /// Writes an object that needs no ordering; gives what changes in it.
    pub fn sync(&mut self, manifest: Object, live: Option<&Arc<Object>>) -> Vec<FieldChange> {
        self.note_deletion(live);
        let Some(edit) = self.edit(manifest, live, |_| {}) else { return Vec::new() };
        let changes = edit.changes();
        self.write(edit, changes.clone());
        changes
    }

    pub fn note_deletion(&mut self, live: Option<&Arc<Object>>) {
        if let Some(live) = live.filter(|live| live.is_deleting()) {
            let since = crate::model::capi::time(live, "metadata.deletionTimestamp");
            let status = self.status_since(since, "it is being deleted, though Git still has it".into());
            self.steps.push(Step::new(StepKind::Settle, live.key(), status));
        }
    }

    /// Whether the user has agreed to what Git does at first sight.
    pub fn is_resumed(&self) -> bool {
        let on_subject = self.subject.as_ref().and_then(|live| live.annotation(keys::RESUMED));
        let is_unseen = self.subject.as_ref().is_some_and(|live| !self.manages(live));
        self.context.settings.resume
            || (is_unseen && on_subject == Some(keys::RESUMED_ANY))
            || [on_subject, self.rollout.resumed.as_deref()].contains(&Some(&self.rollout.token()))
    }

    pub fn resume_command(&self) -> String {
        format!("`kubectl capx resume {} -n {}`", self.rollout.name, self.rollout.namespace)
    }

    /// Holds the whole plan until `resume`.
    pub fn ask_first(&mut self, why: String) {
        if self.resume_token.is_none() && !self.is_resumed() {
            self.resume_token = Some(self.rollout.token());
            let message = format!("{why}. Make Git match, or go ahead with {}.", self.resume_command());
            self.halt.get_or_insert(Halt { state: State::NeedsResume, message });
        }
    }

    /// The fleet's reason to wait, for a step that would start a rollout.
    pub fn take_turn(&mut self) -> Option<Wait> {
        self.needs_turn |= self.context.turn.is_none();
        self.context.turn.map(|fleet| Wait::Fleet { fleet: fleet.clone() })
    }

    fn verdict(&self) -> (State, String) {
        let first = |wanted: fn(&StepStatus) -> bool| {
            let mut found = self.steps.iter().filter(|step| wanted(&step.status));
            let step = found.clone().find(|step| step.kind.is_disruptive()).or(found.next())?;
            Some(match step.kind {
                StepKind::Settle => format!("{} {}: {}", step.object.kind, step.object.name, step.status),
                _ => format!("{step}: {}", step.status),
            })
        };
        let brake = self.halt.as_ref().filter(|halt| halt.state != State::NeedsResume);
        if let Some(halt) = brake.or(self.halt.as_ref().filter(|_| self.refusals.is_empty())) {
            (halt.state, halt.message.clone())
        } else if let Some(refusal) = self.refusals.first() {
            (State::Refused, refusal.to_string())
        } else if let Some(message) =
            first(|it| matches!(it, StepStatus::Stalled { .. })).filter(|_| self.actions.is_empty())
        {
            (State::Stalled, message)
        } else if let Some(message) = first(|it| matches!(it, StepStatus::Ready | StepStatus::Running { .. })) {
            (State::Progressing, message)
        } else if !self.actions.is_empty() {
            (State::Progressing, "recording progress".into())
        } else if let Some(message) = first(|it| matches!(it, StepStatus::Waiting { .. })) {
            (if self.resume_token.is_some() { State::NeedsResume } else { State::Waiting }, message)
        } else if let Some(notice) = self.notices.iter().find(|notice| notice.kind.is_outdated()) {
            (State::Outdated, notice.to_string())
        } else {
            (State::Ready, "what runs matches Git".into())
        }
    }

    pub fn finish(mut self) -> Plan {
        // Where capx and a webhook refuse the same thing, capx knows the way out.
        self.refusals.sort_by_key(|refusal| refusal.kind == RefusalKind::Server);
        let (state, message) = self.verdict();
        if self.halt.is_some() || !self.refusals.is_empty() {
            let wait = match state {
                State::Refused => Wait::Fix,
                State::Paused => Wait::Unpause,
                _ => Wait::Resume,
            };
            let unwritten = self.steps.iter_mut().filter(|step| step.status == StepStatus::Ready);
            unwritten.for_each(|step| step.status = StepStatus::Waiting { wait: wait.clone() });
            self.notices.retain(|notice| notice.kind != NoticeKind::Drift);
            self.actions.clear();
            self.needs_turn = false;
        }
        let disruptive = || self.steps.iter().filter(|step| step.kind.is_disruptive());
        let awaits_class =
            self.steps.iter().any(|step| matches!(step.status, StepStatus::Waiting { wait: Wait::Class { .. } }));
        let activity = match state {
            State::Vanished | State::Deleting => Activity::Idle,
            _ if self.underway || self.needs_turn => Activity::Rolling,
            _ if state.is_stalled() || awaits_class || disruptive().next().is_some() => Activity::Pending,
            _ => Activity::Idle,
        };
        let cluster = self.subject.as_ref().filter(|live| live.kind() == crate::model::capi::CLUSTER);
        Plan {
            state,
            message,
            activity,
            cluster_uid: cluster.and_then(|live| live.uid()).map(str::to_owned).or(self.rollout.cluster_uid.clone()),
            steps: self.steps,
            actions: self.actions,
            refusals: self.refusals,
            notices: self.notices,
            recheck_at: self.recheck_at,
            needs_turn: self.needs_turn,
            resume_token: self.resume_token,
        }
    }
}
