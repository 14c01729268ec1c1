//! Noticing a provider that is installed, upgraded or removed while capx runs.

use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use kube::core::{DynamicObject, PartialObjectMeta};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};

use super::Engine;
use crate::Resource;

/// Discovery follows a CRD with a delay, so look again a few times.
const LOOKS: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(5)];

pub async fn follow(engine: Arc<Engine>) {
    let api = &engine.cache.api;
    let definitions: kube::Api<PartialObjectMeta<DynamicObject>> =
        kube::Api::all_with(api.client().clone(), &Resource::definitions().to_kube());
    // From the server's cache: CRDs are large, and only their changing matters here.
    let mut events = watcher::watcher(definitions, watcher::Config::default().any_semantic()).default_backoff().boxed();
    let mut known = api.catalog();
    let mut looks: &[Duration] = &[];
    loop {
        let pause = looks.first().copied();
        tokio::select! {
            event = events.next() => {
                match event {
                    Some(Ok(Event::Apply(_) | Event::Delete(_))) => looks = &LOOKS,
                    Some(Ok(Event::InitDone)) if looks.is_empty() => looks = &LOOKS[..1],
                    Some(Ok(_)) => {}
                    Some(Err(error)) => tracing::debug!("cannot watch CustomResourceDefinitions: {error}"),
                    None => return,
                }
                continue;
            }
            () = tokio::time::sleep(pause.unwrap_or_default()).fuse(), if pause.is_some() => {}
        }
        match api.refresh_catalog().await {
            Ok(catalog) => {
                looks = &looks[1..];
                if catalog != known {
                    engine.cache.retain_served(&catalog);
                    if let Err(error) = engine.rewatch_rollouts().await {
                        tracing::warn!("{error}");
                    }
                    engine.signals.wake_all();
                    known = catalog;
                }
            }
            Err(error) => {
                tracing::warn!("{error}");
                looks = &LOOKS[1..];
            }
        }
    }
}

impl Engine {
    /// capx's own CRD can be removed and installed again too.
    async fn rewatch_rollouts(&self) -> Result<(), crate::Error> {
        if self.events.is_some() { self.watch_rollouts().await } else { Ok(()) }
    }
}
