//! The wiring: what runs for the whole process, and what only while it leads.

use std::sync::Arc;

use anyhow::Context;
use capx_controller::engine::{Controller, Options, Pulse};
use capx_controller::source_record::SourceRecord;
use capx_controller::{Api, Resource};
use futures::future::{OptionFuture, join};
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::args::Args;
use crate::delivery::Delivery;
use crate::leader::Election;
use crate::metrics::Metrics;
use crate::notify::{Feed, Notifier};
use crate::observers::Observers;
use crate::{cluster, http, memory};

struct Sidecar {
    options: Options,
    metrics: Arc<Metrics>,
    delivery: Option<Delivery>,
    notifier: Notifier,
}

pub async fn run(args: Args, stop: CancellationToken) -> anyhow::Result<()> {
    let options = args.controller_options()?;
    let client = cluster::client(&args).await?;
    let home = args.namespace.as_deref().unwrap_or(client.default_namespace());
    let (metrics, poke) = (Arc::new(Metrics::new()), Arc::new(Notify::new()));
    let delivery = Delivery::new(&args, home, poke.clone(), metrics.clone())?;
    let notifier = Notifier::new(&args, delivery.as_ref().map(Delivery::key))?;

    let listener = TcpListener::bind(args.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}; give another --listen", args.listen))?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), address = %listener.local_addr()?, "started");
    let artifacts = delivery.as_ref().and_then(Delivery::artifacts);
    let routes = http::routes(metrics.clone(), args.webhook_secret_file.clone(), poke, artifacts);
    tokio::spawn(http::serve(listener, routes));
    tokio::spawn(memory::trim_regularly());

    let mut needed = vec![Resource::rollouts()];
    needed.extend(delivery.is_some().then(SourceRecord::resource));
    let Some(api) = stop.run_until_cancelled(cluster::connect(&client, &needed)).await else { return Ok(()) };
    let sidecar = Sidecar { options, metrics, delivery, notifier };
    match args.leader_elect.then(|| Election::new(&client, home, &args.lease_name, args.lease_duration)) {
        Some(election) => sidecar.lead_when_elected(&api, election, &stop).await,
        None => sidecar.lead(&api, &stop, Pulse::default()).await,
    }
    Ok(())
}

impl Sidecar {
    async fn lead_when_elected(&self, api: &Api, mut election: Election, stop: &CancellationToken) {
        loop {
            let standing_by = async {
                OptionFuture::from(self.delivery.as_ref().map(|delivery| delivery.stand_by(api))).await;
                stop.cancelled().await;
            };
            let since = tokio::select! {
                biased;
                () = stop.cancelled() => break,
                since = election.win(|| self.metrics.set_ready(true)) => since,
                () = standing_by => break,
            };
            let (term, pulse) = (stop.child_token(), Pulse::default());
            // A task of its own, so that no work delays a renewal.
            let holding = tokio::spawn(election.clone().hold(since, term.clone(), pulse.clone()));
            self.lead(api, &term, pulse).await;
            _ = holding.await;
        }
        election.release().await;
    }

    /// Nothing is written once `term` is cancelled, and nothing is remembered of the cluster.
    async fn lead(&self, api: &Api, term: &CancellationToken, pulse: Pulse) {
        let api = api.until(term.clone());
        self.metrics.set_leading(true);
        let ((saved, source), (stir, stirred)) = (watch::channel(None), watch::channel(()));
        let observer = Arc::new(Observers { metrics: self.metrics.clone(), stir });
        let controller = Controller::new(api.clone(), self.options.clone(), observer).with_pulse(pulse);
        let delivering = OptionFuture::from(self.delivery.as_ref().map(|it| it.lead(&api, &self.options, saved)));
        let notifying = self.notifier.run(Feed::new(api.clone(), self.options.namespace.clone(), source, stirred));
        tokio::join!(controller.run(term.clone()), term.run_until_cancelled(join(delivering, notifying)));
        self.metrics.set_leading(false);
    }
}
