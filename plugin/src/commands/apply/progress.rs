//! Telling what the controller does, and keeping its last word for an `apply` that is cut short.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use capx_controller::engine::Observer;
use capx_controller::rollout_status::RolloutStatus;
use capx_manifest::Key;
use capx_planner::model::state::State;
use capx_planner::model::step::Step;

use crate::live::describe;
use crate::live::text::Text;
use crate::ui::{Tone, Ui};

pub type Statuses = BTreeMap<Key, RolloutStatus>;

pub struct Progress {
    ui: Ui,
    latest: Mutex<Statuses>,
}

impl Progress {
    pub fn new(ui: Ui) -> Self {
        Self { ui, latest: Mutex::default() }
    }

    pub fn latest(&self) -> MutexGuard<'_, Statuses> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, rollout: &Key, text: Text) {
        self.ui.note(Text::new(Tone::Quiet, format!("{}: ", rollout.name)).append(text).into());
    }
}

impl Observer for Progress {
    fn reconciled(&self, rollout: &Key, status: &RolloutStatus, _took: Duration) {
        let before = self.latest().insert(rollout.clone(), status.clone());
        let is_underway = status.is_active() || status.state == State::Waiting;
        if is_underway && before.is_none_or(|before| before.message != status.message) {
            self.tell(rollout, Text::new(Tone::Quiet, &status.message));
        }
    }

    fn acted(&self, rollout: &Key, step: &Step) {
        describe::step(step).lines().into_iter().for_each(|line| self.tell(rollout, line));
    }

    fn collected(&self, copy: &Key) {
        self.ui.note(Text::plain(format!("deleted {copy}, an unused copy")).into());
    }
}
