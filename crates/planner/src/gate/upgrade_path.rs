//! A cluster that stops at an earlier commit is unfinished until it has come to the newest.

use crate::intent::Intent;
use crate::model::notice::{Notice, NoticeKind};
use crate::model::rollout::Stop;
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::value::diff::FieldChange;
use crate::model::wait::Wait;
use crate::observe::ClusterState;

/// A step for each later minor, and the whole path in words.
pub fn rest(intent: &Intent<'_>, state: &ClusterState<'_>) -> Option<(Vec<Step>, Notice)> {
    let later = Some(&intent.rollout.upgrade_path).filter(|later| !later.is_empty())?;
    let path: Vec<Stop> = [intent.rollout.stop()?].into_iter().chain(later.iter().cloned()).collect();
    let step = |pair: &[Stop]| {
        let [from, to] = [&pair[0], &pair[1]].map(|stop| stop.version.as_str());
        let status = StepStatus::Waiting { wait: Wait::Upgrade { version: from.to_owned() } };
        Step::new(StepKind::Update, state.key.clone(), status).with_changes(vec![FieldChange::new(
            "version",
            &from.into(),
            &to.into(),
        )])
    };
    let fix = "To fix one of these steps, commit its minor again, and then each later one.".to_owned();
    let notice =
        Notice::new(NoticeKind::UpgradePath, state.key.clone(), crate::intent::upgrade_path::describe(&path), fix);
    Some((path.windows(2).map(step).collect(), notice))
}
