//! Keeping one kind current.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::{self, Event};
use tokio::time::{Instant, sleep_until};

use super::Cache;
use super::entry::Watched;
use crate::backoff::Backoff;
use crate::{Error, Resource};

/// A page is held as text while it is decoded, and several kinds load at once.
const PAGE: u32 = 250;
/// A watch that resumes without a list does not say so. By then it would have failed again.
const RESUMING: Duration = Duration::from_secs(35);

pub async fn follow(cache: Arc<Cache>, resource: Resource) {
    let client = cache.api.client().clone();
    let api: kube::Api<Watched> = match &cache.namespace {
        Some(namespace) => kube::Api::namespaced_with(client, namespace, &resource.to_kube()),
        None => kube::Api::all_with(client, &resource.to_kube()),
    };
    let mut events = watcher::watcher(api, watcher::Config::default().page_size(PAGE)).boxed();
    let (mut listed, mut failures) = (Vec::new(), 0_u32);
    let (mut is_listing, mut resumed_by) = (true, None);
    loop {
        let event = tokio::select! {
            biased;
            event = events.next() => event,
            () = sleep_until(resumed_by.unwrap_or_else(Instant::now)), if resumed_by.is_some() && !is_listing => {
                resumed_by = None;
                cache.recover(&resource);
                continue;
            }
        };
        let Some(event) = event else { return };
        match event {
            Ok(Event::Init) => {
                listed.clear();
                is_listing = true;
                continue;
            }
            Ok(Event::InitApply(watched)) => listed.push(watched.entry),
            Ok(Event::InitDone) => {
                (is_listing, resumed_by) = (false, None);
                cache.replace(&resource, std::mem::take(&mut listed));
            }
            Ok(Event::Apply(watched)) => cache.put(&resource, watched.entry),
            Ok(Event::Delete(watched)) => cache.delete(&resource, &watched.entry),
            Err(error) => {
                let failure = match error {
                    watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error) => {
                        Error::of(error, &["get", "watch", "list"], &resource, "")
                    }
                    other => {
                        Error::Unavailable { doing: format!("watch {}", resource.plural), cause: other.to_string() }
                    }
                };
                tracing::warn!(kind = resource.kind, "{failure}");
                cache.fail(&resource, failure);
                tokio::time::sleep(Backoff::SERVER.pause(failures)).await;
                (failures, resumed_by) = (failures.saturating_add(1), Some(Instant::now() + RESUMING));
                continue;
            }
        }
        failures = 0;
    }
}
