//! Whether the stored statuses say what a plan made now would say.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::time::Instant;

use super::{Engine, lock};
use crate::heartbeat::Coverage;

/// How long a change may wait for its status.
const LONGEST_LAG: Duration = Duration::from_secs(3);

/// Asks a running [`Controller`](super::Controller) how it keeps up.
#[derive(Clone, Default)]
pub struct Pulse(Arc<Mutex<Weak<Engine>>>);

impl Pulse {
    pub(super) fn follow(&self, engine: &Arc<Engine>) {
        *lock(&self.0) = Arc::downgrade(engine);
    }

    /// `None` unless the controller runs and has caught up.
    pub fn coverage(&self) -> Option<Coverage> {
        let engine = lock(&self.0).upgrade()?;
        let watching_since = engine.cache.current_since()?;
        let backlog_since = engine.signals.queue().unreported_since();
        has_caught_up(watching_since, backlog_since, Instant::now())
            .then(|| engine.options.namespace.clone().map_or(Coverage::AllNamespaces, Coverage::Namespace))
    }
}

/// What a list has brought may have happened at any time before it.
fn has_caught_up(watching_since: Instant, backlog_since: Option<Instant>, now: Instant) -> bool {
    backlog_since.is_none_or(|since| since > watching_since && since + LONGEST_LAG > now)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_controller_is_behind_until_it_has_worked_off_a_list_and_whenever_a_change_waits_long() {
        let start = Instant::now();
        let at = |second| start + Duration::from_secs(second);
        let cases = [(None, 11, true), (Some(10), 11, false), (Some(20), 21, true), (Some(20), 24, false)];
        for (backlog, now, expected) in cases {
            assert_eq!(has_caught_up(at(10), backlog.map(at), at(now)), expected, "{backlog:?} {now}");
        }
    }
}
