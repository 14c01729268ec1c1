//! List and watch, turned into a stream of events that survives a broken connection.

use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use capx_manifest::Object;

use crate::api::Api;

pub(super) enum Event {
    Present(Object),
    Gone(Object),
    Stop,
}

/// After this many failed lists in a row the API server is taken to be gone for good.
const ATTEMPTS: u32 = 120;

/// Sends what happens to each object of `kind`, for as long as the API server and the receiver live.
pub(super) fn spawn(api: Api, kind: &'static str, events: Sender<Event>) {
    let mut watcher = Watcher { api, kind, events, known: HashMap::new() };
    thread::spawn(move || {
        let mut failures = 0;
        while failures < ATTEMPTS {
            match watcher.list() {
                Ok(version) => {
                    failures = 0;
                    // However the watch broke, a new list repairs it.
                    let _ = watcher.follow(version);
                }
                Err(_) => failures += 1,
            }
            thread::sleep(Duration::from_millis(500));
        }
    });
}

struct Watcher {
    api: Api,
    kind: &'static str,
    events: Sender<Event>,
    /// By UID, to tell what went while no watch was open.
    known: HashMap<String, Object>,
}

impl Watcher {
    fn list(&mut self) -> Result<String> {
        let (objects, version) = self.api.list_with_version(self.kind, "")?;
        let is_gone = |old: &&Object| !objects.iter().any(|object| object.uid() == old.uid());
        for object in self.known.values().filter(is_gone).cloned().collect::<Vec<_>>() {
            self.gone(object)?;
        }
        for object in objects {
            self.present(object)?;
        }
        Ok(version)
    }

    fn follow(&mut self, mut version: String) -> Result<()> {
        loop {
            for event in self.api.watch(self.kind, &version)? {
                let mut event = event?;
                let object = Object(event.remove("object").unwrap_or_default());
                version = object.resource_version().unwrap_or_default().into();
                match event.str("type") {
                    Some("ADDED" | "MODIFIED") => self.present(object)?,
                    Some("DELETED") => self.gone(object)?,
                    Some("BOOKMARK") => {}
                    _ => bail!("the watch failed: {}", object.0),
                }
            }
        }
    }

    fn present(&mut self, mut object: Object) -> Result<()> {
        object.remove("metadata.managedFields");
        self.known.insert(object.uid().unwrap_or_default().into(), object.clone());
        Ok(self.events.send(Event::Present(object))?)
    }

    fn gone(&mut self, object: Object) -> Result<()> {
        self.known.remove(object.uid().unwrap_or_default());
        Ok(self.events.send(Event::Gone(object))?)
    }
}
