//! Which job runs next. A job runs once at a time, and many changes make one run.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use capx_manifest::Key;
use tokio::time::Instant;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Job {
    Rollout(Arc<Key>),
    /// Delete a namespace's unused copies.
    Collect(String),
    /// Look for Clusters whose ClusterRollout is gone.
    FindOrphans,
}

impl Job {
    /// No job sorts after it.
    pub const LAST: Self = Self::FindOrphans;
}

#[derive(Clone, Copy, Debug)]
pub enum Urgency {
    /// A new spec: it skips the job's rest.
    Now,
    /// Something that it read has changed.
    Soon,
    After(Duration),
}

#[derive(Default)]
struct Slot {
    due: Option<Instant>,
    /// Whether `due` is for a change, and not only a timer.
    is_changed: bool,
    is_running: bool,
    is_urgent: bool,
    rests_until: Option<Instant>,
    /// When the oldest run was due whose result is not yet stored.
    unreported_since: Option<Instant>,
}

#[derive(Default)]
pub struct Queue {
    slots: HashMap<Job, Slot>,
    waiting: BTreeSet<(Instant, Job)>,
}

impl Queue {
    pub fn push(&mut self, job: Job, urgency: Urgency, now: Instant) {
        let slot = self.slots.entry(job.clone()).or_default();
        let due = match urgency {
            Urgency::Now => now,
            Urgency::Soon => slot.rests_until.map_or(now, |rest| rest.max(now)),
            Urgency::After(delay) => slot.rests_until.unwrap_or(now).max(now + delay),
        };
        slot.is_changed |= !matches!(urgency, Urgency::After(_));
        slot.is_urgent |= matches!(urgency, Urgency::Now);
        if slot.due.is_none_or(|earlier| due < earlier) {
            if let Some(earlier) = slot.due.replace(due) {
                self.waiting.remove(&(earlier, job.clone()));
            }
            if !slot.is_running {
                self.waiting.insert((due, job));
            }
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.waiting.first().map(|(due, _)| *due)
    }

    pub fn take_due(&mut self, now: Instant) -> Option<Job> {
        self.next_due().filter(|due| *due <= now)?;
        let (due, job) = self.waiting.pop_first()?;
        let slot = self.slots.entry(job.clone()).or_default();
        *slot = Slot { is_running: true, unreported_since: slot.unreported_since.or(Some(due)), ..Slot::default() };
        Some(job)
    }

    /// The stored status has all that the running job has seen.
    pub fn mark_reported(&mut self, job: &Job) {
        self.slots.get_mut(job).into_iter().for_each(|slot| slot.unreported_since = None);
    }

    /// Since when some rollout's status has been due. It is in the future for a timer.
    pub fn unreported_since(&self) -> Option<Instant> {
        let rollouts = self.slots.iter().filter(|(job, _)| matches!(job, Job::Rollout(_)));
        rollouts.filter_map(|(_, slot)| slot.unreported_since.or(slot.due)).min()
    }

    pub fn finish(&mut self, job: &Job, rests_until: Instant) {
        let Some(slot) = self.slots.get_mut(job) else { return };
        (slot.is_running, slot.rests_until) = (false, Some(rests_until));
        slot.due = slot.due.map(|due| if slot.is_urgent { due } else { due.max(rests_until) });
        self.waiting.extend(slot.due.map(|due| (due, job.clone())));
    }

    /// Whether some rollout has yet to see a change.
    pub fn has_changed_rollouts(&self) -> bool {
        self.slots.iter().any(|(job, slot)| slot.is_changed && matches!(job, Job::Rollout(_)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn changes_during_a_run_make_one_more_run_after_the_rest() {
        let (mut queue, job, now) = (Queue::default(), Job::Collect("ns".into()), Instant::now());
        queue.push(job.clone(), Urgency::Soon, now);
        assert_eq!(queue.take_due(now), Some(job.clone()));
        queue.push(job.clone(), Urgency::Soon, now);
        queue.push(job.clone(), Urgency::Soon, now);
        assert_eq!(queue.take_due(now), None);
        queue.finish(&job, now + SECOND);
        assert_eq!(queue.take_due(now), None);
        assert_eq!(queue.take_due(now + SECOND), Some(job));
        assert_eq!(queue.next_due(), None);
    }

    #[test]
    fn a_status_stays_due_through_runs_that_do_not_store_it() {
        let (mut queue, job, now) = (Queue::default(), Job::Rollout(Arc::default()), Instant::now());
        for attempt in [now, now + SECOND] {
            queue.push(job.clone(), Urgency::Now, attempt);
            assert_eq!(queue.unreported_since(), Some(now));
            queue.take_due(attempt);
            queue.finish(&job, attempt);
        }
        assert_eq!(queue.unreported_since(), Some(now));
        queue.mark_reported(&job);
        assert_eq!(queue.unreported_since(), None);
    }

    #[test]
    fn a_new_spec_skips_the_rest_and_the_timer() {
        let (mut queue, job, now) = (Queue::default(), Job::Collect("ns".into()), Instant::now());
        queue.push(job.clone(), Urgency::Now, now);
        queue.take_due(now);
        queue.push(job.clone(), Urgency::After(SECOND * 60), now);
        queue.finish(&job, now + SECOND);
        queue.push(job.clone(), Urgency::Now, now);
        assert_eq!(queue.take_due(now), Some(job));
        assert_eq!(queue.next_due(), None);
    }
}
