//! Reading RolloutSources.

use std::sync::Arc;

use capx_controller::delivery::Source;
use capx_controller::{Reader, source_record};
use capx_manifest::Object;
use capx_planner::model::observed::{Observed, Selector};
use capx_planner::model::rollout;

use super::connection::Management;

/// A reader for each place that is not known to be forbidden.
pub struct Sources([Option<Reader>; 2]);

impl Sources {
    pub fn new(management: &Management, reader: impl Fn(Option<&str>) -> Reader) -> Self {
        Self(management.sidecar_namespaces().map(|namespace| Some(reader(namespace))))
    }

    /// From the first reader that may list them.
    pub async fn read(&mut self) -> Vec<Arc<Object>> {
        let all = |observed: &dyn Observed| observed.select(rollout::GROUP, source_record::KIND, &Selector::All);
        for place in &mut self.0 {
            let Some(reader) = place else { continue };
            match reader.read_permitted(all).await {
                Ok((found, forbidden)) if forbidden.is_empty() => return found,
                Ok(_) => *place = None,
                Err(_) => {}
            }
        }
        Vec::new()
    }

    pub fn is_behind(&self) -> bool {
        self.0.iter().flatten().any(Reader::is_behind)
    }
}

impl Management {
    /// Where to look, in turn: a sidecar keeps its records in its own namespace, which the user may have no rights in.
    pub fn sidecar_namespaces(&self) -> [Option<&str>; 2] {
        [None, Some(&self.namespace)]
    }

    pub async fn sources(&self) -> Vec<Source> {
        let objects = Sources::new(self, |namespace| Reader::new(self.api.clone(), namespace)).read().await;
        objects.iter().filter_map(|object| Source::of(object)).collect()
    }
}
