//! A report that watches keep current.

use std::sync::Arc;
use std::time::Duration;

use capx_controller::Reader;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::gather::{Query, Readers, gather_from};
use super::report::Report;
use crate::ui::Ui;

const TICK: Duration = Duration::from_secs(1);
/// Time alone can stall a cluster, and a provider or capx itself may be installed meanwhile.
const LOOK_AGAIN: Duration = Duration::from_secs(30);
/// It spends at most a fifth of its time on reports, whatever the size of the fleet.
const REST_PER_REPORT: u32 = 4;

pub struct Live<'a> {
    query: Query<'a>,
    changed: Arc<Notify>,
    readers: Readers,
    _watches: DropGuard,
    rests_until: Instant,
    looked_at: Instant,
    is_failing: bool,
}

impl<'a> Live<'a> {
    pub fn new(query: Query<'a>) -> Self {
        let (changed, stop, now) = (Arc::new(Notify::new()), CancellationToken::new(), Instant::now());
        let watch = |namespace: Option<&str>| {
            Reader::watching(query.management.api.clone(), namespace, changed.clone(), stop.clone())
        };
        let readers = Readers::new(query, watch);
        Self {
            query,
            changed,
            readers,
            _watches: stop.drop_guard(),
            rests_until: now,
            looked_at: now,
            is_failing: false,
        }
    }

    pub async fn first(&mut self) -> crate::error::Result<Report> {
        let began = Instant::now();
        let report = gather_from(self.query, &mut self.readers).await;
        self.rests_until = Instant::now() + began.elapsed() * REST_PER_REPORT;
        report
    }

    /// A new report, or `None` after a second without one.
    pub async fn next(&mut self, ui: &Ui) -> Option<Report> {
        let tick = Instant::now() + TICK;
        sleep_until(self.rests_until.min(tick)).await;
        if self.rests_until > tick {
            return None;
        }
        let has_changed = timeout(TICK, self.changed.notified()).await.is_ok();
        let is_broken = self.is_failing || self.readers.is_behind();
        let is_due = is_broken || self.looked_at.elapsed() >= LOOK_AGAIN;
        if !has_changed && !is_due {
            return None;
        }
        // A watch that has failed may have missed something. Without the right to watch, this lists again and again.
        if is_broken {
            *self = Self { is_failing: self.is_failing, ..Self::new(self.query) };
        }
        let is_reachable = !is_due || self.query.management.api.refresh_catalog().await.is_ok();
        let report = if is_reachable { self.first().await.ok() } else { None };
        if is_due {
            (self.looked_at, self.rests_until) = (Instant::now(), self.rests_until.max(Instant::now() + TICK * 2));
        }
        if report.is_none() && !self.is_failing {
            ui.warning("cannot read the management cluster, so this is out of date; trying again");
        }
        self.is_failing = report.is_none();
        report
    }

    pub fn is_failing(&self) -> bool {
        self.is_failing
    }
}
