//! From a change in the cache to the jobs that it concerns.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use capx_manifest::Key;
use capx_planner::gate::scheduler::Scheduler;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::lock;
use super::queue::{Job, Queue, Urgency};
use crate::Resource;
use crate::cache::{Entry, Interest, Listener};

/// Lets the write that a commit asks for go first.
const COLLECT_AFTER: Duration = Duration::from_secs(1);

pub struct Signals {
    queue: Mutex<Queue>,
    /// A subscription fires once; the job renews it when it reads again.
    subscribers: Mutex<BTreeSet<(Interest, Job)>>,
    pub fleet: Mutex<Scheduler>,
    pub woken: Notify,
}

impl Signals {
    pub fn new(max_rolling: Option<usize>) -> Self {
        Self {
            queue: Mutex::default(),
            subscribers: Mutex::default(),
            fleet: Mutex::new(Scheduler::new(max_rolling)),
            woken: Notify::new(),
        }
    }

    pub fn queue(&self) -> MutexGuard<'_, Queue> {
        lock(&self.queue)
    }

    pub fn scheduler(&self) -> MutexGuard<'_, Scheduler> {
        lock(&self.fleet)
    }

    pub fn wake(&self, job: Job, urgency: Urgency) {
        self.queue().push(job, urgency, Instant::now());
        self.woken.notify_one();
    }

    pub fn subscribe(&self, interest: Interest, job: &Job) {
        lock(&self.subscribers).insert((interest, job.clone()));
    }

    fn take_subscribers(&self, interest: Interest) -> Vec<Job> {
        let mut subscribers = lock(&self.subscribers);
        let own = subscribers.range(..=(interest, Job::LAST)).rev().take_while(|(other, _)| *other == interest);
        let own = Vec::from_iter(own.cloned());
        own.into_iter().rev().filter_map(|it| subscribers.take(&it)).map(|(_, job)| job).collect()
    }

    pub fn wake_all(&self) {
        let rollouts = self.scheduler().rollouts();
        rollouts.into_iter().for_each(|key| self.wake(Job::Rollout(Arc::new(key)), Urgency::Soon));
    }

    /// Wakes the clusters whose wait for the fleet has ended or changed.
    pub fn release_turns(&self) {
        let released = self.scheduler().release();
        released.into_iter().for_each(|key| self.wake(Job::Rollout(Arc::new(key)), Urgency::Now));
    }

    pub fn is_at_rest(&self) -> bool {
        let is_settled = self.scheduler().is_at_rest();
        is_settled && !self.queue().has_changed_rollouts()
    }
}

impl Listener for Signals {
    fn changed(&self, resource: &Resource, old: Option<&Entry>, new: Option<&Entry>) {
        if let Some(entry) = new.or(old).filter(|_| *resource == Resource::rollouts()) {
            let key = Key::new(&resource.group, &resource.kind, &entry.namespace, &entry.name);
            let is_news = self.scheduler().observe(&key, new.map(Entry::parse).as_ref());
            if is_news {
                self.wake(Job::Collect(key.namespace.clone()), Urgency::After(COLLECT_AFTER));
                self.wake(Job::FindOrphans, Urgency::After(COLLECT_AFTER));
                self.wake(Job::Rollout(Arc::new(key)), Urgency::Now);
            } else {
                // Only its status has changed, which no plan reads.
                return;
            }
        }
        for interest in old.into_iter().chain(new).flat_map(|entry| entry.interests(resource)) {
            for job in self.take_subscribers(interest) {
                let urgency =
                    if matches!(job, Job::Rollout(_)) { Urgency::Soon } else { Urgency::After(COLLECT_AFTER) };
                self.wake(job, urgency);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_takes_every_subscriber_of_its_own_once() {
        let signals = Signals::new(None);
        let jobs = [Job::Rollout(Arc::default()), Job::Collect("ns".into()), Job::FindOrphans];
        let interests = ["a", "b", "c"].map(|name| Interest::object("group", "Kind", "ns", name));
        for interest in interests.into_iter().chain(interests) {
            jobs.iter().for_each(|job| signals.subscribe(interest, job));
        }
        for interest in interests {
            assert_eq!(signals.take_subscribers(interest), jobs);
            assert_eq!(signals.take_subscribers(interest), []);
        }
    }
}
