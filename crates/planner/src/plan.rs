//! The pipeline: intent → observe → change → gate → verify → output.

use jiff::Timestamp;

use crate::change::{self, Change};
use crate::gate::fleet::Fleet;
use crate::gate::{self, Gated, Permit};
use crate::intent::{self, Intent};
use crate::model::observed::Observed;
use crate::model::rollout::Rollout;
use crate::model::settings::Settings;
use crate::observe::{self, ClusterState};
use crate::output::{self, Plan};
use crate::verify::{self, Claim, Objection};

#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Context<'a> {
    pub observed: &'a dyn Observed,
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub fleet: &'a dyn Fleet,
}

impl<'a> Context<'a> {
    pub fn new(observed: &'a dyn Observed, settings: &'a Settings, now: Timestamp, fleet: &'a dyn Fleet) -> Self {
        Self { observed, settings, now, fleet }
    }
}

pub fn plan(rollout: &Rollout, context: Context<'_>) -> Plan {
    let intent = intent::intent(rollout);
    let state = observe::observe(&intent, context.observed, context.settings, context.now);
    let changes = change::changes(&intent, &state);
    decide(&changes, &intent, &state, context)
}

/// The rest of the pipeline, also for changes that come from a command and not from Git.
pub(crate) fn decide(changes: &[Change], intent: &Intent<'_>, state: &ClusterState<'_>, context: Context<'_>) -> Plan {
    let gated = gate::gate(changes, intent, state, context.fleet);
    let verdict = check(&gated, intent.rollout, context);
    output::plan(gated, verdict, intent, state)
}

fn check(gated: &Gated, rollout: &Rollout, context: Context<'_>) -> Result<(), Objection> {
    verify::verify(&Claim {
        rollout,
        observed: context.observed,
        writes: &gated.writes.iter().map(Permit::action).collect::<Vec<_>>(),
        steps: &gated.steps,
        is_refused: !gated.refusals.is_empty(),
        is_resumed: context.settings.resume,
    })
}
