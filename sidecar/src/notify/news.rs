//! What there is to tell of a rollout or a source, and what of that a receiver has not heard.

use std::collections::BTreeSet;

use capx_controller::delivery::Source;
use capx_controller::history::{Attribution, Outcome, Record, short};
use capx_controller::rollout_status::RolloutStatus;
use capx_manifest::Key;
use capx_planner::model::state::State;
use capx_planner::model::text::list_names;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Reason {
    Started,
    Finished,
    Reverted,
    NeedsApproval,
    NeedsResume,
    Vanished,
    Outdated,
    Stalled,
    Refused,
}

impl Reason {
    /// Whether it goes on only once a person acts.
    pub fn is_trouble(self) -> bool {
        !matches!(self, Self::Started | Self::Finished | Self::Reverted)
    }
}

#[derive(Clone, Debug)]
pub struct News {
    /// The same for as long as it is the same news.
    pub id: String,
    pub reason: Reason,
    pub at: Timestamp,
    /// What follows the name of the cluster or the source.
    pub message: String,
    pub change: Attribution,
}

/// What one receiver has heard of one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Told {
    /// It is not told of starts and ends before this, when it was set up.
    pub since: Timestamp,
    pub ids: BTreeSet<String>,
}

impl Told {
    /// Forgets what can no longer come up. Trouble is kept while it `may_return`, so that it is told once.
    pub fn tidy(&mut self, news: &[News], may_return: impl Fn(&str) -> bool) {
        self.ids.retain(|id| news.iter().any(|it| it.id == *id) || may_return(id));
    }

    pub fn lacks(&self, news: &News) -> bool {
        !self.ids.contains(&news.id) && (news.reason.is_trouble() || news.at >= self.since)
    }
}

/// The oldest first.
pub fn of_rollout(key: &Key, status: &RolloutStatus) -> Vec<News> {
    let history = &status.history;
    let mut news = Vec::from_iter(history.past.iter().rev().chain(history.underway()).flat_map(of_record));
    news.sort_by_key(|it| it.at);
    let (reason, words) = match status.state {
        State::Stalled => (Reason::Stalled, "has stalled"),
        State::Refused => (Reason::Refused, "is refused"),
        State::NeedsResume => (Reason::NeedsResume, "needs a resume"),
        State::Vanished => (Reason::Vanished, "has vanished"),
        State::Outdated => (Reason::Outdated, "is outdated"),
        _ if status.needs_approval() => (Reason::NeedsApproval, "needs an approval"),
        _ => return news,
    };
    let next = format!("See `kubectl capx status {} -n {}`.", key.name, key.namespace);
    let approval = status.steps.iter().find(|step| reason == Reason::NeedsApproval && step.needs_approval());
    let detail = approval.map_or(status.message.clone(), |step| format!("{step}: {}", step.status));
    news.push(News {
        id: format!("{reason:?}{}", trouble_with(status)),
        reason,
        at: history.since.unwrap_or_default(),
        message: format!("{words}: {}. {next}", detail.trim_end_matches('.')),
        change: history.unfinished().cloned().unwrap_or_default(),
    });
    news
}

/// Whether trouble that was told is with a change that is still unfinished.
pub fn may_return(id: &str, status: &RolloutStatus) -> bool {
    status.state != State::Ready && id.ends_with(&trouble_with(status))
}

fn trouble_with(status: &RolloutStatus) -> String {
    format!("@{}", status.history.unfinished().and_then(|it| it.revision.as_deref()).map(short).unwrap_or_default())
}

fn of_record(record: &Record) -> impl Iterator<Item = News> {
    let news = |reason: Reason, at, message| News {
        id: format!("{reason:?}{}", record.number),
        reason,
        at,
        message,
        change: record.attribution.clone(),
    };
    let causes = if record.causes.is_empty() { String::new() } else { format!(": {}", list_names(&record.causes)) };
    let started = record.rolling_since.map(|at| news(Reason::Started, at, format!("has started to roll{causes}.")));
    let ended = record.end.and_then(|at| match record.outcome? {
        Outcome::Finished if started.is_some() => {
            Some(news(Reason::Finished, at, format!("has finished its rollout: {}.", record.tally())))
        }
        Outcome::Reverted => Some(news(Reason::Reverted, at, format!("had its change reverted: {}.", record.tally()))),
        _ => None,
    });
    started.into_iter().chain(ended)
}

/// A commit of which nothing, or not all, is written. A Git host that cannot be reached is left to the metrics.
pub fn of_source(Source { record, delivery, .. }: &Source, now: Timestamp) -> Option<News> {
    let (revision, message) = match record.attempted_revision.as_ref().zip(record.error.as_ref()) {
        Some((revision, error)) => (revision, format!("is refused, and nothing of it is applied: {error}")),
        None if delivery.undelivered.is_empty() => return None,
        None => {
            let (clusters, problems) = (list_names(&delivery.undelivered), list_names(&record.problems));
            (record.revision.as_ref()?, format!("is refused for {clusters}: {problems}"))
        }
    };
    let change = Attribution::new(Vec::new(), revision);
    Some(News { id: format!("Refused@{}", short(revision)), reason: Reason::Refused, at: now, message, change })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn time(minute: u32) -> String {
        format!("2026-01-01T00:{minute:02}:00Z")
    }

    /// What a receiver hears now.
    fn hear(told: &mut Told, state: &str, history: &Value) -> Vec<Reason> {
        let status = json!({"observedGeneration": 1, "state": state, "message": "", "history": history});
        let status = serde_json::from_value(status).unwrap();
        let news = of_rollout(&Key::default(), &status);
        told.tidy(&news, |id| may_return(id, &status));
        let fresh = Vec::from_iter(news.into_iter().filter(|it| told.lacks(it)));
        told.ids.extend(fresh.iter().map(|it| it.id.clone()));
        fresh.iter().map(|it| it.reason).collect()
    }

    #[test]
    fn each_thing_is_told_once_and_none_from_before_the_receiver_was_set_up() {
        let mut told = Told { since: time(10).parse().unwrap(), ..Told::default() };
        let old = json!({"number": 1, "rollingSince": time(1), "end": time(2), "outcome": "finished"});
        let rolling =
            json!({"past": [old], "underway": {"record": {"number": 2, "revision": "b", "rollingSince": time(11)}}});
        assert_eq!(hear(&mut told, "Progressing", &rolling), [Reason::Started]);
        assert_eq!(hear(&mut told, "Stalled", &rolling), [Reason::Stalled]);
        assert_eq!([hear(&mut told, "Progressing", &rolling), hear(&mut told, "Stalled", &rolling)], [[], []]);

        // The receiver was down for all of the revert.
        let reverted = json!({"number": 2, "rollingSince": time(11), "end": time(20), "outcome": "reverted"});
        let revert = json!({"number": 3, "rollingSince": time(20), "end": time(25), "outcome": "finished"});
        let harmless = json!({"number": 4, "end": time(30), "outcome": "finished"});
        let over = json!({"past": [harmless, revert, reverted, old]});
        assert_eq!(hear(&mut told, "Ready", &over), [Reason::Reverted, Reason::Started, Reason::Finished]);
        assert_eq!([hear(&mut told, "Ready", &over), hear(&mut told, "Stalled", &over)].concat(), [Reason::Stalled]);
    }
}
