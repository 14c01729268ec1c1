//! How long a cluster that is done keeps later waves waiting.

use jiff::Timestamp;

use super::fleet::Soaking;
use super::note::Note;
use crate::change::Change;
use crate::model::notice::{Notice, NoticeKind};
use crate::model::policy::{Policy, whole_seconds};
use crate::model::state::Activity;
use crate::model::step::Step;
use crate::model::{capi, keys};
use crate::observe::ClusterState;

#[derive(Default)]
pub struct Soak {
    pub soaking: Option<Soaking>,
    pub notice: Option<Notice>,
    pub note: Option<Note>,
}

impl Soak {
    pub fn of(changes: &[Change], activity: Activity, policy: &Policy, state: &ClusterState<'_>) -> Self {
        let Some(live) = &state.subject else { return Self::default() };
        let has_variable = policy.unreadable.iter().any(|it| it.key == keys::SOAK);
        if policy.soak.is_none() && !has_variable {
            return Self { note: Some(Note::later(keys::DONE_SINCE, None)), ..Self::default() };
        }
        let notice = |message: String| {
            let fix = "`kubectl capx approve --now` lets one of them go sooner.".to_owned();
            Some(Notice::new(NoticeKind::Soak, state.key.clone(), message, fix))
        };
        if changes.iter().any(|change| change.scheduled_for.is_none() && change.steps.iter().any(Step::takes_away)) {
            let message =
                policy.soak.map(|soak| format!("later waves wait until it has been done and Available for {soak:#}"));
            return Self {
                soaking: None,
                notice: message.and_then(notice),
                note: Some(Note::first(keys::DONE_SINCE, None)),
            };
        }
        if activity != Activity::Idle || state.observed.is_assumed_finished() || live.is_deleting() {
            return Self::default();
        }
        let recorded = live.annotation(keys::DONE_SINCE).and_then(|text| text.parse::<Timestamp>().ok());
        let done = recorded.unwrap_or(whole_seconds(state.now));
        let availability = ["Available", "Ready"].into_iter().find_map(|kind| capi::condition(live, kind));
        let since =
            availability.map_or(Some(done), |it| it.is_true().then(|| it.since().map_or(done, |it| it.max(done))));
        let until = since.zip(policy.soak).and_then(|(since, soak)| since.checked_add(soak).ok());
        let soaking = until
            .is_none_or(|until| until > state.now)
            .then(|| Soaking { cluster: format!("{}/{}", state.key.namespace, state.key.name), until });
        let message = soaking.as_ref().map(|_| match until {
            Some(until) => format!("it soaks until {until}, and later waves wait for that"),
            None => "it is not Available, so its soak has not begun, and later waves wait for that".to_owned(),
        });
        Self {
            soaking,
            notice: message.and_then(notice),
            note: Some(Note::later(keys::DONE_SINCE, Some(done.to_string()))),
        }
    }
}
