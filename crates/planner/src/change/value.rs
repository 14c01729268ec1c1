//! A change: the steps that a person reads and the writes that carry them out, as one value.

use capx_manifest::{Key, Object};
use jiff::Timestamp;

use crate::model::action::Action;
use crate::model::edit;
use crate::model::notice::{Notice, Refusal, RefusalKind};
use crate::model::step::{Step, StepStatus};
use crate::model::value::diff::FieldChange;
use crate::model::version::Minor;
use crate::model::wait::Wait;

#[derive(Clone, Default)]
pub struct Change {
    /// A step that is `Ready` stands for what `writes` set off.
    pub steps: Vec<Step>,
    pub writes: Vec<Action>,
    pub notices: Vec<Notice>,
    pub refusals: Vec<Refusal>,
    pub questions: Vec<Question>,
    /// Annotations that the Cluster must have, or with `None` lack, before anything is written.
    pub records: Vec<(&'static str, Option<String>)>,
    /// When time alone changes it.
    pub recheck_at: Option<Timestamp>,
    /// The fields, each with its object, whose edits it starts or follows to their end.
    pub edits: Vec<(Key, String)>,
    pub place: Place,
    /// Whether all that it takes away belongs to a replacement that has begun, so that it is a fix or a revert.
    pub has_started: bool,
    /// Whether a command asked for it, and so has passed the Cluster's window and approval already.
    pub is_requested: bool,
    /// Whether it follows work of capx's that holds the cluster's turn.
    pub is_underway: bool,
    /// Whether the control plane is no longer done once it is written.
    pub disturbs_control_plane: bool,
    /// The `rollout.after` that it sets, where that is still to come and nothing is replaced before.
    pub scheduled_for: Option<Timestamp>,
    /// Each `rollout.after` that it sets and that is still to come, whatever else it replaces.
    pub schedules: Vec<Timestamp>,
    /// Whether it stands in for changes that cannot be worked out yet.
    pub is_provisional: bool,
    /// The lesser change to make while this one is held.
    pub otherwise: Option<Box<Change>>,
}

/// The worst that a change does to what runs. A count that is not known weighs like one that is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Harmless,
    Shrinks,
    /// Of machines or a bastion.
    Replaces,
    /// Of a pool.
    Removes,
}

/// Where a change stands in its cluster's own order.
#[derive(Clone, Default, PartialEq)]
pub enum Place {
    #[default]
    Anywhere,
    Pool {
        key: Key,
        is_urgent: bool,
        version: Option<Minor>,
    },
    /// A scale-up on templates that are about to be replaced.
    Growth,
    /// A deletion, which waits for all else to be ready.
    Last,
    /// It cannot be worked out, or must not be written, until another rollout has moved.
    After(Wait),
}

/// What a person must agree to first.
#[derive(Clone)]
pub struct Question {
    pub kind: QuestionKind,
    pub object: Key,
    pub uid: Option<String>,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum QuestionKind {
    /// Git would take away something that capx has never managed.
    FirstSight,
    /// The same, for the Clusters of a class that capx does not manage. It holds only its own change.
    UnmanagedClusters,
    /// Git has an edit that an earlier release of capx lost, and that replaces machines.
    LostEdit,
    /// A part of a running Cluster is gone.
    Recreation,
}

impl Question {
    pub fn about(kind: QuestionKind, live: &Object, text: String) -> Self {
        Self { kind, object: live.key(), uid: live.uid().map(str::to_owned), text }
    }

    /// `step` is what bringing the edit of `what` does.
    pub fn of_lost_edit(live: &Object, what: &str, step: &Step) -> Self {
        let cause = step.changes.first().map(|change| format!(" ({change})")).unwrap_or_default();
        let text =
            format!("an earlier release of capx lost an edit of {what}, and applying it now would {step}{cause}");
        Self::about(QuestionKind::LostEdit, live, text)
    }
}

impl Change {
    pub fn refusing(kind: RefusalKind, object: Key, message: String, fix: String) -> Self {
        Self { refusals: vec![Refusal::new(kind, object, message, fix)], ..Self::default() }
    }

    pub fn noting(notices: impl IntoIterator<Item = Notice>) -> Self {
        Self { notices: notices.into_iter().collect(), ..Self::default() }
    }

    pub fn asking(question: Option<Question>) -> Self {
        Self { questions: Vec::from_iter(question), ..Self::default() }
    }

    pub fn showing(step: Step) -> Self {
        Self { steps: vec![step], ..Self::default() }
    }

    pub fn writing(write: Action) -> Self {
        Self { writes: vec![write], ..Self::default() }
    }

    /// Only its refusals: for a write that is checked now, and made later.
    pub fn checked_only(self) -> Self {
        Self { refusals: self.refusals, ..Self::default() }
    }

    /// Both as one change, which keeps this one's place and terms.
    pub fn and(mut self, next: Self) -> Self {
        self.steps.extend(next.steps);
        self.writes.extend(next.writes);
        self.notices.extend(next.notices);
        self.refusals.extend(next.refusals);
        self.questions.extend(next.questions);
        self.records.extend(next.records);
        self.edits.extend(next.edits);
        self.recheck_at = self.recheck_at.into_iter().chain(next.recheck_at).min();
        self.is_underway |= next.is_underway;
        self.disturbs_control_plane |= next.disturbs_control_plane;
        self
    }

    /// With the fields of `causes` among its edits.
    pub fn editing(mut self, object: &Key, causes: &[FieldChange]) -> Self {
        self.edits.extend(causes.iter().map(|cause| (object.clone(), edit::field_at(&cause.path))));
        self
    }

    pub fn or_else(self, lesser: Self) -> Self {
        Self { otherwise: Some(Box::new(lesser)), ..self }
    }

    pub fn or_else_some(self, lesser: Option<Self>) -> Self {
        Self { otherwise: lesser.map(Box::new), ..self }
    }

    /// This change, then each lesser one.
    pub fn levels(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |change| change.otherwise.as_deref())
    }

    pub fn effect(&self) -> Effect {
        let of_step = |step: &Step| match (step.takes_away(), step.removes.is_some()) {
            (true, true) => Effect::Removes,
            (true, false) => Effect::Replaces,
            (false, true) => Effect::Shrinks,
            (false, false) => Effect::Harmless,
        };
        let starting = self.steps.iter().filter(|step| step.status == StepStatus::Ready);
        starting.map(of_step).max().unwrap_or(Effect::Harmless)
    }
}

impl FromIterator<Change> for Change {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), Self::and)
    }
}
