use capx_manifest::{Key, Object};
use capx_planner::model::count::Count;
use capx_planner::model::step::StepKind;
use capx_planner::model::value::diff::FieldChange;

use super::*;

/// A controller's passes, a minute apart. Each content is a word, and a commit's id is its subject.
struct Story {
    history: History,
    state: Option<State>,
    minute: i64,
    sighting: Sighting,
}

impl Story {
    fn new() -> Self {
        let mut story = Self { history: History::default(), state: None, minute: 0, sighting: Sighting::default() };
        story.commit("adopt", "good").pass(State::Ready, &[], &[]);
        story
    }

    fn commit(&mut self, id: &str, content: &str) -> &mut Self {
        self.sighting.attribution = Attribution::new(vec![Commit::new(id, id, "Operator", false)], id);
        self.sighting.content = Some(content.into());
        self
    }

    fn pass(&mut self, state: State, written: &[Step], left: &[Step]) -> &mut Self {
        let mut status = RolloutStatus::blank(&Object::default(), state, "1.35 skips a minor".into());
        status.steps = left.to_vec();
        (self.sighting.written, self.sighting.is_planned) = (written.to_vec(), true);
        self.minute += 1;
        let history = self.history.clone().after(self.state, &status, &self.sighting, minute(self.minute));
        // As after a restart, only what is stored goes on.
        self.history = serde_json::from_value(serde_json::json!(history)).unwrap();
        self.state = Some(state);
        self
    }

    fn rolls(&mut self, images: [&str; 2], machines: u32) -> &mut Self {
        self.pass(State::Progressing, &[replace(images, machines, StepStatus::Ready)], &[running(images, machines)])
    }

    fn ends(&mut self) -> Vec<String> {
        self.pass(State::Ready, &[], &[]);
        let line = |it: &Record| format!("{} {}: {}", ids(&it.attribution), it.outcome.unwrap(), it.tally());
        self.history.past.iter().rev().map(line).collect()
    }

    fn blames(&self) -> Option<String> {
        self.history.revertible().map(ids)
    }
}

fn ids(attribution: &Attribution) -> String {
    Vec::from_iter(attribution.ids()).join("+")
}

fn minute(count: i64) -> Timestamp {
    Timestamp::from_second(count * 60).unwrap()
}

fn step(kind: StepKind, path: &str, [old, new]: [&str; 2], status: StepStatus) -> Step {
    let change = FieldChange::new(path, &old.into(), &new.into());
    Step::new(kind, Key::new("", "MachineDeployment", "", "workers"), status).with_changes(vec![change])
}

fn replace(images: [&str; 2], machines: u32, status: StepStatus) -> Step {
    step(StepKind::ReplaceMachines, "image", images, status).with_machines(Count::exact(machines))
}

fn running(images: [&str; 2], left: u32) -> Step {
    replace(images, left, StepStatus::Running { message: String::new() })
}

fn waiting(images: [&str; 2], machines: u32) -> Step {
    replace(images, machines, StepStatus::held_by(Some(Wait::Resume)))
}

fn label() -> Step {
    step(StepKind::Update, "label", ["a", "b"], StepStatus::Ready)
}

#[test]
fn a_rollout_keeps_its_commit_times_cause_and_approver() {
    let mut story = Story::new();
    story.commit("image", "new").pass(State::Waiting, &[], &[waiting(["a", "b"], 3)]);
    story.sighting.approval = Some(Consent::new("admin".into(), minute(2)));
    story.rolls(["a", "b"], 3).pass(State::Progressing, &[], &[running(["a", "b"], 1)]);
    assert_eq!(story.history.since, Some(minute(3)));
    assert_eq!(story.ends(), ["image finished: 3 machines replaced"]);
    let record = &story.history.past[0];
    assert_eq!((record.start, record.rolling_since, record.end), (minute(2), Some(minute(3)), Some(minute(5))));
    assert_eq!(record.causes, ["MachineDeployment workers image: a → b"]);
    assert_eq!(record.approved.len(), 1);

    story.commit("next", "newer").rolls(["b", "c"], 3).ends();
    assert_eq!(story.history.past[0].approved, []);
}

#[test]
fn a_later_harmless_commit_is_not_blamed_and_does_not_hide_a_revert() {
    let mut story = Story::new();
    story.commit("image", "bad").rolls(["a", "b"], 3);
    story.commit("label", "bad, labelled").pass(State::Stalled, &[label()], &[running(["a", "b"], 3)]);
    assert_eq!(story.blames().unwrap(), "image");
    story.commit("revert", "good, labelled").rolls(["b", "a"], 1);
    assert_eq!(story.blames(), None);
    assert_eq!(story.ends(), ["image reverted: no machine replaced", "revert finished: 1 machine replaced"]);
    assert_eq!(story.history.past[1].later_commits[0].id, "label");
}

#[test]
fn a_superseded_rollout_counts_what_it_had_done_and_shares_the_blame() {
    let mut story = Story::new();
    story.commit("one", "b").rolls(["a", "b"], 3).pass(State::Progressing, &[], &[running(["a", "b"], 1)]);
    story.commit("two", "c").rolls(["b", "c"], 3);
    assert_eq!(story.blames().unwrap(), "two+one");
    assert_eq!(story.ends(), ["one superseded: 2 machines replaced", "two+one finished: 3 machines replaced"]);
}

#[test]
fn each_leg_of_an_upgrade_finishes() {
    let mut story = Story::new();
    let next = step(StepKind::Update, "version", ["b", "c"], StepStatus::held_by(Some(Wait::RestOfRollout)));
    story.commit("one", "b").rolls(["a", "b"], 3).pass(State::Waiting, &[], &[next]);
    story.commit("two", "c").rolls(["b", "c"], 3);
    assert_eq!(story.ends(), ["one finished: 3 machines replaced", "two finished: 3 machines replaced"]);
}

#[test]
fn a_change_that_is_called_off_while_it_waits_replaced_nothing() {
    let mut story = Story::new();
    story.commit("image", "new").pass(State::Waiting, &[], &[waiting(["a", "b"], 3)]);
    assert_eq!(story.commit("revert", "other").ends(), ["image reverted: no machine replaced"]);
}

#[test]
fn a_refused_commit_is_blamed_while_an_earlier_one_rolls_on() {
    let mut story = Story::new();
    story.commit("image", "new").rolls(["a", "b"], 3);
    story.commit("skip", "refused").pass(State::Refused, &[], &[]);
    assert_eq!(story.blames().unwrap(), "skip");
    story.commit("revert", "new").pass(State::Progressing, &[], &[running(["a", "b"], 2)]);
    assert_eq!(story.blames().unwrap(), "image");
    assert_eq!(story.ends(), ["skip reverted: no machine replaced", "image finished: 3 machines replaced"]);
    assert_eq!(story.history.past[1].causes, ["refused: 1.35 skips a minor"]);
}

#[test]
fn the_commit_that_made_a_cluster_is_never_one_to_revert() {
    let mut story = Story { history: History::default(), ..Story::new() };
    let create = Step::new(StepKind::Create, Key::new("", "Cluster", "", "prod"), StepStatus::Ready);
    story.commit("add", "new").pass(State::Refused, &[], &[]);
    assert_eq!(story.blames(), None);
    story.commit("fix", "fixed").pass(State::Stalled, &[create], &[]);
    assert_eq!((story.blames(), ids(story.history.unfinished().unwrap())), (None, "fix+add".into()));
}

#[test]
fn harmless_edits_never_push_out_a_real_rollout() {
    let mut story = Story::new();
    story.commit("image", "new").rolls(["a", "b"], 3).ends();
    for round in 0..30 {
        story.commit(&round.to_string(), &round.to_string()).pass(State::Ready, &[label()], &[]);
    }
    let kept = story.ends();
    assert_eq!(kept.len(), 20);
    assert_eq!(kept[..2], ["image finished: 3 machines replaced", "11 finished: no machine replaced"]);
}
