//! A source, and the way by which it reaches the cluster.

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Context;
use capx_controller::Api;
use capx_controller::delivery::Source;
use capx_controller::engine::Options;
use capx_manifest::Key;
use capx_source::Remote;
use tempfile::TempDir;
use tokio::sync::{Notify, watch};

use crate::apply::{Applier, Clones, History, Index};
use crate::args::Args;
use crate::metrics::Metrics;
use crate::publish::{ArtifactStore, Packer, Publisher};
use crate::record::{self, Recorder};
use crate::source::{FluxSource, Follower, Origin, Scope};

pub struct Delivery {
    scope: Scope,
    way: Way,
    /// The namespace of the RolloutSource.
    home: String,
    poke: Arc<Notify>,
    metrics: Arc<Metrics>,
    _scratch: Option<TempDir>,
}

enum Way {
    Apply(Follower<Index>, Option<Clones>),
    Publish(Follower<Packer>, Box<Publisher>),
}

impl Delivery {
    /// `None` without a source.
    pub fn new(args: &Args, home: &str, poke: Arc<Notify>, metrics: Arc<Metrics>) -> anyhow::Result<Option<Self>> {
        let flux = args.flux_source.as_ref().map(|source| source.or_namespace(home));
        let Some(location) = args.repo.clone().or(flux.as_ref().map(ToString::to_string)) else { return Ok(None) };
        let mut scratch = None;
        let state: &Path = match &args.state_dir {
            Some(directory) => directory,
            None => {
                let made = tempfile::Builder::new().prefix("capx-").tempdir();
                scratch.insert(made.context("cannot make a temporary directory; give --state-dir")?).path()
            }
        };
        let unusable = || format!("cannot use --state-dir {}", state.display());
        std::fs::create_dir_all(state).with_context(unusable)?;

        let scope = Scope::of(args, &location);
        let origin = match flux.clone().map(FluxSource::new) {
            Some(source) => Origin::Flux { source, timeout: args.git_timeout, downloaded: None },
            None => Origin::Git(Box::new(Remote::new(args.remote(&location), state))),
        };
        let way = match args.publish.as_ref().zip(args.publish_url.clone()).filter(|_| !args.observe) {
            None => {
                let clones = flux.is_none().then(|| {
                    let history = Remote::new(args.remote(&location), state.join("history"));
                    Clones {
                        newest: Arc::new(Mutex::new(Remote::new(args.remote(&location), state))),
                        history: Arc::new(Mutex::new(History::new(history, &args.path, scope.clone()))),
                    }
                });
                Way::Apply(
                    Follower::new(origin, Index::new(scope.clone()), args, poke.clone(), metrics.clone()),
                    clones,
                )
            }
            Some((target, url)) => {
                let artifacts = ArtifactStore::open(state.join("artifacts")).with_context(unusable)?;
                let packer = Packer::new(scope.clone(), &args.path, artifacts.clone());
                let target = target.or_namespace(flux.as_ref().map_or(home, |source| &source.namespace));
                let publisher = Publisher {
                    target,
                    source: flux,
                    url,
                    path: args.path.clone(),
                    scope: scope.clone(),
                    artifacts,
                    poke: poke.clone(),
                };
                Way::Publish(Follower::new(origin, packer, args, poke.clone(), metrics.clone()), Box::new(publisher))
            }
        };
        Ok(Some(Self { scope, way, home: home.to_owned(), poke, metrics, _scratch: scratch }))
    }

    pub fn artifacts(&self) -> Option<ArtifactStore> {
        if let Way::Publish(_, publisher) = &self.way { Some(publisher.artifacts.clone()) } else { None }
    }

    /// The key of its RolloutSource.
    pub fn key(&self) -> Key {
        record::key(&self.home, &self.scope.source)
    }

    /// Never ends. `saved` hears of each sync.
    pub async fn lead(&self, api: &Api, options: &Options, saved: watch::Sender<Option<Source>>) {
        let (recorder, keeping) =
            Recorder::load(api, &self.home, &self.scope.source, self.metrics.clone(), saved).await;
        tokio::join!(keeping, self.deliver(api, options, recorder));
    }

    async fn deliver(&self, api: &Api, options: &Options, recorder: Recorder) {
        match &self.way {
            Way::Apply(follower, clones) => {
                let (sender, readings) = watch::channel(Default::default());
                let applier =
                    Applier::new(api.clone(), options, self.scope.clone(), recorder, self.poke.clone(), clones.clone());
                tokio::join!(follower.follow(api.client(), sender), applier.run(readings));
            }
            Way::Publish(follower, publisher) => {
                let (sender, readings) = watch::channel(Default::default());
                tokio::join!(follower.follow(api.client(), sender), publisher.run(api, recorder, readings));
            }
        }
    }

    /// A Service sends Flux to any replica, so a standby packs the same archives.
    pub async fn stand_by(&self, api: &Api) {
        if let Way::Publish(follower, _) = &self.way {
            follower.follow(api.client(), watch::Sender::default()).await;
        }
    }
}
