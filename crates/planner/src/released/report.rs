use std::collections::BTreeSet;

use capx_manifest::{Document, Key, Object};
use jiff::Timestamp;
use serde::Serialize;

use super::check::Layout;
use super::finding::Finding;
use super::observed::Observed;
use super::plan::{Count, NoticeKind, RefusalKind, Settings, StepKind, Wait};
use super::value::diff::Change;
use super::variables::Secrets;
use super::{converted, recast};
use crate::model::placement::Spread;
use crate::model::{finding, notice};
pub use crate::output::{Fate, Located, PassThrough};
use crate::{output, predict};

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub namespace: &'a str,
    pub selector: &'a (dyn Fn(&Object) -> bool + Sync),
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub secrets: &'a Secrets,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub summary: Summary,
    pub classes: Vec<Entry>,
    pub clusters: Vec<Entry>,
    pub pass_through: Vec<PassThrough>,
    pub refusals: Vec<Located<RefusalKind>>,
    pub unresolved_variables: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub changed: bool,
    pub machines_replaced: u64,
    pub at_least: bool,
    pub unknown_counts: usize,
    pub bastions_recreated: usize,
    pub clusters_changed: usize,
    pub clusters_orphaned: usize,
    pub clusters_deleted: usize,
    pub refusals: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub key: Key,
    pub fate: Fate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<String>,
    pub steps: Vec<PlannedStep>,
    pub notices: Vec<Located<NoticeKind>>,
    pub refusals: Vec<Located<RefusalKind>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reaches: Vec<Key>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedStep {
    pub kind: StepKind,
    pub object: Key,
    pub description: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub possible: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machines: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<Wait>,
    pub changes: Vec<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Spread>,
}

pub struct Tried<'a> {
    pub document: &'a Document,
    pub key: Key,
    pub verdict: Verdict,
}

pub enum Verdict {
    Created,
    Changed,
    Refused { kind: RefusalKind, message: String },
}

impl Report {
    pub fn and(self, other: Self) -> Self {
        output::Report::from(self).and(other.into()).into()
    }
}

pub fn against_base(base: Vec<&Document>, head: Vec<&Document>, options: &Options<'_>) -> Report {
    predict::against_base(base, head, &Default::default(), &options.into()).into()
}

pub fn against_live(head: &Layout<'_>, observed: &dyn Observed, options: &Options<'_>) -> Report {
    predict::against_live(&head.current, observed, &options.into()).into()
}

pub fn leaving_live(
    head: &Layout<'_>,
    is_read_whole: &dyn Fn(&str) -> bool,
    observed: &dyn Observed,
    options: &Options<'_>,
) -> Report {
    predict::leaving_live(&head.current, is_read_whole, observed, &options.into()).into()
}

pub fn pass_through_live(tried: &[Tried<'_>], observed: &dyn Observed, options: &Options<'_>) -> Report {
    let verdict = |verdict: &Verdict| match verdict {
        Verdict::Created => predict::Verdict::Created,
        Verdict::Changed => predict::Verdict::Changed,
        Verdict::Refused { kind, message } => predict::Verdict::Refused {
            kind: recast(kind).unwrap_or(notice::RefusalKind::Invalid),
            message: message.clone(),
        },
    };
    let tried = tried.iter().map(|it| predict::Tried::new(it.document, it.key.clone(), verdict(&it.verdict)));
    predict::pass_through_live(&tried.collect::<Vec<_>>(), observed, &options.into()).into()
}

impl<'a> From<&Options<'a>> for predict::Options<'a> {
    fn from(it: &Options<'a>) -> Self {
        Self::new(it.namespace, it.selector, it.settings, it.now, it.secrets)
    }
}

fn with_kinds<A, B>(all: Vec<Located<A>>, convert: impl Fn(A) -> Option<B>) -> Vec<Located<B>> {
    let one = |Located { kind, object, message, fix, file, line }| {
        Some(Located { kind: convert(kind)?, object, message, fix, file, line })
    };
    all.into_iter().filter_map(one).collect()
}

impl From<Finding> for Located<RefusalKind> {
    fn from(it: Finding) -> Self {
        let Located::<notice::RefusalKind> { object, message, fix, file, line, .. } = finding::Finding::from(it).into();
        Self { kind: RefusalKind::Invalid, object, message, fix, file, line }
    }
}

impl From<output::Report> for Report {
    fn from(it: output::Report) -> Self {
        let output::Summary {
            changed,
            machines_replaced,
            at_least,
            unknown_counts,
            bastions_recreated,
            clusters_changed,
            clusters_orphaned,
            clusters_deleted,
            refusals,
            ..
        } = it.summary;
        Self {
            summary: Summary {
                changed,
                machines_replaced,
                at_least,
                unknown_counts,
                bastions_recreated,
                clusters_changed,
                clusters_orphaned,
                clusters_deleted,
                refusals,
            },
            classes: converted(it.classes),
            clusters: converted(it.clusters),
            pass_through: it.pass_through,
            refusals: with_kinds(it.refusals, |kind| Some(kind.into())),
            unresolved_variables: it.unresolved_variables,
        }
    }
}

/// The summary is left to be worked out again.
impl From<Report> for output::Report {
    fn from(it: Report) -> Self {
        Self {
            classes: converted(it.classes),
            clusters: converted(it.clusters),
            pass_through: it.pass_through,
            refusals: with_kinds(it.refusals, |kind| recast(&kind)),
            unresolved_variables: it.unresolved_variables,
            ..Self::default()
        }
    }
}

impl From<output::Entry> for Entry {
    fn from(output::Entry { key, fate, held, steps, notices, refusals, reaches, .. }: output::Entry) -> Self {
        let step =
            |output::PlannedStep {
                 kind, object, description, possible, machines, wait, changes, placement, ..
             }| {
                PlannedStep {
                    kind,
                    object,
                    description,
                    possible,
                    machines: machines.map(Count::from),
                    wait: wait.map(Wait::from),
                    changes,
                    placement,
                }
            };
        let (notices, refusals) = (with_kinds(notices, |it| recast(&it)), with_kinds(refusals, |it| Some(it.into())));
        Self { key, fate, held, steps: steps.into_iter().map(step).collect(), notices, refusals, reaches }
    }
}

impl From<Entry> for output::Entry {
    fn from(Entry { key, fate, held, steps, notices, refusals, reaches }: Entry) -> Self {
        let step = |PlannedStep { kind, object, description, possible, machines, wait, changes, placement }| {
            let wait = wait.as_ref().and_then(recast);
            output::PlannedStep {
                kind,
                object,
                description,
                possible,
                machines: machines.map(Into::into),
                removes: None,
                blind_spots: Vec::new(),
                wait,
                changes,
                placement,
            }
        };
        let (notices, refusals) = (with_kinds(notices, |it| recast(&it)), with_kinds(refusals, |it| recast(&it)));
        Self { held, steps: steps.into_iter().map(step).collect(), notices, refusals, reaches, ..Self::new(key, fate) }
    }
}
