//! Gathering what the gate lets through, and the steps that it holds.

use std::collections::BTreeSet;

use capx_manifest::Key;
use jiff::Timestamp;

use crate::change::Change;
use crate::model::action::Action;
use crate::model::notice::{Notice, NoticeKind, Refusal};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::wait::Wait;

#[derive(Default)]
pub struct Outcome {
    pub steps: Vec<Step>,
    pub writes: Vec<Action>,
    pub notices: Vec<Notice>,
    pub refusals: Vec<Refusal>,
    pub recheck_at: Option<Timestamp>,
    written: BTreeSet<Key>,
}

impl Outcome {
    /// `made` goes ahead in place of `held`, which lists the greater changes first.
    pub fn add(&mut self, made: Option<&Change>, held: &[(&Change, Wait)]) {
        for change in made.into_iter().chain(held.iter().map(|(change, _)| *change)) {
            let is_made = made.is_some_and(|made| std::ptr::eq(made, change));
            extend_distinct(&mut self.refusals, change.refusals.iter());
            extend_distinct(
                &mut self.notices,
                change.notices.iter().filter(|it| is_made || it.kind != NoticeKind::Drift),
            );
        }
        if let Some(made) = made {
            // Several groups may share a template. Its first write stands, and the next plan sees the rest.
            let is_repeat =
                |step: &&Step| step.object.kind.ends_with("Template") && self.written.contains(&step.object);
            self.steps.extend(made.steps.iter().filter(|step| !is_repeat(step)).cloned());
            self.writes.extend(made.writes.iter().filter(|write| self.written.insert(write.key())).cloned());
            self.recheck_at = self.recheck_at.into_iter().chain(made.recheck_at).min();
        }
        for (change, wait) in held {
            let lesser = change.otherwise.as_ref().map_or(&[][..], |lesser| &lesser.steps);
            let going = made.map_or(&[][..], |made| &made.steps);
            let waiting = change.steps.iter().filter_map(|step| beyond(&beyond(step, lesser)?, going));
            let waiting = Vec::from_iter(waiting.map(|step| waiting_for(step, wait)));
            extend_distinct(&mut self.steps, waiting.iter());
        }
    }

    /// Takes back the writes, but for those of `spared`.
    pub fn hold(&mut self, wait: &Wait, spared: Option<&Key>) {
        self.writes.retain(|write| Some(&write.key()) == spared);
        self.notices.retain(|notice| notice.kind != NoticeKind::Drift || Some(&notice.object) == spared);
        let held = |step: Step| if Some(&step.object) == spared { step } else { waiting_for(step, wait) };
        self.steps = std::mem::take(&mut self.steps).into_iter().map(held).collect();
    }
}

fn extend_distinct<'a, T: Clone + PartialEq + 'a>(list: &mut Vec<T>, more: impl Iterator<Item = &'a T>) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}

fn waiting_for(step: Step, wait: &Wait) -> Step {
    match step.status {
        StepStatus::Ready => Step { status: StepStatus::Waiting { wait: wait.clone() }, ..step },
        _ => step,
    }
}

/// What a held step does that the steps of its lesser change do not.
fn beyond(step: &Step, lesser: &[Step]) -> Option<Step> {
    let mut twins = lesser.iter().filter(|other| other.object == step.object);
    let is_edit = |step: &Step| matches!(step.kind, StepKind::Update | StepKind::RevertDrift);
    match step.kind {
        StepKind::Adopt => None,
        StepKind::Create if step.object.kind.ends_with("Template") => None,
        _ if is_edit(step) => match twins.find(|twin| is_edit(twin)) {
            Some(twin) => {
                let changes: Vec<_> =
                    step.changes.iter().filter(|change| !twin.changes.contains(change)).cloned().collect();
                let removes = step.removes.filter(|_| twin.removes.is_none());
                (!changes.is_empty()).then(|| Step { changes, removes, ..step.clone() })
            }
            None => Some(step.clone()),
        },
        _ => (!twins.any(|twin| twin.kind == step.kind && twin.changes == step.changes)).then(|| step.clone()),
    }
}
