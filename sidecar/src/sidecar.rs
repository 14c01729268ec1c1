//! The wiring: what runs for the whole process, and what only while it leads.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use capx_controller::source_record::SourceRecord;
use capx_controller::{Api, Controller, Options, Resource};
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::apply::{Applier, Index};
use crate::args::Args;
use crate::leader::Election;
use crate::metrics::Metrics;
use crate::record::Recorder;
use crate::source::{Follower, Origin, Scope};
use crate::{cluster, http, memory};

struct Sidecar {
    args: Args,
    options: Options,
    /// The namespace of the Lease and the RolloutSource.
    home: String,
    metrics: Arc<Metrics>,
    delivery: Option<Delivery>,
}

struct Delivery {
    scope: Scope,
    follower: Follower<Index>,
}

pub async fn run(args: Args, stop: CancellationToken) -> anyhow::Result<()> {
    let options = args.controller_options()?;
    let client = cluster::client(&args).await?;
    let home = args.namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
    let (metrics, poke) = (Arc::new(Metrics::new()), Arc::new(Notify::new()));

    let mut scratch = None;
    let delivery = match args.remote() {
        None => None,
        Some(remote) => {
            let directory: &Path = match &args.state_dir {
                Some(directory) => directory,
                None => {
                    let made = tempfile::Builder::new().prefix("capx-").tempdir();
                    scratch.insert(made.context("cannot make a temporary directory; give --state-dir")?).path()
                }
            };
            std::fs::create_dir_all(directory)
                .with_context(|| format!("cannot use --state-dir {}", directory.display()))?;
            let scope = Scope::of(&args, &remote.url);
            let origin = Origin::git(remote, directory);
            let follower = Follower::new(origin, Index::new(scope.clone()), &args, poke.clone(), metrics.clone());
            Some(Delivery { scope, follower })
        }
    };

    let listener = TcpListener::bind(args.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}; give another --listen", args.listen))?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), address = %listener.local_addr()?, "started");
    let routes = http::routes(metrics.clone(), args.webhook_secret_file.clone(), poke);
    tokio::spawn(axum::serve(listener, routes).into_future());
    tokio::spawn(memory::trim_regularly());

    let sidecar = Sidecar { args, options, home, metrics, delivery };
    let needed = [Resource::rollouts(), SourceRecord::resource()];
    let needed = &needed[..1 + usize::from(sidecar.delivery.is_some())];
    if let Some(api) = stop.run_until_cancelled(cluster::connect(&client, needed)).await {
        sidecar.serve(&api, &stop).await;
    }
    Ok(())
}

impl Sidecar {
    async fn serve(&self, api: &Api, stop: &CancellationToken) {
        if !self.args.leader_elect {
            return self.lead(api, stop).await;
        }
        let mut election = Election::new(api.client(), &self.home, &self.args.lease_name, self.args.lease_duration);
        while let Some(since) = stop.run_until_cancelled(election.win(|| self.metrics.set_ready(true))).await {
            let term = stop.child_token();
            // A task of its own, so that no work delays a renewal.
            let holding = tokio::spawn(election.clone().hold(since, term.clone()));
            self.lead(api, &term).await;
            _ = holding.await;
        }
        election.release().await;
    }

    /// Nothing is written once `term` is cancelled, and nothing is remembered of the cluster.
    async fn lead(&self, api: &Api, term: &CancellationToken) {
        let api = api.until(term.clone());
        self.metrics.set_leading(true);
        let controller = Controller::new(api.clone(), self.options.clone(), self.metrics.clone());
        let delivering = async {
            if let Some(delivery) = &self.delivery {
                self.deliver(&api, delivery).await;
            }
        };
        tokio::join!(controller.run(term.clone()), term.run_until_cancelled(delivering));
        self.metrics.set_leading(false);
    }

    async fn deliver(&self, api: &Api, Delivery { scope, follower }: &Delivery) {
        // Each term starts with a fetch: an earlier reading may be older than what another leader wrote since.
        let (sender, readings) = watch::channel(Default::default());
        let applying = async {
            let recorder = Recorder::load(api, &self.home, &scope.source, self.metrics.clone()).await;
            Applier::new(api.clone(), &self.options, scope.clone(), recorder).run(readings).await;
        };
        tokio::join!(follower.follow(sender), applying);
    }
}
