//! Following one object by its name.

use capx_controller::Resource;
use capx_controller::backoff::Backoff;
use capx_manifest::Object;
use futures::StreamExt;
use kube::api::DynamicObject;
use kube::runtime::watcher::{self, Event};

/// Never ends. Tells `seen` of the object as it is at first and after each change, or why it cannot be listed.
pub async fn watch_one(
    client: &kube::Client,
    resource: &Resource,
    namespace: &str,
    name: &str,
    mut seen: impl FnMut(Result<Option<Object>, kube::Error>),
) {
    let api: kube::Api<DynamicObject> = kube::Api::namespaced_with(client.clone(), namespace, &resource.to_kube());
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    let plain = |object: DynamicObject| serde_json::to_value(object).ok().map(Object);
    let mut failures = 0_u32;
    loop {
        let (mut events, mut listed) = (watcher::watcher(api.clone(), config.clone()).boxed(), None);
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed = None,
                Ok(Event::InitApply(object)) => listed = plain(object),
                Ok(Event::InitDone) => seen(Ok(listed.take())),
                Ok(Event::Apply(object)) => seen(Ok(plain(object))),
                Ok(Event::Delete(_)) => seen(Ok(None)),
                Err(watcher::Error::InitialListFailed(error)) => {
                    failures = failures.saturating_add(1);
                    seen(Err(error));
                    break;
                }
                // A watch that breaks is ordinary: listing anew tells whether anything is wrong.
                Err(_) => {
                    failures = 1;
                    break;
                }
            }
        }
        tokio::time::sleep(Backoff::SERVER.pause(failures)).await;
    }
}
