//! What a commit does to one Cluster or ClusterClass.

use capx_manifest::{Key, Origin};
use serde::Serialize;

use super::planned_step::{self, PlannedStep};
use super::{Plan, Unit};
use crate::intent::layout::{Layout, Stated};
use crate::model::count::{BlindSpot, Count};
use crate::model::finding::{Code, Finding};
use crate::model::notice::{NoticeKind, RefusalKind};
use crate::model::observed::Observed;
use crate::model::rollout::Rollout;
use crate::model::state::State;
use crate::model::step::StepKind;
use crate::model::value::diff::HIDDEN;
use crate::model::variables::Secrets;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Fate {
    Unchanged,
    Created,
    Changed,
    /// Nothing is written; the steps are those that follow a fix.
    Refused,
    /// A Cluster that left Git and keeps running.
    Orphaned,
    /// A Cluster that left Git with `capx.dev/allow-delete`.
    Deleted,
    /// Another object that left Git. capx does not delete it; an engine may.
    LeftBehind,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Entry {
    #[serde(flatten)]
    pub key: Key,
    pub fate: Fate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    /// Where the files state it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// Why nothing happens until a person acts, as while the Cluster is paused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<String>,
    /// The machines of a Cluster that is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removes: Option<Count>,
    pub steps: Vec<PlannedStep>,
    pub notices: Vec<Located<NoticeKind>>,
    pub refusals: Vec<Located<RefusalKind>>,
    /// The Clusters of an edited ClusterClass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reaches: Vec<Key>,
}

/// A notice or a refusal, with its place where the files hold its object.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Located<Kind> {
    pub kind: Kind,
    pub object: Key,
    pub message: String,
    pub fix: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl<Kind> Located<Kind> {
    pub(crate) fn new(kind: Kind, object: Key, message: String, fix: String, origin: Origin) -> Self {
        let file = Some(origin.file.to_string()).filter(|file| !file.is_empty());
        Self { kind, object, message, fix, file, line: Some(origin.line).filter(|line| *line > 0) }
    }

    pub(crate) fn mask(&mut self, secrets: &Secrets) {
        mask_key(&mut self.object, secrets);
        [&mut self.message, &mut self.fix].into_iter().for_each(|text| *text = secrets.mask(text));
    }
}

impl From<Finding> for Located<RefusalKind> {
    fn from(it: Finding) -> Self {
        let message = format!("{} [{}]", it.message, it.code);
        let kind = if it.code == Code::LikelySlip { RefusalKind::LikelySlip } else { RefusalKind::Invalid };
        Self::new(kind, it.object, message, it.fix, Origin::new(&it.file, it.line))
    }
}

impl Entry {
    pub(crate) fn new(key: Key, fate: Fate) -> Self {
        Self {
            key,
            fate,
            unit: None,
            file: None,
            line: None,
            held: None,
            removes: None,
            steps: Vec::new(),
            notices: Vec::new(),
            refusals: Vec::new(),
            reaches: Vec::new(),
        }
    }

    /// A Cluster that seems to have left Git by a slip.
    pub(crate) fn refused(key: Key, refusal: Located<RefusalKind>) -> Self {
        Self { refusals: vec![refusal], ..Self::new(key, Fate::Refused) }
    }

    /// With no more than the files themselves show.
    pub(crate) fn stated(layout: &Layout<'_>, Stated { group, findings, oversize, .. }: &Stated) -> Self {
        let key = layout.subject(*group);
        let own = layout.origin(key);
        let errors = findings.iter().filter(|it| it.is_error()).chain(oversize);
        let refusals = Vec::from_iter(errors.cloned().map(Located::from));
        Self {
            file: Some(own.file.to_string()).filter(|it| !it.is_empty()),
            line: Some(own.line).filter(|it| *it > 0),
            fate: if refusals.is_empty() { Fate::Unchanged } else { Fate::Refused },
            refusals,
            ..Self::new(key.clone(), Fate::Unchanged)
        }
    }

    pub(crate) fn planned(
        layout: &Layout<'_>,
        stated: &Stated,
        plan: Plan,
        observed: &dyn Observed,
        is_class_edited: bool,
    ) -> Self {
        let (mut entry, Stated { rollout, findings, .. }) = (Self::stated(layout, stated), stated);
        let origin = |object: &Key, message: &str| {
            let is_about = |it: &&Finding| (&it.object.kind, &it.object.name) == (&object.kind, &object.name);
            let finding = findings.iter().filter(is_about).find(|it| message.starts_with(&it.message));
            finding.map_or_else(|| layout.origin(object), |it| Origin::new(&it.file, it.line))
        };
        for it in plan.notices {
            let origin = origin(&it.object, &it.message);
            entry.notices.push(Located::new(it.kind, it.object, it.message, it.fix, origin));
        }
        // The planner found the same errors as the files show, but without their places.
        let is_told = findings.iter().any(Finding::is_error);
        for it in plan.refusals.into_iter().filter(|it| !is_told || it.kind != RefusalKind::Invalid) {
            let origin = if it.kind == RefusalKind::LikelySlip {
                suspected(rollout, &it.object)
            } else {
                origin(&it.object, &it.message)
            };
            entry.refusals.push(Located::new(it.kind, it.object, it.message, it.fix, origin));
        }
        entry.steps = planned_step::of_commit(plan.steps, rollout, observed, is_class_edited);
        let is_held = matches!(
            plan.state,
            State::Suspended | State::Paused | State::Deleting | State::NeedsResume | State::Vanished
        );
        entry.held = is_held.then_some(plan.message);
        entry.fate = match &entry.steps[..] {
            _ if !entry.refusals.is_empty() => Fate::Refused,
            [] => Fate::Unchanged,
            steps if steps.iter().any(|step| step.kind == StepKind::Create && step.object == entry.key) => {
                Fate::Created
            }
            _ => Fate::Changed,
        };
        entry
    }

    /// Perhaps nothing of it happens.
    pub fn doubt(&mut self, why: &BlindSpot) {
        self.removes = self.removes.map(Count::or_none);
        for step in self.steps.iter_mut().filter(|step| step.kind.is_disruptive() || step.removes.is_some()) {
            step.doubt(why);
        }
    }

    pub(crate) fn is_silent(&self) -> bool {
        self.fate == Fate::Unchanged && self.held.is_none() && self.notices.is_empty()
    }

    pub(crate) fn mask(&mut self, secrets: &Secrets) {
        self.reaches.iter_mut().chain([&mut self.key]).for_each(|key| mask_key(key, secrets));
        self.unit.iter_mut().filter_map(|unit| unit.object.as_mut()).for_each(|key| mask_key(key, secrets));
        self.held = self.held.as_deref().map(|text| secrets.mask(text));
        self.notices.iter_mut().for_each(|notice| notice.mask(secrets));
        self.refusals.iter_mut().for_each(|refusal| refusal.mask(secrets));
        for step in &mut self.steps {
            let name = step.object.name.clone();
            mask_key(&mut step.object, secrets);
            step.description = step.description.replace(&name, &step.object.name);
            // The name of a patch or a template is the user's text too.
            step.blind_spots.retain(|it| secrets.mask(&it.to_string()) == it.to_string());
            for change in &mut step.changes {
                change.path = secrets.mask(&change.path);
                change.object = change.object.as_deref().map(|text| secrets.mask(text));
                // The other side is the same field, and may hold an earlier secret.
                if [&change.old, &change.new].into_iter().flatten().any(|text| secrets.mask(text) != *text) {
                    [&mut change.old, &mut change.new].into_iter().flatten().for_each(|text| *text = HIDDEN.into());
                }
            }
        }
    }
}

pub(crate) fn mask_key(key: &mut Key, secrets: &Secrets) {
    [&mut key.namespace, &mut key.name].into_iter().for_each(|text| *text = secrets.mask(text));
}

fn suspected(rollout: &Rollout, object: &Key) -> Origin {
    rollout.suspect_of(&object.name).map(|suspect| Origin::new(&suspect.file, suspect.line)).unwrap_or_default()
}
