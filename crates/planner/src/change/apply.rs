//! The one path by which a manifest becomes a write.

use std::sync::Arc;

use capx_manifest::{Key, Object, digest};
use serde_json::Value;

use super::following::deletion_of;
use super::{Basis, Change};
use crate::model::action::Action;
use crate::model::notice::{Notice, NoticeKind, Refusal, RefusalKind};
use crate::model::observed::{DryRun, Preview};
use crate::model::step::{Step, StepKind, StepStatus};
use crate::model::text::list_names;
use crate::model::value::diff::{self, FieldChange};
use crate::model::value::{fields, meaning};
use crate::model::{admission, copies, keys, protect};

const LONGEST_MESSAGE: usize = 600;
const ANNOTATIONS: &str = "metadata.annotations";

/// A write that is needed, and what the object will be after it.
#[derive(Clone)]
pub struct Apply {
    pub manifest: Object,
    pub live: Option<Arc<Object>>,
    pub after: Arc<Object>,
    /// Not empty when Git is unchanged and the live object is not.
    pub drift: Vec<FieldChange>,
    /// Why the server will not take it.
    pub refusals: Vec<Refusal>,
}

impl Apply {
    pub fn changes(&self) -> Vec<FieldChange> {
        let Some(live) = &self.live else { return Vec::new() };
        let (old, new) = (&**live, &*self.after);
        let between = |path: &str, sides: [Option<&Value>; 2]| {
            let [old, new] = sides.map(|side| side.filter(|value| !meaning::is_empty(value)).unwrap_or(&Value::Null));
            diff::diff(path, old, new)
        };
        let at = |path: &str| between(path, [old.get(path), new.get(path)]);
        let annotations = [old, new].map(|object| {
            let all = object.get(ANNOTATIONS).and_then(Value::as_object).into_iter().flatten();
            let own = all.filter(|(key, _)| !keys::BOOKKEEPING.contains(&key.as_str()));
            Value::from_iter(own.map(|(key, value)| (key.clone(), value.clone())))
        });
        let mut changes = at("metadata.labels");
        changes.extend(between(ANNOTATIONS, annotations.each_ref().map(Some)));
        if live.api_version() == self.after.api_version() {
            changes.extend(at("spec"));
        } else {
            // Only without a server, which would convert: the two shapes cannot be compared.
            changes.push(FieldChange::new("apiVersion", &old.0["apiVersion"], &new.0["apiVersion"]));
        }
        changes
    }

    /// The write, with a step for `changes` where there is something to tell.
    pub fn telling(self, changes: Vec<FieldChange>) -> Change {
        let key = self.manifest.key();
        let kind = match &self.live {
            None => Some(StepKind::Create),
            Some(_) if !self.drift.is_empty() => Some(StepKind::RevertDrift),
            Some(_) if !changes.is_empty() => Some(StepKind::Update),
            Some(live) => live.annotation(keys::APPLIED_HASH).is_none().then_some(StepKind::Adopt),
        };
        let drift = (!self.drift.is_empty()).then(|| {
            let fields: Vec<String> = self.drift.iter().map(FieldChange::to_string).collect();
            let message = format!("changed outside Git, and set back ({})", list_names(&fields));
            let fix = "Commit the change to keep it, or run `kubectl capx suspend` before editing by hand.".to_owned();
            Notice::new(NoticeKind::Drift, key.clone(), message, fix)
        });
        let changes = if self.drift.is_empty() { changes } else { self.drift };
        Change {
            steps: Vec::from_iter(kind.map(|kind| Step::new(kind, key, StepStatus::Ready).with_changes(changes))),
            writes: vec![Action::Apply { manifest: self.manifest, live: self.live }],
            refusals: self.refusals,
            ..Change::noting(drift)
        }
    }

    pub fn into_change(self) -> Change {
        let changes = self.changes();
        self.telling(changes)
    }
}

impl Basis<'_> {
    /// The server's word on a write; `None` if it has given none.
    pub fn ask(self, manifest: &Object, live: Option<&Object>) -> Option<Preview> {
        let observed = self.state.observed;
        (!observed.is_assumed_finished() && !observed.is_model())
            .then(|| observed.preview(&DryRun::new(manifest, live)))
            .flatten()
    }

    pub fn predict(self, manifest: &Object, live: Option<&Object>) -> Object {
        let mut after = fields::predict(manifest, live);
        self.state.observed.schemas().inspect(|schemas| schemas.fill_defaults(&mut after));
        after
    }

    pub fn preview(self, manifest: &Object, live: Option<&Object>) -> Preview {
        self.ask(manifest, live).unwrap_or_else(|| Ok(Arc::new(self.predict(manifest, live))))
    }

    /// The object after a write, and the refusals of `blamed` if the server will not take it.
    pub fn dry_run(self, manifest: &Object, live: Option<&Object>, blamed: Key) -> (Arc<Object>, Vec<Refusal>) {
        match self.preview(manifest, live) {
            Ok(after) if self.state.observed.is_assumed_finished() => {
                let refusals = self.admit(&after, live, &blamed);
                (after, refusals)
            }
            Ok(after) => (after, Vec::new()),
            Err(message) => {
                let message = diff::shorten(diff::scrub(&message, &manifest.0), LONGEST_MESSAGE);
                let fix = "Nothing was written; fix it in Git, or revert.".into();
                (Arc::new(self.predict(manifest, live)), vec![Refusal::new(RefusalKind::Server, blamed, message, fix)])
            }
        }
    }

    /// What capx itself can tell that a server would refuse.
    pub fn admit(self, object: &Object, old: Option<&Object>, blamed: &Key) -> Vec<Refusal> {
        admission::refusals(object, old, blamed, self.state.settings.kinds(), self.state.observed.schemas())
    }

    /// `None` when the live object is as `manifest` says.
    ///
    /// `adjust` puts in live values that must be sent along, but whose change is no reason to write.
    pub fn apply(
        self,
        mut manifest: Object,
        live: Option<&Arc<Object>>,
        adjust: impl FnOnce(&mut Object),
    ) -> Option<Apply> {
        let hash = digest(&manifest.0)[..16].to_owned();
        let unchanged = live.filter(|live| live.annotation(keys::APPLIED_HASH) == Some(&hash));
        manifest.set_annotation(keys::APPLIED_HASH, hash);
        adjust(&mut manifest);
        live.inspect(|live| protect::carry(&mut manifest, live));
        let drift = unchanged.map(|live| fields::drift(&manifest, live));
        if drift.as_ref().is_some_and(Vec::is_empty) || live.is_some_and(|live| live.is_deleting()) {
            return None;
        }
        let blamed = manifest.key().named(copies::source_name(&manifest));
        let (after, refusals) = self.dry_run(&manifest, live.map(Arc::as_ref), blamed);
        Some(Apply { manifest, live: live.cloned(), after, drift: drift.unwrap_or_default(), refusals })
    }

    /// The change to an object that no machine is built from.
    pub fn sync(self, manifest: Object, live: Option<&Arc<Object>>) -> Change {
        let write = self.apply(manifest, live, |_| {}).map(Apply::into_change);
        deletion_of(self.state, live).and(write.unwrap_or_default())
    }
}

/// Leaves out the changes that another step shows.
pub fn unexplained(mut changes: Vec<FieldChange>, explained: &[String]) -> Vec<FieldChange> {
    changes.retain(|change| !explained.iter().any(|path| diff::is_under(&change.path, path)));
    changes
}

pub fn no_effect(object: Key, changes: &[FieldChange], fix: &str) -> Option<Notice> {
    let paths: Vec<&str> = changes.iter().map(|it| it.path.as_str()).filter(|path| path.starts_with("spec")).collect();
    let message =
        || format!("the edit of {} is made in place, and Cluster API replaces no machine for it", list_names(&paths));
    (!paths.is_empty()).then(|| Notice::new(NoticeKind::NoEffect, object, message(), fix.into()))
}
