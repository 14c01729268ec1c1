//! `recreate bastion`: asking for a new bastion, and seeing it through.

use std::time::Duration;

use capx_controller::rollout_status::RolloutStatus;
use capx_controller::{Error as ApiError, executor};
use capx_manifest::Object;
use capx_planner::model::settings::Settings;
use capx_planner::model::state::State;
use capx_planner::model::step::StepKind;
use capx_planner::observe::bastion::{self, Site};
use capx_planner::request::{Recreation, Request};
use clap::{Args, Subcommand};
use jiff::SignedDuration;

use crate::error::{Error, Outcome, Result};
use crate::live::connection::Management;
use crate::live::describe;
use crate::live::guard::refuse;
use crate::live::subject::Subject;
use crate::live::text::{self, Text};
use crate::settings::{SettingsArgs, positive_duration};
use crate::ui::{Tone, Ui};

const PAUSE: Duration = Duration::from_secs(1);
const CARRY_ON: &str = "the bastion may be off; run the same command again to carry on";

#[derive(Debug, Subcommand)]
pub enum Recreate {
    /// Replace a Cluster's bastion with a new instance, and wait until that runs
    ///
    /// It can be interrupted at any point and run again. Exits 1 when it is refused or stalls.
    Bastion(Bastion),
}

#[derive(Debug, Args)]
pub struct Bastion {
    /// The Cluster whose bastion is to be replaced
    #[arg(value_name = "CLUSTER")]
    name: String,
    /// Start outside the Cluster's window, in a freeze and before earlier waves have soaked
    #[arg(long)]
    now: bool,
    /// Stop waiting after this long [default: no limit]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    timeout: Option<SignedDuration>,
    #[command(flatten)]
    settings: SettingsArgs,
}

impl Recreate {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        let Self::Bastion(command) = self;
        let (settings, timeout) = (command.settings.load()?, command.timeout.unwrap_or_default());
        tokio::select! {
            outcome = command.recreate(&management, &settings, ui) => outcome,
            Ok(()) = tokio::signal::ctrl_c() => Err(Error::new("interrupted").hint(CARRY_ON)),
            () = tokio::time::sleep(timeout.unsigned_abs()), if command.timeout.is_some() => {
                refuse(ui, format!("timed out after {timeout:#}: {CARRY_ON}"))
            }
        }
    }
}

impl Bastion {
    async fn recreate(&self, management: &Management, settings: &Settings, ui: &Ui) -> Result<Outcome> {
        let (mut is_requested, mut said) = (false, String::new());
        loop {
            let next = self.next(management, settings, is_requested).await;
            let (site, step) = match next.map_err(|error| if is_requested { error.hint(CARRY_ON) } else { error })? {
                Ok(next) => next,
                Err(why) => return refuse(ui, why),
            };
            match step {
                Recreation::Write(Ok(permit)) => match executor::execute(&management.api, &permit).await {
                    Err(ApiError::Conflict(_)) => continue,
                    Err(error) => return Err(Error::new(error).hint(CARRY_ON)),
                    Ok(_) if is_requested => {}
                    Ok(_) => {
                        let notice = site.address_warning(site.address(), &site.live);
                        notice.iter().flat_map(|it| describe::notice(it).lines()).for_each(|it| ui.note(it.into()));
                    }
                },
                Recreation::Write(Err(why)) => return refuse(ui, format!("cannot recreate the bastion yet: {why}")),
                Recreation::Wait(message) => {
                    if message != said {
                        ui.note(Text::plain(&message).into());
                        said = message;
                    }
                    tokio::time::sleep(PAUSE).await;
                }
                Recreation::Stalled(why) => return refuse(ui, why),
                Recreation::Done => {
                    let facts = Vec::from_iter([site.instance(), site.address()].into_iter().flatten());
                    let line = format!("The new bastion of {} is running: {}", self.name, facts.join(" at "));
                    return text::print(ui, [Text::new(Tone::Good, line)]).map(|()| Outcome::Success);
                }
                other => return Err(Error::new(format!("cannot follow the bastion: {other:?}")).hint(CARRY_ON)),
            }
            is_requested = true;
        }
    }

    /// The bastion as it is now with what to do about it, or why it must be left alone.
    async fn next<'a>(
        &self,
        management: &Management,
        settings: &'a Settings,
        is_requested: bool,
    ) -> Result<Result<(Site<'a>, Recreation), String>> {
        let subject = Subject::read(management, &self.name, settings, !is_requested).await?;
        let (cluster, stored) = (&subject.cluster, subject.stored.as_ref());
        let next = subject.ask(|request, observed| {
            let request = request.immediate(self.now || is_requested);
            let site = bastion::find(cluster, observed, &settings.bastions)
                .ok_or_else(|| format!("{} has no bastion; for another provider's, give --config", cluster.key()))?;
            let following = follow(request, &site, stored);
            if is_requested {
                return Ok((site, following));
            }
            let step = match request.recreate_bastion(&site) {
                Err(why) => return Err(format!("cannot recreate the bastion of {}: {why}", self.name)),
                Ok(_) if is_underway(&site) && !matches!(following, Recreation::Stalled(_)) => following,
                Ok(answer) => stored.and_then(obstacle).map_or(Recreation::Write(answer), Recreation::Stalled),
            };
            Ok((site, step))
        });
        Ok(next.await?.flatten())
    }
}

fn is_underway(site: &Site<'_>) -> bool {
    site.cycle().is_some() || site.is_requested()
}

/// Why the controller would not act on a request.
fn obstacle(rollout: &Object) -> Option<String> {
    let status = RolloutStatus::of(rollout).filter(|status| status.is_current(rollout))?;
    let is_blocked = status.observing || matches!(status.state, State::Refused | State::NeedsResume);
    is_blocked.then(|| match status.observing {
        true => format!("the controller of {} only observes; run it without --observe", rollout.key()),
        false => format!("{} is {}, and that must be settled first: {}", rollout.key(), status.state, status.message),
    })
}

/// With a ClusterRollout, its controller makes the writes, so that the new bastion is Git's.
fn follow(request: Request<'_>, site: &Site<'_>, rollout: Option<&Object>) -> Recreation {
    match (rollout, request.follow_bastion(site)) {
        _ if !is_underway(site) => Recreation::Done,
        (Some(rollout), Recreation::Write(_) | Recreation::Done) => {
            let steps = RolloutStatus::of(rollout).map(|status| status.steps).unwrap_or_default();
            let step = steps.iter().find(|step| step.kind == StepKind::RecreateBastion);
            let message = step.map_or("waiting for the controller".to_owned(), |step| step.status.to_string());
            obstacle(rollout).map_or(Recreation::Wait(message), Recreation::Stalled)
        }
        (_, next) => next,
    }
}
