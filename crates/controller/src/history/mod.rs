//! A cluster's rollouts, kept in its ClusterRollout's status for people to read. No plan depends on them.

mod commit;
mod record;
#[cfg(test)]
mod tests;
mod work;

use capx_planner::model::policy::whole_seconds;
use capx_planner::model::state::State;
use capx_planner::model::step::{Step, StepStatus};
use capx_planner::model::wait::Wait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::rollout_status::RolloutStatus;
pub use commit::{Attribution, Commit, MOST_COMMITS, id_of, is_commit, short};
pub use record::{Consent, Outcome, Record};
use work::{Seen, Sequel, Underway};

/// How many past rollouts a cluster keeps. Those that touched no machine are dropped first.
pub const MOST_RECORDS: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct History {
    /// Since when the rollout has been in its present state.
    pub since: Option<Timestamp>,
    /// The last content that could be planned, and where it came from.
    content: String,
    attribution: Attribution,
    #[serde(skip_serializing_if = "Option::is_none")]
    unplanned: Option<Unplanned>,
    #[serde(skip_serializing_if = "Option::is_none")]
    underway: Option<Underway>,
    /// The approval and the resume that were last seen, so that each is credited once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    consents: Vec<Consent>,
    rollouts: u64,
    /// The newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub past: Vec<Record>,
}

/// Content that is refused, or whose work cannot be told yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Unplanned {
    content: String,
    attribution: Attribution,
    since: Timestamp,
    refusal: Option<String>,
}

/// What one pass of the controller saw.
#[derive(Default)]
pub(crate) struct Sighting {
    /// The rollout's token; `None` where it cannot be read, or was edited by hand.
    pub content: Option<String>,
    /// Needed only for content that the history [does not know](History::knows).
    pub attribution: Attribution,
    /// Whether the status comes from a plan, and not from an error.
    pub is_planned: bool,
    pub written: Vec<Step>,
    pub approval: Option<Consent>,
    pub resume: Option<Consent>,
}

impl History {
    pub fn underway(&self) -> Option<&Record> {
        self.underway.as_ref().map(|underway| &underway.record)
    }

    /// The one under way, and then the past ones.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.underway().into_iter().chain(&self.past)
    }

    /// Where the newest content came from.
    pub fn latest(&self) -> &Attribution {
        self.unplanned.as_ref().map_or(&self.attribution, |it| &it.attribution)
    }

    /// The change that is refused or under way, and so is the one to blame.
    pub fn unfinished(&self) -> Option<&Attribution> {
        self.unplanned.as_ref().map(|it| &it.attribution).or(self.underway().map(|record| &record.attribution))
    }

    /// The commits that it is safe to revert, to undo that change. Not those that made the cluster, nor a revert.
    pub fn revertible(&self) -> Option<&Attribution> {
        match (&self.unplanned, &self.underway) {
            (Some(unplanned), _) => Some(&unplanned.attribution).filter(|_| !self.content.is_empty()),
            (None, Some(Underway { record, .. })) => {
                let last = self.past.first().filter(|last| last.end == Some(record.start));
                let is_revert = last.is_some_and(|last| last.outcome == Some(Outcome::Reverted));
                Some(&record.attribution).filter(|it| !record.first && !is_revert && it.revision.is_some())
            }
            (None, None) => None,
        }
    }

    pub(crate) fn knows(&self, content: &str) -> bool {
        self.unplanned.as_ref().map_or(&self.content, |it| &it.content) == content
    }

    /// `before` is the state of the last status.
    pub(crate) fn after(
        mut self,
        before: Option<State>,
        status: &RolloutStatus,
        sighting: &Sighting,
        now: Timestamp,
    ) -> Self {
        let now = whole_seconds(now);
        self.since = self.since.filter(|_| before == Some(status.state)).or(Some(now));
        let Some(content) = &sighting.content else { return self };
        if !self.knows(content) {
            self.receive(content, &sighting.attribution, now);
        }
        let written = sighting.written.iter().map(|step| Seen { step, has_started: true });
        let left = status.steps.iter().map(|step| Seen { step, has_started: !step.status.is_pending() });
        let work = Vec::from_iter(written.chain(left).filter(Seen::is_work));
        if status.state == State::Refused && sighting.written.is_empty() {
            self.unplanned.iter_mut().for_each(|it| it.refusal = Some(status.message.clone()));
        } else if !sighting.written.is_empty() || (sighting.is_planned && tells_its_work(status)) {
            self.follow(&work, status, now);
        }
        self.credit(sighting);
        if matches!(status.state, State::Ready | State::Outdated) {
            self.close(Outcome::Finished, now);
        }
        self
    }

    fn receive(&mut self, content: &str, attribution: &Attribution, now: Timestamp) {
        let (content, attribution) = (content.to_owned(), attribution.clone());
        match self.unplanned.take() {
            None => self.unplanned = Some(Unplanned { content, attribution, since: now, refusal: None }),
            Some(earlier) if content != self.content => {
                let attribution = attribution.after(&earlier.attribution);
                self.unplanned = Some(Unplanned { content, attribution, ..earlier });
            }
            Some(Unplanned { attribution: undone, since, refusal, .. }) => {
                let causes = Vec::from_iter(refusal.map(|message| format!("refused: {message}")));
                let record = Record { causes, ..self.begin(undone, since) };
                self.keep(record, Outcome::Reverted, now);
                self.attribution = attribution;
            }
        }
    }

    fn follow(&mut self, work: &[Seen<'_>], status: &RolloutStatus, now: Timestamp) {
        match self.unplanned.take() {
            Some(arrived) => self.take_in(arrived, work, status, now),
            // A command or a changed Secret asked for it.
            None if self.underway.is_none() && work.iter().any(Seen::is_weighty) => {
                self.underway = Some(Underway::new(self.begin(Attribution::default(), now), String::new()));
            }
            None => {}
        }
        self.underway.iter_mut().for_each(|underway| underway.note(work, now));
    }

    fn take_in(&mut self, arrived: Unplanned, work: &[Seen<'_>], status: &RolloutStatus, now: Timestamp) {
        let Unplanned { content, mut attribution, since, .. } = arrived;
        self.attribution = attribution.clone();
        let sequel = self.underway.as_ref().map(|underway| underway.sequel(&content, work));
        let mut from = std::mem::replace(&mut self.content, content);
        let mut first = from.is_empty();
        match (sequel, &mut self.underway) {
            (Some(Sequel::Joins), Some(Underway { record, .. })) => {
                record.later_commits.splice(..0, attribution.commits);
                record.later_commits.truncate(MOST_COMMITS);
                return;
            }
            (Some(Sequel::Supersedes), Some(underway)) if underway.is_over() => self.close(Outcome::Finished, now),
            (Some(Sequel::Supersedes), Some(underway)) => {
                // What it left undone is now this rollout's to do, and to be blamed for.
                if underway.record.attribution.revision.is_some() && !underway.record.first {
                    attribution = attribution.after(&underway.record.attribution);
                }
                (from, first) = (underway.from.clone(), underway.record.first);
                self.close(Outcome::Superseded, now);
            }
            _ => self.close(Outcome::Reverted, now),
        }
        // At first sight, a cluster that only heals or scales has no rollout.
        if !work.is_empty() || (!first && status.state.is_reconciling()) {
            let start = if sequel.is_some() { now } else { since };
            self.underway = Some(Underway::new(Record { first, ..self.begin(attribution, start) }, from));
        }
    }

    fn begin(&mut self, attribution: Attribution, start: Timestamp) -> Record {
        self.rollouts = self.rollouts.saturating_add(1);
        Record { number: self.rollouts, attribution, start, ..Record::default() }
    }

    fn credit(&mut self, Sighting { approval, resume, .. }: &Sighting) {
        if let Some(Underway { record, .. }) = &mut self.underway {
            for (seen, given) in [(approval, &mut record.approved), (resume, &mut record.resumed)] {
                let new = seen.clone().filter(|it| !self.consents.contains(it) && !given.contains(it));
                given.extend(new);
                given.truncate(MOST_RECORDS);
            }
        }
        self.consents = approval.iter().chain(resume).cloned().collect();
    }

    fn close(&mut self, outcome: Outcome, now: Timestamp) {
        let Some(mut underway) = self.underway.take() else { return };
        if outcome == Outcome::Finished {
            underway.finish(now);
        }
        self.keep(underway.record, outcome, now);
    }

    fn keep(&mut self, record: Record, outcome: Outcome, now: Timestamp) {
        self.past.insert(0, Record { outcome: Some(outcome), end: Some(now), ..record });
        if self.past.len() > MOST_RECORDS {
            let slight = self.past.iter().rposition(|it| it.rolling_since.is_none()).filter(|place| *place > 0);
            self.past.remove(slight.unwrap_or(MOST_RECORDS));
        }
    }
}

/// Whether the steps are all that the content asks for.
fn tells_its_work(status: &RolloutStatus) -> bool {
    let lacks_class = |step: &Step| matches!(step.status, StepStatus::Waiting { wait: Wait::Class { .. } });
    let is_idle = matches!(status.state, State::Ready | State::Outdated);
    (is_idle || !status.steps.is_empty()) && !status.steps.iter().any(lacks_class)
}
