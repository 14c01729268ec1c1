//! One look at a cluster, for commands: each kind that is needed is listed once, whatever the size of the fleet.

use std::collections::BTreeSet;
use std::sync::Arc;

use capx_manifest::Object;
use capx_planner::model::observed::Observed;
use futures::future::try_join_all;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::cache::{Cache, Entry, Listener, Mode, View};
use crate::dry_runs::{Answers, Inquiry};
use crate::{Api, Error, Filter, Resource};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Previews {
    /// The planner predicts what a write gives. Needs only the right to list.
    Predicted,
    /// The server is asked, by dry runs. Needs the right to write.
    DryRun,
}

#[derive(Clone)]
pub struct Reader {
    cache: Arc<Cache>,
}

impl Reader {
    /// `None` is every namespace.
    pub async fn connect(client: kube::Client, namespace: Option<&str>) -> Result<Self, Error> {
        Ok(Self::new(Api::connect(client).await?, namespace))
    }

    pub fn new(api: Api, namespace: Option<&str>) -> Self {
        Self { cache: Cache::new(api, namespace.map(str::to_owned), Mode::List { page: None }) }
    }

    /// Keeps each kind that it has read current until `stop`, and tells `changed` of each change.
    pub fn watching(api: Api, namespace: Option<&str>, changed: Arc<Notify>, stop: CancellationToken) -> Self {
        Self { cache: Cache::new(api, namespace.map(str::to_owned), Mode::Watch { listener: changed, stop }) }
    }

    /// Whether a watch has failed, so that only a new reader is sure to be current.
    pub fn is_behind(&self) -> bool {
        self.cache.is_behind()
    }

    /// Reads in pages: more requests, less memory.
    pub(crate) fn paged(api: Api, namespace: &str) -> Self {
        Self { cache: Cache::new(api, Some(namespace.to_owned()), Mode::List { page: Some(250) }) }
    }

    pub fn api(&self) -> &Api {
        &self.cache.api
    }

    /// Takes `rollouts` for the ClusterRollouts, in place of the stored ones.
    pub fn assume_rollouts(&self, rollouts: impl IntoIterator<Item = Object>) {
        self.cache.pin(Resource::rollouts(), rollouts);
    }

    /// Lists these groups' kinds side by side, ahead of the question that would find them one round at a time.
    pub async fn preload(&self, kinds: &[(&str, &str)]) -> Result<(), Error> {
        let catalog = self.api().catalog();
        self.cache
            .load(kinds.iter().filter_map(|(group, kind)| catalog.find(group, kind, None).cloned()).collect())
            .await
    }

    /// Lists only some objects of a kind. The others read as absent, so the caller must know what it has asked for.
    pub async fn load_where(&self, resource: &Resource, namespace: Option<&str>, filter: &Filter) -> Result<(), Error> {
        self.cache.load_where(resource, namespace, filter).await
    }

    /// Calls `question` until it has been given all that it reads, and gives its last result.
    pub async fn read<T>(&self, previews: Previews, question: impl Fn(&dyn Observed) -> T) -> Result<T, Error> {
        let mut answers = Answers::new();
        let answers = (previews == Previews::DryRun).then_some(&mut answers);
        Inquiry { cache: &self.cache, answers, expects_namespaces: true, subscribe: &|_| {} }.ask(question).await
    }

    /// As [`Reader::read`] without dry runs, for a display: a kind that may not be listed reads as empty, and is named.
    pub async fn read_permitted<T>(&self, question: impl Fn(&dyn Observed) -> T) -> Result<(T, Vec<Error>), Error> {
        let mut forbidden = Vec::new();
        loop {
            let missing: BTreeSet<Resource> = {
                let view = View::new(&self.cache, None, &|_| {});
                let result = question(&view);
                match view.into_gaps().kinds {
                    missing if missing.is_empty() => return Ok((result, forbidden)),
                    missing => missing,
                }
            };
            let loads = try_join_all(missing.into_iter().map(|resource| self.load_permitted(resource))).await?;
            forbidden.extend(loads.into_iter().flatten());
        }
    }

    /// Lists a whole kind. If it may not be listed it reads as empty, and this says why.
    pub async fn load_permitted(&self, resource: Resource) -> Result<Option<Error>, Error> {
        match self.cache.load_one(resource.clone()).await {
            Err(error @ Error::Forbidden { .. }) => {
                self.cache.pin(resource, []);
                Ok(Some(error))
            }
            loaded => loaded.map(|()| None),
        }
    }

    /// A view of what is loaded so far, for work on several threads; what is not loaded reads as absent.
    pub fn with_loaded<T>(&self, question: impl FnOnce(&dyn Observed) -> T) -> T {
        question(&View::new(&self.cache, None, &|_| {}))
    }
}

impl Listener for Notify {
    fn changed(&self, _: &Resource, _: Option<&Entry>, _: Option<&Entry>) {
        self.notify_one();
    }
}
