//! `recreate bastion`: asking for a new bastion, and seeing it through.

use std::time::Duration;

use capx_controller::status::RolloutStatus;
use capx_controller::{Error as ApiError, Previews, Reader, execute};
use capx_manifest::Object;
use capx_planner::bastion::{self, Manual, Site, next_manual_step, request_recreation};
use capx_planner::keys;
use capx_planner::plan::{Settings, State, StepKind};
use clap::{Args, Subcommand};
use jiff::{SignedDuration, Timestamp};

use super::connection::Management;
use super::describe;
use super::guard::{self, refuse};
use super::text::{self, Text};
use crate::error::{Error, Outcome, Result};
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
    /// Stop waiting after this long [default: no limit]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    timeout: Option<SignedDuration>,
    #[command(flatten)]
    settings: SettingsArgs,
}

struct Look<'a> {
    site: Site<'a>,
    /// With one, its controller makes the writes, so that the new bastion is Git's.
    rollout: Option<Object>,
    next: Manual,
}

impl Look<'_> {
    fn is_underway(&self) -> bool {
        self.site.cycle().is_some() || self.site.live.annotation(keys::BASTION_HASH) == Some(keys::RECREATE)
    }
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
            let look = self.look(management, settings).await;
            let look = match look.map_err(|error| if is_requested { error.hint(CARRY_ON) } else { error })? {
                Ok(look) => look,
                Err(why) => return refuse(ui, why),
            };
            let step = match is_requested {
                true => follow(&look),
                false => match request_recreation(&look.site) {
                    Err(why) => return refuse(ui, format!("cannot recreate the bastion of {}: {why}", self.name)),
                    Ok(_) if look.is_underway() && !matches!(look.next, Manual::Stalled(_)) => follow(&look),
                    Ok(request) => obstacle(&look).map_or(Manual::Write(request), Manual::Stalled),
                },
            };
            match step {
                Manual::Write(action) => match execute::perform(&management.api, &action).await {
                    Err(ApiError::Conflict(_)) => continue,
                    Err(error) => return Err(Error::new(error).hint(CARRY_ON)),
                    Ok(_) if is_requested => {}
                    Ok(_) => {
                        let notice = look.site.address_notice(look.site.address(), &look.site.live);
                        notice.iter().flat_map(|it| describe::notice(it).lines()).for_each(|it| ui.note(it.into()));
                    }
                },
                Manual::Wait { message, .. } => {
                    if message != said {
                        ui.note(Text::plain(&message).into());
                        said = message;
                    }
                    tokio::time::sleep(PAUSE).await;
                }
                Manual::Stalled(why) => return refuse(ui, why),
                Manual::Done => {
                    let facts = Vec::from_iter([look.site.instance(), look.site.address()].into_iter().flatten());
                    let line = format!("The new bastion of {} is running: {}", self.name, facts.join(" at "));
                    return text::print(ui, [Text::new(Tone::Good, line)]).map(|()| Outcome::Success);
                }
            }
            is_requested = true;
        }
    }

    /// The bastion as it is now, or why it must be left alone.
    async fn look<'a>(&self, management: &Management, settings: &'a Settings) -> Result<Result<Look<'a>, String>> {
        let (cluster, rollout) = (management.cluster(&self.name).await?, management.stored_rollout(&self.name).await?);
        if let Some(why) = guard::held(&cluster, rollout.as_ref()) {
            return Ok(Err(why));
        }
        let reader = Reader::new(management.api.clone(), Some(&management.namespace));
        let site = reader.read(Previews::Predicted, |observed| bastion::find(&cluster, observed, &settings.bastions));
        let Some(site) = site.await? else {
            return Ok(Err(format!("{} has no bastion; for another provider's, give --config", cluster.key())));
        };
        let next = next_manual_step(&site, Timestamp::now(), settings.patience(&cluster));
        Ok(Ok(Look { site, rollout, next }))
    }
}

/// Why the controller would not act on a request.
fn obstacle(look: &Look<'_>) -> Option<String> {
    let rollout = look.rollout.as_ref()?;
    let status = RolloutStatus::of(rollout).filter(|status| status.is_current(rollout))?;
    let is_blocked = status.observing || matches!(status.state, State::Refused | State::NeedsResume);
    is_blocked.then(|| match status.observing {
        true => format!("the controller of {} only observes; run it without --observe", rollout.key()),
        false => format!("{} is {}, and must go ahead first: {}", rollout.key(), status.state, status.message),
    })
}

fn follow(look: &Look<'_>) -> Manual {
    match (&look.rollout, &look.next) {
        _ if !look.is_underway() => Manual::Done,
        (Some(rollout), Manual::Write(_) | Manual::Done) => {
            let steps = RolloutStatus::of(rollout).map(|status| status.steps).unwrap_or_default();
            let step = steps.iter().find(|step| step.kind == StepKind::RecreateBastion);
            let message = step.map_or("waiting for the controller".to_owned(), |step| step.status.to_string());
            obstacle(look).map_or(Manual::Wait { message, recheck_at: None }, Manual::Stalled)
        }
        (_, next) => next.clone(),
    }
}
