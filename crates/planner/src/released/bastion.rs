use capx_manifest::Object;
use jiff::{SignedDuration, Timestamp};

use super::plan::{self, Action, Notice};
use crate::change::bastion_request::{self, Next};
pub use crate::change::bastion_request::{NoRecreation, request_recreation};
pub use crate::model::bastions::{ConfigError, Row, Strategy, Table};
use crate::model::step::StepStatus;
pub use crate::observe::bastion::{Bastion, Cycle, CyclePhase, Phase, Site, find};

#[derive(Clone, Debug)]
pub enum Manual {
    Write(Action),
    Wait { message: String, recheck_at: Option<Timestamp> },
    Stalled(String),
    Done,
}

pub fn next_manual_step(site: &Site<'_>, now: Timestamp, patience: SignedDuration) -> Manual {
    match bastion_request::next_step(site, now, patience) {
        Next::Write(action) => Manual::Write(action),
        Next::Follow(StepStatus::Stalled { message }, _) => Manual::Stalled(message),
        Next::Follow(status, recheck_at) => Manual::Wait { message: status.to_string(), recheck_at },
        Next::Done => Manual::Done,
    }
}

#[doc(hidden)]
impl Site<'_> {
    pub fn address_notice(&self, address: Option<&str>, holder: &Object) -> Option<Notice> {
        plan::notices(self.address_warning(address, holder)).pop()
    }

    pub fn notices(&self, cluster: &str) -> Vec<Notice> {
        plan::notices(self.warnings(cluster))
    }
}
