//! The next move of a bastion's recreation. Each is one write that also records the phase, so a restart loses nothing.

use capx_manifest::Object;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::model::bastions::Strategy;
use crate::model::policy::whole_seconds;
use crate::model::step::{StepKind, StepStatus};
use crate::model::value::diff::{FieldChange, diff};
use crate::model::value::{fields, meaning};
use crate::model::{capi, keys};
use crate::observe::bastion::{Cycle, CyclePhase, Site};

/// AWS leaves `status.bastion` for ever when it did not itself see the instance end, within two minutes.
const STALE_STATUS: SignedDuration = SignedDuration::from_mins(5);
/// With no instance to watch, this is the provider's time to see the switch; it can miss a quick off and on.
const SETTLE: SignedDuration = SignedDuration::from_secs(10);
/// How long a provider may report an error before the bastion counts as stalled.
const STALL_AFTER_ERROR: SignedDuration = SignedDuration::from_mins(2);
/// A provider that never catches up with an allow-list, as with a security group of the user's own, is not waited for.
const PREPARATION: SignedDuration = SignedDuration::from_mins(2);
/// A new instance on an earlier commit's spec is replaced, but not for ever.
const MOST_ATTEMPTS: u32 = 2;

/// What the next write says of the bastion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// What Git says.
    Apply,
    /// The old spec, switched off.
    Disable,
    /// What is live.
    Keep,
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub next: Move,
    pub cycle: Option<Cycle>,
    /// Whether this write starts to take a bastion away, and so needs its turn.
    pub starts: bool,
    pub step: Option<(StepKind, StepStatus)>,
    pub changes: Vec<FieldChange>,
    pub recheck_at: Option<Timestamp>,
}

impl Decision {
    fn new(next: Move, cycle: Option<Cycle>, step: Option<(StepKind, StepStatus)>) -> Self {
        Self { next, cycle, starts: false, step, changes: Vec::new(), recheck_at: None }
    }

    /// The same decision with its write put off.
    pub fn held(self, site: &Site<'_>, status: StepStatus) -> Self {
        Self {
            next: Move::Keep,
            cycle: site.cycle(),
            starts: false,
            step: self.step.map(|(kind, _)| (kind, status)),
            ..self
        }
    }

    /// Turns Git's manifest into the one to send.
    pub fn shape(&self, manifest: &mut Object, site: &Site<'_>) {
        let (row, live) = (site.row, &site.live);
        let is_wanted = row.is_on(manifest);
        let hash = match self.next {
            Move::Apply => is_wanted.then(|| row.hash(manifest)),
            Move::Disable | Move::Keep => live.annotation(keys::BASTION_HASH).map(str::to_owned),
        };
        if self.next != Move::Apply {
            // A bastion on its way out keeps its whole block: AWS opens a dropped allow-list to the world.
            let block = Some(&row.block).filter(|_| !is_wanted || self.next == Move::Disable);
            site.gated_fields().chain(block).for_each(|path| fields::withhold(manifest, live, path));
        }
        if let (Move::Disable, Some(switch)) = (self.next, &row.switch) {
            manifest.set(switch, false);
        }
        hash.into_iter().for_each(|hash| manifest.set_annotation(keys::BASTION_HASH, hash));
        self.cycle.iter().for_each(|cycle| manifest.set_annotation(keys::BASTION_CYCLE, cycle.encode()));
    }
}

/// `git` is the object as Git states it. Not for [`Strategy::Immutable`].
pub fn decide(site: &Site<'_>, git: &Object, now: Timestamp, stall_after: SignedDuration) -> Decision {
    let now = whole_seconds(now);
    // Nothing has been taken away while preparing, so each turn decides afresh.
    let turn = Turn { site, git, now, stall_after, cycle: site.cycle().filter(|it| it.phase != CyclePhase::Preparing) };
    let (row, live) = (site.row, &site.live);
    let is_recorded = live.annotation(keys::BASTION_HASH) == Some(&row.hash(git));
    match (&turn.cycle, row.is_on(live), row.is_on(git)) {
        (Some(cycle), ..) if cycle.phase == CyclePhase::Stopping => turn.stopping(cycle),
        (_, false, false) => Decision::new(Move::Apply, None, None),
        // Switched off by hand a moment ago: the instance may still be there, on its old spec.
        (_, false, true) if !site.is_gone() && !is_recorded => turn.disable(StepKind::RecreateBastion, 0),
        (_, false, true) => {
            let cycle = site.is_gone().then(|| turn.begin(CyclePhase::Starting, 0));
            Decision::new(Move::Apply, cycle, Some((StepKind::CreateBastion, StepStatus::Ready)))
        }
        // A bastion that Git never stated is someone else's.
        (None, true, false) if git.get(&row.block).is_none() && !fields::owns(live, &row.block) => {
            Decision::new(Move::Apply, None, None)
        }
        (_, true, false) => turn.start(turn.disable(StepKind::RemoveBastion, 0), Vec::new()),
        (_, true, true) if is_recorded && turn.outer_changes().is_empty() => turn.follow(),
        (_, true, true) => turn.change(),
    }
}

struct Turn<'a> {
    site: &'a Site<'a>,
    git: &'a Object,
    now: Timestamp,
    stall_after: SignedDuration,
    cycle: Option<Cycle>,
}

impl Turn<'_> {
    fn begin(&self, phase: CyclePhase, retries: u32) -> Cycle {
        let earlier =
            self.cycle.clone().filter(|cycle| self.site.instance().is_none_or(|id| cycle.old.as_deref() == Some(id)));
        let (old, address, from) = match earlier {
            // The instance before is long gone, so its going tells nothing of this switch.
            Some(cycle) if phase == CyclePhase::Stopping && self.site.instance().is_none() => {
                (None, cycle.address, None)
            }
            Some(cycle) => (cycle.old, cycle.address, cycle.from),
            None => {
                let [old, address, from] =
                    [self.site.instance(), self.site.address(), self.site.live.annotation(keys::BASTION_HASH)]
                        .map(|it| it.map(str::to_owned));
                (old, address, from)
            }
        };
        Cycle { phase, since: self.now, old, address, from, retries, nudges: None }
    }

    fn disable(&self, kind: StepKind, retries: u32) -> Decision {
        Decision::new(Move::Disable, Some(self.begin(CyclePhase::Stopping, retries)), Some((kind, StepStatus::Ready)))
    }

    fn start(&self, decision: Decision, changes: Vec<FieldChange>) -> Decision {
        let decision = Decision { starts: true, changes, ..decision };
        if self.site.row.strategy != Strategy::Unknown {
            return if decision.next == Move::Disable && self.cycle.is_none() {
                self.prepare(decision)
            } else {
                decision
            };
        }
        let message = "capx cannot tell this provider's release from its CRDs, so it leaves the bastion as it is. \
                       Name the release's row under `use` in the file that --config gives.";
        decision.held(self.site, StepStatus::Stalled { message: message.into() })
    }

    /// Puts off `disable` until the provider can act on it.
    fn prepare(&self, disable: Decision) -> Decision {
        let begun = self.site.cycle().map(|cycle| cycle.since);
        let since = begun.unwrap_or(self.now);
        let waited = self.now.duration_since(since);
        let going_on = |message: &str| {
            let status = StepStatus::Running { message: message.into() };
            disable.step.clone().map(|(kind, first)| (kind, if begun.is_some() { status } else { first }))
        };
        if self.site.knows_allow_list(self.git) || waited >= PREPARATION {
            return Decision { step: going_on("switching it off"), ..disable };
        }
        let nudges = waited.as_secs().max(0) / SETTLE.as_secs();
        Decision {
            next: Move::Keep,
            cycle: Some(Cycle { since, nudges: Some(nudges), ..self.begin(CyclePhase::Preparing, 0) }),
            step: going_on("waiting for the provider to apply the bastion's new allow-list"),
            recheck_at: since.checked_add(SignedDuration::from_secs(SETTLE.as_secs() * (nudges + 1))).ok(),
            ..disable
        }
    }

    fn stopping(&self, cycle: &Cycle) -> Decision {
        let is_wanted = self.site.row.is_on(self.git);
        let kind = if is_wanted { StepKind::RecreateBastion } else { StepKind::RemoveBastion };
        if self.site.row.is_on(&self.site.live) {
            return self.disable(kind, cycle.retries);
        }
        let wait = match (self.site.is_gone(), &cycle.old) {
            (true, Some(_)) => SignedDuration::ZERO,
            (true, None) => SETTLE,
            (false, _) => STALE_STATUS.min(self.stall_after),
        };
        let until = cycle.since.checked_add(wait).unwrap_or(self.now);
        if !wait.is_zero() && self.now < until {
            let old = self.site.instance().or(cycle.old.as_deref()).unwrap_or("the old instance");
            let status = StepStatus::Running { message: format!("waiting for {old} to go") };
            return Decision {
                recheck_at: Some(until),
                ..Decision::new(Move::Disable, Some(cycle.clone()), Some((kind, status)))
            };
        }
        let next = is_wanted.then(|| Cycle { from: None, ..self.begin(CyclePhase::Starting, cycle.retries) });
        Decision::new(
            Move::Apply,
            next,
            Some((kind, StepStatus::Running { message: "the old instance is gone".into() })),
        )
    }

    fn outer_changes(&self) -> Vec<FieldChange> {
        let (live, paths) = (&self.site.live, self.site.row.outer_fields(self.site.kind));
        let changed = |path: &String| {
            let after = fields::predict(self.git, Some(live));
            let [old, new] = [live, &after].map(|it| it.get(path).unwrap_or(&Value::Null));
            diff(path, old, new)
        };
        paths.iter().flat_map(changed).collect()
    }

    /// Git's hash is not the recorded one, which alone does not prove that the machine must go.
    fn change(&self) -> Decision {
        let (row, live) = (self.site.row, &self.site.live);
        let recorded = live.annotation(keys::BASTION_HASH);
        let after = fields::predict(self.git, Some(live));
        let [old, stated, new] = [live, self.git, &after].map(|it| row.machine_fields(&self.site.kind.respelt(it)));
        let mut changes = self.outer_changes();
        for path in &row.fields {
            let [old, stated, new] = [&old, &stated, &new].map(|side| side.get(path).unwrap_or(&Value::Null));
            let is_adopted = recorded.is_none() && meaning::covers(old, stated);
            let runs_already =
                row.strategy == Strategy::Cycle && self.site.is_running() && self.site.reported(path) == Some(new);
            if !is_adopted && !runs_already {
                changes.extend(diff(path, old, new));
            }
        }
        if changes.is_empty() && recorded.is_some() {
            changes = self.site.differences(self.git);
        }
        let is_requested = recorded == Some(keys::RECREATE);
        if changes.is_empty() && !is_requested {
            return self.follow();
        }
        let decision = if row.is_recreated_for(&changes) && !is_requested {
            let step = (StepKind::RecreateBastion, StepStatus::Ready);
            Decision::new(Move::Apply, Some(self.begin(CyclePhase::Starting, 0)), Some(step))
        } else {
            self.disable(StepKind::RecreateBastion, 0)
        };
        self.start(decision, changes)
    }

    /// The spec is Git's: wait until an instance runs on it.
    fn follow(&self) -> Decision {
        let site = self.site;
        let is_old =
            self.cycle.as_ref().is_some_and(|cycle| cycle.old.is_some() && cycle.old.as_deref() == site.instance());
        let is_stale = !site.differences(self.git).is_empty();
        let written = fields::applied_at(&site.live);
        let since =
            self.cycle.as_ref().map(|cycle| cycle.since).or(written.max(capi::created(&site.live))).unwrap_or(self.now);
        let after = |wait: SignedDuration| since.checked_add(wait).unwrap_or(self.now);
        // Reverted before the provider acted: the old instance is the right one.
        let is_reverted = self.cycle.as_ref().is_some_and(|cycle| cycle.from == Some(site.row.hash(self.git)));

        match &self.cycle {
            _ if !site.is_running() => {}
            None => return Decision::new(Move::Apply, None, None),
            Some(cycle)
                if !is_old && is_stale && site.row.strategy == Strategy::Cycle && cycle.retries < MOST_ATTEMPTS =>
            {
                return self.disable(StepKind::RecreateBastion, cycle.retries + 1);
            }
            Some(_) if is_old && !(is_reverted && self.now >= after(SETTLE)) => {}
            Some(_) if is_stale && site.row.strategy == Strategy::Provider => {}
            Some(_) => return Decision::new(Move::Apply, None, None),
        }
        let message = site.message();
        let deadline = after(if message.is_some() && self.cycle.is_some() {
            STALL_AFTER_ERROR.min(self.stall_after)
        } else {
            self.stall_after
        });
        let said = message.map(|message| format!(": {message}")).unwrap_or_default();
        let status = if self.now < deadline {
            StepStatus::Running { message: format!("waiting for a new instance to run{said}") }
        } else {
            let fix = "Revert the commit or commit a fix; `kubectl capx recreate bastion` tries again.";
            StepStatus::Stalled { message: format!("no new bastion has come up since {since}{said}. {fix}") }
        };
        let replaces = self.cycle.as_ref().is_some_and(|cycle| cycle.old.is_some() || cycle.address.is_some());
        let kind = if replaces { StepKind::RecreateBastion } else { StepKind::CreateBastion };
        let recheck_at = [after(SETTLE), deadline].into_iter().filter(|time| *time > self.now).min();
        Decision { recheck_at, ..Decision::new(Move::Apply, self.cycle.clone(), Some((kind, status))) }
    }
}
