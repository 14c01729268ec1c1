//! Whether a commit is rolled out: what `status --wait` and a commit status both say.

use std::collections::BTreeSet;

use capx_planner::model::keys;
use capx_planner::model::rollout::{CLASS_SUFFIX, source_path};
use capx_planner::model::state::State;
use capx_planner::model::text::{counted, list_names};
use serde::{Deserialize, Serialize};

use super::{Brief, Source, Survey, engine_of};
use crate::history::{History, Outcome, is_commit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fate {
    Pending,
    Success,
    Failure,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    pub fate: Fate,
    /// One line, of counts and the names of clusters.
    pub summary: String,
}

impl Verdict {
    pub fn new(fate: Fate, summary: impl Into<String>) -> Self {
        Self { fate, summary: summary.into() }
    }
}

/// Where one cluster stands with a commit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Stuck(State),
    Reverted,
    Rolling,
    Waiting,
    Done,
}

impl Survey {
    /// `id` is a commit's id, or its start. Earlier commits count too, and later ones do not.
    pub fn verdict(&self, id: &str) -> Verdict {
        let is_attempted = |it: &&Source| it.record.attempted_revision.as_ref().is_some_and(|own| is_commit(own, id));
        if self.sources.iter().find(is_attempted).is_some_and(|it| it.record.error.is_some()) {
            return Verdict::new(Fate::Failure, "Refused: nothing of this commit is applied");
        }
        let reached = || self.sources.iter().filter(|it| it.lineage().any(|own| is_commit(own, id)));
        let arrived = self.rollouts.iter().filter(|it| self.later_than(it, id).is_some() || names(it, id));
        let sources = reached().map(|it| it.record.source.as_str()).chain(arrived.map(Brief::source));
        // Other repositories will never have it.
        let repositories = BTreeSet::from_iter(sources.map(repository));
        if repositories.is_empty() {
            return Verdict::new(Fate::Pending, "The commit has not arrived yet");
        }
        let undelivered = Vec::from_iter(reached().flat_map(|it| &it.delivery.undelivered));
        if !undelivered.is_empty() {
            return Verdict::new(Fate::Failure, format!("Refused: not written for {}", list_names(&undelivered)));
        }
        let own = self.rollouts.iter().filter(|it| repositories.contains(repository(it.source())));
        let standings = Vec::from_iter(own.map(|it| (self.standing(it, id), it.name())));
        if standings.is_empty() && reached().any(|it| it.delivery.published) {
            return Verdict::new(Fate::Pending, "The commit is published, and Flux has applied no cluster yet");
        }
        summarize(&standings, reached().any(|it| it.delivery.retrying))
    }

    /// The revisions after `id` that have reached a rollout; `None` until all of `id` has.
    fn later_than(&self, rollout: &Brief, id: &str) -> Option<Vec<&String>> {
        let source = self.sources.iter().find(|it| it.record.source == rollout.source());
        let applied = match engine_of(&rollout.object) {
            Some(engine) => Some(self.engines.get(&engine)?),
            None => None,
        };
        let lineage = match applied {
            // A commit that changes no manifest is not published, so Flux never hears of it.
            Some(applied) if source.is_none() || applied.has_publication != Some(true) => {
                Vec::from_iter(&applied.revisions)
            }
            _ => source?.lineage().collect(),
        };
        let place = lineage.iter().position(|own| is_commit(own, id))?;
        Some(lineage[..place].to_vec())
    }

    fn standing(&self, rollout: &Brief, id: &str) -> Standing {
        let later = self.later_than(rollout, id);
        let Some(status) = rollout.current().filter(|_| later.is_some() || names(rollout, id)) else {
            return Standing::Waiting;
        };
        let history = &status.history;
        let is_later = |own: &str| later.iter().flatten().any(|it| is_commit(it, crate::history::id_of(own)));
        let is_on_later = history.underway().is_none_or(|it| it.attribution.ids().all(is_later))
            && history.unfinished().is_some_and(|it| it.revision.is_some() && it.ids().all(is_later));
        let is_on_its_way = rollout.object.annotation(keys::UPGRADE_PATH).is_some();
        // Healing, scaling by others and a suspension are no part of a commit that the cluster has finished.
        let has_finished = history.since.is_some() && history.unfinished().is_none() && later.is_some();
        match status.state {
            _ if was_reverted(history, id) => Standing::Reverted,
            _ if is_on_later && !is_on_its_way && !has_taken_over(history) => Standing::Done,
            State::Progressing | State::Stalled | State::Outdated | State::Suspended if has_finished => Standing::Done,
            state if state.is_stalled() => Standing::Stuck(state),
            State::Ready if later.is_some() && !is_on_its_way => Standing::Done,
            State::Progressing => Standing::Rolling,
            _ => Standing::Waiting,
        }
    }
}

fn names(rollout: &Brief, id: &str) -> bool {
    let Some(history) = rollout.current().map(|status| &status.history) else { return false };
    history.latest().names(id) || history.unfinished().is_some_and(|it| it.names(id)) || was_reverted(history, id)
}

fn was_reverted(history: &History, id: &str) -> bool {
    let last = history.records().find(|record| record.attribution.names(id));
    last.is_some_and(|record| record.outcome == Some(Outcome::Reverted))
}

/// Whether the rollout under way also does what an earlier one left undone.
fn has_taken_over(history: &History) -> bool {
    history.underway().is_some() && history.past.first().is_some_and(|it| it.outcome == Some(Outcome::Superseded))
}

fn repository(source: &str) -> &str {
    source.strip_suffix(source_path(source)).unwrap_or(source).trim_end_matches('/')
}

fn summarize(standings: &[(Standing, String)], is_retrying: bool) -> Verdict {
    let clusters = || standings.iter().filter(|(_, name)| !name.ends_with(CLASS_SUFFIX));
    let count = |wanted: Standing| clusters().filter(|(standing, _)| *standing == wanted).count();
    let done = format!("{} of {} done", count(Standing::Done), counted(clusters().count(), "cluster"));
    let worst = standings.iter().map(|(standing, _)| *standing).min().unwrap_or(Standing::Done);
    let named = list_names(&Vec::from_iter(standings.iter().filter(|it| it.0 == worst).map(|it| &it.1)));
    match worst {
        Standing::Stuck(state) => Verdict::new(Fate::Failure, format!("{state}: {named}; {done}")),
        Standing::Reverted => Verdict::new(Fate::Failure, format!("Reverted before it had rolled out: {named}")),
        Standing::Done if is_retrying => {
            Verdict::new(Fate::Pending, format!("{done}; some objects are not written yet"))
        }
        Standing::Done => Verdict::new(Fate::Success, format!("Rolled out: {done}")),
        Standing::Rolling | Standing::Waiting => {
            let (rolling, waiting) = (count(Standing::Rolling), count(Standing::Waiting));
            Verdict::new(Fate::Pending, format!("{done}, {rolling} rolling, {waiting} waiting"))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const GIT: &str = "https://git.example/fleet";

    fn rollout(name: &str, state: &str, history: Value) -> Value {
        let status = json!({"observedGeneration": 1, "state": state, "message": "", "history": history});
        json!({"metadata": {"namespace": "a", "name": name, "generation": 1}, "spec": {"source": GIT}, "status": status})
    }

    fn on(id: &str) -> Value {
        json!({"underway": {"record": {"revision": id}}})
    }

    /// The source is at `c3`, after `c2` and `c1`.
    fn survey(rollouts: &[Value]) -> Survey {
        let mut source = Source::default();
        (source.record.source, source.record.revision) = (GIT.into(), Some("c3".into()));
        source.delivery.ancestors = vec!["c2".into(), "c1".into()];
        Survey {
            sources: vec![source],
            rollouts: serde_json::from_value(json!(rollouts)).unwrap(),
            ..Survey::default()
        }
    }

    fn says(survey: &Survey, id: &str) -> String {
        let Verdict { fate, summary } = survey.verdict(id);
        format!("{fate:?} {summary}")
    }

    #[test]
    fn a_commit_answers_for_earlier_ones_and_not_for_later_ones() {
        let fleet = survey(&[rollout("one", "Progressing", on("c2")), rollout("two", "Stalled", on("c3"))]);
        assert_eq!(says(&fleet, "c1"), "Success Rolled out: 2 of 2 clusters done");
        assert_eq!(says(&fleet, "c2"), "Pending 1 of 2 clusters done, 1 rolling, 0 waiting");
        assert_eq!(says(&fleet, "c3"), "Failure Stalled: a/two; 0 of 2 clusters done");
        assert_eq!(says(&fleet, "c4"), "Pending The commit has not arrived yet");
    }

    #[test]
    fn a_cluster_that_only_heals_holds_no_commit() {
        let healing = survey(&[rollout("one", "Progressing", json!({"since": "2026-01-01T00:00:00Z"}))]);
        assert_eq!(healing.verdict("c3").fate, Fate::Success);
        assert_eq!(survey(&[rollout("one", "Progressing", json!({}))]).verdict("c3").fate, Fate::Pending);
    }

    #[test]
    fn ready_is_not_enough() {
        let ready = rollout("one", "Ready", json!({}));
        let with = |path: &str, value: Value| {
            let mut changed = capx_manifest::Object(ready.clone());
            changed.set(path, value);
            survey(&[changed.0]).verdict("c2").fate
        };
        assert_eq!(with("metadata.generation", json!(1)), Fate::Success);
        assert_eq!(with("metadata.generation", json!(2)), Fate::Pending);
        assert_eq!(with("metadata.annotations", json!({keys::UPGRADE_PATH: "[]"})), Fate::Pending);
        assert_eq!(with("status.history.past", json!([{"revision": "c2", "outcome": "reverted"}])), Fate::Failure);
        // Another directory of the same repository has yet to be synced; another repository never will be.
        assert_eq!(with("spec.source", json!(format!("{GIT}//eu"))), Fate::Pending);
        assert_eq!(with("spec.source", json!("https://git.example/other")), Fate::Success);

        let mut empty = survey(&[]);
        empty.sources[0].delivery.published = true;
        assert_eq!(empty.verdict("c3").fate, Fate::Pending);

        let mut fleet = survey(&[ready]);
        fleet.sources[0].delivery.retrying = true;
        assert_eq!(fleet.verdict("c3").fate, Fate::Pending);
        fleet.sources[0].delivery.undelivered = vec!["a/huge".into()];
        assert_eq!(says(&fleet, "c3"), "Failure Refused: not written for a/huge");
    }
}
