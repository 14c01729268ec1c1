//! Change control: a Cluster's approval, an earlier wave's soak, freezes and windows, in that order.

use jiff::Timestamp;

use super::admission::Edits;
use super::approval::{self, Unstarted};
use super::demand::Terms;
use super::fleet::Soaking;
use crate::change::Change;
use crate::intent::Intent;
use crate::model::keys;
use crate::model::notice::{Notice, NoticeKind};
use crate::model::policy::{Approval, Policy};
use crate::model::step::{Step, StepStatus};
use crate::model::wait::Wait;
use crate::observe::ClusterState;

pub struct Control<'a> {
    intent: &'a Intent<'a>,
    state: &'a ClusterState<'a>,
    pub policy: Policy,
    pub unstarted: Unstarted,
    /// One that is for this change.
    pub approval: Option<Approval>,
}

impl<'a> Control<'a> {
    pub fn of(changes: &[Change], edits: &Edits, intent: &'a Intent<'a>, state: &'a ClusterState<'a>) -> Self {
        let policy = intent.rollout.subject().filter(|_| intent.rollout.is_of_cluster()).map(Policy::of);
        let unstarted = Unstarted::of(changes, edits, state);
        let approval = state.subject.as_deref().and_then(Approval::of).filter(|it| unstarted.is_covered_by(it));
        Self { intent, state, policy: policy.unwrap_or_default(), unstarted, approval }
    }

    fn is_waived(&self) -> bool {
        self.intent.is_immediate || self.approval.as_ref().is_some_and(|approval| approval.now)
    }

    /// A turn from before this time was given back while the cluster waited.
    pub fn open_since(&self) -> Option<Timestamp> {
        let (schedule, now) = (&self.policy.schedule, self.state.now);
        let opened = schedule.open_since(now).filter(|_| schedule.is_open(now) && !self.is_waived());
        opened.max(self.approval.as_ref().map(|approval| approval.at))
    }

    pub fn wait(&self, change: &Change, terms: Terms, soaking: Option<&Soaking>) -> Option<Wait> {
        if change.is_requested || !approval::is_needed_for(change) {
            return None;
        }
        let is_timed = !matches!(terms, Terms::Free | Terms::Started) && !self.is_waived();
        let mut unreadable = self.policy.unreadable.iter().map(|it| it.key).filter(|key| *key != keys::SOAK);
        let unreadable = unreadable.find(|key| is_timed || (*key == keys::APPROVE_ABOVE && self.approval.is_none()));
        let at_once = change.scheduled_for.is_none().then_some(self.state.now);
        let starts = at_once.into_iter().chain(change.schedules.iter().copied());
        let soak = soaking
            .filter(|_| is_timed && terms == Terms::Queued)
            .map(|it| Wait::Soak { cluster: it.cluster.clone(), until: it.until });
        (unreadable.map(|key| Wait::Setting { annotation: key.into() }))
            .or_else(|| self.approval_wait())
            .or(soak)
            .or_else(|| starts.filter(|_| is_timed).find_map(|at| self.closure(at)))
    }

    /// Whoever runs a command agrees to what it does.
    fn approval_wait(&self) -> Option<Wait> {
        let is_open = self.approval.is_none() && self.intent.subject.is_some();
        let above = self.policy.approve_above.filter(|above| is_open && self.unstarted.exceeds(*above))?;
        Some(Wait::Approval { machines: self.unstarted.machines, above })
    }

    fn closure(&self, at: Timestamp) -> Option<Wait> {
        let schedule = &self.policy.schedule;
        let opens = (!schedule.is_open(at)).then(|| schedule.opening(at))?;
        Some(if schedule.is_frozen(at) { Wait::Freeze { opens } } else { Wait::Window { opens } })
    }

    /// The next boundary that matters to a step which has not started.
    pub fn recheck_at(&self, changes: &[Change]) -> Option<Timestamp> {
        let (schedule, now) = (&self.policy.schedule, self.state.now);
        if self.unstarted.parts.is_empty() || !schedule.is_set() {
            return None;
        }
        let boundary = if schedule.is_open(now) { schedule.closing(now) } else { schedule.opening(now) };
        let scheduled = changes.iter().flat_map(Change::levels).flat_map(|change| change.schedules.iter().copied());
        scheduled.chain(boundary.map(|it| it.at)).min()
    }

    pub fn notices(&self, steps: &[Step]) -> Vec<Notice> {
        let key = &self.state.key;
        let approval = match (&self.approval, self.approval_wait()) {
            (Some(Approval { by, at, now, .. }), _) => {
                let haste = if *now { ", to start at once" } else { "" };
                Some((
                    format!("{by} approved this change at {at}{haste}"),
                    "Another change needs its own approval.".into(),
                ))
            }
            (None, wait) => wait.map(|_| {
                let fix = format!("To agree, run `kubectl capx approve {} -n {}`.", key.name, key.namespace);
                ("this change needs approval".to_owned(), fix)
            }),
        };
        let is_to_come = |step: &Step| {
            step.takes_away() && !matches!(step.status, StepStatus::Running { .. } | StepStatus::Stalled { .. })
        };
        let window = self.period().filter(|_| steps.iter().any(is_to_come) && !self.is_waived()).map(|period| {
            let fix = "Cluster API finishes a step that has started. The others wait for the next opening.";
            (format!("its steps may start {period}"), fix.to_owned())
        });
        let notices = [(NoticeKind::Approval, approval), (NoticeKind::Window, window)].into_iter();
        notices
            .filter_map(|(kind, text)| text.map(|(message, fix)| Notice::new(kind, key.clone(), message, fix)))
            .collect()
    }

    fn period(&self) -> Option<String> {
        let (schedule, now) = (&self.policy.schedule, self.state.now);
        if schedule.is_open(now) {
            return schedule.closing(now).map(|closes| format!("until {closes}"));
        }
        let opens = schedule.opening(now)?;
        Some(
            schedule
                .closing(opens.at)
                .map_or_else(|| format!("from {opens}"), |closes| format!("from {opens} until {closes}")),
        )
    }
}
