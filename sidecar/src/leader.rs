//! Leader election through a Lease, by client-go's rules: only durations are compared, never clocks.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyhow::Context;
use capx_controller::engine::Pulse;
use capx_controller::heartbeat;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{ObjectMeta, PostParams};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

const RELEASE_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Election {
    leases: kube::Api<Lease>,
    name: String,
    identity: String,
    duration: Duration,
    /// Another holder's last renewal, and when it was first seen.
    seen: Option<(LeaseSpec, Instant)>,
    /// Of the controller that runs in this term.
    pulse: Option<Pulse>,
}

impl Election {
    pub fn new(client: &kube::Client, namespace: &str, name: &str, duration: Duration) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "capx".into());
        let identity = format!("{host}_{:016x}", RandomState::new().hash_one(std::process::id()));
        let leases = kube::Api::namespaced(client.clone(), namespace);
        Self { leases, name: name.to_owned(), identity, duration, seen: None, pulse: None }
    }

    fn retry_period(&self) -> Duration {
        self.duration / 6
    }

    /// A leader stops this long after its last renewal, well before a standby may start.
    fn renew_deadline(&self) -> Duration {
        self.duration * 2 / 3
    }

    /// Gives when the winning claim was sent. `standing_by` is called whenever another is found to lead.
    pub async fn win(&mut self, standing_by: impl Fn()) -> Instant {
        let mut leader = None;
        loop {
            let sent = Instant::now();
            match timeout(self.renew_deadline(), self.claim(true)).await.context("no answer").flatten() {
                Ok(true) => {
                    tracing::info!(identity = self.identity, "leading");
                    return sent;
                }
                Ok(false) => {
                    let holder = self.seen.as_ref().and_then(|(spec, _)| spec.holder_identity.clone());
                    if std::mem::replace(&mut leader, holder.clone()) != holder {
                        tracing::info!(leader = holder, "standing by");
                    }
                    standing_by();
                }
                Err(error) => tracing::warn!("cannot claim Lease {}: {error}", self.name),
            }
            sleep(self.retry_period()).await;
        }
    }

    /// Renews until `term` is cancelled, and cancels it if the Lease is lost or cannot be renewed in time.
    pub async fn hold(mut self, mut renewed: Instant, term: CancellationToken, pulse: Pulse) {
        self.pulse = Some(pulse);
        let _end_term = term.clone().drop_guard();
        let renewing = async {
            loop {
                match timeout_at(renewed + self.renew_deadline(), self.renew()).await {
                    Ok(Some(sent)) => renewed = sent,
                    Ok(None) => return tracing::warn!("lost the Lease; no longer leading"),
                    Err(_) => return tracing::warn!("could not renew the Lease in time; no longer leading"),
                }
            }
        };
        term.run_until_cancelled(renewing).await;
    }

    async fn renew(&mut self) -> Option<Instant> {
        loop {
            sleep(self.retry_period()).await;
            let sent = Instant::now();
            match self.claim(false).await {
                Ok(is_held) => return is_held.then_some(sent),
                Err(error) => tracing::warn!("cannot renew Lease {}: {error}", self.name),
            }
        }
    }

    /// Gives whether the Lease is now ours. Each write carries the resourceVersion that was read.
    async fn claim(&mut self, may_take: bool) -> anyhow::Result<bool> {
        let found = self.leases.get_opt(&self.name).await?;
        let before = found.as_ref().and_then(|lease| lease.spec.clone()).unwrap_or_default();
        let is_ours = before.holder_identity.as_ref() == Some(&self.identity);
        let is_free = match (&found, &before.holder_identity) {
            // Whoever held a Lease that was deleted does not know it yet.
            (None, _) => self.seen.as_ref().is_none_or(|(_, since)| since.elapsed() > self.duration),
            (_, Some(holder)) if !holder.is_empty() => !is_ours && self.has_expired(&before),
            _ => true,
        };
        if !(is_ours || (is_free && may_take)) {
            return Ok(false);
        }
        let now = Some(MicroTime(jiff::Timestamp::now()));
        let transitions = before.lease_transitions.map_or(0, |count| count.saturating_add((!is_ours).into()));
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(self.duration.as_secs_f64().ceil() as i32),
            acquire_time: if is_ours { before.acquire_time } else { now.clone() },
            renew_time: now,
            lease_transitions: Some(transitions),
            ..LeaseSpec::default()
        });
        let exists = found.is_some();
        let metadata = ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() };
        let mut lease = Lease { metadata: found.map_or(metadata, |lease| lease.metadata), spec };
        heartbeat::put(&mut lease, self.pulse.as_ref().and_then(Pulse::coverage));
        let written = match exists {
            true => self.leases.replace(&self.name, &parameters(), &lease).await,
            false => self.leases.create(&parameters(), &lease).await,
        };
        match written {
            Err(kube::Error::Api(status)) if status.code == 409 && may_take => Ok(false),
            written => Ok(written.map(|_| true)?),
        }
    }

    fn has_expired(&mut self, spec: &LeaseSpec) -> bool {
        self.seen.take_if(|(seen, _)| seen != spec);
        let (_, since) = self.seen.get_or_insert_with(|| (spec.clone(), Instant::now()));
        let stated = spec.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        since.elapsed() > stated.map_or(self.duration, Duration::from_secs)
    }

    /// Lets a standby lead at once. Call it only when all writing has stopped.
    pub async fn release(&self) {
        let release = async || {
            let mut lease = self.leases.get_opt(&self.name).await?.unwrap_or_default();
            let spec = lease.spec.get_or_insert_default();
            if spec.holder_identity.take_if(|holder| *holder == self.identity).is_some() {
                self.leases.replace(&self.name, &parameters(), &lease).await?;
            }
            anyhow::Ok(())
        };
        // A renewal that was already on its way can make the first attempt conflict.
        let twice = async { if release().await.is_ok() { Ok(()) } else { release().await } };
        if let Err(error) = timeout(RELEASE_DEADLINE, twice).await.context("no answer").flatten() {
            tracing::warn!("cannot release Lease {}: {error}", self.name);
        }
    }
}

fn parameters() -> PostParams {
    PostParams { field_manager: Some(capx_planner::model::keys::MANAGER.into()), ..PostParams::default() }
}
