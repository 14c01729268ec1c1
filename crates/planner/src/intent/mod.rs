//! From Git's objects to what is wanted: grouping them into rollouts, and reading one rollout.

pub mod bundle;
pub(crate) mod class;
pub(crate) mod content;
pub mod grouping;
pub mod layout;
mod likeness;
pub mod partition;
pub(crate) mod recipe;
pub mod render;
mod slips;
pub mod upgrade_path;
pub mod validate;
pub mod wrap;

use std::collections::HashMap;

use capx_manifest::{Key, Object};

use crate::model::finding::{Code, Finding, Severity};
use crate::model::manifest::prepare;
use crate::model::notice::{Notice, NoticeKind, Refusal, RefusalKind};
use crate::model::rollout::{self, Rollout};
use crate::model::{keys, machine_group};

/// One rollout, read and judged by itself.
pub(crate) struct Intent<'a> {
    pub rollout: &'a Rollout,
    /// The Cluster or ClusterClass.
    pub subject: Option<&'a Object>,
    pub refusals: Vec<Refusal>,
    pub notices: Vec<Notice>,
    /// Whether it holds an object that is not its own, so that nothing in it can be trusted.
    pub holds_foreign_object: bool,
    /// Whether anyone reads what is refused.
    pub is_judged: bool,
    /// Whether a command was told to wait for no window, freeze or soak.
    pub is_immediate: bool,
    by_name: HashMap<(&'a str, &'a str, &'a str), &'a Object>,
}

pub(crate) fn intent(rollout: &Rollout) -> Intent<'_> {
    let mut intent = Intent { is_judged: true, ..Intent::unjudged(rollout) };
    for Finding { severity, code, mut object, message, fix, .. } in validate::rollout(rollout) {
        if object.namespace.is_empty() {
            object.namespace.clone_from(&rollout.namespace);
        }
        intent.holds_foreign_object |= code == Code::ForeignObject;
        if severity == Severity::Error {
            intent.refusals.push(Refusal::new(RefusalKind::Invalid, object, format!("{message} [{code}]"), fix));
        } else {
            intent.notices.push(Notice::new(NoticeKind::PinnedMinor, object, message, fix));
        }
    }
    if intent.subject.is_none() && intent.refusals.is_empty() {
        let (message, fix) = ("it holds no Cluster and no ClusterClass", "Make it with `kubectl capx wrap`.");
        intent.refusals.push(Refusal::new(RefusalKind::Invalid, rollout.key(), message.into(), fix.into()));
    }
    let urgent = rollout.spec.objects.iter().filter(|object| machine_group::is_urgent(object));
    intent.notices.extend(
        urgent.map(|pool| Notice::new(NoticeKind::UrgentPool, rollout.key_of(pool), URGENT.0.into(), URGENT.1.into())),
    );
    intent
}

/// What `check` and a plan say of an urgent pool, and the way out.
pub(crate) const URGENT: (&str, &str) = (
    "it has capx.dev/urgent, so its edits wait for no wave, no control plane and no other pool",
    "Remove the annotation once the urgent edit is out.",
);

impl<'a> Intent<'a> {
    /// For a base revision, which is taken to be running already.
    pub fn unjudged(rollout: &'a Rollout) -> Self {
        // In reverse, so that the first of two duplicates stands.
        let by_name = rollout.spec.objects.iter().rev().map(|it| ((it.group(), it.kind(), it.name()), it)).collect();
        let (refusals, notices) = (Vec::new(), Vec::new());
        Self {
            rollout,
            subject: rollout.subject(),
            refusals,
            notices,
            holds_foreign_object: false,
            is_judged: false,
            is_immediate: false,
            by_name,
        }
    }

    /// For a command, which takes the Cluster's place in the fleet and its suspension from the rollout, and no manifest.
    pub fn of_command(rollout: &'a Rollout, is_immediate: bool) -> Self {
        Self { subject: None, is_immediate, by_name: HashMap::new(), ..Self::unjudged(rollout) }
    }

    pub fn needs_approvals(&self) -> bool {
        self.subject.is_some_and(|cluster| cluster.annotation(keys::APPROVE_ABOVE).is_some())
    }

    pub fn objects(&self) -> &'a [Object] {
        &self.rollout.spec.objects
    }

    pub fn namespace(&self) -> &'a str {
        &self.rollout.namespace
    }

    pub fn stated(&self, key: &Key) -> Option<&'a Object> {
        self.by_name.get(&(key.group.as_str(), key.kind.as_str(), key.name.as_str())).copied()
    }

    /// What is applied for an object that records its source.
    pub fn manifest(&self, stated: &Object) -> Object {
        let mut manifest = prepare(stated, self.namespace());
        manifest.set_annotation(keys::SOURCE, self.rollout.source());
        manifest
    }

    pub fn manages(&self, live: &Object) -> bool {
        live.annotation(keys::SOURCE).is_some_and(|source| rollout::same_owner(source, self.rollout.source()))
    }
}
