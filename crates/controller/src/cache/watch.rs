//! Keeping one kind current.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::{self, Event};

use super::Cache;
use super::entry::Watched;
use crate::{Error, Resource};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A page is held as text while it is decoded, and several kinds load at once.
const PAGE: u32 = 250;

pub async fn follow(cache: Arc<Cache>, resource: Resource) {
    let client = cache.api.client().clone();
    let api: kube::Api<Watched> = match &cache.namespace {
        Some(namespace) => kube::Api::namespaced_with(client, namespace, &resource.to_kube()),
        None => kube::Api::all_with(client, &resource.to_kube()),
    };
    let mut events = watcher::watcher(api, watcher::Config::default().page_size(PAGE)).boxed();
    let (mut listed, mut pause) = (Vec::new(), FIRST_PAUSE);
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => {
                listed.clear();
                continue;
            }
            Ok(Event::InitApply(watched)) => listed.push(watched.entry),
            Ok(Event::InitDone) => cache.replace(&resource, std::mem::take(&mut listed)),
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
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
                continue;
            }
        }
        pause = FIRST_PAUSE;
    }
}
